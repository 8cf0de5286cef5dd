"""Tasks that run in the background. They end with the application, and cannot crash it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVarTuple

import anyio
import sniffio
from anyio.abc import TaskGroup

Ts = TypeVarTuple("Ts")

log = logging.getLogger(__name__)


class Background:
    """Starts tasks whose failures are logged instead of raised."""

    def __init__(self, tasks: TaskGroup | None) -> None:
        """With no task group, `start` does nothing. That suits parts that are only inspected."""
        self._tasks = tasks

    def start(self, work: Callable[[*Ts], Awaitable[None]], *arguments: *Ts) -> None:
        async def guarded() -> None:
            try:
                await work(*arguments)
            except Exception:
                log.exception("%s failed", work)

        if self._tasks:
            self._tasks.start_soon(guarded)

    def start_later(
        self, seconds: float, work: Callable[[], Awaitable[None]]
    ) -> asyncio.TimerHandle:
        """Start a task unless the timer is cancelled. That is far cheaper than a sleeping task."""

        def start() -> None:
            # A timer runs in no task, so under `asyncio.run` anyio would find no event loop.
            sniffio.current_async_library_cvar.set("asyncio")
            with suppress(RuntimeError):  # The task group has ended meanwhile.
                self.start(work)

        return asyncio.get_running_loop().call_later(seconds, start)


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """Yield a task group that is cancelled when the block ends.

    The first failure is raised as it is, without an exception group around it.
    """
    failure = None
    try:
        async with anyio.create_task_group() as tasks:
            try:
                yield tasks
            finally:
                tasks.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        failure = group.exceptions[0]
    if failure:
        raise failure  # Raised outside the handler, the failure keeps its own cause.
