"""Noticing a line number that a model has copied from a long read, where few lines have one."""

import re

from marline.domain.errors import ToolError

_NUMBERED = re.compile(r"(?m)^([1-9]\d{0,8})\t(.*?)\r?$")


def refuse_copied_number(text: str, written: str) -> None:
    """Raise ToolError if `written` has a line of `text` after that line's own number.

    A model that numbers neighbouring lines, or all that it writes, means to do so.
    """
    found = _NUMBERED.findall(written) if "\t" in written else []
    rows = {int(number): line for number, line in found}
    if not rows or "\n" not in written.strip() or any(number + 1 in rows for number in rows):
        return
    lines = text.split("\n", max(rows))
    for number, line in rows.items():
        if number <= len(lines) and lines[number - 1].removesuffix("\r") == line:
            raise ToolError(
                f"The new text has a line that starts with {number} and a tab. That is a line "
                "number from read_file, and no part of the file. Call again without the numbers."
            )
