"""The commands that config.toml attaches to hooks. docs/hooks.md has their protocol."""

import re
import tempfile
from contextlib import AbstractAsyncContextManager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from marline.config.settings import HookCommand, Settings, ToolHookCommand
from marline.domain.editor import Exit, ShellCommand
from marline.domain.entries import StopReason
from marline.domain.errors import ToolError
from marline.domain.events import Emit, Notice
from marline.domain.hooks import Deny, Hook
from marline.domain.messages import ToolCall, ToolResult
from marline.formats.json import Json, from_json, to_json
from marline.formats.text import head_and_tail, one_line
from marline.providers.endpoints.endpoint import key_variables
from marline.runtime.threads import run_abandonable
from marline.tools.shell.exit_messages import sandbox_hint
from marline.workspace.execution.login_shell import login_variables
from marline.workspace.execution.processes import run_locally, shell_argv, unattended_env
from marline.workspace.workspace import Workspace

_SAID_CHARS = 10_000
_REDIRECTED = 'exec "$@" <"$0/in" >"$0/out"'  # The usual output is then only stderr.


class _HookAnswer(NamedTuple):
    failure: str | None
    text: str = ""


class HookRunner(Struct):
    """Runs a hook's command with the facts as JSON on stdin, and reads its answer.

    A hook has the user's files and rights, or else a subagent's `copy` and that one's sandbox.
    Only a `tool_result` hook needs the copy, to check or format what a call has changed.
    """

    session_id: str
    workspace: Workspace
    settings: Settings
    emit: Emit
    copy: Workspace | None = None
    _has_warned: bool = False

    async def run(self, hook: HookCommand, name: str, **facts: object) -> _HookAnswer:
        cwd = (self.copy or self.workspace).roots.cwd_of_commands
        given = {"hook": name, "session_id": self.session_id, "cwd": str(cwd)}
        facts = given | {"agent": Hook.subagent_id()} | facts
        who = f"The {name} hook `{one_line(hook.command, 80)}`"
        copy = self.copy if name == "tool_result" else None
        try:
            async with _confining(hook.command, copy) as confined:
                argv, roots = confined or shell_argv(hook.command), (copy or self.workspace).roots
                done, text = await self._exchange(argv, roots.cwd, hook.timeout, facts)
        except OSError as error:
            return _HookAnswer(f"{who} could not run: {error.strerror}.")
        except ToolError as error:
            return _HookAnswer(f"{who} failed: {error}")
        if done.status == 0:
            return _HookAnswer(None, text)
        if confined and sandbox_hint(done.output) and not self._has_warned:
            self._has_warned = True
            warning = f"{who} failed in a task's copy, where the sandbox may have blocked it"
            await self.emit(Notice("warning", f"{warning}. See `sandbox_folders`."))
        how = f"took over {hook.timeout:g} s" if done.status is None else f"failed ({done.status})"
        said = head_and_tail(f"{done.output.strip()}\n{text}".strip(), _SAID_CHARS)
        return _HookAnswer(f"{who} {how}{': ' + said if said else '.'}")

    async def _exchange(
        self, argv: tuple[str, ...], cwd: Path, seconds: float, facts: object
    ) -> tuple[Exit, str]:
        """Return how the command ended, with its stderr, and then its stdout."""
        env, most = unattended_env(key_variables(self.settings)), self.settings.limits.file_bytes
        env |= await run_abandonable(login_variables)
        with tempfile.TemporaryDirectory(prefix="marline-hook-") as folder:
            Path(folder, "in").write_bytes(to_json(facts) + b"\n")
            argv = ("/bin/sh", "-c", _REDIRECTED, folder, *argv)
            done = await run_locally(
                ShellCommand(argv=argv, cwd=cwd, env=env, seconds=seconds, max_bytes=_SAID_CHARS)
            )
            with (out := Path(folder, "out")).open("rb") as file:
                text = file.read(min(most, out.stat().st_size))
        return done, text.decode(errors="replace").strip()


def _confining(
    line: str, copy: Workspace | None
) -> AbstractAsyncContextManager[tuple[str, ...] | None]:
    if not copy:
        return nullcontext()
    from .confined_hooks import confined

    return confined(line, copy)


def command_hooks(runner: HookRunner) -> list[Hook]:
    configured = runner.settings.hooks
    return [
        *(_OnPrompt(runner, command) for command in configured.prompt),
        *(_OnToolCall(runner, command) for command in configured.tool_call),
        *(_OnToolResult(runner, command) for command in configured.tool_result),
        *(_OnTurnEnd(runner, command) for command in configured.turn_end),
    ]


class _CommandHook(Hook):
    def __init__(self, runner: HookRunner, command: HookCommand) -> None:
        self.runner, self.command = runner, command
        self._listed_tools = command.tools if isinstance(command, ToolHookCommand) else ()

    def covers(self, call: ToolCall) -> bool:
        return any(fnmatchcase(call.name, pattern) for pattern in self._listed_tools)


class _OnPrompt(_CommandHook):
    async def on_prompt(self, text: str) -> str | Deny:
        answer = await self.runner.run(self.command, "prompt", prompt=text)
        return Deny(answer.failure) if answer.failure else head_and_tail(answer.text, _SAID_CHARS)


class _OnToolCall(_CommandHook):
    async def on_tool_call(self, call: ToolCall, arguments: Json) -> Json | Deny | None:
        if not self.covers(call):
            return None
        answer = await self.runner.run(
            self.command, "tool_call", tool=call.name, arguments=arguments
        )
        if answer.failure:
            return Deny(answer.failure)
        if not (said := re.search(r"(?ms)^\s*\{.*", answer.text)):
            return None
        match _object(said[0]):
            case {"arguments": dict(changed), **rest} if not rest:
                return changed
            case {} as others if not others:
                return None
        # The hook tried to answer, and its answer may have been a refusal.
        return Deny(
            f'a tool_call hook printed {one_line(answer.text, 200)}, not {{"arguments": …}}.'
        )


class _OnToolResult(_CommandHook):
    async def on_tool_result(self, call: ToolCall, result: ToolResult) -> str | None:
        if not self.covers(call):
            return None
        answer = await self.runner.run(
            self.command,
            "tool_result",
            tool=call.name,
            arguments=call.parsed_arguments(),
            result=result.text,
            is_error=result.is_error,
        )
        if isinstance(changed := (_object(answer.text) or {}).get("result"), str):
            return changed
        said = answer.failure or head_and_tail(answer.text, _SAID_CHARS)
        # The hook runs for each change of a patch, and may say the same every time.
        is_new = f"\n\n{said}\n\n" not in f"{result.text}\n\n"
        return f"{result.text}\n\n{said}" if said and is_new else None


class _OnTurnEnd(_CommandHook):
    async def on_turn_end(self, stop_reason: StopReason, text: str) -> None:
        answer = await self.runner.run(self.command, "turn_end", stop_reason=stop_reason, text=text)
        if answer.failure:
            await self.runner.emit(Notice("warning", answer.failure))


def _object(text: str) -> Json | None:
    try:
        value = from_json(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
