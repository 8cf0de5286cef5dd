"""The help that a small model gets in one turn. For any other model it does nothing."""

from functools import cached_property
from typing import TYPE_CHECKING

import anyio.to_thread
from msgspec import structs

from marline.agent.model_calls import Completion
from marline.domain.chat import ChatRequest
from marline.domain.entries import Reminder
from marline.domain.messages import Reply, Resource, ToolCall, UserMessage

from ..agent import AgentParts
from ..next_reply import stream_reply
from ..own_round import run_own_calls
from .intent import Intent, intent_of

if TYPE_CHECKING:
    from .briefing import Briefing
    from .constrained import ConstrainedTurn
    from .excerpts import Project

_MAKE_THE_CHANGE = (
    "You have edited no file, and code in an answer changes nothing. Make the change now."
)
_ONLY_ASKED = "The user asked a question, so you may only read. Answer it in words."
_EARLIER_FILES = 2
_CORE_TOOLS = frozenset(
    ("read_file", "write_file", "edit_file", "grep", "shell", "skill", "submit_plan", "recall")
)


class Guide:
    """Briefs a small model and checks its calls, for one turn.

    The modules that do the work are imported late, since most models need none of them.
    """

    def __init__(self, agent: AgentParts, message: UserMessage) -> None:
        self._agent = agent
        self._message = message
        self._briefing: Briefing | None = None
        self._constrained: ConstrainedTurn | None = None
        self._was_nudged = False
        self._has_tried_to_edit = False

    async def brief(self) -> None:
        """Show the model the listing and the most relevant files, by calls that pass the gate."""
        if self._briefing or not self._applies:
            return
        from .briefing import briefing_for

        agent, project = self._agent, self._project
        attached = [part for part in self._message.parts if isinstance(part, Resource)]
        briefing = await briefing_for(project, self._request, attached, self._earlier_paths())
        is_all_shown = {e.path for e in briefing.excerpts} >= set(briefing.listed)
        if self._message.is_prompt and not (is_all_shown and agent.context.profile.constrain_calls):
            agent.history.add(Reminder(agent.history.messages[-1].id, briefing.listing))
        is_intact = agent.history.compaction is None
        if unread := [e for e in briefing.excerpts if not (is_intact and project.is_known(e))]:
            reads = (("read_file", excerpt.read_arguments) for excerpt in unread)
            results = await run_own_calls(agent, *reads)
            denied = [e for e, result in zip(unread, results, strict=True) if result.is_error]
            briefing = briefing.without(denied)
        self._briefing = briefing

    async def complete(self, request: ChatRequest) -> Completion:
        if not self._briefing:
            return await stream_reply(self._agent, request)
        if self._agent.context.profile.constrain_calls and _can_be_constrained(request):
            done = await self._constrained_turn(self._briefing).complete(request)
        else:
            done = await stream_reply(self._agent, request)
        parts = [
            await self._checked_call(p) if isinstance(p, ToolCall) else p for p in done.reply.parts
        ]
        return done._replace(reply=structs.replace(done.reply, parts=tuple(parts)))

    def nudge(self) -> str | None:
        """Return a reminder, at most once, if a change was asked for and none was made."""
        if self._was_nudged or not self._is_change_missing:
            return None
        self._was_nudged = True
        return _MAKE_THE_CHANGE

    def caveat(self) -> str | None:
        """Return a warning for the user if nothing was edited, as the model may deny that."""
        return "The model edited no file." if self._is_change_missing else None

    @property
    def _is_change_missing(self) -> bool:
        """Whether a requested edit was never tried. A constrained turn reports that by itself."""
        if not self._briefing or self._constrained or self._has_tried_to_edit:
            return False
        is_asked = self._message.is_prompt and self._intent == "change"
        return is_asked and self._agent.bridge.may_change_files

    @property
    def _applies(self) -> bool:
        agent = self._agent
        can_read = agent.bridge.access is not None and "read_file" in agent.bridge.tools
        return can_read and agent.context.profile.needs_guidance

    @cached_property
    def _project(self) -> "Project":
        from .excerpts import Project

        access = self._agent.bridge.access
        assert access
        return Project(access.files, access.read_versions, access.policy, self._agent.find_code)

    @cached_property
    def _request(self) -> str:
        """The text of the request.

        A note, as on a failed check, comes with the prompt before it.
        """
        message, prompt = self._message, self._agent.history.prompt()
        if message.is_prompt:
            return message.typed_text or message.text
        return f"{prompt.typed_text if prompt else ''}\n{message.text}"

    @cached_property
    def _intent(self) -> Intent | None:
        return intent_of(self._request)

    def _constrained_turn(self, briefing: "Briefing") -> "ConstrainedTurn":
        from .constrained import ConstrainedTurn

        if not self._constrained:
            self._constrained = ConstrainedTurn(self._agent, self._project, briefing, self._request)
        return self._constrained

    def _earlier_paths(self) -> list[str]:
        """Return the files that were last changed, which "it" in a follow-up usually means."""
        replies = (m for m in reversed(self._agent.history.messages) if isinstance(m, Reply))
        writes = (c for r in replies for c in r.calls if c.name in ("write_file", "edit_file"))
        paths = (call.parsed_arguments().get("path") for call in writes)
        return list(dict.fromkeys(p for p in paths if isinstance(p, str)))[:_EARLIER_FILES]

    async def _checked_call(self, call: ToolCall) -> ToolCall:
        """Return the call, with a fault set if it must not run."""
        from .rewrites import checked_rewrite

        agent = self._agent
        is_edit = agent.bridge.headline(call.name, {}).kind in ("edit", "move", "delete")
        self._has_tried_to_edit |= is_edit
        if call.fault or not (self._constrained or agent.context.profile.edit_format == "whole"):
            return call
        if self._intent == "question" and (is_edit or await self._may_write(call)):
            return structs.replace(call, fault=_ONLY_ASKED)
        if not is_edit:
            return call
        prompt, is_constrained = agent.history.prompt(), bool(self._constrained)
        words = prompt.typed_text if prompt else self._request  # Only the user can ask for a loss.
        return await checked_rewrite(
            call, self._project, words, agent.history.redactor.mask, is_constrained
        )

    async def _may_write(self, call: ToolCall) -> bool:
        if call.name != "shell":
            return False
        command = str(call.parsed_arguments().get("command"))
        return not await anyio.to_thread.run_sync(self._project.policy().only_reads, command)


def _can_be_constrained(request: ChatRequest) -> bool:
    """Whether a request has only core tools, and leaves the form of the answer open."""
    is_free = request.tool_choice in (None, "auto") and not request.output_schema
    return is_free and all(tool.name in _CORE_TOOLS for tool in request.tools)
