"""`shell`."""

from collections.abc import Iterable
from typing import Annotated, Any

import anyio.to_thread
from msgspec import Meta

from marline.domain.editor import Command, RunCommand
from marline.domain.errors import ToolError
from marline.domain.messages import Headline
from marline.domain.permissions import Need, Run
from marline.domain.text import one_line
from marline.domain.tools import Invocation, Output, given_text
from marline.workspace.processes import shell_argv, unattended_env

from .built_in import Arguments
from .paths import PathTool, Reach


class ShellArguments(Arguments):
    command: str
    timeout: Annotated[float, Meta(gt=0, description="Seconds, for a slow command")] | None = None


class Shell(PathTool[ShellArguments]):
    name = "shell"
    description = (
        "Run a bash command in the working folder, for its output and exit code. Each call is a "
        "new shell with no stdin, and whatever it starts ends with it. Prefer read_file, grep "
        "and glob for looking at files."
    )
    brief = "Run a shell command."
    arguments = ShellArguments

    def __init__(self, reach: Reach, run: RunCommand, key_variables: Iterable[str]) -> None:
        super().__init__(reach)
        self._reach = reach
        self._run = run
        self._env = unattended_env(key_variables)

    def headline(self, given: dict[str, Any]) -> Headline:
        return Headline(one_line(given_text(given, "command"), 200) or "Run a command", "execute")

    def needs(self, arguments: ShellArguments) -> list[Need]:
        if not arguments.command.strip() or "\0" in arguments.command:
            raise ToolError("The command is empty or holds a NUL character.")
        return [Run(arguments.command)]

    async def run(self, arguments: ShellArguments, invocation: Invocation) -> Output:
        seconds = arguments.timeout or self.limits.command_seconds
        argv, most = shell_argv(arguments.command), self.limits.kept_result_bytes
        is_harmless = await anyio.to_thread.run_sync(
            self.policy().only_reads, arguments.command, abandon_on_cancel=True
        )
        async with self._reach.running(invocation, is_harmless) as unsaved:
            done = await self._run(
                Command(argv, self.roots.cwd, self._env, seconds, most), invocation
            )
        if done.status is None:
            ending = f"[Timed out after {seconds:g} s and was killed. Set timeout to wait longer.]"
        elif isinstance(done.status, str):
            ending = f"[Killed by {done.status}]"
        else:
            ending = f"[Exit code {done.status}]"
        if unsaved:
            ending = (
                "[The command saw the disk. These have unsaved changes in the editor, which it did "
                f"not see: {self.roots.listed(unsaved)}]\n{ending}"
            )
        return Output(f"{done.output.rstrip()}\n{ending}".lstrip("\n"), is_error=done.status != 0)
