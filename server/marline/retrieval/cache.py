"""The index's files. They hold nothing that cannot be made again, so a damaged one is deleted."""

import contextlib
import hashlib
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from marline.config import paths

_FORMAT = 1  # raise it when a table, or what `searchable` gives, changes
_UNUSED_SECONDS = 60 * 86_400
_BUSY_SECONDS = 10
_NO_DAMAGE = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM, sqlite3.SQLITE_NOMEM),
)


class Damaged(Exception):
    """The file has been deleted."""


def folder_for(root: Path) -> Path:
    return paths.cache_folder() / "index" / f"{_FORMAT}-{digest(root)}"


def digest(name: str | Path) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:20]


def drop_unused(used: Path) -> None:
    """Of the indexes beside this one."""
    with contextlib.suppress(OSError):
        os.utime(used)
        for folder in used.parent.iterdir():
            if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def opened(file: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """Raises Damaged, or else OSError or sqlite3.Error for a disk that will not do."""
    for folder in (file.parents[2], file.parents[1]):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths.create_private(file)
    identity = file_identity(file)
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as connection:
            connection.execute("PRAGMA synchronous = NORMAL")
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                _create(connection, schema)
            yield connection
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NO_DAMAGE:
            raise
        if file_identity(file) == identity:  # or another process has replaced it already
            for ending in ("-wal", "-shm", ""):
                Path(f"{file}{ending}").unlink(missing_ok=True)
        raise Damaged(f"{file}: {error}") from error


def file_identity(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except FileNotFoundError:
        return None


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _create(connection: sqlite3.Connection, schema: str) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # this pragma does not wait for a lock
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = 1; COMMIT")
