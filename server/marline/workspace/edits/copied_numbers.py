"""Noticing a line number that a model has copied from a long read, where few lines have one."""

import itertools
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from marline.domain.errors import ToolError
from marline.formats.patterns import lazy_pattern
from marline.workspace.text.blocks import find
from marline.workspace.text.line_endings import line_window

FULLY_NUMBERED_LINES = 50
NUMBER_STEP = 5
_NUMBERED_RUN = lazy_pattern(r"(?m)(?:^[1-9]\d{0,8}\t.*\n?)++")
_TABLE = lazy_pattern(r"(?m)^\d+\t.*\n\d+\t")
_CHECKED_ROWS = 20
_COMPARED_CHARS = 200
_ALIKE = 0.6


def refuse_copied_number(written: Iterable[str], before: str, read: Sequence[str]) -> None:
    """Raise ToolError if a new line is a number and, more or less, that line of a long read.

    `written` goes into a file that holds `before`. Where neighbouring lines have numbers, in
    either of them, those belong to a table. This blocks.
    """
    runs = (run[0] for text in written if "\t" in text for run in _NUMBERED_RUN.finditer(text))
    alone = (run.rstrip("\r\n").split("\t", 1) for run in runs if "\n" not in run[:-1])
    rows = {int(number): line for number, line in itertools.islice(alone, _CHECKED_ROWS)}
    for number, line in rows.items():
        if number - 1 in rows or number + 1 in rows:
            continue
        is_copied = any(_resembles(line, text, number) for text in read)
        if is_copied and find(before, f"{number}\t{line}") < 0 and not _TABLE.search(before):
            raise ToolError(
                f"The new text has a line that starts with {number} and a tab. That is a line "
                "number from read_file, and no part of the file. Call again without the numbers."
            )


def _resembles(line: str, text: str, number: int) -> bool:
    found, total = line_window(text, number - 1, 1)
    if not found or total <= FULLY_NUMBERED_LINES or _NUMBERED_RUN.match(found[0]):
        return False
    # The line may have moved since it was read.
    is_telling = number % NUMBER_STEP == 0 and line.strip()
    if is_telling and any(find(text, f"\n{line}{end}") >= 0 for end in "\n\r"):
        return True
    one, other = (each.strip()[:_COMPARED_CHARS] for each in (line, found[0]))
    return SequenceMatcher(None, one, other, autojunk=False).ratio() >= _ALIKE
