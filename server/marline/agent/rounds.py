"""The two halves of a round: getting the model's next reply, and running its calls."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from marline.context.context import Context
from marline.context.conversation.history import History
from marline.domain.chat import ChatRequest
from marline.domain.entries import Reminder, TurnEnd
from marline.domain.errors import CompletionError, ContextExceeded, SuspectedOverflow
from marline.domain.events import (
    MessageSent,
    ResponseReceived,
    ToolCallFinished,
    ToolCallInput,
    UsageChanged,
    discard_event,
)
from marline.domain.messages import Reply, ToolCall, ToolResult, UserMessage, plain_text
from marline.domain.usage import Usage
from marline.tools.repair.calls import repaired

from .agent import AgentParts
from .breaker import RepeatBreaker
from .leaked_calls import LeakedCalls
from .model_calls import Completion
from .reply import NewFilter, ReplyBuilder

_MAX_HEALINGS = 8
_EMPTY_TOKENS = 8  # An empty reply with more tokens spent them on hidden reasoning.
_LEAST_WINDOW = 4096
_NOT_RUN = "This call did not run: the turn was interrupted before it had begun."
_INTERRUPTED = (
    "This call was interrupted. It may have run in part or not at all; check before you repeat it."
)


Complete = Callable[[ChatRequest], Awaitable[Completion]]


async def next_reply(agent: AgentParts, complete: Complete | None = None) -> Completion:
    """Get the model's next reply, and log it unless it is empty.

    A request that overflows is sent again smaller, and one that fails goes to a fallback model.
    """
    context, complete = agent.context, complete or partial(stream_reply, agent)
    await agent.remind()
    await agent.history.log.committed()
    while True:
        try:
            await context.make_room()
            for _ in range(_MAX_HEALINGS):
                try:
                    done = await _send(agent, complete)
                except ContextExceeded as overflow:
                    await context.heal(overflow)
                else:
                    await _accept(agent, done)
                    return done
            raise context.give_up()
        except CompletionError as error:
            if not await agent.fallbacks.switch(context, error):
                raise


async def stream_reply(
    agent: AgentParts,
    request: ChatRequest,
    new_filter: NewFilter | None = None,
    is_shown: bool = True,
) -> Completion:
    """Call the model once, and charge the call to the turn. The reply is not logged."""
    model = agent.context.model
    may_call = request.tools and request.tool_choice != "none" and not request.output_schema
    if may_call and not new_filter:
        new_filter = partial(LeakedCalls, [tool.name for tool in request.tools])
    repair = partial(repaired, tools=agent.bridge.tools)

    def new_builder() -> ReplyBuilder:
        emit = agent.hooks.watching(agent.emit, agent.history.agent) if is_shown else discard_event
        describe = agent.bridge.headline
        return ReplyBuilder(model.id, emit, describe, new_filter=new_filter, repair=repair)

    return await agent.caller.call(
        model,
        request,
        "subagent" if agent.history.agent else "main",
        new_builder,
        keep_unfinished=agent.history.add if is_shown else lambda _: None,
        limits=agent.fallbacks.retry_limits(agent.limits),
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


async def report_usage(agent: AgentParts) -> None:
    await agent.meter.settle()
    context, tokens = agent.context, agent.context.estimate.tokens()
    status = context.thresholds.status(tokens)
    await agent.emit(UsageChanged(tokens, context.window, status, agent.meter.cost_usd))


def finished(result: ToolResult) -> ToolCallFinished:
    return ToolCallFinished(result.id, result.text, result.is_error, result.changes, result.images)


def is_empty(reply: Reply) -> bool:
    return not reply.calls and not reply.text.strip()


async def log_result(agent: AgentParts, result: ToolResult) -> None:
    agent.history.add(result)
    try:
        await agent.history.log.committed()
    finally:
        with anyio.CancelScope(shield=True):
            await agent.emit(finished(result))


async def _accept(agent: AgentParts, done: Completion) -> None:
    """Log a finished reply, and report it to the hooks and the client."""
    reply, usage = done.reply, done.usage
    await agent.hooks.notify("on_stream_complete", reply)
    if not is_empty(reply):
        agent.history.add(reply)
        await agent.history.log.committed()
    for call in reply.calls:
        given = call.parsed_arguments()
        headline = agent.bridge.headline(call.name, given)
        await agent.emit(ToolCallInput(call.id, headline, given, complete=True))
    tokens_in, tokens_out = (usage.input_tokens, usage.output_tokens) if usage else (None, None)
    await agent.emit(ResponseReceived(reply.text, tokens_in, tokens_out, time.time()))
    agent.after_reply(reply)
    await agent.hooks.notify("on_completion_response", reply)
    await report_usage(agent)


async def _send(agent: AgentParts, complete: Complete) -> Completion:
    context, model = agent.context, agent.context.model
    request = await agent.hooks.request(agent.adjust_request(context.request()))
    tokens = context.estimate.tokens()
    await agent.emit(MessageSent(plain_text(request.messages[-1]), tokens, time.time()))
    done = await complete(request)
    if done.reply.parts:
        context.answered(done.usage.input_tokens if done.usage else None)
    elif _hides_an_overflow(done, context):
        raise SuspectedOverflow(f"{model.id} gave an empty reply to a full context.")
    return done


def _hides_an_overflow(done: Completion, context: Context) -> bool:
    """Return whether an empty reply looks like an overflow, which some servers report so."""
    usage = done.usage or Usage()
    if done.finish == "refusal" or usage.output_tokens > _EMPTY_TOKENS:
        return False
    if done.finish == "length":
        return context.estimate.tokens() > _LEAST_WINDOW
    last = context.history.messages[-1]
    was_nudged = isinstance(last, UserMessage) and not last.is_prompt
    unknown = not context.model.window.is_stated and context.estimate.tokens() > _LEAST_WINDOW
    return usage.input_tokens >= context.window or (was_nudged and unknown)
