"""Telling a formatter's changes from a person's, by what they leave the same.

An editor does not say who made a change, and a formatter can run before a save, after it, or in a
terminal. What all formatters have in common is that they keep the words and operators in order.
They change only white space, line breaks, quotes, commas, semicolons, redundant parentheses and
the spelling of literals.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from marline.formats.patterns import lazy_pattern

from .diffs import Splice, splices
from .line_endings import lines_of, spliced

_TOKEN = lazy_pattern(r"""\w+|\(\)|[^\w\s,;()\\'"`]""")
_FLOAT = lazy_pattern(
    r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?(?![\w.])", re.ASCII
)
_STRING_PREFIX = lazy_pattern(r"""(?<![\w'"\\])[uUrRbBfF]{1,2}(?=['"].*['"])""")
_STRING = lazy_pattern(r"""(?<!\w)[a-zA-Z]{0,2}("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')""")
# These parentheses change what an expression means, as in `a * (b + c)` or `(a or b) and c`.
_BINDING = [
    lazy_pattern(rf"{strong}\s*{group}|(?<![\w)\]]){group}\s*{strong}")
    for strong, weak in ((r"[*/]", r"[\w\]]\s*[-+]"), (r"(?:\band\b|&&)", r"(?:\bor\b|\|\|)"))
    for group in [rf"\([^()]{{0,200}}{weak}[^()]{{0,200}}\)"]
]


class Block(NamedTuple):
    """A change that replaces the old lines from `first` up to `last` with `new`."""

    first: int
    last: int
    new: Sequence[str]
    is_formatting: bool


def tokens_of(line: str) -> tuple[str, ...]:
    """Return the parts of a line that a formatter keeps, with one spelling for each literal."""
    line = _FLOAT.sub(lambda number: repr(float(number[0])), line)
    line = _STRING_PREFIX.sub(lambda prefix: "".join(sorted(prefix[0].lower().strip("u"))), line)
    return tuple(t.lower() if t[0].isdigit() else t for t in _TOKEN.findall(line))


def is_only_reformatted(old: str, new: str) -> bool:
    return tokens_of(old) == tokens_of(new)


def with_formatting_of(new: str, old: str) -> str:
    """Return `old` with those of the changes in `new` that are only formatting."""
    lines = lines_of(old)
    changes = (
        Splice(first + block.first, first + block.last, block.new)
        for first, last, changed in splices(lines, lines_of(new))
        for block in blocks(lines[first:last], changed)
        if block.is_formatting
    )
    return spliced(old, changes)


def blocks(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    """Split the change from `old` to `new` into the smallest blocks that are only formatting.

    The blocks are in order, and with those that are not formatting they cover both sides.
    """
    before, after = _Lines(old), _Lines(new)
    found: list[Block] = []
    old_done = new_done = 0
    for (first, last), (start, end) in _matching_lines(before, after):
        if first > old_done or start > new_done:
            found.append(_between(old_done, old[old_done:first], new[new_done:start]))
        found.append(
            Block(first, last, new[start:end], _means_same(old[first:last], new[start:end]))
        )
        old_done, new_done = last, end
    if old_done < len(old) or new_done < len(new):
        found.append(_between(old_done, old[old_done:], new[new_done:]))
    return found


def meaning_of(line: str) -> tuple[str, ...]:
    """Return a line's tokens, with the punctuation in it that no formatter touches."""
    in_strings = re.findall(r"[,;()]", "".join(_STRING.findall(line)))
    return *tokens_of(line), *in_strings, *(str(len(p.findall(line))) for p in _BINDING)


def _means_same(old: Sequence[str], new: Sequence[str]) -> bool:
    """Lines that were wrapped or joined gain and lose parentheses, so only single ones differ."""
    return len(old) > 1 or len(new) > 1 or meaning_of(old[0]) == meaning_of(new[0])


class _Lines:
    """Lines as one sequence of tokens, with the places where lines start and end in it."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.tokens: list[str] = []
        self.starts: dict[int, int] = {}
        self.ends: dict[int, int] = {}
        for number, line in enumerate(lines):
            if tokens := tokens_of(line):
                self.starts[len(self.tokens)] = number
                self.tokens += tokens
            if line.strip() and self.ends.get(len(self.tokens), number) == number:
                self.ends[len(self.tokens)] = number + 1  # A lone `)` ends the line before it.


def _matching_lines(old: _Lines, new: _Lines) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Yield the ranges of old and new lines that hold the same tokens."""
    done = shift = 0
    for first, last, inserted in [*splices(old.tokens, new.tokens), (len(old.tokens), 0, ())]:
        starts = [n for n in range(done, first) if n in old.starts and n + shift in new.starts]
        is_line_end = first in old.ends and first + shift in new.ends
        for start, end in itertools.pairwise([*starts, first] if is_line_end else starts):
            yield (
                (old.starts[start], old.ends[end]),
                (new.starts[start + shift], new.ends[end + shift]),
            )
        done, shift = last, shift + len(inserted) - (last - first)


def _between(first: int, old: Sequence[str], new: Sequence[str]) -> Block:
    has_tokens = any(_TOKEN.search(line) for line in (*old, *new))
    return Block(first, first + len(old), new, is_formatting=not has_tokens)
