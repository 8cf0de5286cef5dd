"""Taking all that has arrived of a response at once. httpx gives it one HTTP chunk at a time."""

import contextlib
from collections.abc import AsyncIterator

import httpx

from marline.domain.background import task_group
from marline.domain.signal import Signal

_MAX_BYTES = 2**16  # then it waits for its reader, and so does the server


class ReadAhead:
    def __init__(self) -> None:
        self.has_ended = False
        self._chunks: list[bytes] = []
        self._size = 0
        self._failure: httpx.HTTPError | None = None
        self._changed = Signal()

    async def take(self) -> bytes:
        """Empty at the end. A failure is raised after what came before it."""
        await self._changed.until(lambda: self._size or self.has_ended)
        if not self._size and self._failure:
            raise self._failure
        data, self._chunks, self._size = b"".join(self._chunks), [], 0
        self._changed.fire()
        return data

    async def fill(self, chunks: AsyncIterator[bytes]) -> None:
        try:
            async for chunk in chunks:
                if not self._size:
                    self._changed.fire()
                self._chunks.append(chunk)
                self._size += len(chunk)
                if self._size > _MAX_BYTES:
                    await self._changed.until(lambda: not self._size)
        except httpx.HTTPError as error:
            self._failure = error
        self.has_ended = True
        self._changed.fire()


@contextlib.asynccontextmanager
async def reading_ahead(chunks: AsyncIterator[bytes]) -> AsyncIterator[ReadAhead]:
    async with task_group() as beside:
        beside.start_soon((body := ReadAhead()).fill, chunks)
        yield body
