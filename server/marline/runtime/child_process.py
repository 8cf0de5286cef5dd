"""Running a module of marline's as a child process, which gets no keys and ends with its parent.

The two processes exchange lines of JSON. The child's stdin is also its lifeline.
"""

import contextlib
import os
import queue
import signal
import sys
import tempfile
from collections.abc import AsyncIterator
from typing import IO, Any

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from marline.domain.errors import MarlineError
from marline.formats.json import from_json, to_json
from marline.formats.text import one_line

from .lifeline import exit_with_parent

_INHERITED = ("PATH", "HOME", "USERPROFILE", "TMP", "TEMP", "SYSTEMROOT", "PYTHON", "LD_", "DYLD_")
_LOCALE = ("LANG", "LC_")  # The locale decides how file names are decoded.
_CREATION_FLAGS = 0x4000 if sys.platform == "win32" else 0  # BELOW_NORMAL_PRIORITY_CLASS
_MAX_LINE_BYTES = 2**26


class ChildEnded(MarlineError):
    """The child has exited. If it failed, the message is the last line of its stderr."""


class Child:
    """The parent's handle on a child process."""

    def __init__(self, process: Process, errors: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._process, self._errors = process, errors
        self._input, self._output = process.stdin, BufferedByteReceiveStream(process.stdout)

    async def send(self, value: object) -> None:
        """Send a value. If the child has ended, the next `receive` reports that."""
        with contextlib.suppress(anyio.BrokenResourceError, ConnectionError):
            await self._input.send(to_json(value) + b"\n")

    async def receive(self) -> Any:
        try:
            return from_json(await self._output.receive_until(b"\n", _MAX_LINE_BYTES))
        except anyio.IncompleteRead:
            status = await self._process.wait()
            self._errors.seek(0)
            words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildEnded(one_line(words or f"status {status}", 300) if status else "") from None


def child_environment(*variables: str) -> dict[str, str]:
    """Return the few variables that Python needs, and those that start with one of `variables`."""
    wanted = (*_INHERITED, *_LOCALE, *variables)
    return {name: value for name, value in os.environ.items() if name.upper().startswith(wanted)}


@contextlib.asynccontextmanager
async def niced_child(
    module: str, *arguments: str, variables: tuple[str, ...] = (), niceness: int = 10
) -> AsyncIterator[Child]:
    """Run a module at low priority for as long as the block lasts.

    `variables` is as for `child_environment`. The child stays in the parent's session, because
    Linux shares the processor between sessions without regard to niceness.
    """
    env = child_environment(*variables)
    # The option -P keeps the user's project off the import path.
    command = [sys.executable, "-P", "-m", module, *arguments]
    with tempfile.TemporaryFile() as errors:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                command, stderr=errors, env=env, creationflags=_CREATION_FLAGS
            )
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
        try:
            yield Child(process, errors)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            with anyio.CancelScope(shield=True):
                await process.aclose()


class Parent:
    """The child's handle on its parent. Create it first, before anything can print to stdout."""

    def __init__(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in a terminal is for the parent.
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        exit_with_parent(self._lines.put)

    def send(self, value: object) -> None:
        self._output.write(to_json(value) + b"\n")
        self._output.flush()

    def receive(self) -> Any:
        return from_json(self._lines.get())
