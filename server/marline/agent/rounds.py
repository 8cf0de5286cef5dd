"""The two halves of a round: getting the model's next reply, and running its calls."""

import time
from functools import partial

import anyio

from marline.context.context import Context
from marline.context.history import History
from marline.domain.entries import Remark
from marline.domain.errors import CompletionError, ContextExceeded, SuspectedOverflow
from marline.domain.events import (
    MessageSent,
    ResponseReceived,
    ToolCallFinished,
    ToolCallInput,
    ToolCallStarted,
    UsageChanged,
)
from marline.domain.messages import Reply, ToolCall, ToolResult, UserMessage, new_id, plain_text
from marline.domain.text import Json, to_json
from marline.domain.usage import Usage

from .agent import Agent
from .breaker import RepeatBreaker
from .caller import Completion
from .reply import ReplyBuilder

OWN_REPLY = "marline"  # in place of a model's id, in a reply that marline wrote itself

_MAX_HEALINGS = 8
_EMPTY_TOKENS = 8  # more than this was spent on reasoning that is not shown
_LEAST_WINDOW = 4096
_INTERRUPTED = (
    "This call was interrupted. It may have run in part or not at all; check before you repeat it."
)


async def next_reply(agent: Agent) -> Completion:
    """Ask the model, or else its fallbacks. A reply with content is logged."""
    await agent.remind()
    while True:
        try:
            done = await _send_what_fits(agent)
            break
        except CompletionError as error:
            if not await agent.fallbacks.take_over(agent.context, error):
                raise
    await agent.hooks.tell("on_stream_complete", done.reply)
    reply, usage = done.reply, done.usage
    if not is_empty(reply):
        agent.history.add(reply)
    for call in reply.calls:
        given = call.parsed_arguments()
        await agent.emit(
            ToolCallInput(call.id, agent.bridge.headline(call.name, given), given, True)
        )
    tokens_in, tokens_out = (usage.input_tokens, usage.output_tokens) if usage else (None, None)
    await agent.emit(ResponseReceived(reply.text, tokens_in, tokens_out, time.time()))
    await agent.hooks.tell("on_completion_response", reply)
    await report_usage(agent)
    return done


async def run_calls(agent: Agent, calls: list[ToolCall], breaker: RepeatBreaker) -> bool:
    """Run a reply's calls and log their results. False if the model keeps repeating itself."""
    most, results = 0, await agent.bridge.run(calls, partial(_finish, agent))
    for call, result in zip(calls, results, strict=True):
        most = max(most, count := breaker.repeats(call, result))
        if count >= agent.limits.repeat_warning:
            warning = (
                f"Warning: you have repeated the same calls {count} times with the same results. "
                "Do something different, or tell the user what blocks you; "
                f"at {agent.limits.repeat_stop} you are stopped."
            )
            agent.history.add(Remark(result.id, warning))
    return most < agent.limits.repeat_stop


async def run_own_calls(agent: Agent, *wanted: tuple[str, Json]) -> list[ToolResult]:
    """Make calls, each a name and its arguments, as if the model had: logged, shown and guarded.

    The newest message in the history must be the user's or a result, as before any reply.
    """
    calls = [ToolCall(new_id(), name, to_json(given).decode()) for name, given in wanted]
    agent.history.add(Reply(tuple(calls), OWN_REPLY))
    for call, (name, given) in zip(calls, wanted, strict=True):
        headline = agent.bridge.headline(name, given)
        await agent.emit(ToolCallStarted(call.id, name, headline))
        await agent.emit(ToolCallInput(call.id, headline, given, True))
    return await agent.bridge.run(calls, partial(_finish, agent))


def close_open_calls(history: History) -> list[ToolResult]:
    """Give a result to each call that a cancel, a crash or a failure left without one."""
    results = [ToolResult(call.id, _INTERRUPTED, is_error=True) for call in history.open_calls()]
    for result in results:
        history.add(result)
    return results


async def report_usage(agent: Agent) -> None:
    await agent.meter.settle()
    context, tokens = agent.context, agent.context.gauge.tokens()
    await agent.emit(
        UsageChanged(tokens, context.window, context.room.status(tokens), agent.meter.cost_usd)
    )


def finished(result: ToolResult) -> ToolCallFinished:
    return ToolCallFinished(result.id, result.text, result.is_error, result.changes, result.images)


def is_empty(reply: Reply) -> bool:
    return not reply.calls and not reply.text.strip()


async def _finish(agent: Agent, result: ToolResult) -> None:
    agent.history.add(result)
    with anyio.CancelScope(shield=True):
        await agent.emit(finished(result))


async def _send_what_fits(agent: Agent) -> Completion:
    await agent.context.make_room()
    for _ in range(_MAX_HEALINGS):
        try:
            return await _send(agent)
        except ContextExceeded as overflow:
            await agent.context.heal(overflow)
    raise agent.context.give_up()


async def _send(agent: Agent) -> Completion:
    context, model = agent.context, agent.context.model
    request = await agent.hooks.request(context.request())
    tokens = context.gauge.tokens()
    await agent.emit(MessageSent(plain_text(request.messages[-1]), tokens, time.time()))
    done = await agent.caller.call(
        model,
        request,
        "subagent" if agent.history.agent else "main",
        lambda: ReplyBuilder(
            model.id, agent.hooks.watching(agent.emit, agent.history.agent), agent.bridge.headline
        ),
        keep_unfinished=agent.history.add,
        limits=agent.fallbacks.patience(agent.limits),
    )
    if done.reply.parts:
        context.answered(done.usage.input_tokens if done.usage else None)
    elif _hides_an_overflow(done, context):
        raise SuspectedOverflow(f"{model.id} gave an empty reply to a full context.")
    return done


def _hides_an_overflow(done: Completion, context: Context) -> bool:
    """Some servers answer an overflow with a well-formed stream that has nothing in it."""
    usage = done.usage or Usage()
    if done.finish == "refusal" or usage.output_tokens > _EMPTY_TOKENS:
        return False
    if done.finish == "length":
        return context.gauge.tokens() > _LEAST_WINDOW
    last = context.history.messages[-1]
    was_nudged = isinstance(last, UserMessage) and not last.is_prompt
    unknown = not context.model.window.is_stated and context.gauge.tokens() > _LEAST_WINDOW
    return usage.input_tokens >= context.window or (was_nudged and unknown)
