"""A Jupyter notebook as the model edits it: each cell's source, under a heading that numbers it."""

import bisect
import itertools
import json
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from marline.domain.errors import ToolError
from marline.formats.patterns import lazy_pattern
from marline.workspace.text.line_endings import to_lf, with_ends_of

from . import json_spans
from .replace import AmbiguousEdit

_HEADING = r"\[(?:new )?cell(?: (\d{1,9}))?: (code|markdown|raw)\]"
_OLD_FORMAT = lazy_pattern(r'"nbformat"\s*:\s*[123]\b')
_ESCAPED_LETTER = lazy_pattern(r"(?<!\\)\\u(?!00[0-7])[0-9a-fA-F]{4}")
_STRING_LINE = lazy_pattern(r'^[ \t]*+("(?:[^"\\\n]|\\.)*+"),?$', re.MULTILINE)
_CITED_LINES = lazy_pattern(r"\b[Ll]ines? \d+(?:(?:, | and )\d+)*")
_BOUNDARY = "\u241e"  # This separates cells when an edit must not match their headings.
_COMPARED_CHARS = 2000


class BrokenNotebook(ToolError):
    def __init__(self, cause: str, position: int = 0) -> None:
        super().__init__(f"It is not a valid notebook: {cause}.")
        self.position = position


class Cell(msgspec.Struct):
    cell_type: Literal["code", "markdown", "raw"]
    source: str | list[str]
    outputs: list[dict[str, Any]] = []

    @property
    def text(self) -> str:
        return to_lf("".join(self.source))


class Notebook(msgspec.Struct):
    cells: list[Cell]
    nbformat_minor: int = 0

    @property
    def heading_mark(self) -> str:
        """A prefix for headings that no source has, so that a quoted heading splits no cell."""
        mark, sources = "", "\n".join(cell.text for cell in self.cells)
        while re.search(mark + _HEADING, sources):
            mark += "#" * (len(mark) + 1)
        return mark

    def headings(self) -> list[str]:
        mark = self.heading_mark
        return [f"{mark}[cell {n}: {cell.cell_type}]" for n, cell in enumerate(self.cells, 1)]


class _Written(NamedTuple):
    """A cell as it is after the model's edit.

    `number` comes from the cell's heading, or is 0.
    """

    number: int
    cell_type: str
    text: str


def is_notebook(path: Path, text: str) -> bool:
    """Return whether a file is edited by cells. An empty one, or a pre-2015 format, is not."""
    return path.suffix.lower() == ".ipynb" and bool(text.strip()) and not _OLD_FORMAT.search(text)


def parse_notebook(text: str) -> Notebook:
    try:
        return msgspec.convert(json.loads(text.removeprefix("\ufeff")), Notebook)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        cause = f"its JSON breaks at {place} ({error.msg.removesuffix(' at')})"
        raise BrokenNotebook(cause, error.pos) from None
    except RecursionError:
        raise BrokenNotebook("its JSON is nested too deeply") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise BrokenNotebook(str(error)) from None


def with_plain_lines(text: str) -> str:
    """Return a notebook's JSON line for line, with each line of source or output unescaped."""

    def plain(line: re.Match[str]) -> str:
        try:
            return " ".join(json.loads(line[1]).splitlines())
        except ValueError:
            return line[0]

    return _STRING_LINE.sub(plain, text)


