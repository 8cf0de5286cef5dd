"""What the copies held before each turn or undo that changed them."""

import contextlib
import filecmp
import hashlib
from collections.abc import Sequence
from pathlib import Path

from marline.config.settings import Settings
from marline.domain.errors import MarlineError
from marline.runtime.threads import run_shielded
from marline.store.pruning import backups_of

from .copies import Copies


class EarlierWork:
    """Keeps the copies' work among a session's backups. A `step` is the id of a turn or an undo."""

    def __init__(self, session_id: str, copies: Copies, settings: Settings) -> None:
        self._backups = backups_of(session_id)
        self._copies = copies
        self._settings = settings

    async def keep(self, name: str, step: str) -> None:
        """Call this before a step changes a copy. A failure leaves an empty file to tell of it."""
        try:
            await self._save(name, step)
        except (MarlineError, OSError):
            with contextlib.suppress(OSError):
                self._folder(step).mkdir(exist_ok=True)
                (self._folder(step) / name).touch()

    def before(self, steps: Sequence[str]) -> dict[str, Path]:
        """Return the oldest saved work of each copy that these steps changed."""
        files = (file for step in reversed(steps) for file in self._folder(step).glob("[!.]*"))
        return {file.name: file for file in files}

    async def restore(self, name: str, file: Path, step: str | None) -> bool:
        """Return whether the copy had to change. Its present work is first saved under `step`."""
        if step:
            present = await self._save(name, step)
            if await run_shielded(filecmp.cmp, present, file, False):
                present.unlink()
                return False
        await self._copies.restore(name, file, self._settings)
        return True

    async def _save(self, name: str, step: str) -> Path:
        if not (file := self._folder(step) / name).exists():
            self._backups.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._backups.mkdir(exist_ok=True)
            await self._copies.save(name, file, self._settings)
        return file

    def _folder(self, step: str) -> Path:
        """A client chooses the id of a turn, so it may not be fit for a file's name."""
        return self._backups / f"tasks-{hashlib.sha256(ascii(step).encode()).hexdigest()[:16]}"
