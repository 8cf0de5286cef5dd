"""`write_file` and `edit_file`."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import anyio.to_thread

from marline.domain.errors import ToolError
from marline.domain.messages import FileChange, Headline
from marline.domain.permissions import Need, Read, Write
from marline.domain.tools import Invocation, Output, given_text
from marline.workspace.changes import file_change
from marline.workspace.files import Document
from marline.workspace.lines import lines_of, with_ends_of
from marline.workspace.replace import replace

from .built_in import Arguments
from .paths import PathTool


class _PathArguments(Arguments):
    path: str


P = TypeVar("P", bound=_PathArguments)


class _Draft(NamedTuple):
    before: Document | None
    text: str
    report: str


class _Editing(PathTool[P]):
    """The draft is made anew after a permission question, from the file as it is by then."""

    @abstractmethod
    async def draft(self, path: Path, arguments: P) -> _Draft: ...

    @abstractmethod
    def remember(self, path: Path, draft: _Draft) -> None: ...

    async def preview(self, arguments: P) -> tuple[FileChange, ...]:
        path = self.target(arguments.path)
        return (self._change(path, await self.draft(path, arguments)),)

    async def run(self, arguments: P, invocation: Invocation) -> Output:
        path = self.target(arguments.path)
        async with self.files.lock(path):
            draft = await self.draft(path, arguments)
            await self.files.write(path, draft.text, draft.before)
        self.remember(path, draft)
        return Output(draft.report, changes=(self._change(path, draft),))

    def _change(self, path: Path, draft: _Draft) -> FileChange:
        old = draft.before.text if draft.before else None
        return file_change(self.roots.for_client(path), old, draft.text)


class WriteArguments(_PathArguments):
    content: str


class WriteFile(_Editing[WriteArguments]):
    name = "write_file"
    description = (
        "Create a file, with its folders, or replace one that you have read in full. "
        "To change part of a file, use edit_file."
    )
    brief = "Create a new file."
    arguments = WriteArguments

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Write", "edit", given_text(given, "path"))

    def needs(self, arguments: WriteArguments) -> list[Need]:
        if arguments.path.endswith("/"):
            raise ToolError("The path must name a file. Its folders are created with it.")
        return [Write(self.roots.absolute(arguments.path))]

    async def draft(self, path: Path, arguments: WriteArguments) -> _Draft:
        before, name = await self.files.find(path), self.roots.short(path)
        size = f"({len(lines_of(arguments.content))} lines)"
        if before is None:
            return _Draft(None, arguments.content, f"Created {name} {size}.")
        if self.seen.is_stale(path, before.text):
            raise ToolError(
                f"{name} has changed since you read it, so nothing was written. "
                "Read it again and keep those changes."
            )
        if before.text and not self.seen.knows_whole(path, before.text):
            raise ToolError(
                f"{name} exists and you have not read all of it, so nothing was written. "
                "Read it first, or use edit_file."
            )
        text = await anyio.to_thread.run_sync(with_ends_of, before.text, arguments.content)
        return _Draft(before, text, f"Replaced {name} {size}.")

    def remember(self, path: Path, draft: _Draft) -> None:
        self.seen.add_whole(path, draft.text)


class EditArguments(_PathArguments):
    old_text: str
    new_text: str
    replace_all: bool = False


class EditFile(_Editing[EditArguments]):
    name = "edit_file"
    description = (
        "Replace old_text with new_text in a file. Copy old_text exactly, with its indentation "
        "and without line numbers. It must occur once, unless replace_all is set: include just "
        "enough lines for that."
    )
    brief = "Replace old_text with new_text in a file."
    arguments = EditArguments

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Edit", "edit", given_text(given, "path"))

    def needs(self, arguments: EditArguments) -> list[Need]:
        path = self.roots.absolute(arguments.path)
        return [Read(path), Write(path)]  # a failed edit shows part of the file

    async def draft(self, path: Path, arguments: EditArguments) -> _Draft:
        before = await self.files.read(path)
        stale = " The file has changed since you read it." * self.seen.is_stale(path, before.text)
        change = arguments.old_text, arguments.new_text, arguments.replace_all
        try:
            text, count, line = await anyio.to_thread.run_sync(
                replace, before.text, *change, abandon_on_cancel=True
            )
        except ToolError as error:
            raise ToolError(f"Nothing was changed.{stale} {error}") from None
        where = f"at line {line}" if count == 1 else f"in {count} places"
        kept = stale and f"{stale} Those changes were kept."
        return _Draft(before, text, f"Edited {self.roots.short(path)} {where}.{kept}")

    def remember(self, path: Path, draft: _Draft) -> None:
        assert draft.before
        self.seen.follow_edit(path, draft.before.text, draft.text)