def edit_cells(text: str, old_text: str, change: Callable[[str], str]) -> tuple[str, str]:
    """Make one edit in a notebook. Return its new text, and a place such as "in cell 3".

    `change` replaces `old_text` in the plain text that it is given, or raises ToolError. It gets
    the sources of all cells as one text, so a match in two cells is ambiguous as in any file. A
    heading in the new text starts a new cell, and a cell is removed if its heading is replaced. If
    the sources have no match, `change` is called again with the notebook's JSON.

    Everything else stays byte for byte, and a valid notebook stays valid. This blocks.
    """
    if not text.lstrip("\ufeff \t\r\n").startswith("{"):  # An editor may show it as a script.
        return change(text), "as plain text"
    try:
        notebook = parse_notebook(text)
    except BrokenNotebook as fault:
        return _repaired(text, change, fault), "in its JSON"
    try:
        written = _changed_cells(notebook, old_text, change)
    except AmbiguousEdit:
        raise  # In the JSON, escapes could hide all but one of the matches.
    except ToolError as refusal:
        try:
            edited = change(text)
        except ToolError:
            raise refusal from None
        try:
            parse_notebook(edited)
        except BrokenNotebook as fault:
            raise ToolError(f"The edit would break the notebook's JSON. {fault}") from None
        return edited, "in its JSON"
    origins = _origins(notebook.cells, written)
    return _saved(text, notebook, written, origins), _place(notebook.cells, written, origins)


def _repaired(text: str, change: Callable[[str], str], fault: BrokenNotebook) -> str:
    """Return a broken notebook after an edit, which is refused unless it fixes the first fault."""
    with suppress(ToolError):
        edited = change(text)
        try:
            parse_notebook(edited)
        except BrokenNotebook as later:
            is_nearer_the_end = len(edited) - later.position < len(text) - fault.position
            if later.position == fault.position or not is_nearer_the_end:
                raise
        return edited
    raise ToolError(f"{fault} Mend that first, by an edit that quotes the JSON.")


def _changed_cells(
    notebook: Notebook, old_text: str, change: Callable[[str], str]
) -> list[_Written]:
    mark, headings = notebook.heading_mark, notebook.headings()
    sources = [f"\n{cell.text}\n" for cell in notebook.cells]
    if re.search(mark + _HEADING, old_text):
        changed = _changed_as_one(list(map(str.__add__, headings, sources)), "", change)
    else:
        boundary = _BOUNDARY
        while any(boundary in source for source in sources):
            boundary += boundary
        sources = _changed_as_one(sources, boundary, change).split(boundary)
        if len(sources) != len(headings):
            raise ToolError("An edit across cells must quote their headings.")
        changed = "".join(map(str.__add__, headings, sources))
    before, *parts = re.split(f"{mark}{_HEADING}\n?", changed)
    if before.strip():
        raise ToolError(f"Text must come under a heading, such as {mark}[cell: code].")
    cells = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    written = [_Written(int(n or 0), kind, text.removesuffix("\n")) for n, kind, text in cells]
    if len(written) == len(notebook.cells):
        return written
    # Blank lines left around added or removed cells are not meant as source.
    known = {cell.text.rstrip("\n"): cell.text for cell in notebook.cells}
    exact = {cell.text for cell in notebook.cells}
    return [
        cell if cell.text in exact else cell._replace(text=known.get(bare, bare))
        for cell in written
        for bare in [cell.text.rstrip("\n")]
    ]


def _changed_as_one(cells: list[str], separator: str, change: Callable[[str], str]) -> str:
    """Apply `change` to the joined cells.

    Line numbers in an error become cell numbers, since the model never saw the joined text.
    """
    last_lines = list(itertools.accumulate(cell.count("\n") for cell in cells))

    def as_cells(cited: re.Match[str]) -> str:
        lines = map(int, re.findall(r"\d+", cited[0]))
        numbers = {min(bisect.bisect_left(last_lines, line) + 1, len(cells)) for line in lines}
        words = _cell_numbers(sorted(numbers))
        return words.capitalize() if cited[0].istitle() else words

    try:
        return change(separator.join(cells))
    except ToolError as error:
        cause, line_end, quoted = str(error).partition("\n")
        raise type(error)(_CITED_LINES.sub(as_cells, cause) + line_end + quoted) from None


