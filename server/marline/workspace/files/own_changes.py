"""Telling what an agent's own command did to the files it has read from what others did.

The command's change is applied to the agent's read version, so that it is neither reported as an
outside change nor treated as a conflict. The agent has not read the new text, so it must read the
file again before it may overwrite it.
"""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import anyio.to_thread

from marline.domain.errors import ToolError
from marline.workspace import disk
from marline.workspace.text.line_endings import is_same_text, normalised
from marline.workspace.text.merge import merge

from .files import Document, Files
from .read_versions import ReadVersion, ReadVersions

_ASKED_OF_CLIENT = 16
_SECONDS = 10  # A client may never answer.
_SECONDS_AFTER_CANCEL = 0.5


@contextlib.asynccontextmanager
async def own_changes(files: Files, read_versions: ReadVersions) -> AsyncIterator[list[Path]]:
    """Track the command that runs in the block. Afterwards the list has the read files it changed.

    Unsaved edits, and what the editor or a tool writes in the meantime, are not the command's.
    """
    changed: list[Path] = []
    with files.editor_state.buffers.writes() as by_others:
        stamps = await _disk_stamps(list(read_versions.versions))
        texts = await _saved_texts(files, read_versions)
        seconds: float = _SECONDS
        try:
            yield changed
        except anyio.get_cancelled_exc_class():
            seconds = _SECONDS_AFTER_CANCEL
            raise
        finally:
            with anyio.move_on_after(seconds, shield=True):
                for path, stamp in (await _disk_stamps(list(texts))).items():
                    is_others = not by_others.keys().isdisjoint([path, *path.parents])
                    if stamp == stamps[path] or is_others:
                        continue
                    if await _absorb_change(files, read_versions, path, texts[path]):
                        changed.append(path)


@contextlib.asynccontextmanager
async def reported_change(
    files: Files, read_versions: ReadVersions, path: Path
) -> AsyncIterator[None]:
    """Count the block's change to a file as reported, since the agent gets a note about it.

    The base of a merge stays what the agent read, so an overwrite cannot take the change back.
    """
    before = await _document(files, path) if read_versions.versions_of(path) else None
    yield
    if before is None:
        return
    if (after := await _document(files, path)) is None:
        read_versions.forget(path)
        return
    for read in read_versions.versions_of(path):
        merged = await anyio.to_thread.run_sync(merge, before.text, read.known, after.text)
        read.reported = read.reported if merged is None else merged


async def _disk_stamps(paths: list[Path]) -> dict[Path, object]:
    if not paths:
        return {}
    return await anyio.to_thread.run_sync(lambda: {path: disk.stamp(path) for path in paths})


async def _saved_texts(files: Files, read_versions: ReadVersions) -> dict[Path, str]:
    """Return the current text of each file that was read, except those with unsaved edits."""
    versions, texts = read_versions.versions, {}
    unsaved = await files.unsaved(read_versions.recent(_ASKED_OF_CLIENT))
    stamps = await files.stamps(list(versions))
    for (path, read), stamp in zip(versions.items(), stamps, strict=True):
        if path in unsaved:
            continue
        if stamp == read.stamp:
            texts[path] = read.known
        elif (document := await _document(files, path)) and not document.unsaved:
            texts[path] = document.text
    return texts


async def _absorb_change(
    files: Files, read_versions: ReadVersions, path: Path, before: str
) -> bool:
    """Apply the command's change to the read versions. Return whether the text changed."""
    document, is_editor_behind = await _document(files, path), False
    if document and document.unsaved:
        if not is_same_text(document.text, before):
            return False  # The user has typed in the file.
        # A client gives the old text until it has loaded the file again.
        document, is_editor_behind = await _document(files, path, saved=True), True
    if document is None:
        read_versions.forget(path)
        return True
    if is_same_text(document.text, before):
        return False
    for read in read_versions.versions_of(path):
        await anyio.to_thread.run_sync(_apply_change, read, before, document.text)
        read.replaced = normalised(before) if is_editor_behind else None
    return True


def _apply_change(read: ReadVersion, before: str, after: str) -> None:
    """Merge the change into a read version, leaving out the user's edits before the command."""

    def with_change(text: str) -> str:
        merged = after if is_same_text(text, before) else merge(before, text, after)
        return text if merged is None else merged

    read.text, read.reported = with_change(read.text), read.reported and with_change(read.reported)
    read.lines, read.whole, read.is_unread = 0, False, True


async def _document(files: Files, path: Path, saved: bool = False) -> Document | None:
    try:
        return await (files.saved(path) if saved else files.find(path))
    except (ToolError, OSError):
        return None
