"""Files as the user sees them: an open buffer, else the client's text, else the disk's."""

import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread
from msgspec import Struct, structs

from marline.config.settings import Settings
from marline.domain.editor import Editor
from marline.domain.errors import ToolError
from marline.formats.text import well_formed
from marline.runtime.threads import run_abandonable, run_by_size, run_shielded
from marline.workspace import disk
from marline.workspace.roots import Roots
from marline.workspace.text.encoding import Encoding, Undecodable, assumed_by, decode_text
from marline.workspace.text.line_endings import is_same_text, normalised, split_ends, with_ends_of

from . import saving
from .buffers import UNTITLED, Buffer, CannotApply
from .editor_state import EditorState
from .suggestions import not_found

_TRIES = 10  # A keystroke can spoil each attempt to write a buffer.
_STAMPED_INLINE = 128
_READ_INLINE_BYTES = 2**16  # Reading this much takes less time than handing it to a thread.
_MAX_CLIENT_READS = 50

_locks: WeakValueDictionary[Path, anyio.Lock] = WeakValueDictionary()


class NotText(ToolError):
    """A file is binary, or cannot be decoded."""


class Document(Struct, frozen=True):
    """A file's current text, with what is needed to write a change to it.

    `home` says where a change is written. It is the disk if the client would alter other bytes of
    the file when it saves.

    `version` is the version of the editor's buffer.
    """

    text: str
    on_disk: bytes | None
    encoding: Encoding
    unsaved: bool = False
    home: Literal["buffer", "client", "disk"] = "disk"
    version: int = 0
    stamp: object = None


class FileDraft(Struct, frozen=True):
    """The text that is to replace a document. `before` is None for a new file.

    `own_text` is the text as the agent knows it, before any merge.
    """

    before: Document | None
    text: str
    report: str = ""
    own_text: str | None = None


Recording = Callable[[FileDraft], AbstractAsyncContextManager[object]]


