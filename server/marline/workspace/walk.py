"""Listing a folder's files as git would, honouring .gitignore. It blocks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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


class Folder(NamedTuple):
    path: str  # it ends with a separator
    layers: _Layers
    ignoring: bool = True

    @classmethod
    def at(cls, folder: Path, ignoring: bool = True) -> "Folder":
        return cls(os.path.join(folder, ""), _layers_above(folder) if ignoring else [], ignoring)

    def entries(self) -> "list[str | Folder]":
        """In sorted order. A link to a folder counts as a file."""
        try:
            with os.scandir(self.path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            return []
        layers = self.layers
        if self.ignoring and any(entry.name == ".gitignore" for entry in entries):
            layers = layers + _read(self.path, ".gitignore")
        found: list[str | Folder] = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            child = entry.path + os.sep * is_folder
            if entry.name != ".git" and not _is_ignored(child, layers):
                found.append(Folder(child, layers, self.ignoring) if is_folder else child)
        return found

    def ignores(self, below: str) -> bool:
        """Whether a walk passes over the file at this relative path, or would if it were there."""
        path, layers, names = self.path, self.layers, below.split("/")
        for depth, name in enumerate(names, 1):
            layers = layers + _read(path, ".gitignore")
            path += name + os.sep * (depth < len(names))
            if name == ".git" or _is_ignored(path, layers):
                return True
        return False


def walk_files(folder: Path, ignoring: bool = True) -> Iterator[str]:
    """Absolute paths in sorted order. Links to folders are not entered."""
    pending: list[str | Folder] = [Folder.at(folder, ignoring)]
    while pending:
        if isinstance(entry := pending.pop(), str):
            yield entry
        else:
            pending += reversed(entry.entries())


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
