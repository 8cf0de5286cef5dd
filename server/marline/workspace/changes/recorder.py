"""Recording the changes that tools make, so that they can be reviewed and undone."""

import contextlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread

from marline.config.settings import Limits
from marline.domain.errors import MarlineError, ToolError
from marline.domain.events import Notice
from marline.domain.tools import Invocation
from marline.runtime.threads import run_by_size, run_shielded
from marline.store.checkpoints import Change, FileState
from marline.workspace import disk
from marline.workspace.files.buffers import Buffer
from marline.workspace.files.files import FileDraft, Files
from marline.workspace.git.watch import RepositoryWatch
from marline.workspace.text.line_endings import terminated, with_ends_of
from marline.workspace.text.merge import merge

from .backups import Backup
from .branches import on_current_branch
from .journal import Journal, states_of
from .revert import text_of
from .review import MAX_CHARS, ChangeReview

if TYPE_CHECKING:
    from .command_changes import CommandChanges
    from .snapshots import Snapshot

_MAX_REVIEWED = 50  # A command that changes more files is reviewed as a whole.


class NullRecorder:
    """The interface that tools wrap around each change. This base class records nothing."""

    def __init__(self, limits: Limits) -> None:
        self.turn = ""
        self.turns: set[str] = set()  # These have run since the session was opened.
        self.limits = limits

    def begin_turn(self, prompt_id: str) -> None:
        self.turn = prompt_id
        self.turns.add(prompt_id)

    @contextlib.asynccontextmanager
    async def editing(self, call_id: str, path: Path, draft: FileDraft) -> AsyncIterator[None]:
        yield

    @contextlib.asynccontextmanager
    async def deleting(self, call_id: str, path: Path) -> AsyncIterator[None]:
        yield

    @contextlib.asynccontextmanager
    async def moving(self, call_id: str, source: Path, destination: Path) -> AsyncIterator[None]:
        yield

    @contextlib.asynccontextmanager
    async def running(
        self, invocation: Invocation, inputs: Collection[Path] = ()
    ) -> AsyncIterator[list[Path]]:
        """Wrap a command. After the block, the list holds the files that it changed.

        `inputs` are files that the command is given to read.
        """
        yield []

    async def replace(
        self, call_id: str, path: Path, before: FileState | None, after: FileState | None
    ) -> dict[int, Change]:
        """Write a file of any kind, and return the record to `offer` once its lock is free."""
        await anyio.to_thread.run_sync(disk.write_state, path, after, before)
        return {}

    async def offer(self, changes: dict[int, Change]) -> None:
        """Offer recorded changes to the disk for review."""


