"""The copies of one session's workspace: making, keeping and removing them."""

import contextlib
import sys
from collections.abc import Iterable
from pathlib import Path

import anyio.to_thread

from marline.config.settings import Settings
from marline.domain.errors import MarlineError, ToolError
from marline.runtime.background import Background
from marline.runtime.child_call import run_in_child
from marline.runtime.threads import run_shielded
from marline.store.pruning import SPARE_COPY, copies_of, remove, rename_to_spare
from marline.workspace.execution.sandbox.plan import hidden_paths
from marline.workspace.files.buffers import UNTITLED
from marline.workspace.roots import Origin, Roots, below, is_behind_link
from marline.workspace.workspace import Workspace, open_workspace

from .comparing import Differences, compare, reset
from .filling import Source, fill
from .layout import Layout
from .saved_work import has_work, save_work


class Copies:
    """Each copy has its subagent's id as its name, and lasts until it is released.

    One released copy is kept as a spare while the session is open, since filling it again is quick.
    """

    def __init__(self, session_id: str, workspace: Workspace, background: Background) -> None:
        self._folder = copies_of(session_id)
        self._workspace = workspace
        self._background = background
        self._spare: Path | None = None
        # Filling one copy can use every core, so doing more at once would only stall the streams.
        self._one_at_a_time = anyio.Lock()

    def layout(self, name: str) -> Layout:
        return Layout(self._folder / name)

    async def open(self, name: str, settings: Settings, known: Iterable[Path] = ()) -> Workspace:
        """Open a kept copy, or make one. The editor may have unsaved text for the `known` files."""
        layout, real = self.layout(name), self._workspace
        try:
            if not layout.is_complete:
                await self._make(layout, await self._source(settings, known))
            can_mount = settings.sandbox != "off" and sys.platform == "linux"
            is_mounted = can_mount and not await anyio.to_thread.run_sync(real.sandbox.why_missing)
            origin = await run_shielded(self._prepare, layout, is_mounted)
        except (MarlineError, OSError) as error:
            cause = (isinstance(error, OSError) and error.strerror) or error
            raise ToolError(f"The workspace could not be copied: {cause}. Nothing ran.") from None
        cwd, *others = (origin.in_copy(f) for f in real.roots.folders if below(f, real.project))
        copy = open_workspace(
            Roots(cwd, tuple(others), origin),
            settings,
            may_show=lambda *_: False,
            background=self._background,
        )
        if is_mounted and (why := await run_shielded(copy.sandbox.why_missing)):
            await copy.close()
            raise ToolError(f"The sandbox for the copy did not start: {why}. Nothing ran.")
        return copy

    async def differences(self, name: str) -> Differences:
        if not (layout := self.layout(name)).is_complete:
            return Differences([], [])
        return await run_in_child(compare, layout)

    async def save(self, name: str, file: Path, settings: Settings) -> None:
        """Save the unmerged work of a copy, which need not exist, for `restore`."""
        await run_in_child(save_work, self.layout(name), file, settings.limits.checkpoint_bytes)

    async def restore(self, name: str, file: Path, settings: Settings) -> None:
        """Replace a copy with one of the project that has the saved work. A failure keeps it."""
        is_needed, layout = await run_in_child(has_work, file), self.layout(name)
        replaced = self.set_aside(name)
        try:
            if is_needed:
                await self._make(layout, await self._source(settings, ()), file)
        except (MarlineError, OSError):
            await run_shielded(remove, layout.folder)
            if replaced:
                replaced.rename(layout.folder)
            raise
        await self.release(replaced)

    def set_aside(self, name: str) -> Path | None:
        """Give a copy up at once. `release` then does the slow part."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return rename_to_spare(self.layout(name).folder)
        return None

    async def release(self, aside: Path | None) -> None:
        """Make a copy that was set aside the spare, or else remove it."""
        if not aside:
            return
        try:
            async with self._one_at_a_time:
                with contextlib.suppress(MarlineError):
                    if self._spare or not Layout(aside).is_complete:
                        await run_in_child(remove, aside)
                    else:
                        await run_in_child(reset, Layout(aside))
                        self._spare, aside = aside, None
        finally:
            if aside:  # A cancel or a failure has left the rest.
                await run_shielded(remove, aside)

    def names(self) -> set[str]:
        return {folder.name for folder in self._listed() if not folder.name.startswith(SPARE_COPY)}

    async def remove_spares(self) -> None:
        self._spare = None
        for folder in self._listed():
            if folder.name.startswith(SPARE_COPY):
                await run_shielded(remove, folder)
        with contextlib.suppress(OSError):
            self._folder.rmdir()

    def _listed(self) -> list[Path]:
        return list(self._folder.glob("*"))

    async def _make(self, layout: Layout, source: Source, saved: Path | None = None) -> None:
        await run_shielded(remove, layout.folder)
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with self._one_at_a_time:
            spare, self._spare = self._spare, None
            with contextlib.suppress(FileNotFoundError):
                if spare:
                    spare.rename(layout.folder)
            await run_in_child(fill, layout, source, saved)

    async def _source(self, settings: Settings, known: Iterable[Path]) -> Source:
        files, project, unsaved = self._workspace.files, self._workspace.project, {}
        self._workspace.roots.require()
        for path in await files.unsaved(known):
            name = None if path.name.startswith(UNTITLED) else below(path, project)
            if name and (document := await files.find(path)):
                unsaved[name] = files.encoded(path, document.text, document)
        hidden = frozenset(filter(None, (below(path, project) for path in hidden_paths())))
        limits = settings.limits
        return Source(project, unsaved, hidden, limits.snapshot_bytes, limits.snapshot_file_bytes)

    def _prepare(self, layout: Layout, is_mounted: bool) -> Origin:
        """Give each shared folder a place in the copy: a mount point, or else a link."""
        project, layers = self._workspace.project, {}
        for number, name in enumerate(layout.sharing().shared):
            place = layout.tree / name
            if place.parent.is_dir() and not is_behind_link(place):
                remove(place)
                place.mkdir() if is_mounted else place.symlink_to(project / name, True)
                layers[project / name] = layout.layers / str(number)
        for folder in layers.values() if is_mounted else ():
            for part in ("upper", "work", "merged"):
                (folder / part).mkdir(parents=True, exist_ok=True)
        origin = Origin(
            project=project,
            folders=self._workspace.roots.folders,
            copy=layout.tree,
            shared=layers,
            objects=layout.objects,
            is_mounted=is_mounted,
        )
        if not origin.in_copy(self._workspace.roots.cwd).is_relative_to(layout.tree):
            raise ToolError("git ignores the working folder")
        return origin
