"""Running a hook in the sandbox of a copy, whose scripts the subagent may have changed."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from marline.permissions.commands.analysis import effects_of
from marline.runtime.threads import run_shielded
from marline.workspace.execution.processes import shell_argv
from marline.workspace.execution.sandbox.confinement import Confinement
from marline.workspace.execution.sandbox.plan import AccessPlan
from marline.workspace.roots import resolve
from marline.workspace.workspace import Workspace


@contextlib.asynccontextmanager
async def confined(line: str, copy: Workspace) -> AsyncIterator[tuple[str, ...] | None]:
    """Yield the command line to run within the block, or None if commands have no sandbox."""
    sandbox = copy.sandbox

    def confine() -> Confinement | None:
        if sandbox.setting == "off" or (sandbox.setting == "auto" and not sandbox.is_relied_on()):
            return None
        files = _named_files(line, copy)
        return held.enter_context(sandbox.confined(shell_argv(line), copy.roots.cwd, files=files))

    with contextlib.ExitStack() as held:
        confinement = await run_shielded(confine)
        async with confinement.watched() if confinement else contextlib.nullcontext():
            yield confinement.argv if confinement else None


def _named_files(line: str, copy: Workspace) -> AccessPlan:
    """Return the files outside the workspace that a line names, such as its script and its log."""
    origin = copy.roots.origin
    assert origin
    nowhere = Path(os.devnull)  # Nothing that the copy holds may have a say in the analysis.
    effects = effects_of(line, nowhere, nowhere, None)
    words = (Path(word) for call in effects.calls for word in call.argv if os.path.isabs(word))
    files: AccessPlan = dict.fromkeys(words, "read")
    for access, path, program in effects.paths:
        files[path] = "write" if access == "write" or program == "tee" else files.get(path, "read")
    return {
        path: access
        for path, access in files.items()
        if "$" not in str(path)  # The analysis leaves this where it does not know a value.
        and not (path.is_relative_to(nowhere) or origin.is_users(resolve(path)))
    }
