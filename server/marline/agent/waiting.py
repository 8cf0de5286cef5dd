"""Telling the user that a slow model is still being waited for."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from marline.domain.events import Emit, Notice
from marline.runtime.background import Background, task_group

_FIRST_SECONDS = 30


class Wait:
    """The time since a model's last output."""

    def __init__(self) -> None:
        self.since = time.monotonic()

    def restart(self) -> None:
        self.since = time.monotonic()


@asynccontextmanager
async def reporting_waits(model_id: str, limit: float, emit: Emit) -> AsyncIterator[Wait]:
    """Send a notice when a wait gets long, and again each time that it has doubled."""
    wait, first = Wait(), min(_FIRST_SECONDS, limit / 3)

    async def report() -> None:
        since, seconds = wait.since, first
        while True:
            await anyio.sleep(min(max(since + seconds - time.monotonic(), 0), first))
            if wait.since != since:
                since, seconds = wait.since, first
            elif time.monotonic() >= since + seconds:
                text = (
                    f"Still waiting for {model_id}, which has sent no output for {seconds:.0f} s."
                )
                await emit(Notice("info", text))
                seconds *= 2

    async with task_group() as tasks:
        timer = Background(tasks).start_later(first, report)
        try:
            yield wait
        finally:
            timer.cancel()
