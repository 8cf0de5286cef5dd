"""A turn that a person or a program asked for: the loop, between its first and last hooks."""

from collections.abc import Awaitable, Callable

import anyio

from marline.domain.entries import Steering
from marline.domain.errors import CompletionError
from marline.domain.events import Notice, PromptReplayed
from marline.domain.hook_chain import HookChain
from marline.domain.messages import UserMessage

from .agent import Agent, Outcome
from .loop import run_turn

Accept = Callable[[UserMessage], Awaitable[None]]  # is told of a message that the hooks let pass
FollowUp = Callable[[Outcome], UserMessage | None]  # what to say to an answer that will not do


async def _ignore(message: UserMessage) -> None:
    pass


async def take_turn(
    agent: Agent,
    prompt: UserMessage,
    on_accepted: Accept = _ignore,
    follow_up: FollowUp | None = None,
) -> Outcome:
    """Raises PromptError if a hook stops it."""
    hooks = agent.hooks
    with hooks.stoppable():
        try:
            outcome = await _converse(agent, prompt, on_accepted, follow_up or (lambda _: None))
        except CompletionError:
            await hooks.tell("on_turn_end", "error", "")
            raise
        await hooks.tell("on_turn_end", outcome.stop_reason, outcome.text)
    return outcome


async def steer(agent: Agent, message: UserMessage) -> bool:
    """Add a message to the running turn, if any. Raises PromptError if a hook denies it."""
    if agent.can_be_steered:
        # A chain of its own, so that a denial does not end the turn.
        message = await HookChain(agent.hooks.hooks, agent.hooks.hide).prompt(message)
    if agent.can_be_steered:
        agent.history.add(Steering(message))
    return agent.can_be_steered


async def _converse(
    agent: Agent, prompt: UserMessage, on_accepted: Accept, follow_up: FollowUp
) -> Outcome:
    agent.can_be_steered = True
    try:
        prompt = await agent.hooks.prompt(prompt)
        await on_accepted(prompt)
        outcome = await run_turn(agent, prompt)
        while again := await _take_waiting(agent, on_accepted) or follow_up(outcome):
            if outcome.message:  # such as a refusal, which the next outcome would hide
                with anyio.CancelScope(shield=True):
                    await agent.emit(Notice("warning", outcome.message))
            outcome = await run_turn(agent, again)
        return outcome
    finally:
        agent.can_be_steered = False
        if last := await _take_waiting(agent, on_accepted):  # a stopped turn loses no message
            agent.history.add(last)


async def _take_waiting(agent: Agent, on_accepted: Accept) -> UserMessage | None:
    """Log all but the newest, which is the caller's to log."""
    newest, waiting = None, agent.history.waiting
    with anyio.CancelScope(shield=True):
        while waiting:
            if newest:
                agent.history.add(newest)
            newest = waiting.pop(next(iter(waiting)))
            await on_accepted(newest)
            await agent.emit(PromptReplayed(newest))
    return newest
