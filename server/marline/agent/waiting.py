"""Telling the user that a slow model is still being waited for."""

import time

from marline.domain.events import Emit, Notice
from marline.runtime.background import Background

_FIRST_SECONDS = 30


class Wait:
    """Sends a notice when a model's silence gets long, and again each time that it has doubled."""

    def __init__(self, model_id: str, limit: float, emit: Emit, background: Background) -> None:
        self._model_id, self._emit, self._background = model_id, emit, background
        self._first = min(_FIRST_SECONDS, limit / 3)
        self.restart()
        self._timer = background.start_later(self._first, self._report_if_due)

    def restart(self) -> None:
        self._since, self._seconds = time.monotonic(), self._first

    def close(self) -> None:
        self._timer.cancel()

    async def _report_if_due(self) -> None:
        if not self._timer.cancelled() and self._seconds_left() <= 0:
            silence = f"has sent no output for {self._seconds:.0f} s"
            self._seconds *= 2
            await self._emit(
                Notice("info", f"Still waiting for {self._model_id}, which {silence}.")
            )
        if not self._timer.cancelled():  # New output may bring the next notice forward.
            seconds = min(self._seconds_left(), self._first)
            self._timer = self._background.start_later(seconds, self._report_if_due)

    def _seconds_left(self) -> float:
        return self._since + self._seconds - time.monotonic()
