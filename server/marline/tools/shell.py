"""`shell`."""

from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta

from marline.config.settings import Limits
from marline.domain.editor import Command, RunCommand
from marline.domain.errors import ToolError
from marline.domain.messages import Headline
from marline.domain.permissions import Need, Run
from marline.domain.text import one_line
from marline.domain.tools import Invocation, Output, given_text
from marline.workspace.processes import shell_argv, unattended_env
from marline.workspace.roots import Roots

from .built_in import Arguments, BuiltIn


class ShellArguments(Arguments):
    command: str
    timeout: Annotated[float, Meta(gt=0, description="Seconds, for a slow command")] | None = None


class Shell(BuiltIn[ShellArguments]):
    name = "shell"
    description = (
        "Run a bash command in the working folder, for its output and exit code. Each call is a "
        "new shell with no stdin, and whatever it starts ends with it. Prefer read_file, grep "
        "and glob for looking at files."
    )
    brief = "Run a shell command."
    arguments = ShellArguments

    def __init__(
        self, roots: Roots, run: RunCommand, key_variables: Iterable[str], limits: Limits
    ) -> None:
        self._roots = roots
        self._run = run
        self._env = unattended_env(key_variables)
        self._limits = limits

    def headline(self, given: dict[str, Any]) -> Headline:
        return Headline(one_line(given_text(given, "command"), 200) or "Run a command", "execute")

    def needs(self, arguments: ShellArguments) -> list[Need]:
        if not arguments.command.strip() or "\0" in arguments.command:
            raise ToolError("The command is empty or holds a NUL character.")
        return [Run(arguments.command)]

    async def run(self, arguments: ShellArguments, invocation: Invocation) -> Output:
        seconds = arguments.timeout or self._limits.command_seconds
        argv, most = shell_argv(arguments.command), self._limits.kept_result_bytes
        done = await self._run(Command(argv, self._roots.cwd, self._env, seconds, most), invocation)
        if done.status is None:
            ending = f"[Timed out after {seconds:g} s and was killed. Set timeout to wait longer.]"
        elif isinstance(done.status, str):
            ending = f"[Killed by {done.status}]"
        else:
            ending = f"[Exit code {done.status}]"
        return Output(f"{done.output.rstrip()}\n{ending}".lstrip("\n"), is_error=done.status != 0)
