"""Taking rejected hunks out of a text file."""

import contextlib
from collections.abc import AsyncIterator, Collection
from pathlib import Path

from msgspec import Struct, structs

from marline.domain.errors import ToolError
from marline.runtime.threads import run_shielded
from marline.store.checkpoints import Change, Checkpoints, FileState
from marline.workspace.files.files import FileDraft, Files
from marline.workspace.text.diffs import distance
from marline.workspace.text.encoding import Encoding, decode
from marline.workspace.text.line_endings import is_same_text, is_unterminated, with_ends_of
from marline.workspace.text.merge import merge

from .backups import Backup
from .branches import require_this_branch
from .hunks import FileHunk, HunkedFile
from .journal import Journal, states_of
from .open_hunks import OpenHunks
from .revert import revert, text_of


class Rejection(Struct):
    """The rejection of one turn's hunks in one file.

    It is recorded as a change of that turn, so that undoing the turn finds the text it expects.
    """

    files: Files
    journal: Journal
    open_hunks: OpenHunks
    path: Path
    turn: str

    async def run(self, keys: Collection[str]) -> list[FileHunk]:
        """Reject the hunks, and return those that were shown. Raises ToolError or OSError."""
        async with self.files.lock(self.path):
            document, hunked = await self.open_hunks.current(self.path)
        if hunked.turns.keys().isdisjoint(keys):
            return []
        changes = await run_shielded(self.journal.store.active_changes, self.path)
        own = [each for each in changes if each.turn == self.turn]
        await require_this_branch(own, self.files.roots.short(self.path))
        if document and any(each.kind == "command" for each in own):  # No prompt can make it again.
            backup = Backup(self.journal.store.session_id, self.files.roots)
            state = states_of(self.path, FileDraft(document, document.text))[1]
            await run_shielded(backup.keep, self.path, state)
        rejected = [hunk for hunk in hunked.hunks(self.open_hunks.owner) if hunk.id in keys]
        rest = hunked.without(keys)
        if hunked.is_deleted and not rest.text:  # A later deletion covers these hunks.
            await self._erase_from_later_turns(hunked, rest)
            await self.open_hunks.set(self.path, rest)
        elif hunked.is_deleted:
            await self._restore_deleted(hunked)
            await self._remove_hunks(keys)
        elif document and hunked.created_in and not (rest.text or rest.turns):
            state = states_of(self.path, FileDraft(document, document.text))[1]
            await self._revert(Change(self.turn, "", "edit", self.path, after=state))
            await self.open_hunks.set(self.path, None)
        else:
            await self._remove_hunks(keys)
        await self.files.save_own_edits(self.path)
        return rejected

    async def _remove_hunks(self, keys: Collection[str]) -> None:
        hunked = rest = HunkedFile()

        async def make_draft() -> FileDraft:
            nonlocal hunked, rest
            document, hunked = await self.open_hunks.current(self.path)
            if not document:
                raise await self.files.not_found(self.path)
            rest = hunked.without(keys)
            text = rest.text.removesuffix("\n") if is_unterminated(document.text) else rest.text
            draft = FileDraft(document, with_ends_of(document.text, text))
            draft = await self._with_original_format(draft)
            if draft.text == document.text:
                await self._erase_from_later_turns(hunked, rest)
                await self.open_hunks.set(self.path, rest)
            return draft

        @contextlib.asynccontextmanager
        async def recording(draft: FileDraft) -> AsyncIterator[None]:
            if _covering_keys(hunked, rest):
                yield
                await self._erase_from_later_turns(hunked, rest)
            else:
                change = Change(self.turn, "", "edit", self.path, *states_of(self.path, draft))
                async with self.journal.recording(change):
                    yield
            await self.open_hunks.set(self.path, rest)

        await self.files.rewrite(self.path, make_draft, recording)

    async def _erase_from_later_turns(self, hunked: HunkedFile, rest: HunkedFile) -> None:
        """Amend the record if later hunks cover rejected lines, which their undo would restore."""
        if covering := _covering_keys(hunked, rest):
            versions = _versions(hunked, rest)
            for review in self.open_hunks.reviews_of(hunked):
                turns = {hunked.turns[key] for key in covering & set(hunked.keys_of(review.owner))}
                encoding = self.files.assumed_encoding
                await run_shielded(_amend, review.store, self.path, turns, versions, encoding)

    async def _with_original_format(self, draft: FileDraft) -> FileDraft:
        """Return the draft in the encoding and line ends that the file had before the turn.

        The turn may have removed every character from which those could be detected.
        """
        store, document = self.journal.store, draft.before
        changes = await run_shielded(store.active_changes, self.path)
        ids = [each.id for each in changes if each.turn == self.turn]
        state = (await run_shielded(store.change, ids[0])).before if ids else None
        was = decode(state.data, self.files.assumed_encoding) if state else None
        if not (document and document.home != "buffer" and was):
            return draft
        is_same_but_for_codes = document.encoding.name == was[1].name and was[1].codes
        if is_same_but_for_codes or (
            document.text.isascii() and document.encoding == Encoding() != was[1]
        ):
            document = structs.replace(
                document, encoding=was[1], home="client" if document.unsaved else "disk"
            )
        return FileDraft(document, was[0] if is_same_text(was[0], draft.text) else draft.text)

    async def _restore_deleted(self, hunked: HunkedFile) -> None:
        """Restore a deleted file from the journal, and reopen the turn's earlier hunks in it."""
        store = self.journal.store
        ids = [c.id for c in await run_shielded(store.active_changes, self.path)]
        if not ids:
            raise ToolError(f"No copy of {self.files.roots.short(self.path)} is left.")
        await self._revert(deletion := await run_shielded(store.change, ids[-1]))
        text = text_of(deletion.before, self.files.assumed_encoding) or ""
        hunked.is_deleted = False
        hunked.add(text, self.turn, self.open_hunks.owner)
        await self.open_hunks.set(self.path, hunked)

    async def _revert(self, change: Change) -> None:
        if not await revert(self.files, change, self.journal.recording):
            name = self.files.roots.short(change.path)
            raise ToolError(f"{name} was left as it is: it is unsaved, or changed just now.")


