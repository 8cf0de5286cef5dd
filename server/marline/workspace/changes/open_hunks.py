"""The open hunks of text files, which all reviews in a process share."""

import contextlib
import os
import time
from pathlib import Path

import anyio.to_thread
import msgspec

from marline.domain.errors import ToolError
from marline.formats.json import from_json, to_json
from marline.runtime.threads import run_shielded
from marline.store.checkpoints import Checkpoints
from marline.workspace.files.files import Document, Files

from .hunks import HunkedFile


class SharedHunks:
    """One `HunkedFile` for each path, whichever sessions have changed it.

    Two sessions may change the same lines. Only if their hunks are marked in one text can they be
    rejected in either order.
    """

    def __init__(self) -> None:
        self.by_path: dict[Path, HunkedFile] = {}
        self.inodes: dict[Path, int] = {}  # A file is recognised by this after a rename.
        self.reviews: dict[str, OpenHunks] = {}
        self.renaming = anyio.Lock(fast_acquire=True)  # A rename must be followed only once.


class OpenHunks:
    """One review's part of the shared hunks. It stores a copy of each file in which it has some."""

    def __init__(self, owner: str, files: Files, store: Checkpoints, shared: SharedHunks) -> None:
        self.owner = owner
        self.store = store
        self._files = files
        self._shared = shared
        self.renaming = shared.renaming
        self._paths: dict[Path, None] = {}
        self._is_loaded = not store.exist
        self._loading = anyio.Lock(fast_acquire=True)

    async def paths(self) -> list[Path]:
        """Return the files in which this review has hunks, the last changed at the end."""
        await self._load()
        return list(self._paths)

    async def of_all_reviews(self) -> dict[Path, HunkedFile]:
        await self._load()
        return dict(self._shared.by_path)

    async def get(self, path: Path) -> HunkedFile:
        """Return a file's hunks as they were last stored. The caller must not change them."""
        await self._load()
        return self._shared.by_path.get(path) or HunkedFile()

    async def current(self, path: Path) -> tuple[Document | None, HunkedFile]:
        """Return the document, and a copy of its hunks that is updated to the document's text.

        The caller must hold the file's lock. If someone else has deleted the file, or has created
        it again with other text, no hunk is left.
        """
        document = None
        with contextlib.suppress(ToolError, OSError):
            document = await self._files.find(path)
        hunked = (await self.get(path)).copy()
        if document is None:
            return None, hunked if hunked.is_deleted else HunkedFile()
        deletion = list(hunked.turns)[-1] if hunked.is_deleted else None
        await anyio.to_thread.run_sync(hunked.follow, document.text)
        hunked.is_deleted = False
        return document, HunkedFile() if deletion in hunked.turns else hunked

    async def set(self, path: Path, hunked: HunkedFile | None) -> None:
        """Replace a file's hunks, for every review that has or had some of them."""
        reviews, hunked = self.reviews_of(await self.get(path)), hunked or HunkedFile()
        hunked.changed_at = time.time()
        self._shared.by_path[path] = hunked
        self.note_inode(path)
        if not hunked.turns:
            self._forget(path)
        for review in dict.fromkeys([*reviews, *self.reviews_of(hunked)]):
            await review._store(path, hunked if hunked.keys_of(review.owner) else None)
        self._files.editor_state.changed.fire()

    def reviews_of(self, hunked: HunkedFile) -> list["OpenHunks"]:
        """Return the open reviews that have some of these hunks."""
        owners = dict.fromkeys(hunked.owners.values())
        return [self._shared.reviews[owner] for owner in owners if owner in self._shared.reviews]

    def all_reviews(self) -> list["OpenHunks"]:
        return [review for review in self._shared.reviews.values() if review.store.exist]

    def inode(self, path: Path) -> int | None:
        return self._shared.inodes.get(path)

    def note_inode(self, path: Path) -> bool:
        """Return whether the file exists."""
        try:
            self._shared.inodes[path] = os.lstat(path).st_ino
        except OSError:
            return False
        return True

    def close(self) -> None:
        self._shared.reviews.pop(self.owner, None)
        for path in self._paths:
            if (hunked := self._shared.by_path.get(path)) and not self.reviews_of(hunked):
                self._forget(path)

    def _forget(self, path: Path) -> None:
        del self._shared.by_path[path]
        self._shared.inodes.pop(path, None)

    async def _store(self, path: Path, hunked: HunkedFile | None) -> None:
        """Store a file's hunks, with the lone surrogates that stand for its stray bytes."""
        self._paths.pop(path, None)
        if hunked:
            self._paths[path] = None
            self._files.watch(path)

        def write() -> None:
            self.store.set_review(path, to_json(hunked, keep_surrogates=True) if hunked else None)

        await run_shielded(write)

    async def _load(self) -> None:
        async with self._loading:
            if not self._is_loaded:
                for path, data in (await run_shielded(self.store.reviews)).items():
                    self._join(path, msgspec.convert(from_json(data), HunkedFile))
                self._is_loaded = True
            self._shared.reviews[self.owner] = self

    def _join(self, path: Path, stored: HunkedFile) -> None:
        """Combine a stored copy with what other reviews have of that file."""
        stored.owners = dict.fromkeys(stored.turns, self.owner) | stored.owners
        stored.reviews |= {self.owner}
        if other := self._shared.by_path.get(path):
            older, newer = sorted((stored, other), key=lambda hunked: hunked.changed_at)
            stored = newer if older.reviews & newer.reviews else newer.on_top_of(older)
        self._shared.by_path[path] = stored
        self.note_inode(path)
        self._paths[path] = None
        self._files.watch(path)
