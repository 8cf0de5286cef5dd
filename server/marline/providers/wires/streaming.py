"""Reading a streamed reply on any wire: framing, its end, and the ways in which it fails."""

import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import anyio
import httpx
from msgspec import structs

from marline.domain.chat import (
    Final,
    Finish,
    Piece,
    ReasoningPiece,
    Receive,
    Signature,
    TextPiece,
    ToolPiece,
)
from marline.domain.errors import CompletionError, ErrorKind
from marline.domain.usage import Usage
from marline.formats.json import Json, from_json
from marline.providers.http.read_ahead import ReadAhead
from marline.providers.http.sse import EventReader, LineReader, ServerEvent
from marline.providers.http.transport import Transport

_BEHIND_PIECES = 64  # More pieces than this at once mean that the reader has fallen behind.
_DRAIN_SECONDS = 0.2
_WHOLE_BODY_BYTES = 2**24


class Failed(Exception):
    """A chunk reports an error. The argument, if any, is the part of the chunk that says why."""


class StreamReader(ABC):
    """Turns the JSON chunks of one reply into pieces.

    A reader sets `finish` once the reply is complete, or else the stream counts as cut short.
    It need not check a chunk's shape: a TypeError, AttributeError or LookupError means malformed.
    """

    framing: type[LineReader] = EventReader

    def __init__(self) -> None:
        self.finish: Finish | None = None
        self.ended = False

    @abstractmethod
    def read(self, chunk: Json) -> Iterable[Piece]:
        """Return the chunk's pieces. Raises Failed if the chunk reports an error."""

    def end(self) -> Iterable[Piece]:
        """Return the pieces that were held back until the end of the reply."""
        return ()

    def at_done_marker(self) -> None:
        """Handle the `[DONE]` event, with which some servers end a stream."""
        self.ended = True


async def read_reply(
    response: httpx.Response, reader: StreamReader, transport: Transport, receive: Receive
) -> Final:
    """Pass a reply's pieces to `receive`. Raises CompletionError if the stream fails or is cut."""
    usage: Usage | None = None

    async def pass_on(pieces: list[Piece]) -> None:
        nonlocal usage
        for piece in pieces:
            if isinstance(piece, Usage):
                usage = piece
            elif isinstance(piece, Signature):  # A later setting may give the model another wire.
                piece = structs.replace(piece, data={transport.endpoint.preset.wire: piece.data})
            await receive(piece)

    async def read_events(events: list[ServerEvent]) -> None:
        pieces: list[Piece] = []
        fault = None
        for event in events:
            if reader.ended or (fault := _read_event(event, reader, pieces)) is not None:
                break
        await pass_on(_joined(pieces) if len(pieces) > _BEHIND_PIECES else pieces)
        if fault is not None:
            raise transport.failure(200, {}, fault)

    frames = reader.framing()
    unframed: bytearray | None = bytearray()  # This holds the body until an event is seen.
    try:
        async with ReadAhead(response) as body:
            while not reader.ended and (chunk := await body.take()):
                if batch := frames.feed(chunk):
                    unframed = None
                elif unframed is not None and len(unframed) < _WHOLE_BODY_BYTES:
                    unframed += chunk
                await read_events(batch)
                await body.keep_up()
            # Reading to the end lets the next request use the same connection.
            if reader.ended:
                with anyio.move_on_after(_DRAIN_SECONDS), contextlib.suppress(httpx.HTTPError):
                    while await body.take():
                        pass
    except httpx.TransportError:
        if reader.finish is None:
            raise
    if not reader.ended:
        last = frames.finish()
        if not last or last[0].data.rstrip().endswith((b"}", b"]")):  # Half an event is dropped.
            await read_events(last or ([ServerEvent(b"", bytes(unframed))] if unframed else []))
    if reader.finish is None:
        how = "empty" if unframed == bytearray() else "cut short"
        provider = transport.endpoint.provider
        raise CompletionError(ErrorKind.NETWORK, f"The stream from {provider} was {how}.")
    await pass_on(list(reader.end()))
    return Final(reader.finish, usage)


def _read_event(event: ServerEvent, reader: StreamReader, pieces: list[Piece]) -> str | None:
    """Add the event's pieces to the list. Return the event's text if it is an error."""
    name, data = event.name, event.data.strip()
    if data == b"[DONE]":
        reader.at_done_marker()
    elif data and name != b"ping":
        try:
            pieces += reader.read(from_json(data))
        except Failed as failed:
            return failed.args[0] if failed.args else data.decode(errors="replace")
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            text = data.decode(errors="replace")
            is_page = name == b"error" or text.startswith("<")
            return text if is_page else f"Its stream is malformed: {text[:2000]}"
        if name == b"error" and not reader.ended:
            return data.decode(errors="replace")
    return None


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Join neighbouring pieces of one kind, since each piece costs a pass through every layer."""
    joined: list[Piece] = []
    for (kind, _), run in itertools.groupby(pieces, lambda p: (type(p), getattr(p, "call", None))):
        if kind in (TextPiece, ReasoningPiece, ToolPiece):
            same: list[Any] = list(run)
            joined.append(structs.replace(same[0], text="".join([piece.text for piece in same])))
        else:
            joined += run
    return joined


def count(value: Any) -> int:
    """Return the value as a number of tokens, or 0 if it is no plausible one."""
    return int(value) if isinstance(value, int | float) and 0 < value < 2**40 else 0


def stated_cost(usage: Json) -> float | None:
    """Return the US dollars that a call has cost, if the provider says so."""

    def amount(value: Any) -> float | None:
        return float(value) if isinstance(value, int | float) and value >= 0 else None

    if (ticks := amount(usage.get("cost_in_usd_ticks"))) is not None:  # This field is xAI's.
        return ticks / 1e10
    if not usage.get("is_byok"):
        return amount(usage.get("cost"))
    # With the user's own key, OpenRouter's `cost` is only its fee.
    upstream = amount((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return None if upstream is None else upstream + (amount(usage.get("cost")) or 0)


def string(value: Any) -> str:
    """Return the value, or "" for None. Raises TypeError if the value is no string."""
    if value is not None and not isinstance(value, str):
        raise TypeError("not a string")
    return value or ""
