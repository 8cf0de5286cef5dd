"""Giving lines that a model wrote the indentation that their file uses."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from marline.formats.patterns import lazy_pattern

_TAB_WIDTH = 4
_SAMPLED_LINES = 2000

_OPENS_BLOCK = lazy_pattern(r"(?!\s*+(#|//|\*|case\b)).*([:{\[(]|\bthen|\bdo)\s*$")
_CLOSES_BLOCK = lazy_pattern(
    r"\s*([)\]}]|</|#(if|el|endif|define)|(else|elif|except|finally|end|fi|done|esac)\b)"
)
_LEAVES_BLOCK = lazy_pattern(r"(return|raise|throw|break|continue|pass)\b")
_LONG_STRING_MARKS = ('"""', "'''", "`", "<<")


class IndentStyle(NamedTuple):
    step: int | None  # The step is measured in columns.
    character: str | None


def style_of(lines: Sequence[str]) -> IndentStyle:
    sample = lines[:_SAMPLED_LINES]
    return IndentStyle(_step(sample), _usual_character(sample))


def indentation_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\xa0"))]


def depth_of(line: str) -> int:
    """Return the width of a line's indentation, in columns."""
    return len(indentation_of(line).expandtabs(_TAB_WIDTH))


def block_end(lines: Sequence[str], opening: int) -> int:
    """Return the number of the first line after the block that the line `opening` opens."""
    depth = depth_of(lines[opening])
    for number in range(opening + 1, len(lines)):
        line = lines[number]
        if line.strip() and depth_of(line) <= depth and not _CLOSES_BLOCK.match(line):
            return number
    return len(lines)


def is_relative(new: Sequence[str], depth: int, next_depth: int) -> bool:
    """Return whether the model indented `new` as if its place in the file had no indentation.

    The alternative is that only the first line lacks its indentation. The place is `depth` columns
    deep, and the line after it is `next_depth` deep.
    """
    later = [line for line in new[1:] if line.strip()]
    if depth_of(new[0]) or not later:
        return False
    second = later[0]
    if _OPENS_BLOCK.match(new[0]) and not _CLOSES_BLOCK.match(second):
        return depth_of(second) <= depth
    indented = list(itertools.takewhile(depth_of, later))
    if len(indented) == len(later) or depth_of(second) == depth:
        return False
    above = "\n".join([new[0], *indented])
    is_in_string = any(above.count(mark) % 2 for mark in _LONG_STRING_MARKS)
    if is_in_string or _LEAVES_BLOCK.match(new[0]) or _CLOSES_BLOCK.match(second):
        return False
    # At the end of a block, what follows a blank line is more likely meant to stand outside it.
    return next_depth >= depth or (second == new[1] and not indented)


class Reindenter:
    """Indents `new` lines for a file, by comparing the quoted `old` lines with those `found`."""

    def __init__(
        self, old: Sequence[str], new: Sequence[str], found: Sequence[str], file: IndentStyle
    ) -> None:
        self._found = found
        # For each depth that the model used, the numbers of the old lines that have it.
        self._quoted: dict[int, list[int]] = {}
        for number, line in enumerate(old):
            if line.strip():
                self._quoted.setdefault(depth_of(line), []).append(number)
        for depth, numbers in list(self._quoted.items()):
            # A line of context that lacks its leading space seems one column short.
            if depth % 2 and depth_of(found[numbers[0]]) == depth + 1:
                self._quoted.setdefault(depth + 1, numbers)
        own_step, file_step = _step(old) or _step(new), _step(found) or file.step
        are_deep_alike = any(map(depth_of, old)) and all(
            depth_of(one) == depth_of(other) for one, other in zip(old, found, strict=True) if one
        )
        self._step = own_step or _TAB_WIDTH
        self._scale = file_step / own_step if own_step and file_step and not are_deep_alike else 1
        self._unit = _usual_character(found) or file.character

    def fit(self, line: str, near: int) -> str:
        """Return a new line with the file's indentation. It goes at or before old line `near`."""
        if not line.strip():
            return line
        depth, text = depth_of(line), line.removeprefix(indentation_of(line))
        if numbers := self._quoted.get(depth):
            nearest = numbers[min(bisect.bisect_left(numbers, near), len(numbers) - 1)]
            return indentation_of(self._found[nearest]) + text
        base = min(self._quoted, key=lambda d: ((depth - d) % self._step > 0, abs(depth - d), -d))
        found = self._found[self._quoted[base][0]]
        columns = max(depth_of(found) + round((depth - base) * self._scale), 0)
        unit = self._unit or line[0]
        if columns == depth and line.startswith(unit):
            return line
        tabs, spaces = divmod(columns, _TAB_WIDTH) if unit == "\t" else (0, columns)
        return "\t" * tabs + " " * spaces + text


def _step(lines: Iterable[str]) -> int | None:
    """Return the most common width of one level of indentation, in columns."""
    steps: Counter[int] = Counter()
    for above, line in itertools.pairwise(line for line in lines if line.strip()):
        change = depth_of(line) - depth_of(above)
        if abs(change) in (2, 4) or (change in (3, 8) and _OPENS_BLOCK.match(above)):
            steps[abs(change)] += 1
    return min(steps, key=lambda step: (-steps[step], step), default=None)


def _usual_character(lines: Iterable[str]) -> str | None:
    counts = Counter(line[0] for line in lines if line.startswith(("\t", "  ")) and line.strip())
    return counts.most_common(1)[0][0] if counts else None
