"""Folding the lines of a command's output that only say that one more step went well."""

import itertools
import re

_SHORTEST_RUN = 10
_LINE_CHARS = 1000
_KINDS = {
    "passing tests": re.compile(
        r"""
        [^\s:]+::.*[ ]PASSED([ ]+\[[ \d]+%\])?$        # pytest -v
        | \[gw\d+\][ ]\[[ \d]+%\][ ]PASSED[ ]          # pytest -v -n
        | (\S+[ ])?\.+[ ]+\[[ \d]+%\]$                 # pytest
        | test.*[ ]\.\.\.[ ]ok$                        # unittest, cargo
        | [ ]*(===[ ]RUN|---[ ]PASS:)[ ] | ok[ ]+\t(?!.*coverage:)  # go
        | [ ]*[✓✔][ ] | [ ]?PASS[ ]+\S+\.[jt]sx?\b     # jest, vitest, mocha
        | [ ]*ok[ ]\d+[ ][^\#]*$                       # TAP
        """,
        re.VERBOSE,
    ),
    "progress": re.compile(
        r"""
        [ ]*(Collecting|Downloading|Using[ ]cached)[ ] | [ ]+━+[ ]      # pip
        | [ ]+(Compiling|Checking|Downloaded)[ ]\S+[ ]v\d               # cargo
        | go:[ ]downloading[ ]
        | (Get:\d+|Selecting[ ]previously|Preparing[ ]to[ ]unpack|Unpacking|Setting[ ]up)[ ]  # apt
        """,
        re.VERBOSE,
    ),
}
_TROUBLE = re.compile(r"(?i)\b(error|fail(ed|ure)|warning)s?\b")


def folded(output: str, hint: str) -> str:
    """Replace the middle of each long run of routine lines with a count and the `hint`."""
    shown: list[str] = []
    all_lines = (found[0] for found in re.finditer(r".*\n|.+", output))
    for kind, group in itertools.groupby(all_lines, _kind):
        lines = list(group)
        if kind and len(lines) >= _SHORTEST_RUN:
            lines[1:-1] = [f"[{len(lines) - 2:,} lines of {kind} left out{hint}]\n"]
        shown += lines
    return "".join(shown)


def _kind(line: str) -> str | None:
    if len(line) > _LINE_CHARS:
        return None
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.match(line)), None)
    # A test's name often has such a word, but a step of a build that has one may matter.
    return None if kind == "progress" and _TROUBLE.search(line) else kind
