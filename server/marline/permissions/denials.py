"""Which commands a deny rule covers.

A denial matches more widely than an allowance: the program may be in any folder or behind a
wrapper such as `sudo`, other words may stand between those that the rule names, and flags count in
any order or spelling.
"""

import itertools
import os
import re
from collections.abc import Sequence

from marline.formats.patterns import lazy_pattern

# These programs run whatever they are given.
WRAPPERS = {"env", "sudo", "doas", "xargs", "time", "timeout", "nice", "nohup", "command", "exec"}
WRAPPERS |= {"find", "watch", "stdbuf", "setsid", "builtin", "busybox", "npx", "uvx", "ssh"}
WITH_SUBCOMMANDS = lazy_pattern(
    r"git|gh|npm|pnpm|yarn|bun|cargo|go|make|just|docker|kubectl|uv|pip[\d.]*|poetry|dotnet|mvn"
    r"|gradlew?|bundle|apt|terraform|helm"
)
_SYNONYMS = {"--force": "-f", "--recursive": "-r", "-R": "-r"}
_HAVE_SYNONYMS = ("rm", "cp", "mv", "chmod", "chown", "git")
_NO_BUNDLES = ("find", "go", "terraform", "java")  # Their long options have one dash.


def matches_denial(denied: Sequence[str], argv: Sequence[str]) -> bool:
    program, *wanted = denied
    names = [os.path.basename(word) for word in argv]
    first = next((n for n, word in enumerate(argv) if "=" not in word), 0)
    wraps = names[first] in WRAPPERS or "".join(argv[first + 1 : first + 2]) in (
        "run",
        "exec",
        "-m",
    )
    return any(
        names[start] == os.path.basename(program)
        and _has_arguments(names[start], argv[start + 1 :], wanted)
        for start in (range(first, len(argv)) if wraps else [first])
    )


def _has_arguments(program: str, given: Sequence[str], wanted: Sequence[str]) -> bool:
    words, rest = [word for word in wanted if not _is_flag(word)], iter(given)
    if not all(word in rest for word in words):
        return False
    if not _flags(program, wanted) <= _flags(program, given):
        return False
    if not WITH_SUBCOMMANDS.fullmatch(program) or not wanted or _is_flag(wanted[0]):
        return True
    # Only options and their values may come before a subcommand.
    before = ["", *given[: given.index(wanted[0])]]
    return all("-" in (a[:1], b[:1]) or b[:1] == "+" for a, b in itertools.pairwise(before))


def _flags(program: str, words: Sequence[str]) -> set[str]:
    flags: set[str] = set()
    for word in filter(_is_flag, words):
        if re.fullmatch(r"-[A-Za-z]+", word) and program not in _NO_BUNDLES:
            flags.update(f"-{letter}" for letter in word[1:])
        else:
            flags.update((word, word.partition("=")[0]))
    return set(map(_short_form, flags)) if program in _HAVE_SYNONYMS else flags


def _short_form(flag: str) -> str:
    """Return `-r` for `-R`, `--recursive` and an abbreviation such as `--rec`."""
    abbreviated = (short for long, short in _SYNONYMS.items() if long.startswith(flag))
    return next(abbreviated, flag) if len(flag) > 2 else _SYNONYMS.get(flag, flag)


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")
