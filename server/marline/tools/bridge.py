"""The way from a model's tool call to its result."""

import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any

import anyio
from msgspec import Struct, field, structs

from marline.config.settings import Limits
from marline.context.context import Context
from marline.context.conversation.shortening import recall_hint
from marline.context.tokens.counting import PER_IMAGE, chars_that_fit
from marline.domain.errors import MarlineError, NotPermitted, ToolError
from marline.domain.events import Emit, Event, ToolCallOutput, ToolCallRunning
from marline.domain.messages import FileChange, Headline, ToolCall, ToolResult
from marline.domain.permissions import Mode, Need, PermissionQuestion, RefusedCall, Run
from marline.domain.tools import Invocation, Tool, ToolOutput
from marline.formats.text import head_and_tail, one_line, well_formed
from marline.permissions.rules import Rule
from marline.runtime.hook_chain import HookChain
from marline.runtime.redaction import Redactor
from marline.runtime.threads import run_abandonable, run_by_size

from .hooked_call import HookedCall
from .workspace_access import WorkspaceAccess

OnResult = Callable[[ToolResult], Awaitable[None]]

_MAX_IMAGES = 8
_FOLDED_CHARS = 1000  # A shorter log is not worth folding.
_GAP_CHARS = 100
_FOOTER_CHARS = 200
_LIVE_CHARS = 20_000  # Even a private key fits in this, so that it can be masked whole.

log = logging.getLogger(__name__)


