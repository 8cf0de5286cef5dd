"""Keeping writes from holding up the event loop, if the store is locked or the write is large."""

import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

import anyio

from marline.domain.errors import StoreError, StoreLocked
from marline.runtime.background import Background

T = TypeVar("T")

BUSY_SECONDS = 10
_RETRY_SECONDS = 0.05


class _SlowWrite(NamedTuple):
    write: Callable[[], Awaitable[object]]


class WriteQueue:
    """The writes that are slow or found the store locked, and all later ones, in order.

    `without_waiting` is a context in which a locked store raises StoreLocked at once.
    """

    def __init__(
        self,
        without_waiting: Callable[[], AbstractContextManager[None]],
        background: Background | None,
    ) -> None:
        self._without_waiting = without_waiting
        self._background = background
        self._waiting: deque[Callable[[], object] | _SlowWrite] = deque()
        self._slow_writing = anyio.Lock()

    def submit(self, write: Callable[[], object]) -> None:
        """Make a write now, or queue it. With no background to retry in, a lock is an error."""
        if not self._waiting:
            try:
                write()
                return
            except StoreLocked:
                if not self._background:
                    raise
                self._background.start(self._keep_trying)
        self._waiting.append(write)

    @property
    def takes_slow_writes(self) -> bool:
        return self._background is not None

    def submit_slow(self, write: Callable[[], Awaitable[object]]) -> None:
        """Queue a write that does its work in a thread."""
        assert self._background
        if not self._waiting:
            self._background.start(self._keep_trying)
        self._waiting.append(_SlowWrite(write))

    async def flush(self) -> None:
        """Wait until the queue is empty. After a StoreError the writes are still queued."""
        if self._waiting:
            await self.when_free(lambda: None)

    async def when_free(self, write: Callable[[], T]) -> T:
        """Make one transaction after the queued ones. Raises StoreLocked if the lock lasts."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                while self._waiting:
                    await self._write_first()
                with self._without_waiting():
                    return write()
            except StoreLocked:
                if time.monotonic() > deadline:
                    raise
            await anyio.sleep(_RETRY_SECONDS)

    async def _write_first(self) -> None:
        if not isinstance(first := self._waiting[0], _SlowWrite):
            with self._without_waiting():
                first()
            self._waiting.popleft()
            return
        with anyio.CancelScope(shield=True):  # A write that has begun must leave the queue.
            async with self._slow_writing:
                if self._waiting and self._waiting[0] is first:
                    await first.write()
                    self._waiting.popleft()

    async def _keep_trying(self) -> None:
        while self._waiting:
            with contextlib.suppress(StoreError):
                await self.flush()
            await anyio.sleep(_RETRY_SECONDS)
