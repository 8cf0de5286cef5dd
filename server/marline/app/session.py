"""The interface between a front end and an open session."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread
from msgspec import structs

from marline.agent.agent import Outcome
from marline.agent.finish_check import FinishCheck
from marline.agent.next_reply import report_usage
from marline.agent.user_turn import FollowUp, UserTurn, stopped_by
from marline.config.settings import McpServer, Settings
from marline.context.conversation.history import History
from marline.context.prefix import prompts
from marline.domain.chat import EffortChoice
from marline.domain.entries import Choice
from marline.domain.errors import PromptError, StoreLocked
from marline.domain.events import Notice, TextDelta, TitleChanged
from marline.domain.messages import Image, Note, Resource, ToolResult, UserMessage, UserPart, new_id
from marline.domain.permissions import Mode, RefusedCall
from marline.domain.usage import Totals
from marline.formats.text import one_line
from marline.workspace.changes.hunks import FileHunk
from marline.workspace.execution.jobs import Job
from marline.workspace.workspace import Workspace

from .activity import Activity
from .attachments import Attachments
from .commands.table import BUILT_IN_NAMES, Command, Commands, split
from .commands.tasks import task_markdown
from .main_agent import MainAgent
from .prompt_queue import PromptQueue
from .replay import replay
from .services.memory_extraction import SessionMemory
from .session_config import SessionConfig
from .undo.report import RewindReport
from .undo.rewind import LoggedTurn, Rewinder
from .undo.turn_diff import TurnChanges, changes_of
from .warnings import Warnings

Hunks = dict[Path, list[FileHunk]]

_TITLE_CHARS = 80


class Session:
    """An open session, as front ends see it.

    Its methods take and return plain data, and what happens in it arrives as events. Its parts are
    private, and `Application` puts them together.
    """

    def __init__(
        self,
        *,
        config: SessionConfig,
        workspace: Workspace,
        agent: MainAgent,
        commands: Commands,
        rewinder: Rewinder,
        memory: SessionMemory,
        warnings: Warnings,
        activity: Activity,
    ) -> None:
        self.id = config.log.session_id
        self.roots = workspace.roots
        self._log = config.log
        self._config = config
        self._workspace = workspace
        self._agent = agent
        self._commands = commands
        self._memory = memory
        self._warnings = warnings
        self._rewinder = rewinder
        self._activity = activity
        self._queue = PromptQueue(config.log.has_message)
        self._steering = anyio.Lock(fast_acquire=True)
        self._turn: UserTurn | None = None

    async def prompt(
        self,
        parts: Sequence[UserPart],
        *,
        message_id: str | None = None,
        is_typed: bool = True,
        follow_up: FollowUp | None = None,
        waits_for_tasks: bool = False,
    ) -> Outcome:
        """Run a turn or a slash command, after any that came before it.

        Memories and mentions come only from what `is_typed` by the user, not from a file, a
        diagnostic or another agent.
        """
        with self._activity.in_use(), self._queue.new_message(parts, message_id) as message:
            answer = partial(self._answer, message, is_typed, follow_up, waits_for_tasks)
            return await self._queue.run(answer)

    async def steer(self, parts: Sequence[UserPart], message_id: str | None = None) -> bool:
        """Add a message to the running turn. Return False if it must be sent as a prompt."""
        with self._queue.new_message(parts, message_id) as message:
            if self._turn is None or self._commands.is_command(message):
                return False
            async with self._steering:  # Reading an attachment must not reorder the messages.
                message = await self._with_mentions(message)
            return bool(self._turn and await self._turn.steer(message))

    def cancel(self) -> None:
        """Stop the turn, the prompts that wait, and the tasks."""
        self._queue.cancel()
        self._agent.tasks.cancel()

    @property
    def is_busy(self) -> bool:
        return self._queue.is_busy

    @property
    def settings(self) -> Settings:
        return self._config.settings

    @property
    def mode(self) -> Mode:
        return self._config.gate.mode

    async def set_mode(self, mode: Mode) -> None:
        await self._config.set_mode(mode)

    @property
    def model_id(self) -> str:
        return self._config.model_id

    def set_model(self, model_id: str) -> None:
        self._config.set_model(model_id)

    @property
    def effort(self) -> EffortChoice:
        """The reasoning effort that was chosen for this session, or else `default`."""
        return self._config.effort

    def set_effort(self, name: str) -> None:
        self._config.set_effort(name)

    async def keep_choice(self) -> bool:
        """List a session that has a chosen mode or model but no prompt yet, if this is one."""
        choices = (entry for _, entry in self._log.read() if isinstance(entry, Choice))
        if self._log.title is not None or next(choices, None) is None:
            return False
        self._log.set_title("")  # The first prompt replaces this.
        await self._log.committed()
        return True

    async def model_choices(self) -> list[str]:
        return await self._config.model_choices()

    def remote_servers(self) -> dict[str, McpServer]:
        """Return the session's MCP servers that have an address, to which a user can sign in."""
        return {s.name: s.settings for s in self._commands.mcp.servers if s.settings.url}

    def commands(self) -> dict[str, Command]:
        return self._commands.available()

    async def replay(self) -> None:
        """Send the events of the stored conversation again."""
        for event in replay(self._log.read(), self._agent.parts.bridge.headline):
            await self._config.emit(event)
            await anyio.lowlevel.checkpoint()

    async def report_usage(self) -> None:
        """Send the context's size, the cost so far and the tasks, if there are any."""
        if self._agent.parts.history.messages:
            await report_usage(self._agent.parts)
        if self._agent.tasks.all:
            await self._agent.tasks.announce()

    async def usage_report(self) -> str:
        """Return what `/context` and `/usage` would say. This does not wait for a running turn."""
        return await self._commands.context_and_usage(is_in_turn=self.is_busy)

    @property
    def cost_usd(self) -> float | None:
        """What all the session's agents have cost so far, or None if a call has no price."""
        return self._agent.parts.meter.cost_usd

    def last_turn_usage(self) -> Totals:
        return self._agent.parts.meter.turn_totals()

    def last_turn_refusals(self) -> list[RefusedCall]:
        return list(self._config.gate.refused)

    async def last_turn_changes(self) -> TurnChanges:
        policy = self._config.gate.policy(self._workspace)
        turns = {self._workspace.recorder.turn}
        return await changes_of(turns, self._workspace, policy.may_show, self._config.redactor)

    def may_attach(self, file: Path) -> bool:
        """Return whether a file's text may go with a prompt without a permission question."""
        return self._config.gate.may_attach(self._workspace, file)

    async def read_for_prompt(self, file: Path) -> str:
        """Return a file's text to attach. What the user types after this is merged with edits."""
        document = await self._workspace.files.read(file)
        self._agent.read_versions.assume(file, document)
        return document.text

    async def attachments(self, text: str) -> list[Resource | Image]:
        """Return the files that a prompt names as `@file`, and the images whose paths it has."""
        return await self._attachments().named_in(text)

    async def read_image(self, file: Path) -> Image:
        """Return an image to attach, or raise a ConfigError that says why it cannot be."""
        return await self._attachments().image(file)

    def uncut_result(self, call_id: str) -> str | None:
        """Return the whole text of a call's result, if the model got only part of it."""
        results = (entry for _, entry in self._log.read() if isinstance(entry, ToolResult))
        return next((result.full_text for result in results if result.id == call_id), None)

    @property
    def job_count(self) -> int:
        """The number of background jobs that are running."""
        return len(self._running_jobs())

    async def stop_background_work(self) -> None:
        """Stop the tasks and jobs, with a notice for each. Closing would stop jobs in silence."""
        with anyio.CancelScope(shield=True):
            await self._agent.tasks.stop(*self._agent.tasks.running)
            for job in self._running_jobs():
                await job.stop()
                text = f"Stopped background job {job.number}: {one_line(job.line, _TITLE_CHARS)}"
                await self._config.emit(Notice("info", text))

    async def restore_tasks(self, histories: Sequence[History]) -> None:
        self._agent.tasks.restore(histories)
        await self._agent.tasks.recover()

    async def answer_at_once(self, text: str) -> str | None:
        """Answer a command that need not wait for a running turn. Return None for any other."""
        return await self._commands.answer_at_once(text)

    def show_task(self, number: int) -> str:
        return task_markdown(self._agent.parts, self._agent.tasks, number)

    async def stop_task(self, number: int) -> None:
        await self._agent.tasks.stop(self._agent.tasks.get(number))

    def uri_of(self, file: Path) -> str:
        return self._workspace.uri_of(file)

    async def hunks(self, file: Path | None = None, afresh: bool = False) -> Hunks:
        """Return the changes that are open for review, in one file or in all."""
        if self.roots.missing:
            return {}  # The review would take its files for deleted, and close their hunks.
        return await self._workspace.review.hunks(file and self.roots.cwd / file, afresh)

    async def resolve_hunks(
        self,
        keep: bool,
        hunk_id: str | None = None,
        file: Path | None = None,
        turn_id: str | None = None,
    ) -> None:
        """Keep or reject the hunks that match all the given filters."""
        self.roots.require()
        with self._activity.in_use():
            file = file and self.roots.cwd / file
            try:
                await self._workspace.review.resolve(keep, hunk_id, file, turn_id)
            finally:
                await self._workspace.files.announce_departures()

    async def turns(self) -> list[LoggedTurn]:
        return await self._rewinder.turns()

    async def can_redo(self) -> bool:
        return await self._rewinder.redoable() is not None

    async def rewind(self, turn_id: str | None, files: bool, conversation: bool) -> RewindReport:
        return await self._rewind(partial(self._rewinder.rewind, turn_id, files, conversation))

    async def redo(self) -> RewindReport:
        return await self._rewind(self._rewinder.redo)

    async def close(self) -> None:
        self.cancel()
        self._memory.close()
        self._agent.close()
        with anyio.CancelScope(shield=True):
            async with self._queue.lock:
                await self._agent.tasks.close()
                await self._workspace.close(on_finished=self._log.close)
                self._activity.close()

    async def _with_mentions(self, message: UserMessage) -> UserMessage:
        if not (self._config.opening.has_mentions and "@" in message.typed_text):
            return message
        # A prompt that is sent again has the texts of its first time, and fresh ones replace those.
        own = [part for part in message.parts if isinstance(part, Resource)]
        chosen = [part for part in own if "#" in part.uri or not part.text]
        found = await self._attachments().mentioned_in(message.typed_text, chosen)
        fresh = {(part.uri, not part.text) for part in found if isinstance(part, Resource)}
        outdated = [part for part in own if (part.uri, not part.text) in fresh]
        kept = (part for part in message.parts if part not in outdated)
        return structs.replace(message, parts=(*kept, *found))

    def _attachments(self) -> Attachments:
        model = self._config.models.for_session(self.model_id, self.settings)
        return Attachments(
            files=self._workspace.files,
            profile=model.profile,
            max_chars=min(self.settings.limits.result_chars, model.window.size),
            may_attach=self.may_attach,
            read=self.read_for_prompt,
            emit=self._config.emit,
        )

    def _running_jobs(self) -> list[Job]:
        jobs = self._workspace.jobs
        return [job for job in jobs.all.values() if job.is_running] if jobs else []

    async def _rewind(self, rewind: Callable[[], Awaitable[RewindReport]]) -> RewindReport:
        async with self._queue.lock:
            self.roots.require()
            with self._activity.in_use(), self._queue.cancellable():
                return await self._agent.follow_rewind(await rewind())

    async def _answer(
        self, message: UserMessage, is_typed: bool, follow_up: FollowUp | None, waits: bool
    ) -> Outcome:
        self.roots.require()
        await self._agent.prepare(needs_tools=split(message.typed_text)[0] not in BUILT_IN_NAMES)
        self._config.gate.refused.clear()
        meter = self._agent.parts.meter
        meter.begin_turn(new_id())  # A command such as /compact makes no turn, but calls a model.
        try:
            await self._show_warnings()
            message, answer = await self._commands.interpret(message)
            if isinstance(answer, str):
                try:
                    await self._log.committed()
                except StoreLocked:  # An error would make the user repeat an undo that is done.
                    answer += "\n\nAnother program holds the store. This is stored once it is free."
                await self._config.emit(TextDelta(new_id(), answer))
                return Outcome("end_turn", answer)
            if is_typed:
                message = await self._with_mentions(message)
            if self._config.opening.is_inline and self._log.title is None:
                message = structs.replace(message, parts=(*message.parts, Note(prompts.INLINE)))
            command = self.settings.check or ""
            self._turn = UserTurn(
                agent=self._agent.parts,
                on_start=partial(self._on_turn_start, is_typed=is_typed),
                follow_up=follow_up,
                check=FinishCheck(command, self._newest_change) if command.strip() else None,
                awaited=self._agent.tasks if waits else None,
            )
            outcome = await self._turn.run(message, answer)
            await self._log.committed()
            await self._show_warnings()
            return outcome
        except PromptError as stop:
            if stop.reason == "hook_failed":
                raise
            return stopped_by(stop)
        finally:
            self._turn = None
            self._memory.find_directives()
            with anyio.CancelScope(shield=True):
                await meter.settle()

    async def _newest_change(self) -> int:
        changes = await anyio.to_thread.run_sync(self._workspace.journal.store.active_changes)
        return changes[-1].id if changes else 0

    async def _on_turn_start(self, prompt: UserMessage, is_typed: bool) -> None:
        self._workspace.recorder.begin_turn(prompt.id)
        if is_typed and self.settings.memory:
            self._memory.consider(prompt, self._agent.parts.context.model.first_token)
        if not self._log.title:
            title = one_line(prompt.typed_text.strip() or prompt.text, _TITLE_CHARS) or "An image"
            self._log.set_title(title)
            await self._config.emit(TitleChanged(title))

    async def _show_warnings(self) -> None:
        if warning := self._agent.parts.meter.warning:
            self._warnings.add(warning)
        await self._warnings.show(self._config.emit)
