"""Placing the hunks of a patch in a text. They have no line numbers, only lines to look for."""

import itertools
from collections.abc import Callable
from functools import partial

from msgspec import Struct, structs

from marline.domain.errors import ToolError
from marline.formats.text import one_line
from marline.workspace.text.diffs import Splice
from marline.workspace.text.line_endings import spliced

from .matching import LineMatch, Matcher, changed
from .near_lines import nearest_match
from .replace import AmbiguousEdit, Edited


class PatchHunk(Struct, frozen=True):
    """One hunk of a patch.

    `old` holds its context and the lines that it removes, and `changes` apply to `old`. `anchors`
    are lines to find first, each after the last.
    """

    old: list[str]
    changes: list[Splice]
    anchors: tuple[str, ...] = ()
    is_at_end: bool = False

    @property
    def old_text(self) -> str:
        return "".join(f"{line}\n" for line in self.old)

    @property
    def new_text(self) -> str:
        return "".join(f"{line}\n" for line in changed(self.old, self.changes))

    def converted(self, convert: Callable[[str], str]) -> "PatchHunk":
        return structs.replace(
            self,
            old=list(map(convert, self.old)),
            changes=[each._replace(new=list(map(convert, each.new))) for each in self.changes],
            anchors=tuple(map(convert, self.anchors)),
        )


class _Placed(Struct, frozen=True):
    start: int
    changes: list[Splice]
    is_loose: bool = False
    rival: LineMatch | None = None  # The rival is the next place that fits as well.


class FileHunks(Struct, frozen=True):
    """The hunks of one section of a patch. All quote the text as it was before any of them."""

    hunks: list[PatchHunk]

    def quotations(self) -> list[str]:
        return [hunk.old_text for hunk in self.hunks]

    def new_texts(self) -> list[str]:
        return [hunk.new_text for hunk in self.hunks]

    def converted(self, convert: Callable[[str], str]) -> "FileHunks":
        return FileHunks([hunk.converted(convert) for hunk in self.hunks])

    def apply(self, text: str) -> Edited:
        matcher, placed, cursor = Matcher(text), list[_Placed](), 0
        for number, hunk in enumerate(self.hunks, 1):
            try:
                placed.append(place := _place(matcher, hunk, cursor))
            except ToolError as error:
                raise ToolError(f"Hunk {number} {error}") from None
            if hunk.old:
                cursor = max([place.start + 1, *(change.last for change in place.changes)])
        _require_unique(placed)
        changes = sorted((c for place in placed for c in place.changes), key=lambda c: c[:2])
        for one, other in itertools.pairwise(changes):
            if other.first < one.last:
                raise ToolError(f"Two hunks change line {other.first + 1}. Make them one.")
        places = sum(bool(place.changes) for place in placed)
        line = changes[0].first + 1 if changes else 1
        return Edited(spliced(text, changes), places, line, any(place.is_loose for place in placed))


def _place(matcher: Matcher, hunk: PatchHunk, cursor: int) -> _Placed:
    """Find a hunk's place: after the previous hunk if it fits there, and otherwise anywhere."""
    end, anchor = len(matcher.lines), _find_anchor(matcher, hunk.anchors, cursor)
    if not hunk.old:
        at = end if anchor is None or hunk.is_at_end else anchor + 1
        return _Placed(at, [Splice(at, at, change.new) for change in hunk.changes])
    if hunk.is_at_end:
        matches = _find_at_end(matcher, hunk.old)
    elif anchor is None:
        matches = matcher.find(hunk.old, cursor, end) or matcher.find(hunk.old, 0, end)
    else:
        block = matcher.find(hunk.old, max(anchor + 1, cursor), matcher.block_end(anchor))
        matches = block or matcher.find(hunk.old, anchor, anchor + 1)
        if matches and not matches[0].is_loose:
            matches = matches[:1]  # With an anchor, the first match is meant.
        matches = matches or matcher.find(hunk.old, anchor, end)
    if not matches:
        where = "fits nowhere" if anchor is None else f"fits nowhere after line {anchor + 1}"
        if hunk.is_at_end:
            where = "does not fit the end of the file"
        nearest = nearest_match("\n".join(matcher.lines), hunk.old_text)
        raise ToolError(f"{where}. {nearest}")
    match, rival = matches[0], matches[1] if len(matches) > 1 else None
    changes = matcher.fitted(match, hunk.old, hunk.changes)
    return _Placed(match.start, changes, match.is_loose, rival)


def _find_anchor(matcher: Matcher, anchors: tuple[str, ...], cursor: int) -> int | None:
    """Return the line of the last anchor, or None if there are no anchors.

    An anchor may be only a part of its line, and may lie before an earlier hunk.
    """
    end, found = len(matcher.lines), None
    find_part = partial(matcher.find_loosely, starts_line=False, ends_line=False)
    ways: list[Callable[[list[str], int, int], list[LineMatch]]] = [matcher.find, find_part]
    for anchor in anchors:
        starts = (cursor, 0) if found is None else (found + 1,)
        for find, start in itertools.product(ways, starts):
            if matches := find([anchor], start, end):
                found = matches[0].start
                break
        else:
            raise ToolError(f"fits nowhere: the file has no line `{one_line(anchor, 200)}`.")
    return found


def _find_at_end(matcher: Matcher, old: list[str]) -> list[LineMatch]:
    """Return the match at the end of the file. Trailing blank lines need not be quoted."""
    filled, end = matcher.filled, len(matcher.lines)
    wanted = sum(1 for line in old if line.strip())
    start = max(end - len(old), 0)
    if exact := [m for m in matcher.find(old, start, end) if not m.is_loose]:
        return exact
    start = filled[-wanted] if 0 < wanted <= len(filled) else end
    return matcher.find(old, start, end)[:1]


def _require_unique(placed: list[_Placed]) -> None:
    """Raise AmbiguousEdit if a hunk fits twice.

    Hunks come in order, so a second match beyond the next hunk does not count.
    """
    for number, (place, following) in enumerate(itertools.zip_longest(placed, placed[1:]), 1):
        if place.rival and place.changes:
            if following and place.start < following.start <= place.rival.start:
                continue
            how = " but for white space or quotes" if place.is_loose else ""
            raise AmbiguousEdit(
                f"Hunk {number} fits more than one place{how} (lines {place.start + 1} and "
                f"{place.rival.start + 1}). Give more context, or name its function after @@."
            )
