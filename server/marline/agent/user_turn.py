"""A turn that a person or a program asked for: its start and end, and the messages on the way."""

import contextlib
from collections.abc import Awaitable, Callable

import anyio
from msgspec import Struct, field

from marline.domain.entries import CheckResult, Steering, TurnEnd, TurnStopReason
from marline.domain.errors import CompletionError, PromptError, StoreError
from marline.domain.events import Notice, PromptReplayed, TurnEnded, TurnStarted
from marline.domain.messages import UserMessage

from .agent import AgentParts, Outcome
from .finish_check import FinishCheck
from .loop import run_turn
from .tasks.tasks import Tasks
from .tool_calls import close_interrupted_turn

FollowUp = Callable[[Outcome], UserMessage | None]  # It answers a reply that is not acceptable.
OwnRound = Callable[[AgentParts], Awaitable[Outcome]]  # It answers a prompt in the model's place.


class UserTurn(Struct, kw_only=True):
    """The main agent's work on one prompt, with the hooks, events and log entries around the loop.

    A steering message is a prompt too. When the model gets one, the current turn ends
    and the message's own turn starts, so that each can be undone and priced alone.
    """

    agent: AgentParts
    on_start: Callable[[UserMessage], Awaitable[None]] | None = None
    follow_up: FollowUp | None = None
    check: FinishCheck | None = None
    awaited: Tasks | None = None  # The turn does not end before these have.
    _turn_id: str | None = None
    _is_steerable: bool = False
    _steering: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))

    async def run(self, prompt: UserMessage, own_round: OwnRound | None = None) -> Outcome:
        """Answer the prompt and any steering messages. Raise PromptError if a hook stops that."""
        hooks, ending = self.agent.hooks, Outcome("cancelled")
        try:
            with hooks.stoppable():
                try:
                    ending = await self._answer(prompt, own_round)
                except CompletionError:
                    await hooks.notify("on_turn_end", "error", "")
                    raise
                await hooks.notify("on_turn_end", ending.stop_reason, ending.text)
        except Exception as error:
            ending = stopped_by(error)
            raise
        finally:
            await self._end(ending.stop_reason, ending.message, ending.check)
            while self.agent.history.waiting:  # A turn that was stopped must lose no message.
                await self._start_waiting()
                await self._end("cancelled", "The model did not get to this message.")
        return ending

    async def steer(self, message: UserMessage) -> bool:
        """Queue a message for the next round. Return False if the turn can no longer take one."""
        async with self._steering:  # A slow hook must not let a later message overtake.
            if self._is_steerable:
                # The hooks run detached, so that a denial of the message does not end the turn.
                message = await self.agent.hooks.detached().prompt(message)
            if self._is_steerable:
                self.agent.history.add(Steering(message))
            return self._is_steerable

    async def _answer(self, prompt: UserMessage, own_round: OwnRound | None) -> Outcome:
        self._is_steerable = True
        try:
            await self._start(prompt := await self.agent.hooks.prompt(prompt))
            message: UserMessage | None = prompt
            if self.check:
                await self.check.begin_turn()
            if own_round:
                message = await self._take_message(outcome := await own_round(self.agent))
            if message:
                outcome = await run_turn(self.agent, message, self._take_message)
        finally:
            self._is_steerable = False
        return self.check.reported(outcome) if self.check else outcome

    async def _take_message(self, outcome: Outcome | None) -> UserMessage | None:
        """Log and return the next message for the model, if there is one.

        `outcome` is None while the model is still working, and then only the user interrupts it.
        The user's message always comes first, even if it arrives while the check runs.
        """
        history, message = self.agent.history, None
        if outcome and self.awaited and not history.waiting:
            message = await self.awaited.finish(history, outcome)
        if outcome and self.check and not (message or history.waiting):
            message = await self.check.run_if_due(self.agent, outcome)
        if outcome and self.follow_up and not (message or history.waiting):
            message = self.follow_up(outcome)
        if outcome and outcome.message and (message or history.waiting):
            with anyio.CancelScope(shield=True):  # The next outcome would hide, say, a refusal.
                await self.agent.emit(Notice("warning", outcome.message))
        if message and not history.waiting:
            history.add(message)
        elif outcome and history.waiting:
            await self._end(outcome.stop_reason, outcome.message)
        while history.waiting:
            await self._end("steered")
            message = await self._start_waiting()
        return message

    async def _start_waiting(self) -> UserMessage:
        """Start the turn of the oldest steering message."""
        waiting = self.agent.history.waiting
        with anyio.CancelScope(shield=True):
            await self._start(message := waiting.pop(next(iter(waiting))))
            await self.agent.emit(PromptReplayed(message))
        return message

    async def _start(self, prompt: UserMessage) -> None:
        close_interrupted_turn(self.agent.history)
        self.agent.history.add(prompt)
        self.agent.meter.begin_turn(prompt.id)
        self._turn_id = prompt.id
        with anyio.CancelScope(shield=True):
            await self.agent.emit(TurnStarted(prompt.id))
            if self.on_start:
                await self.on_start(prompt)

    async def _end(
        self,
        stop_reason: TurnStopReason,
        message: str | None = None,
        check: CheckResult | None = None,
    ) -> None:
        """End the current turn, if one has started. A full disk does not change how it ended."""
        turn_id, self._turn_id = self._turn_id, None
        if turn_id:
            with contextlib.suppress(StoreError):
                self.agent.history.add(TurnEnd(turn_id, stop_reason, message, check))
            with anyio.CancelScope(shield=True):
                await self.agent.emit(TurnEnded(turn_id, stop_reason, message, check))


def stopped_by(error: Exception) -> Outcome:
    """Return the outcome of a turn that ended with this exception."""
    if isinstance(error, PromptError) and error.reason != "hook_failed":
        return Outcome("refusal" if error.reason == "denied" else "cancelled", message=str(error))
    return Outcome("error", message=str(error))
