"""What differs between two texts: by lines, and within those to the word."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from marline.formats.patterns import lazy_pattern

_MAX_COMPARED_PAIRS = 250_000  # Beyond this, a region with no unique line is one change.
_STEP_CHARS = (2**16, 2**8, 1)  # Long texts are compared in blocks of these sizes, in turn.
_WORD = lazy_pattern(r"\w+|\r\n|.", re.DOTALL)


class Splice(NamedTuple):
    """A change that replaces the old lines from `first` up to `last` with `new`."""

    first: int
    last: int
    new: Sequence[str]


class Edit(NamedTuple):
    """A change that replaces the characters from `start` up to `end`, within a splice of lines."""

    start: int
    end: int
    text: str
    lines: Splice


def split_lines(text: str) -> list[str]:
    """Return the lines of a text, each with its line end."""
    *lines, rest = text.split("\n")
    return [line + "\n" for line in lines] + ([rest] if rest else [])


def common_ends(before: Sequence[str], after: Sequence[str]) -> tuple[int, int]:
    """Return how many items the two share at the start, and how many more at the end."""
    most = min(len(before), len(after))
    head = next((n for n in range(most) if before[n] != after[n]), most)
    tail = next((n for n in range(most - head) if before[-1 - n] != after[-1 - n]), most - head)
    return head, tail


def common_characters(before: str, after: str) -> tuple[int, int]:
    """Return what `common_ends` does for two long texts, which are compared in blocks."""
    most, head, tail = min(len(before), len(after)), 0, 0
    for step in _STEP_CHARS:
        while head + step <= most and after.startswith(before[head : head + step], head):
            head += step
    for step in _STEP_CHARS:
        while head + tail + step <= most and after.endswith(
            before[-tail - step : len(before) - tail], 0, len(after) - tail
        ):
            tail += step
    return head, tail


def splices(old: Sequence[str], new: Sequence[str]) -> list[Splice]:
    """Return the changes from `old` to `new`, in order.

    This is a patience diff: lines that occur once on each side cut the rest into small pieces.
    """
    found: list[Splice] = []
    pending = [(0, old, new)]
    while pending:
        start, before, after = pending.pop()
        head, tail = common_ends(before, after)
        start += head
        before, after = before[head : len(before) - tail], after[head : len(after) - tail]
        if anchors := _anchors(before, after):
            bounds = [(-1, -1), *anchors, (len(before), len(after))]
            pending += [
                (start + i + 1, before[i + 1 : k], after[j + 1 : m])
                for (i, j), (k, m) in itertools.pairwise(bounds)
                if k > i + 1 or m > j + 1
            ]
        elif 1 < len(before) * len(after) <= _MAX_COMPARED_PAIRS:
            steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
            changed = (step[1:] for step in steps if step[0] != "equal")
            found += (Splice(start + i, start + k, after[j:m]) for i, k, j, m in changed)
        elif before or after:
            found.append(Splice(start, start + len(before), after))
    return sorted(found, key=lambda splice: splice[:2])


def paragraph_splices(old: Sequence[str], new: Sequence[str]) -> list[Splice]:
    """Return `splices`, with each added or removed block ending at a blank line where it can.

    Functions start and end alike, so a new one may otherwise take its neighbour's `}` or `/**`.
    """
    found = splices(old, new)
    for number, (first, last, added) in enumerate(found):
        if added and first < last:
            continue
        low = min(found[number - 1].last + 1, first) if number else 0
        high = found[number + 1].first - 1 if number + 1 < len(found) else len(old)
        block = added or old[first:last]
        around = [*old[low:first], *block, *old[last:high]]
        at = _paragraph_start(around, first - low, len(block))
        found[number] = Splice(low + at, low + at + last - first, around[at : at + len(added)])
    return found


def edits(before: str, after: str) -> list[Edit]:
    """Return the changes between two texts, each narrowed to the words that differ."""
    old = split_lines(before)
    offsets = [0, *itertools.accumulate(map(len, old))]
    found = []
    for splice in splices(old, split_lines(after)):
        start, end, text = offsets[splice.first], offsets[splice.last], "".join(splice.new)
        if start < end and text:
            gone, come = _WORD.findall(before[start:end]), _WORD.findall(text)
            head, tail = common_ends(gone, come)
            kept_head = len("".join(gone[:head]))
            kept_tail = len("".join(gone[len(gone) - tail :]))
            start, end = start + kept_head, end - kept_tail
            text = text[kept_head : len(text) - kept_tail]
        found.append(Edit(start, end, text, splice))
    return found


def distance(before: str, after: str) -> int:
    """Return how many characters the edits between two texts remove and add."""
    return sum(edit.end - edit.start + len(edit.text) for edit in edits(before, after))


def shown_diff(before: str, after: str) -> str:
    """Return a diff for a reader. Lines are numbered as in `after`."""
    old = split_lines(before)
    rows, shift = [], 0
    for first, last, new in splices(old, split_lines(after)):
        rows.append(f"@@ line {first + shift + 1}")
        rows += ("-" + line.rstrip("\r\n") for line in old[first:last])
        rows += ("+" + line.rstrip("\r\n") for line in new)
        shift += len(new) - (last - first)
    return "\n".join(rows)


def _paragraph_start(lines: Sequence[str], start: int, size: int) -> int:
    """Return the best start for a block, among those that leave the same lines without it."""
    top = bottom = start
    while top and lines[top - 1] == lines[top + size - 1]:
        top -= 1
    while bottom + size < len(lines) and lines[bottom] == lines[bottom + size]:
        bottom += 1
    starts = range(bottom, top - 1, -1)
    return next((n for edge in (size - 1, 0) for n in starts if not lines[n + edge].strip()), start)


def _anchors(before: Sequence[str], after: Sequence[str]) -> list[tuple[int, int]]:
    """Return the positions of the longest run of unique lines that both sides have in order."""
    here, there = Counter(before), Counter(after)
    places = {line: n for n, line in enumerate(after) if here[line] == there[line] == 1}
    pairs = [(n, places[line]) for n, line in enumerate(before) if line in places]
    ends: list[int] = []  # Entry n is the lowest last pair of any run of length n + 1.
    earlier: list[int | None] = []
    for number, (_, place) in enumerate(pairs):
        length = bisect.bisect(ends, place, key=lambda end: pairs[end][1])
        earlier.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [number]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append(pairs[last])
        last = earlier[last]
    return run[::-1]
