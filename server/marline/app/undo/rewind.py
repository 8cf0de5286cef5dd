"""Taking turns back, and bringing them back again: their conversation, their files, or both."""

import contextlib
from collections.abc import AsyncIterator, Iterable
from itertools import takewhile
from pathlib import Path

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from marline.agent.tasks.tasks import Tasks
from marline.app.session_config import SessionConfig
from marline.domain.entries import Choice, Record, Redo, Reminder, Rewind, TurnEnd, prompts_in
from marline.domain.errors import ConfigError
from marline.domain.events import Notice
from marline.domain.messages import UserMessage
from marline.runtime.cancellation import is_cancelled
from marline.runtime.threads import run_shielded
from marline.store.checkpoints import Change, ChangeSummary
from marline.store.sessions import SessionLog
from marline.workspace.changes.branches import made_elsewhere
from marline.workspace.changes.revert import text_of
from marline.workspace.workspace import Workspace

from .git_advice import GitAdvice
from .report import RewindReport
from .reverting import Reverting
from .unrecorded import turns_before, unrecorded_work


class LoggedTurn(Struct):
    prompt: UserMessage
    paths: list[Path]  # The turn changed these, and that has not been undone.


class Rewinder:
    """Undoes and redoes a session's turns. No turn may run while it does.

    The log is written last, so after a kill or a full disk the same command finishes the work.
    A cancel raises nothing. It stops a long pass over the files, and the report says so.
    """

    def __init__(self, config: SessionConfig, workspace: Workspace, tasks: Tasks) -> None:
        self._tasks = tasks
        self._config, self._log = config, config.log
        self._workspace = workspace
        self._files = workspace.files
        self._journal, self._review = workspace.journal, workspace.review

    async def turns(self) -> list[LoggedTurn]:
        turns = {prompt.id: LoggedTurn(prompt, []) for prompt in await self.prompts()}
        for listed in await run_shielded(self._journal.store.active_changes):
            if listed.turn in turns and listed.is_of_file:
                turns[listed.turn].paths.append(listed.path)
        return [LoggedTurn(turn.prompt, list(dict.fromkeys(turn.paths))) for turn in turns.values()]

    async def redoable(self) -> Rewind | None:
        return await anyio.to_thread.run_sync(lambda: _last_rewind(self._log.read(undone_too=True)))

    async def rewind(self, prompt_id: str | None, files: bool, conversation: bool) -> RewindReport:
        """Go back to just before a prompt, which by default is the last one."""
        with anyio.CancelScope(shield=True):
            prompts = await self.prompts()
            report, turns = await self._begin_rewind(prompts, prompt_id, files, conversation)
            await self._tasks.stop_started_in(turns)
        async with self._without_merges():
            await self._rewind(report, turns, files)
            if report.rewind.conversation:
                prompts = prompts[: prompts.index(report.prompt)]
            self._go_on_after(prompts)
        return report

    async def redo(self) -> RewindReport:
        async with self._without_merges():
            report = await self._redo()
            with anyio.CancelScope(shield=True):
                self._go_on_after(await self.prompts())
        return report

    def _go_on_after(self, prompts: list[UserMessage]) -> None:
        """Make the next merge belong to the newest turn that is left."""
        self._workspace.recorder.turn = prompts[-1].id if prompts else ""

    @contextlib.asynccontextmanager
    async def _without_merges(self) -> AsyncIterator[None]:
        with anyio.CancelScope(shield=True):
            await self._workspace.merging.acquire()
        try:
            yield
        finally:
            self._workspace.merging.release()

    async def _rewind(self, report: RewindReport, in_order: list[str], files: bool) -> None:
        turns = set(in_order)
        with anyio.CancelScope(shield=True):
            rewind, store = report.rewind, self._journal.store
            changes = [c for c in await run_shielded(store.active_changes) if c.turn in turns]
            to_revert: list[ChangeSummary] = []
            git = GitAdvice(store, report.roots)
            if files:
                to_revert = await git.revertible(changes)
                report.problems += await run_shielded(self._unrecorded, turns)

        def record(reverse: Change) -> contextlib.AbstractAsyncContextManager[object]:
            return self._journal.recording(reverse._replace(turn=rewind.id, cause=reverse.turn))

        await Reverting(self._workspace, report, record, self._config.emit).run(to_revert)
        restored = set(report.restored)
        report.merges = self._tasks.names_behind({c.cause for c in to_revert if c.path in restored})
        with anyio.CancelScope(shield=True):
            await self._review.follow_undo(rewind.id, turns, restored)
            report.problems += await git.problems()
        if files and not report.is_stopped:
            await self._restore_copies(report, in_order, rewind.id)
        if report.is_stopped:  # The turn stays in the conversation, for the next undo to finish.
            report.rewind = replace(rewind, conversation=False)
        await self._end(report, changes, report.rewind)

    async def _redo(self) -> RewindReport:
        store, roots = self._journal.store, self._files.roots
        with anyio.CancelScope(shield=True):
            if not (last := await self.redoable()):
                raise ConfigError("There is nothing to redo.")
            rewind = last
            every = await self.prompts(undone_too=True)
            prompt = next(prompt for prompt in every if prompt.id == rewind.prompt_id)
            report = RewindReport(rewind=rewind, prompt=prompt, is_redo=True, roots=roots)
            changes = [c for c in await run_shielded(store.active_changes) if c.turn == rewind.id]
            if held := await made_elsewhere(changes):
                branch = next(iter(held)).branch
                raise ConfigError(f"That was undone on {branch}. Switch to it, and redo there.")
            closed = await self._review.follow_redo(rewind.id)

        @contextlib.asynccontextmanager
        async def record(again: Change) -> AsyncIterator[None]:
            yield
            before = text_of(again.before, self._files.assumed_encoding)
            after = text_of(again.after, self._files.assumed_encoding)
            if again.kind != "move" and (before or after) and (again.cause, again.path) in closed:
                await self._review.add(again.path, before, after, again.cause)

        reverting = Reverting(self._workspace, report, record, self._config.emit)
        await reverting.run(changes, {path for _, path in closed})
        if report.is_stopped:
            report.rewind = replace(rewind, conversation=False)
            return await self._end(report, changes, None)
        await self._restore_copies(report, [rewind.id], None)
        await run_shielded(store.forget_rewind, rewind.id)
        return await self._end(report, changes, Redo(rewind.id))

    async def _restore_copies(
        self, report: RewindReport, steps: list[str], undo_id: str | None
    ) -> None:
        """Restore the copies of the tasks that stay. One that is undone has no earlier work."""
        if not (tasks := list(self._tasks.all.values())):
            return
        with anyio.CancelScope(shield=True):
            if report.rewind.conversation and not report.is_redo:
                staying = await run_shielded(_agents_before, self._log, report.prompt)
                tasks = [task for task in tasks if task.id in staying]
            report.copies, problems = await self._tasks.restore_copies(
                tasks, steps, self._config.settings, undo_id
            )
        report.problems += problems

    async def prompts(self, undone_too: bool = False) -> list[UserMessage]:
        return await anyio.to_thread.run_sync(
            lambda: prompts_in(self._log.read(undone_too=undone_too))
        )

    async def _begin_rewind(
        self, prompts: list[UserMessage], prompt_id: str | None, files: bool, conversation: bool
    ) -> tuple[RewindReport, list[str]]:
        """Return an empty report, and the ids of the turns to take back."""
        ids = [prompt.id for prompt in prompts]
        if not (files or conversation):
            raise ConfigError("A rewind needs the files, the conversation or both.")
        if not ids or prompt_id not in (None, *ids):
            raise ConfigError(
                f"There is no turn {prompt_id!r}." if prompt_id else "There is nothing to undo."
            )
        await self._review.prepare_undo()
        prompt = prompts[ids.index(prompt_id or ids[-1])]
        # `every` includes the turns whose conversation alone was undone.
        every, rewinds = await anyio.to_thread.run_sync(_prompts_and_rewinds, self._log)
        # A second try gets the same id, so that a redo also brings back what the first one took.
        rewind = Rewind(f"{prompt.id}#{rewinds}", prompt.id, files, conversation)
        report = RewindReport(rewind=rewind, prompt=prompt, is_redo=False, roots=self._files.roots)
        return report, [each.id for each in every[every.index(prompt) :]]

    def _unrecorded(self, turns: set[str]) -> list[str]:
        """Return sentences on the work of these turns that is not on record. This blocks."""
        workspace = self._workspace
        recorded = self._journal.store.recorded_turns()
        if turns <= recorded:
            return []
        # A command that has run since the session was opened would be on record.
        work = [
            each
            for turn, entries in turns_before(self._log.read(), recorded).items()
            for each in entries
            if turn in turns and (isinstance(each, Path) or turn not in workspace.recorder.turns)
        ]
        return unrecorded_work(
            work, self._config.gate.policy(workspace).only_reads, workspace.roots
        )

    async def _end(
        self, report: RewindReport, changes: list[ChangeSummary], entry: Rewind | Redo | None
    ) -> RewindReport:
        is_unanswered = is_cancelled()  # A cancelled prompt has no answer to carry the report.
        with anyio.CancelScope(shield=True):
            if report.rewind.conversation:
                await self._follow_with_notes(report)
            await self._note_for_model(report, changes)
            if entry:
                self._log.append(None, entry)
            if is_unanswered:
                await self._config.emit(Notice("warning", report.text))
        return report

    async def _follow_with_notes(self, report: RewindReport) -> None:
        """Make the notes that came with an undone prompt wait again, or with a redo stop waiting.

        They are about earlier turns, as a rejection is, so the model still needs them.
        """
        notes = await anyio.to_thread.run_sync(_news_on, report.prompt, self._log)
        if notes:
            follow = self._journal.withdraw_notes if report.is_redo else self._journal.return_notes
            await follow(*notes)

    async def _note_for_model(self, report: RewindReport, changes: list[ChangeSummary]) -> None:
        """Leave the model a note if its conversation and the files no longer match."""
        rewind, listed = report.rewind, self._files.roots.listed
        paths = list(dict.fromkeys(change.path for change in changes if change.is_of_file))
        # The id lets a redo find the note, which waits until the conversation goes on.
        heading = f"The user undid a turn ({rewind.id}), and this is left of it:"
        if report.is_redo and rewind.conversation:
            await self._journal.withdraw_notes(heading)
        if report.restored and not rewind.conversation:
            verb = "restored" if report.is_redo else "took back"
            await self._journal.add_note(
                f"The user {verb} your recent changes to: {listed(report.restored)}."
            )
        elif report.problems and rewind.conversation and not report.is_redo:
            left = "\n".join(f"- {problem}" for problem in dict.fromkeys(report.problems))
            await self._journal.add_note(f"{heading}\n{left}")
        elif paths and not rewind.files:
            await self._journal.add_note(
                f"These have changes that you may not remember: {listed(paths)}."
            )


def _news_on(prompt: UserMessage, log: SessionLog) -> list[str]:
    reminders = (entry for _, entry in log.read(undone_too=True) if isinstance(entry, Reminder))
    return [r.text for r in reminders if r.message_id == prompt.id and r.is_news]


def _prompts_and_rewinds(log: SessionLog) -> tuple[list[UserMessage], int]:
    records = [r for r in log.read(undone_too=True) if isinstance(r.entry, UserMessage | Rewind)]
    return prompts_in(records), sum(isinstance(entry, Rewind) for _, entry in records)


def _agents_before(log: SessionLog, prompt: UserMessage) -> set[str | None]:
    return {agent for agent, _ in takewhile(lambda record: record.entry != prompt, log.read())}


def _last_rewind(records: Iterable[Record]) -> Rewind | None:
    """Return the rewind that can be redone. None can once the conversation has gone on."""
    stack: list[Rewind] = []
    for agent, entry in records:
        if isinstance(entry, Rewind):
            stack.append(entry)
        elif isinstance(entry, Redo):
            stack = [rewind for rewind in stack if rewind.id != entry.rewind_id]
        elif agent is None and not isinstance(entry, Choice | TurnEnd):
            stack.clear()
    return stack[-1] if stack else None
