"""`glob` and `grep`. Their libraries load on first use."""

import itertools
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from marline.domain.errors import ToolError
from marline.domain.messages import Headline
from marline.domain.permissions import Need, Read
from marline.domain.tools import Invocation, ToolOutput, given_text
from marline.formats.patterns import lazy_pattern
from marline.formats.text import one_line
from marline.runtime.threads import run_abandonable
from marline.tools.base import A, Arguments
from marline.tools.workspace_access import PathTool

if TYPE_CHECKING:
    from marline.workspace.search.grep import Findings, GrepQuery, TextSource
    from marline.workspace.search.selection import FileSelection

_MAX_FILES = 500
_MAX_CONTEXT = 100
_UNGROUPED_LINES = 20
_NAMED_FOLDERS = 5
_DEPENDENCIES = lazy_pattern(r"venv|^\.?env$|node_modules|vendor|site-packages")
_LOOKS_LIKE_CODE = lazy_pattern(r"[^\\]*\w(\(|\[)[^\\]*")  # This matches add(a, b) or items[0].
_NO_REGEX = (
    "[The pattern is no regular expression ({}), so it was searched as plain text. "
    "In a regular expression, put \\ before a literal ( [ or *.]"
)
_NO_FILE = "No file matches the glob, so nothing was searched."
_ONLY_AS_TEXT = "[It matches only as plain text, and was searched as that.]"
_BASIC_SYNTAX = r'[It matches only with \| as "or", and was searched so. Here "or" is a bare |.]'


class _Searching(PathTool[A]):
    lane = "read"

    def selection(
        self, folder: Path, globs: list[str], unsaved: dict[Path, str]
    ) -> "FileSelection":
        from marline.workspace.search.globs import SearchGlobs
        from marline.workspace.search.selection import FileSelection

        spellings = [Path(self.roots.short(folder)).as_posix(), folder.as_posix()]
        wanted = SearchGlobs(globs, folder, spellings)
        return FileSelection(folder, self.roots.root_of(folder), wanted, unsaved)

    def skip_notes(self, selection: "FileSelection") -> list[str]:
        """Return a note on the ignored files and folders, for a search that found nothing."""
        skipped = []
        if folders := sorted(selection.skipped_folders, key=_likeliest_first):
            names = self.roots.listed(folders, _NAMED_FOLDERS)
            skipped.append(f"Ignored folders were skipped: {names}.")
        if selection.skipped_files:
            skipped.append(f"Ignored files skipped: {selection.skipped_files:,}.")
        return [f"[{' '.join(skipped)} To search one, give it as path.]"] if skipped else []


class GlobArguments(Arguments):
    pattern: str
    path: Annotated[str, Meta(description="Folder to search")] = "."


class Glob(_Searching[GlobArguments]):
    name = "glob"
    description = (
        "List files by pattern, such as src/**/*.{ts,tsx}. A pattern with no slash matches at "
        "any depth. Skips what git ignores."
    )
    arguments = GlobArguments

    def headline(self, given: dict[str, Any]) -> Headline:
        return _headline("Find", given)

    def needs(self, arguments: GlobArguments) -> list[Need]:
        return [Read(self._start(arguments)[0])]

    async def run(self, arguments: GlobArguments, invocation: Invocation) -> ToolOutput:
        start, globs = self._start(arguments)
        folder = self.target(str(start))
        unsaved = await self.files.unsaved()
        if not (folder.exists() or any(folder in path.parents for path in unsaved)):
            raise await self.files.not_found(folder)
        if folder.exists() and not folder.is_dir():
            return self._for_one_file(folder, globs)
        selection = self.selection(folder, globs, unsaved)
        first = itertools.islice(selection, _MAX_FILES + 1)
        found = await run_abandonable(list, first)
        lines = [self.roots.short(Path(file)) for file in found[:_MAX_FILES]]
        if len(found) > _MAX_FILES:
            lines.append(f"[Only the first {_MAX_FILES} files. Narrow the pattern or the path.]")
        return ToolOutput("\n".join(lines or ["No file matches.", *self.skip_notes(selection)]))

    def _start(self, arguments: GlobArguments) -> tuple[Path, list[str]]:
        from marline.workspace.search.globs import split_base

        base, globs = split_base(arguments.pattern)
        return self.absolute(os.path.join(arguments.path, base).removeprefix("./")), globs

    def _for_one_file(self, file: Path, globs: list[str]) -> ToolOutput:
        from marline.workspace.search.globs import SearchGlobs

        name, wanted = self.roots.short(file), SearchGlobs(globs, self.roots.cwd)
        if wanted.matches(file.name) or wanted.matches(Path(name).as_posix()):
            return ToolOutput(name)
        folder = self.roots.short(file.parent)
        return ToolOutput(
            f"No file matches. {name} is a file; to look beside it, set path to {folder}"
        )


class GrepArguments(Arguments, kw_only=True):
    pattern: str
    path: Annotated[str, Meta(description="File or folder to search")] = "."
    glob: Annotated[str, Meta(description="Only files like this, such as *.ts,*.tsx")] = ""
    context: Annotated[int, Meta(ge=0, description="Lines around each match")] = 0
    output: Literal["lines", "files", "count"] = "lines"
    ignore_case: bool = False
    multiline: Annotated[bool, Meta(description="A match, and its dots, may span lines")] = False


