"""Bringing a copy's changes into the user's files, beside whatever the user has done since."""

import contextlib
import os
import stat
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio.to_thread

from marline.config.settings import Limits
from marline.domain.errors import StoreError, ToolError
from marline.store.checkpoints import FileState
from marline.workspace import disk
from marline.workspace.changes.revert import remove_emptied, text_of
from marline.workspace.files.files import FileDraft, NotText
from marline.workspace.roots import is_behind_link
from marline.workspace.text.encoding import decode
from marline.workspace.text.merge import merge
from marline.workspace.workspace import Workspace

from .comparing import Difference, read_base
from .layout import Layout

_MAX_FILES = 5000
_GONE = "It was deleted or renamed meanwhile."
_CHANGED = "It was changed meanwhile."


class Incoming(NamedTuple):
    """A change to merge. `path` is the user's file, and the states are those in the copy."""

    difference: Difference
    path: Path
    before: FileState | None
    after: FileState | None


def read_incoming(
    layout: Layout, project: Path, changed: Sequence[Difference], limits: Limits
) -> list[Incoming]:
    """Raise ToolError if the changes are more than could be reviewed and undone. This blocks."""
    if len(changed) > _MAX_FILES:
        raise ToolError(f"It changed {len(changed):,} files, and a merge takes {_MAX_FILES:,}.")
    incoming, room = [], limits.checkpoint_bytes
    for each in changed:
        after = each.stamp and disk.read_state(layout.tree / each.name, limits.file_bytes)
        states = read_base(layout, each.base), after or None
        if (room := room - sum(len(state.data) for state in states if state)) < 0:
            raise ToolError("Its changes are larger than limits.checkpoint_bytes.")
        incoming.append(Incoming(each, project / each.name, *states))
    return incoming


async def merge_file(workspace: Workspace, call_id: str, incoming: Incoming) -> str | None:
    """Merge one change and record it. Return why that cannot be done, if so."""
    _, path, before, after = incoming
    try:
        if is_behind_link(path):
            raise ToolError("Its folder is a link now.")
        texts = _changed_texts(incoming, workspace.files.assumed_encoding)
        if texts and before and after and not path.is_symlink():
            with contextlib.suppress(NotText):
                recording = partial(workspace.recorder.editing, call_id, path)
                make_draft = partial(_merged, workspace, path, *texts)
                await workspace.files.rewrite(path, make_draft, recording)
                before = before._replace(data=after.data)  # Only a new mode may be left.
        await _replace(workspace, call_id, path, before, after)
    except ToolError as error:
        return str(error)
    except StoreError as error:  # A change is stored before it is made, but its hunks after that.
        return None if await _is_merged(workspace, incoming) else str(error)
    except OSError as error:
        return f"{error.strerror or error}."
    return None


async def preview(workspace: Workspace, incoming: Incoming) -> tuple[str | None, str | None]:
    """Return the user's text before and after the merge, or else the texts in the copy."""
    encoding = workspace.files.assumed_encoding
    with contextlib.suppress(ToolError, OSError):
        if texts := _changed_texts(incoming, encoding):
            draft = await _merged(workspace, incoming.path, *texts)
            return draft.before.text if draft.before else None, draft.text
    old, new = (_shown(state, encoding) for state in (incoming.before, incoming.after))
    return old, new


async def _is_merged(workspace: Workspace, incoming: Incoming) -> bool:
    files, path = workspace.files, incoming.path
    with contextlib.suppress(ToolError, OSError):
        if texts := _changed_texts(incoming, files.assumed_encoding):
            draft = await _merged(workspace, path, *texts)
            return draft.before is not None and draft.before.text == draft.text
        now = await anyio.to_thread.run_sync(disk.read_state, path, files.max_bytes)
        return disk.is_same(now, incoming.after)
    return False


def _shown(state: FileState | None, encoding: str) -> str | None:
    text = text_of(state, encoding)
    return "(binary, or a link)\n" if state and text is None else text


def _changed_texts(incoming: Incoming, assumed: str) -> tuple[str, str] | None:
    """Return both texts, if the change is one of lines in a file that keeps its encoding."""
    states = incoming.before, incoming.after
    old, new = (decode(s.data, assumed) if s and stat.S_ISREG(s.mode) else None for s in states)
    if not (old and new and old[0] != new[0]):
        return None
    is_ascii = any(state and state.data.isascii() for state in states)
    keeps_encoding = old[1] == new[1] or (is_ascii and not (old[1].bom or new[1].bom))
    return (old[0], new[0]) if keeps_encoding else None


async def _merged(workspace: Workspace, path: Path, old: str, new: str) -> FileDraft:
    if not (document := await workspace.files.find(path)):
        raise ToolError(_GONE)
    if (merged := await anyio.to_thread.run_sync(merge, old, document.text, new)) is None:
        raise ToolError("The same lines were changed meanwhile.")
    return FileDraft(document, merged)


async def _replace(
    workspace: Workspace,
    call_id: str,
    path: Path,
    before: FileState | None,
    after: FileState | None,
) -> None:
    """Replace a whole file that is still as `before`. If only the mode differs, set only that."""
    files = workspace.files
    if disk.is_same(before, after):
        return
    await files.save_own_edits(path, must_save=True)
    async with files.lock(path):
        now = await anyio.to_thread.run_sync(disk.read_state, path, files.max_bytes)
        if before and after and now and before.data == after.data and not os.path.islink(path):
            before, after = before._replace(data=now.data), after._replace(data=now.data)
        elif path in await files.unsaved([path]):
            raise ToolError("It has unsaved changes.")
        if disk.is_same(now, after):
            return
        if not disk.is_same(now, before):
            raise ToolError(_CHANGED if now else _GONE)
        recorded = await workspace.recorder.replace(call_id, path, now, after)
    await workspace.recorder.offer(recorded)
    buffers = files.editor_state.buffers
    buffers.note_write(path)
    if after is None:
        buffers.departures.note([path])
        remove_emptied(path.parent, files)
    await files.reload([path])