def _origins(cells: Sequence[Cell], written: Sequence[_Written]) -> list[int | None]:
    """Return the old index of each written cell, or None for a new cell.

    Cells are matched by content as well as by number, since models renumber them freely.
    """
    origins: list[int | None] = [None] * len(written)
    free = {index: (cell.cell_type, cell.text) for index, cell in enumerate(cells)}

    def claim(position: int, index: int) -> None:
        origins[position] = index
        del free[index]

    for position, cell in enumerate(written):
        if free.get(cell.number - 1) == (cell.cell_type, cell.text):
            claim(position, cell.number - 1)
    for position, cell in enumerate(written):
        same = (index for index, old in free.items() if old == (cell.cell_type, cell.text))
        if origins[position] is None and (index := next(same, None)) is not None:
            claim(position, index)
    for index, (cell_type, text) in list(free.items()):
        likeness = {
            position: _likeness(text, cell.text)
            for position, cell in enumerate(written)
            if cell.number == index + 1 and cell.cell_type == cell_type
            if origins[position] is None
        }
        if likeness:
            claim(max(likeness, key=likeness.__getitem__), index)
    return origins


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:_COMPARED_CHARS], other[:_COMPARED_CHARS]).quick_ratio()


def _saved(
    text: str, notebook: Notebook, written: Sequence[_Written], origins: Sequence[int | None]
) -> str:
    span = json_spans.member(text, "cells")
    array = text[span]
    spans = list(json_spans.items(array))
    is_ascii = text.isascii() and bool(_ESCAPED_LETTER.search(text))

    def cell_json(position: int, cell: _Written, origin: int | None) -> str:
        if origin is None:
            new = _new_cell(cell, f"{position} {array}" if notebook.nbformat_minor >= 5 else None)
            return json_spans.nested(new, text, span.start + spans[0].start, is_ascii)
        saved, old = array[spans[origin]], notebook.cells[origin]
        if cell.text == old.text:
            return saved
        source = json_spans.member(saved, "source")
        new_text = with_ends_of("".join(old.source), cell.text)
        if isinstance(old.source, str):
            value = json.dumps(new_text, ensure_ascii=is_ascii)
        elif old.source:
            value = _with_lines(saved[source], _source_lines(new_text), is_ascii)
        else:
            at = span.start + spans[origin].start + source.start
            value = json_spans.nested(_source_lines(new_text), text, at, is_ascii)
        return saved[: source.start] + value + saved[source.stop :]

    cells = list(map(cell_json, range(len(written)), written, origins))
    return text[: span.start] + json_spans.with_items(array, cells) + text[span.stop :]


def _with_lines(array: str, lines: Sequence[str], is_ascii: bool) -> str:
    """Return a JSON array of `lines`. An unchanged line keeps the escapes it had in `array`."""
    spelled = {json.loads(array[span]): array[span] for span in json_spans.items(array)}
    return json_spans.with_items(
        array, [spelled.get(line) or json.dumps(line, ensure_ascii=is_ascii) for line in lines]
    )


def _source_lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _new_cell(cell: _Written, id_seed: str | None) -> dict[str, Any]:
    """Return the JSON object of a new cell.

    Its id is not random, so that the edit which is made is the one that the user was shown.
    """
    source = _source_lines(cell.text)
    new: dict[str, Any] = {"cell_type": cell.cell_type, "metadata": {}, "source": source}
    if cell.cell_type == "code":
        new |= {"execution_count": None, "outputs": []}
    if id_seed:
        new["id"] = f"{zlib.crc32(id_seed.encode(errors='replace')):08x}"
    return dict(sorted(new.items()))


def _place(
    cells: Sequence[Cell], written: Sequence[_Written], origins: Sequence[int | None]
) -> str:
    numbered = list(enumerate(zip(written, origins, strict=True), 1))
    kept = set(origins)
    groups = {
        "in": [n for n, (new, at) in numbered if at is not None and new.text != cells[at].text],
        "adding": [n for n, (_, at) in numbered if at is None],
        "removing": [index + 1 for index in range(len(cells)) if index not in kept],
    }
    places = [f"{how} {_cell_numbers(numbers)}" for how, numbers in groups.items() if numbers]
    return ", ".join(places) or "in the order of its cells"


def _cell_numbers(numbers: Sequence[int]) -> str:
    if len(numbers) == 1:
        return f"cell {numbers[0]}"
    return f"cells {', '.join(map(str, numbers))}" if len(numbers) <= 8 else f"{len(numbers)} cells"
