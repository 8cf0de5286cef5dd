"""Taking all that has arrived of a response at once. httpx gives it one HTTP chunk at a time."""

import contextlib
import time
from collections.abc import AsyncIterator

import httpx

from marline.runtime.background import task_group
from marline.runtime.signal import Signal

_FLOOD_CHUNKS = 64
_FLOOD_SECONDS = 0.064
_MAX_BYTES = 2**16  # A fuller buffer waits for its reader, which slows the server down.


class ReadAhead(contextlib.AsyncExitStack):
    """A response's body, which is buffered by a task once its chunks come in a flood.

    The task pays only then, so it starts when chunks arrive at more than a thousand a second.
    """

    def __init__(self, response: httpx.Response) -> None:
        super().__init__()
        self._has_ended = False
        self._source = _chunks(response)
        self._is_ahead = False
        self._count = 0
        self._since = time.monotonic()
        self._buffer = bytearray()
        self._failure: httpx.HTTPError | None = None
        self._changed = Signal()

    async def keep_up(self) -> None:
        """Start reading ahead if chunks come in a flood. Call this after each `take`.

        It may enter a task group, so it must not run in a cancel scope inside the `async with`.
        """
        self._count += 1
        if not (self._is_ahead or self._count % _FLOOD_CHUNKS):
            before, self._since = self._since, time.monotonic()
            if self._since - before < _FLOOD_SECONDS:
                self._is_ahead = True
                (await self.enter_async_context(task_group())).start_soon(self._fill)

    async def take(self) -> bytes:
        """Return the next bytes, or none at the end. A failure is raised after earlier bytes."""
        if not self._is_ahead:
            async for chunk in self._source:
                if chunk:
                    return chunk
            return b""
        await self._changed.until(lambda: self._buffer or self._has_ended)
        if not self._buffer and self._failure:
            raise self._failure
        data, self._buffer = bytes(self._buffer), bytearray()
        self._changed.fire()
        return data

    async def _fill(self) -> None:
        try:
            async for chunk in self._source:
                if not self._buffer:
                    self._changed.fire()
                self._buffer += chunk
                if len(self._buffer) > _MAX_BYTES:
                    await self._changed.until(lambda: not self._buffer)
        except httpx.HTTPError as error:
            self._failure = error
        self._has_ended = True
        self._changed.fire()


def _chunks(response: httpx.Response) -> AsyncIterator[bytes]:
    """Return the body's chunks. A body that needs no decoding skips two layers of httpx."""
    if "content-encoding" in response.headers:
        return response.aiter_bytes()
    assert isinstance(response.stream, httpx.AsyncByteStream)
    return aiter(response.stream)
