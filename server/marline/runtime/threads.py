"""Running blocking work in a worker thread."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio.to_thread

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_QUICK_CHARS = 200_000  # For a shorter text, switching to a thread costs more than the work.


async def run_abandonable(work: Callable[[*Ts], T], *arguments: *Ts) -> T:
    """Run `work` in a thread, and stop waiting for it as soon as the caller is cancelled.

    The thread then runs on and its result is dropped, so `work` must be safe to leave unattended.
    """
    return await anyio.to_thread.run_sync(work, *arguments, abandon_on_cancel=True)


async def run_shielded(work: Callable[[*Ts], T], *arguments: *Ts) -> T:
    """Run `work` in a thread even if the caller is being cancelled, as recording a change must."""
    with anyio.CancelScope(shield=True):
        result = await anyio.to_thread.run_sync(work, *arguments)
    return result


async def run_by_size(size: int, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
    """Run `work` inline if its text of `size` characters is short, or else as `run_shielded`."""
    return work(*arguments) if size < _QUICK_CHARS else await run_shielded(work, *arguments)
