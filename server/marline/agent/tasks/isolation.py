"""What an isolated subagent is told of its copy, and how its changes reach the user's files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread
from msgspec import structs

from marline.domain.errors import MarlineError, NotPermitted
from marline.domain.messages import FileChange, Headline, new_id
from marline.domain.permissions import Mode, PermissionQuestion, RefusedCall, Write
from marline.formats.markdown import code_span, fenced
from marline.formats.text import head_and_tail, well_formed
from marline.permissions.policy import Policy
from marline.runtime.child_call import run_in_child
from marline.tools.workspace_access import WorkspaceAccess
from marline.workspace.changes.revert import text_of
from marline.workspace.copies.comparing import Difference, accept
from marline.workspace.copies.copies import Copies
from marline.workspace.copies.merging import Incoming, merge_file, preview, read_incoming
from marline.workspace.copies.repository import has_commits, has_stash
from marline.workspace.git.position import checked_out
from marline.workspace.roots import below
from marline.workspace.text.change_preview import file_change
from marline.workspace.text.diffs import shown_diff
from marline.workspace.workspace import Workspace

from .reports import MergeResult
from .task import Task

_CONFLICT_CHARS = 8000
_IN_A_COPY = (
    "You work in a private copy of the workspace. When you end, its changed files are merged into "
    "the user's, apart from those that git ignores. Commits and branches stay in the copy. What "
    "was uncommitted at the start is the user's work: do not stash, reset or revert it."
)


class Isolation:
    """One task's copy. `access` is that of its parent, which has the user's workspace."""

    def __init__(self, task: Task, copies: Copies, access: WorkspaceAccess) -> None:
        self._task = task
        self._copies = copies
        self._access = access
        self._real = access.workspace
        self._seen: list[Difference] = []
        self._version = 0
        self._is_new = True
        self.caveat = ""  # It says how this copy falls short of full isolation.

    async def open(self) -> Workspace:
        access = self._access
        self._is_new = not self._copies.layout(self._task.id).is_complete
        copy = await self._copies.open(
            self._task.id, access.settings, access.read_versions.versions
        )
        if (origin := copy.roots.origin) and not origin.is_mounted:
            self.caveat = (
                "Without bubblewrap's sandbox, the copy has a path of its own: editable installs "
                "and absolute paths still lead to the real files."
            )
            if origin.shared:
                linked = self._listed(list(origin.shared))
                self.caveat += f" These are links to the real folders: {linked}."
        return copy

    def instructions(self) -> str:
        sharing, sentences = self._copies.layout(self._task.id).sharing(), [_IN_A_COPY]
        if self._is_new and len(self._task.history.runs) > 1:
            sentences.append("This copy is new, so check whether it has your earlier edits.")
        if self.caveat:
            sentences += self.caveat, "Change nothing outside the copy."
        elif sharing.shared:
            shared = self._named(sharing.shared)
            sentences.append(f"Only commands can change these, and only they see that: {shared}.")
        if others := [f for f in self._real.roots.folders if not below(f, self._real.project)]:
            sentences.append(f"You can only read {self._listed(others)}.")
        if sharing.left_out:
            sentences.append(f"The copy lacks {self._named(sharing.left_out)}.")
        return " ".join(sentences)

    async def newest_change(self) -> int:
        """Return a number that grows whenever the copy's files have changed."""
        if (changed := (await self._copies.differences(self._task.id)).files) != self._seen:
            self._seen, self._version = changed, self._version + 1
        return self._version

    async def keep(self, why: str = "") -> MergeResult:
        """Say what is left unmerged. This goes on even if the task was cancelled."""
        with anyio.CancelScope(shield=True):
            try:
                changed, ignored = await self._copies.differences(self._task.id)
            except MarlineError as error:
                return MergeResult(summary=f"Its copy cannot be read: {error}.", is_settled=False)
        if not (names := [*(each.name for each in changed), *ignored]):
            return MergeResult()
        summary = f"Its changes to {self._named(names)} are not merged."
        return MergeResult(summary=f"{summary} {why}".strip(), is_settled=False)

    async def merge_if_safe(self) -> MergeResult:
        """Merge, unless that might bring in something that the user does not expect."""
        layout = self._copies.layout(self._task.id)
        if layout.is_disk_full:
            return await self.keep("The disk is full, so its files may have been cut short.")
        if has_stash(layout):
            return await self.keep("It left a stash, which may hold work from before it started.")
        if (branch := layout.sharing().branch) and branch != checked_out(self._real.project):
            return await self.keep(
                f"It started on {code_span(branch)}, which is no longer checked out."
            )
        return await self.merge()

    async def merge(self, is_ordered: bool = False) -> MergeResult:
        """Ask if the mode says so, and merge. Only the question can be cancelled.

        If the merge `is_ordered` by the user, only what `edit` mode would ask about is asked.
        """
        layout, limits = self._copies.layout(self._task.id), self._access.settings.limits
        try:
            changed, ignored = await self._copies.differences(self._task.id)
            incoming = await anyio.to_thread.run_sync(
                read_incoming, layout, self._real.project, changed, limits
            )
            denials = await anyio.to_thread.run_sync(self._denials, incoming)
            if allowed := [each for each in incoming if each.path not in denials]:
                await self._authorize(allowed, is_ordered)
        except (MarlineError, OSError) as error:
            why, _, for_parent = str(error).partition("\n")
            return structs.replace(await self.keep(why), details=for_parent)
        with anyio.CancelScope(shield=True):
            async with self._real.merging:
                merged = await self._apply(incoming, denials, ignored)
        return merged

    def _denials(self, incoming: list[Incoming]) -> dict[Path, str]:
        """Return the reason for each file that may not be changed. The other files still merge."""
        policy = self._access.policy()
        return {
            path: f"Not allowed: {objection.reason}."
            for _, path, _, _ in incoming
            for objection in policy.objections([Write(path)])
            if objection.effect == "deny"
        }

    def _policy(self, is_ordered: bool) -> Policy:
        policy = self._access.policy()
        is_answered = is_ordered and policy.mode is Mode.ASK
        return structs.replace(policy, mode=Mode.EDIT) if is_answered else policy

    async def _authorize(self, incoming: list[Incoming], is_ordered: bool) -> None:
        task, gate, paths = self._task, self._access.gate, [each.path for each in incoming]
        self._real.roots.require()
        question = PermissionQuestion(
            agent=task.id if task.is_running else None,
            call_id=new_id(),
            headline=Headline(f"Merge task {task.number}", "edit"),
            input={"task": task.number},
            detail=f"This changes {self._listed(paths)}. ",
        )
        try:
            await gate.authorize(
                list(map(Write, paths)),
                question,
                policy=partial(self._policy, is_ordered),
                preview=partial(self._previews, incoming),
            )
        except NotPermitted as error:
            title = question.headline.title
            gate.refused.append(RefusedCall.of(question.call_id, "task", title, error))
            raise
        self._real.roots.require()

    async def _previews(self, incoming: list[Incoming]) -> tuple[FileChange, ...]:
        mask, changes = self._access.redactor.mask, []
        for each in incoming:
            old, new = await preview(self._real, each)
            changes.append(file_change(each.path, old and mask(old), new and mask(new)))
        return tuple(changes)

    async def _apply(
        self, incoming: list[Incoming], denials: dict[Path, str], ignored: list[str]
    ) -> MergeResult:
        real, call_id = self._real, self._task.run.call_id
        reasons = [
            (each, denials.get(each.path) or await merge_file(real, call_id, each))
            for each in incoming
        ]
        await real.files.announce_departures()
        merged = [each for each, why in reasons if why is None]
        conflicts = [(each, why) for each, why in reasons if why]
        sentences = [] if incoming else ["It changed no file."]
        if merged:
            sentences.append(f"Its changes to {self._listed([m.path for m in merged])} are merged.")
        if merged and has_commits(self._copies.layout(self._task.id)):
            sentences.append("Its commits are not, so these changes are uncommitted.")
        if conflicts:
            names = self._listed([each.path for each, _ in conflicts])
            sentences.append(f"Its changes to {names} could not be merged. {conflicts[0][1]}")
        if ignored:
            sentences.append(f"It changed {self._named(ignored)} too, which merges leave out.")
        if merged and conflicts:
            try:
                layout = self._copies.layout(self._task.id)
                await run_in_child(accept, layout, [each.difference for each in merged])
            except MarlineError as error:
                sentences.append(f"The next merge will offer all of them again: {error}.")
        shown = "\n\n".join([await anyio.to_thread.run_sync(self._shown, *c) for c in conflicts])
        return MergeResult(
            summary=" ".join([*sentences, self.caveat]).strip(),
            details=head_and_tail(well_formed(shown), _CONFLICT_CHARS),
            turn=real.recorder.turn if merged else None,
            has_conflicts=bool(conflicts),
            is_settled=not conflicts,
        )

    def _shown(self, incoming: Incoming, why: str) -> str:
        """Return a change that is left over, for the parent to make by hand. This blocks."""
        _, path, before, after = incoming
        heading, encoding = f"{self._listed([path])}: {why}", self._real.files.assumed_encoding
        old, new = (text_of(state, encoding) if state else "" for state in (before, after))
        if after is None:
            return f"{heading} The task deleted it."
        if old is None or new is None or not self._access.policy().may_show(path):
            return heading
        return f"{heading} The task's change:\n{fenced(shown_diff(old, new), 'diff')}"

    def _named(self, names: Sequence[str]) -> str:
        return self._listed([self._real.project / name for name in names])

    def _listed(self, paths: Sequence[Path]) -> str:
        return well_formed(self._real.roots.listed(paths, shown=code_span))
