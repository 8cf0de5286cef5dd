"""The database file of a session's checkpoints: its tables, and opening and verifying it."""

import contextlib
import errno
import os
import re
import stat
import zlib
from pathlib import Path

from marline.config import paths
from marline.domain.errors import StoreDamaged, StoreError

from .damage import SQLITE_SUFFIXES
from .database import Database

# Stored files depend on these migrations, so only ever append one.
_MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE blobs (hash BLOB PRIMARY KEY, data BLOB NOT NULL)",
        """CREATE TABLE changes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            turn TEXT NOT NULL,
            cause TEXT NOT NULL,
            kind TEXT NOT NULL,
            path BLOB NOT NULL,
            detail BLOB NOT NULL,
            before BLOB,
            before_mode INTEGER,
            after BLOB,
            after_mode INTEGER,
            undone_by TEXT
        )""",
        "CREATE TABLE reviews (path BLOB PRIMARY KEY, weave BLOB NOT NULL)",
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL)",
    ),
    (
        # This is set while a change is reviewed as a whole. It is the first id of those that share
        # one verdict.
        "ALTER TABLE changes ADD COLUMN review_group INTEGER",
        "CREATE INDEX changes_in_review ON changes (review_group) WHERE review_group NOT NULL",
        # This is the working folder that the paths go with. Until a session is first loaded in
        # another folder there is no row, and the main store has the folder.
        "CREATE TABLE folder (path BLOB NOT NULL)",
    ),
    (
        "ALTER TABLE changes ADD COLUMN branch BLOB NOT NULL DEFAULT x''",
        # These turns are on record, even if their commands changed nothing.
        "CREATE TABLE turns (id TEXT PRIMARY KEY)",
        "INSERT INTO turns SELECT DISTINCT turn FROM changes",
        # Of a file's old mode, only the executable bit was known. The rest is taken as unchanged.
        # In octal, the numbers are the file type, a regular file, 100, 111 and 444.
        """UPDATE changes SET before_mode = CASE
            WHEN before_mode & 64 = after_mode & 64 THEN after_mode
            WHEN before_mode & 64 THEN after_mode | (after_mode & 292) >> 2
            ELSE after_mode & ~73 END
        WHERE kind = 'command' AND before_mode & 61440 = 32768 AND after_mode & 61440 = 32768""",
    ),
]


def checkpoint_file(session_id: str) -> Path:
    return paths.data_folder() / "checkpoints" / f"{session_id}.db"


def open_checkpoints(file: Path, is_upgraded: bool = True) -> Database:
    """Open or create a database of checkpoints. Raises StoreDamaged if something else is there."""
    for part in (Path(f"{file}{suffix}") for suffix in SQLITE_SUFFIXES):
        with contextlib.suppress(OSError):
            if not (mode := part.stat().st_mode) & stat.S_IWUSR or not mode & stat.S_IRUSR:
                part.chmod(0o600)
        if os.path.lexists(part) and (part.is_dir() or (part == file and not part.is_file())):
            raise StoreDamaged(f"{part} is not a file.")
    if not file.exists():
        _create(file)
    elif not file.stat().st_size:
        raise StoreDamaged(f"{file} is empty.")
    return Database(file, _MIGRATIONS, is_upgraded=is_upgraded)


def _create(file: Path) -> None:
    """Build a database under another name, or a kill could leave one that passes for damaged."""
    new = Path(f"{file}.new")

    def remove_new() -> None:
        for suffix in SQLITE_SUFFIXES:
            with contextlib.suppress(OSError):
                os.unlink(f"{new}{suffix}")

    remove_new()
    try:
        Database(new, _MIGRATIONS).close()
        if os.path.exists(f"{new}-wal"):  # The tables did not reach the file itself.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        new.replace(file)
    except OSError as error:
        raise StoreError(f"Cannot create {file}: {error.strerror}.") from error
    finally:
        remove_new()


def verify_checkpoints(database: Database, contents: bool = False) -> None:
    """Raise StoreDamaged unless the pages and tables, and if asked the contents, are sound."""
    database.verify()
    tables = {name for (name,) in database.query("SELECT name FROM sqlite_master")}
    [(version,)] = database.query("PRAGMA user_version")
    made = re.findall(r"CREATE TABLE (\w+)", " ".join(sum(_MIGRATIONS[: version or 1], ())))
    if not tables.issuperset(made):
        raise database.damaged("a table is missing")
    if contents:
        sql = (
            "SELECT data FROM (SELECT before AS used FROM changes UNION SELECT after FROM changes) "
            "LEFT JOIN blobs ON hash = used WHERE used NOT NULL UNION ALL SELECT weave FROM reviews"
        )
        if any(unpacked(data) is None for (data,) in database.scan(sql)):
            raise database.damaged("the content of a file is lost")


def unpacked(data: bytes | None) -> bytes | None:
    """Return stored content, or None if it is missing or fails its checksum."""
    with contextlib.suppress(zlib.error, TypeError):
        return zlib.decompress(data or b"")
    return None
