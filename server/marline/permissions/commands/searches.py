"""Which files a recursive read can show: those of `grep -r`, `rg`, `diff` and `git diff`."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from marline.domain.errors import ToolError
from marline.workspace.execution.programs import find_program
from marline.workspace.execution.sandbox.sandbox import Sandbox
from marline.workspace.git.environment import repository_root
from marline.workspace.roots import resolve
from marline.workspace.search.globs import alternatives
from marline.workspace.search.walk import walk_files

from .probing import probe

SEARCHERS = {"grep": "efmABCdD", "egrep": "efmABCdD", "fgrep": "efmABCdD", "rg": "efmABCdEgjMrtT"}
_LONG_WITH_VALUE = re.compile(
    r"regexp|file|include|exclude(-dir|-from)?|i?glob|type(-not)?|max-\w+|(\w+-)?context|replace|sort"
)
_GIT_SECONDS = 3
_DECORATES = re.compile(r"--(no-pager|graph|line-prefix=.*)")


@dataclass(kw_only=True)
class SearchCommand:
    paths: list[str] = field(default_factory=list)
    option_files: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    excludes: list[str] = field(default_factory=list)
    excluded_folders: list[str] = field(default_factory=list)


def parse_search(argv: Sequence[str]) -> SearchCommand:
    """Separate a search command's paths from its pattern and the values of its options."""
    search, needs_pattern, words = SearchCommand(), True, iter(argv[1:])
    for word in words:
        name = value = ""
        if word == "--":
            search.paths += words
        elif word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            value = next(words, "") if not equals and _LONG_WITH_VALUE.fullmatch(name) else value
        elif re.match("-.", word):
            if letter := re.search(f"[{SEARCHERS[argv[0]]}]", word):
                name, value = letter[0], word[letter.end() :] or next(words, "")
        else:
            search.paths.append(word)
        # Long options may be abbreviated, so any that could give the pattern counts.
        gives_pattern = name in ("e", "f", "files") or re.match("reg|file$", name)
        needs_pattern &= not gives_pattern
        if name in ("include", "g", "glob"):
            search.includes.append(value if "\\" not in value else "*")
        elif name in ("exclude", "exclude-dir"):
            # Braces and slashes mean something else to grep, so such a glob excludes nothing here.
            globs = search.excludes if name == "exclude" else search.excluded_folders
            globs.append(value if re.fullmatch(r"[^{/\\]+", value) else "\0")
        elif value and name not in ("e", "regexp", "r", "replace"):
            search.option_files.append(value)
    search.paths = search.paths[1:] if needs_pattern else search.paths
    return search


def files_searched(argv: list[str], folder: Path, ignoring: bool) -> Iterator[str]:
    search = parse_search(argv) if argv[0] in SEARCHERS else SearchCommand(paths=argv[1:])
    named = list(filter(os.path.lexists, (resolve(folder / path) for path in search.paths)))
    wanted = _any_of(glob for glob in search.includes if glob[:1] != "!")
    excluded, skipped = _any_of(search.excludes), _any_of(search.excluded_folders)
    # To grep, a first --exclude makes every file count that no option names.
    narrows = not search.excludes and any(glob[:1] != "!" for glob in search.includes)
    narrows &= not any(word.startswith(("--iglob", "--glob-case")) for word in argv)
    for tree in map(
        resolve, filter(os.path.isdir, named or ([] if argv[0] == "diff" else [folder]))
    ):
        # Since ripgrep knows only some of git's settings, it may show a file that those hide.
        for file in walk_files(tree, ignoring, asks_git=False):
            *folders, name = file[len(str(tree)) :].split(os.sep)
            unfollowed = argv[0] in SEARCHERS and os.path.islink(file)
            if unfollowed or any(map(skipped, filter(None, folders))):
                continue
            if wanted(name) or not (narrows or excluded(name)):
                yield file


def _any_of(globs: Iterable[str]) -> Callable[[str], bool]:
    """Return a test that matches a file's name against the last part of each glob."""
    try:
        names = [one.rpartition("/")[2] or "*" for glob in globs for one in alternatives(glob)]
    except ToolError:
        names = ["*"]  # Any file may be among so many. An exclusion never has braces here.
    return lambda name: any(fnmatchcase(name, pattern.replace("[^", "[!")) for pattern in names)


def files_shown_by_git(argv: list[str], folder: Path, sandbox: Sandbox | None) -> list[str] | None:
    """Return the files whose content a read-only git command would show, or None on a timeout.

    They are found by running the same command with options that print only names.
    """
    subcommand, *rest = (word for word in argv[1:] if not _DECORATES.fullmatch(word))
    if subcommand == "grep":
        listing = ["grep", "-lz", "--full-name", *rest]
    elif subcommand in ("diff", "show", "log"):
        listing = [subcommand, "-z", "--name-only", "--format=", *rest]
    else:
        listing = ["diff", "-z", "--name-only", "HEAD"]
    if not (git := find_program("git")):
        return []
    while not os.path.isdir(folder := resolve(folder)):  # The line may create it.
        folder = folder.parent
    asking = [git, "-C", str(folder), "-c", "core.fsmonitor=false", "--no-optional-locks", *listing]
    try:
        names = probe(asking, Path("/"), sandbox, _GIT_SECONDS)
    except OSError:
        return []  # The command itself will show nothing either.
    if names is None:
        return None
    top = repository_root(folder) or folder
    found = (name.rpartition(":")[2] for name in re.split("[\0\n]", names))
    return (
        [os.path.join(top, name) for name in dict.fromkeys(found) if name] if "\0" in names else []
    )
