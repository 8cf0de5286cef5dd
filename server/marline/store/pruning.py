"""Deleting the checkpoints, snapshots and caches that nobody needs. These calls block."""

import contextlib
import os
import shutil
import sqlite3
import stat
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from marline.config import paths
from marline.domain.errors import SessionBusy

from .ownership import Ownership, SessionLocks, is_owned

SNAPSHOT_USER = "user-"  # Whoever uses a snapshot holds a lock in it whose name starts so.
SNAPSHOT_FOLDER = "folder"  # This file in a snapshot has the path of the folder that it covers.

SPARE_COPY = "spare-"  # A copy of a workspace whose name starts so holds nobody's work.

_DAY = 86_400
_CHECKPOINT_DAYS = 30
_SNAPSHOT_DAYS = 14
_UNSAVED_DAYS = 30
BACKUP_DAYS = 90
_CACHE_DAYS = {"index": 60, "sandbox": 30, "windows": 7, "catalog": 7}
_SESSIONS_AT_THEIR_LIMIT = 8  # All sessions together may use this many times `checkpoint_bytes`.


def prune(checkpoint_bytes: int) -> None:
    prune_checkpoints(checkpoint_bytes)
    prune_snapshots()
    _prune_locks()
    for file in _unused(paths.data_folder() / "unsaved", _UNSAVED_DAYS):
        remove(file)
    for session, _ in _listed(paths.data_folder() / "backups"):
        for backup in _unused(session, BACKUP_DAYS):
            remove(backup)
        with contextlib.suppress(OSError):
            session.rmdir()
    _prune_copies()
    prune_caches()


def copies_of(session_id: str) -> Path:
    """Return the folder with the copies that a session's isolated subagents work in."""
    return paths.data_folder() / "copies" / session_id


def rename_to_spare(copy: Path) -> Path:
    """Take a copy from its task in one step, so that the task never finds half of it."""
    return copy.rename(copy.with_name(f"{SPARE_COPY}{os.urandom(4).hex()}"))


def _prune_copies() -> None:
    """Remove the spare copies of a killed process, and unmerged work once it is as old as a backup.

    A spare of a running process goes only after a day, and that process then makes a new one.
    """
    for session, _ in _listed(paths.data_folder() / "copies"):
        spares = [copy for copy in _unused(session, 1) if copy.name.startswith(SPARE_COPY)]
        for copy in (*spares, *_unused(session, BACKUP_DAYS)):
            with contextlib.suppress(OSError):
                remove(rename_to_spare(copy))
        with contextlib.suppress(OSError):
            session.rmdir()


def backups_of(session_id: str) -> Path:
    """Return the folder with the copies of what a session's undos removed or overwrote."""
    return paths.data_folder() / "backups" / session_id


def prune_caches() -> None:
    for name, days in _CACHE_DAYS.items():
        for cache in _unused(paths.cache_folder() / name, days):
            remove(cache)


def prune_checkpoints(checkpoint_bytes: int) -> None:
    """Delete the checkpoints that are too old or too many, except those of open sessions."""
    sizes: dict[str, int] = defaultdict(int)
    times: dict[str, float] = defaultdict(float)
    for file, status in _listed(paths.data_folder() / "checkpoints"):
        session_id = file.name.partition(".")[0]
        sizes[session_id] += status.st_size
        times[session_id] = max(times[session_id], status.st_mtime)
    room = _SESSIONS_AT_THEIR_LIMIT * checkpoint_bytes
    for session_id in sorted(filter(None, times), key=lambda session_id: -times[session_id]):
        room -= sizes[session_id]
        if room < 0 or _is_older(times[session_id], _CHECKPOINT_DAYS):
            with contextlib.suppress(SessionBusy, OSError, sqlite3.Error):
                ownership = Ownership(paths.data_folder() / "locks", session_id)
                delete_checkpoints(session_id)
                ownership.release()
                room += sizes[session_id]


def _prune_locks() -> None:
    """Remove the lock files that the sessions of a killed process still share."""
    locks = SessionLocks(folder := paths.data_folder() / "locks")
    for file, status in list(_listed(folder)):
        is_shared = status.st_nlink > 1 or file.name.startswith("process-")
        if is_shared and _is_older(status.st_mtime, 1) and not is_owned(file):
            with contextlib.suppress(SessionBusy, OSError, sqlite3.Error):
                locks.take(file.name)
                locks.release(file.name)


def delete_checkpoints(session_id: str) -> None:
    """Delete a session's checkpoints, with any that were set aside."""
    for file, _ in _listed(paths.data_folder() / "checkpoints"):
        if file.name.startswith(f"{session_id}."):
            remove(file)


def prune_snapshots() -> None:
    for snapshot in _unused(paths.data_folder() / "snapshots", _SNAPSHOT_DAYS):
        drop_snapshot(snapshot)


def drop_snapshots_except(folders: Collection[str]) -> None:
    """Delete the snapshots of all other folders."""
    for snapshot, _ in _listed(paths.data_folder() / "snapshots"):
        if snapshot.is_dir() and folder_of_snapshot(snapshot) not in folders:
            drop_snapshot(snapshot)


def folder_of_snapshot(snapshot: Path) -> str | None:
    with contextlib.suppress(OSError):
        return os.fsdecode((snapshot / SNAPSHOT_FOLDER).read_bytes())
    return None


def use_snapshot(snapshot: Path) -> Ownership:
    """Keep a snapshot from being dropped, until the lock is released."""
    snapshot.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Ownership(snapshot, f"{SNAPSHOT_USER}{os.urandom(6).hex()}")


def drop_snapshot(snapshot: Path) -> bool:
    """Delete a snapshot, unless a running command needs it. Return whether it is gone."""
    if not any(f.name.startswith(SNAPSHOT_USER) and is_owned(f) for f, _ in _listed(snapshot)):
        # A command that starts now must find either all of the snapshot or none.
        with contextlib.suppress(OSError):
            remove(snapshot.rename(snapshot.with_name(f"dropped-{os.urandom(6).hex()}")))
    return not os.path.lexists(snapshot)


def remove(path: Path) -> None:
    """Delete a file or a folder as far as possible. Some tools make their caches read-only."""
    if path.is_symlink() or not path.is_dir():
        with contextlib.suppress(OSError):
            path.unlink()
        return
    with contextlib.suppress(OSError):
        path.chmod(stat.S_IRWXU)
    for top, folders, files in os.walk(path):
        for name in (*folders, *files) if os.name == "nt" else folders:
            if not os.path.islink(inner := os.path.join(top, name)):
                with contextlib.suppress(OSError):
                    os.chmod(inner, stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)


def _unused(folder: Path, days: int) -> list[Path]:
    return [path for path, status in _listed(folder) if _is_older(status.st_mtime, days)]


def _is_older(changed_at: float, days: int) -> bool:
    return changed_at < time.time() - days * _DAY


def _listed(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield what a folder holds. Another process may be deleting it at the same time."""
    with contextlib.suppress(OSError):
        for path in list(folder.iterdir()):
            with contextlib.suppress(FileNotFoundError):
                yield path, path.lstat()
