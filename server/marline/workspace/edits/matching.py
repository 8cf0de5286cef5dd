"""Finding the lines that a model quotes: exactly, or but for white space and typography."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from marline.formats.patterns import lazy_pattern
from marline.workspace.text.diffs import Splice
from marline.workspace.text.line_endings import lines_of

from .copied_text import with_body, with_copied_text_kept
from .indentation import IndentStyle, Reindenter, block_end, style_of

_MAX_LOOSE_CHARS = 4_000_000
_MAX_MATCHES = 10
_TOKEN = lazy_pattern(r"\w+|\S")
_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛′", "'") | dict.fromkeys("“”„‟″", '"') | dict.fromkeys("‐‑‒–—―−", "-")
)


class LineMatch(NamedTuple):
    """The place where quoted lines were found. A loose match differs in spacing or typography.

    `rows` holds the line in the file for each quoted line; a blank one may have none. In a loose
    match, `head` is the text before the first token and `tail` the text after the last.
    """

    rows: list[range]
    is_loose: bool
    head: str = ""
    tail: str = ""

    @property
    def start(self) -> int:
        return self.rows[0].start


class _Rows:
    """Lines as one string, in which a run of them is found in linear time."""

    def __init__(self, rows: Sequence[str]) -> None:
        self.text = "\n".join(["", *rows, ""])
        self.starts = [0, *itertools.accumulate(len(row) + 1 for row in rows)]

    def find(self, wanted: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Yield the row and offset of each occurrence that begins in the rows `start` to `stop`."""
        at, end = self.starts[start], self.starts[stop] + len(wanted) - 1
        while (at := self.text.find(wanted, at, end)) >= 0:
            yield bisect.bisect(self.starts, at) - 1, at
            at += 1


class Matcher:
    """Finds quoted lines in a text. A search gives the first few matches that begin in a range."""

    def __init__(self, text: str) -> None:
        self.lines = lines_of(text.removeprefix("\ufeff"))
        self.block_end = cache(partial(block_end, self.lines))
        self._is_huge = len(text) > _MAX_LOOSE_CHARS

    def find(self, quoted: Sequence[str], start: int, stop: int) -> list[LineMatch]:
        """Return the matches of whole lines. Loose matches count only if there is no exact one."""
        found = self._exact.find("\n".join(["", *quoted, ""]), start, stop)
        exact = [
            LineMatch([range(n, n + 1) for n in range(row, row + len(quoted))], False)
            for row, _ in itertools.islice(found, _MAX_MATCHES)
        ]
        return exact or self.find_loosely(quoted, start, stop)

    def find_loosely(
        self,
        quoted: Sequence[str],
        start: int,
        stop: int,
        starts_line: bool = True,
        ends_line: bool = True,
    ) -> list[LineMatch]:
        """Return the places that have the same tokens on the same lines, ignoring blank lines."""
        keys = [_key(line) for line in quoted if line.strip()]
        if self._is_huge or not keys:
            return []
        wanted = ("\n" if starts_line else "") + "\n".join(keys) + ("\n" if ends_line else "")
        first, last = (bisect.bisect_left(self.filled, number) for number in (start, stop))
        rows, matches = self._loose, []
        for row, at in itertools.islice(rows.find(wanted, first, last), _MAX_MATCHES):
            numbers = self.filled[row : row + len(keys)]
            top, bottom = self.lines[numbers[0]], self.lines[numbers[-1]]
            # A key has a space before each token, and one at its end.
            skipped = rows.text.count(" ", rows.starts[row], at)
            taken = rows.text.count(" ", rows.starts[row + len(keys) - 1], at + len(wanted)) - 1
            head = top[: _token(top, skipped).start()]
            tail = bottom[_token(bottom, taken - 1).end() :]
            matches.append(LineMatch(self._rows_of(quoted, numbers), True, head, tail))
        return matches

    def lines_at(self, match: LineMatch) -> list[str]:
        return [self.lines[row.start] if row else "" for row in match.rows]

    def fitted(
        self, match: LineMatch, old: Sequence[str], changes: Sequence[Splice]
    ) -> list[Splice]:
        """Turn changes to the quoted lines into changes to the file, in its spacing and quotes."""
        if not match.is_loose:
            return [Splice(match.start + c.first, match.start + c.last, c.new) for c in changes]
        found = self.lines_at(match)
        reindenter = Reindenter(old, changed(old, changes), found, self._style)
        removed = {
            old[number].lstrip(): found[number].lstrip()
            for change in changes
            for number in range(change.first, change.last)
            if old[number].strip()
        }
        rows, fitted = match.rows, []
        for first, last, new in changes:
            stop = rows[last - 1].stop if last else match.start
            start = rows[first].start if first < last else stop
            nears = (min(n, max(first, last - 1)) for n in itertools.count(first))
            lines = list(map(reindenter.fit, new, nears))
            lines = with_copied_text_kept(lines, old[first:last], self.lines[start:stop])
            replaced = {line.lstrip() for line in old[first:last]}
            for number, body in enumerate(map(str.lstrip, new)):
                if body in removed and body not in replaced:  # The line was moved here.
                    lines[number] = with_body(lines[number], removed[body])
            fitted.append(Splice(start, stop, lines))
        return fitted

    @cached_property
    def _style(self) -> IndentStyle:
        return style_of(self.lines)

    @cached_property
    def _exact(self) -> _Rows:
        return _Rows(self.lines)

    @cached_property
    def filled(self) -> list[int]:
        """The numbers of the lines that are not blank."""
        return [number for number, line in enumerate(self.lines) if line.strip()]

    @cached_property
    def _loose(self) -> _Rows:
        return _Rows([_key(self.lines[number]) for number in self.filled])

    def _rows_of(self, quoted: Sequence[str], filled: list[int]) -> list[range]:
        def is_blank(number: int) -> bool:
            return 0 <= number < len(self.lines) and not self.lines[number].strip()

        at, numbers, rows = filled[0], iter(filled), []
        for _ in itertools.takewhile(lambda line: not line.strip(), quoted):
            if is_blank(at - 1):
                at -= 1
        for line in quoted:
            if line.strip():
                at = next(numbers)
            rows.append(range(at, at + 1 if line.strip() or is_blank(at) else at))
            at = rows[-1].stop
        return rows


def changed(old: Sequence[str], changes: Sequence[Splice]) -> list[str]:
    """Return the lines that result from applying `changes`, which must be in order."""
    new: list[str] = []
    done = 0
    for change in changes:
        new += [*old[done : change.first], *change.new]
        done = change.last
    return [*new, *old[done:]]


def _key(line: str) -> str:
    return f" {' '.join(_TOKEN.findall(line.translate(_PLAIN)))} "


def _token(line: str, number: int) -> re.Match[str]:
    return next(itertools.islice(_TOKEN.finditer(line), number, None))
