"""The agent's changes as hunks, which the user keeps or rejects at any time."""

from collections.abc import Callable, Container, Coroutine, Sequence, Set
from functools import partial
from pathlib import Path
from typing import Any

from marline.domain.errors import ConfigError, ToolError
from marline.formats.text import head_and_tail
from marline.runtime.threads import run_shielded
from marline.store.checkpoints import ReviewGroup
from marline.workspace.files.files import Files
from marline.workspace.files.own_changes import reported_change
from marline.workspace.files.read_versions import ReadVersions
from marline.workspace.text.diffs import split_lines

from .hunks import FileHunk, HunkedFile
from .journal import Journal
from .open_hunks import OpenHunks
from .rejection import Rejection
from .renames import Renames
from .whole_changes import WholeChanges, is_covered

MAX_CHARS = 2_000_000  # A change to a longer text is reviewed as a whole.
_MAX_FILES = 200  # Beyond this, the changes to the oldest file are reviewed as a whole.
_REPORTED_CHARS = 1500

_Step = partial[Coroutine[Any, Any, None]]


class ChangeReview:
    """The changes of a session that are open for review.

    They are already applied to the files, so keeping one only closes it. Rejecting one changes the
    file and leaves a reminder for the model. A change to a text has hunks of lines. Any other
    change, such as a move or a deleted binary, is one hunk with a summary.
    """

    def __init__(
        self,
        files: Files,
        journal: Journal,
        hunks: OpenHunks,
        may_show: Callable[[Path], bool],
        read_versions: ReadVersions,
    ) -> None:
        # What the agent has read follows a rejection, which it would take for an outside change.
        self._rejecting = partial(reported_change, files, read_versions)
        self._files = files
        self._journal = journal
        self._open = hunks
        self._may_show = may_show
        self._shown: dict[Path, tuple[object, list[FileHunk]]] = {}
        self.renames = Renames(files, hunks)
        self._whole = WholeChanges(files, hunks, self.renames)
        self._open_before_undo: set[tuple[str, Path]] = set()

    async def add(self, path: Path, before: str | None, after: str | None, turn: str) -> None:
        """Open hunks for a change to a text. The caller must hold the file's lock."""
        hunked = await self._open.get(path)

        def extended() -> HunkedFile:
            new = hunked.copy()
            new.follow(before or "")
            new.add(after or "", turn, self._open.owner)
            new.created_in = turn if before is None and not hunked.is_deleted else hunked.created_in
            new.is_deleted = after is None
            return new

        await self._open.set(path, await run_shielded(extended))
        if len(paths := await self._open.paths()) > _MAX_FILES:
            await self._review_as_whole(paths[0])

    async def add_whole(self, change_ids: Sequence[int]) -> None:
        """Open one hunk for recorded changes that have no lines to show."""
        await run_shielded(self._journal.store.open_review_group, change_ids)
        self._files.editor_state.changed.fire()

    async def follow_move(self, source: Path, destination: Path) -> None:
        for path in await self._open.paths():
            # The hunks of a moved file take the place of those of a file that was deleted there.
            is_replaced = path.is_relative_to(destination)
            if is_replaced and (await self._open.get(source / path.relative_to(destination))).turns:
                await self._review_as_whole(path)
        await self.renames.follow_agents(source, destination)

    async def hunks(
        self, only: Path | None = None, refresh: bool = False
    ) -> dict[Path, list[FileHunk]]:
        """Return the open hunks at their current lines, by file.

        Results are cached by the file's stamp. Text that only the ACP client has does not change a
        stamp, so `refresh` bypasses the cache.
        """
        await self.renames.follow_users_for_listing()
        paths = [path for path in await self._open.paths() if only in (None, path)]
        found: dict[Path, list[FileHunk]] = {}
        for path, stamp in zip(paths, await self._files.stamps(paths), strict=True):
            key = stamp, (await self._open.get(path)).changed_at
            if refresh or path not in self._shown or self._shown[path][0] != key:
                # Nothing is stored here, so a passing state such as a stash closes no hunk.
                async with self._files.lock(path):
                    _, hunked = await self._open.current(path)
                self._shown[path] = key, hunked.hunks(self._open.owner)
            found[path] = [*self._shown[path][1]]
        if only is None:
            self._shown = {path: shown for path, shown in self._shown.items() if path in found}
        for group in await self._whole.groups():
            if only in (None, group.path) and not is_covered(group):
                found.setdefault(group.path, []).append(self._whole.as_hunk(group))
        return found

    async def resolve(
        self, keep: bool, hunk: str | None = None, path: Path | None = None, turn: str | None = None
    ) -> None:
        """Keep or reject the hunks that match every filter.

        One change can stand in the way of another, as a new file does of moving an old one back. So
        the rest is tried again while any step succeeds. Raises ToolError for what is left then.
        """
        await self.renames.follow_users_afresh()
        shown = await self.hunks(path, refresh=hunk is not None)
        if hunk and not any(each.id == hunk for hunks in shown.values() for each in hunks):
            raise ConfigError("That change is no longer open: it was settled, or changed again.")
        tried = None
        while (steps := await self._steps(keep, hunk, path, turn)) and _targets(steps) != tried:
            tried, failures = _targets(steps), []
            for step in steps:
                try:
                    await step()
                except (ToolError, OSError) as error:
                    failures.append(str(error))
        if steps and failures:
            raise ToolError(" ".join(dict.fromkeys(failures)))

    async def prepare_undo(self) -> None:
        """Follow renamed files, and note what is open, for `follow_redo`."""
        await self.renames.follow_users_afresh()
        shown = await self.hunks()
        self._open_before_undo |= {(h.turn, path) for path, hunks in shown.items() for h in hunks}

    async def follow_undo(self, rewind: str, turns: Container[str], restored: Set[Path]) -> None:
        """Mark the hunks that a rewind took back, which the text alone does not always show."""
        for path in await self._open.paths():
            hunked = (await self._open.get(path)).copy()
            keys = [key for key in hunked.keys_of(self._open.owner) if hunked.turns[key] in turns]
            if keys and not restored.isdisjoint((path, *path.parents)):
                hunked.undone = dict.fromkeys(keys, rewind) | hunked.undone
                await self._open.set(path, hunked)

    async def follow_partial_undo(self, path: Path, before: str, after: str, turn: str) -> None:
        """Keep open what an undo has left of a turn's hunks, which may be an earlier edit."""
        async with self._files.lock(path):
            if (await self._open.get(path)).keys_of(self._open.owner, turn):
                await self.add(path, before, after, turn)

    async def follow_redo(self, rewind: str) -> set[tuple[str, Path]]:
        """Unmark a rewind's hunks. Return the turns and files whose changes must be added again."""
        again = await self._closed_by_undo()
        for path in await self._open.paths():
            hunked = (await self._open.get(path)).copy()
            if rewind in hunked.undone.values():
                hunked.undone = {key: by for key, by in hunked.undone.items() if by != rewind}
                await self._open.set(path, hunked)
            else:
                again.update((hunked.turns[key], path) for key in hunked.keys_of(self._open.owner))
        return again

    async def _closed_by_undo(self) -> set[tuple[str, Path]]:
        """Return the turns and files whose hunks a redo must open again.

        Usually there are none. An undo only marks the stored hunks, and they fit again after a
        redo. But a verdict in between stores them as they then are, without the undone ones.
        """
        owner, closed = self._open.owner, set()
        for turn, path in self._open_before_undo:
            if not (await self._open.get(path)).keys_of(owner, turn):
                closed.add((turn, path))
        return closed

    def close(self) -> None:
        self._open.close()

    async def _steps(
        self, keep: bool, hunk: str | None, only: Path | None, turn: str | None
    ) -> list[_Step]:
        """Return what a verdict has to do: text first, and each kind from the newest change on."""
        steps: list[_Step] = []
        for path in reversed(await self._open.paths()):
            hunked = await self._open.get(path)
            keys = [key for key in hunked.keys_of(self._open.owner, turn) if hunk in (None, key)]
            if only not in (None, path) or not keys:
                continue
            for each in dict.fromkeys(hunked.turns[key] for key in reversed(keys)):
                of_turn = [key for key in keys if hunked.turns[key] == each]
                steps.append(partial(self._keep if keep else self._reject, path, each, of_turn))
        for group in reversed(await self._whole.groups()):
            is_chosen = only in (None, group.path) and turn in (None, group.turn)
            if is_chosen and hunk in (None, self._whole.as_hunk(group).id):
                steps.append(partial(self._whole.keep if keep else self._reject_whole, group))
        return steps

    async def _keep(self, path: Path, turn: str, keys: list[str]) -> None:
        async with self._files.lock(path):
            _, hunked = await self._open.current(path)
            if not hunked.turns.keys().isdisjoint(keys):  # Otherwise they may be only undone.
                hunked.keep(keys)
                hunked.created_in = None
                await self._open.set(path, hunked)
                self._open_before_undo.discard((turn, path))

    async def _reject(self, path: Path, turn: str, keys: list[str]) -> None:
        async with self._rejecting(path):
            rejected = await Rejection(self._files, self._journal, self._open, path, turn).run(keys)
        if rejected:
            self._open_before_undo.discard((turn, path))
            text = f"your change to {self._files.roots.short(path)}, and it is undone."
            if self._may_show(path):
                diff = "".join(map(_as_diff, rejected))
                text += f" It was:\n{head_and_tail(diff, _REPORTED_CHARS)}"
            await self._report_rejection(text.rstrip())

    async def _reject_whole(self, group: ReviewGroup) -> None:
        async with self._rejecting(group.path):
            await self._whole.reject(group)
        summary = self._whole.summary(group)
        await self._report_rejection(f"this change, and it is undone: {summary}.")

    async def _report_rejection(self, what: str) -> None:
        advice = "Do not make it again unless they ask."
        await self._journal.add_note(f"The user rejected {what}\n{advice}")

    async def _review_as_whole(self, path: Path) -> None:
        """Replace a file's hunks with one that needs no text in memory."""
        hunked = (await self._open.get(path)).copy()
        keys = hunked.keys_of(self._open.owner)
        changes = await run_shielded(self._journal.store.active_changes, path)
        for turn in dict.fromkeys(hunked.turns[key] for key in keys):
            if ids := [each.id for each in changes if each.turn == turn]:
                await self.add_whole(ids)
        hunked.keep(keys)
        await self._open.set(path, hunked)


def _targets(steps: list[_Step]) -> list[object]:
    return [step.args for step in steps]


def _as_diff(hunk: FileHunk) -> str:
    sides = (("-", hunk.old_text), ("+", hunk.new_text))
    rows = (sign + line for sign, text in sides for line in split_lines(text))
    return "".join([f"@@ line {hunk.first + 1}\n", *rows])
