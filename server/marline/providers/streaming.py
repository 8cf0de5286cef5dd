"""Reading a streamed reply on any wire: framing, its end, and the ways in which it fails."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import anyio
import httpx
from msgspec import structs

from marline.domain.chat import Final, Finish, Piece, Receive, Signature
from marline.domain.errors import CompletionError, ErrorKind
from marline.domain.text import Json, from_json
from marline.domain.usage import Usage

from .sse import EventReader, LineReader, ServerEvent
from .transport import Transport

_DRAIN_SECONDS = 0.2
_WHOLE_BODY_BYTES = 2**24


class Failed(Exception):
    """The chunk is an error. Its argument, if any, is the part of the chunk that says why."""


class Reader(ABC):
    """One reply's chunks. One of another shape raises TypeError, AttributeError or LookupError."""

    framing: type[LineReader] = EventReader

    def __init__(self) -> None:
        self.finish: Finish | None = None
        self.usage: Usage | None = None
        self.ended = False  # nothing more will come

    @abstractmethod
    def read(self, chunk: Json) -> Iterator[Piece]:
        """Raises Failed for an error."""

    def end(self) -> Iterator[Piece]:
        """What was held back."""
        yield from ()

    def at_done_marker(self) -> None:
        self.ended = True


async def read_reply(
    response: httpx.Response, reader: Reader, transport: Transport, receive: Receive
) -> Final:
    wire = transport.endpoint.preset.wire

    async def pass_on(pieces: list[Piece]) -> None:
        for piece in pieces:
            if isinstance(piece, Signature):  # one model's id may come to mean another wire
                piece = structs.replace(piece, data={wire: piece.data})
            await receive(piece)

    async def take(events: list[ServerEvent]) -> None:
        for event in events:
            if not reader.ended:
                pieces, fault = _read_event(event, reader)
                await pass_on(pieces)
                if fault is not None:
                    raise transport.failure(200, {}, fault)

    frames, chunks = reader.framing(), response.aiter_bytes()
    unframed: bytearray | None = bytearray()  # the body, as long as no event was seen in it
    try:
        async for chunk in chunks:
            if batch := frames.feed(chunk):
                unframed = None
            elif unframed is not None and len(unframed) < _WHOLE_BODY_BYTES:
                unframed += chunk
            await take(batch)
            if reader.ended:
                break
    except httpx.TransportError:
        if reader.finish is None:
            raise
    if reader.ended:
        # Reading to the end lets the next request use the same connection.
        with anyio.move_on_after(_DRAIN_SECONDS), contextlib.suppress(httpx.HTTPError):
            async for _ in chunks:
                pass
    else:
        last = frames.finish()
        if not last or last[0].data.rstrip().endswith((b"}", b"]")):  # else half an event
            await take(last or ([ServerEvent(b"", bytes(unframed))] if unframed else []))
    if reader.finish is None:
        how = "empty" if unframed == bytearray() else "cut short"
        provider = transport.endpoint.provider
        raise CompletionError(ErrorKind.NETWORK, f"The stream from {provider} was {how}.")
    await pass_on(list(reader.end()))
    return Final(reader.finish, reader.usage)


def _read_event(event: ServerEvent, reader: Reader) -> tuple[list[Piece], str | None]:
    """The event's pieces, and its text if it is an error."""
    pieces: list[Piece] = []
    data = event.data.strip()
    if data == b"[DONE]":
        reader.at_done_marker()
    elif data and event.name != b"ping":
        text = data.decode(errors="replace")
        try:
            pieces.extend(reader.read(from_json(data)))
        except Failed as failed:
            return pieces, failed.args[0] if failed.args else text
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            is_page = event.name == b"error" or text.startswith("<")
            return [], text if is_page else f"Its stream is malformed: {text[:2000]}"
        if event.name == b"error":
            return [], text
    return pieces, None


def count(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**40 else 0


def string(value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError("not a string")
    return value or ""
