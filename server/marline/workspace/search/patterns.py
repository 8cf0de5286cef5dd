"""Patterns in .gitignore syntax."""

import re

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
# These match the parts of pathspec's expressions for `*`, for `/**`, and for one character.
_STAR, _FOLDERS = re.escape("[^/]*"), re.escape("(?:/.+)?")
_CHARACTER = r"(?:\\.|\[\^?+\]?+[^\]]*\](?!\*)|[^\\\[(/$])"


class Patterns:
    """A list of patterns, matched against relative paths. A folder's path ends with a slash."""

    def __init__(
        self, lines: list[str], cover_folders: bool = False, ignore_case: bool = False
    ) -> None:
        """With `cover_folders`, a line that matches a folder also matches all that is in it."""
        flags = re.IGNORECASE | re.ASCII if ignore_case else re.NOFLAG
        self._rules: list[tuple[re.Pattern[str], bool]] = []
        for line in lines:
            try:
                regex, include = GitIgnoreSpecPattern.pattern_to_regex(line)
                if regex is not None and include is not None:
                    regex = _without_backtracking(regex)
                    if regex.endswith("/"):
                        regex += "."  # `a/**` is what is in `a`, not `a` itself
                    regex = re.sub(r"\(\?P<\w+>/\)", "/" if cover_folders else "/$", regex)
                    regex = re.sub(r"(?<!\\)\[\[", r"[\\[", regex)  # Python would warn.
                    if not cover_folders:  # `a[!b]` is not the folder `a/`
                        regex = re.sub(r"(?<!\\)\[\^(?!/)", "(?!/)[^", regex)
                    self._rules.append((re.compile(regex, flags), include))
            except (ValueError, re.error):
                continue  # Git skips such a line too.
        # Most paths match no line, which one combined search shows quickly.
        either = "|".join(f"(?:{rule.pattern})" for rule, _ in self._rules)
        self._any = re.compile(either or "(?!)", flags)

    def match(self, path: str) -> bool | None:
        """Return True if the last matching line is plain, False if it is negated, else None."""
        if not self._any.search(path):
            return None
        return next(include for rule, include in reversed(self._rules) if rule.search(path))


def _without_backtracking(regex: str) -> str:
    """Make what stands between two wildcards take its first match, which is as good as any.

    Otherwise each further wildcard multiplies the time, and a search blocks every thread.
    """
    regex = re.sub(rf"{_FOLDERS}(/(?:\\.|[^\\(])*+)(?={_FOLDERS})", r"(?>(?:/.+?)??\1(?=/))", regex)
    return re.sub(rf"{_STAR}({_CHARACTER}*+)(?={_STAR})", r"(?>[^/]*?\1)", regex)


def as_git_reads(line: str) -> str:
    """Rewrite a line of an ignore file wherever pathspec would read it differently from git."""
    line = re.sub(r"\[:(\w+):\]", lambda named: _POSIX_CLASSES.get(named[1], named[0]), line)
    line = re.sub(r"(?<![^/!])\*{3,}", "**", as_bytes(line))
    return re.sub(r"/\*\*/( *)$", r"/**/*/\1", line)  # `a/**/` is the folders in `a`, not `a`


def as_bytes(text: str) -> str:
    """Return the text with one character for each byte, since to git a `?` matches one byte."""
    if text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode("ascii", "surrogateescape")
