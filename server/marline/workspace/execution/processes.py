"""Running a command on this machine, so that it can neither hang nor outlive its call."""

import codecs
import contextlib
import errno
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterable

import anyio
from anyio.abc import Process

from marline.domain.editor import Exit, ExitStatus, ShellCommand
from marline.domain.events import ToolCallOutput
from marline.domain.tools import Invocation
from marline.runtime.background import task_group
from marline.runtime.lifeline import tied_by_stdin
from marline.runtime.threads import run_abandonable

from .programs import find_program
from .terminal import after_cut, rendered

_REPORT_SECONDS = 0.1
_REPORT_BYTES = 8192
_READ_BYTES = 2**16
_MAX_LEFTOVER_READS = 32

_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "AI_AGENT": "marline",  # Some test runners then print less.
}


def shell_argv(line: str) -> tuple[str, ...]:
    return (find_program("bash") or "/bin/sh", "-c", line)


def unattended_env(secret_variables: Iterable[str]) -> dict[str, str | None]:
    """Return changes to the environment that remove secrets and turn off pagers and prompts."""
    # CDPATH would send `cd` somewhere else than the permission check looked.
    return {**dict.fromkeys([*sorted(secret_variables), "CDPATH"]), **_UNATTENDED}


async def run_locally(command: ShellCommand, invocation: Invocation | None = None) -> Exit:
    """Run a command and return its output. With an invocation, the output is also streamed."""
    output = _Output(command.max_bytes, invocation)
    async with task_group() as tasks:
        tasks.start_soon(output.keep_reporting)
        status = await run_process(command, output.take)
    await output.report()
    return Exit(await run_abandonable(output.text), status)


async def run_process(
    command: ShellCommand,
    take: Callable[[bytes], None],
    on_start: Callable[[int], None] = lambda pid: None,
) -> ExitStatus:
    """Run a command, passing its output to `take`, and then kill all that it left running.

    Return its exit status, or None if it timed out.
    """
    if sys.platform == "win32":
        raise OSError(errno.ENOSYS, "Commands need a POSIX system, such as WSL")
    reader, writer = os.pipe()
    lifeline, far_end = socket.socketpair()
    code = None
    with lifeline, open(reader, "rb", buffering=0) as output:
        with far_end, open(writer, "wb"):
            os.set_blocking(reader, False)
            process = await _spawn(command, far_end.fileno(), writer)
        try:
            on_start(process.pid)
            async with task_group() as tasks:
                tasks.start_soon(_collect, reader, take)
                # The output may never end, since a child in the background can hold the pipe.
                with anyio.move_on_after(command.seconds):
                    code = await _status(process, lifeline)
        finally:
            await kill_session(process)
        for _ in range(_MAX_LEFTOVER_READS):
            if not (data := output.read(_READ_BYTES)):
                break
            take(data)
    return code if code is None or code >= 0 else f"signal {-code}"


async def _status(process: Process, lifeline: socket.socket) -> int | None:
    """Return the status that the wrapping shell reports, or the shell's own if it was killed."""
    reply = b""
    async with task_group() as tasks:

        async def listen() -> None:
            nonlocal reply
            await anyio.wait_readable(lifeline)
            if reply := lifeline.recv(16):
                tasks.cancel_scope.cancel()

        tasks.start_soon(listen)
        await process.wait()
    return int(reply) if reply else process.returncode


async def _spawn(command: ShellCommand, lifeline: int, output: int) -> Process:
    env = {**os.environ, "PWD": str(command.cwd), **command.env}
    await anyio.lowlevel.checkpoint_if_cancelled()
    with anyio.CancelScope(shield=True):  # A cancel must not lose a started process.
        process = await anyio.open_process(
            tied_by_stdin(command.argv),
            stdin=lifeline,
            stdout=output,
            stderr=output,
            cwd=command.cwd,
            env={name: value for name, value in env.items() if value is not None},
            start_new_session=True,
        )
    return process


async def kill_session(process: Process) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    if sys.platform == "linux":
        # Some programs, such as `timeout`, start a group of their own. They stay in the session.
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.getsid(int(name)) == process.pid:
                    os.killpg(os.getpgid(int(name)), signal.SIGKILL)
    with anyio.CancelScope(shield=True):
        await process.aclose()


async def _collect(reader: int, take: Callable[[bytes], None]) -> None:
    while True:
        await anyio.wait_readable(reader)
        with contextlib.suppress(BlockingIOError):
            if not (data := os.read(reader, _READ_BYTES)):
                return
            take(data)


class _Output:
    """The start and the end of a command's output, in bounded memory."""

    def __init__(self, max_bytes: int, invocation: Invocation | None) -> None:
        self._invocation = invocation
        self._fresh = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._half = max_bytes // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def take(self, data: bytes) -> None:
        self._total += len(data)
        self._fresh = (self._fresh + data)[-_REPORT_BYTES:]
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > 2 * self._half:
            del self._tail[: len(self._tail) - self._half]

    async def keep_reporting(self) -> None:
        while True:
            await anyio.sleep(_REPORT_SECONDS)
            await self.report()

    async def report(self) -> None:
        fresh, self._fresh = self._fresh, b""
        if self._invocation and (text := self._decoder.decode(fresh)):
            await self._invocation.emit(ToolCallOutput(self._invocation.call_id, text))

    def text(self) -> str:
        tail = self._tail[-self._half :]
        missing = self._total - len(self._head) - len(tail)
        if not missing:
            return (self._head + tail).decode(errors="replace")
        # Each part is rendered alone, or the second could draw over the first and over the notice.
        start = rendered(self._head.decode(errors="replace"))
        end = rendered(after_cut(tail.decode(errors="replace")))
        return f"{start}\n[{missing:,} bytes were not kept]\n{end}"
