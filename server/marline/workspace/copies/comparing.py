"""Finding what has changed in a copy, and putting it back. These calls block."""

import contextlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from marline.config.paths import MCP_FILE, PROJECT_FOLDER
from marline.store.checkpoints import FileState
from marline.store.pruning import remove
from marline.workspace import disk
from marline.workspace.disk import stamp_of
from marline.workspace.roots import is_behind_link
from marline.workspace.search.walk import Folder

from .copier import append_base
from .layout import CopiedFile, Layout, Manifest, Stamp
from .survey import CACHES, Survey, survey

# A sandboxed command that is killed leaves these behind.
_PLACEHOLDERS = (f"{PROJECT_FOLDER}/.gitignore", f"{MCP_FILE}/.gitignore")
# Merely running tests writes these into a folder of dependencies.
_CACHES_OF_DEPENDENCIES = CACHES | {".cache", ".vite", ".vite-temp"}


class Difference(NamedTuple):
    """A file that is not as the copy started. A new one has no `base`, a deleted one no `stamp`."""

    name: str
    base: CopiedFile | None
    stamp: Stamp


class Differences(NamedTuple):
    files: list[Difference]
    ignored: list[str]  # These have changed too, but are never merged.


def compare(layout: Layout) -> Differences:
    manifest, shared = layout.manifest(), layout.sharing().shared
    found, differences = _survey(layout, manifest, shared), Differences([], [])
    for changed in _touched(layout, manifest, found):
        if not _is_unchanged(layout, changed):
            if changed.base.is_ignored if changed.base else found.files[changed.name]:
                differences.ignored.append(changed.name)
            else:
                differences.files.append(changed)
    differences.ignored.extend(found.ignored_folders)
    for number, name in enumerate(shared):
        if _has_more_than_caches(layout.layers / str(number) / "upper"):
            differences.ignored.append(name)
    return differences


def read_base(layout: Layout, entry: CopiedFile | None) -> FileState | None:
    if entry is None:
        return None
    with layout.bases.open("rb") as bases:
        bases.seek(entry.offset)
        return FileState(bases.read(entry.size), entry.mode)


def accept(layout: Layout, merged: Sequence[Difference]) -> None:
    """Take files as they are now for the base of the next merge."""
    manifest = layout.manifest()
    for name, _, stamp in merged:
        manifest.files.pop(name, None)
        path = layout.tree / name
        if stamp and (state := disk.read_state(path, disk.size(path))):
            manifest.files[name] = append_base(layout, state, is_ignored=False)
    layout.save_manifest(manifest)


def reset(layout: Layout) -> None:
    """Remove all that is not as the copy started, so that it can be filled again."""
    manifest, shared = layout.manifest(), layout.sharing().shared
    layout.mark_incomplete()
    found = _survey(layout, manifest, shared)
    touched = [changed.name for changed in _touched(layout, manifest, found)]
    for name in touched:
        manifest.files.pop(name, None)
    new = [name for name in found.folders if name not in manifest.folders]
    gone = [name for name in touched if name in found.files]
    for name in (*gone, *shared, *new, *found.ignored_folders, *found.caches, ".git"):
        if not is_behind_link(layout.tree / name):
            remove(layout.tree / name)
    remove(layout.layers)
    layout.save_manifest(Manifest(manifest.files, manifest.folders.intersection(found.folders)))


def _has_more_than_caches(layer: Path) -> bool:
    for _, folders, files in os.walk(layer):
        if files:
            return True
        folders[:] = set(folders) - _CACHES_OF_DEPENDENCIES
    return False


def _survey(layout: Layout, manifest: Manifest, shared: Sequence[str]) -> Survey:
    top, skipped = Folder(os.path.join(layout.tree, "")), {*shared, *_PLACEHOLDERS}
    return survey(top, skipped - manifest.files.keys(), manifest.folders)


def _touched(layout: Layout, manifest: Manifest, found: Survey) -> list[Difference]:
    """Return the files whose stamp has changed, the deleted ones first.

    A file counts as deleted if the survey did not find it, since it could lie behind a link now.
    """
    touched, top = [], os.path.join(layout.tree, "")
    for name in manifest.files.keys() - found.files.keys():
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.lstat(top + name)  # In a folder that cannot be read, this raises an error.
        touched.append(Difference(name, manifest.files[name], None))
    for name in found.files:
        status, base = os.lstat(top + name), manifest.files.get(name)
        is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
        if is_file and (base is None or base.in_copy != stamp_of(status)):
            touched.append(Difference(name, base, stamp_of(status)))
    return sorted(touched, key=lambda changed: (changed.stamp is not None, changed.name))


def _is_unchanged(layout: Layout, changed: Difference) -> bool:
    path, base = layout.tree / changed.name, changed.base
    if not (base and changed.stamp and disk.size(path, follow_links=False) == base.size):
        return False
    return disk.is_same(disk.read_state(path, base.size), read_base(layout, base))
