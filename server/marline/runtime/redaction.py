"""Keeping secrets out of requests, errors, the session log and the log file."""

import hashlib
import json
import re
import weakref
from collections.abc import Callable, Iterable, Iterator

from marline.domain.errors import ToolError
from marline.formats.patterns import lazy_pattern

# A shorter key may be an ordinary word, as `ollama` is, and hiding it would garble the text.
_LEAST_MASKED_CHARS = 16
_LEAST_HIDDEN_CHARS = 8
_MASK = lazy_pattern(r"\[secret:[0-9a-f]{8}\]")
# Each token prefix maps to the pattern of the rest. Searching for the prefixes alone is quick.
_FORMATS = {
    "sk-": r"(?=[\w-]{0,200}\d)(?=[\w-]{0,200}([A-Z]|[a-z0-9]{32}))[\w-]{20,}",
    **dict.fromkeys(("sk_live_", "rk_live_"), r"[A-Za-z0-9]{16,}"),
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_", "npm_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("gsk_", "xai-"), r"[A-Za-z0-9]{40,}"),
    "github_pat_": r"\w{40,}",
    "glpat-": r"[\w-]{20,}",
    "xox": r"[abeprs]-\d[A-Za-z0-9-]{16,}",
    "AKIA": r"[A-Z0-9]{16}\b",
    "ASIA": r"(?=[A-Z]{0,15}\d)[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35}",
    "ya29.": r"[\w-]{30,}",
    "pypi-AgE": r"[\w-]{50,}",
    "eyJ": r"[\w-]{10,500}\.eyJ[\w-]{10,8000}\.[\w-]{16,}",
}
_PRIVATE_KEY = (
    r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=(.{0,16000}?)(?:-----|\Z))"
)
_KEY_LINE = (
    r"(?:\\n)?([A-Za-z0-9+/]{40,}={0,2}|(?=\d*[A-Za-z])[A-Za-z0-9+/]{4,}=*(?=(?:\\n|\s+\d*\s*)\Z))"
)
_AWS_SECRET = r"""["']?\s{0,3}[=:]\s{0,3}["']?([A-Za-z0-9+/]{40})(?![\w+/])"""

Span = tuple[int, int]


class Redactor:
    """Replaces secrets in text: the given keys, and tokens in well-known formats.

    A mask is derived from its value alone, so it is the same in every session and process.
    """

    def __init__(self, keys: Callable[[], Iterable[str]] = tuple) -> None:
        self.keys = keys
        self._values: dict[str, str] = {}
        _in_use.add(self)

    @classmethod
    def for_process(cls) -> "Redactor":
        """Return a redactor with the keys of all sessions, for the log file that they share."""
        keys = [key for redactor in list(_in_use) for key in redactor.keys()]  # noqa: SIM118
        return cls(lambda: keys)

    def hide_keys(self, error: str) -> str:
        """Replace each key in an error message with `[key]`, also where JSON has escaped it."""
        for key in sorted(self.keys(), key=len, reverse=True):
            if len(key) >= _LEAST_HIDDEN_CHARS:
                for spelling in (key, json.dumps(key)[1:-1].replace("/", "\\/")):
                    error = error.replace(spelling, "[key]")
        return error

    def mask(self, text: str) -> str:
        """Replace each secret with a mask, which `unmask` can turn back when a file is edited."""
        spans = [*_token_spans(text), *(span for key in self._keys() for span in _found(key, text))]
        pieces, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if end > done:
                start = max(start, done)
                pieces += [text[done:start], self._mask_for(text[start:end])]
                done = end
        return "".join([*pieces, text[done:]]) if pieces else text

    def has_mask(self, text: str) -> bool:
        return not self._values.keys().isdisjoint(_MASK.findall(text))

    def unmask(self, text: str, original: str) -> str:
        """Restore the secrets in a change to `original`. A mask that is in `original` stays."""
        if not (masks := set(_MASK.findall(text))):
            return text
        self.mask(original)  # After a restart, this finds the values again.
        for mask in masks - self._values.keys():
            if mask not in original:
                raise ToolError(f"The value of {mask} is not known now. Read the file that has it.")
        return _MASK.sub(lambda m: m[0] if m[0] in original else self._values[m[0]], text)

    def _keys(self) -> Iterator[str]:
        return (key for key in self.keys() if len(key) >= _LEAST_MASKED_CHARS)

    def _mask_for(self, value: str) -> str:
        mask = f"[secret:{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:8]}]"
        self._values[mask] = value
        return mask


_in_use: "weakref.WeakSet[Redactor]" = weakref.WeakSet()


def _found(key: str, text: str) -> Iterator[Span]:
    return (
        (found.span() for found in re.finditer(re.escape(key), text)) if key in text else iter(())
    )


def _token_spans(text: str) -> Iterator[Span]:
    """Find tokens in well-known formats, and the lines of private keys."""
    for start, rest in _FORMATS.items():
        if start in text:
            # A token does not start within a word, but may follow `\\n` or a colour code.
            first = re.escape(start)
            ends = (r"\\n", r"[\d\[]m", r"\[K")
            after = "|".join([rf"(?<!\w{first})", *(f"(?<={end}{first})" for end in ends)])
            pattern = f"(?a){first}(?:{after}){rest}"
            yield from (found.span() for found in re.finditer(pattern, text))
    for name in ("secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey"):
        if name in text:
            yield from (found.span(1) for found in re.finditer(name + _AWS_SECRET, text))
    for key in re.finditer(_PRIVATE_KEY, text) if "PRIVATE KEY" in text else ():
        yield from (line.span(1) for line in re.compile(_KEY_LINE).finditer(text, *key.span(1)))
