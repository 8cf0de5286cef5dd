"""Glob patterns as models write them."""

import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from marline.domain.errors import ToolError

from .patterns import Patterns

_MAX_ALTERNATIVES = 256
_MAX_READINGS = 64
_BRACKET = re.compile(r"(?<!\\)[\[\]]")
# One glob of a list runs to the next comma that is outside braces and brackets.
_LISTED = re.compile(r"(?:\\.|\{(?:[^{}]|\{[^{}]*\})*\}|\[[^\]/]{0,255}\]|[^,])+")


def glob_matcher(pattern: str, cover_folders: bool = False) -> Callable[[str], bool]:
    """Return a test for relative paths. A pattern with no slash matches at any depth."""
    pattern = pattern.removeprefix(".") if pattern.startswith("./") else pattern
    lines = [f"\\{line}" if line.startswith("#") else line for line in alternatives(pattern)]
    negated = pattern.startswith("!")
    cover_folders = cover_folders or negated or pattern.endswith("/")
    patterns = Patterns(["*", *lines] if negated else lines, cover_folders)
    return lambda path: patterns.match(path) is True


class SearchGlobs:
    """The globs of one search, for paths relative to its folder.

    They are read more freely than a permission rule, which must mean exactly one thing.
    """

    def __init__(self, globs: Sequence[str], folder: Path, spellings: Sequence[str] = ()) -> None:
        """A glob may repeat the folder at its start, in one of these `spellings`."""
        self._folder = folder
        wanted = [g for g in globs if not g.startswith("!")] or ["*"]
        wanted = self._expanded(wanted, spellings)
        unwanted = self._expanded([g[1:] for g in globs if g.startswith("!")], spellings)
        self._wanted = [(glob_matcher(text), classes) for text, classes in _readings(wanted)]
        self._unwanted = [glob_matcher(text, cover_folders=True) for text, _ in _readings(unwanted)]
        paths = [glob.replace("\\", "").lstrip("/").split("/")[:-1] for glob in wanted]
        self._folder_names = {name for names in paths for name in names}
        self._starts = {"/".join(names[:n]) for names in paths for n in range(1, len(names) + 1)}

    def matches(self, file: str) -> bool:
        for matcher, classes in self._wanted:
            if matcher(file) and not (classes and self._has_folder_named(classes, file)):
                return not any(unwanted(file) for unwanted in self._unwanted)
        return False

    def names_folder(self, folder: str) -> bool:
        """Return whether a glob spells out this folder's name."""
        return folder.rpartition("/")[2] in self._folder_names

    def starts_in(self, folder: str) -> bool:
        """Return whether a glob spells out this folder's whole path."""
        return folder in self._starts

    def _expanded(self, globs: Sequence[str], spellings: Sequence[str]) -> list[str]:
        found = []
        for glob in globs:
            for choice in alternatives(re.sub(r"\{[^{}]*\}", _without_spaces, glob)):
                choice = choice[1:] if choice.startswith("./") else choice
                found.append(choice)
                found += [choice[len(s) :] for s in spellings if choice.startswith(f"{s}/")]
        # The path of a folder stands for all that is in it.
        folders = [g for g in found if g.strip("/") and os.path.isdir(self._folder / g.strip("/"))]
        return found + [f"/{folder.strip('/')}/" for folder in folders]

    def _has_folder_named(self, names: list[str], file: str) -> bool:
        """Return whether a folder with one of these literal names lies along the file's path.

        Next to a folder named `[id]`, that glob does not mean the folders `i` and `d`.
        """
        parents = Path(file).parents
        return any(os.path.isdir(self._folder / p / name) for p in parents for name in names)


def split_list(text: str) -> list[str]:
    """Return the globs in a list such as `*.ts, *.tsx` or `*.ts *.tsx`."""
    globs = []
    for listed in map(str.strip, _LISTED.findall(text)):
        words = listed.split()
        globs += words if all("*" in word for word in words) else [listed]
    # A file's name may have a comma too.
    is_one_name = len(globs) > 1 and not any("*" in glob for glob in globs[:-1])
    return [*globs, text] if is_one_name else globs


def split_base(text: str) -> tuple[str, list[str]]:
    """Return the folder that absolute or `..` globs start in, and the globs relative to it."""
    globs = split_list(text)
    if not (outside := [glob for glob in globs if glob.startswith(("/", "~/", "../"))]):
        return "", globs
    if "," in _base_of(text) and os.path.isdir(_base_of(text)):  # The comma is in a name.
        globs = outside = [text]
    columns = zip(*(_base_of(glob).split("/") for glob in outside), strict=False)
    shared = itertools.takewhile(lambda names: len(set(names)) == 1, columns)
    base = "/".join(names[0] for names in shared)
    return base or "/", [g.removeprefix(base) if g in outside else g for g in globs]


def _base_of(glob: str) -> str:
    """Return a glob's leading folders, up to a wildcard that is not a folder's literal name."""
    names = glob.split("/")[:-1]
    for depth, name in enumerate(names):
        if re.search(r"[*?\[{\\]", name) and not os.path.isdir("/".join(names[: depth + 1])):
            return "/".join(names[:depth])
    return "/".join(names)


def _without_spaces(choice: re.Match[str]) -> str:
    return re.sub(r"\s*,\s*", ",", choice[0])


def _readings(globs: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each way to read a glob's brackets: as part of a name, or as a character class.

    Each reading comes with its folder names that have a class.
    """
    for names in (glob.split("/") for glob in globs):
        choices = [dict.fromkeys([_BRACKET.sub(r"\\\g<0>", name), name]) for name in names]
        for reading in itertools.islice(itertools.product(*choices), _MAX_READINGS):
            yield "/".join(reading), [name for name in reading[:-1] if _BRACKET.search(name)]


def alternatives(pattern: str) -> list[str]:
    """Return the patterns that result from expanding each `{a,b}`, or raise ToolError."""
    done: list[str] = []
    pending = [pattern]
    while pending:
        if len(done) + len(pending) > _MAX_ALTERNATIVES:
            raise ToolError(f"The glob's braces make more than {_MAX_ALTERNATIVES} patterns.")
        current = pending.pop()
        if choice := re.search(r"\{([^{}]*,[^{}]*)\}", current):
            before, after = current[: choice.start()], current[choice.end() :]
            pending += [before + option + after for option in choice[1].split(",")]
        else:
            done.append(current)
    return done
