"""`apply_patch`: what the other file tools do, over several files, all or none."""

import contextlib
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import anyio.to_thread
from msgspec import Struct, structs

from marline.domain.chat import ToolSpec
from marline.domain.errors import ToolError
from marline.domain.messages import FileChange, Headline
from marline.domain.permissions import Need
from marline.domain.profile import Profile
from marline.domain.tools import Invocation, Subcall, Tool, ToolOutput, given_text
from marline.formats.text import one_line
from marline.store.checkpoints import Change
from marline.tools.base import Arguments
from marline.tools.workspace_access import PathTool, WorkspaceAccess
from marline.workspace import disk
from marline.workspace.changes.journal import states_of
from marline.workspace.changes.transaction import Transaction
from marline.workspace.edits.patch import (
    HEADER,
    PATCH_GRAMMAR,
    AddSection,
    DeleteSection,
    MoveSection,
    PatchSection,
    UpdateSection,
    parse_patch,
)
from marline.workspace.edits.patch_hunks import FileHunks
from marline.workspace.edits.text_edits import EditMismatch
from marline.workspace.files.files import FileDraft
from marline.workspace.roots import resolve
from marline.workspace.text.change_preview import file_change
from marline.workspace.text.line_endings import lines_of, with_ends_of

from .diagnostics import new_errors, syntax_notes
from .edit import EditFile, WriteArguments, WriteFile
from .move import DeleteFile, MoveFile
from .patch_plan import FilePlan, plan_files
from .patch_subcalls import after_moves, rewritten_update, subcalls_of

_DESCRIPTION = """\
Add, change, move and delete files, all or none. Give about 3 lines of context around each change.
*** Begin Patch
*** Add File: new.py
+line
*** Update File: old.py
*** Move to: optional.py
@@ def optional_line_to_find_first():
 context
-removed
+added
*** Delete File: gone.py
*** End Patch"""


class _PatchSpec(ToolSpec, frozen=True):
    grammar = PATCH_GRAMMAR


class PatchArguments(Arguments):
    patch: str


class ParsedPatch(PatchArguments):
    sections: list[PatchSection]


class _FileStep(Struct):
    """One file's plan, with the outcome of its dry run.

    `target` is where the draft is written, with links followed.
    """

    plan: FilePlan
    target: Path | None = None
    draft: FileDraft | None = None
    deleted_text: str | None = None


