"""Keeping open hunks with a file when an agent or the user moves it."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from marline.domain.errors import ToolError
from marline.runtime.threads import run_abandonable, run_shielded
from marline.store.checkpoints import Checkpoints
from marline.workspace import disk
from marline.workspace.files.files import Files
from marline.workspace.text.encoding import decode
from marline.workspace.text.formatting import tokens_of
from marline.workspace.text.line_endings import lines_of

from .hunks import HunkedFile
from .open_hunks import OpenHunks

_CLOCK_SECONDS = 2  # A disk's clock can be this coarse.
_SIMILAR = 0.5
_NEARLY_ALL = 0.8


class Renames:
    """Moves the hunks of every review in the process, and their records, along with a file."""

    def __init__(self, files: Files, hunks: OpenHunks) -> None:
        self._files = files
        self._buffers = files.editor_state.buffers
        self._open = hunks
        # These cache failed searches, as each missing file's `changed_at`. Listing the hunks has a
        # separate cache, since it may run in the middle of a save and miss a file that is there.
        self._missed: dict[Path, float] = {}
        self._missed_by_listing: dict[Path, float] = {}

    async def follow_agents(
        self, source: Path, destination: Path, deleted_too: bool = False
    ) -> None:
        """Follow a move that is in this review's record. The records of the others are adjusted."""
        for path, hunked in (await self._open.of_all_reviews()).items():
            if path.is_relative_to(source) and (deleted_too or not hunked.is_deleted):
                moved = destination / path.relative_to(source)
                for review in self._open.reviews_of(hunked):
                    if review is not self._open:
                        await run_shielded(_follow_since_last_move, review.store, path, moved)
                await self._move_hunks(path, moved)

    async def follow_users(self, target: Path | None = None) -> None:
        """Follow the files that the user has renamed. Call this before an agent changes a file.

        `target` is the file that it will change, if that is known.
        """
        await self._follow(await self._open.of_all_reviews(), self._missed, target)

    async def follow_users_for_listing(self) -> None:
        await self._follow(await self._open.paths(), self._missed_by_listing)

    async def follow_users_afresh(self) -> None:
        """Search for missing files again too, since git may have been halfway the last time."""
        self._missed.clear()
        await self.follow_users()

    async def _follow(
        self, paths: Iterable[Path], missed: dict[Path, float], target: Path | None = None
    ) -> None:
        for path in paths:
            if self._buffers.is_watching_writes:
                return
            if not (hunked := await self._open.get(path)).turns:
                continue
            exists = self._open.note_inode(path)
            if exists or hunked.is_deleted or not self._files.roots.root_of(path):
                self._missed.pop(path, None)
                self._missed_by_listing.pop(path, None)
                continue
            async with self._open.renaming:
                await self._follow_missing(path, missed, target)

    async def _follow_missing(
        self, path: Path, missed: dict[Path, float], target: Path | None
    ) -> None:
        if not (hunked := await self._open.get(path)).turns or os.path.lexists(path):
            return
        renamed = self._reported_name(path) or await self._found_name(path, hunked, missed, target)
        is_idle = not self._buffers.is_watching_writes
        if renamed and is_idle and not (await self._open.get(renamed)).turns:
            for review in self._open.reviews_of(await self._open.get(path)):
                await run_shielded(_follow_rename, review.store, path, renamed)
            await self._move_hunks(path, renamed)

    async def _move_hunks(self, source: Path, destination: Path) -> None:
        if (hunked := await self._open.get(source)).turns:
            await self._open.set(destination, hunked)
            await self._open.set(source, None)

    def _reported_name(self, path: Path) -> Path | None:
        """Return where a missing file is now, if the editor has reported its rename."""
        renamed = path
        for source, destination in self._buffers.renames:
            if renamed.is_relative_to(source):
                renamed = destination / renamed.relative_to(source)
        return renamed if renamed != path and os.path.lexists(renamed) else None

    async def _found_name(
        self, path: Path, hunked: HunkedFile, missed: dict[Path, float], target: Path | None
    ) -> Path | None:
        """Search for a missing file. A search is slow, so a failed one is cached in `missed`.

        The cache is bypassed if `target` resembles the missing file. The agent is about to change
        `target`, and hunks cannot be moved to a file that already has some.
        """
        from marline.workspace.search.walk import walk_files

        async def search(files: Iterable[str]) -> Path | None:
            inode, encoding = self._open.inode(path), self._files.assumed_encoding
            return await run_abandonable(_search, hunked, inode, path.name, encoding, files)

        if missed.get(path) == hunked.changed_at and not (target and await search([str(target)])):
            return None
        for review in self._open.reviews_of(hunked):
            if await run_shielded(_is_removed_by_undo, review.store, path):
                return None
        found = await search(f for folder in self._files.roots.folders for f in walk_files(folder))
        if not found or (await self._open.get(found)).turns:  # A match with hunks is of no use.
            missed[path] = hunked.changed_at
        return found


def _follow_since_last_move(store: Checkpoints, source: Path, destination: Path) -> None:
    """Follow another chat's move. A move of the store's own keeps the destination that it had."""
    moves = (change for change in store.active_changes() if change.kind == "move")
    after = max((move.id for move in moves if source.is_relative_to(move.path)), default=0)
    store.follow_move(source, destination, after)


def _follow_rename(store: Checkpoints, source: Path, destination: Path) -> None:
    """Follow the user's rename. What came before an agent moved the file there keeps its path.

    A stash, for example, takes a moved file back to its old name for a while.
    """
    moves = (c for c in store.active_changes(source) if c.kind == "move")
    last = max((move.id for move in moves if "#" not in move.turn), default=0)  # `#` marks an undo.
    store.follow_move(source, destination, last)
    store.set_path(last, destination)


def _is_removed_by_undo(store: Checkpoints, path: Path) -> bool:
    if not (ids := [each.id for each in store.active_changes(path) if each.is_of_file]):
        return False
    change = store.change(ids[-1])
    return change.kind != "move" and change.after is None


def _search(
    hunked: HunkedFile, inode: int | None, name: str, assumed: str, files: Iterable[str]
) -> Path | None:
    """Search the files for a missing one. This blocks.

    A rename keeps the inode, but so can a deletion and a new file, so the text must be similar too.
    Many editors give a file a new inode when they save it. The file must then be the only one that
    has the agent's lines and nearly all the rest, and that has the same name or a recent change.
    """
    lines, copies = _words_by_line(hunked.text), []
    added = _words_by_line("".join(line.text for line in hunked.lines if line.added))
    size = len(hunked.text.encode(errors="replace"))
    for file in files:
        with contextlib.suppress(OSError, ToolError):
            status = os.lstat(file)
            is_recent = status.st_ctime > hunked.changed_at - _CLOCK_SECONDS
            may_be_copy = is_recent or os.path.basename(file) == name
            if status.st_ino == inode or (may_be_copy and size // 2 <= status.st_size <= 4 * size):
                found = decode(disk.read_bytes(Path(file), 4 * size + 2**16) or b"", assumed)
                theirs = _words_by_line(found[0] if found else "")
                shared = (lines & theirs).total() / (lines.total() or 1)
                if found and status.st_ino == inode and (shared >= _SIMILAR or not lines):
                    return Path(file)
                if shared >= _NEARLY_ALL and (added & theirs or lines == theirs):
                    copies.append(Path(file))
    return copies[0] if len(copies) == 1 else None


def _words_by_line(text: str) -> Counter[tuple[str, ...]]:
    return Counter(filter(None, map(tokens_of, lines_of(text))))
