"""The second half of a round: running a reply's calls, so that each gets exactly one result."""

from functools import partial

import anyio

from marline.context.conversation.history import History
from marline.domain.entries import Reminder, TurnEnd
from marline.domain.events import ToolCallFinished
from marline.domain.messages import ToolCall, ToolResult

from .agent import AgentParts
from .breaker import RepeatBreaker

_NOT_RUN = "This call did not run: the turn was interrupted before it had begun."
_INTERRUPTED = (
    "This call was interrupted. It may have run in part or not at all; check before you repeat it."
)


async def run_calls(agent: AgentParts, calls: list[ToolCall], breaker: RepeatBreaker) -> bool:
    """Run a reply's calls and log their results. False if the model keeps repeating itself."""
    most, results = 0, await agent.bridge.run(calls, partial(log_result, agent))
    for call, result in zip(calls, results, strict=True):
        most = max(most, count := breaker.repeats(call, result))
        if count >= agent.limits.repeat_warning:
            warning = (
                f"Warning: you have repeated the same calls {count} times with the same results. "
                "Do something different, or tell the user what blocks you; "
                f"at {agent.limits.repeat_stop} you are stopped."
            )
            agent.history.add(Reminder(result.id, warning))
    return most < agent.limits.repeat_stop


async def log_result(agent: AgentParts, result: ToolResult) -> None:
    agent.history.add(result)
    try:
        await agent.history.log.committed()
    finally:
        with anyio.CancelScope(shield=True):
            await agent.emit(finished(result))


def finished(result: ToolResult) -> ToolCallFinished:
    return ToolCallFinished(result.id, result.text, result.is_error, result.changes, result.images)


def close_open_calls(history: History) -> list[ToolResult]:
    """Give a result to each call that a cancel, a crash or a failure left without one."""
    results = [
        ToolResult(call.id, _NOT_RUN if call.id in history.unstarted else _INTERRUPTED, True)
        for call in history.open_calls()
    ]
    for result in results:
        history.add(result)
    return results


def close_interrupted_turn(history: History) -> None:
    """Finish the log of a turn that a crash or a full disk left open, if there is one."""
    close_open_calls(history)
    if history.unanswered_turn:
        history.add(TurnEnd(history.unanswered_turn, "interrupted"))


async def end_open_calls(agent: AgentParts) -> None:
    """Close the open calls, and report their end even if the turn is being cancelled."""
    with anyio.CancelScope(shield=True):
        for result in close_open_calls(agent.history):
            await agent.emit(finished(result))
