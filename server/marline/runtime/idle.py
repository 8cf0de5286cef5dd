"""Releasing what is not in use, after a while or when too much is held."""

from asyncio import TimerHandle
from collections.abc import Awaitable, Callable

from .background import Background

Release = Callable[[], Awaitable[None]]


class IdleTimers:
    """Calls each release after `seconds`, or at once for the oldest beyond the `most` that wait."""

    def __init__(self, background: Background, seconds: float, most: int) -> None:
        self._background = background
        self._seconds, self._most = seconds, most
        self._timers: dict[Release, TimerHandle] = {}

    def start(self, release: Release) -> None:
        self.stop(release)
        self._set(release, self._seconds)
        for oldest in list(self._timers)[: -self._most]:
            self._timers[oldest].cancel()
            self._set(oldest, 0)

    def stop(self, release: Release) -> None:
        if timer := self._timers.pop(release, None):
            timer.cancel()

    def _set(self, release: Release, seconds: float) -> None:
        async def release_if_idle() -> None:
            if self._timers.get(release) is timer:
                del self._timers[release]
                await release()

        self._timers[release] = timer = self._background.start_later(seconds, release_if_idle)