class ToolBridge(Struct, kw_only=True):
    """Runs an agent's tool calls, and is the only code that does.

    Each call is validated, shown to the hooks, authorized by the gate and run. Its result is then
    masked and cut to the room that the context has. A failure becomes a result for the model.
    """

    tools: dict[str, Tool[Any]]
    access: WorkspaceAccess | None  # Without a workspace, no tool needs permission.
    context: Context
    limits: Limits
    emit: Emit
    hooks: HookChain
    read_only: bool
    command_limits: Sequence[Sequence[Rule]] = ()  # A command needs a rule from each list.
    forbids_calls: bool
    on_failure: Callable[[ToolError], None]
    approved: Run | None = None  # The user wrote this command, so it needs no question.
    # This has the newest output of each call that has no result yet.
    live_output: dict[str, str] = field(default_factory=dict)

    @property
    def is_read_only(self) -> bool:
        return self.read_only or (self.access is not None and self.access.gate.mode is Mode.PLAN)

    @property
    def may_change_files(self) -> bool:
        can_write = not self.tools.keys().isdisjoint(("write_file", "edit_file"))
        return can_write and not self.is_read_only

    @property
    def _redactor(self) -> Redactor:
        return self.context.history.redactor

    def headline(self, name: str, given: dict[str, Any]) -> Headline:
        if tool := self.tools.get(name):
            return tool.headline(given)
        return Headline(one_line(name, 60) or "Unnamed tool", "other")

    async def run(self, calls: Sequence[ToolCall], finish: OnResult) -> list[ToolResult]:
        """Hand each result to `finish` as it comes, and return them all in call order."""
        results: dict[str, ToolResult] = {}

        async def run_one(call: ToolCall) -> None:
            results[call.id] = self._bound(await self._result(call))
            self.live_output.pop(call.id, None)
            await finish(results[call.id])

        async def run_in_turn(call: ToolCall, slots: anyio.Semaphore) -> None:
            async with slots:
                await run_one(call)

        try:
            for batch, at_once in self._batches(calls):
                if len(batch) == 1:
                    await anyio.lowlevel.checkpoint_if_cancelled()
                    await run_one(batch[0])
                    continue
                slots = anyio.Semaphore(at_once)
                async with anyio.create_task_group() as running:
                    for call in batch:
                        running.start_soon(run_in_turn, call, slots)
        except* MarlineError as failures:  # Only `finish` can fail, when the store does.
            raise failures.exceptions[0] from None
        return [results[call.id] for call in calls]

    def _batches(self, calls: Sequence[ToolCall]) -> Iterator[tuple[list[ToolCall], int]]:
        def lane(call: ToolCall) -> str | None:
            return self.tools[call.name].lane if call.name in self.tools else "read"

        widths = {"read": self.limits.tools_at_once, "subagent": self.limits.subagents_at_once}
        for name, batch in itertools.groupby(calls, lane):
            if name is None:
                yield from (([call], 1) for call in batch)
            else:
                yield list(batch), widths[name]

    async def _result(self, call: ToolCall) -> ToolResult:
        hooked = HookedCall(call, self.hooks, self.tools)
        invocation = Invocation(call.id, self._emit_masked, self._room_for, self.context.profile)
        try:
            hooked.call = self._tool_for(call).redirect(call)
            tool = self._tool_for(hooked.call)
            await hooked.run_call_hooks(tool, self.emit)
            output = await self._invoke(tool, hooked, invocation)
        except Exception as error:
            name = hooked.call.name
            failure = ToolError(self._redactor.hide_keys(_explained(error, name)), name)
            failure.__cause__ = error
            self.on_failure(failure)
            if isinstance(error, NotPermitted) and self.access:
                title = self._redactor.mask(self.headline(name, call.parsed_arguments()).title)
                self.access.gate.refused.append(RefusedCall.of(call.id, name, title, failure))
            output = ToolOutput(str(failure), is_error=True)
        if self.access:
            await self.access.files.announce_departures()
        result = ToolResult(
            call.id, output.text, output.is_error, output.changes, images=output.images
        )
        masked = await self._masked(result)
        if (result := await hooked.run_result_hooks(masked, invocation)) is not masked:
            result = await self._masked(result)
        if hooked.was_rewritten:
            # The model is not shown the new arguments, since a hook may have added a secret.
            note = "\n[A hook changed the arguments of this call.]"
            result = structs.replace(result, text=result.text + note)
        return await _with_log_folded(result) if output.is_log else result

    async def _masked(self, result: ToolResult) -> ToolResult:
        """Mask a result and its changes, which the log keeps. Checkpoints have the real bytes."""

        def masked() -> ToolResult:
            changes = self._masked_changes(result.changes)
            return structs.replace(result, text=self._redactor.mask(result.text), changes=changes)

        # The call has run, so it must get its result even if the turn is being cancelled.
        return await run_by_size(len(result.text), masked)

    def _masked_changes(self, changes: tuple[FileChange, ...]) -> tuple[FileChange, ...]:
        mask = self._redactor.mask
        return tuple(
            structs.replace(c, old_text=c.old_text and mask(c.old_text), new_text=mask(c.new_text))
            for c in changes
        )

    async def _emit_masked(self, event: Event) -> None:
        if isinstance(event, ToolCallOutput):
            if (so_far := self.live_output.get(event.call_id)) is not None:
                self.live_output[event.call_id] = (so_far + _storable(event.text))[-_LIVE_CHARS:]
            event.text = self._redactor.mask(event.text)
        await self.emit(event)

    def _tool_for(self, call: ToolCall) -> Tool[Any]:
        if call.fault:
            raise ToolError(call.fault)
        if (tool := self.tools.get(call.name)) is None:
            offered = ", ".join(spec.name for spec in self.context.prefix.tools)
            raise ToolError(f"There is no tool {call.name[:100]!r}. The tools are: {offered}.")
        if self.forbids_calls:
            raise ToolError("Not allowed: no tool may be called now.")
        return tool

    async def _invoke(
        self, tool: Tool[Any], hooked: HookedCall, invocation: Invocation
    ) -> ToolOutput:
        call, arguments = hooked.call, hooked.arguments
        if needs := tool.needs(arguments):
            assert self.access
            await self._check_command_limits(needs, self.access)
            self.access.workspace.roots.require()
            agent, given = self.context.history.agent, call.parsed_arguments()
            question = PermissionQuestion(
                agent=agent, call_id=call.id, headline=hooked.headline(tool), input=given
            )

            async def preview() -> tuple[FileChange, ...]:
                return self._masked_changes(await tool.preview(arguments))

            policy = partial(self.access.policy, self.read_only)
            await self.access.gate.authorize(
                needs,
                question,
                policy=policy,
                preview=preview,
                before_asking=self.context.history.log_unstarted,
                is_approved=needs == [self.approved],
            )
            self.access.workspace.roots.require()  # The user may have taken a while to answer.
        await self.context.history.start_call(call.id)
        await self.emit(ToolCallRunning(call.id))
        await anyio.lowlevel.checkpoint_if_cancelled()
        if not self.hooks.sees_results_of([tool.name]):  # No output may get past such a hook.
            self.live_output[call.id] = ""
        return await tool.run(arguments, invocation)

    async def _check_command_limits(self, needs: Sequence[Need], access: WorkspaceAccess) -> None:
        for rules, need in itertools.product(self.command_limits, needs):
            if isinstance(need, Run) and not await run_abandonable(
                access.policy().only_runs, need.command, rules
            ):
                allowed = ", ".join(f"`{rule.pattern}`" for rule in rules) or "nothing"
                raise NotPermitted(f"Not allowed: this agent may run only {allowed}.")

    def _room_for(self, text: str) -> int:
        return self._fitting(len(text), lambda chars: text[:chars], _FOOTER_CHARS)

    def _fitting(self, chars: int, cut: Callable[[int], str], spare: int = 0) -> int:
        """A result is bounded in characters, and in tokens by the room that the context has."""
        most = min(self.limits.result_chars, self.context.window)
        tokens, count = self.context.result_tokens() - spare // 2, self.context.counter.text
        return chars_that_fit(
            min(chars, most - _GAP_CHARS - spare), tokens, lambda n: count(cut(n))
        )

    def _bound(self, result: ToolResult) -> ToolResult:
        whole = _storable(result.text) or "(no output)"
        if images := result.images:  # Images may take half as much room again.
            room = self.context.result_tokens()
            images = images[: min(_MAX_IMAGES, max(room // 2 // PER_IMAGE, int(room >= PER_IMAGE)))]
        if len(images) < len(result.images):
            whole += f"\n[There is room for only {len(images)} of the images.]"
        cut = partial(head_and_tail, whole, hint=recall_hint(result.id))
        text = cut(self._fitting(len(whole), cut))
        most = self.limits.kept_result_bytes + 2 * _GAP_CHARS
        kept = result.full_text or (None if text is whole else whole)
        kept = kept and head_and_tail(kept, most)
        return ToolResult(result.id, text, result.is_error, result.changes, kept, images)


def _storable(text: str) -> str:
    return well_formed(text).replace("\0", "\ufffd")


async def _with_log_folded(result: ToolResult) -> ToolResult:
    def fold() -> ToolResult:
        from .shell.routine_lines import folded

        if (text := folded(result.text, recall_hint(result.id))) == result.text:
            return result
        return structs.replace(result, text=text, full_text=_storable(result.text))

    if len(result.text) < _FOLDED_CHARS:
        return result
    return await run_by_size(len(result.text), fold)


def _explained(error: Exception, tool: str) -> str:
    if isinstance(error, MarlineError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename or tool}"
    log.info("The tool %s failed", tool, exc_info=error)
    return f"{tool} failed with {type(error).__name__}: {error}"
