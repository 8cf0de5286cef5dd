"""Opening the store, migrating it, and turning SQLite's failures into clear errors."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from marline.config.paths import create_private
from marline.domain.errors import StoreDamaged, StoreError, StoreLocked
from marline.runtime.background import Background

from .network_disks import journal_mode
from .schema import MIGRATIONS
from .write_queue import BUSY_SECONDS, WriteQueue

_EVENT_LOOP_WAIT_MS = 200  # This outlasts another daemon's ordinary transaction.


class Database:
    """A connection to one SQLite file, which raises StoreError for every failure.

    Transactions are short and synchronous, so several daemons can share one file. A connection
    that is used on the event loop is given a `background`. It then waits only briefly for a lock,
    and longer waits go through `writes`.
    """

    def __init__(
        self,
        file: Path,
        migrations: Sequence[tuple[str, ...]] = (),
        background: Background | None = None,
        *,
        is_upgraded: bool = True,
    ) -> None:
        self.file = file
        self.writes = WriteQueue(self._without_waiting, background)
        self._migrations = migrations or MIGRATIONS
        with self.explaining_failures():
            create_private(file)
            self._connection = self._connect()
            try:
                self._check_version()
                if is_upgraded:
                    self._prepare()
            except BaseException:
                self.close()
                raise
        if background:
            self.wait_only_briefly()

    @classmethod
    def in_memory(cls) -> "Database":
        """Return a database for a run that leaves nothing behind. It does not support `scan`."""
        database = cls.__new__(cls)
        database.file, database._migrations = Path(":memory:"), MIGRATIONS
        database.writes = WriteQueue(database._without_waiting, None)
        database._connection = database._connect()
        database._migrate()
        return database

    def close(self) -> None:
        self._connection.close()

    def wait_only_briefly(self) -> None:
        """From now on, raise StoreLocked soon. That suits a wait which cannot be cancelled."""
        self.query(f"PRAGMA busy_timeout = {_EVENT_LOOP_WAIT_MS}")

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self.explaining_failures():
            return self._connection.execute(sql, values).fetchall()

    def insert(self, table: str, *values: Any) -> int:
        """Add a row with a value for each column, and return its id. None asks for a new id."""
        sql = f"INSERT INTO {table} VALUES ({', '.join('?' for _ in values)})"
        with self.explaining_failures():
            return self._connection.execute(sql, values).lastrowid or 0

    def scan(self, sql: str, *values: Any) -> Iterator[Sequence[Any]]:
        """Yield rows from a separate connection, so that any thread may call this."""
        with self.explaining_failures(), closing(self._connect()) as connection:
            yield from connection.execute(sql, values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.explaining_failures(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot open the session store {self.file} ({error.strerror}); "
                "set MARLINE_HOME to a folder that can be written."
            ) from error
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def verify(self) -> None:
        """Read every page, and raise StoreDamaged if one is not sound."""
        [(verdict,), *_] = self.query("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise self.damaged(" ".join(verdict.split()))

    def damaged(self, how: object) -> StoreError:
        return StoreDamaged(
            f"The session store {self.file} is damaged ({how}) and was left as it is; "
            "move it aside to start a new one, or repair a copy with sqlite3's `.recover`."
        )

    def _explained(self, error: sqlite3.Error) -> StoreError:
        kind = StoreError
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return self.damaged(error)
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                fix = "the disk may be full: free some space and try again; nothing was deleted"
            case sqlite3.SQLITE_BUSY:
                kind, fix = StoreLocked, "another program holds it: close that and try again"
            case _:
                fix = "check that it can be written, or set MARLINE_HOME to another folder"
        return kind(f"Cannot use the session store {self.file} ({error}); {fix}.")

    @contextmanager
    def _without_waiting(self) -> Iterator[None]:
        [(usual,)] = self.query("PRAGMA busy_timeout")
        self.query("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            self.query(f"PRAGMA busy_timeout = {usual}")

    def _prepare(self) -> None:
        self._set_journal_mode(mode := journal_mode(self.file))
        if mode == "WAL":  # Commits survive a kill. A power cut may lose only the last few.
            self._connection.execute("PRAGMA synchronous = NORMAL")
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.execute("PRAGMA secure_delete = FAST")
        if self._check_version() < len(self._migrations):
            self._migrate()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self.file, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _set_journal_mode(self, mode: str) -> None:
        """Switch the journal mode. The change is committed once its result is fetched.

        The pragma ignores the busy timeout when two daemons create the store at the same moment, so
        it is retried here.
        """
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute(f"PRAGMA journal_mode = {mode}").fetchall()
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _check_version(self) -> int:
        version: int = self.query("PRAGMA user_version")[0][0]
        if version > len(self._migrations):
            raise StoreError(
                f"The session store {self.file} was written by a newer marline "
                f"(format {version}); upgrade marline to open it."
            )
        return version

    def _migrate(self) -> None:
        with self.transaction():
            for migration in self._migrations[self._check_version() :]:
                for statement in migration:
                    self.query(statement)
            self.query(f"PRAGMA user_version = {len(self._migrations)}")
