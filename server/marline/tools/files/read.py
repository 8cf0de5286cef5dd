"""`read_file`: which kind of file it is, and the lines of one that is text."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import anyio.to_thread
from msgspec import Meta

from marline.domain.errors import ToolError
from marline.domain.messages import Headline
from marline.domain.permissions import Need, Read
from marline.domain.tools import Invocation, ToolOutput, given_text
from marline.formats.patterns import lazy_pattern
from marline.formats.text import well_formed
from marline.runtime.threads import run_by_size
from marline.tools.base import Arguments
from marline.tools.workspace_access import PathTool
from marline.workspace.edits.copied_numbers import FULLY_NUMBERED_LINES, NUMBER_STEP
from marline.workspace.edits.notebooks import BrokenNotebook, is_notebook
from marline.workspace.files.files import Document, NotText
from marline.workspace.text.line_endings import line_window

from .media.kinds import MEDIA_SUFFIXES, PDF_MARK
from .paging import next_offset_hint

if TYPE_CHECKING:
    from .media.viewer import Viewer

_LINES = 2000
_LINE_CHARS = 2000
_NEAR_LINES = 3
_LOOKS_NUMBERED = lazy_pattern(r"\d+\t")


class ReadArguments(Arguments):
    path: str
    offset: Annotated[int, Meta(ge=0, description="First line, page or cell, from 1")] = 1
    limit: Annotated[int, Meta(ge=1, description="How many")] = _LINES


class ReadFile(PathTool[ReadArguments]):
    name = "read_file"
    description = (
        "Read a text file (unsaved editor changes included), image, PDF or notebook. Each line of "
        "text comes after its number and a tab, which are not part of the file. In a long read "
        "only every fifth line has them."
    )
    brief = "Read a file."
    arguments = ReadArguments
    lane = "read"

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Read", "read", given_text(given, "path"), line=given.get("offset"))

    def needs(self, arguments: ReadArguments) -> list[Need]:
        return [Read(self.absolute(arguments.path))]

    async def run(self, arguments: ReadArguments, invocation: Invocation) -> ToolOutput:
        path = self.target(arguments.path)
        first, count = max(arguments.offset, 1), arguments.limit

        async def media() -> ToolOutput | None:
            return await self._viewer.view(path, self.roots.short(path), first, count, invocation)

        is_named_media = path.suffix.lower() in MEDIA_SUFFIXES
        if is_named_media and (output := await media()):
            return output
        try:
            document = await self.files.read(path)
        except NotText:
            if not is_named_media and (output := await media()):
                return output
            raise
        if document.text.startswith(PDF_MARK) and (output := await media()):
            return output
        if path.suffix.lower() == ".ipynb":
            return await self._notebook(path, document, first, count, invocation)
        return await self._lines(path, document, first, count, invocation)

    @cached_property
    def _viewer(self) -> "Viewer":
        from .media.viewer import Viewer

        return Viewer()

    async def _notebook(
        self, path: Path, document: Document, first: int, count: int, invocation: Invocation
    ) -> ToolOutput:
        from .cells import read_cells

        text, output = document.text, None
        try:
            if is_notebook(path, text):
                mask = self.redactor.mask
                output = await read_cells(text, first, count, invocation, mask, self._viewer)
        except BrokenNotebook as error:
            # The user may be in the middle of typing, or have an editor that shows it as a script.
            if not document.unsaved:
                near = await anyio.to_thread.run_sync(self._lines_near, text, error.position)
                raise ToolError(f"Cannot read {self.roots.short(path)}. {error}{near}") from None
        if not output:
            return await self._lines(path, document, first, count, invocation)
        # The text is kept as a merge base. No line of it was shown, so it may not be overwritten.
        self.read_versions.add_lines(invocation.call_id, path, document, first=1, last=0, total=1)
        return output

    def _lines_near(self, text: str, position: int) -> str:
        number = text.count("\n", 0, position) + 1
        first = max(number - _NEAR_LINES, 1)
        lines, _ = self._window(text, first - 1, 2 * _NEAR_LINES + 1)
        rows = (_row(n, self.redactor.mask(line), 200, True) for n, line in enumerate(lines, first))
        return " The lines there:\n" + "\n".join(rows)

    async def _lines(
        self, path: Path, document: Document, first: int, count: int, invocation: Invocation
    ) -> ToolOutput:
        text = document.text
        wanted, total = await run_by_size(len(text), self._window, text, first - 1, count)
        if first > max(total, 1):
            raise ToolError(f"The file has only {total} lines.")
        # A line that is asked for alone may take all the room.
        width = invocation.room_for(wanted[0]) if len(wanted) == 1 else _LINE_CHARS
        row = partial(_row, is_numbered=not invocation.profile.needs_guidance)
        step = _number_step(wanted)
        rows = [
            row(n, line, width) if n == first or n % step == 0 else _row(n, line, width, False)
            for n, line in enumerate(wanted, first)
        ]
        whole = "\n".join(rows)
        shown = rows[: (whole + "\n").count("\n", 0, invocation.room_for(whole) + 1)]
        if wanted and not shown:
            width = min(width, invocation.room_for(wanted[0]))
            shown = [row(first, wanted[0], width)]
        last = first + len(shown) - 1
        too_wide = (n for n, line in enumerate(wanted[: len(shown)], first) if len(line) > width)
        last_uncut = next(too_wide, last + 1) - 1
        self.read_versions.add_lines(invocation.call_id, path, document, first, last_uncut, total)
        if note := _encoding_note(document, whole):
            shown.append(note)
        if last < total:
            shown.append(next_offset_hint("Lines", first, last, total))
        return ToolOutput("\n".join(shown) or "(empty file)")

    def _window(self, text: str, skipped: int, count: int) -> tuple[list[str], int]:
        # Part of a private key is not recognisable, so the whole text is masked first.
        masked = self.redactor.mask(text) if "PRIVATE KEY" in text else text
        return line_window(masked, skipped, count)


def _encoding_note(document: Document, shown: str) -> str:
    if document.unsaved:  # The editor has already decoded the file.
        return ""
    name, advice = document.encoding.name, "The `encoding` setting changes that."
    if well_formed(shown) != shown:
        return f"[Read as {name}, with \ufffd for stray bytes. {advice}]"
    if not document.encoding.is_unicode:
        return f"[Not Unicode, so it was read as {name}. {advice}]"
    return ""


def _number_step(lines: list[str]) -> int:
    """Return the distance between numbered lines. A number on each adds a sixth to the tokens."""
    is_long = len(lines) > FULLY_NUMBERED_LINES
    return NUMBER_STEP if is_long and not any(map(_LOOKS_NUMBERED.match, lines)) else 1


def _row(number: int, line: str, width: int, is_numbered: bool) -> str:
    """Format one line. A small model gets no number, since it would copy that into its edit."""
    if len(line) > width:
        line = f"{line[:width]}… [cut; grep shows any part of its {len(line):,} characters]"
    return f"{number}\t{line}" if is_numbered else line
