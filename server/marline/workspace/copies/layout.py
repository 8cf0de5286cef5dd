"""What a copy's folder holds. These calls block."""

import contextlib
import pickle
import shutil
from pathlib import Path
from typing import NamedTuple

Stamp = tuple[int, ...] | None  # None never matches, so such a file is looked at again.


class CopiedFile(NamedTuple):
    """A file as the copy started. Its content is at `offset` in the bases."""

    in_project: Stamp
    in_copy: Stamp
    mode: int
    offset: int
    size: int
    is_ignored: bool


class Manifest(NamedTuple):
    """How the copy started, by the names relative to its top."""

    files: dict[str, CopiedFile]
    folders: set[str]


class Sharing(NamedTuple):
    """The ignored folders that a copy shares with the project, and what it lacks altogether."""

    shared: list[str]
    left_out: list[str]
    branch: str | None  # The project was on this branch, or without one, at this commit.


class Layout(NamedTuple):
    """The paths in a copy's folder. Commands can write only `tree`."""

    folder: Path

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def bases(self) -> Path:
        """The first content of all files, one after the other, for the three-way merge."""
        return self.folder / "bases"

    @property
    def objects(self) -> Path:
        """A link to the objects of the user's repository, which the copy's own one borrows."""
        return self.folder / "objects"

    @property
    def layers(self) -> Path:
        """What commands have written to the shared folders."""
        return self.folder / "layers"

    @property
    def is_complete(self) -> bool:
        return (self.folder / "sharing").exists()

    @property
    def is_disk_full(self) -> bool:
        with contextlib.suppress(OSError):
            usage = shutil.disk_usage(self.folder)
            return usage.total > 0 and usage.free == 0  # Some disks tell nothing of their size.
        return False

    def manifest(self) -> Manifest:
        files, folders = pickle.loads((self.folder / "manifest").read_bytes())
        return Manifest(
            dict(zip(files, map(CopiedFile._make, files.values()), strict=True)), folders
        )

    def sharing(self) -> Sharing:
        return Sharing(*pickle.loads((self.folder / "sharing").read_bytes()))

    def save_manifest(self, manifest: Manifest) -> None:
        files = {name: tuple(file) for name, file in manifest.files.items()}
        self._save("manifest", (files, manifest.folders))

    def mark_complete(self, sharing: Sharing) -> None:
        self._save("sharing", tuple(sharing))

    def mark_incomplete(self) -> None:
        (self.folder / "sharing").unlink(missing_ok=True)

    def _save(self, name: str, plain: object) -> None:
        """Pickle keeps file names that are not Unicode. No class of marline's goes into it."""
        (new := self.folder / "new").write_bytes(pickle.dumps(plain, protocol=4))
        new.replace(self.folder / name)
