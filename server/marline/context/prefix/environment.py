"""The part of the prompt that describes the folder, the platform and the repository."""

import contextlib
import sys
import time
from collections.abc import Callable
from pathlib import Path

import anyio
import anyio.to_thread

from marline.context.conversation.history import GIT_TOPIC, History
from marline.domain.entries import Reminder
from marline.domain.profile import Profile
from marline.permissions.policy import Policy
from marline.runtime.background import Background
from marline.runtime.threads import run_abandonable
from marline.workspace.git.repository import GitError, GitStatus, Repository

from .project_facts import folder_facts, git_facts

FIRST_WAIT_SECONDS = 0.05  # `git status` may delay the first token by this much.
LATER_WAIT_SECONDS = 0.5  # This applies to a subagent, and after a compaction.
_FRESH_SECONDS = 1


class _StatusQuery:
    """One `git status`, which runs beside the turn."""

    def __init__(self, repository: Repository | None, background: Background) -> None:
        self.repository = repository
        self.status: GitStatus | None = None
        self.done = anyio.Event()
        self._done_at = 0.0
        if repository:
            background.start(self._run, repository)
        else:
            self.done.set()

    @property
    def is_stale(self) -> bool:
        return self.done.is_set() and time.monotonic() - self._done_at > _FRESH_SECONDS

    async def _run(self, repository: Repository) -> None:
        with contextlib.suppress(GitError):
            self.status = await repository.status()
        self._done_at = time.monotonic()
        self.done.set()


class Environment:
    """One agent's part of the conditional zone.

    Its facts about the project are logged, so a session that is opened again keeps its prefix.
    If `git status` ends too late for the zone, its result goes to the model as a reminder.
    """

    name = "environment"
    budget = 1200

    def __init__(
        self, policy: Callable[[], Policy], history: History, background: Background
    ) -> None:
        self._policy = policy
        self._roots = policy().roots
        self._history = history
        self._background = background
        self._query: _StatusQuery | None = None  # It is kept until the model has its result.
        self._has_waited = False

    def text(self, profile: Profile) -> str:
        roots = self._roots
        lines = [f"Working folder: {roots.cwd_of_commands} (paths may be relative to it)"]
        if profile.is_short:  # A small model would spell the folder out in every call.
            lines = (
                [] if profile.constrain_calls else ["Paths are relative to the project's folder."]
            )
        if others := roots.folders[1:]:
            lines.append(f"Other workspace folders: {', '.join(map(str, others))}")
        if not profile.is_short:
            lines.append(f"Platform: {sys.platform}. Date: {time.strftime('%Y-%m-%d')}.")
            if facts := self._history.project_facts:
                lines += ["The project, when this was written:", facts]
        return "\n".join(lines)

    def ask_git(self) -> _StatusQuery:
        """Start `git status`, unless one is running or has only just ended."""
        if self._query is None or self._query.is_stale:
            self._query = _StatusQuery(Repository.around(self._roots.cwd), self._background)
        return self._query

    def is_current(self, text: str) -> bool:
        """Whether an earlier `text` has the facts that the history has now."""
        return text.endswith(self._history.project_facts or "")

    async def update(self) -> None:
        """Bring the project facts up to date. Call this before each request."""
        history = self._history
        is_missing = history.project_facts is None
        if is_missing or not self._has_waited:
            is_first = not self._has_waited and history.agent is None
            if self._has_waited:
                self._query = None  # Its result predates the compaction.
            with anyio.move_on_after(FIRST_WAIT_SECONDS if is_first else LATER_WAIT_SECONDS):
                await self.ask_git().done.wait()
            self._has_waited = True
        if (query := self._query) is None:
            return
        if query.done.is_set():
            self._query = None
        if is_missing:
            history.add(Reminder("", await self._all_facts(query), in_zone=True))
        elif query.status:
            await self._remind_if_changed(query)

    async def _all_facts(self, query: _StatusQuery) -> str:
        policy, repository, status = self._policy(), query.repository, query.status

        def facts() -> str:
            ignored: set[Path] = set()
            if repository and status:
                ignored = {repository.root / path for path in status.ignored}
            about_folder = folder_facts(
                self._roots.cwd, policy.project, ignored, policy.may_attach, self._roots.origin
            )
            return f"{git_facts(repository, status, policy.may_attach)}\n{about_folder}"

        return await run_abandonable(facts)

    async def _remind_if_changed(self, query: _StatusQuery) -> None:
        history, may_show = self._history, self._policy().may_attach
        facts = await anyio.to_thread.run_sync(git_facts, query.repository, query.status, may_show)
        is_in_zone = (history.project_facts or "").startswith(f"{history.redactor.mask(facts)}\n")
        if GIT_TOPIC in history.standing or not is_in_zone:
            history.remind(GIT_TOPIC, facts)
