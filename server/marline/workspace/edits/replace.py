"""Replacing a piece of text, or saying why that cannot be done."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, Protocol

from msgspec import Struct

from marline.domain.errors import ToolError
from marline.workspace.text.blocks import blocks, find
from marline.workspace.text.diffs import splices
from marline.workspace.text.line_endings import (
    carry_ends,
    join_ends,
    spliced,
    split_ends,
    terminated,
    usual_end,
)

from .indentation import Reindenter, depth_of, indentation_of, is_relative, style_of
from .matching import LineMatch, Matcher
from .near_lines import nearest_match

_NEXT_LINE = re.compile(r"\n([ \t]*+\S)")


class PointlessEdit(ToolError):
    """An edit that is wrong whatever the file holds."""


class AmbiguousEdit(ToolError):
    """An edit that fits more than one place."""


class Edited(NamedTuple):
    """A text after an edit, with the number of places that the edit changed.

    `line` is the line of the first place. `is_loose` says that the model's white space or quotes
    were not the file's.
    """

    text: str
    places: int
    line: int
    is_loose: bool = False


class TextEdit(Protocol):
    """A change that finds its place by quoting the text."""

    def quotations(self) -> list[str]: ...

    def new_texts(self) -> list[str]: ...

    def converted(self, convert: Callable[[str], str]) -> "TextEdit":
        """Return the same edit, with each of its texts passed through `convert`."""

    def apply(self, text: str) -> Edited:
        """Return the edited text, or raise ToolError."""


class Replacement(Struct, frozen=True, forbid_unknown_fields=True):
    """An edit that replaces one quoted piece of text, or every occurrence of it."""

    old_text: str
    new_text: str
    replace_all: bool = False

    def quotations(self) -> list[str]:
        return [self.old_text]

    def new_texts(self) -> list[str]:
        return [self.new_text]

    def converted(self, convert: Callable[[str], str]) -> "Replacement":
        return Replacement(convert(self.old_text), convert(self.new_text), self.replace_all)

    def apply(self, text: str) -> Edited:
        return replace(text, self.old_text, self.new_text, self.replace_all)


def replace(text: str, old: str, new: str, replace_all: bool = False) -> Edited:
    """Replace `old` with `new`, keeping the file's line ends. Raises ToolError.

    If `old` is not in the text exactly, one loose match is accepted.
    """
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old:
        raise PointlessEdit("old_text is empty. Give the text to replace, or use write_file.")
    if old == new:
        raise PointlessEdit("old_text and new_text are the same, so there is nothing to change.")
    flat, ends = split_ends(text) if "\r" in text else (text, [])  # LF needs no list of ends.
    if (first := find(flat, old)) < 0:
        return _replace_loosely(text, old, new)
    if not replace_all:
        _require_unique(flat, old, first)
    usual, spanned = usual_end(ends), old.count("\n")
    pieces: list[str] = []
    new_ends: list[str] = []
    lines: list[int] = []
    done = taken = 0
    is_loose = False
    for start, end, fitted in _occurrences(flat, old, new, first):
        kept = blocks(flat, done, start)
        line = taken + sum(block.count("\n") for block in kept)
        lines.append(line + 1)
        pieces += *kept, fitted
        new_ends += ends[taken:line] + carry_ends(old, ends[line : line + spanned], fitted, usual)
        is_loose |= fitted != flat[start : end - len(old)] + new
        done, taken = end, line + spanned
    pieces += blocks(flat, done, len(flat))
    replaced = join_ends("".join(pieces), new_ends + ends[taken:])
    return Edited(replaced, len(lines), lines[0], is_loose)


def has_same_lines(base: str, text: str, old: str) -> bool:
    """Return whether `old` is in `text` once, on the same whole lines as in `base`."""
    base, text, old = "\n" + terminated(base), "\n" + terminated(text), old.replace("\r\n", "\n")
    start = base.find(old, 1)
    lines = base[base.rfind("\n", 0, start) : base.find("\n", start + len(old) - 1) + 1]
    return start > 0 and text.find(old, 1) == text.rfind(old, 1) and lines in text


def _require_unique(flat: str, old: str, first: int) -> None:
    starts = [first]
    while len(starts) < 10 and (at := find(flat, old, starts[-1] + 1)) >= 0:
        starts.append(at)
    if len(starts) > 1:
        lines = ", ".join(str(flat.count("\n", 0, start) + 1) for start in starts)
        raise AmbiguousEdit(
            f"old_text is in the file {max(flat.count(old), len(starts))} times (lines {lines}). "
            "Add neighbouring lines to single one out, or set replace_all."
        )


def _occurrences(flat: str, old: str, new: str, first: int) -> Iterator[tuple[int, int, str]]:
    """Yield the start and end of each occurrence of `old`, and the text that replaces it."""
    fitted = cache(lambda head, next_depth: _after_indentation(head, old, new, next_depth, flat))
    start, done = first, 0
    while start >= 0:
        end = start + len(old)
        line_start = max(flat.rfind("\n", done, start) + 1, done)
        head = flat[line_start:start]
        if head and head == indentation_of(head) and flat[line_start - 1 : line_start] in "\n":
            following = _NEXT_LINE.search(flat, end - 1)
            yield line_start, end, fitted(head, depth_of(following[1]) if following else 0)
        else:
            yield start, end, new
        start, done = find(flat, old, end), end


def _after_indentation(head: str, old: str, new: str, next_depth: int, flat: str) -> str:
    """Return what replaces `head + old`, where `head` is indentation that was not quoted."""
    (first, *others), lines = old.split("\n"), new.split("\n")
    if not first.strip():
        return head + new
    if not new and old.endswith("\n"):
        return ""  # Otherwise the head would add to the next line's indentation.
    if any(map(str.strip, others)) or not any(map(str.strip, lines[1:])):
        return head + new
    if indentation_of(first) or is_relative(lines, depth_of(head), next_depth):
        reindenter = Reindenter([first], lines, [head + first], style_of(flat.split("\n")))
        return "\n".join(reindenter.fit(line, 0) for line in lines)
    return new if indentation_of(new) == head else head + new


def _replace_loosely(text: str, old: str, new: str) -> Edited:
    matcher, before, after = Matcher(text), old.split("\n"), new.split("\n")
    starts_line = depth_of(old) > 1 or not before[0].strip()
    ends_line = not before[-1].strip()
    # A line end at either side of the quotation only marks where its lines start or end.
    for side in (0, -1):
        if before and not before[side].strip():
            del before[side]
            if after and not after[side].strip():
                del after[side]
    matches = matcher.find_loosely(before, 0, len(matcher.lines), starts_line, ends_line)
    if not matches:
        raise ToolError(f"old_text is not in the file. {nearest_match(split_ends(text)[0], old)}")
    if len(matches) > 1:
        lines = ", ".join(str(match.start + 1) for match in matches)
        raise AmbiguousEdit(
            "old_text is not in the file as given, and fits more than one place but for white "
            f"space or quotes (lines {lines}). Copy it exactly, with neighbouring lines."
        )
    [match] = matches
    head = match.head if match.head.strip() else _left_out(matcher, match, before, after)
    before, after = _as_whole_lines(head, before, after, "" if ends_line else match.tail)
    replaced = spliced(text, matcher.fitted(match, before, splices(before, after)))
    if replaced == text:
        raise ToolError(f"Line {match.start + 1} already reads as new_text, but for white space.")
    return Edited(replaced, 1, match.start + 1, True)


def _left_out(matcher: Matcher, match: LineMatch, old: list[str], new: list[str]) -> str:
    """Return the first line's indentation, if that is the only one that the model left out."""
    if depth_of(old[0]) or not old[0].strip() or not new:
        return ""
    pairs = [pair for pair in zip(old, matcher.lines_at(match), strict=True) if pair[0].strip()]
    if len(pairs) > 1:
        is_absolute = all(depth_of(quoted) == depth_of(found) for quoted, found in pairs[1:])
    else:
        following = next(filter(str.strip, matcher.lines[match.rows[-1].stop :]), "")
        is_absolute = not is_relative(new, depth_of(match.head), depth_of(following))
    return match.head if is_absolute else ""


def _as_whole_lines(
    head: str, old: list[str], new: list[str], tail: str
) -> tuple[list[str], list[str]]:
    """Extend `old` and `new` to whole lines. `head` and `tail` bring the file's own spacing."""
    before, after = "\n".join(old), "\n".join(new)
    if head:
        after = after.removeprefix(indentation_of(before))
        is_indented_already = head.isspace() and depth_of(after) == depth_of(head)
        before, after = head + before.lstrip(), after if is_indented_already else head + after
    if tail:
        spacing = before[len(before.rstrip()) :]
        before, after = before.rstrip() + tail, after.removesuffix(spacing) + tail
    return before.split("\n"), after.split("\n") if new or after else []
