"""What the agents of a session share of its workspace, and the tools that work on it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from marline.agent.definitions import Definition
from marline.config.settings import Settings
from marline.context.history import History
from marline.domain.editor import Editor
from marline.domain.permissions import Mode
from marline.domain.tools import Tool
from marline.permissions.gate import Gate
from marline.providers.endpoint import key_variables
from marline.tools.editing import EditFile, WriteFile
from marline.tools.moving import DeleteFile, MoveFile
from marline.tools.planning import SubmitPlan, UpdatePlan
from marline.tools.reading import ReadFile
from marline.tools.searching import Glob, Grep
from marline.tools.shell import Shell
from marline.workspace.files import Files
from marline.workspace.processes import run_locally
from marline.workspace.seen import Seen


@dataclass
class Workbench:
    gate: Gate
    editor: Editor
    definitions: dict[str, Definition]
    set_mode: Callable[[Mode], Awaitable[None]] | None = None  # None where nobody watches a plan

    def tools(self, history: History, seen: Seen, settings: Settings) -> list[Tool[Any]]:
        limits, roots = settings.limits, self.gate.roots
        files = Files(roots, self.editor, limits.file_bytes)
        tools: list[Tool[Any]] = [
            *(
                kind(files, seen)
                for kind in (ReadFile, WriteFile, EditFile, MoveFile, DeleteFile, Glob)
            ),
            Grep(files, seen, self.gate.policy),
            Shell(roots, self.editor.run or run_locally, key_variables(settings), limits),
        ]
        if self.set_mode and history.agent is None:
            tools += [UpdatePlan(history), SubmitPlan(self.gate, self.set_mode)]
        return tools
