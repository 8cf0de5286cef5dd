"""Ending in good order when the process is told to."""

import contextlib
import os
import select
import signal
import sys
from collections.abc import Callable

import anyio
from anyio.abc import TaskStatus

_POLL_SECONDS = 0.25
_PARENT = os.getppid()


async def on_termination(
    stop: Callable[[], None], *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED
) -> None:
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    known = (getattr(signal, name) for name in names if hasattr(signal, name))
    numbers = [number for number in known if not (number.name == "SIGHUP" and _is_detached())]
    with contextlib.ExitStack() as stack:
        try:
            signals = stack.enter_context(anyio.open_signal_receiver(*numbers))
        except NotImplementedError:  # Windows
            return
        finally:
            task_status.started()
        async for _ in signals:
            stop()


async def on_abandonment(stop: Callable[[], None]) -> None:
    """When the parent has died, or nobody is left to read stdout."""
    if sys.platform == "win32":
        return
    (stdout := select.poll()).register(1, 0)  # errors and hang-ups are always reported
    gone = select.POLLERR | select.POLLHUP
    while (_is_detached() or os.getppid() == _PARENT) and not any(
        happened & gone for _, happened in stdout.poll(0)
    ):
        await anyio.sleep(_POLL_SECONDS)
    stop()


def _is_detached() -> bool:
    """By `nohup`."""
    return sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
