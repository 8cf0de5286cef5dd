"""A turn that a person or a program asked for: the loop, between its first and last hooks."""

from collections.abc import Awaitable, Callable

from marline.domain.errors import CompletionError
from marline.domain.messages import UserMessage

from .agent import Agent, Outcome
from .loop import run_turn

FollowUp = Callable[[Outcome], UserMessage | None]  # what to say to an answer that will not do


async def take_turn(
    agent: Agent,
    prompt: UserMessage,
    on_accepted: Callable[[UserMessage], Awaitable[None]] | None = None,
    follow_up: FollowUp | None = None,
) -> Outcome:
    """Raises PromptError if a hook stops it."""
    hooks = agent.hooks
    with hooks.stoppable():
        prompt = await hooks.prompt(prompt)
        if on_accepted:
            await on_accepted(prompt)
        try:
            outcome = await run_turn(agent, prompt)
            while follow_up and (again := follow_up(outcome)):
                outcome = await run_turn(agent, again)
        except CompletionError:
            await hooks.tell("on_turn_end", "error", "")
            raise
        await hooks.tell("on_turn_end", outcome.stop_reason, outcome.text)
    return outcome
