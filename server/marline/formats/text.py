"""Text that is safe to store and send, and short enough."""

import json
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from marline_protocol.encoding import well_formed as well_formed

T = TypeVar("T")

_NAME_CHARS = 100


def head_and_tail(text: str, size: int, hint: str = "") -> str:
    """Keep `size` characters from both ends, around a line that says what is missing."""
    if len(text) <= size:
        return text
    tail = size // 2
    gap = f"[{len(text) - size:,} characters left out{hint}]"
    return f"{text[: size - tail]}\n{gap}\n{text[len(text) - tail :]}".strip("\n")


def one_line(text: str, width: int) -> str:
    """Return the text as one line of at most `width` characters."""
    line = " ".join(text[: 20 * width].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def first_few(items: Sequence[T], most: int, shown: Callable[[T], str]) -> str:
    """Return the first items with commas between them, and the number of the rest."""
    names = ", ".join(map(shown, items[:most]))
    return f"{names} and {len(items) - most:,} more" if len(items) > most else names


def quoted(name: str) -> str:
    """Return a name, as a JSON string if it is unusual, so that it cannot pose as prompt text."""
    if len(name) > _NAME_CHARS:
        name = f"{name[: _NAME_CHARS // 2]}…{name[-_NAME_CHARS // 2 :]}"
    if re.fullmatch(r"[\w./@+-]+", name):
        return name
    as_json = json.dumps(well_formed(name), ensure_ascii=not name.isprintable())
    return as_json.replace("<", "\\u003c")
