"""A turn that a person or a program asked for: the loop, between its first and last hooks."""

from marline.domain.errors import CompletionError
from marline.domain.messages import UserMessage

from .agent import Agent, Outcome
from .loop import run_turn


async def take_turn(agent: Agent, prompt: UserMessage) -> Outcome:
    """Raises PromptError if a hook stops it."""
    hooks = agent.hooks
    with hooks.stoppable():
        try:
            outcome = await run_turn(agent, await hooks.prompt(prompt))
        except CompletionError:
            await hooks.tell("on_turn_end", "error", "")
            raise
        await hooks.tell("on_turn_end", outcome.stop_reason, outcome.text)
    return outcome
