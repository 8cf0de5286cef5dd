"""`symbol`: definitions, references and renames, by the editor's own language servers."""

import itertools
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, structs

from marline.domain.errors import ToolError
from marline.domain.messages import FileChange, Headline
from marline.domain.permissions import Need, Read
from marline.domain.tools import Invocation, Subcall, ToolOutput, given_text
from marline.formats.text import counted, one_line
from marline.tools.base import Arguments
from marline.tools.workspace_access import PathTool, WorkspaceAccess
from marline.workspace.edits.patch import PatchSection, UpdateSection
from marline.workspace.edits.replace import Replacement
from marline.workspace.files.symbols import (
    AskSymbol,
    Span,
    SymbolAction,
    SymbolQuery,
    positions_of,
    replace_spans,
)

from .patch import ApplyPatch, ParsedPatch, PatchArguments

_MAX_LISTED = 100
_NO_ANSWER = {
    "starting": "The editor's language server is still starting. Try again soon, or use grep.",
    "no_server": "No language server of the editor does that for this file. Use grep instead.",
}


class SymbolArguments(Arguments):
    action: SymbolAction
    path: str
    line: Annotated[int, Meta(ge=1)]
    name: str
    new_name: str | None = None


class _Rename(SymbolArguments, kw_only=True):
    patch: PatchArguments
    lines: int


class Symbol(PathTool[SymbolArguments]):
    """A rename is applied as a patch, so that hooks, the gate, review and undo see its edits."""

    name = "symbol"
    description = (
        "Ask the editor's language servers for the definition or references of a name that "
        "stands on this line, or rename it in all files. More exact than grep."
    )
    arguments = SymbolArguments

    def __init__(self, access: WorkspaceAccess, ask: AskSymbol) -> None:
        super().__init__(access)
        self._ask = ask
        self._patcher = ApplyPatch(access)

    def headline(self, given: dict[str, Any]) -> Headline:
        name, path, line = given_text(given, "name"), given_text(given, "path"), given.get("line")
        if given.get("action") == "rename":
            verb = f"Rename {name} to {given_text(given, 'new_name')} from"
            return self.about(verb, "edit", path, line=line)
        verb = f"Find the {given_text(given, 'action') or 'uses'} of {name} from"
        return self.about(verb, "search", path, line=line)

    async def prepare(self, arguments: SymbolArguments) -> SymbolArguments:
        if arguments.action != "rename":
            return arguments
        if (arguments.new_name or "").strip() in ("", arguments.name):
            raise ToolError("A rename needs a new_name that differs from the name.")
        if not self.may_show(self.absolute(arguments.path)):
            raise ToolError("A rename must start in a file that you may read unasked.")
        spans = sorted(await self._spans(arguments), key=lambda span: span.path)
        sections: list[PatchSection] = []
        lines = 0
        for path, own in itertools.groupby(spans, lambda span: span.path):
            if edit := await self._edit(path, list(own), arguments.name):
                sections.append(UpdateSection(str(path), edit))
                lines += _changed_lines(edit)
        if not sections:
            raise ToolError(f"The language server found nothing to rename at {arguments.name}.")
        return _Rename(**structs.asdict(arguments), patch=ParsedPatch("", sections), lines=lines)

    def subcalls(self, arguments: SymbolArguments, has_run: bool = False) -> list[Subcall]:
        return self._patcher.subcalls(arguments.patch) if isinstance(arguments, _Rename) else []

    def with_subcalls(
        self, arguments: SymbolArguments, rewritten: list[Subcall]
    ) -> SymbolArguments:
        assert isinstance(arguments, _Rename)
        patch = self._patcher.with_subcalls(arguments.patch, rewritten)
        return structs.replace(arguments, patch=patch)

    def needs(self, arguments: SymbolArguments) -> list[Need]:
        edits = self._patcher.needs(arguments.patch) if isinstance(arguments, _Rename) else []
        return [Read(self.absolute(arguments.path)), *edits]

    async def preview(self, arguments: SymbolArguments) -> tuple[FileChange, ...]:
        if isinstance(arguments, _Rename):
            return await self._patcher.preview(arguments.patch)
        return ()

    async def run(self, arguments: SymbolArguments, invocation: Invocation) -> ToolOutput:
        if isinstance(arguments, _Rename):
            output = await self._patcher.run(arguments.patch, invocation)
            # A patch reports only where each file's change starts.
            count = counted(arguments.lines, "line")
            return structs.replace(output, text=f"The rename changed {count}.\n{output.text}")
        places = sorted({(span.path, span.start.line) for span in await self._spans(arguments)})
        rows = []
        for path, own in itertools.groupby(places[:_MAX_LISTED], lambda place: place[0]):
            lines: list[str] = []
            with suppress(ToolError, OSError):
                lines = await self._lines(path) if self.may_show(path) else []
            for _, line in own:
                text = one_line("".join(lines[line : line + 1]), 200)
                rows.append(f"{self.roots.short(path)}:{line + 1}: {text}".removesuffix(": "))
        if len(places) > _MAX_LISTED:
            rows.append(f"[And {len(places) - _MAX_LISTED} more.]")
        return ToolOutput("\n".join(rows) or f"The language server knows no {arguments.action}.")

    async def _spans(self, arguments: SymbolArguments) -> Sequence[Span]:
        path, name = self.target(arguments.path), arguments.name.strip()
        positions = positions_of(name, await self._lines(path)) if name else []
        if not (position := next((p for p in positions if p.line == arguments.line - 1), None)):
            nearest = sorted(positions, key=lambda p: abs(p.line + 1 - arguments.line))[:5]
            lines = ", ".join(str(p.line + 1) for p in sorted(nearest))
            more = ", among others" if len(positions) > len(nearest) else ""
            where = f"It is on line {lines}{more}." if lines else "It is nowhere in that file."
            raise ToolError(f"Line {arguments.line} has no `{one_line(name, 100)}`. {where}")
        uri = self.access.workspace.uri_of(path)
        answer = await self._ask(SymbolQuery(arguments.action, uri, position, arguments.new_name))
        if answer.status != "ok":
            failure = f"The language server failed: {one_line(answer.message or 'no reason', 500)}"
            raise ToolError(_NO_ANSWER.get(answer.status, failure))
        return answer.spans

    async def _lines(self, path: Path) -> list[str]:
        return (await self.files.read(path)).text.replace("\r\n", "\n").split("\n")

    async def _edit(self, path: Path, spans: list[Span], name: str) -> Replacement | None:
        """Return one replacement that makes all of a file's changes."""
        old = await self._lines(path)
        text, covered = replace_spans("\n".join(old), spans)
        if any(each not in name and name not in each and "\n" not in each for each in covered):
            raise ToolError(
                f"The language server's {self.roots.short(path)} is out of date. Try again."
            )
        if (new := text.split("\n")) == old:
            return None
        differing = [
            n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other
        ]
        span = slice(differing[0], differing[-1] + 1) if len(old) == len(new) else slice(None)
        before, after = "\n".join(old[span]), "\n".join(new[span])
        whole = "\n".join(old)
        is_unique = before.strip() and whole.count(before) == 1
        return Replacement(before, after) if is_unique else Replacement(whole, text)


def _changed_lines(edit: Replacement) -> int:
    return (Counter(edit.new_text.split("\n")) - Counter(edit.old_text.split("\n"))).total()
