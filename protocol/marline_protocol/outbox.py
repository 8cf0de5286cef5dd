"""The one queue of outgoing frames. It is bounded, and merges text that is still waiting."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any

import anyio
from msgspec import Struct

from .framing import encode_frame

Write = Callable[[bytes], Awaitable[None]]

_CAPACITY = 2**20


class _Text(Struct):
    key: Hashable
    pieces: list[str]
    build: Callable[[str], Any]

    def message(self) -> Any:
        return self.build("".join(self.pieces))


class Outbox:
    """Putting never blocks, so order survives cancellation. Senders then await `room()`."""

    def __init__(self, write: Write, encode: Callable[[Any], bytes] = encode_frame) -> None:
        self._encode = encode
        self._write = write
        self._waiting: list[bytes | _Text] = []
        self._size = 0
        self._filled = anyio.Event()
        self._emptied = anyio.Event()
        self._closed = False

    def put(self, message: Any) -> None:
        frame = self._encode(message)
        self._append(frame, len(frame))

    def put_text(self, key: Hashable, text: str, build: Callable[[str], Any]) -> None:
        """Queue `build(text)`, or extend the last waiting message if it has the same key."""
        last = self._waiting[-1] if self._waiting else None
        if isinstance(last, _Text) and last.key == key:
            last.pieces.append(text)
            self._size += len(text)
        else:
            self._append(_Text(key, [text], build), len(text) + 200)

    async def room(self) -> None:
        while self._size > _CAPACITY and not self._closed:
            await self._emptied.wait()

    def close(self) -> None:
        """Let `run` end once it has written what waits. Later messages are dropped."""
        self._closed = True
        self._filled.set()
        self._emptied.set()

    async def run(self) -> None:
        """Write until closed, or until the peer stops listening."""
        try:
            while self._waiting or not self._closed:
                await self._filled.wait()
                batch, self._waiting, self._size = self._waiting, [], 0
                self._emptied.set()
                if not self._closed:
                    self._filled, self._emptied = anyio.Event(), anyio.Event()
                await self._write(
                    b"".join(
                        f if isinstance(f, bytes) else self._encode(f.message()) for f in batch
                    )
                )
        except OSError:
            pass
        finally:
            self.close()

    def _append(self, item: bytes | _Text, size: int) -> None:
        if not self._closed:
            self._waiting.append(item)
            self._size += size
            self._filled.set()