class Recorder(NullRecorder):
    """Writes each change to the journal, for undo, and offers it for review.

    A file tool says what it changes. What a command changes is found by comparing snapshots.
    """

    def __init__(
        self, files: Files, journal: Journal, review: ChangeReview, limits: Limits
    ) -> None:
        super().__init__(limits)
        self._files = files
        self._journal = journal
        self._review = review
        self._uncovered: dict[Path, str] = {}  # No snapshot covers these folders in this turn.
        self._warned: set[Path] = set()
        self._repositories = RepositoryWatch()

    def begin_turn(self, prompt_id: str) -> None:
        super().begin_turn(prompt_id)
        self._uncovered.clear()

    @contextlib.asynccontextmanager
    async def editing(self, call_id: str, path: Path, draft: FileDraft) -> AsyncIterator[None]:
        if self._files.roots.is_scratch(path):  # Such a file is not the user's to review.
            yield
            return
        await self._review.renames.follow_users(path)
        states = await run_by_size(len(draft.text), states_of, path, draft)
        async with self._recording(Change(self.turn, call_id, "edit", path, *states)) as number:
            yield
        await self._offer(number, path, draft.before.text if draft.before else None, draft.text)

    @contextlib.asynccontextmanager
    async def deleting(self, call_id: str, path: Path) -> AsyncIterator[None]:
        if self._files.roots.is_scratch(path):
            yield
            return
        await self._review.renames.follow_users(path)
        try:
            before = await anyio.to_thread.run_sync(disk.read_state, path, self.limits.file_bytes)
            change = Change(self.turn, call_id, "edit", path, before)
        except (ToolError, OSError):
            change = self._gap(
                call_id, f"{self._files.roots.short(path)} was deleted, and no copy could be kept."
            )
        async with self._recording(change) as number:
            yield
        if change.before:
            await self._offer(
                number, path, text_of(change.before, self._files.assumed_encoding), None
            )

    @contextlib.asynccontextmanager
    async def moving(self, call_id: str, source: Path, destination: Path) -> AsyncIterator[None]:
        await self._review.renames.follow_users(source)
        change = Change(self.turn, call_id, "move", destination, detail=str(source))
        with self._files.editor_state.buffers.writes():  # This is not a rename by the user.
            async with self._recording(change) as number:
                yield
            await self._review.follow_move(source, destination)
        await self._review.add_whole([number])

    @contextlib.asynccontextmanager
    async def running(
        self, invocation: Invocation, inputs: Collection[Path] = ()
    ) -> AsyncIterator[list[Path]]:
        from .command_changes import CommandChanges

        await self._review.renames.follow_users()
        call_id, store = invocation.call_id, self._journal.store
        async with contextlib.AsyncExitStack() as held:
            others = held.enter_context(self._files.editor_state.buffers.writes())
            found = CommandChanges(self._files, self.turn, call_id, others)
            snapshots = await self._snapshots(invocation, held)
            why = "marline ended while a command ran, so what that changed is not on record."
            unfinished = await run_shielded(store.add, [self._gap(call_id, why)])
            try:
                yield found.changed
            finally:
                with anyio.CancelScope(shield=True):
                    await self._record_command(found, snapshots, inputs)
                    await run_shielded(store.remove, unfinished)

    async def replace(
        self, call_id: str, path: Path, before: FileState | None, after: FileState | None
    ) -> dict[int, Change]:
        await self._review.renames.follow_users(path)
        change = Change(self.turn, call_id, "edit", path, before, after)
        async with self._recording(change) as number:
            await super().replace(call_id, path, before, after)
        return {number: change}

    @contextlib.asynccontextmanager
    async def _recording(self, change: Change) -> AsyncIterator[int]:
        async with self._journal.recording(change) as number:
            yield number
        await run_shielded(self._journal.store.trim, self.turn)

    async def _snapshots(
        self, invocation: Invocation, held: contextlib.AsyncExitStack
    ) -> list["Snapshot"]:
        from .snapshots import snapshot_of

        snapshots, folders = [], self._files.roots.folders
        for folder in (f for f in folders if not any(other in f.parents for other in folders)):
            if folder not in self._uncovered:
                try:
                    taking = snapshot_of(folder, self.limits, self._repositories)
                    snapshots.append(await held.enter_async_context(taking))
                except (MarlineError, OSError) as error:
                    self._uncovered[folder] = (
                        f"What commands do in {folder} cannot be undone: {error}."
                    )
            if (why := self._uncovered.get(folder)) and folder not in self._warned:
                self._warned.add(folder)
                await invocation.emit(Notice("warning", why))
        return snapshots

    async def _record_command(
        self, found: "CommandChanges", snapshots: list["Snapshot"], inputs: Collection[Path]
    ) -> None:
        store = self._journal.store
        backup = Backup(store.session_id, self._files.roots)
        for why in self._uncovered.values():
            found.add_gap(why)
        for snapshot in snapshots:
            await found.compare(snapshot, self._repositories, backup)
        changes = await run_shielded(on_current_branch, found.to_record(inputs))
        ids = await run_shielded(store.add, changes)
        await run_shielded(store.trim, self.turn)
        made = {n: c for n, c in zip(ids, changes, strict=True) if c.kind == "command"}
        await self.offer(made)
        for number, change in zip(ids, changes, strict=True):
            if change.kind == "move":
                await self._review.add_whole([number])
            elif change.kind == "git":
                await self._keep_unstashed(change)

    async def _keep_unstashed(self, step: Change) -> None:
        """Close the hunks that may be all that is left of a stash which is gone now."""
        from .git_steps import from_dropped_stashes

        changes = await run_shielded(from_dropped_stashes, self._journal.store, step)
        for path, turn in {(change.path, change.turn) for change in changes}:
            await self._review.resolve(keep=True, path=path, turn=turn)

    async def offer(self, changes: dict[int, Change]) -> None:
        if len(changes) > _MAX_REVIEWED:
            return await self._review.add_whole(list(changes))
        for number, change in changes.items():
            states = [state for state in (change.before, change.after) if state]
            before = text_of(change.before, self._files.assumed_encoding)
            after = text_of(change.after, self._files.assumed_encoding)
            is_text = len(states) == (before is not None) + (after is not None)
            buffer = self._files.editor_state.buffers.get(change.path)
            # Hunks cannot show a new mode, or follow both the disk and a buffer that differs.
            is_new_mode = len({state.mode for state in states}) > 1
            is_apart = buffer is not None and await run_shielded(
                _stays_apart, buffer, before, after
            )
            if not is_text or is_new_mode or is_apart:
                await self._review.add_whole([number])
            else:
                async with self._files.lock(change.path):
                    await self._offer(number, change.path, before, after)

    async def _offer(self, number: int, path: Path, before: str | None, after: str | None) -> None:
        """Open hunks for a change, or one for the whole of it if it changes no line."""
        old, new = before or "", after or ""
        if max(len(old), len(new)) > MAX_CHARS or terminated(old) == terminated(new):
            await self._review.add_whole([number])
        else:
            await self._review.add(path, before, after, self.turn)

    def _gap(self, call_id: str, why: str) -> Change:
        return Change(self.turn, call_id, "gap", Path(), detail=why)


def _stays_apart(buffer: Buffer, before: str | None, after: str | None) -> bool:
    """Return whether a buffer's unsaved edits keep it from showing a command's change as hunks."""
    if buffer.has_agent_edits or buffer.is_clean or before is None or after is None:
        return buffer.has_agent_edits
    return merge(before, with_ends_of(before, buffer.text), after) is None
