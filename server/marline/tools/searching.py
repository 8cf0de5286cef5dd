"""`glob` and `grep`. Their libraries load on first use."""

import itertools
import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import anyio.to_thread
from msgspec import Meta

from marline.domain.errors import ToolError
from marline.domain.messages import Headline
from marline.domain.permissions import Need, Read
from marline.domain.text import one_line
from marline.domain.tools import Invocation, Output, given_text

from .built_in import Arguments
from .paths import PathTool

_MAX_FILES = 500
_MAX_MATCHES = 200


class GlobArguments(Arguments):
    pattern: str
    path: Annotated[str, Meta(description="Folder to search")] = "."


class Glob(PathTool[GlobArguments]):
    name = "glob"
    description = (
        "List files by pattern, such as src/**/*.{ts,tsx}. A pattern with no slash matches at "
        "any depth. Honours .gitignore."
    )
    arguments = GlobArguments
    lane = "read"

    def headline(self, given: dict[str, Any]) -> Headline:
        return _headline("Find", given)

    def needs(self, arguments: GlobArguments) -> list[Need]:
        return [Read(self._start(arguments)[0])]

    async def run(self, arguments: GlobArguments, invocation: Invocation) -> Output:
        start, pattern = self._start(arguments)
        folder = self.target(str(start))
        unsaved = await self.files.unsaved()
        if not (folder.exists() or any(folder in path.parents for path in unsaved)):
            raise await self.files.not_found(folder)
        if folder.exists() and not folder.is_dir():
            raise ToolError(f"{self.roots.short(folder)} is not a folder.")
        first = itertools.islice(_files_in(folder, pattern, unsaved), _MAX_FILES + 1)
        found = await anyio.to_thread.run_sync(list, first, abandon_on_cancel=True)
        lines = [self.roots.short(Path(file)) for file in found[:_MAX_FILES]]
        if len(found) > _MAX_FILES:
            lines.append(f"[Only the first {_MAX_FILES} files. Narrow the pattern or the path.]")
        return Output("\n".join(lines) or "No file matches.")

    def _start(self, arguments: GlobArguments) -> tuple[Path, str]:
        from marline.workspace.globs import split_base

        base, pattern = split_base(arguments.pattern)
        return self.roots.absolute(os.path.join(arguments.path, base).removeprefix("./")), pattern


class GrepArguments(Arguments):
    pattern: str
    path: Annotated[str, Meta(description="File or folder to search")] = "."
    glob: Annotated[str, Meta(description="Only files like this, such as *.py")] = ""


class Grep(PathTool[GrepArguments]):
    name = "grep"
    description = (
        "Search file contents for a regular expression, line by line; start it with (?i) to "
        "ignore case. Gives path:line:text. Skips ignored, binary and secrets files."
    )
    brief = "Search all files for a pattern."
    arguments = GrepArguments
    lane = "read"

    def headline(self, given: dict[str, Any]) -> Headline:
        return _headline("Search for", given)

    def needs(self, arguments: GrepArguments) -> list[Need]:
        return [Read(self.roots.absolute(arguments.path))]

    async def run(self, arguments: GrepArguments, invocation: Invocation) -> Output:
        from marline.workspace.search import search

        start = self.target(arguments.path)
        unsaved = await self.files.unsaved(
            [*self.seen.below(start), *([] if start.is_dir() else [start])]
        )
        if not (start.exists() or any(path.is_relative_to(start) for path in unsaved)):
            raise await self.files.not_found(start)
        if start.exists() and not (start.is_dir() or start.is_file()):
            raise ToolError(f"{start} is a pipe, socket or device, not a regular file.")
        files = (
            iter([str(start)])
            if start.is_file() or start in unsaved
            else _files_in(start, arguments.glob, unsaved)
        )
        may_read = partial(self.policy().may_search, granted=start)
        found = await search(
            arguments.pattern,
            files,
            {str(path): text for path, text in unsaved.items()},
            may_read,
            _MAX_MATCHES,
            self.files.max_bytes,
            self.secrets.mask,
        )
        lines = [
            f"{self.roots.short(path)}:{number}:{text}" for path, number, text in found.matches
        ]
        lines = lines or ["No matches."]
        if found.more:
            lines.append(
                f"[Only the first {_MAX_MATCHES} matches. Narrow the pattern or the path.]"
            )
        if found.skipped:
            names = ", ".join(map(self.roots.short, found.skipped[:5]))
            lines.append(f"[{len(found.skipped)} too large or unreadable, not searched: {names}]")
        return Output("\n".join(lines))


def _headline(verb: str, given: dict[str, Any]) -> Headline:
    place = given_text(given, "path")
    title = f"{verb} {given_text(given, 'pattern')}" + (f" in {place}" if place.strip(".") else "")
    return Headline(one_line(title, 200), "search")


def _files_in(folder: Path, pattern: str, unsaved: Iterable[Path]) -> Iterator[str]:
    from marline.workspace.globs import glob_matcher
    from marline.workspace.walk import walk_files

    matches, prefix = glob_matcher(pattern or "*"), len(os.path.join(folder, ""))
    only_open = sorted(str(p) for p in unsaved if folder in p.parents and not os.path.lexists(p))
    files = itertools.chain(only_open, walk_files(folder))
    return (file for file in files if matches(file[prefix:].replace(os.sep, "/")))