class Files:
    """Reads and writes the workspace's text files, wherever their current text is.

    Every path that it is given must be resolved.
    """

    def __init__(
        self, roots: Roots, editor: Editor, editor_state: EditorState, settings: Settings
    ) -> None:
        self.roots = roots
        self.editor_state = editor_state
        self._editor = editor
        self._buffers = editor_state.buffers
        self._edited: dict[Path, None] = {}  # The ACP client may not have saved these.
        self.use(settings)

    def use(self, settings: Settings) -> None:
        self.max_bytes = settings.limits.file_bytes
        self.assumed_encoding = assumed_by(settings.encoding)

    def lock(self, path: Path) -> anyio.Lock:
        """Return the lock that any agent in the process holds from reading a file to writing it."""
        return _locks.setdefault(path, anyio.Lock())

    async def read(self, path: Path) -> Document:
        """Return the document as the user sees it. Raises ToolError if it does not exist."""
        if document := await self.find(path):
            return document
        raise await self.not_found(path)

    async def not_found(self, path: Path) -> ToolError:
        return await run_abandonable(not_found, path, self.roots)

    async def find(self, path: Path) -> Document | None:
        """Return the document as the user sees it, or None if it does not exist."""
        await self._buffers.await_reload(path)
        stamp = self._stamp(path)
        try:
            found = await self.saved(path)
        except NotText:
            if not self._buffers.get(path):
                raise
            found = None
        if buffer := self._buffers.get(path):
            buffer.assume(self.assumed_encoding)
            found = _with_buffer(found, buffer)
        elif self.roots.is_scratch(path):
            pass  # No editor has the sandbox's temporary files.
        elif self._editor.read:
            found = _with_client(found, await self._editor.read(self.roots.for_client(path)))
        elif found and self._editor.write and _is_plain(found):
            found = structs.replace(found, home="client")
        return found and structs.replace(found, stamp=stamp)

    async def saved(self, path: Path) -> Document | None:
        """Return the document as it is on disk, or None if it does not exist."""
        if disk.size(path) < _READ_INLINE_BYTES:
            return self._load(path)
        return await run_abandonable(self._load, path)

    def _load(self, path: Path) -> Document | None:
        if (data := disk.read_bytes(path, self.max_bytes)) is None:
            return None
        try:
            text, encoding = decode_text(data, self.assumed_encoding)
        except Undecodable as error:
            raise NotText(f"{self.roots.short(path)} {error}.") from None
        return Document(text, data, encoding)

    def watch(self, path: Path) -> None:
        self.editor_state.watcher.watch(path, self.roots.root_of(path))

    async def stamps(self, paths: Sequence[Path]) -> list[object]:
        """Return a change token for each path.

        If a token differs from `Document.stamp`, the text may have changed. Edits that are visible
        only through the ACP client do not change the token.
        """
        if len(paths) <= _STAMPED_INLINE:
            return list(map(self._stamp, paths))
        return await run_abandonable(list, map(self._stamp, paths))

    async def unsaved(self, known: Iterable[Path] = ()) -> dict[Path, str]:
        """Return the texts that differ from the disk's.

        An ACP client cannot list its buffers, so it is asked about `known` and recently edited
        files.
        """
        paths = [self.roots.cwd / buffer.path for buffer in self._buffers if not buffer.is_clean]
        if self._editor.read:
            paths += [*known, *self._edited][-_MAX_CLIENT_READS:]
        texts = {}
        for path in dict.fromkeys(paths):
            with suppress(ToolError, OSError):
                if (document := await self.find(path)) and document.unsaved:
                    texts[path] = document.text
        return texts

    async def save_edits(self) -> list[Path]:
        """Have the editor save every agent's edits. Return the files that are still unsaved."""
        edited = (buffer.path for buffer in self._buffers if buffer.has_agent_edits)
        await self.save(path for path in edited if self.roots.root_of(path))
        unsaved = await self.unsaved()
        self._edited = {path: None for path in self._edited if path in unsaved}
        return [p for p in unsaved if self.roots.root_of(p) and not p.name.startswith(UNTITLED)]

    async def save_own_edits(self, top: Path, must_save: bool = False) -> None:
        """Save the buffers at or below a path whose only unsaved text is an agent's.

        With `must_save`, marline writes the files itself if the editor does not. That is for files
        that are about to be moved or deleted, since the editor does not learn of such a save.
        """
        below = (buffer for buffer in self._buffers if buffer.path.is_relative_to(top))
        own = [buffer for buffer in below if buffer.has_agent_edits and not buffer.has_user_edits]
        await self.save(buffer.path for buffer in own)
        for buffer in own if must_save else ():
            document = await self.find(buffer.path)
            if document and document.unsaved and not buffer.has_user_edits:
                data = self.encoded(buffer.path, document.text, document)
                await anyio.to_thread.run_sync(
                    disk.write_bytes, buffer.path, data, document.on_disk
                )
                self._buffers.mark_saved(buffer)

    async def save(self, paths: Iterable[Path]) -> None:
        """Ask the editor to save files. A newer change on disk is merged into the buffer first."""
        found = (buffer for path in paths if (buffer := self._buffers.get(path)))
        modified = [
            b for b in found if b.path.is_absolute() and (b.has_agent_edits or not b.is_clean)
        ]
        if self._buffers.save:
            merges = [(buffer, await self._merge_disk_change(buffer)) for buffer in modified]
            # On a conflict the editor would stop the user with a question, or overwrite the file.
            safe = [buffer for buffer, is_merged in merges if is_merged is not False]
            await saving.save(self._buffers, safe, [b for b, is_merged in merges if is_merged])

    async def reload(self, paths: Iterable[Path]) -> None:
        """Bring the open buffers of these files up to date, after the disk has changed.

        The editor reloads a clean buffer. A modified one gets the change by a merge, and is saved.
        """
        for path in (paths := list(paths)):  # A buffer may be closed in the middle of a reload.
            await self._buffers.await_reload(path)
        found = [buffer for path in paths if (buffer := self._buffers.get(path))]
        clean = [buffer for buffer in found if buffer.is_clean and not buffer.has_agent_edits]
        for buffer in clean if self._buffers.reload else ():
            with suppress(ToolError, OSError):
                saved, reloads = await self.saved(buffer.path), self._buffers.reloads
                if saved and (
                    reloads.is_expected(buffer.path) or not is_same_text(saved.text, buffer.text)
                ):
                    reloads.expect(buffer.path, saved.text)
        if clean and self._buffers.reload:
            await self._buffers.reload([buffer.uri for buffer in clean])
        for buffer in (buffer for buffer in found if buffer not in clean):
            base = buffer.saved
            if await self._merge_disk_change(buffer) and buffer.saved != base:
                await self.save([buffer.path])

    async def announce_departures(self) -> None:
        """Tell the editor of the open documents whose files have been moved or removed."""
        departures = self._buffers.departures
        if departures.announce and departures.is_due:
            saved = {b.path: b.saved for b in self._buffers if b.saved is not None}
            for path, place in await run_shielded(departures.take, saved, self.assumed_encoding):
                if buffer := self._buffers.get(path):
                    destination = place and self.roots.for_client(place)
                    departures.announce(buffer.uri, destination, buffer.saved)

    async def _merge_disk_change(self, buffer: Buffer) -> bool | None:
        """Return whether the buffer now has all that its file has, or None if that is unknown."""
        with suppress(ToolError, OSError):
            for _ in range(_TRIES):
                if not (saved := await self.saved(buffer.path)) or buffer.saved is None:
                    return None
                if normalised(saved.text) == buffer.saved:
                    return True
                with suppress(disk.Outdated):
                    return await saving.merge_disk_change(self._buffers, buffer, saved.text)
        return None

    async def rewrite(
        self, path: Path, make_draft: Callable[[], Awaitable[FileDraft]], recording: Recording
    ) -> FileDraft:
        """Write the draft that `make_draft` returns, under the file's lock and inside `recording`.

        If the file changes before the write, a new draft is made.
        """
        async with self.lock(path):
            for _ in range(_TRIES):
                draft = await make_draft()
                if draft.before and draft.text == draft.before.text:
                    return draft
                with suppress(disk.Outdated):
                    async with recording(draft):
                        await self._write(path, draft.text, draft.before)
                    return draft
        raise ToolError(
            f"{self.roots.short(path)} keeps changing, so nothing was written. Try again."
        )

    async def _write(self, path: Path, text: str, before: Document | None) -> None:
        data = await run_by_size(len(text), self.encoded, path, text, before)
        buffer, home = self._buffers.get(path), before.home if before else "client"
        if before and home == "buffer":
            await self._write_buffer(path, buffer, text, data, before)
        elif path.name.startswith(UNTITLED):
            raise ToolError(f"The editor has no document {path.name}. Nothing was written.")
        elif self._editor.write and home == "client" and not self.roots.is_scratch(path):
            # The client's write has no version check, so compare the text as late as possible.
            if before and (not (now := await self.find(path)) or now.text != before.text):
                raise disk.Outdated
            os.makedirs(path.parent, exist_ok=True)
            self._edited[path] = None
            await self._editor.write(self.roots.for_client(path), text)
            self._buffers.note_write(path)
        else:
            await self._write_disk(path, data, before)

    async def _write_buffer(
        self, path: Path, buffer: Buffer | None, text: str, data: bytes, before: Document
    ) -> None:
        if not buffer or buffer.version != before.version:
            raise disk.Outdated
        is_behind = not is_same_text(buffer.text, before.text)
        if is_behind and is_same_text(buffer.text, text):
            return await self._write_disk(path, data, before)
        new = with_ends_of(buffer.text, text) if is_behind else text
        try:
            await saving.apply_edit(self._buffers, buffer, before.version, new)
        except CannotApply:
            if not buffer.is_clean:
                raise
            return await self._write_disk(path, data, before)
        if is_behind:
            # The editor has not loaded the newer file, so its user could not save the buffer.
            buffer.start_from(before.text)
            await self.save([path])

    async def _write_disk(self, path: Path, data: bytes, before: Document | None) -> None:
        expected = before.on_disk if before else None
        await anyio.to_thread.run_sync(disk.write_bytes, path, data, expected)
        self._buffers.note_write(path)
        await self.reload([path])

    def encoded(self, path: Path, text: str, before: Document | None) -> bytes:
        """Return the bytes that a file gets for a text, in the encoding that it had before."""
        encoding = before.encoding if before else Encoding()
        try:
            data = encoding.encode(text.removeprefix("\ufeff") if encoding.bom else text)
        except UnicodeEncodeError as error:
            # If the buffer already has such text, the editor uses an encoding unknown here.
            if before and before.home == "buffer" and not encoding.can_hold(before.text):
                return text.encode(errors="replace")
            raise ToolError(
                f"{self.roots.short(path)} is in {encoding.name}, which has no "
                f"{error.object[error.start]!r}. Nothing was written."
            ) from None
        if len(data) > self.max_bytes:
            raise ToolError(f"The file would pass the limit of {self.max_bytes:,} bytes.")
        return data

    def _stamp(self, path: Path) -> object:
        buffer, events = self._buffers.get(path), self.editor_state.watcher.events(path)
        return disk.stamp(path), events, buffer, buffer and buffer.version


