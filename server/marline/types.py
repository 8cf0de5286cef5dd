"""The library's data: what its calls return, and what streams, hooks and providers pass."""

from marline.domain.capabilities import ListedModel
from marline.domain.chat import (
    ChatRequest,
    Final,
    ReasoningPiece,
    Receive,
    TextPiece,
    ToolPiece,
    ToolStart,
)
from marline.domain.errors import ErrorKind
from marline.domain.events import (
    CompactionFinished,
    Notice,
    ReasoningDelta,
    Retrying,
    SubagentFinished,
    SubagentStarted,
    TextDelta,
    ToolCallDelta,
    ToolCallFinished,
    ToolCallInput,
    ToolCallOutput,
    ToolCallRunning,
    ToolCallStarted,
    UsageChanged,
)
from marline.domain.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from marline.domain.usage import Totals, Usage
from marline.frontends.library.result import Result
from marline.frontends.library.stream import Stream, StreamEvent

__all__ = [  # noqa: RUF022
    # What calls return
    "Result",
    "Stream",
    "Totals",
    "ErrorKind",
    # A history
    "Message",
    "UserMessage",
    "Reply",
    "ToolCall",
    "ToolResult",
    # A stream
    "StreamEvent",
    "TextDelta",
    "ReasoningDelta",
    "ToolCallStarted",
    "ToolCallDelta",
    "ToolCallInput",
    "ToolCallRunning",
    "ToolCallOutput",
    "ToolCallFinished",
    "UsageChanged",
    "Retrying",
    "Notice",
    "CompactionFinished",
    "SubagentStarted",
    "SubagentFinished",
    # A provider
    "ChatRequest",
    "Receive",
    "TextPiece",
    "ReasoningPiece",
    "ToolStart",
    "ToolPiece",
    "Final",
    "Usage",
    "ListedModel",
]
