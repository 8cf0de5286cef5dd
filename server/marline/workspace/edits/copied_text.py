"""Keeping the file's own spacing, quotes and dashes in text that a model misquoted and copied."""

from collections.abc import Sequence
from typing import NamedTuple

from marline.formats.patterns import lazy_pattern
from marline.workspace.text.diffs import splices

_SPACED_TOKEN = lazy_pattern(r"([^\S\n]*)(\w+|\S|\n)")
_WORD = lazy_pattern(r"\w")
_LINE_END = "\n"


class _Token(NamedTuple):
    gap: str  # This white space comes before the token.
    text: str


def with_copied_text_kept(new: list[str], old: Sequence[str], found: Sequence[str]) -> list[str]:
    """Return `new`, with the file's spelling wherever the model only copied its quotation.

    `new` replaces the lines `found`, which the model quoted as `old`. Indentation is not changed.
    """
    quoted, actual, written = map(_tokens, (old, found, new))
    if quoted == actual:
        return new
    places, result = _places(quoted, written), written.copy()
    for number, place in places.items():
        if written[place].text == quoted[number].text:
            result[place] = result[place]._replace(text=actual[number].text)
    for number, (misquoted, own) in enumerate(zip(quoted, actual, strict=True)):
        if misquoted.gap != own.gap:
            at = _place_of_gap(number, misquoted, own.gap, places, written)
            if at is not None:
                result[at] = result[at]._replace(gap=own.gap)
    bodies = iter("".join(gap + text for gap, text in result).split(_LINE_END))
    return [with_body(line, next(bodies)) if line.strip() else line for line in new]


def with_body(line: str, body: str) -> str:
    """Return the line's indentation, followed by `body`."""
    return line.removesuffix(line.lstrip()) + body


def _tokens(lines: Sequence[str]) -> list[_Token]:
    """Return the tokens, without indentation and blank lines. A line end is a token too."""
    text = "".join(line.lstrip() + _LINE_END for line in lines if line.strip())
    return [_Token(*groups) for groups in _SPACED_TOKEN.findall(text)]


def _places(quoted: list[_Token], written: list[_Token]) -> dict[int, int]:
    """Map each quoted token's index to its index in `written`. A replaced word keeps its place."""
    old, new = [token.text for token in quoted], [token.text for token in written]
    places: dict[int, int] = {}
    done = shift = 0
    for first, last, added in splices(old, new):
        places.update((number, number + shift) for number in range(done, first))
        if len(added) == last - first:
            for number, text in enumerate(added, first):
                if _WORD.match(text) and _WORD.match(old[number]):
                    places[number] = number + shift
        done, shift = last, shift + len(added) - (last - first)
    places.update((number, number + shift) for number in range(done, len(old)))
    return places


def _place_of_gap(
    number: int, quoted: _Token, own_gap: str, places: dict[int, int], written: list[_Token]
) -> int | None:
    """Return the index of the written token that has the copy of this quoted token's gap."""
    by_next = places.get(number)
    by_previous = places[number - 1] + 1 if number - 1 in places else None
    ends_line = quoted.text == _LINE_END
    if by_next != by_previous and not ends_line and not (quoted.gap and own_gap):
        return None  # Next to a new token, the gap could join two words or split an operator.
    for place in (by_previous, by_next) if ends_line else (by_next, by_previous):
        if not place or place == len(written) or written[place].gap != quoted.gap:
            continue
        previous = written[place - 1].text
        is_continued = ends_line and previous == "\\" and place != by_previous
        is_alike = (written[place].text == _LINE_END) == ends_line
        if is_alike and previous != _LINE_END and not is_continued:
            return place
    return None