def _covering_keys(hunked: HunkedFile, rest: HunkedFile) -> set[str]:
    """Return the ids of the hunks that removed lines which the rejected hunks had added."""
    rejected = hunked.turns.keys() - rest.turns.keys()
    removers = {line.removed for line in hunked.lines if line.added in rejected}
    return {key for key in rest.turns if key in removers}


def _versions(hunked: HunkedFile, rest: HunkedFile) -> list[tuple[str, str]]:
    """Return the text with and without the rejected hunks, now and before each later turn."""
    versions, undone = [(hunked.text, rest.text)], list[str]()
    turns = [(rest.owners[key], turn) for key, turn in reversed(rest.turns.items())]
    for owner, turn in dict.fromkeys(turns):
        undone += rest.keys_of(owner, turn)
        versions.append((hunked.without(undone).text, rest.without(undone).text))
    return versions


def _amend(
    store: Checkpoints, path: Path, turns: set[str], versions: list[tuple[str, str]], assumed: str
) -> None:
    """Record a file's history as if the rejection had been made just before these turns."""

    def amended(state: FileState | None) -> FileState | None:
        if not (state and (decoded := decode(state.data, assumed))):
            return state
        text, encoding = decoded
        old, new = min(versions, key=lambda version: distance(version[0], text))
        merged = merge(with_ends_of(text, old), text, with_ends_of(text, new))
        if merged is None or not encoding.can_hold(merged):
            return state
        return state._replace(data=encoding.encode(merged))

    changes = store.active_changes(path)
    start = next((n for n, change in enumerate(changes) if change.turn in turns), len(changes))
    for number in range(max(start - 1, 0), len(changes)):
        change = store.change(changes[number].id)
        before = change.before if number < start else amended(change.before)
        store.amend(changes[number].id, before, amended(change.after))
