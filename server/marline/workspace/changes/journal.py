"""The stored record of a workspace's changes."""

import contextlib
import os
import stat
from collections.abc import AsyncIterator
from pathlib import Path

from marline.domain.errors import StoreError
from marline.formats.text import well_formed
from marline.runtime.threads import run_shielded
from marline.store.checkpoints import Change, Checkpoints, FileState
from marline.workspace import disk
from marline.workspace.files.buffers import Unconfirmed
from marline.workspace.files.files import FileDraft
from marline.workspace.text.encoding import Encoding

from .branches import on_current_branch

_MAX_NOTES = 20


class Journal:
    """A workspace's checkpoints, and the notes about them that the model has yet to be given.

    The notes say, for example, that the user has rejected a hunk. They survive a restart.
    """

    def __init__(self, store: Checkpoints) -> None:
        self.store = store
        self._notes: list[str] | None = None if store.exist else []

    @contextlib.asynccontextmanager
    async def recording(self, change: Change) -> AsyncIterator[int]:
        """Store a change before the block makes it, so that no crash or cancel can hide it.

        Undoing a change that was stored but never made is harmless.
        """
        ids = await run_shielded(self.store.add, on_current_branch([change]))
        try:
            yield ids[0]
        except Exception as error:
            if not isinstance(error, Unconfirmed):
                await run_shielded(self.store.remove, ids)
            raise

    async def add_note(self, text: str) -> None:
        (notes := await self._pending()).append(well_formed(text))
        await run_shielded(self.store.set_notes, list(notes))

    async def return_notes(self, *texts: str) -> None:
        """Put notes that were given back in front of the waiting ones."""
        notes = await self._pending()
        notes[:0] = [text for text in texts if text not in notes]
        await run_shielded(self.store.set_notes, list(notes))

    async def withdraw_notes(self, *starts: str) -> None:
        """Delete the waiting notes that start with one of these texts."""
        notes, starts = await self._pending(), tuple(map(well_formed, starts))
        if (kept := [note for note in notes if not note.startswith(starts)]) != notes:
            notes[:] = kept
            await run_shielded(self.store.set_notes, kept)

    @contextlib.asynccontextmanager
    async def taking_notes(self) -> AsyncIterator[str]:
        """Give the waiting notes as one text, and delete them once the block has succeeded."""
        notes = await self._pending()
        count, more = len(notes), len(notes) - _MAX_NOTES
        yield "\n\n".join(
            [*notes[-_MAX_NOTES:], f"And {more} earlier ones."] if more > 0 else notes
        )
        if count:
            del notes[:count]
            await run_shielded(self.store.set_notes, list(notes))

    async def _pending(self) -> list[str]:
        if self._notes is None:
            loaded = await run_shielded(self.store.notes)
            self._notes = loaded if self._notes is None else self._notes
        return self._notes


def recover_after_kill(session_id: str) -> None:
    """Finish or roll back a write that a kill cut short. This function blocks."""
    with contextlib.suppress(StoreError), contextlib.closing(Checkpoints(session_id, 0)) as store:
        disk.recover_writes(store.newest_paths())


def states_of(path: Path, draft: FileDraft) -> tuple[FileState | None, FileState]:
    """A buffer's text is recorded as the bytes that saving it would give."""
    before = draft.before
    mode = stat.S_IFREG | 0o644
    with contextlib.suppress(OSError):
        mode = os.stat(path).st_mode

    def state(text: str) -> FileState:
        try:
            return FileState((before.encoding if before else Encoding()).encode(text), mode)
        except UnicodeEncodeError:
            return FileState(well_formed(text).encode(), mode)

    return state(before.text) if before else None, state(draft.text)
