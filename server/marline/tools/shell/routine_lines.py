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
        | test\w*[ ]\([\w.]+\)[ ]\.\.\.[ ]ok$          # unittest
        | test[ ]\S+([ ]-[ ].*)?[ ]\.\.\.[ ]ok$        # cargo
        | [ ]*(===[ ]RUN|---[ ]PASS:)[ ] | ok[ ]+\t(?!.*coverage:)  # go
        | [ ]?(PASS|✓)[ ]+\S+\.(test|spec)\.[cm]?[jt]sx?\b(?!.*skipped)  # jest, vitest
        """,
        re.VERBOSE,
    ),
    "progress": re.compile(
        r"""
        Collecting[ ]\S+([ ]\(from[ ].*\))?$ | [ ]+━+[ ][\d.]+/[\d.]+[ ]\w+[ ]             # pip
        | [ ]*(Downloading|Using[ ]cached)[ ]\S+\.(whl|metadata|tar\.gz|zip)([ ]\(.*\))?$  # pip
        | [ ]+(Compiling|Checking|Downloaded)[ ]\S+[ ]v\d               # cargo
        | go:[ ]downloading[ ]
        | Get:\d+[ ]\w+:/ | Selecting[ ]previously[ ]unselected[ ]      # apt
        | (Preparing[ ]to[ ]unpack[ ]\S+|(Unpacking|Setting[ ]up)[ ]\S+[ ]\(\d.*\))[ ]\.\.\.$  # apt
        """,
        re.VERBOSE,
    ),
}
# Any program may print these lines, so a test runner's own count must vouch for them.
_TICK = re.compile(r"(?m)^ *[✓✔] ")
# This is the summary of jest or mocha.
_TICKS_PASSED = re.compile(r"(?m)^(?:Tests: .{0,80}?|  )(\d{1,9}) pass(?:ed,|ing \()")
_TAP_OK = re.compile(r" *ok \d+ [^#]*$")
_TAP_PLAN = re.compile(r"(?m)^1\.\.\d+$")
_TROUBLE = re.compile(r"(?i)\b(error|fail(ed|ure)|warning)s?\b")


def folded(output: str, hint: str) -> str:
    """Replace the middle of each long run of routine lines with a count and the `hint`."""
    shown: list[str] = []
    all_lines = (found[0] for found in re.finditer(r".*\n|.+", output))
    vouched = _vouched_for(output)
    for kind, group in itertools.groupby(all_lines, lambda line: _kind(line, vouched)):
        lines = list(group)
        if kind and len(lines) >= _SHORTEST_RUN:
            lines[1:-1] = [f"[{len(lines) - 2:,} lines of {kind} left out{hint}]\n"]
        shown += lines
    return "".join(shown)


def _vouched_for(output: str) -> list[re.Pattern[str]]:
    """Return the patterns whose lines are passing tests in this output, though not in any."""
    patterns = [_TAP_OK] if _TAP_PLAN.search(output) else []
    if sum(map(int, _TICKS_PASSED.findall(output))) == len(_TICK.findall(output)):
        patterns.append(_TICK)
    return patterns


def _kind(line: str, vouched: list[re.Pattern[str]]) -> str | None:
    if len(line) > _LINE_CHARS:
        return None
    if any(pattern.match(line) for pattern in vouched):
        return "passing tests"
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.match(line)), None)
    # A test's name often has such a word, but a step of a build that has one may matter.
    return None if kind == "progress" and _TROUBLE.search(line) else kind
