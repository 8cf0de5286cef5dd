"""The first half of a round: getting the model's next reply."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from marline.context.context import Context
from marline.domain.chat import ChatRequest
from marline.domain.errors import CompletionError, ContextExceeded, SuspectedOverflow
from marline.domain.events import (
    MessageSent,
    ResponseReceived,
    ToolCallInput,
    UsageChanged,
    discard_event,
)
from marline.domain.messages import Reply, UserMessage, plain_text
from marline.domain.usage import Usage
from marline.tools.repair.calls import repaired

from .agent import AgentParts
from .leaked_calls import LeakedCalls
from .model_calls import Completion
from .reply import NewFilter, ReplyBuilder

_MAX_HEALINGS = 8
_EMPTY_TOKENS = 8  # An empty reply with more tokens spent them on hidden reasoning.
_LEAST_WINDOW = 4096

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
            compaction = agent.history.compaction
            await context.make_room()
            if agent.history.compaction is not compaction:
                await _show_usage(agent)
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


async def report_usage(agent: AgentParts) -> None:
    await agent.meter.settle()
    await _show_usage(agent)


async def _show_usage(agent: AgentParts) -> None:
    context, tokens = agent.context, agent.context.estimate.tokens()
    status = context.thresholds.status(tokens)
    await agent.emit(UsageChanged(tokens, context.window, status, agent.meter.cost_usd))


def is_empty(reply: Reply) -> bool:
    return not reply.calls and not reply.text.strip()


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