class ApplyPatch(PathTool[PatchArguments]):
    """A tool that applies a patch to several files, and rolls them all back if one fails."""

    name = "apply_patch"
    description = brief = _DESCRIPTION
    arguments = PatchArguments

    def __init__(self, access: WorkspaceAccess) -> None:
        super().__init__(access)
        self._writer, self._editor = WriteFile(access), EditFile(access)
        self._mover, self._deleter = MoveFile(access), DeleteFile(access)

    def spec(self, profile: Profile) -> ToolSpec:
        return _PatchSpec(*structs.astuple(super().spec(profile)))

    def validate(self, given: dict[str, Any]) -> PatchArguments:
        patch = super().validate(given).patch
        return ParsedPatch(patch, parse_patch(patch))

    def headline(self, given: dict[str, Any]) -> Headline:
        """Summarise the patch. No diff shows a move, so moves come first and get a longer title."""
        moves, others, path = [], [], ""
        for verb, name in HEADER.findall(given_text(given, "patch")):
            if (verb := verb.capitalize()) == "Move":
                moves.append(self.about(verb, "edit", path, name.strip()))
            else:
                path = name.strip()
                others.append(self.about(verb.replace("Update", "Edit"), "edit", path))
        parts = list(dict.fromkeys([*moves, *others]))
        title = "; ".join(part.title for part in parts) or "Edit"
        paths = dict.fromkeys(path for part in parts for path in part.paths)
        return Headline(one_line(title, 2000 if moves else 200), "edit", tuple(paths))

    def subcalls(self, arguments: PatchArguments, has_run: bool = False) -> list[Subcall]:
        sections = after_moves(_sections(arguments)) if has_run else _sections(arguments)
        return [subcall for section in sections for subcall in subcalls_of(section)]

    def with_subcalls(self, arguments: PatchArguments, rewritten: list[Subcall]) -> PatchArguments:
        pending, sections = iter(rewritten), list[PatchSection]()
        for section in _sections(arguments):
            own = itertools.islice(pending, len(subcalls_of(section)))
            calls = [self._tool_for(subcall).validate(subcall.arguments) for subcall in own]
            match section:
                case AddSection():
                    sections.append(AddSection(calls[0].path, calls[0].content))
                case DeleteSection():
                    sections.append(DeleteSection(calls[0].path))
                case MoveSection():
                    sections.append(MoveSection(calls[0].source, calls[0].destination))
                case UpdateSection(edit=FileHunks() as hunks):
                    sections += rewritten_update(hunks, calls)
                case UpdateSection():
                    sections += (UpdateSection(calls[0].path, edit) for edit in calls[0].edits)
        return ParsedPatch(arguments.patch, sections)

    def needs(self, arguments: PatchArguments) -> list[Need]:
        needs: list[Need] = []
        for subcall in self.subcalls(arguments):
            tool = self._tool_for(subcall)
            needs += tool.needs(tool.validate(subcall.arguments))
        return list(dict.fromkeys(needs))

    async def preview(self, arguments: PatchArguments) -> tuple[FileChange, ...]:
        return tuple(self._changes(await self._dry_run(arguments)))

    async def run(self, arguments: PatchArguments, invocation: Invocation) -> ToolOutput:
        steps = await self._dry_run(arguments)
        async with new_errors(self, *(step.target for step in steps if step.target)) as errors:
            transaction = Transaction(self.files)
            try:
                for step in steps:
                    await self._apply(step, transaction, invocation.call_id)
            except BaseException as error:
                kept = await transaction.roll_back()
                if isinstance(error, ToolError | OSError):
                    raise ToolError(self._failure(error, kept)) from error
                raise
            await transaction.commit()
            for step in steps:
                self._update_read_versions(step)
        report = [line for step in steps for line in await self._report(step)]
        return ToolOutput("\n".join([*report, *errors]), changes=tuple(self._changes(steps)))

    def _tool_for(self, subcall: Subcall) -> Tool[Any]:
        tools: tuple[Tool[Any], ...] = self._writer, self._editor, self._mover, self._deleter
        return next(tool for tool in tools if tool.name == subcall.name)

    async def _dry_run(self, arguments: PatchArguments) -> list[_FileStep]:
        """Draft each file's change, so that foreseeable failures come before any write."""
        steps: list[_FileStep] = []
        vacated: set[Path] = set()
        try:
            for plan in plan_files(_sections(arguments), self._mover.entry):
                steps.append(step := _FileStep(plan))
                if plan.origin and not plan.path:
                    step.deleted_text = await self._deleter.known_text(plan.origin)
                    if step.deleted_text is not None:
                        self.read_versions.assume(plan.origin, await self.files.read(plan.origin))
                    vacated.add(plan.origin)
                elif plan.origin and plan.path and plan.is_moved:
                    await self._mover.check(plan.origin, plan.path, vacated)
                    vacated.add(plan.origin)
                if plan.path and plan.is_written:
                    await self._dry_run_write(step, plan.path)
        except (ToolError, OSError) as error:
            raise ToolError(self._failure(error, [])) from error
        return steps

    async def _dry_run_write(self, step: _FileStep, path: Path) -> None:
        origin = step.plan.origin
        now = resolve(origin) if origin else None
        # Through a link it is the link's target that changes, wherever the link goes.
        step.target = now if origin and origin.is_symlink() else path
        step.draft = await self._draft(step.plan, now, now)
        if now and step.draft.before:
            self.read_versions.assume(now, step.draft.before)

    async def _draft(self, plan: FilePlan, known_as: Path | None, now: Path | None) -> FileDraft:
        """Draft a file's new text. The model read it as `known_as`, and its path is now `now`."""
        name = known_as or plan.path
        assert name
        try:
            if plan.content is None:
                document = await self.files.read(now or name)
                return await self._editor.edited(name, document, plan.edits)
            content = plan.content
            if plan.edits:
                content = (await self._editor.applied(name, content, plan.edits)).text
        except EditMismatch as error:
            raise ToolError(f"{self.roots.short(name)}: {error}") from None
        if known_as and known_as == now and not plan.was_deleted:
            return await self._writer.draft(name, WriteArguments(str(name), content))
        return await self._draft_afresh(name, content, now if known_as else None)

    async def _draft_afresh(self, name: Path, content: str, old: Path | None) -> FileDraft:
        """Draft a file that replaces a deleted or moved one, which the model need not have read."""
        before = await self.files.read(old) if old else None
        if before:
            self.refuse_if_changed(name, before.text)
        text = self.redactor.unmask(content, before.text if before else "")
        await self._writer.refuse_copied_number([text], before.text if before else "")
        if before:
            text = await anyio.to_thread.run_sync(with_ends_of, before.text, text)
        verb = "Replaced" if before else "Created"
        report = f"{verb} {self.roots.short(name)} ({len(lines_of(text))} lines)."
        return FileDraft(before, text, report, text)

    async def _apply(self, step: _FileStep, transaction: Transaction, call_id: str) -> None:
        plan, origin = step.plan, step.plan.origin
        known_as = origin if step.target == plan.path else step.target
        if origin and not plan.path:
            await self._delete(origin, transaction, call_id)
        elif origin and plan.path and plan.is_moved:
            change = Change("", call_id, "move", plan.path, detail=str(origin))
            moving = transaction.making(change, self.recorder.moving(call_id, origin, plan.path))
            await self._mover.move(origin, plan.path, moving)
        if target := step.target:

            def editing(draft: FileDraft) -> contextlib.AbstractAsyncContextManager[None]:
                change = Change("", call_id, "edit", target, *states_of(target, draft))
                return transaction.making(change, self.recorder.editing(call_id, target, draft))

            drafted = partial(self._draft, plan, known_as, target)
            step.draft = await self.files.rewrite(target, drafted, editing)

    async def _delete(self, path: Path, transaction: Transaction, call_id: str) -> None:
        async with self.files.lock(path):
            try:
                state = await anyio.to_thread.run_sync(disk.read_state, path, self.files.max_bytes)
            except ToolError:
                name = self.roots.short(path)
                raise ToolError(f"No copy of {name} can be kept. Use delete_file for it.") from None
            change = Change(turn="", cause=call_id, kind="edit", path=path, before=state)
            async with transaction.making(change, self.recorder.deleting(call_id, path)):
                await self._deleter.known_text(path)
                self._deleter.remove(path)

    def _update_read_versions(self, step: _FileStep) -> None:
        plan = step.plan
        if plan.origin and plan.origin != plan.path:
            self.read_versions.follow_move(plan.origin, plan.path)
        if step.target and (draft := step.draft):
            is_whole = plan.content is not None or self.read_versions.knows_whole(step.target)
            self.read_versions.follow_write(step.target, draft, is_whole)

    async def _report(self, step: _FileStep) -> list[str]:
        origin, path, lines = step.plan.origin, step.plan.path, []
        if step.target and step.draft:
            lines += [step.draft.report, *await syntax_notes(self, step.target, step.draft)]
        if origin and not path:
            lines.append(f"Deleted {self.roots.short(origin)}.")
        elif origin and path and origin != path:
            lines.append(f"Moved {self.roots.short(origin)} to {self.roots.short(path)}.")
        return lines

    def _changes(self, steps: list[_FileStep]) -> Iterator[FileChange]:
        for step in steps:
            if step.target and (draft := step.draft):
                old = draft.before.text if draft.before else None
                yield file_change(self.roots.for_client(step.target), old, draft.text)
            elif step.plan.origin and step.deleted_text is not None:
                yield file_change(self.roots.for_client(step.plan.origin), step.deleted_text, None)

    def _failure(self, error: ToolError | OSError, kept: list[Path]) -> str:
        cause = str(error)
        if isinstance(error, OSError) and error.strerror:
            cause = f"{error.strerror}: {error.filename or self.name}"
        if kept:
            names = self.roots.listed(kept)
            return f"The patch failed midway, and its changes to {names} remain. {cause}"
        return f"Nothing was changed. {cause}"


def _sections(arguments: PatchArguments) -> list[PatchSection]:
    assert isinstance(arguments, ParsedPatch)
    return arguments.sections
