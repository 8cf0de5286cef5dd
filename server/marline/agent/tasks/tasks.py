"""A main agent's tasks: starting and stopping them, and delivering each report once."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import anyio
from msgspec import Struct, field, structs

from marline.agent.agent import AgentParts, Outcome
from marline.agent.definitions import AgentDefinition
from marline.agent.delegation import delegated
from marline.agent.meter import Meter
from marline.config.settings import Settings
from marline.context.conversation.history import History
from marline.domain.entries import Delegation, Reminder, Steering
from marline.domain.errors import MarlineError, StoreError, ToolError
from marline.domain.events import Emit, Event, Notice, TaskInfo, TasksChanged
from marline.domain.messages import Note, UserMessage
from marline.domain.permissions import Ask, Mode, Option, PermissionQuestion
from marline.formats.text import head_and_tail
from marline.runtime.background import Background
from marline.runtime.signal import Signal
from marline.store.pruning import copies_of
from marline.workspace.workspace import Workspace

from .reports import MergeResult, report_of
from .running import Parent, TaskRun
from .task import Task

if TYPE_CHECKING:
    from marline.workspace.copies.copies import Copies
    from marline.workspace.copies.earlier import EarlierWork

    from .isolation import Isolation

_ALL_ENDED = "The tasks in the background have ended. Finish your answer with their reports."


class Tasks(Struct, kw_only=True, dict=True):
    """The tasks of one session, or of one call of the library."""

    session_id: str
    workspace: Workspace
    background: Background
    meter: Meter
    emit: Emit
    keep_awake: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
    all: dict[int, Task] = field(default_factory=dict)
    changed: Signal = field(default_factory=Signal)
    _busy: int = 0  # This counts the runs and clean-ups that are under way.
    _may_have_orphans: bool = False

    @cached_property
    def copies(self) -> "Copies":
        from marline.workspace.copies.copies import Copies

        return Copies(self.session_id, self.workspace, self.background)

    @property
    def running(self) -> list[Task]:
        return [task for task in self.all.values() if task.is_running]

    def infos(self) -> tuple[TaskInfo, ...]:
        return tuple(task.info(self._cost(task), self.has_copy(task)) for task in self.all.values())

    def has_copy(self, task: Task) -> bool:
        return task.run.is_isolated and (copies_of(self.session_id) / task.id).exists()

    def get(self, number: int) -> Task:
        if number not in self.all:
            known = ", ".join(map(str, self.all))
            others = f" The tasks are: {known}." if known else ""
            raise ToolError(f"There is no task {number}.{others}")
        return self.all[number]

    def restore(self, histories: Iterable[History]) -> None:
        """Take the tasks that the log has. A run that is known here may have gone on meanwhile."""
        known = {task.run.call_id: task for task in self.all.values()}
        tasks = (known.get(h.runs[-1].call_id) or Task(h, h.runs[-1]) for h in histories)
        self.all = {task.number: task for task in tasks}
        self._may_have_orphans = True

    async def recover(self) -> None:
        """Remove the copies that a killed process left with no work in them."""
        if copies_of(self.session_id).exists():
            await self.copies.remove_spares()
            for task in filter(self.has_copy, self.all.values()):
                with contextlib.suppress(MarlineError):
                    if not any(await self.copies.differences(task.id)):
                        self._release_copy(task.id)

    async def start(
        self, history: History, run: Delegation, prompt: UserMessage, parent: Parent
    ) -> Task:
        """Start a new task, or with the number of one that has ended, another run of that."""
        if not (definition := parent.definitions.get(run.definition)):
            raise ToolError(f"There is no agent {run.definition!r} any more.")
        if definition.acp_command and parent.access.policy().mode is Mode.PLAN:
            raise ToolError(f"Not allowed: {definition.name} is a program, and this is plan mode.")
        most = parent.access.settings.limits.subagents_at_once
        if run.is_background and len(self.running) >= most:
            raise ToolError(f"{most} tasks are running already. Wait for one of them first.")
        run = structs.replace(run, number=run.number or max(self.all, default=0) + 1)
        task = self.all.get(run.number or 0) or Task(history, run)
        self.all[task.number], task.run, task.scope = task, run, anyio.CancelScope()
        task.turn, started = self.workspace.recorder.turn, anyio.Event()
        self._start_busy(partial(self._run, task, parent, definition, prompt, started))
        with anyio.CancelScope(shield=True):  # Its start must be logged before its call's result.
            await started.wait()
        if run not in task.history.runs:
            raise ToolError(f"{task.name} could not be stored, so it did not start.")
        return task

    async def wait(self, *tasks: Task) -> None:
        await self.changed.until(lambda: not any(task.is_running for task in tasks))

    def cancel(self, tasks: Iterable[Task] | None = None) -> None:
        for task in self.running if tasks is None else tasks:
            if task.scope:
                task.scope.cancel()

    async def stop(self, *tasks: Task) -> None:
        self.cancel(tasks)
        with anyio.CancelScope(shield=True):
            await self.wait(*tasks)

    async def keep_for_undo(self, task: Task, settings: Settings) -> None:
        """Save the work of a task that has ended, before this turn changes its copy."""
        if (turn := self.workspace.recorder.turn) and task.run.is_isolated and not task.is_running:
            await self._earlier(settings).keep(task.id, turn)

    async def restore_copies(
        self, tasks: Iterable[Task], steps: Sequence[str], settings: Settings, undo_id: str | None
    ) -> tuple[dict[str, bool], list[str]]:
        """Make these tasks' copies as they were before some turns, or before an undo.

        Return whether each task whose copy changed has one now, by its name, and sentences on the
        copies that could not be changed.
        """
        restored, problems, earlier = {}, [], self._earlier(settings)
        saved = earlier.before(steps)
        for task in (task for task in tasks if task.id in saved):
            try:
                if await earlier.restore(task.id, saved[task.id], undo_id):
                    restored[task.name] = self.copies.layout(task.id).is_complete
                    await self.announce()
            except (MarlineError, OSError) as error:
                why = str(error).rstrip(".")
                problems.append(f"The copy of {task.name} stays as it is: {why}.")
        return restored, problems

    async def merge(self, task: Task, parent: Parent, is_ordered: bool) -> MergeResult:
        self._require_kept_copy(task)
        merged = await self._isolation(task, parent).merge(is_ordered)
        if merged.is_settled:
            await self.discard(task)
        return merged

    async def discard(self, task: Task) -> str:
        self._require_kept_copy(task)
        self._release_copy(task.id)
        await self.announce()
        return f"The unmerged changes of task {task.number} are discarded."

    async def stop_started_in(self, turns: Collection[str]) -> None:
        await self.stop(*(task for task in self.running if task.turn in turns))

    def names_behind(self, causes: Collection[str]) -> list[str]:
        """Name the tasks whose merges are among the changes with these causes."""
        tasks = self.all.values()
        return [t.name for t in tasks if any(run.call_id in causes for run in t.history.runs)]

    def deliver(self, agent: AgentParts) -> None:
        """Attach the reports that are due to the newest message.

        The same log entry marks a report as delivered, so a kill cannot lose or repeat it.
        """
        history = agent.history
        for task in self.all.values():
            for run, report in task.history.reports.items():
                if run not in history.delivered:
                    room = min(agent.limits.result_chars, 2 * agent.context.result_tokens())
                    text = head_and_tail(report.text, room, "recall has all of its work")
                    if report.merged_in and report.merged_in not in history.prompts:
                        text += "\n\nThe user has since undone the turn in which it was merged."
                    if report.keeps_copy and not self.has_copy(task):
                        text += "\n\nIts copy has since been merged or discarded."
                    history.add(Reminder(history.messages[-1].id, text, report_of=run))
        if self._may_have_orphans and copies_of(self.session_id).exists():
            # The conversation has gone on, so the tasks that were undone cannot come back.
            for name in self.copies.names() - {task.id for task in self.all.values()}:
                self._release_copy(name)
        self._may_have_orphans = False

    def is_due(self, task: Task, history: History) -> bool:
        return not history.delivered.keys() >= task.history.reports.keys()

    async def finish(self, history: History, outcome: Outcome) -> UserMessage | None:
        """Wait for all tasks. Return a message that brings their reports, if the turn can go on."""
        await self.wait(*self.running)
        is_due = any(self.is_due(task, history) for task in self.all.values())
        can_go_on = is_due and outcome.stop_reason == "end_turn"
        return UserMessage((Note(_ALL_ENDED),)) if can_go_on else None

    def naming_tasks(self, ask: Ask) -> Ask:
        """Return `ask`, with each task's questions marked as its own."""

        async def named(question: PermissionQuestion) -> Option | None:
            if task := self._asker(question):
                detail = f"{task.name} asks.\n\n{question.detail}"
                question = structs.replace(question, detail=detail)
            return await ask(question)

        return named

    @contextlib.asynccontextmanager
    async def asking(self, question: PermissionQuestion) -> AsyncIterator[None]:
        """Show the task that has this question as waiting for an answer."""
        if not (task := self._asker(question)):
            yield
            return
        task.questions += 1
        try:
            await self.announce()
            yield
        finally:
            task.questions -= 1
            await self.announce()

    async def close(self) -> None:
        await self.stop(*self.running)
        await self.changed.until(lambda: not self._busy)
        if "copies" in vars(self):
            await self.copies.remove_spares()

    async def _run(
        self,
        task: Task,
        parent: Parent,
        definition: AgentDefinition,
        prompt: UserMessage,
        started: anyio.Event,
    ) -> None:
        emit, scope = partial(self._forward, task), task.scope
        assert scope
        try:
            with self.keep_awake():
                async with delegated(task.history, emit, task.run) as ending:
                    task.history.add(Steering(prompt))
                    task.takes_messages = True
                    started.set()
                    await self.announce()
                    isolation = self._isolation(task, parent) if task.run.is_isolated else None
                    run = TaskRun(
                        task=task,
                        parent=parent,
                        definition=definition,
                        emit=emit,
                        isolation=isolation,
                    )
                    ending.outcome, merged = await run.run(scope)
                    with contextlib.suppress(StoreError):  # The report matters more than a price.
                        await self.meter.settle()
                    ending.report = report_of(task, ending.outcome, merged, self._cost(task))
                    if isolation and merged.is_settled:
                        self._release_copy(task.id)
        finally:
            task.scope, task.takes_messages = None, False
            started.set()
            await self._end(task)

    async def _end(self, task: Task) -> None:
        for agent in task.agents:
            self.meter.by_subagent.pop(agent, None)
        report = task.report
        try:
            await self.announce()
            is_well = report and report.state == "finished" and not self.has_copy(task)
            text = report.notice if report else f"{task.name} failed; the log has the cause."
            await self.emit(Notice("info" if is_well else "warning", text))
        finally:
            self.changed.fire()

    async def _forward(self, task: Task, event: Event) -> None:
        event.agent = event.agent or task.id
        is_changed = task.follow(event)
        await self.emit(event)
        if is_changed:
            await self.announce()

    async def announce(self) -> None:
        with anyio.CancelScope(shield=True):
            await self.emit(TasksChanged(self.infos()))

    def _asker(self, question: PermissionQuestion) -> Task | None:
        return next((task for task in self.running if question.agent in task.agents), None)

    def _require_kept_copy(self, task: Task) -> None:
        if task.is_running:
            raise ToolError(f"Task {task.number} is running. Wait for it, or stop it first.")
        if not self.has_copy(task):
            raise ToolError(f"Task {task.number} has no unmerged changes.")

    def _cost(self, task: Task) -> float:
        return sum(self.meter.by_subagent.get(agent, 0) for agent in task.agents)

    def _isolation(self, task: Task, parent: Parent) -> "Isolation":
        from .isolation import Isolation

        return Isolation(task, self.copies, parent.access)

    def _earlier(self, settings: Settings) -> "EarlierWork":
        from marline.workspace.copies.earlier import EarlierWork

        return EarlierWork(self.session_id, self.copies, settings)

    def _release_copy(self, name: str) -> None:
        self._start_busy(partial(self.copies.release, self.copies.set_aside(name)))

    def _start_busy(self, work: Callable[[], Awaitable[None]]) -> None:
        """Start work that only `stop` can interrupt, and that `close` waits for."""

        async def counted() -> None:
            try:
                with anyio.CancelScope(shield=True):
                    await work()
            finally:
                self._busy -= 1
                self.changed.fire()

        self._busy += 1
        self.background.start(counted)
