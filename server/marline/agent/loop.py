"""The one loop. The main agent and every subagent run `run_turn`."""

from collections.abc import Awaitable, Callable

from marline.domain.errors import CompletionError, ErrorKind
from marline.domain.messages import Note, UserMessage

from .agent import AgentParts, Guard, Outcome
from .breaker import RepeatBreaker
from .leaked_calls import ASK_AGAIN, ends_in_call
from .next_reply import is_empty, next_reply
from .refusal import refused
from .small_models.guide import Guide
from .tool_calls import end_open_calls, run_calls

_MAX_EMPTY_REPLIES = 3
_WAS_EMPTY = "Your last reply was empty. Go on with the task, or give your answer."
_GO_ON = 'Send a message, such as "continue", to go on'

TakeMessage = Callable[[Outcome | None], Awaitable[UserMessage | None]]


class _Progress:
    """What the loop remembers from round to round while it answers one message."""

    def __init__(self, agent: AgentParts, message: UserMessage, rounds: int) -> None:
        agent.context.begin_turn()
        self.message = message
        self.rounds = 0 if message.is_prompt else rounds  # Only a prompt renews the allowance.
        self.breaker = RepeatBreaker(agent.limits)
        self.guide = Guide(agent, message)
        self.text = ""
        self.empty_replies = 0
        self.was_asked_again = False


async def run_turn(
    agent: AgentParts, prompt: UserMessage, take_message: TakeMessage | None = None
) -> Outcome:
    """Run rounds on a prompt that is already logged, until the model stops or a guard pauses it.

    After each round, `take_message` may log and return another message, such as one that the user
    has sent meanwhile. However the turn ends, the history is left valid for the next one.
    """
    progress = _Progress(agent, prompt, rounds=0)
    try:
        while True:
            outcome = await _run_round(agent, progress)
            if take_message and (message := await take_message(outcome)):
                progress = _Progress(agent, message, progress.rounds)
            elif outcome:
                return outcome
    finally:
        await end_open_calls(agent)


async def _run_round(agent: AgentParts, progress: _Progress) -> Outcome | None:
    """Get one reply and run its tool calls. Return None if the model has more to do."""
    if progress.rounds >= agent.max_rounds:
        return _paused(agent, "max_rounds", progress.text)
    if agent.meter.is_exhausted:
        return _paused(agent, "max_cost_usd", progress.text)
    progress.rounds += 1
    try:
        await progress.guide.brief()
        reply, finish, _usage = await next_reply(agent, progress.guide.complete)
    except CompletionError as error:
        if error.kind is not ErrorKind.CONTENT_FILTER:
            raise
        return refused(agent, progress.message, str(error))
    if finish == "refusal":
        await end_open_calls(agent)
        return refused(agent, progress.message, "The model refused to answer.")
    if is_empty(reply) and finish != "length":
        progress.empty_replies += 1
        if progress.empty_replies == _MAX_EMPTY_REPLIES:
            raise _only_empty_replies(agent)
        agent.history.add(UserMessage((Note(_WAS_EMPTY),)))
        return None
    progress.text, progress.empty_replies = reply.text, 0
    if reply.calls:
        progress.was_asked_again = False
        if not await run_calls(agent, reply.calls, progress.breaker):
            return _paused(agent, "repetition", reply.text)
    elif finish == "length":
        message = f"The answer hit the output limit. {_GO_ON}."
        return Outcome("max_tokens", reply.text, message=message)
    elif not progress.was_asked_again and ends_in_call(reply.text):
        progress.was_asked_again = True
        agent.history.add(UserMessage((Note(ASK_AGAIN),)))
    elif nudge := progress.guide.nudge():
        agent.history.add(UserMessage((Note(nudge),)))
    else:
        return Outcome("end_turn", reply.text, message=progress.guide.caveat())
    return None


def _paused(agent: AgentParts, guard: Guard, text: str) -> Outcome:
    meter = agent.meter
    cause, advice = {
        "max_rounds": (f"Paused after {agent.max_rounds} rounds", f"{_GO_ON}, or raise max_rounds"),
        "repetition": (
            "Paused: the model kept repeating the same calls with the same results",
            "Send a message with a hint to go on",
        ),
        "max_cost_usd": (
            f"Paused: this session has cost ${meter.known_cost_usd:.4f}, and max_cost_usd is "
            f"{meter.max_cost_usd}",
            "Raise it and send a message to go on, or start a new session",
        ),
    }[guard]
    return Outcome("max_turn_requests", text, guard, f"{cause}. {advice}.", pause_cause=cause)


def _only_empty_replies(agent: AgentParts) -> CompletionError:
    context = agent.context
    return CompletionError(
        ErrorKind.SERVER,
        f"{context.model.id} gave {_MAX_EMPTY_REPLIES} empty replies to a request of "
        f"{context.estimate.tokens():,} tokens; if its window is smaller, set context_window.",
    )
