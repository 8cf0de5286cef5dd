"""`write_file` and `edit_file`. Both merge with what has changed since the model read the file."""

from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio.to_thread

from marline.domain.errors import ToolError
from marline.domain.messages import FileChange, Headline
from marline.domain.permissions import Need, Read, Write
from marline.domain.text import head_and_tail
from marline.domain.tools import Invocation, Output, given_text
from marline.workspace.changes import file_change
from marline.workspace.diffs import shown_diff
from marline.workspace.files import Document, Draft
from marline.workspace.lines import lines_of, terminated, with_ends_of
from marline.workspace.merge import merge
from marline.workspace.replace import has_same_lines, replace

from .built_in import Arguments
from .diagnostics import new_errors
from .paths import PathTool

_CONFLICT_CHARS = 4000
_MERGED = " The file has changed since you read it. Those changes were kept."


class _PathArguments(Arguments):
    path: str


P = TypeVar("P", bound=_PathArguments)


class _Editing(PathTool[P]):
    """The draft is made anew after a permission question, from the file as it is by then."""

    @abstractmethod
    async def draft(self, path: Path, arguments: P) -> Draft: ...

    @abstractmethod
    def leaves_it_known(self, path: Path) -> bool:
        """Whether the model knows the whole file afterwards."""

    async def preview(self, arguments: P) -> tuple[FileChange, ...]:
        path = self.target(arguments.path)
        draft = await self.draft(path, arguments)
        if draft.before:
            self.seen.assume(path, draft.before)
        return (self._change(path, draft),)

    async def run(self, arguments: P, invocation: Invocation) -> Output:
        path = self.target(arguments.path)
        recording = partial(self.tracker.editing, invocation.call_id, path)
        async with new_errors(self, path) as errors:
            draft = await self.files.rewrite(path, partial(self.draft, path, arguments), recording)
            self.seen.follow_write(path, draft.own_text, draft.text, self.leaves_it_known(path))
        return Output("\n".join([draft.report, *errors]), changes=(self._change(path, draft),))

    async def conflict(self, path: Path, base: str, now: Document) -> ToolError:
        text = (
            f"{self.roots.short(path)} has changed since you read it, in the same place as your "
            "change, so nothing was written. Read it again and keep those changes."
        )
        if self.may_show(path):
            diff = await anyio.to_thread.run_sync(
                shown_diff, terminated(base), terminated(now.text)
            )
            text += f" They are:\n{head_and_tail(diff, _CONFLICT_CHARS)}"
        return ToolError(text)

    def _change(self, path: Path, draft: Draft) -> FileChange:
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

    async def draft(self, path: Path, arguments: WriteArguments) -> Draft:
        before, base, name = (
            await self.files.find(path),
            self.seen.base(path),
            self.roots.short(path),
        )
        content = self.secrets.unmask(arguments.content, before.text if before else "")
        size = f"({len(lines_of(content))} lines)"
        if before is None:
            if base is not None:
                self.seen.forget(path)
                raise ToolError(
                    f"{name} was deleted since you read it, so nothing was written. "
                    "Call again only if it should come back."
                )
            return Draft(None, content, f"Created {name} {size}.", content)
        if before.text.strip() and not self.seen.knows_whole(path):
            raise ToolError(
                f"{name} exists and you have not read all of it, so nothing was written. "
                "Read it first, or use edit_file."
            )
        if base is None or not self.seen.is_stale(path, before.text):
            text = await anyio.to_thread.run_sync(with_ends_of, before.text, content)
            return Draft(before, text, f"Replaced {name} {size}.", text)
        merged = await anyio.to_thread.run_sync(
            merge, base, before.text, content, abandon_on_cancel=True
        )
        if merged is None:
            raise await self.conflict(path, base, before)
        return Draft(before, merged, f"Replaced {name} {size}.{_MERGED}", content)

    def leaves_it_known(self, path: Path) -> bool:
        return True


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
    brief = "Replace old_text with new_text in a file that you have read."
    arguments = EditArguments

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Edit", "edit", given_text(given, "path"))

    def needs(self, arguments: EditArguments) -> list[Need]:
        path = self.roots.absolute(arguments.path)
        return [Read(path), Write(path)]  # a failed edit shows part of the file

    async def draft(self, path: Path, arguments: EditArguments) -> Draft:
        before, base = await self.files.read(path), self.seen.base(path)
        if base is None or not self.seen.is_stale(path, before.text):
            text, report = await self._replaced(path, before.text, arguments)
            return Draft(before, text, report, text)
        try:
            own, report = await self._replaced(path, base, arguments)
        except ToolError:  # the model may be quoting the newer text
            text, report = await self._replaced(path, before.text, arguments, is_stale=True)
            return Draft(before, text, report + _MERGED)
        old_text = self.secrets.unmask(arguments.old_text, base)
        if not arguments.replace_all and has_same_lines(base, before.text, old_text):
            text, report = await self._replaced(path, before.text, arguments)
            return Draft(before, text, report + _MERGED, own)
        merged = await anyio.to_thread.run_sync(
            merge, base, before.text, own, abandon_on_cancel=True
        )
        if merged is None:
            raise await self.conflict(path, base, before)
        return Draft(before, merged, report + _MERGED, own)

    def leaves_it_known(self, path: Path) -> bool:
        return self.seen.knows_whole(path)

    async def _replaced(
        self, path: Path, text: str, arguments: EditArguments, is_stale: bool = False
    ) -> tuple[str, str]:
        old, new = (self.secrets.unmask(t, text) for t in (arguments.old_text, arguments.new_text))
        change = old, new, arguments.replace_all
        try:
            text, count, line = await anyio.to_thread.run_sync(
                replace, text, *change, abandon_on_cancel=True
            )
        except ToolError as error:
            stale = " The file has changed since you read it." * is_stale
            unread = "\nCall read_file on it, then edit it." * (self.seen.base(path) is None)
            raise ToolError(f"Nothing was changed.{stale} {error}{unread}") from None
        where = f"at line {line}" if count == 1 else f"in {count} places"
        return text, f"Edited {self.roots.short(path)} {where}."
