"""Listing a folder's files as git would, honouring .gitignore. It blocks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from .encoding import decode
from .lines import lines_of


class Patterns:
    """Lines in .gitignore syntax. Paths are relative, and a folder's ends with a slash."""

    def __init__(self, lines: list[str], cover_folders: bool = False) -> None:
        """With `cover_folders`, a line that matches a folder also matches all that is in it."""
        self._rules: list[tuple[re.Pattern[str], bool]] = []
        for line in lines:
            try:
                regex, include = GitIgnoreSpecPattern.pattern_to_regex(line)
                if regex is not None and include is not None:
                    regex += "." * regex.endswith("/")  # `a/**` is what is in `a`, not `a` itself
                    regex = re.sub(r"\(\?P<\w+>/\)", "/" if cover_folders else "/$", regex)
                    self._rules.append((re.compile(regex), include))
            except (ValueError, re.error):
                continue  # git skips such a line too
        # Most paths match no line, and one search tells so.
        self._any = re.compile("|".join(f"(?:{rule.pattern})" for rule, _ in self._rules) or "(?!)")

    def match(self, path: str) -> bool | None:
        """True if the last line that matches includes the path, False if it is negated."""
        if not self._any.search(path):
            return None
        return next(include for rule, include in reversed(self._rules) if rule.search(path))


_Layers = list[tuple[int, Patterns]]  # each with the length of its folder's prefix


def walk_files(folder: Path, ignoring: bool = True) -> Iterator[str]:
    """Absolute paths in sorted order. Links to folders are not entered."""
    pending = [(os.path.join(folder, ""), _layers_above(folder) if ignoring else [])]
    while pending:
        path, layers = pending.pop()
        if not path.endswith(os.sep):
            yield path
            continue
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        except OSError:
            continue
        if ignoring and any(entry.name == ".gitignore" for entry in entries):
            layers = layers + _read(path, ".gitignore")
        for entry in entries:
            child = entry.path + os.sep * entry.is_dir(follow_symlinks=False)
            if entry.name != ".git" and not _is_ignored(child, layers):
                pending.append((child, layers))


def _is_ignored(path: str, layers: _Layers) -> bool:
    for prefix, patterns in reversed(layers):
        if (verdict := patterns.match(path[prefix:].replace(os.sep, "/"))) is not None:
            return verdict
    return False


def repository_root(folder: Path) -> Path | None:
    return next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)


def is_ignored(folder: Path, top: Path | None = None) -> bool:
    """By the rules of the repository that it is in, or else of the folders up to `top`."""
    return _rules_above(folder, top) is None


def _layers_above(folder: Path) -> _Layers:
    return _rules_above(folder) or []  # who names an ignored folder wants to see inside it


def _rules_above(folder: Path, top: Path | None = None) -> _Layers | None:
    if (root := repository_root(folder) or top) is None:
        return []
    chain = [folder, *folder.parents]
    layers = _read(os.path.join(root, ""), ".git/info/exclude")
    for depth in range(chain.index(root), 0, -1):
        layers += _read(os.path.join(chain[depth], ""), ".gitignore")
        if _is_ignored(os.path.join(chain[depth - 1], ""), layers):
            return None
    return layers


def _read(prefix: str, name: str) -> _Layers:
    file = Path(prefix, name)
    try:
        decoded = decode(file.read_bytes()) if file.is_file() else None
    except OSError:
        return []
    return [(len(prefix), Patterns(lines_of(decoded[0])))] if decoded else []
