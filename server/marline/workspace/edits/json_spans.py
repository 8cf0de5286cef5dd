"""Where the values of a valid JSON text lie, so that one can change and the rest stay as it is."""

import json
import re
from collections.abc import Iterator, Sequence

from marline.formats.patterns import lazy_pattern

_SPACE = r"[ \t\r\n]*"
_GAP = lazy_pattern(f"{_SPACE}[,:]?{_SPACE}")
_DECODER = json.JSONDecoder()


def items(text: str) -> Iterator[slice]:
    """Yield the span of each item of an array, or of each key and value of an object in turn."""
    end = len(text) - len(text.lstrip("\ufeff \t\r\n")) + 1
    while (gap := _GAP.match(text, end)) and text[gap.end()] not in "]}":
        end = _DECODER.raw_decode(text, gap.end())[1]
        yield slice(gap.end(), end)


def member(text: str, key: str) -> slice:
    """Return the span of the value that an object has for `key`."""
    spans = list(items(text))
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return {json.loads(text[name]): value for name, value in pairs}[key]


def with_items(array: str, new_items: Sequence[str]) -> str:
    """Return an array of `new_items`, spaced like `array`, which must not be empty."""
    spans = list(items(array))
    opening, closing = array[: spans[0].start], array[spans[-1].stop :]
    comma = array[spans[0].stop : spans[1].start] if len(spans) > 1 else f",{opening[1:]}"
    return opening + comma.join(new_items) + closing if new_items else "[]"


def nested(value: object, text: str, at: int, is_ascii: bool) -> str:
    """Return `value` as JSON that is indented to stand at the offset `at` in `text`."""
    step = re.search(r"(\r\n?|\n)([ \t]*)", text.strip())
    if not step:
        return json.dumps(value, ensure_ascii=is_ascii)
    line = text[text.rfind(step[1], 0, at) + 1 : at].lstrip("\n")
    margin = line[: len(line) - len(line.lstrip())]
    dumped = json.dumps(value, ensure_ascii=is_ascii, indent=step[2])
    return dumped.replace("\n", step[1] + margin)
