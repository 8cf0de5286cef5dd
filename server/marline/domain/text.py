"""Text that is safe to store and send, and short enough."""

import contextlib
import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec

Json = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone ones, which UTF-8 cannot hold."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def to_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return well_formed(json.dumps(msgspec.to_builtins(value), ensure_ascii=False)).encode()


def from_json(text: str | bytes) -> Any:
    """Parse JSON, keeping lone surrogates for the caller to join. Raises ValueError."""
    try:
        try:
            return msgspec.json.decode(text)
        except ValueError:
            decoded = text if isinstance(text, str) else text.decode(errors="replace")
            return json.loads(decoded, parse_constant=refuse_constant)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


def json_in(answer: str) -> str:
    """A model that nothing constrains may put a fence or a sentence around it."""
    if start := re.match(r"(?s)\s*(?=[{\[])|.*?```(?:json)?\s*(?=[{\[])|[^\"].*?(?=\{)", answer):
        with contextlib.suppress(ValueError, RecursionError):
            return answer[start.end() : json.JSONDecoder().raw_decode(answer, start.end())[1]]
    return answer


def masked(text: str, secrets: Iterable[str]) -> str:
    """A secret of under 8 characters is a placeholder, and masking it would garble the text."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 8:
            for spelling in (secret, json.dumps(secret)[1:-1].replace("/", "\\/")):
                text = text.replace(spelling, "[key]")
    return text


def head_and_tail(text: str, size: int, hint: str = "") -> str:
    """Keep `size` characters from both ends, around a line that says what is missing."""
    if len(text) <= size:
        return text
    tail = size // 2
    gap = f"[{len(text) - size:,} characters left out{hint}]"
    return f"{text[: size - tail]}\n{gap}\n{text[len(text) - tail :]}".strip("\n")


def one_line(text: str, width: int) -> str:
    line = " ".join(text[: 20 * width].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def code_span(text: str) -> str:
    """Inline Markdown code that a line of text cannot break out of."""
    ticks = "`"
    while ticks in text:
        ticks += "`"
    return f"`{text}`" if ticks == "`" else f"{ticks} {text} {ticks}"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that the text cannot break out of."""
    fence = "```"
    while fence in text:
        fence *= 2
    return f"{fence}{language}\n{text}\n{fence}"
