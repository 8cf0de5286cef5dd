"""The daemon's side of a folder's code index."""

import logging
import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import anyio
import msgspec

from marline.domain.errors import StoreError
from marline.runtime.background import Background
from marline.runtime.child_process import Child, ChildEnded, niced_child
from marline.runtime.signal import Signal
from marline.runtime.threads import run_abandonable

from .cache import CorruptIndex, folder_for
from .chunk_store import ChunkStore
from .indexed_files import IndexedFiles
from .progress import BuildProgress
from .ranking import DEPTH, CodeHit, CodeQuery, ranked
from .semantic import Embedding, SemanticIndex

_BUILDER = f"{__package__}.builder"
_FOLLOW_SECONDS = 600  # Changes are followed for this long after the last search.

log = logging.getLogger(__name__)


class Found(NamedTuple):
    """The result of a search, with warnings about what it may have missed.

    `failure` is an error of the builder or the model, and is among the caveats too.
    """

    hits: list[CodeHit]
    caveats: list[str]
    failure: str = ""


class Index:
    """The code index of one folder.

    It runs the builder in a child process, and answers searches.
    """

    def __init__(self, sources: IndexedFiles, background: Background) -> None:
        self.progress = BuildProgress()
        self._sources, self._background = sources, background
        self._file = folder_for(sources.root) / "words.db"
        self._changed = Signal()
        self._semantic_indexes: dict[str, SemanticIndex] = {}
        self._building: anyio.CancelScope | None = None
        self._behind_since = self._wanted_until = -math.inf

    def build(self) -> None:
        """Start bringing the chunks up to date.

        The builder then ends, unless `follow` is called.
        """
        if not self._building:
            self._building = anyio.CancelScope()
            self.progress, self._behind_since = BuildProgress(), anyio.current_time()
            self._background.start(self._build, self._building)

    def follow(self, embedding: Embedding | None) -> SemanticIndex | None:
        """Bring the chunks and their embeddings up to date, and keep them so for a while."""
        self._wanted_until = anyio.current_time() + _FOLLOW_SECONDS
        self.build()
        if not embedding:
            return None
        if not (semantic := self._semantic_indexes.get(embedding.id)):
            semantic = self._semantic_indexes[embedding.id] = SemanticIndex(
                embedding=embedding,
                root=self._sources.root,
                chunks_file=self._file,
                is_complete=lambda: self.progress.waiting == 0,
                background=self._background,
                changed=self._changed,
            )
        semantic.embedding = embedding
        if semantic.waiting != 0:
            semantic.catch_up()
        return semantic

    async def search(self, query: CodeQuery, embedding: Embedding | None, timeout: float) -> Found:
        """Search, after waiting for a running build until that build is `timeout` seconds old.

        A corrupt index is rebuilt once. Raises StoreError if the index cannot be used.
        """
        try:
            try:
                return await self._search(query, embedding, timeout)
            except CorruptIndex as error:
                log.warning("Building the index anew: %s", error)
                self._stop()
                return await self._search(query, embedding, timeout)
        except (CorruptIndex, OSError, sqlite3.Error) as error:
            folder = self._file.parent
            raise StoreError(f"The code index in {folder} cannot be used ({error}).") from error

    async def _search(self, query: CodeQuery, embedding: Embedding | None, timeout: float) -> Found:
        semantic = self.follow(embedding)
        with anyio.move_on_at(self._behind_since + timeout):
            await self._changed.until(lambda: self._is_settled(semantic))
        cosines, coverage = {}, semantic.coverage if semantic else 0
        with anyio.move_on_after(timeout) as waiting:
            if semantic and coverage:  # With no vectors, the model may not be downloaded yet.
                cosines = await semantic.nearest(query.text, DEPTH)
        caveats = list(_caveats(progress := self.progress, semantic))
        if waiting.cancelled_caught:
            caveats.append("The embedding model was slow, so this search went by words alone.")

        def rank() -> list[CodeHit]:
            is_lost = progress.waiting == 0 and progress.files and not self._file.exists()
            with ChunkStore.at(self._file) as store:
                if is_lost:
                    raise CorruptIndex(f"{self._file} was deleted")
                return ranked(query, cosines, coverage, self._sources, store)

        hits = await run_abandonable(rank)
        return Found(hits, caveats, progress.failure or (semantic.failure if semantic else ""))

    def _is_settled(self, semantic: SemanticIndex | None) -> bool:
        return self.progress.is_settled and (not semantic or semantic.is_settled)

    def _stop(self) -> None:
        if self._building:
            self._building.cancel()
        self._building = None

    async def _build(self, scope: anyio.CancelScope) -> None:
        paths = map(str, (self._sources.root, self._file, *self._sources.own_folders))
        with scope:
            try:
                builder = niced_child(_BUILDER, self._sources.encoding, *paths, niceness=19)
                async with builder as child:
                    await self._read_progress(child)
                    self._stop()
            except (ChildEnded, OSError) as error:
                if scope.cancel_called:
                    return
                if str(error) or not self.progress.is_settled:
                    log.warning("Cannot index %s: %s", self._sources.root, error)
                    self._set_progress(BuildProgress(failure=str(error) or "its builder ended"))
                self._stop()

    async def _read_progress(self, child: Child) -> None:
        while not self.progress.is_settled or anyio.current_time() < self._wanted_until:
            with anyio.move_on_at(self._wanted_until if self.progress.is_settled else math.inf):
                self._set_progress(msgspec.convert(await child.receive(), BuildProgress))

    def _set_progress(self, progress: BuildProgress) -> None:
        if self.progress.is_settled and not progress.is_settled:
            self._behind_since = anyio.current_time()
        was_complete, self.progress = self.progress.waiting == 0, progress
        for semantic in self._semantic_indexes.values() if progress.waiting == 0 else ():
            semantic.waiting = semantic.waiting if was_complete else None
            semantic.catch_up()
        self._changed.fire()


def _caveats(progress: BuildProgress, semantic: SemanticIndex | None) -> Iterator[str]:
    if progress.failure:
        yield f"The index could not be updated ({progress.failure}), so code may be missing."
    elif progress.waiting is None:
        yield "The index is still being built, so code may be missing."
    elif progress.waiting:
        left = f"{progress.waiting:,} of {max(progress.files, progress.waiting):,} files to go"
        yield f"The index is still being built ({left}), so code may be missing."
    if progress.is_partial:
        yield "The folder is too large to index whole, so its deepest files are missing."
    if semantic and semantic.failure:
        yield f"This search went by words alone: {semantic.failure}"
    elif semantic and semantic.waiting != 0:
        left = f" ({semantic.waiting:,} of {semantic.chunk_count:,})" if semantic.waiting else ""
        yield f"Some pieces{left} have no embedding yet, and are found only by their words."
