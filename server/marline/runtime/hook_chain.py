"""Running hooks, and carrying out what they decide."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any, NoReturn

import anyio
from msgspec import Struct, field, structs

from marline.domain.chat import ChatRequest
from marline.domain.errors import NotPermitted, PromptError, ToolError
from marline.domain.events import Emit, Event
from marline.domain.hooks import Cancel, Chunk, Deny, Hook
from marline.domain.messages import Note, ToolCall, ToolResult, UserMessage, pairing_fault
from marline.formats.json import Json, to_json

from .redaction import Redactor


class _Run(Struct):
    scope: anyio.CancelScope | None = None
    error: PromptError | None = None

    def stop(self, error: PromptError) -> None:
        self.error = self.error or error
        if self.scope:
            self.scope.cancel()


class HookChain(Struct, frozen=True):
    """The hooks of one agent, in the order in which they run. Any of them can stop the run."""

    hooks: Sequence[Hook] = ()
    redactor: Redactor = field(default_factory=Redactor)
    _run: _Run = field(default_factory=_Run)

    def plus(self, *hooks: Hook) -> "HookChain":
        """Return a longer chain for the same run."""
        return structs.replace(self, hooks=(*self.hooks, *hooks))

    def detached(self) -> "HookChain":
        """Return the same hooks, whose decisions do not stop the current run."""
        return structs.replace(self, _run=_Run())

    def naming(self, tool: str) -> "HookChain":
        """Return the hooks that list this tool by name, and do not only match it by a pattern."""
        named = [hook for hook in self.hooks if tool in getattr(hook, "_listed_tools", ())]
        return structs.replace(self, hooks=named)

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """A hook at any depth of subagents can end this block, which then raises PromptError."""
        run = self._run
        run.error = None
        with anyio.CancelScope() as run.scope:
            yield
        if run.error:
            raise run.error

    async def notify(self, name: str, *arguments: object) -> None:
        """Call a hook whose only choices are to go on and to cancel."""
        for method in self._methods(name):
            await self._decide(method, (), *arguments)

    async def prompt(self, message: UserMessage) -> UserMessage:
        for method in self._methods("on_prompt"):
            note = await self._decide(method, (str, Deny), message.text)
            if isinstance(note, Deny):
                await self._stop(PromptError(f"The prompt was denied: {note.reason}", "denied"))
            if note:
                message = structs.replace(message, parts=(*message.parts, Note(note)))
        return message

    async def request(self, request: ChatRequest) -> ChatRequest:
        for method in self._methods("on_completion_call"):
            decision = await self._decide(method, (ChatRequest, Deny), request)
            if isinstance(decision, Deny):
                await self._stop(PromptError(f"A request was denied: {decision.reason}", "denied"))
            if decision and (fault := pairing_fault(decision.messages)):
                text = f"The hook {method.__qualname__} gave a request with {fault}."
                await self._stop(PromptError(text, "hook_failed"))
            request = decision or request
        return request

    def watching(self, emit: Emit, agent: str | None) -> Emit:
        """Return an event sink for one reply, which shows each chunk to the hooks first."""
        if not (self._methods("on_stream_start") or self._methods("on_stream_chunk")):
            return emit
        has_started = False

        async def watched(event: Event) -> None:
            nonlocal has_started
            if isinstance(event, Chunk):
                event.agent = agent
                if not has_started:
                    has_started = True
                    await self.notify("on_stream_start")
                await self.notify("on_stream_chunk", event)
            await emit(event)

        return watched

    async def tool_call(self, call: ToolCall) -> ToolCall:
        """Return the call as the hooks have rewritten it. Raise NotPermitted if one denies it."""
        for method in self._methods("on_tool_call"):
            given = call.parsed_arguments()
            decision = await self._decide(method, (dict, Deny), call, given)
            if isinstance(decision, Deny):
                raise NotPermitted(f"Not allowed: {decision.reason}")
            changed = given if decision is None else decision  # A hook may change them in place.
            if changed != call.parsed_arguments():
                call = structs.replace(call, arguments=_encoded(changed))
        return call

    async def tool_result(self, calls: Sequence[ToolCall], result: ToolResult) -> ToolResult:
        """Return the result as the hooks leave it. A call and its subcalls share one result.

        The tool has already run, so a hook that stops the run still leaves a withheld result.
        """
        for call, method in itertools.product(calls, self._methods("on_tool_result")):
            try:
                decision = await self._ask(method, (str, Deny), call, result)
            except PromptError as error:
                self._run.stop(error)
                decision = Deny(str(error))
            if isinstance(decision, Deny):
                text = f"The call was made, but its result is withheld: {decision.reason}"
                return structs.replace(result, text=text, is_error=True, images=())
            if decision is not None:
                result = structs.replace(result, text=decision)
        return result

    def sees_results_of(self, tools: Sequence[str]) -> bool:
        """Whether a hook may run after a call of one of these tools."""
        owners = (getattr(method, "__self__", None) for method in self._methods("on_tool_result"))
        patterns = (each for owner in owners for each in getattr(owner, "_listed_tools", ["*"]))
        return any(fnmatchcase(tool, pattern) for pattern in patterns for tool in tools)

    def _methods(self, name: str) -> list[Callable[..., Any]]:
        unused = vars(Hook)[name]
        methods = (getattr(hook, name) for hook in self.hooks)
        return [method for method in methods if getattr(method, "__func__", None) is not unused]

    async def _decide(
        self, method: Callable[..., Any], may: tuple[type, ...], *given: object
    ) -> Any:
        try:
            return await self._ask(method, may, *given)
        except PromptError as error:
            await self._stop(error)

    async def _ask(self, method: Callable[..., Any], may: tuple[type, ...], *given: object) -> Any:
        try:
            decision = method(*given)
            decision = await decision if inspect.isawaitable(decision) else decision
            if not (decision is None or isinstance(decision, (Cancel, *may))):
                raise TypeError(f"it may not return {type(decision).__name__}")
        except Exception as error:
            name = getattr(method, "__qualname__", method)
            text = f"The hook {name} failed with {type(error).__name__}: {error}"
            raise PromptError(self.redactor.hide_keys(text), "hook_failed") from error
        if isinstance(decision, Cancel):
            raise PromptError(decision.reason, "cancelled")
        return decision

    async def _stop(self, error: PromptError) -> NoReturn:
        self._run.stop(error)
        await anyio.lowlevel.checkpoint()
        raise error  # The caller is shielded from the cancel, but must still not go on.


def _encoded(arguments: Json) -> str:
    try:
        return to_json(arguments).decode()
    except TypeError as error:
        raise ToolError(f"A hook gave arguments that are not JSON: {error}") from error
