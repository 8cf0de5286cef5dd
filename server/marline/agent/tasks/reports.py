"""What the user and the parent agent are told when a task's run ends."""

from msgspec import Struct

from marline.agent.agent import Outcome
from marline.agent.delegation import findings
from marline.context.conversation.history import History
from marline.domain.entries import DelegationEnd, TaskReport, TaskState

from .task import Task

_STATES: dict[str, TaskState] = {"end_turn": "finished", "cancelled": "stopped"}
_HOW = {"finished": "has finished", "stopped": "was stopped", "failed": "did not finish"}
_AFTER_CONFLICT = (
    "Nothing in those files was changed, and the copy is kept. The task cannot see newer changes, "
    "so make its edits yourself where they are allowed. Then merge or discard with manage_task."
)


class MergeResult(Struct, frozen=True, kw_only=True):
    """What became of a copy's changes. Only the parent agent gets the `details`."""

    summary: str = ""
    details: str = ""
    turn: str | None = None  # It is set if any file was merged.
    has_conflicts: bool = False
    is_settled: bool = True  # Otherwise the copy is kept.

    def for_user(self, number: int) -> str:
        how = f"Its copy is kept until `/tasks merge {number}` or `/tasks discard {number}`."
        if self.has_conflicts:
            how = f"Ask the model to bring in the rest. {how}"
        return self.summary if self.is_settled else f"{self.summary} {how}"

    def for_parent(self) -> str:
        how = "Its copy is kept. Settle that with manage_task: merge, discard, or a message."
        if self.has_conflicts:
            how = _AFTER_CONFLICT
        return _paragraphs(self.summary, self.details, "" if self.is_settled else how)


def report_of(task: Task, outcome: Outcome, merged: MergeResult, cost_usd: float) -> TaskReport:
    state = _STATES.get(outcome.stop_reason, "failed")
    why = f"{outcome.pause_cause}." if outcome.pause_cause else outcome.message
    heading = f"{task.name} {_HOW[state]}. {why or ''}".strip()
    work = outcome.text if state == "finished" else findings(task.history)
    return TaskReport(
        state=state,
        notice=task.history.redactor.mask(f"{heading} {merged.for_user(task.number)}".strip()),
        text=task.history.redactor.mask(_paragraphs(heading, work, merged.for_parent())),
        cost_usd=cost_usd,
        merged_in=merged.turn,
        keeps_copy=not merged.is_settled,
    )


def interrupted(history: History) -> DelegationEnd:
    """Return the end of a run that a killed process left open."""
    if not (run := history.runs[-1]).number:
        return DelegationEnd("cancelled")
    heading = f"{Task(history, run).name} was interrupted when marline ended."
    unmerged = " What it changed in its copy is not merged." * run.is_isolated
    how = "A message from manage_task continues it."
    report = TaskReport(
        state="interrupted",
        notice=f"{heading}{unmerged} `/tasks continue {run.number}` goes on with it.",
        text=_paragraphs(f"{heading}{unmerged} {how}", findings(history)),
        keeps_copy=run.is_isolated,
    )
    return DelegationEnd("cancelled", report=report)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
