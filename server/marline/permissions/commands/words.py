"""One word of a command line: what bash would make of its variables, quotes and wildcards."""

import contextlib
import glob
import itertools
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from marline.domain.errors import ToolError
from marline.workspace.search.globs import alternatives

# These stand for `$(…)` and `<(…)`, whose commands are checked separately. `OUTPUT` stays in a
# word if the output cannot be told.
OUTPUT = "\0"
OUTPUT_FILE = "\1"
PIPE_FILE = "/dev/fd/63"

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_PIECE = re.compile(rf"{_QUOTED}|.", re.DOTALL)
_EXPANSION = r"""[\0\1]|\$(?P<name>[A-Za-z_]\w*|[?$])|\$\{(?P<braced>\w+|\?|PIPESTATUS\[\d\])"""
_EXPANSION += r"""((?P<trim>%%?|\#\#?)(?P<pattern>[\w*?.,:/-]*))?\}"""
_IN_QUOTES = re.compile(rf"\\.|{_EXPANSION}", re.DOTALL | re.ASCII)
_UNQUOTED = re.compile(rf"{_QUOTED}|{_EXPANSION}", re.DOTALL | re.ASCII)
_FIELD_END = "\2"
_EXPANDS_IN_QUOTES = re.compile(r"`|\$[\w({\[@*#?!$\\-]")
_PLAIN_BRACES = re.compile(r"([\w./*-]*)\{(([\w./*-]*,)+[\w./*-]*|([1-9]?\d)\.\.([1-9]?\d))\}(.*)")
_MAX_MATCHES = 2000


class Expanded(NamedTuple):
    """The arguments that a word becomes. They are only the likeliest unless `is_known`."""

    fields: list[str]
    is_known: bool


def expand(
    source: str, variables: Mapping[str, str], outputs: Sequence[str], folder: Path | None
) -> Expanded:
    """Expand a word, given the `outputs` of its substitutions.

    Without a folder the word is neither split nor matched with files, as in an assignment.
    """
    fields, is_known, remaining = [], True, iter(outputs)
    for alternative in itertools.islice(_braces(source), _MAX_MATCHES) if folder else [source]:
        filled = _substitute(alternative, variables, remaining, splits=folder is not None)
        for piece in filter(None, filled.split(_FIELD_END)):
            text, pattern, unknown = _unquote(piece)
            found = [text]
            if unknown:
                with contextlib.suppress(ToolError):
                    found = alternatives(text)[::-1]
            elif pattern and folder and OUTPUT not in text:
                matches = sorted(
                    itertools.islice(glob.iglob(pattern, root_dir=folder), _MAX_MATCHES)
                )
                found = matches or found
                unknown = not matches and ".." in text  # It may lead through a new folder.
            fields += found
            is_known &= not unknown and len(fields) < _MAX_MATCHES
    return Expanded(fields, is_known)


def _braces(source: str) -> Iterator[str]:
    """Yield the words that simple braces stand for, such as `src/{a,b}` and `{1..3}`."""
    if not (found := _PLAIN_BRACES.fullmatch(source)) or not re.fullmatch(r"[\w./*,{}-]*", source):
        yield source
        return
    first, last = (int(found[4]), int(found[5])) if found[4] else (0, 0)
    numbers = map(str, range(min(first, last), max(first, last) + 1))
    for middle in numbers if found[4] else found[2].split(","):
        yield from (found[1] + middle + rest for rest in _braces(found[6]))


def _substitute(
    source: str, variables: Mapping[str, str], outputs: Iterator[str], splits: bool
) -> str:
    """Put in the known values, quoted so that they cannot be read as syntax."""

    def value_of(found: re.Match[str]) -> str | None:
        if found[0] in (OUTPUT, OUTPUT_FILE):
            return next(outputs, OUTPUT)
        name = found["name"] or found["braced"] or ""
        value = variables.get("?" if name.startswith("PIPESTATUS[") else name)
        if value is None or not found["trim"]:
            return value
        return OUTPUT if OUTPUT in value else _trimmed(value, found["trim"], found["pattern"])

    def in_quotes(found: re.Match[str]) -> str:
        value = value_of(found)
        return found[0] if value is None else re.sub(r'[\\"$`]', r"\\\g<0>", value)

    def unquoted(found: re.Match[str]) -> str:
        if found[0].startswith('"'):
            return _IN_QUOTES.sub(in_quotes, found[0])
        if (value := value_of(found)) is None or (splits and "\\" in value):
            return found[0] if value is None or found[0][0] == "$" else OUTPUT
        if not splits:
            return shlex.quote(value)
        escaped = re.sub(r"[^\w*?\[\]./ \t\n\0-]", r"\\\g<0>", value)
        return re.sub(r"[ \t\n]+", _FIELD_END, escaped)

    return _UNQUOTED.sub(unquoted, source)


def _trimmed(value: str, operator: str, pattern: str) -> str:
    """Return the value of `${name%pattern}` and its like."""
    sizes = range(len(value) + 1)
    for size in sizes if len(operator) == 1 else reversed(sizes):
        cut = size if operator[0] == "#" else len(value) - size
        start, end = value[:cut], value[cut:]
        removed, kept = (start, end) if operator[0] == "#" else (end, start)
        if fnmatchcase(removed, pattern):
            return kept
    return value


def _unquote(source: str) -> tuple[str, str | None, bool]:
    """Return a word's text, its pattern if it has wildcards, and whether it is not understood."""
    text = pattern = bare = ""
    unknown = False
    if source == "~" or source.startswith("~/"):
        text, source = os.path.expanduser("~"), source[1:]
        pattern = glob.escape(text)
    for piece in _PIECE.findall(source):
        if len(piece) == 1:
            text, pattern, bare = text + piece, pattern + piece, bare + piece
            continue
        if piece[0] == '"':
            unescaped = re.sub(r"(?s)\\[^\n]", "", piece)
            unknown |= bool(_EXPANDS_IN_QUOTES.search(unescaped)) or "\\\n" in piece
            literal = re.sub(r'\\([$`"\\])', r"\1", piece[1:-1])
        else:
            unknown |= piece == "\\\n"
            literal = piece[1:-1] if piece[0] == "'" else piece[1]
        text, pattern, bare = text + literal, pattern + glob.escape(literal), bare + "_"
    unknown |= bool(re.search(r"""^~|^\w+=(.*:)?~|[$`()<>|&;'"\\ \t\n]|\{.*(,|\.\.).*\}""", bare))
    if not re.search(r"[*?]|\[.*\]", bare):
        return text, None, unknown
    # Python reads these brackets otherwise, and unlike older bash never lets `.*` match `..`.
    unknown |= "[" in bare and bool(re.search(r"\[[\^\[\]]|\[[:=.]|_", bare[bare.index("[") :]))
    unknown |= any(
        part.startswith(".") and fnmatchcase("..", part) and part != ".."
        for part in pattern.split("/")
    )
    return text, pattern, unknown
