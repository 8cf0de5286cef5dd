"""The points at which a caller can watch or steer a run."""

from contextvars import ContextVar
from typing import Any

from msgspec import Struct

from .chat import ChatRequest
from .entries import StopReason
from .events import CompactionFinished, ReasoningDelta, TextDelta, ToolCallDelta
from .messages import Reply, ToolCall, ToolResult

Chunk = TextDelta | ReasoningDelta | ToolCallDelta

running_subagent: ContextVar[str | None] = ContextVar("marline_subagent", default=None)


class Deny(Struct, frozen=True):
    """Refuse this one thing. For a tool call or its result, the model is told and goes on."""

    reason: str


class Cancel(Struct, frozen=True):
    """End the whole run."""

    reason: str = "A hook cancelled the run."


class Hook:
    """Override what you need, and return None to go on.

    Hooks run in order, each on the outcome of the one before, and the first `Deny` or `Cancel`
    decides. Subagents run their parent's hooks, but for `on_prompt` and `on_turn_end`.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A misspelt guard would never run, and nobody would notice.
        if unknown := [n for n in vars(cls) if n.startswith("on_") and n not in vars(Hook)]:
            known = ", ".join(name for name in vars(Hook) if name.startswith("on_"))
            raise TypeError(f"There is no hook {unknown[0]}. The hooks are: {known}.")

    @staticmethod
    def subagent_id() -> str | None:
        """Within a hook: the subagent that it is called for, or None for the main agent."""
        return running_subagent.get()

    async def on_prompt(self, text: str) -> str | Deny | Cancel | None:
        """A string is added to the prompt, as a note for the model."""

    async def on_completion_call(self, request: ChatRequest) -> ChatRequest | Deny | Cancel | None:
        """A request is sent in place of this one."""

    async def on_stream_start(self) -> Cancel | None:
        """A reply's first chunk has come. After a retry it starts again."""

    async def on_stream_chunk(self, chunk: Chunk) -> Cancel | None:
        """Before anyone else sees the chunk."""

    async def on_stream_complete(self, reply: Reply) -> Cancel | None:
        """Before the reply enters the history."""

    async def on_completion_response(self, reply: Reply) -> Cancel | None:
        """The reply is in the history, and none of its calls has run."""

    async def on_tool_call(
        self, call: ToolCall, arguments: dict[str, Any]
    ) -> dict[str, Any] | Deny | Cancel | None:
        """New arguments are validated, and need permission, like any others."""

    async def on_tool_result(
        self, call: ToolCall, result: ToolResult
    ) -> str | Deny | Cancel | None:
        """A string replaces the result's text."""

    async def on_compaction(self, compaction: CompactionFinished) -> Cancel | None:
        """The context has been compacted."""

    async def on_turn_end(self, stop_reason: StopReason, text: str) -> None:
        """Not after a cancel, which nothing may hold up."""
