"""Turning a session's events into ACP updates, both live and in a replay."""

import contextlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import assert_never

import anyio
import msgspec

from marline.app.session import Session
from marline.domain import events
from marline.domain.elicitation import Elicitation, Elicited, NotShown
from marline.domain.errors import MarlineError
from marline.domain.events import Event
from marline.domain.messages import new_id
from marline.domain.permissions import Option, PermissionQuestion
from marline_protocol import extension
from marline_protocol.acp import client, content, updates
from marline_protocol.connection import Connection
from marline_protocol.errors import RpcError

from ..answer_form import answer_schema, read_answer
from . import options
from .capabilities import Capabilities
from .prompts import to_blocks
from .subagents import SubagentViews
from .tool_calls import ToolCalls, code_content, diffs, headline_fields, text_content
from .unfinished import UnfinishedReplies, chunk_id


class SessionView:
    """Shows one session to the ACP client, and puts the session's questions to it."""

    def __init__(
        self,
        connection: Connection,
        session_id: str,
        capabilities: Capabilities,
        sessions: Mapping[str, Session],
    ) -> None:
        self.models: list[str] = []
        self._connection = connection
        self._session_id = session_id
        self._client = capabilities
        self._sessions = sessions
        self._is_announced = False
        self._unfinished = UnfinishedReplies()
        self._calls = ToolCalls(self._send, capabilities.features.hints)
        self._subagents = SubagentViews(session_id, capabilities.subagents, self._send, self._calls)

    async def announce(self) -> None:
        """Send the updates that a client accepts only once it knows that the session is open."""
        self._is_announced = True
        await self._send_commands()
        await self._subagents.resend_states()

    async def list_models(self, session: Session) -> None:
        """Ask the providers for their models, and offer them if there is a choice."""
        with contextlib.suppress(MarlineError):
            models = await session.model_choices()
            if set(models) - {session.model_id} and self._sessions.get(session.id) is session:
                self.models = list(dict.fromkeys([*models, session.model_id]))
                await self._send_options()

    async def say(self, text: str, agent: str | None = None) -> None:
        """Send a message of marline's own, with blank lines for clients that join messages."""
        await self._stream(events.TextDelta(new_id(), f"\n\n{text}\n\n", agent=agent))

    async def end_unfinished(self, why: str) -> None:
        """End the subagents and calls that a failed turn left open, as when the disk is full."""
        calls, subagents = list(self._calls.open), list(self._subagents.running)
        if any(child.is_background for child in self._subagents.running.values()):
            subagents = []  # Any of them may belong to a task, which goes on.
        for agent in reversed(subagents):
            await self.emit(events.SubagentFinished("error", why, agent=agent))
        for call_id in reversed(calls):
            await self.emit(events.ToolCallFinished(call_id, why, True))

    async def emit(self, event: Event) -> None:
        void_ids = self._unfinished.follow(event)
        match event:
            case events.TextDelta() | events.ReasoningDelta():
                await self._stream(event)
            case events.ToolCallStarted():
                session_id = self._subagents.session_of(event.agent)
                await self._calls.start(event, session_id, self._subagents.label(event.agent))
            case events.ToolCallDelta():
                await self._send_delta(event)
            case events.ToolCallInput():
                await self._calls.show_input(event, self._subagents.label(event.agent))
            case events.ToolCallRunning():
                await self._calls.patch(event.call_id, status="in_progress")
            case events.ToolCallOutput():
                await self._calls.add_output(event)
            case events.ToolCallTerminal():
                await self._calls.pin(event.call_id, content.Terminal(event.terminal_id))
            case events.ToolCallFinished():
                await self._calls.finish(event)
            case events.TurnStarted():
                await self._notify(extension.TURN_STARTED, event.turn_id)
            case events.TurnEnded():
                reason = event.stop_reason
                await self._notify(
                    extension.TURN_ENDED, event.turn_id, reason, event.message, event.check
                )
            case events.PromptReplayed():
                for block in to_blocks(event.message):
                    await self._send(updates.UserMessageChunk(block, event.message.id))
            case events.PlanChanged():
                steps = [updates.PlanEntry(s.content, "medium", s.status) for s in event.steps]
                named = updates.PlanUpdate(updates.PlanItems("steps", steps))
                await self._send(named if self._client.plans else updates.Plan(steps))
            case events.ModeChanged():
                await self._send(updates.CurrentModeUpdate(event.mode.value))
                await self._send_options()
            case events.ModelChanged():
                await self._send_options()
            case events.CommandsChanged():
                await self._send_commands()
            case events.TitleChanged():
                await self._send(updates.SessionInfoUpdate(event.title))
            case events.Rewound():
                await self._notify(extension.REWOUND, event.prompt_id, event.redo)
            case events.Notice():
                await self._notice(event)
            case events.Reviewed():
                await self._notify(extension.FINDINGS, list(map(self._finding, event.findings)))
            case events.Retrying() if self._client.features.retries:
                retry = extension.Retry(
                    self._subagents.session_of(event.agent), event.text, void_ids
                )
                await self._connection.notify(extension.RETRY.name, retry)
            case events.Retrying():
                await self._notice(events.Notice("warning", event.text, agent=event.agent))
            case events.UsageChanged():
                await self._usage(event)
            case events.CompactionStarted() | events.CompactionFinished():
                await self._compaction(event)
            case events.SubagentStarted():
                await self._subagents.start(event)
            case events.SubagentFinished():
                await self._subagents.end(event)
            case events.TasksChanged():
                tasks = [extension.Task(**msgspec.structs.asdict(task)) for task in event.tasks]
                await self._notify(extension.TASKS, tasks)
            case events.MessageSent() | events.ResponseReceived() | events.ContextLimitReached():
                await self._notify(extension.EVENT, event)
            case _:
                assert_never(event)

    async def ask(self, question: PermissionQuestion) -> Option | None:
        """Ask about a call. In ACP, one about a connection or a merge needs a call of its own.

        That call ends with the answer, so its title must not claim that the thing was done.
        """
        if (call_id := question.call_id) in self._calls.open:
            return await self._request_permission(question)
        name = "merge" if question.headline.kind == "edit" else "connect"
        started = events.ToolCallStarted(call_id, name, question.headline, agent=question.agent)
        await self.emit(started)
        answer = None
        try:
            answer = await self._request_permission(question)
        finally:
            text = answer.label if answer else "There was no answer."
            is_allowed = answer and answer.kind.startswith("allow")
            with anyio.CancelScope(shield=True):
                if is_allowed:
                    title = f"{self._subagents.label(question.agent)}You allowed: "
                    await self._calls.patch(call_id, title=title + question.headline.title)
                await self.emit(events.ToolCallFinished(call_id, text, not is_allowed))
        return answer

    async def _request_permission(self, question: PermissionQuestion) -> Option | None:
        command = question.command
        shown = [code_content(command, "sh")] if command else diffs(question.changes)
        call = content.ToolCallFields(
            question.call_id,
            status="pending",
            content=[*shown, text_content(question.detail)],
            raw_input=question.input,
            **headline_fields(question.headline, self._subagents.label(question.agent)),
        )
        choices = [client.PermissionOption(o.id, o.label, o.kind) for o in question.options]
        params = client.PermissionRequest(self._subagents.session_of(question.agent), call, choices)
        try:
            answer = await self._connection.request(
                "session/request_permission", params, client.PermissionResponse
            )
        except RpcError:
            return None
        chosen = answer.outcome.option_id if answer.outcome.outcome == "selected" else None
        option = next((option for option in question.options if option.id == chosen), None)
        return option and msgspec.structs.replace(option, reason=_reason(answer))

    async def elicit(self, elicitation: Elicitation) -> Elicited:
        call_id, text, form = elicitation.call_id, elicitation.question, answer_schema(elicitation)
        params = client.ElicitationRequest(self._session_id, call_id, "form", text, form)
        try:
            answer = await self._connection.request(
                "elicitation/create", params, client.ElicitationResponse
            )
        except RpcError as error:
            raise NotShown(str(error)) from None
        return read_answer(answer.action, answer.content)

    async def _send(self, update: updates.Update, session_id: str | None = None) -> None:
        params = updates.SessionNotification(session_id or self._session_id, update)
        await self._connection.notify("session/update", params)

    def _finding(self, found: events.Finding) -> extension.Finding:
        uri = self._sessions[self._session_id].uri_of(Path(found.path))
        return extension.Finding(uri, found.line - 1, found.message)

    async def _send_options(self) -> None:
        if session := self._sessions.get(self._session_id):
            config = options.config_options(session, self.models)
            await self._send(updates.ConfigOptionUpdate(config))

    async def _send_commands(self) -> None:
        if self._is_announced and (session := self._sessions.get(self._session_id)):
            await self._send(options.available_commands(session))

    async def _notify(self, method: extension.Method, *fields: object) -> None:
        """Send a notification of the `_marline` extension, if the client has asked for it."""
        if getattr(self._client.features, method.feature):
            await self._connection.notify(method.name, method.params(self._session_id, *fields))

    async def _stream(self, event: events.TextDelta | events.ReasoningDelta) -> None:
        if self._subagents.is_folded(event.agent):
            return await self._subagents.show_progress(event)
        is_text = isinstance(event, events.TextDelta)
        chunk = updates.AgentMessageChunk if is_text else updates.AgentThoughtChunk
        message_id = chunk_id(event)
        session_id = self._subagents.session_of(event.agent)

        def params(text: str) -> updates.SessionNotification:
            update = chunk(content.TextBlock(text), message_id)
            return updates.SessionNotification(session_id, update)

        await self._connection.notify_text("session/update", message_id, event.text, params)

    async def _send_delta(self, event: events.ToolCallDelta) -> None:
        if self._client.features.tool_call_deltas:
            method, session_id = extension.TOOL_CALL_DELTA, self._subagents.session_of(event.agent)
            params = partial(extension.ToolCallDelta, session_id, event.call_id)
            await self._connection.notify_text(method.name, event.call_id, event.text, params)

    async def _notice(self, event: events.Notice) -> None:
        if not self._client.notices:
            return await self.say(event.text, event.agent)
        notice = updates.Notice(event.severity, self._subagents.label(event.agent) + event.text)
        await self._send(notice, self._subagents.session_of(event.agent))

    async def _usage(self, event: events.UsageChanged) -> None:
        if not self._subagents.is_folded(event.agent):
            update = updates.UsageUpdate(event.tokens, event.window)
            if event.cost_usd is not None and event.agent is None:
                update.cost = updates.Cost(event.cost_usd, "USD")
            if self._client.features.hints:
                update.meta = {extension.KEY: extension.UsageHint(event.status)}
            await self._send(update, self._subagents.session_of(event.agent))

    async def _compaction(
        self, event: events.CompactionStarted | events.CompactionFinished
    ) -> None:
        if self._client.compaction and not self._subagents.is_folded(event.agent):
            update = updates.CompactionUpdate(event.id, "in_progress")
            if isinstance(event, events.CompactionFinished):
                update.status = event.status
                update.summary = [content.TextBlock(event.summary)] if event.summary else None
            await self._send(update, self._subagents.session_of(event.agent))
        elif isinstance(event, events.CompactionFinished) and event.status == "completed":
            await self._notice(events.Notice("info", event.text, agent=event.agent))


def _reason(answer: client.PermissionResponse) -> str:
    match answer.meta:
        case {extension.KEY: {"reason": str(reason)}}:
            return reason.strip()
    return ""