def _is_plain(saved: Document) -> bool:
    """Return whether a file is plain UTF-8 with one kind of line end, which any client keeps."""
    text = saved.text
    uniform = "\r" not in text or len(set(split_ends(text)[1])) == 1
    return saved.encoding == Encoding() and uniform and well_formed(text) == text


def _with_buffer(saved: Document | None, buffer: Buffer) -> Document | None:
    """Combine the disk's document with an open buffer.

    A buffer with no edits of its own yields to a newer disk, which not every editor notices.
    """
    if saved is None:
        if buffer.is_clean:
            return None
        return Document(
            buffer.text, None, Encoding(), unsaved=True, home="buffer", version=buffer.version
        )
    differs = not is_same_text(saved.text, buffer.text)
    if not differs:
        buffer.start_from(saved.text)
    text = saved.text if differs and buffer.is_clean else buffer.text
    return structs.replace(
        saved, text=text, unsaved=not buffer.is_clean, home="buffer", version=buffer.version
    )


def _with_client(saved: Document | None, text: str | None) -> Document | None:
    """Combine the disk's document with the ACP client's text.

    Editors hide a BOM, unify line ends and may misread an encoding. None of that counts as an edit.
    """
    if saved is None:
        # Some clients answer with empty text for a file that is missing.
        return Document(text, None, Encoding(), unsaved=True, home="client") if text else None
    is_faithful = _is_plain(saved) or (text == saved.text and saved.encoding == Encoding())
    misread = text and any(mark in text and mark not in saved.text for mark in "\0\ufffd")
    if text is None or (misread and not is_faithful) or is_same_text(text, saved.text):
        return structs.replace(saved, home="client") if is_faithful else saved
    return structs.replace(saved, text=text, unsaved=True, home="client")
