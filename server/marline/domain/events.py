"""The events that a session sends to its front end. `marline run --json` prints them."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from msgspec import Struct

from .entries import (
    CheckResult,
    Compaction,
    Delegation,
    PlanStep,
    StopReason,
    TaskState,
    TurnStopReason,
)
from .messages import FileChange, Headline, Image, UserMessage
from .permissions import Mode

ContextStatus = Literal["normal", "warning", "danger"]


class _Event(Struct, kw_only=True, omit_defaults=True):
    agent: str | None = None  # This is the subagent that the event comes from, if any.

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class TurnStarted(_Event, tag="turn_started"):
    """A prompt has entered the log. The turn has the prompt's id."""

    turn_id: str


class TurnEnded(_Event, tag="turn_ended"):
    turn_id: str
    stop_reason: TurnStopReason
    message: str | None = None
    check: CheckResult | None = None


class PromptReplayed(_Event, tag="prompt"):
    message: UserMessage


class TextDelta(_Event, tag="text"):
    message_id: str
    text: str


class ReasoningDelta(_Event, tag="reasoning"):
    message_id: str
    text: str


class ToolCallStarted(_Event, tag="tool_call"):
    call_id: str
    name: str
    headline: Headline


class ToolCallDelta(_Event, tag="tool_call_delta"):
    call_id: str
    text: str


class ToolCallInput(_Event, tag="tool_input"):
    """A tool call's arguments so far, or all of them once `complete`."""

    call_id: str
    headline: Headline
    input: dict[str, Any]
    complete: bool


class ToolCallRunning(_Event, tag="tool_running"):
    call_id: str


class ToolCallOutput(_Event, tag="tool_output"):
    """More output of a running command. If it comes too fast, only the newest part is sent."""

    call_id: str
    text: str


class ToolCallTerminal(_Event, tag="tool_terminal"):
    call_id: str
    terminal_id: str


class ToolCallFinished(_Event, tag="tool_result"):
    call_id: str
    text: str
    is_error: bool
    changes: tuple[FileChange, ...] = ()
    images: tuple[Image, ...] = ()


class PlanChanged(_Event, tag="plan"):
    steps: tuple[PlanStep, ...]


class ModeChanged(_Event, tag="mode"):
    mode: Mode


class ModelChanged(_Event, tag="model"):
    model: str


class TitleChanged(_Event, tag="title"):
    title: str


class CommandsChanged(_Event, tag="commands_changed"):
    """The session's slash commands have changed."""


class Rewound(_Event, tag="rewound"):
    """The conversation from the prompt on was undone, or with `redo` was restored."""

    prompt_id: str
    redo: bool


class Notice(_Event, tag="notice"):
    severity: Literal["info", "warning"]
    text: str


class Retrying(_Event, tag="retry"):
    """The reply so far is discarded, and the request is made again after a wait."""

    attempt: int
    seconds: float
    reason: str

    @property
    def text(self) -> str:
        if not self.attempt:  # Another model takes over.
            return self.reason
        return f"{self.reason} Trying again in {self.seconds:.1f} s (attempt {self.attempt + 1})."


class MessageSent(_Event, tag="message_sent"):
    """A request was sent. `text` is its newest message, and `tokens` is its whole size."""

    text: str
    tokens: int
    time: float


class ResponseReceived(_Event, tag="response_received"):
    text: str
    input_tokens: int | None
    output_tokens: int | None
    time: float


class ContextLimitReached(_Event, tag="context_limit_reached"):
    tokens: int
    window: int
    percent: float
    status: ContextStatus


class UsageChanged(_Event, tag="usage"):
    """The size of the context, and the cost of the session so far."""

    tokens: int
    window: int
    status: ContextStatus
    cost_usd: float | None


class CompactionStarted(_Event, tag="compaction_started"):
    id: str


class CompactionFinished(_Event, tag="compaction_finished"):
    id: str
    status: Literal["completed", "failed", "cancelled"]
    method: str | None = None
    summary: str | None = None
    tokens_before: int | None = None
    tokens_after: int | None = None

    @classmethod
    def of(cls, entry: Compaction) -> "CompactionFinished":
        summary = entry.summary if entry.method == "summary" else None
        before, after = entry.tokens_before, entry.tokens_after
        return cls(entry.id, "completed", entry.method, summary, before, after)

    @property
    def text(self) -> str:
        if self.status != "completed":
            return "The context was not compacted."
        text = f"Context compacted from {self.tokens_before:,} to {self.tokens_after:,} tokens."
        if (self.tokens_after or 0) >= (self.tokens_before or 0):
            return f"{text} The conversation was too short to get smaller."
        return f"{text} Old tool results were set aside." if self.method == "prune" else text


class Finding(Struct, frozen=True):
    path: str
    line: int
    message: str


class Reviewed(_Event, tag="reviewed"):
    """`/review` has ended, with these findings at places in files."""

    findings: tuple[Finding, ...]


class SubagentStarted(_Event, tag="subagent_started"):
    call_id: str
    definition: str
    description: str
    prompt: str
    is_background: bool = False  # It goes on after its call has ended.

    @classmethod
    def of(cls, task: Delegation) -> "SubagentStarted":
        return cls(task.call_id, task.definition, task.description, task.prompt, task.is_background)


class SubagentFinished(_Event, tag="subagent_finished"):
    stop_reason: StopReason
    error: str | None = None


class TaskInfo(Struct, frozen=True, kw_only=True):
    """A subagent in the background or in a copy. `activity` is the title of its newest step."""

    number: int
    description: str
    state: TaskState
    steps: int
    activity: str
    cost_usd: float
    is_isolated: bool
    is_unmerged: bool  # It has ended, and its copy is kept.

    @property
    def is_running(self) -> bool:
        return self.state in ("running", "asking")

    @property
    def text(self) -> str:
        state = "has a question" if self.state == "asking" else self.state
        facts = [state, f"{self.steps} step{'s' * (self.steps != 1)}"]
        facts += [f"${self.cost_usd:.3f}"] * bool(self.cost_usd) + ["not merged"] * self.is_unmerged
        return f"Task {self.number}, {self.description}: {', '.join(facts)}"


class TasksChanged(_Event, tag="tasks"):
    """All of the session's tasks, after a change to one of them."""

    tasks: tuple[TaskInfo, ...]


Event = (
    TurnStarted
    | TurnEnded
    | PromptReplayed
    | TextDelta
    | ReasoningDelta
    | ToolCallStarted
    | ToolCallDelta
    | ToolCallInput
    | ToolCallRunning
    | ToolCallOutput
    | ToolCallTerminal
    | ToolCallFinished
    | PlanChanged
    | ModeChanged
    | ModelChanged
    | TitleChanged
    | CommandsChanged
    | Rewound
    | Notice
    | Retrying
    | MessageSent
    | ResponseReceived
    | ContextLimitReached
    | UsageChanged
    | CompactionStarted
    | CompactionFinished
    | Reviewed
    | SubagentStarted
    | SubagentFinished
    | TasksChanged
)
Emit = Callable[[Event], Awaitable[None]]


async def discard_event(event: Event) -> None:
    """Do nothing. This is the `Emit` for work that no front end shows."""
