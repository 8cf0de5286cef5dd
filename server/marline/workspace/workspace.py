"""The folders that an agent works in, with everything that reads, changes and records them."""

from collections.abc import Callable
from pathlib import Path

import anyio.to_thread
from msgspec import Struct, field

from marline.config.paths import project_root
from marline.config.settings import Settings
from marline.domain.editor import Editor, RunCommand
from marline.domain.messages import new_id
from marline.runtime.background import Background
from marline.store.checkpoints import Checkpoints

from .changes.journal import Journal
from .changes.open_hunks import OpenHunks, SharedHunks
from .changes.recorder import NullRecorder, Recorder
from .changes.review import ChangeReview
from .execution.jobs import Jobs
from .execution.processes import run_locally
from .execution.sandbox.sandbox import Sandbox
from .files.editor_state import EditorState
from .files.files import Files
from .files.read_versions import ReadVersions
from .roots import Roots


class Workspace(Struct, kw_only=True):
    """A set of folders, with its own files, sandbox, jobs and record of changes.

    A workspace knows nothing of agents or permissions. Several can therefore exist in one session,
    and share that session's gate.
    """

    roots: Roots
    project: Path  # This is the repository around the working folder, or else that folder.
    files: Files
    sandbox: Sandbox
    run: RunCommand
    jobs: Jobs | None
    journal: Journal
    recorder: NullRecorder
    review: ChangeReview
    merging: anyio.Lock = field(default_factory=anyio.Lock)  # An undo holds it too.
    is_open: bool = True

    def use(self, settings: Settings) -> None:
        self.files.use(settings)
        self.sandbox.use(settings)
        self.recorder.limits = settings.limits

    def uri_of(self, path: Path) -> str:
        """Return the URI by which the editor knows a file."""
        buffer = self.files.editor_state.buffers.get(path)
        return buffer.uri if buffer else self.roots.for_client(path).as_uri()

    def wake(self) -> None:
        self.sandbox.is_idle = self.journal.store.is_idle = False

    async def rest(self) -> None:
        """Give up the descriptors and processes that the next use can open again."""
        self.sandbox.is_idle = self.journal.store.is_idle = True
        await anyio.to_thread.run_sync(self.sandbox.stop_if_idle)
        await anyio.to_thread.run_sync(self.journal.store.close_if_idle)

    async def close(self, on_finished: Callable[[], None] = lambda: None) -> None:
        """Close the workspace, and call `on_finished` as soon as nothing more is written.

        The sandbox ends after that. Unmounting its overlays flushes the disk, which takes seconds.
        """
        self.is_open = False
        if self.jobs:
            await self.jobs.stop_all()
        self.review.close()
        self.journal.store.close()
        on_finished()
        await anyio.to_thread.run_sync(self.sandbox.close)


def open_workspace(
    roots: Roots,
    settings: Settings,
    *,
    may_show: Callable[[Workspace, Path], bool],
    background: Background,
    editor: Editor | None = None,
    editor_state: EditorState | None = None,
    record_id: str | None = None,
    shared_hunks: SharedHunks | None = None,
    read_versions: ReadVersions | None = None,
) -> Workspace:
    """Open a workspace, whose changes are stored under `record_id` for review and undo.

    Without a `record_id` nothing outlasts a call: there is no record, no sandbox cache and no
    background job. A copy has the last two. `may_show` says whether a file's text may be quoted to
    the model, and `read_versions` are those of the agent that hears of rejections.
    """
    editor, project = (
        editor or Editor(),
        roots.origin.copy if roots.origin else project_root(roots.cwd),
    )
    is_lasting = bool(record_id or roots.origin)
    files = Files(roots, editor, editor_state or EditorState(Background(None)), settings)
    journal = Journal(Checkpoints(record_id or new_id(), settings.limits.checkpoint_bytes))
    hunks = OpenHunks(record_id or "", files, journal.store, shared_hunks or SharedHunks())
    review = ChangeReview(
        files,
        journal,
        hunks,
        lambda file: may_show(workspace, file),
        read_versions or ReadVersions(),
    )
    limits = settings.limits
    workspace: Workspace = Workspace(
        roots=roots,
        project=project,
        files=files,
        sandbox=Sandbox(roots, project, settings, keeps_cache=is_lasting),
        run=editor.run or run_locally,
        jobs=Jobs(background) if is_lasting else None,
        journal=journal,
        recorder=Recorder(files, journal, review, limits) if record_id else NullRecorder(limits),
        review=review,
    )
    return workspace
