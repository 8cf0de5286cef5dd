"""Reverting the recorded changes of an undo or a redo, and noting what came of each."""

import contextlib
import time
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import anyio

from marline.domain.errors import ToolError
from marline.domain.events import Emit, Notice
from marline.runtime.cancellation import is_cancelled
from marline.runtime.threads import run_shielded
from marline.store.checkpoints import Change, ChangeSummary
from marline.workspace.changes.backups import Backup
from marline.workspace.changes.bulk_revert import BulkRevert, in_batches
from marline.workspace.changes.revert import RecordChange, revert, text_of
from marline.workspace.roots import below
from marline.workspace.workspace import Workspace

from .git_index import StagedFiles
from .report import RewindReport

_MANY = 500  # Fewer changes are reverted without progress notices, and to the end.
_PROGRESS_SECONDS = 2


class Reverting:
    """One pass over some changes, from the newest on. It fills in a report.

    A cancel stops it between two batches, and raises nothing.
    """

    def __init__(
        self, workspace: Workspace, report: RewindReport, record: RecordChange, emit: Emit
    ) -> None:
        self._files, self._review = workspace.files, workspace.review
        self._store = workspace.journal.store
        self._report = report
        self._record = record
        self._emit = emit
        self._backup = Backup(self._store.session_id, workspace.roots)
        self._staged = StagedFiles()
        self._was_unsaved: Collection[Path] = ()
        self._on_disk: set[Path] = set()
        self._changed: dict[Path, bool] = {}  # The value is whether the file is gone.
        self._conflicts: set[Path] = set()
        self._edits: dict[Path, Change] = {}  # Each spans all that was reverted in a file.
        self._stuck: list[Change] = []  # These moves could not be taken back.
        self._next_progress = 0.0

    async def run(self, changes: list[ChangeSummary], one_by_one: Collection[Path] = ()) -> None:
        """Revert the changes. `record` sees those of `one_by_one` even among thousands."""
        report, paths = self._report, [listed.path for listed in changes if listed.is_of_file]
        bulk = BulkRevert(
            self._files, self._store, self._backup, report.rewind.id, not report.is_redo
        )
        with anyio.CancelScope(shield=True):
            self._was_unsaved = await self._files.unsaved(paths)
            await self._staged.load(self._files.roots.folders if paths else ())
        # A file is restored either in its buffer or on disk, since neither would see the other.
        self._on_disk = {listed.path for listed in changes if not listed.is_text_edit}
        spared, count = {*self._was_unsaved, *one_by_one}, 0
        for batch in in_batches(changes):
            if count >= _MANY and is_cancelled():
                report.is_stopped = True
                command = "/redo" if report.is_redo else "/undo"
                stop = f"Stopped after {count:,} of {len(changes):,} changes."
                report.problems.insert(0, f"{stop} `{command}` does the rest.")
                break
            with anyio.CancelScope(shield=True):
                await self._show_progress(count, len(changes))
                done = await bulk.run(batch, spared)
                for reverse in done.values():
                    self._note(reverse)
                for listed in (listed for listed in batch if listed.id not in done):
                    await self._revert(listed)
            count += len(batch)
        with anyio.CancelScope(shield=True):
            await self._finish(changes)

    async def _show_progress(self, count: int, total: int) -> None:
        if total > _MANY and time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            verb = "Redoing" if self._report.is_redo else "Undoing"
            await self._emit(Notice("info", f"{verb} {total:,} changes: {count:,} are done."))

    async def _revert(self, listed: ChangeSummary) -> None:
        change = await run_shielded(self._store.change, listed.id)
        for move in reversed(self._stuck):
            if change.path.is_relative_to(move.detail):
                change = change._replace(path=move.path / change.path.relative_to(move.detail))
        path, problems = change.path, self._report.problems
        on_disk = not self._on_disk.isdisjoint((path, *path.parents))
        is_direct = on_disk and path not in self._was_unsaved
        try:
            if change.kind == "gap":
                problems.append(change.detail)
            elif not await revert(self._files, change, self._recording, is_direct):
                self._conflicts.add(path)
                if change.kind == "move":
                    return self._stuck.append(change)
        except (ToolError, OSError) as error:
            problems.append(f"{self._files.roots.short(path)} was not restored: {error}")
        else:
            await run_shielded(self._store.mark_undone, [listed.id], self._report.rewind.id)

    @contextlib.asynccontextmanager
    async def _recording(self, reverse: Change) -> AsyncIterator[None]:
        async with self._backup.keeping(reverse), self._record(reverse):
            yield
        self._note(reverse)
        if reverse.before and reverse.after and not self._report.is_redo:
            first = self._edits.get(reverse.path, reverse)
            self._edits[reverse.path] = reverse._replace(before=first.before)
        if reverse.kind == "move":
            source = Path(reverse.detail)
            self._report.moved_away.append(source)
            await self._review.follow_move(source, reverse.path)

            def moved(path: Path) -> Path:
                return reverse.path / rest if (rest := below(path, source)) else path

            self._changed = {p if gone else moved(p): gone for p, gone in self._changed.items()}
            self._conflicts = set(map(moved, self._conflicts))

    def _note(self, reverse: Change) -> None:
        self._changed[reverse.path] = reverse.kind != "move" and reverse.after is None
        self._staged.note(reverse)

    async def _finish(self, changes: list[ChangeSummary]) -> None:
        report, changed = self._report, self._changed
        for edit in (self._edits[path] for path in self._conflicts & self._edits.keys()):
            old, new = (text_of(s, self._files.assumed_encoding) for s in (edit.before, edit.after))
            await self._review.follow_partial_undo(edit.path, old or "", new or "", edit.turn)
        await self._files.save(path for path in changed if path not in self._was_unsaved)
        await self._files.announce_departures()
        unsaved = await self._files.unsaved(changed)
        report.conflicts = sorted(self._conflicts)
        report.restored = sorted(changed.keys() - self._conflicts, key=str)
        by_commands = {listed.path for listed in changes if listed.kind == "command"}
        report.by_commands = [path for path in report.restored if path in by_commands]
        report.removed = [path for path in report.restored if changed[path]]
        report.unsaved = [path for path in report.restored if path in unsaved]
        report.backup = self._backup.folder if self._backup.paths else None
        report.problems += await run_shielded(self._staged.problems, report.roots)
