"""Listing a folder's files as git would: all but the ignored ones that are not tracked.

The rules are applied here, a folder at a time, so that a walk can stop early, follow changes, and
do without git. These calls block.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from marline.workspace.git.environment import repository_root
from marline.workspace.git.ignore_rules import GitRules
from marline.workspace.text.encoding import decode
from marline.workspace.text.line_endings import lines_of

from .patterns import Patterns, as_bytes, as_git_reads

_EXCLUDE = ".git/info/exclude"

_Layers = tuple[tuple[int, Patterns], ...]  # Each layer has the length of its folder's prefix.


class Listing(NamedTuple):
    kept: "list[str | Folder]"
    ignored: "list[str | Folder]"


class Folder(NamedTuple):
    """A folder in a walk, with the ignore rules that apply to it.

    `path` ends with a separator. `layers` holds the rules from the folders above.
    """

    path: str
    layers: _Layers = ()
    ignoring: bool = True
    asks_git: bool = True  # If False, only .gitignore and .git/info/exclude count.
    git_rules: GitRules | None = None
    is_ignored: bool = False  # If True, only the tracked files are kept.

    @classmethod
    def at(cls, folder: Path, ignoring: bool = True, asks_git: bool = True) -> "Folder":
        """Return the start of a walk. If the folder is ignored, the rules above it do not apply."""
        start = cls(os.path.join(folder, ""), (), ignoring, asks_git)
        if not ignoring or not (root := repository_root(folder)):
            return start
        top = start._replace(path=os.path.join(root, ""))
        found = top.below(folder.relative_to(root).as_posix())
        return start._replace(git_rules=found.git_rules) if found.is_ignored else found

    def below(self, relative: str) -> "Folder":
        """Return the folder at a relative path with slashes, which need not exist."""
        folder = self
        for name in relative.split("/"):
            if name not in ("", "."):
                folder = folder._with_own_rules()._child(name)
        return folder

    def listing(self) -> Listing:
        """Return the kept and the ignored entries, sorted. A link to a folder counts as a file."""
        listing = Listing([], [])
        try:
            with os.scandir(self.path) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            return listing
        rules = self._with_own_rules() if ".gitignore" in entries or ".git" in entries else self
        for name in sorted(entries.keys() - {".git"}):
            if entries[name].is_dir(follow_symlinks=False):
                child = rules._child(name)
                is_kept = not child.is_ignored or rules.tracks(child.path)
                (listing.kept if is_kept else listing.ignored).append(child)
            else:
                file = self.path + name
                (listing.kept if rules._keeps(file) else listing.ignored).append(file)
        return listing

    def entries(self) -> "list[str | Folder]":
        return self.listing().kept

    def ignores(self, below: str) -> bool:
        """Return whether a walk skips the file at this relative path, or would if it existed."""
        *folders, name = names = below.split("/")
        parent = self
        for folder in folders:
            parent = parent.below(folder)
            if parent.is_ignored and not parent.tracks(parent.path):
                return True
        return ".git" in names or not parent._with_own_rules()._keeps(parent.path + name)

    def tracks(self, path: str) -> bool:
        return self.git_rules is not None and self.git_rules.tracks(path)

    def _with_own_rules(self) -> "Folder":
        """Return the folder with its own ignore files added. A repository drops all outer rules."""
        if not self.ignoring:
            return self
        folder, files = self, [Path(self.path, ".gitignore")]
        if os.path.exists(self.path + ".git"):
            git_rules = GitRules.at(Path(self.path)) if self.asks_git else None
            folder = self._replace(layers=(), git_rules=git_rules, is_ignored=False)
            files[:0] = git_rules.ignore_files if git_rules else [Path(self.path, _EXCLUDE)]
        ignore_case = folder.git_rules is not None and folder.git_rules.ignores_case
        own = [
            (len(self.path), Patterns(lines, ignore_case=ignore_case))
            for lines in map(_lines_in, files)
            if lines
        ]
        return folder._replace(layers=(*folder.layers, *own))

    def _child(self, name: str) -> "Folder":
        path = self.path + name + os.sep
        return self._replace(path=path, is_ignored=self._rules_out(path))

    def _keeps(self, file: str) -> bool:
        return not self._rules_out(file) or self.tracks(file)

    def _rules_out(self, path: str) -> bool:
        if self.is_ignored:
            return True
        for prefix, patterns in reversed(self.layers):
            relative = as_bytes(path[prefix:].replace(os.sep, "/"))
            if (verdict := patterns.match(relative)) is not None:
                return verdict
        return False


def walk_files(folder: Path, ignoring: bool = True, asks_git: bool = True) -> Iterator[str]:
    """Yield the absolute paths of a folder's files in order, without entering links to folders."""
    pending: list[str | Folder] = [Folder.at(folder, ignoring, asks_git)]
    while pending:
        if isinstance(entry := pending.pop(), str):
            yield entry
        else:
            pending += reversed(entry.entries())


def is_ignored(folder: Path, top: Path | None = None) -> bool:
    """Return whether a folder is ignored. It may hold tracked files all the same.

    The rules are those of its repository, or else those of the folders up to `top`.
    """
    if (root := repository_root(folder) or top) is None:
        return False
    return Folder(os.path.join(root, "")).below(folder.relative_to(root).as_posix()).is_ignored


def _lines_in(file: Path) -> list[str]:
    try:
        decoded = decode(file.read_bytes()) if file.is_file() else None
    except OSError:
        return []
    lines = lines_of(decoded[0]) if decoded else []
    return [as_git_reads(line) for line in lines if line and not line.startswith("#")]
