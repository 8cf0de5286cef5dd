"""`move_file` and `delete_file`. Both act on a symbolic link itself, not on its target."""

import os
import shutil
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

import anyio.to_thread

from marline.domain.errors import ToolError
from marline.domain.messages import FileChange, Headline
from marline.domain.permissions import Need, Read, Write
from marline.domain.tools import Invocation, ToolOutput, given_text
from marline.tools.base import A, Arguments
from marline.tools.workspace_access import PathTool
from marline.workspace.files.files import NotText
from marline.workspace.roots import resolve
from marline.workspace.text.change_preview import file_change


class _Moving(PathTool[A]):
    def entry(self, path: str) -> Path:
        given = self.absolute(path)
        return resolve(given) if given.name == ".." else resolve(given.parent) / given.name

    async def saved_text(self, path: Path) -> str | None:
        """Return the text of a file that is to be moved or deleted, or None if it has none.

        Raises ToolError if the path is missing, is a workspace folder, or has unsaved changes by
        the user.
        """
        await self.files.save_own_edits(path, must_save=True)
        if not os.path.lexists(path):
            raise await self.files.not_found(path)
        if path in self.roots.folders:
            raise ToolError(f"{path} is a workspace folder, and stays where it is.")
        for unsaved in await self.files.unsaved([*self.read_versions.below(path), path]):
            if unsaved.is_relative_to(path):
                raise ToolError(
                    f"{self.roots.short(unsaved)} has unsaved changes. Ask the user to save it."
                )
        if path.is_symlink() or not path.is_file() or path.stat().st_size > self.files.max_bytes:
            return None
        try:
            return (await self.files.read(path)).text
        except NotText:
            return None


class MoveArguments(Arguments):
    source: str
    destination: str


class MoveFile(_Moving[MoveArguments]):
    name = "move_file"
    description = "Move or rename a file or folder. The destination must not exist."
    arguments = MoveArguments

    def headline(self, given: dict[str, Any]) -> Headline:
        paths = given_text(given, "source"), given_text(given, "destination")
        return self.about("Move", "move", *paths)

    def needs(self, arguments: MoveArguments) -> list[Need]:
        source, destination = self.entry(arguments.source), self.entry(arguments.destination)
        if arguments.destination.endswith("/") and not os.path.isdir(source):
            raise ToolError(
                "Nothing was moved. The destination must be the file's whole new path, such as "
                f"{self.roots.short(destination / source.name)}."
            )
        # A secret must not lose its protection by losing its name.
        return [Read(source), Write(source), Write(destination)]

    async def run(self, arguments: MoveArguments, invocation: Invocation) -> ToolOutput:
        source, destination = self.entry(arguments.source), self.entry(arguments.destination)
        recording = self.recorder.moving(invocation.call_id, source, destination)
        await self.move(source, destination, recording)
        self.read_versions.follow_move(source, destination)
        return ToolOutput(f"Moved {self.roots.short(source)} to {self.roots.short(destination)}.")

    async def check(self, source: Path, destination: Path, vacated: Collection[Path] = ()) -> None:
        """Raise ToolError if `source` cannot be moved, even once the `vacated` files are gone."""
        await self.saved_text(source)
        is_taken = os.path.lexists(destination) and not _is_respelling(source, destination)
        if destination not in vacated and (is_taken or destination in await self.files.unsaved()):
            raise ToolError(f"{self.roots.short(destination)} exists, so nothing was moved.")
        if destination.is_relative_to(source):
            raise ToolError("A folder cannot be moved into itself.")

    async def move(
        self, source: Path, destination: Path, recording: AbstractAsyncContextManager[object]
    ) -> None:
        async with self.files.lock(source):
            await self.check(source, destination)
            async with recording:
                destination.parent.mkdir(parents=True, exist_ok=True)
                await anyio.to_thread.run_sync(shutil.move, source, destination)
        self.files.editor_state.buffers.departures.note_move(source, destination)
        for path in (source, destination):
            self.files.editor_state.buffers.note_write(path)


def _is_respelling(source: Path, destination: Path) -> bool:
    """Whether a move only changes case, so that its target may seem to exist already."""
    same_name = str(source).casefold() == str(destination).casefold()
    return same_name and destination.name not in os.listdir(destination.parent)


class DeleteArguments(Arguments):
    path: str


class DeleteFile(_Moving[DeleteArguments]):
    name = "delete_file"
    description = "Delete a file or an empty folder."
    arguments = DeleteArguments
    _previewed: tuple[DeleteArguments, int] | None = None

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Delete", "delete", given_text(given, "path"))

    def needs(self, arguments: DeleteArguments) -> list[Need]:
        return [Read(self.entry(arguments.path)), Write(self.entry(arguments.path))]

    async def preview(self, arguments: DeleteArguments) -> tuple[FileChange, ...]:
        path = self.entry(arguments.path)
        if (text := await self.known_text(path)) is None:
            return ()
        if self._previewed and self._previewed[0] is arguments and self._previewed[1] != hash(text):
            raise ToolError(f"{self.roots.short(path)} changed while the user was asked.")
        self._previewed = (arguments, hash(text))
        return (file_change(self.roots.for_client(path), text, None),)

    async def run(self, arguments: DeleteArguments, invocation: Invocation) -> ToolOutput:
        path = self.entry(arguments.path)
        async with self.files.lock(path):
            await self.saved_text(path)
            async with self.recorder.deleting(invocation.call_id, path):
                changes = await self.preview(arguments)
                self.remove(path)
        self.read_versions.follow_move(path, None)
        return ToolOutput(f"Deleted {self.roots.short(path)}.", changes=changes)

    async def known_text(self, path: Path) -> str | None:
        """Like `saved_text`, but a file that has changed since it was read is refused."""
        text = await self.saved_text(path)
        if text is not None:
            self.refuse_if_changed(path, text)
        return text

    def remove(self, path: Path) -> None:
        if path.is_dir() and not path.is_symlink():
            path.rmdir()
        else:
            path.unlink()
        self.files.editor_state.buffers.note_write(path)
