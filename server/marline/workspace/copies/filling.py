"""Making a copy equal to the project. A used copy takes only what differs. This blocks."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from marline.domain.errors import ToolError
from marline.store.pruning import remove
from marline.workspace.disk import stamp_of
from marline.workspace.git.position import checked_out
from marline.workspace.search.walk import Folder

from .copier import Wanted, copy_files, write_unsaved
from .layout import Layout, Manifest, Sharing
from .repository import make_repository
from .saved_work import SavedWork
from .survey import survey

_MAX_FILES = 200_000
_MAX_SHARED = 64  # Each is a mount, which takes time at the start of every command.


class Source(NamedTuple):
    """The project as the user sees it. Names are relative to it."""

    project: Path
    unsaved: Mapping[str, bytes]
    hidden: frozenset[str]  # These hold credentials, or are marline's own.
    max_bytes: int
    max_ignored_bytes: int  # An ignored file that is larger is left out.


def fill(layout: Layout, source: Source, saved: Path | None = None) -> None:
    """Fill a new copy, or one that was reset. Raise ToolError if the project is too large.

    The files of `saved` work take the place of the project's.
    """
    work = SavedWork.read(saved) if saved else SavedWork({})
    skipped = source.hidden.union(work.files)
    found = survey(Folder.at(source.project), skipped)
    if len(found.files) > _MAX_FILES:
        raise ToolError(f"it has {len(found.files):,} files, and the limit is {_MAX_FILES:,}")
    left_out = found.ignored_folders[_MAX_SHARED:]
    wanted = _copyable(source, found.files, left_out)
    old = layout.manifest() if layout.tree.exists() else Manifest({}, set())
    files = {
        name: entry
        for name, entry in old.files.items()
        if wanted.get(name) == (name, entry.mode, entry.in_project, entry.is_ignored)
    }
    folders = set(found.folders)
    for name in (*(old.files.keys() - files.keys()), *(old.folders - folders)):
        remove(layout.tree / name)
    layout.tree.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in (name for name in found.folders if name not in old.folders):
        os.mkdir(f"{layout.tree}/{name}")
    missing = [file for name, file in wanted.items() if name not in files]
    files |= copy_files(source.project, layout, missing)
    unread = (file[0] for file in missing if file[0] not in files)
    left_out += (name for name in unread if os.path.lexists(source.project / name))
    for name, data in source.unsaved.items():
        has_folder = not (folder := os.path.dirname(name)) or folder in folders
        if has_folder and name != ".git" and name not in skipped:
            files[name] = write_unsaved(layout, name, data, files.get(name))
    make_repository(layout, source.project, found.ignored_folders)
    layout.save_manifest(Manifest(files | work.write_into(layout), folders))
    branch = work.branch or checked_out(source.project)
    layout.mark_complete(Sharing(found.ignored_folders[:_MAX_SHARED], left_out, branch))


def _copyable(source: Source, files: Mapping[str, bool], left_out: list[str]) -> dict[str, Wanted]:
    wanted, total, top = {}, 0, os.path.join(source.project, "")
    for name, is_ignored in files.items():
        try:
            status = os.lstat(top + name)
        except OSError:
            continue
        if is_ignored and status.st_size > source.max_ignored_bytes:
            left_out.append(name)
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            wanted[name] = name, status.st_mode, stamp_of(status), is_ignored
            total += status.st_size
    if total > source.max_bytes:
        raise ToolError(
            f"its files have {total:,} bytes, and limits.snapshot_bytes is {source.max_bytes:,}"
        )
    return wanted
