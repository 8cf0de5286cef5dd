"""A copy's unmerged changes as one file, from which an undo makes the copy again. This blocks."""

import pickle
from pathlib import Path
from typing import NamedTuple

from marline.domain.errors import ToolError
from marline.store.checkpoints import FileState
from marline.workspace import disk
from marline.workspace.roots import is_behind_link

from .comparing import compare, read_base
from .copier import append_base
from .layout import CopiedFile, Layout
from .repository import STASH_LOG, has_stash

_State = tuple[bytes, int] | None  # It is a plain `FileState`, since no class is ever pickled.


class SavedWork(NamedTuple):
    """The changed files as the copy started and as they were then, and what holds a merge back."""

    files: dict[str, tuple[_State, _State]]
    branch: str | None = None
    has_stash: bool = False

    @classmethod
    def read(cls, file: Path) -> "SavedWork":
        if not (data := file.read_bytes()):
            raise ToolError("its earlier work could not be saved")
        return cls(*pickle.loads(data))

    def write_into(self, layout: Layout) -> dict[str, CopiedFile]:
        """Put the files into a copy that lacks them, and return their entries for the manifest."""
        entries = {}
        for name, (before, after) in self.files.items():
            if before:
                entries[name] = append_base(layout, FileState(*before), is_ignored=False)
            if after and is_behind_link(layout.tree / name):
                raise ToolError(f"the folder of {name} is a link now")
            disk.write_state(layout.tree / name, after and FileState(*after), None, flush=False)
        if self.has_stash:
            disk.write_bytes(layout.tree / STASH_LOG, b"", None, flush=False)
        return entries


def save_work(layout: Layout, file: Path, max_bytes: int) -> None:
    """Save the work of a copy, which need not exist."""
    work = SavedWork({})
    for name, base, stamp in compare(layout).files if layout.is_complete else ():
        before = read_base(layout, base)
        after = disk.read_state(layout.tree / name, max_bytes) if stamp else None
        if (max_bytes := max_bytes - sum(len(s.data) for s in (before, after) if s)) < 0:
            raise ToolError("its changes are larger than limits.checkpoint_bytes")
        work.files[name] = before and (*before,), after and (*after,)
    if work.files:
        work = SavedWork(work.files, layout.sharing().branch, has_stash(layout))
    disk.write_bytes(file, pickle.dumps(tuple(work), protocol=4), None)


def has_work(file: Path) -> bool:
    return bool(SavedWork.read(file).files)