class Grep(_Searching[GrepArguments]):
    name = "grep"
    description = (
        "Search file contents for a regular expression. Gives path:line:text, or many matches "
        "under their path. Skips ignored, binary and secrets files."
    )
    brief = "Search all files for a pattern."
    arguments = GrepArguments

    def headline(self, given: dict[str, Any]) -> Headline:
        return _headline("Search for", given)

    def needs(self, arguments: GrepArguments) -> list[Need]:
        return [Read(self.absolute(arguments.path))]

    async def run(self, arguments: GrepArguments, invocation: Invocation) -> ToolOutput:
        from marline.workspace.search.globs import split_list
        from marline.workspace.search.grep import search

        start = self.target(arguments.path)
        unsaved = await self._unsaved_in(start)
        reader = self._reader(start, unsaved)
        is_one_file = start.is_file() or start in unsaved
        for query, note in _interpretations(arguments):
            selection = self.selection(start, split_list(arguments.glob), unsaved)
            found = await search(query, iter([str(start)] if is_one_file else selection), reader)
            if found.files:
                lines = [*self._result_lines(found, query), *note, *self._notes(found)]
                return ToolOutput("\n".join(lines))
        if arguments.glob and not is_one_file:
            candidates = iter(self.selection(start, split_list(arguments.glob), unsaved))
            if await run_abandonable(next, candidates, None) is None:
                return ToolOutput("\n".join([_NO_FILE, *self.skip_notes(selection)]))
        lines = ["No matches.", *_why_none(arguments), *self._notes(found)]
        return ToolOutput("\n".join([*lines, *self.skip_notes(selection)]))

    async def _unsaved_in(self, start: Path) -> dict[Path, str]:
        """Return the editor's unsaved texts. Raises ToolError if `start` cannot be searched."""
        named = [] if start.is_dir() else [start]
        unsaved = await self.files.unsaved([*self.read_versions.below(start), *named])
        if not (start.exists() or any(path.is_relative_to(start) for path in unsaved)):
            raise await self.files.not_found(start)
        if start.exists() and not (start.is_dir() or start.is_file()):
            raise ToolError(f"{start} is a pipe, socket or device, not a regular file.")
        return unsaved

    def _reader(self, start: Path, unsaved: dict[Path, str]) -> "TextSource":
        from marline.workspace.search.grep import TextSource

        return TextSource(
            unsaved={str(path): text for path, text in unsaved.items()},
            may_read=partial(self.policy().may_search, granted=start),
            mask=self.redactor.mask,
            max_bytes=self.files.max_bytes,
            assumed_encoding=self.files.assumed_encoding,
        )

    def _result_lines(self, found: "Findings", query: "GrepQuery") -> Iterator[str]:
        """Yield the findings in grep's format or, if they are many, under their files' paths."""
        previous: tuple[Path, int] | None = None
        total = sum(len(lines) for _, _, lines in found.files)
        is_grouped = total > max(_UNGROUPED_LINES, 2 * len(found.files))
        for path, matches, lines in found.files:
            name = self.roots.short(path)
            if query.output != "lines":
                yield name if query.output == "files" else f"{name}:{matches}"
            if is_grouped:
                yield f"\n{name}" if previous else name
                previous = None
            for number, text, is_match in lines:
                if query.context and previous and previous != (path, number - 1):
                    yield "--"
                previous = (path, number)
                mark = ":" if is_match else "-"
                yield f"{number}{mark}{text}" if is_grouped else f"{name}{mark}{number}{mark}{text}"
        if found.more:
            what = f"{found.matches} matches" if previous else f"{len(found.files)} files"
            if found.lines > found.matches:
                what = f"{found.lines} lines"
            yield f"[Only the first {what}. Narrow the pattern or the path.]"

    def _notes(self, found: "Findings") -> list[str]:
        if not found.skipped:
            return []
        names = ", ".join(map(self.roots.short, found.skipped[:5]))
        return [f"[{len(found.skipped)} too large or unreadable, not searched: {names}]"]


def _interpretations(arguments: GrepArguments) -> Iterator[tuple["GrepQuery", list[str]]]:
    """Yield the queries to try in turn, each with a note, since models often paste plain code."""
    query = _query(arguments)
    if fault := query.fault():
        yield query.as_plain_text(), [_NO_REGEX.format(fault)]
    else:
        yield query, []
        if _LOOKS_LIKE_CODE.fullmatch(query.pattern):
            yield query.as_plain_text(), [_ONLY_AS_TEXT]
    for alternative in query.with_basic_alternatives():
        yield alternative, [_BASIC_SYNTAX]


def _why_none(arguments: GrepArguments) -> list[str]:
    if fault := _query(arguments).fault():
        return [_NO_REGEX.format(fault)]
    if not arguments.multiline and re.search(r"\n|(?<!\\)\\n", arguments.pattern):
        return ["[A match spans lines only with multiline.]"]
    return []


def _query(arguments: GrepArguments) -> "GrepQuery":
    from marline.workspace.search.grep import GrepQuery

    context = min(arguments.context, _MAX_CONTEXT)
    return GrepQuery(
        arguments.pattern, arguments.ignore_case, arguments.multiline, arguments.output, context
    )


def _likeliest_first(folder: Path) -> tuple[bool, bool, int, str]:
    """Return a sort key that puts dependency folders first and caches last."""
    name = folder.name
    return not _DEPENDENCIES.search(name), "cache" in name, len(folder.parts), str(folder)


def _headline(verb: str, given: dict[str, Any]) -> Headline:
    place = given_text(given, "path")
    title = f"{verb} {given_text(given, 'pattern')}" + (f" in {place}" if place.strip(".") else "")
    return Headline(one_line(title, 200), "search")
