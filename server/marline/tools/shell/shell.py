"""`shell`, which runs a command in the foreground or as a job, in the sandbox if there is one."""

import contextlib
import copy
import math
import os
from typing import Annotated, Any

import anyio.to_thread
from msgspec import Meta, structs

from marline.domain.editor import ShellCommand
from marline.domain.errors import ToolError
from marline.domain.events import Notice
from marline.domain.messages import Headline
from marline.domain.permissions import Need, Run
from marline.domain.tools import Invocation, ToolOutput, given_text
from marline.formats.text import one_line
from marline.providers.endpoints.endpoint import key_variables
from marline.runtime.threads import run_abandonable
from marline.tools.base import Arguments
from marline.tools.workspace_access import PathTool, WorkspaceAccess
from marline.workspace.execution.jobs import Supervisor
from marline.workspace.execution.login_shell import login_variables
from marline.workspace.execution.processes import shell_argv, unattended_env
from marline.workspace.execution.sandbox.sandbox import Sandbox
from marline.workspace.execution.terminal import rendered

from .exit_messages import (
    SANDBOXED,
    background_hint,
    ending,
    is_failed_start,
    patch_hint,
    sandbox_hint,
)
from .jobs import report

_NOT_FOUND = 127  # This is the status of a shell that finds no such program.
_TIMED_OUT = "Timed out after {:g} s and was killed. Set timeout to wait longer."
_FIRST_OUTPUT_SECONDS = 0.5  # This wait lets a job that cannot start say so at once.


class ShellArguments(Arguments):
    command: str
    timeout: Annotated[float, Meta(gt=0, description="Seconds, for a slow command")] | None = None
    background: Annotated[bool, Meta(description="For a server or a long run; see job")] = False
    outside_sandbox: Annotated[bool, Meta(description="Only after a sandbox blocked it")] = False


class Shell(PathTool[ShellArguments]):
    name = "shell"
    description = (
        "Run a bash command in the working folder, for its output and exit code. Each call is a "
        "new shell with no stdin, and whatever it starts ends with it. Prefer read_file, grep "
        "and glob for looking at files."
    )
    brief = "Run a shell command."
    arguments = ShellArguments

    def __init__(self, access: WorkspaceAccess) -> None:
        super().__init__(access)
        self._jobs = access.workspace.jobs
        self._env = unattended_env(key_variables(access.settings))
        self._has_explained_sandbox = False

    def for_check(self) -> "Shell":
        """Return a copy of this tool that mentions the sandbox only if the output points to it."""
        shell = copy.copy(self)
        shell._has_explained_sandbox = True
        return shell

    def headline(self, given: dict[str, Any]) -> Headline:
        return Headline(one_line(given_text(given, "command"), 200) or "Run a command", "execute")

    def needs(self, arguments: ShellArguments) -> list[Need]:
        if not arguments.command.strip() or "\0" in arguments.command:
            raise ToolError("The command is empty or holds a NUL character.")
        if self.redactor.has_mask(arguments.command):
            raise ToolError("A command cannot use a masked secret. Only the editing tools can.")
        if arguments.background and not self._jobs:
            raise ToolError("There are no background jobs here. Leave out background.")
        return [Run(arguments.command, arguments.outside_sandbox)]

    async def run(self, arguments: ShellArguments, invocation: Invocation) -> ToolOutput:
        policy = self.policy()
        sandbox = None if arguments.outside_sandbox else await _usable(policy.sandbox, invocation)
        effects = await run_abandonable(policy.effects_of, arguments.command)
        is_harmless = await run_abandonable(policy.only_reads, effects)
        inputs = [] if is_harmless else await run_abandonable(effects.input_files)
        usual = math.inf if arguments.background else self.limits.command_seconds
        command = ShellCommand(
            argv=shell_argv(arguments.command),
            cwd=self.roots.cwd,
            env=self._env | await run_abandonable(login_variables),
            seconds=arguments.timeout or usual,
            max_bytes=self.limits.kept_result_bytes,
        )
        async with self.access.running(invocation, is_harmless, inputs) as notes:
            output = await self._start(arguments, command, sandbox, invocation)
            if sandbox and is_failed_start(output.text):
                output = await self._start(arguments, command, sandbox, invocation)
        # What a command such as cat or grep prints is what the model asked to see.
        return notes.added_to(structs.replace(output, is_log=not is_harmless), self.roots)

    async def _start(
        self,
        arguments: ShellArguments,
        command: ShellCommand,
        sandbox: Sandbox | None,
        invocation: Invocation,
    ) -> ToolOutput:
        with contextlib.ExitStack() as held:
            supervisor = None
            if sandbox:
                from .supervisor import SandboxSupervisor

                confining = sandbox.confined(
                    command.argv, command.cwd, self.policy().opens_loopback()
                )
                confinement = await anyio.to_thread.run_sync(held.enter_context, confining)
                # pip would spend eight seconds on trying a host that nobody can allow.
                is_final = not (self.access.gate.ask_user or "PIP_RETRIES" in os.environ)
                env = {**command.env, "PIP_RETRIES": "1"} if is_final else command.env
                command = structs.replace(command, argv=confinement.argv, env=env)
                supervisor = SandboxSupervisor(
                    confinement, self.access, arguments.command, invocation
                )
            elif self.roots.origin:
                mounting = self.access.workspace.sandbox.in_mounted_copy
                argv = await anyio.to_thread.run_sync(mounting, command.argv)
                command = structs.replace(command, argv=argv)
            if not (self._jobs and arguments.background):
                hint = background_hint(arguments.command) if self._jobs else ""
                return await self._in_foreground(command, invocation, supervisor, hint)
            job = self._jobs.start(
                arguments.command,
                command,
                owner=self.access.agent,
                supervisor=supervisor,
                hand_over=held.pop_all,
            )
        await job.wait(_FIRST_OUTPUT_SECONDS)
        return await report(job)

    async def _in_foreground(
        self,
        command: ShellCommand,
        invocation: Invocation,
        supervisor: Supervisor | None,
        advice: str,
    ) -> ToolOutput:
        async with supervisor.supervising(None) if supervisor else contextlib.nullcontext():
            done = await self.access.workspace.run(command, invocation)
        text = await run_abandonable(rendered, done.output)
        notes = [f"[{note}]" for note in await supervisor.take_notes()] if supervisor else []
        hint = sandbox_hint(text) if supervisor and not notes else ""
        may_be_blocked = supervisor and done.status not in (0, _NOT_FOUND)
        if may_be_blocked and not (notes or self._has_explained_sandbox):
            hint, self._has_explained_sandbox = SANDBOXED, True  # Some programs fail in silence.
        last = _TIMED_OUT.format(command.seconds) if done.status is None else ending(done.status)
        lines = filter(None, [text.rstrip(), patch_hint(text), advice, *notes, hint, f"[{last}]"])
        return ToolOutput("\n".join(lines).lstrip("\n"), is_error=done.status != 0)


async def _usable(sandbox: Sandbox | None, invocation: Invocation) -> Sandbox | None:
    """Return the sandbox, unless it has never worked here. That is said once."""
    if not sandbox or sandbox.has_worked:
        return sandbox
    if not (why := await anyio.to_thread.run_sync(sandbox.why_missing)):
        return sandbox
    if sandbox.setting == "required":
        raise ToolError(f"Not run: the settings require a sandbox, and there is none: {why}.")
    if not sandbox.is_absence_reported:
        sandbox.is_absence_reported = True
        text = f"Commands run with your rights, since there is no sandbox: {why}."
        await invocation.emit(Notice("warning", text))
    return None
