"""Reading the `*** Begin Patch` format, on which OpenAI's models are trained."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from marline.domain.errors import ToolError
from marline.formats.patterns import lazy_pattern
from marline.formats.text import one_line
from marline.workspace.text.diffs import Splice

from .indentation import indentation_of
from .patch_hunks import FileHunks, PatchHunk
from .replace import Replacement

# This Lark grammar is for servers that can constrain a model. `parse_patch` accepts more.
PATCH_GRAMMAR = r"""start: "*** Begin Patch\n" (add | delete | update)+ "*** End Patch" "\n"?
add: "*** Add File: " NAME ADDED*
delete: "*** Delete File: " NAME
update: "*** Update File: " NAME ("*** Move to: " NAME)? hunks?
hunks: (ANCHOR | ADDED | OLD)+ "*** End of File\n"?
NAME: /[^\n]+\n/
ANCHOR: /@@( [^\n]+)?\n/
ADDED: /\+[^\n]*\n/
OLD: /[ -][^\n]*\n/
"""

HEADER = lazy_pattern(
    r"(?im)^\*\*\* *(Add(?= File)|Update(?= File)|Delete(?= File)|Move(?= to)) \w+:(.*)"
)
_BEGIN, _END, _END_OF_FILE = (
    lazy_pattern(rf"(?i)\*\*\* *{words}[ *]*+\s*")
    for words in ("Begin Patch", "End Patch", "End of File")
)
# Models wrap a patch in a code fence or a here-document.
_WRAPPING = lazy_pattern(r"""(```+|~~~+)\w*|(apply_?patch)? *(<<-? *['"]?\w+['"]?)?|[A-Z_]+""")
_LINE_NUMBERS = lazy_pattern(r"^ *-\d+(,\d+)? \+\d+(,\d+)?( @@.*)?$")  # Unified diffs have these.


class AddSection(Struct, frozen=True):
    path: str
    content: str


class UpdateSection(Struct, frozen=True):
    path: str
    edit: FileHunks | Replacement  # A hook may turn hunks into a Replacement.


class MoveSection(Struct, frozen=True):
    source: str
    destination: str


class DeleteSection(Struct, frozen=True):
    path: str


PatchSection = AddSection | UpdateSection | MoveSection | DeleteSection


class _PatchLine(NamedTuple):
    number: int
    text: str

    def malformed(self, why: str) -> ToolError:
        return _malformed(f"line {self.number}, `{one_line(self.text, 100)}`, {why}")


def parse_patch(patch: str) -> list[PatchSection]:
    """Return a patch's sections, or raise ToolError. An update with a move gives two sections."""
    groups: list[list[_PatchLine]] = []
    for line in _body(patch):
        header = HEADER.match(line.text)
        if header and header[1].lower() != "move":
            groups.append([line])
        elif groups:
            groups[-1].append(line)
        elif line.text.strip():
            raise line.malformed("is none of *** Add File:, *** Update File: and *** Delete File:")
    if not groups:
        raise _malformed("it names no file")
    return [section for header, *lines in groups for section in _sections(header, lines)]


def _malformed(why: str) -> ToolError:
    return ToolError(f"Nothing was changed. The patch is malformed: {why}.")


def _body(patch: str) -> Iterator[_PatchLine]:
    """Yield the lines between the begin and end markers, of which there may be several pairs."""
    margin: str | None = None  # This is the indentation of the open patch, if one is open.
    for number, text in enumerate(re.split(r"\r?\n", patch.removeprefix("\ufeff")), 1):
        if margin is not None:
            text = text.removeprefix(margin)
            if _END.fullmatch(text):
                margin = None
            else:
                yield _PatchLine(number, text)
        elif _BEGIN.fullmatch(text.strip()):
            margin = indentation_of(text)
        elif not (_WRAPPING.fullmatch(text.strip()) or _END.fullmatch(text)):
            raise _PatchLine(number, text).malformed("is outside *** Begin Patch and *** End Patch")
    if margin is not None:
        raise _malformed("it does not end with the line *** End Patch")


def _sections(header: _PatchLine, lines: list[_PatchLine]) -> Iterator[PatchSection]:
    verb, path = _named(header)
    lines = [line for line in lines if not line.text.startswith("\\ No newline")]
    while lines and not lines[-1].text:
        lines.pop()
    if verb == "add":
        yield AddSection(path, "".join(_added(lines)))
    elif verb == "delete":
        if lines:
            raise lines[0].malformed("follows *** Delete File:, which takes no lines")
        yield DeleteSection(path)
    else:
        destination = _named(lines.pop(0))[1] if lines and HEADER.match(lines[0].text) else path
        hunks = list(_hunks(lines))
        if any(hunk.changes for hunk in hunks):
            yield UpdateSection(path, FileHunks(hunks))
        elif destination == path:
            raise header.malformed("is followed by no line that starts with + or -")
        if destination != path:
            yield MoveSection(path, destination)


def _named(line: _PatchLine) -> tuple[str, str]:
    header = HEADER.match(line.text)
    if not (header and header[2].strip()):
        raise line.malformed("names no file")
    if header[1].lower() in ("add", "move") and header[2].strip().endswith("/"):
        raise line.malformed("names a folder, where the file's whole path is needed")
    return header[1].lower(), header[2].strip()


def _added(lines: list[_PatchLine]) -> Iterator[str]:
    for line in lines:
        if line.text[:1] in ("+", ""):
            yield f"{line.text[1:]}\n"
        elif not _END_OF_FILE.fullmatch(line.text):
            raise line.malformed("does not start with +, as each line of a new file must")


def _hunks(lines: list[_PatchLine]) -> Iterator[PatchHunk]:
    anchors: list[str] = []
    rows: list[str] = []
    for line in lines:
        is_at_end = _END_OF_FILE.fullmatch(line.text) is not None
        if is_at_end or line.text.startswith("@@"):
            if any(rows):
                yield _hunk(rows, anchors, is_at_end)
                anchors = []
            rows = []
            anchor = _LINE_NUMBERS.sub("", line.text[2:]).removesuffix("@@").removeprefix(" ")
            if anchor.strip() and not is_at_end:
                anchors.append(anchor)
        elif line.text[:1] in ("+", "-", " ", ""):
            rows.append(line.text)
        else:
            raise line.malformed("starts with none of @@, +, - and a space")
    if any(rows):
        yield _hunk(rows, anchors, False)


def _hunk(rows: list[str], anchors: list[str], is_at_end: bool) -> PatchHunk:
    """Build a hunk. An empty row is a blank line of context, unless it is at the hunk's end."""
    while not rows[-1]:
        rows.pop()
    old: list[str] = []
    changes = []
    for is_change, group in itertools.groupby(rows, lambda row: row.startswith(("+", "-"))):
        first, run = len(old), list(group)
        old += (row[1:] for row in run if not row.startswith("+"))
        if is_change:
            changes.append(Splice(first, len(old), [row[1:] for row in run if row[0] == "+"]))
    return PatchHunk(old, changes, tuple(anchors), is_at_end)
