"""The second half of a round: running a reply's calls, so that each gets exactly one result."""

from collections.abc import Mapping
from functools import partial

import anyio

from marline.context.conversation.history import History
from marline.domain.entries import Reminder, TurnEnd
from marline.domain.events import ToolCallFinished
from marline.domain.messages import ToolCall, ToolResult
from marline.workspace.execution.terminal import rendered

from .agent import AgentParts
from .breaker import RepeatBreaker

_NOT_RUN = "This call did not run: the turn was interrupted before it had begun."
_INTERRUPTED = (
    "This call was interrupted. It may have run in part or not at all; check before you repeat it."
)
_LAST_OUTPUT_CHARS = 1000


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


def close_open_calls(history: History, output: Mapping[str, str] = {}) -> list[ToolResult]:
    """Give a result to each call that a cancel, a crash or a failure left without one.

    The end of a call's `output` shows the model where a command was when the user gave up on it.
    """

    def text_for(call_id: str) -> str:
        if call_id in history.unstarted:
            return _NOT_RUN
        last = history.redactor.mask(rendered(output.get(call_id, ""))).strip()
        if not last:
            return _INTERRUPTED
        return f"{_INTERRUPTED} Its last output was:\n{last[-_LAST_OUTPUT_CHARS:]}"

    results = [ToolResult(call.id, text_for(call.id), True) for call in history.open_calls()]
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
        results = close_open_calls(agent.history, agent.bridge.live_output)
        agent.bridge.live_output.clear()
        for result in results:
            await agent.emit(finished(result))
