"""The changes in a repository's working tree since a commit, untracked files included."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

import anyio.to_thread
from msgspec import Struct, field

from marline.domain.errors import ToolError
from marline.formats.text import first_few, quoted
from marline.runtime.threads import run_abandonable
from marline.workspace import disk
from marline.workspace.text.encoding import decode
from marline.workspace.text.line_endings import lines_of

from .repository import SKIP_SUBMODULE_FILES, GitError, Repository

_MAX_DIFFS = 200  # Each diff takes a run of git.
_LEAST_LINE_CHARS = 10  # A numbered line of a diff takes at least this many characters.
_MAX_FILE_BYTES = 2**20
_DIFF = (
    "-c",
    f"core.bigFileThreshold={_MAX_FILE_BYTES}",
    "diff-index",  # Unlike `git diff`, this never writes the index.
    "--no-ext-diff",
    "--no-textconv",
    "--no-renames",
    "--relative",
    SKIP_SUBMODULE_FILES,
)

_LISTED = 50


class WorkingChanges(Struct):
    """The changed files, by paths relative to the repository's working folder.

    In `diffs`, each line that is still present has its number. The files in `without_diff` are
    binary, or there was no room for them.
    """

    diffs: dict[str, str] = field(default_factory=dict)
    without_diff: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)

    def as_text(self) -> str:
        sections = [f"## {quoted(name)}\n{diff}" for name, diff in sorted(self.diffs.items())]
        if names := self.without_diff:
            listed = first_few(names, _LISTED, quoted)
            sections.append(f"These changed too, but are too large or binary to attach: {listed}")
        return "\n\n".join(sections)


async def starting_point(repository: Repository, base: str) -> str:
    """Return the merge base of HEAD and `base`, or HEAD itself if `base` is empty.

    In a repository with no commits, that is the empty tree.
    """
    if base.startswith("-") or re.search(r"[\s\0]", base):
        raise GitError(f"{base!r} is not the name of a branch or a commit")
    if not base:
        if head := await _commit(repository, "HEAD"):
            return head
        return (await repository.git("hash-object", "-t", "tree", "--stdin")).strip()
    if not (commit := await _commit(repository, base)):
        raise GitError(f"there is no branch or commit {base!r}")
    try:
        return (await repository.git("merge-base", "HEAD", commit)).strip()
    except GitError:
        raise GitError(f"{base!r} has no commit in common with this branch") from None


async def changes_since(
    repository: Repository, start: str, may_show: Callable[[Path], bool], room: int
) -> WorkingChanges:
    """Return the diffs since a commit, smallest first, as many as fit in `room` characters."""
    counted = await repository.git(*_DIFF, "--numstat", "-z", start, "--")
    others = await repository.git("ls-files", "--others", "--exclude-standard", "-z")
    rows = (row.split("\t", 2) for row in counted.split("\0")[:-1])
    # These are lower bounds on the diffs' sizes. Git counts no lines in a binary file.
    sizes = {
        name: room + 1 if added == "-" else (int(added) + int(removed)) * _LEAST_LINE_CHARS
        for added, removed, name in rows
    }
    untracked, folder, changes = set(others.split("\0")[:-1]), repository.folder, WorkingChanges()

    def by_size() -> list[str]:
        sizes.update((name, disk.size(folder / name, follow_links=False)) for name in untracked)
        changes.withheld = sorted(name for name in sizes if not may_show(folder / name))
        return sorted(sizes.keys() - changes.withheld, key=lambda name: (sizes[name], name))

    for number, name in enumerate(await run_abandonable(by_size)):
        diff = None
        if number < _MAX_DIFFS and sizes[name] <= room:
            if name in untracked:
                diff = await anyio.to_thread.run_sync(_new_file, folder / name)
            else:
                diff = _numbered(await repository.git(*_DIFF, "--patch", start, "--", name))
        if diff is None or len(diff) + len(name) > room:
            changes.without_diff.append(name)
        elif diff:  # A diff is empty if only the file's time has changed.
            changes.diffs[name] = diff
            room -= len(diff) + len(name)
    return changes


async def _commit(repository: Repository, name: str) -> str | None:
    await repository.git("rev-parse", "--git-dir")  # This raises if the repository is broken.
    with contextlib.suppress(GitError):
        found = await repository.git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        return found.strip() if found.strip().isalnum() else None  # `^main` gives no commit
    return None


def _new_file(file: Path) -> str | None:
    try:
        state = None if file.is_dir() else disk.read_state(file, _MAX_FILE_BYTES)
    except (ToolError, OSError):
        return None
    if not (state and (decoded := decode(state.data))):
        return None
    lines = (f"{number} +{line}" for number, line in enumerate(lines_of(decoded[0]), 1))
    return "\n".join(["new file", *lines])


def _numbered(patch: str) -> str:
    """Return a patch with line numbers, since models miscount lines from a hunk's header."""
    rows, number = [], None
    for line in patch.split("\n"):
        if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
            rows.append(line)
        elif number is not None and line.startswith(("+", " ")):
            rows.append(f"{number} {line}")
            number += 1
        elif number is not None or not line.startswith(("diff ", "index ", "--- ", "+++ ")):
            rows.append(line)
    return "\n".join(rows).strip()
