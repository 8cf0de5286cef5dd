"""Searching the text of files.

ripgrep only narrows the files down. Walking, decoding and matching are always ours, so the
results are the same with and without it.
"""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import anyio.to_thread
import regex

from marline.domain.errors import ToolError

from .disk import read_bytes
from .encoding import decode
from .lines import to_lf
from .programs import find_program

_BATCH = 1000
_SECONDS_PER_FILE = 5
_SHOWN_CHARS = 240
# Beyond ASCII the two differ on encodings and on case, so such a file is always a candidate.
_READS_DIFFERENTLY = r"(?-u:[\x00\x80-\xff])"
# Syntax to which the two engines give different meanings.
_DIALECT = regex.compile(r"\\[<>AzZ]|\[:|&&|--|~~|\[\[|\{,|\(\?[a-hj-zA-Z]")


@dataclass
class Findings:
    matches: list[tuple[Path, int, str]] = field(default_factory=list)
    more: bool = False
    skipped: list[Path] = field(default_factory=list)  # too large, or not readable


async def search(
    pattern: str,
    files: Iterator[str],
    unsaved: Mapping[str, str],
    may_read: Callable[[Path], bool],
    limit: int,
    max_bytes: int,
    mask: Callable[[str], str],
) -> Findings:
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise ToolError(
            f"The pattern is no regular expression: {error}. Put \\ before a literal ( [ or *."
        ) from None
    findings = Findings()

    def next_batch() -> list[str]:
        return list(
            itertools.islice((f for f in files if f in unsaved or os.path.isfile(f)), _BATCH)
        )

    def scan(batch: list[str], candidates: set[str]) -> None:
        for name in batch:
            if name not in candidates and name not in unsaved and not _larger(name, max_bytes):
                continue
            if not findings.more and may_read(path := Path(name)):
                _scan_file(path, unsaved.get(name), compiled, findings, limit, max_bytes, mask)

    while not findings.more and (
        batch := await anyio.to_thread.run_sync(next_batch, abandon_on_cancel=True)
    ):
        candidates = await narrow(pattern, [name for name in batch if name not in unsaved])
        await anyio.to_thread.run_sync(scan, batch, candidates, abandon_on_cancel=True)
    return findings


async def narrow(pattern: str, files: list[str]) -> set[str]:
    """The files that may match: all of them, if ripgrep is missing or cannot tell."""
    ripgrep = find_program("rg")
    if not ripgrep or not files or _DIALECT.search(pattern) or "\0" in pattern:
        return set(files)
    flags = ["--no-config", "--files-with-matches", "--null", "--text", "--crlf"]
    command = [ripgrep, *flags, "-e", pattern, "-e", _READS_DIFFERENTLY, "--", *files]
    try:
        done = await anyio.run_process(command, check=False, env={})
    except OSError:
        return set(files)
    return set(os.fsdecode(done.stdout).split("\0") if done.returncode in (0, 1) else files)


def _larger(name: str, max_bytes: int) -> bool:
    try:
        return os.path.getsize(name) > max_bytes
    except OSError:
        return False


def _scan_file(
    path: Path,
    text: str | None,
    pattern: regex.Pattern[str],
    findings: Findings,
    limit: int,
    max_bytes: int,
    mask: Callable[[str], str],
) -> None:
    try:
        if text is None:
            text = decoded[0] if (decoded := decode(read_bytes(path, max_bytes) or b"")) else ""
    except (OSError, ToolError):
        findings.skipped.append(path)
        return
    try:
        # Before a line is cut, and while a private key still has its heading.
        text = to_lf(text)
        shown = mask(text) if next(_matching_lines(text, pattern), None) else ""
        for number, line, column in _matching_lines(shown, pattern):
            if len(findings.matches) == limit:
                findings.more = True
                return
            findings.matches.append((path, number, _around(line, column)))
    except TimeoutError:
        raise ToolError(f"The pattern takes too long on {path}. Simplify it.") from None


def _matching_lines(text: str, pattern: regex.Pattern[str]) -> Iterator[tuple[int, str, int]]:
    def find(subject: str, start: int = 0) -> regex.Match[str] | None:
        return pattern.search(subject, start, concurrent=True, timeout=_SECONDS_PER_FILE)

    number, start = 1, 0
    # The search of the whole text skips ahead. A match counts only if it holds within its line.
    while start < len(text) and (found := find(text, start)):
        line_start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.start())
        line = text[line_start : end if end >= 0 else None]
        number += text.count("\n", start, line_start)
        if line_start < len(text) and (within := find(line)):
            yield number, line, within.start()
        number, start = number + 1, line_start + len(line) + 1


def _around(line: str, column: int) -> str:
    start = max(0, min(column - _SHOWN_CHARS // 3, len(line) - _SHOWN_CHARS))
    end = start + _SHOWN_CHARS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
