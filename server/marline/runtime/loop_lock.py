"""A lock for module-level state, which several event loops may use."""

import anyio
from anyio.lowlevel import RunVar


class LoopLock:
    """Gives each event loop a lock of its own, since a lock cannot serve two loops."""

    def __init__(self, name: str) -> None:
        self._of_loop: RunVar[anyio.Lock] = RunVar(name)

    def get(self) -> anyio.Lock:
        if (lock := self._of_loop.get(None)) is None:
            self._of_loop.set(lock := anyio.Lock(fast_acquire=True))
        return lock
