"""What a run gives back."""

from dataclasses import dataclass
from typing import Literal

from marline.domain.errors import ToolError
from marline.domain.messages import Message, ToolCall
from marline.domain.usage import Totals


@dataclass(frozen=True)
class Result:
    text: str  # the last answer
    messages: list[Message]  # the whole conversation, to give as the next history
    usage: Totals  # of this run, with its subagents and summaries
    stop_reason: Literal["end_turn", "max_tokens"]
    reasoning: str  # of the last answer
    tool_calls: list[ToolCall]  # of this run; after `send`, for the program to run
    tool_errors: list[ToolError]  # the model was told of each, and went on
