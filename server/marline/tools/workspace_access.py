"""The base of the tools that work on the workspace."""

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from marline.config.settings import Settings
from marline.domain.errors import ToolError
from marline.domain.messages import Headline, ToolResult
from marline.domain.permissions import Mode
from marline.domain.tools import Invocation, ToolOutput
from marline.formats.text import one_line
from marline.permissions.gate import Gate
from marline.permissions.policy import Policy
from marline.runtime.redaction import Redactor
from marline.workspace import disk
from marline.workspace.files.files import Files
from marline.workspace.files.own_changes import own_changes
from marline.workspace.files.read_versions import ReadVersions
from marline.workspace.files.suggestions import refuse_mistyped_path
from marline.workspace.roots import TMP, Roots, resolve
from marline.workspace.workspace import Workspace

from .base import A, BuiltInTool


@lru_cache(maxsize=64)  # A call's headline is made again each time its arguments grow.
def _normal(path: str) -> Path:
    return Path(os.path.normpath(path))


class RunNotes(NamedTuple):
    """What the model must know about the files, beside a command's output."""

    unsaved: list[Path]  # The command did not see the editor's changes to these.
    changed: list[Path]  # The agent had read these, and the command changed them.

    def added_to(self, output: ToolOutput, roots: Roots) -> ToolOutput:
        """Insert the notes before the output's last line, which says how the command ended."""
        notes = []
        if self.unsaved:
            notes.append(
                "[The command saw the disk. These have unsaved changes in the editor, which it did "
                f"not see: {roots.listed(self.unsaved)}]"
            )
        if self.changed:
            notes.append(f"[While it ran, these changed: {roots.listed(self.changed)}]")
        if not notes:
            return output
        text, _, last = output.text.rpartition("\n")
        return structs.replace(output, text="\n".join(filter(None, [text, *notes, last])))


class WorkspaceAccess(Struct, kw_only=True):
    """What one agent's tools work with: a workspace, the gate, and what the agent has read."""

    workspace: Workspace
    gate: Gate
    read_versions: ReadVersions
    settings: Settings
    redactor: Redactor
    agent: str | None = None  # This is the id of a subagent.
    read_only: bool = False

    @property
    def is_read_only_subagent(self) -> bool:
        return bool(self.agent) and (self.read_only or self.gate.mode is Mode.PLAN)

    @property
    def files(self) -> Files:
        return self.workspace.files

    def policy(self, read_only: bool = False) -> Policy:
        return self.gate.policy(self.workspace, read_only)

    @contextlib.asynccontextmanager
    async def running(
        self, invocation: Invocation, only_reads: bool, inputs: Collection[Path] = ()
    ) -> AsyncIterator[RunNotes]:
        """Wrap a program that works on the disk. The notes are complete after the block."""
        notes = RunNotes(await self.files.save_edits(), [])
        if only_reads:
            yield notes
            return
        stamps = {
            buffer.path: disk.stamp(buffer.path) for buffer in self.files.editor_state.buffers
        }
        async with (
            self.workspace.recorder.running(invocation, inputs) as recorded,
            own_changes(self.files, self.read_versions) as changed,
        ):
            yield notes
        notes.changed.extend(changed)
        rewritten = (path for path, stamp in stamps.items() if disk.stamp(path) != stamp)
        paths = dict.fromkeys([*recorded, *changed, *rewritten])
        self.files.editor_state.buffers.departures.note(paths)
        await self.files.reload(paths)


class PathTool(BuiltInTool[A]):
    """The base of a built-in tool that works on a workspace."""

    def __init__(self, access: WorkspaceAccess) -> None:
        self.access = access
        self.files, self.roots = access.files, access.workspace.roots
        self.recorder, self.read_versions = access.workspace.recorder, access.read_versions
        self.policy, self.limits = access.policy, access.settings.limits
        self.redactor = access.redactor

    async def with_result_hooks(
        self, invocation: Invocation, run_hooks: Callable[[], Awaitable[ToolResult]]
    ) -> ToolResult:
        """Run the hooks like a command, since one may check or fix what the call has changed."""
        if self.lane == "read":
            return await run_hooks()
        async with self.access.running(invocation, only_reads=False) as notes:
            result = await run_hooks()
        if not notes.changed:
            return result
        note = f"[While a hook ran, these changed: {self.roots.listed(notes.changed)}]"
        return structs.replace(result, text=f"{result.text}\n{note}")

    def refuse_if_changed(self, path: Path, text: str) -> None:
        """Raises ToolError if the file, which now has this text, has changed since it was read."""
        if self.read_versions.has_unread_changes(path, text):
            name = self.roots.short(path)
            raise ToolError(f"{name} has changed since you read it. Read it again.")

    def may_show(self, path: Path) -> bool:
        return self.policy().may_show(path)

    def absolute(self, path: str) -> Path:
        """Return the file that a path names. In /tmp that is the one that commands see.

        A file that only the machine's /tmp has can be read, and once it was read, changed.
        """
        given = self.roots.absolute(path)
        refuse_mistyped_path(path, self.roots)
        if not given.is_relative_to(TMP) or self.roots.root_of(given) or ".." in given.parts:
            return given
        sandbox = self.policy().sandbox
        if not (own := sandbox and sandbox.own_tmp(given)):
            return given
        is_meant = self.lane == "read" or self.read_versions.base(resolve(given)) is not None
        return given if is_meant and os.path.lexists(given) and not os.path.lexists(own) else own

    def target(self, path: str) -> Path:
        return resolve(self.absolute(path))

    def about(self, verb: str, kind: str, *paths: str, line: object = None) -> Headline:
        given = (os.path.join(self.roots.cwd, path) for path in paths if path and "\0" not in path)
        located = [_normal(path) for path in given]
        title = f"{verb} {' to '.join(map(self.roots.short, located))}"
        for_client = tuple(str(self.roots.for_client(path)) for path in located)
        number = line if type(line) is int and 0 < line < 2**31 else None
        return Headline(one_line(title, 200), kind, for_client, number)
