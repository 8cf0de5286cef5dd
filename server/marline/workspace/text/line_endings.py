"""Line ends. The model works in LF, and each line of a file keeps the end that it had."""

import re
from collections.abc import Iterable, Iterator

from .blocks import BLOCK_CHARS
from .diffs import Splice, splices


def split_ends(text: str) -> tuple[str, list[str]]:
    """Return the text with LF ends, and the ends that it had. A bare CR counts only with no LF."""
    if "\r" not in text:
        return text, ["\n"] * text.count("\n")
    if "\n" not in text:
        return text.replace("\r", "\n"), ["\r"] * text.count("\r")
    flat = text.replace("\r\n", "\n")
    if (count := len(text) - len(flat)) == flat.count("\n"):
        return flat, ["\r\n"] * count
    return flat, re.findall(r"\r\n|\n", text)


def to_lf(text: str) -> str:
    return split_ends(text)[0] if "\r" in text else text


def lines_of(text: str) -> list[str]:
    """Return the lines without ends. Unlike `splitlines`, a form feed or U+2028 ends no line."""
    return to_lf(text).removesuffix("\n").split("\n") if text else []


def line_window(text: str, skipped: int, count: int) -> tuple[list[str], int]:
    """Return `count` lines after the first `skipped`, and the total number of lines.

    The text is split in blocks, since splitting a huge one whole would stall other threads.
    """
    wanted: list[str] = []
    text, total, start = to_lf(text), 0, 0
    while start < len(text):
        end = text.find("\n", start + BLOCK_CHARS) + 1 or len(text)
        lines = text.count("\n", start, end - 1) + 1
        if total + lines > skipped and len(wanted) < count:
            block = text[start:end].removesuffix("\n").split("\n")
            wanted += block[max(skipped - total, 0) :][: count - len(wanted)]
        total, start = total + lines, end
    return wanted, total


def join_ends(flat: str, ends: list[str]) -> str:
    if len(set(ends)) <= 1:
        return flat.replace("\n", ends[0]) if ends and ends[0] != "\n" else flat
    return "".join(line + end for line, end in zip(flat.split("\n"), [*ends, ""], strict=True))


def usual_end(ends: list[str]) -> str:
    return max(dict.fromkeys(ends), key=ends.count, default="\n")


def carry_ends(old: str, old_ends: list[str], new: str, usual: str) -> list[str]:
    """Return ends for the lines of `new`. A line that stays or changes in place keeps its own."""
    before, after = old.split("\n")[:-1], new.split("\n")[:-1]
    ends = [usual] * len(after)
    if any(end != usual for end in old_ends):
        for old_line, new_line in _corresponding(before, after):
            ends[new_line] = old_ends[old_line]
    return ends


def with_ends_of(old_text: str, new_text: str) -> str:
    """Return `new_text` with the line ends of `old_text`."""
    old, ends = split_ends(old_text)
    if not ends:
        return new_text
    new = new_text.replace("\r\n", "\n")
    return join_ends(new, carry_ends(old, ends, new, usual_end(ends)))


def spliced(text: str, changes: Iterable[Splice]) -> str:
    """Apply changes that are in order, and whose lines have no ends.

    A BOM stays, and a last line that had no end gets none.
    """
    body = text.removeprefix("\ufeff")
    ends = split_ends(body)[1]
    usual = usual_end(ends)
    old = list(zip(lines_of(body), [*ends, usual], strict=False))
    rows: list[tuple[str, str]] = []
    done = 0
    for first, last, new in changes:
        rows += old[done:first]
        rows += ((line, old[n][1] if n < last else usual) for n, line in enumerate(new, first))
        done = last
    rows += old[done:]
    if rows and is_unterminated(body):
        rows[-1] = rows[-1][0], ""
    return text[: len(text) - len(body)] + "".join(line + end for line, end in rows)


def normalised(text: str) -> str:
    """Return the text without a BOM, with LF ends, and without a last line end.

    Editors alter all three by themselves, so a difference in them is not a change.
    """
    return to_lf(text.removeprefix("\ufeff")).removesuffix("\n")


def is_same_text(one: str, other: str) -> bool:
    """Return whether two texts are equal once they are normalised."""
    return normalised(one) == normalised(other)


def is_unterminated(text: str) -> bool:
    """Return whether the last line lacks a line end."""
    return text[-1:] not in ("", "\n", "\r")


def terminated(text: str) -> str:
    """Return the text with LF ends, and one after the last line."""
    text = to_lf(text)
    return text if text[-1:] in ("", "\n") else text + "\n"


def _corresponding(before: list[str], after: list[str]) -> Iterator[tuple[int, int]]:
    done = shift = 0
    for first, last, new in [*splices(before, after), (len(before), len(before), ())]:
        yield from ((n, n + shift) for n in range(done, first + min(last - first, len(new))))
        done, shift = last, shift + len(new) - (last - first)
