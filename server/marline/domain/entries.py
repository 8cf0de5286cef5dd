"""The entries of the session log, from which the model's context and a client's replay are made."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Protocol

from .chat import EffortChoice
from .messages import Message, Stored, UserMessage
from .permissions import Mode

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "error"]
CheckResult = Literal["passed", "failed", "not_run"]
# A turn is "steered" if the user's next message took over, and "interrupted" if marline died in it.
TurnStopReason = Literal[StopReason, "steered", "interrupted"]
TaskState = Literal["running", "asking", "finished", "failed", "stopped", "interrupted"]


class Reminder(Stored, frozen=True, tag="remark"):
    """A note for the model, attached to a message that has not been sent yet.

    A reminder with a `topic` holds until the next one on that topic, across compactions. One that
    is `in_zone` goes in the prompt's conditional zone instead of on a message, until a compaction.
    One that delivers a task's report has the id of the call that began that run in `report_of`.
    One that `is_news` tells of something that happened before its message, and is given only once.
    """

    message_id: str
    text: str
    topic: str | None = None
    in_zone: bool = False
    report_of: str | None = None
    is_news: bool = False


class Steering(Stored, frozen=True, tag="steering"):
    """A message that came during a turn. It is logged once more when the model gets it."""

    message: UserMessage


class Unstarted(Stored, frozen=True, tag="unstarted"):
    """The calls of the newest reply that have not begun, while one of them waits for permission."""

    call_ids: tuple[str, ...]


class TurnEnd(Stored, frozen=True, tag="turn_end"):
    """The last entry of a turn. The turn's id is that of its prompt.

    `message` is for the user, and says, for example, what went wrong.
    """

    turn_id: str
    stop_reason: TurnStopReason
    message: str | None = None
    check: CheckResult | None = None

    @property
    def why_unfinished(self) -> str | None:
        """A sentence for the user about a turn that was cut short or failed."""
        match self.stop_reason:
            case "end_turn" | "steered":
                return None
            case "interrupted":
                return "This turn was interrupted before it had ended."
            case "error":
                return f"This turn failed. {self.message or ''}".strip()
        return self.message or "This turn was cancelled."


class Retraction(Stored, frozen=True, tag="retraction"):
    """Removes a refused prompt from the context, with all that came after it."""

    message_id: str


class Compaction(Stored, frozen=True, tag="compaction"):
    """A compaction of the context. After it the model sees a recap, then the `kept` messages.

    `quoted` names the earlier prompts that the recap gives word for word. `clips` has the number of
    characters left of each shortened message. `summary` is None until some message has left the
    context, and `covers` names the first and the last message that left it this time. With
    `keeps_facts`, the project facts in the conditional zone stay as they are.
    """

    id: str
    method: Literal["prune", "summary", "window"]
    kept: tuple[str, ...]
    quoted: tuple[str, ...]
    clips: dict[str, int]
    summary: str | None = None
    covers: tuple[str, ...] = ()
    model: str | None = None
    tokens_before: int = 0
    tokens_after: int = 0
    keeps_facts: bool = False


class ImageRemoval(Stored, frozen=True, tag="image_removal"):
    """The images of these messages leave the context, because a request had too many."""

    message_ids: tuple[str, ...]


class PlanStep(Stored, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class Checklist(Stored, frozen=True, tag="plan"):
    steps: tuple[PlanStep, ...]


class Choice(Stored, frozen=True, tag="choice"):
    """The user picked a mode, a model or a reasoning effort for this session."""

    mode: Mode | None = None
    model: str | None = None
    effort: EffortChoice | None = None


class Delegation(Stored, frozen=True, tag="delegation"):
    """The first entry of a subagent's run.

    A subagent in the background or in a copy is a task, and has a `number`. It can run again.
    """

    call_id: str
    definition: str
    description: str
    prompt: str
    number: int | None = None
    is_background: bool = False
    is_isolated: bool = False


class TaskReport(Stored, frozen=True, kw_only=True):
    """How a task's run ended. `notice` is for the user, and `text` for the parent agent."""

    state: TaskState
    notice: str
    text: str
    cost_usd: float = 0
    merged_in: str | None = None  # The changes are recorded under this turn.
    keeps_copy: bool = False


class DelegationEnd(Stored, frozen=True, tag="delegation_end"):
    stop_reason: StopReason
    error: str | None = None
    report: TaskReport | None = None


class Rewind(Stored, frozen=True, tag="rewind"):
    """A return to just before a prompt. With `conversation`, the later entries are hidden."""

    id: str
    prompt_id: str
    files: bool
    conversation: bool


class Redo(Stored, frozen=True, tag="redo"):
    rewind_id: str


Entry = (
    Rewind
    | Redo
    | Message
    | Reminder
    | Steering
    | Unstarted
    | TurnEnd
    | Retraction
    | Compaction
    | ImageRemoval
    | Checklist
    | Choice
    | Delegation
    | DelegationEnd
)


class Record(NamedTuple):
    """An entry with the id of the subagent that it belongs to, or None for the main agent."""

    agent: str | None
    entry: Entry


def prompts_in(records: Iterable[Record]) -> list[UserMessage]:
    entries = (entry for agent, entry in records if agent is None)
    return [entry for entry in entries if isinstance(entry, UserMessage) and entry.is_prompt]


class Log(Protocol):
    """The append-only log of one session."""

    def append(self, agent: str | None, entry: Entry) -> None:
        """Commit an entry. The call is synchronous, so no cancellation can interrupt it.

        If another process has locked the store, the entry is queued instead.
        """

    async def committed(self) -> None:
        """Wait until no entry is queued. Raises StoreError if that takes too long."""

    def read(self) -> Iterator[Record]:
        """Yield all agents' entries that are not undone, oldest first. Any thread may call this."""
