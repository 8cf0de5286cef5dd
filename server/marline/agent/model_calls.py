"""Every model call goes through here: it is metered, and tried again when that can help."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import anyio
from msgspec import Struct, structs

from marline.config.settings import Limits
from marline.domain.capabilities import CanConstrainGeneration
from marline.domain.chat import ChatRequest, Final, Finish, Piece, TextPiece
from marline.domain.errors import CompletionError, ConfigError, Silence
from marline.domain.events import Emit, Retrying, discard_event
from marline.domain.messages import Headline, Reply
from marline.domain.usage import Purpose, Usage
from marline.providers.http.retry import retry_delay
from marline.providers.model import Model
from marline.runtime.background import Background

from .meter import Meter
from .reply import ReplyBuilder
from .waiting import Wait

log = logging.getLogger(__name__)


class Completion(NamedTuple):
    reply: Reply
    finish: Finish
    usage: Usage | None


class ModelCaller(Struct):
    """Makes one agent's model calls, retries those that fail, and meters each attempt."""

    agent: str | None
    meter: Meter
    limits: Limits
    emit: Emit
    background: Background

    async def call(
        self,
        model: Model,
        request: ChatRequest,
        purpose: Purpose,
        new_builder: Callable[[], ReplyBuilder],
        keep_unfinished: Callable[[Reply], None] = lambda _: None,
        limits: Limits | None = None,
    ) -> Completion:
        """Return the model's reply. Each attempt streams into a new builder.

        If the call is cancelled, `keep_unfinished` gets the part of the answer that has arrived.
        """
        attempt = 0
        while True:
            attempt += 1
            try:
                return await self._attempt(model, request, purpose, new_builder(), keep_unfinished)
            except CompletionError as error:
                log.info("%s, attempt %d: %s: %s", model.id, attempt, error.kind, error)
                if model.lower_max_tokens(error, request.max_tokens):
                    request = structs.replace(request, max_tokens=model.max_tokens)
                    continue
                if (seconds := retry_delay(error, attempt, limits or self.limits)) is None:
                    raise
                await self.emit(Retrying(attempt, seconds, str(error)))
                await anyio.sleep(seconds)

    async def complete_quietly(
        self, model: Model, request: ChatRequest, has_fallback: bool = True, *, purpose: Purpose
    ) -> tuple[str, Finish]:
        """Return a reply that is not shown. For a caller with a fallback, one retry is enough."""
        retries = min(self.limits.retries, 1) if has_fallback else self.limits.retries
        done = await self.call(
            model,
            structs.replace(request, max_tokens=model.max_tokens, extra=model.extra),
            purpose,
            lambda: ReplyBuilder(model.id, discard_event, lambda name, _: Headline(name, "other")),
            limits=structs.replace(self.limits, retries=retries),
        )
        return done.reply.text, done.finish

    async def _attempt(
        self,
        model: Model,
        request: ChatRequest,
        purpose: Purpose,
        builder: ReplyBuilder,
        keep_unfinished: Callable[[Reply], None],
    ) -> Completion:
        """Build one reply. If that fails, the tool calls shown so far are withdrawn."""
        try:
            final = await self._stream(model, request, purpose, builder)
            reply = await builder.finish(final.finish == "length")
            return Completion(reply, final.finish, final.usage)
        except BaseException as error:
            with anyio.CancelScope(shield=True):
                await builder.withdraw_calls()
            if not isinstance(error, CompletionError) and (unfinished := builder.answer_so_far()):
                keep_unfinished(unfinished)
            raise

    async def _stream(
        self, model: Model, request: ChatRequest, purpose: Purpose, builder: ReplyBuilder
    ) -> Final:
        """Stream a reply into the builder. A failed call is metered too, if it reported usage."""
        usage: Usage | None = None
        final: Final | None = None
        is_in_text = False
        wait = Wait(model.id, self.limits.silence_seconds, self.emit, self.background)

        async def receive(piece: Piece) -> None:
            nonlocal usage, is_in_text
            if isinstance(piece, Usage):
                usage = piece
            else:
                is_in_text = isinstance(piece, TextPiece)
                wait.restart()
                await builder.receive(piece)
                model.first_token.set()

        try:
            if request.output_schema and isinstance(model.wire, CanConstrainGeneration):
                final = await model.wire.constrain(request, receive)
            else:
                final = await model.wire.chat(request, receive)
            if not isinstance(final, Final):
                raise ConfigError(f"The chat method of {model.id} must return a Final.")
            usage = final.usage or usage
            return Final(final.finish, usage)
        except Silence as silence:
            silence.is_stall = is_in_text
            raise
        finally:
            wait.close()
            if isinstance(final, Final) or usage:
                self.meter.record(model, self.agent, purpose, usage)
