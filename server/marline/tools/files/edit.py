"""`write_file` and `edit_file`. Both merge with what has changed since the model read the file."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio.to_thread
from msgspec import structs

from marline.domain.chat import ToolSpec
from marline.domain.errors import ToolError
from marline.domain.messages import FileChange, Headline
from marline.domain.permissions import Need, Read, Write
from marline.domain.profile import Profile
from marline.domain.tools import Invocation, Subcall, ToolOutput, given_text
from marline.formats.text import counted, head_and_tail
from marline.runtime.threads import run_abandonable
from marline.tools.base import Arguments
from marline.tools.workspace_access import PathTool
from marline.workspace.edits.copied_numbers import refuse_copied_number
from marline.workspace.edits.notebooks import is_notebook
from marline.workspace.edits.replace import Replacement, TextEdit, has_same_lines
from marline.workspace.edits.text_edits import Applied, EditMismatch, apply_edits
from marline.workspace.files.files import Document, FileDraft
from marline.workspace.text.change_preview import file_change
from marline.workspace.text.diffs import shown_diff
from marline.workspace.text.formatting import with_formatting_of
from marline.workspace.text.line_endings import lines_of, terminated, with_ends_of
from marline.workspace.text.merge import merge

from .diagnostics import new_errors, syntax_notes

_CONFLICT_CHARS = 4000
_MERGED = " The file has changed since you read it. Those changes were kept."
_LOOSE = (
    " Your text differed from the file's in white space, indentation or quotes, so the change "
    "was fitted to the file's own."
)


class PathArguments(Arguments):
    path: str


P = TypeVar("P", bound=PathArguments)


class EditingTool(PathTool[P]):
    """The base of the tools that change a file's text by way of a draft.

    After a permission question the draft is made again, from the file as it is by then.
    """

    writes_whole_file = False

    @abstractmethod
    async def draft(self, path: Path, arguments: P) -> FileDraft: ...

    async def preview(self, arguments: P) -> tuple[FileChange, ...]:
        path = self.target(arguments.path)
        draft = await self.draft(path, arguments)
        if draft.before:
            self.read_versions.assume(path, draft.before)
        return (self._change(path, draft),)

    async def run(self, arguments: P, invocation: Invocation) -> ToolOutput:
        path = self.target(arguments.path)
        recording = partial(self.recorder.editing, invocation.call_id, path)
        async with new_errors(self, path) as errors:
            draft = await self.files.rewrite(path, partial(self.draft, path, arguments), recording)
            is_whole = self.writes_whole_file or self.read_versions.knows_whole(path)
            self.read_versions.follow_write(path, draft, is_whole)
        report = [draft.report, *await syntax_notes(self, path, draft), *errors]
        return ToolOutput("\n".join(report), changes=(self._change(path, draft),))

    async def conflict(self, path: Path, base: str, now: Document) -> ToolError:
        text = (
            f"{self.roots.short(path)} has changed since you read it, in the same place as your "
            "change, so nothing was written. Read it again and keep those changes."
        )
        if self.may_show(path):
            old, new = terminated(base), terminated(now.text)
            diff = await anyio.to_thread.run_sync(shown_diff, old, new)
            text += f" They are:\n{head_and_tail(diff, _CONFLICT_CHARS)}"
        return ToolError(text)

    async def refuse_copied_number(self, written: list[str], before: str) -> None:
        if any("\t" in text for text in written):
            read = [version.text for version in self.read_versions.versions.values()]
            await run_abandonable(refuse_copied_number, written, before, read)

    def _change(self, path: Path, draft: FileDraft) -> FileChange:
        old = draft.before.text if draft.before else None
        return file_change(self.roots.for_client(path), old, draft.text)


class WriteArguments(PathArguments):
    content: str


class WriteFile(EditingTool[WriteArguments]):
    name = "write_file"
    description = (
        "Create a file, with its folders, or replace one that you have read in full. "
        "To change part of a file, use edit_file."
    )
    brief = "Create a new file."
    arguments = WriteArguments
    writes_whole_file = True

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Write", "edit", given_text(given, "path"))

    def needs(self, arguments: WriteArguments) -> list[Need]:
        if arguments.path.endswith("/"):
            raise ToolError("The path must name a file. Its folders are created with it.")
        return [Write(self.absolute(arguments.path))]

    async def draft(self, path: Path, arguments: WriteArguments) -> FileDraft:
        before = await self.files.find(path)
        base, name = self.read_versions.base(path), self.roots.short(path)
        content = self.redactor.unmask(arguments.content, before.text if before else "")
        await self.refuse_copied_number([content], before.text if before else "")
        size = f"({counted(len(lines_of(content)), 'line')})"
        if before is None:
            if base is not None:
                self.read_versions.forget(path)
                raise ToolError(
                    f"{name} was deleted since you read it, so nothing was written. "
                    "Call again only if it should come back."
                )
            return FileDraft(None, content, f"Created {name} {size}.", content)
        if before.text.strip() and not self.read_versions.knows_whole(path):
            raise ToolError(f"{name} {self._why_not_replaced(path, before.text)}")
        if base is None or not self.read_versions.is_stale(path, before.text):
            text = await anyio.to_thread.run_sync(with_ends_of, before.text, content)
            return FileDraft(before, text, f"Replaced {name} {size}.", text)
        merged = await run_abandonable(merge, base, before.text, content)
        if merged is None:
            raise await self.conflict(path, base, before)
        return FileDraft(before, merged, f"Replaced {name} {size}.{_MERGED}", content)

    def _why_not_replaced(self, path: Path, text: str) -> str:
        if is_notebook(path, text):
            return "is a notebook, so nothing was written. Use edit_file to change its cells."
        if self.read_versions.has_unread_changes(path, text):
            return (
                "has changed since your last read, so nothing was written. "
                "Read it again, or edit only a part of it."
            )
        return (
            "exists and you have not read all of it as it is now, or that read was removed to save "
            "room, so nothing was written. Read it first, or edit only a part of it."
        )


class EditArguments(PathArguments, kw_only=True):
    """The arguments of `edit_file`. After validation `edits` has every edit, in either form."""

    old_text: str | None = None
    new_text: str | None = None
    replace_all: bool = False
    edits: tuple[Replacement, ...] = ()


class EditFile(EditingTool[EditArguments]):
    name = "edit_file"
    description = (
        "Replace old_text with new_text in a file. Copy old_text exactly, with its indentation "
        "and without line numbers. It must occur once, unless replace_all is set: include just "
        "enough lines for that. For several changes give edits, made in order, all or none."
    )
    brief = "Replace old_text with new_text in a file that you have read."
    arguments = EditArguments

    def spec(self, profile: Profile) -> ToolSpec:
        spec = super().spec(profile)
        if not profile.is_short:
            return spec
        names = ["path", "old_text", "new_text"]
        properties = {name: {"type": "string"} for name in names}
        schema = {"type": "object", "required": names, "properties": properties}
        return structs.replace(spec, parameters=schema)

    def validate(self, given: dict[str, Any]) -> EditArguments:
        arguments = super().validate(given)
        old, new, edits = arguments.old_text, arguments.new_text, arguments.edits
        if edits and not (old or new):
            if arguments.replace_all:
                edits = tuple(structs.replace(edit, replace_all=True) for edit in edits)
            return EditArguments(arguments.path, edits=edits)
        if old is None or new is None:
            raise ToolError(
                f"Wrong arguments: `{'old_text' if old is None else 'new_text'}` is missing. "
                "This tool takes path, and either old_text and new_text or a list of edits."
            )
        first = Replacement(old, new, arguments.replace_all)
        return structs.replace(arguments, edits=edits if first in edits else (first, *edits))

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Edit", "edit", given_text(given, "path"))

    def subcalls(self, arguments: EditArguments, has_run: bool = False) -> list[Subcall]:
        if arguments.old_text is not None and len(arguments.edits) == 1:
            return []
        return [edit_subcall(arguments.path, edit) for edit in arguments.edits]

    def with_subcalls(self, arguments: EditArguments, rewritten: list[Subcall]) -> EditArguments:
        calls = [self.validate(subcall.arguments) for subcall in rewritten]
        if len({call.path for call in calls}) > 1:
            raise ToolError("A hook sent these edits to different files. Make them one at a time.")
        return EditArguments(calls[0].path, edits=tuple(e for call in calls for e in call.edits))

    def needs(self, arguments: EditArguments) -> list[Need]:
        path = self.absolute(arguments.path)
        return [Read(path), Write(path)]  # a failed edit shows part of the file

    async def draft(self, path: Path, arguments: EditArguments) -> FileDraft:
        if not arguments.edits[0].old_text and not await self.files.find(path):
            raise ToolError(f"{self.roots.short(path)} does not exist. Create it with write_file.")
        try:
            return await self.edited(path, await self.files.read(path), arguments.edits)
        except EditMismatch as error:
            is_unread = self.read_versions.base(path) is None
            hint = "\nCall read_file on it, then edit it." if is_unread else ""
            raise ToolError(f"Nothing was changed. {error}{hint}") from None

    async def edited(self, path: Path, before: Document, edits: Sequence[TextEdit]) -> FileDraft:
        """Apply the edits to the text that the model read, and merge in any newer changes."""
        base = self.read_versions.base(path)
        if base is None or not self.read_versions.is_stale(path, before.text):
            done = await self.applied(path, before.text, edits)
            return FileDraft(before, done.text, self._report(path, done), done.text)
        own = direct = None
        with suppress(EditMismatch):
            own = await self.applied(path, base, edits)
        try:
            direct = await self.applied(path, before.text, edits)
        except EditMismatch as error:
            if own is None:
                raise EditMismatch(f"The file has changed since you read it. {error}") from None
        if direct and (own is None or (own.is_loose and not direct.is_loose)):
            # The model is quoting the newer text.
            return FileDraft(before, direct.text, self._report(path, direct) + _MERGED)
        assert own
        # Merging a notebook's JSON by lines could break it.
        if is_notebook(path, before.text) or self._quote_same_lines(edits, base, before.text):
            if direct and direct.is_loose == own.is_loose:
                report = self._report(path, direct) + _MERGED
                return FileDraft(before, direct.text, report, own.text)
            if is_notebook(path, before.text):
                raise await self.conflict(path, base, before)
        merged = await run_abandonable(merge, base, before.text, own.text)
        if merged is not None:
            return FileDraft(before, merged, self._report(path, own) + _MERGED, own.text)
        if direct and not direct.is_loose:
            # A formatter may have wrapped or joined the quoted lines, which a merge cannot follow.
            formatted = await run_abandonable(with_formatting_of, before.text, base)
            if self._quote_same_lines(edits, formatted, before.text):
                return FileDraft(
                    before, direct.text, self._report(path, direct) + _MERGED, own.text
                )
        raise await self.conflict(path, base, before)

    async def applied(self, path: Path, text: str, edits: Sequence[TextEdit]) -> Applied:
        await self.refuse_copied_number([new for edit in edits for new in edit.new_texts()], text)
        unmasked = [edit.converted(partial(self.redactor.unmask, original=text)) for edit in edits]
        return await run_abandonable(apply_edits, path, text, unmasked)

    def _quote_same_lines(self, edits: Sequence[TextEdit], base: str, text: str) -> bool:
        if any(isinstance(edit, Replacement) and edit.replace_all for edit in edits):
            return False
        quotations = (self.redactor.unmask(old, base) for e in edits for old in e.quotations())
        return all(old and has_same_lines(base, text, old) for old in quotations)

    def _report(self, path: Path, done: Applied) -> str:
        return f"Edited {self.roots.short(path)} {done.where}.{_LOOSE if done.is_loose else ''}"


def edit_subcall(path: str, edit: Replacement) -> Subcall:
    arguments: dict[str, Any] = {"path": path, "old_text": edit.old_text, "new_text": edit.new_text}
    return Subcall(EditFile.name, arguments | ({"replace_all": True} if edit.replace_all else {}))
