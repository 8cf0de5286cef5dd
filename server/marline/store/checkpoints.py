"""A session's file changes, with the contents before and after, and its open review.

Each session has a database of its own for these, which is created at the first change. That
database can grow large, is written from threads, and may be deleted when it is old. None of that
suits the main store.
"""

import contextlib
import hashlib
import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from marline.domain.errors import StoreDamaged, StoreError

from .checkpoint_format import checkpoint_file, open_checkpoints, unpacked, verify_checkpoints
from .damage import set_aside
from .database import Database
from .folder_move import FolderMove
from .pruning import prune_checkpoints

Kind = Literal["edit", "command", "move", "gap", "git"]

# These columns hold absolute paths, which must follow a folder that is renamed or copied.
_PATH_COLUMNS = [
    ("changes", "path", ""),
    ("changes", "detail", "WHERE kind = 'move'"),
    ("reviews", "path", ""),
]


class FileState(NamedTuple):
    """The content and the mode of a file, a link or a folder.

    A link's `data` is its target. `mode` includes the bits of the file type.
    """

    data: bytes
    mode: int


class Change(NamedTuple):
    """One recorded change to a path. A `gap` records that some changes could not be kept.

    `turn` is the id of the prompt or the rewind that made the change. `cause` is the tool call or,
    for a rewind, the turn that it took back. `detail` says where a move came from, why there is a
    gap, or what a `git` step did to the repository. `branch` was checked out at the time.
    """

    turn: str
    cause: str
    kind: Kind
    path: Path
    before: FileState | None = None
    after: FileState | None = None
    detail: str = ""
    branch: str = ""


class ChangeSummary(NamedTuple):
    """A recorded change without its contents. `Checkpoints.change` loads the rest.

    `is_text_edit` marks an edit of a file that existed both before and after.
    """

    id: int
    turn: str
    kind: Kind
    path: Path
    is_text_edit: bool
    branch: str
    cause: str

    @property
    def is_of_file(self) -> bool:
        return self.kind not in ("gap", "git")


class ReviewGroup(Struct, kw_only=True):
    """Changes that are reviewed as a whole. The fields but `files` describe the first of them."""

    id: int
    turn: str
    path: Path
    source: Path | None  # This is where a move came from.
    existed: bool
    exists: bool
    files: int


class Checkpoints:
    """One session's database of file changes. Its methods block, and any thread may call them.

    A database that proves to be damaged is set aside, and a new one takes its place.
    """

    def __init__(self, session_id: str, max_bytes: int) -> None:
        self.session_id = session_id
        self.max_bytes = max_bytes
        self.writes = 0  # A reader can tell by this count whether its copy is still current.
        self.is_idle = False  # The database is then closed after each use.
        self.on_damage: Callable[[str], None] = lambda _: None  # It gets a text for the user.
        self._file = checkpoint_file(session_id)
        self._database: Database | None = None
        self._lock = threading.RLock()

    @property
    def exist(self) -> bool:
        return self._database is not None or os.path.lexists(self._file)

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()

    def close_if_idle(self) -> None:
        with self._lock:
            if self.is_idle:
                self.close()
                self._database = None

    def verify(self) -> None:
        """Look for damage now, so that none is found in the middle of a change."""
        with contextlib.suppress(StoreError), self._in_use():
            if self.exist:
                verify_checkpoints(self._opened())

    def follow_folder(self, old: Path, new: Path) -> None:
        """Make the paths follow the session to a folder. The main store has it in `old`."""
        old = next((_path(path) for (path,) in self._read("SELECT path FROM folder")), old)
        if old == new or not self.exist:
            return
        with self._writing() as database:
            if move := FolderMove.between(old, new):
                for table, column, where in _PATH_COLUMNS:
                    for row, path in database.query(f"SELECT rowid, {column} FROM {table} {where}"):
                        sql = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE rowid = ?"
                        database.query(sql, os.fsencode(move.follow(_path(path))), row)
            database.query("DELETE FROM folder")
            database.insert("folder", os.fsencode(new))

    def add(self, changes: Sequence[Change]) -> list[int]:
        with self._writing() as database:
            for turn in {change.turn for change in changes}:
                database.query("INSERT OR IGNORE INTO turns VALUES (?)", turn)
            return [self._insert(database, change) for change in changes]

    def recorded_turns(self) -> set[str]:
        return {turn for (turn,) in self._read("SELECT id FROM turns")}

    def remove(self, ids: Sequence[int]) -> None:
        with self._writing() as database:
            for number in ids:
                database.query("DELETE FROM changes WHERE id = ?", number)

    def active_changes(self, of: Path | None = None) -> list[ChangeSummary]:
        """Return the changes that are not undone, oldest first: all, or those of one file."""
        rows = self._read(
            "SELECT id, turn, kind, path, kind = 'edit' AND before NOT NULL AND after NOT NULL, "
            "branch, cause FROM changes WHERE undone_by IS NULL AND path = coalesce(?, path) "
            "ORDER BY id",
            of and os.fsencode(of),
        )
        return [
            ChangeSummary(
                number, turn, kind, _path(path), bool(is_edit), os.fsdecode(branch), cause
            )
            for number, turn, kind, path, is_edit, branch, cause in rows
        ]

    def newest_paths(self) -> list[Path]:
        """Return the paths that were changed by the last turn or rewind that changed any."""
        rows = self._read(
            "SELECT DISTINCT path FROM changes WHERE kind NOT IN ('gap', 'git') AND turn = "
            "(SELECT turn FROM changes ORDER BY id DESC LIMIT 1)"
        )
        return [_path(path) for (path,) in rows]

    def change(self, number: int) -> Change:
        """Return a change with its contents, or a gap if those are damaged."""
        rows = self._read(
            "SELECT turn, cause, kind, path, detail, (SELECT data FROM blobs WHERE hash = before), "
            "before_mode, (SELECT data FROM blobs WHERE hash = after), after_mode FROM changes "
            "WHERE id = ?",
            number,
        )
        if not rows:
            return Change("", "", "gap", Path(), detail="The record of a change is damaged.")
        [(turn, cause, kind, path, detail, old, old_mode, new, new_mode)] = rows
        before, after = _state(old, old_mode), _state(new, new_mode)
        if (old_mode is not None and not before) or (new_mode is not None and not after):
            why = f"{_path(path)} was left as it is, because the record of its change is damaged."
            return Change(turn, cause, "gap", _path(path), detail=why)
        return Change(turn, cause, kind, _path(path), before, after, os.fsdecode(detail))

    def mark_undone(self, ids: Iterable[int], rewind: str) -> None:
        with self._writing() as database:
            for number in ids:
                database.query("UPDATE changes SET undone_by = ? WHERE id = ?", rewind, number)

    def forget_rewind(self, rewind: str) -> None:
        """Delete a rewind's own changes, and make the changes that it undid active again."""
        if self.exist:
            with self._writing() as database:
                database.query("DELETE FROM changes WHERE turn = ?", rewind)
                database.query("UPDATE changes SET undone_by = NULL WHERE undone_by = ?", rewind)

    def reviews(self) -> dict[Path, bytes]:
        rows = self._read("SELECT path, weave FROM reviews ORDER BY rowid")
        return {_path(path): hunks for path, data in rows if (hunks := unpacked(data))}

    def set_review(self, path: Path, hunks: bytes | None) -> None:
        with self._writing() as database:
            database.query("DELETE FROM reviews WHERE path = ?", os.fsencode(path))
            if hunks is not None:
                database.insert("reviews", os.fsencode(path), zlib.compress(hunks, 1))

    def open_review_group(self, ids: Sequence[int]) -> None:
        """Offer changes for review as a whole, with one verdict for all of them."""
        with self._writing() as database:
            for number in ids:
                database.query("UPDATE changes SET review_group = ? WHERE id = ?", ids[0], number)

    def close_review_group(self, group: int) -> None:
        with self._writing() as database:
            database.query("UPDATE changes SET review_group = NULL WHERE review_group = ?", group)

    def review_groups(self) -> list[ReviewGroup]:
        """Return the open groups that are not undone, oldest first."""
        rows = self._read(
            "SELECT min(id), review_group, turn, kind, path, detail, before NOT NULL, after NOT "
            "NULL, count(DISTINCT path) FROM changes WHERE review_group NOT NULL AND undone_by IS "
            "NULL GROUP BY review_group ORDER BY review_group"
        )
        return [
            ReviewGroup(
                id=group,
                turn=turn,
                path=_path(path),
                source=_path(detail) if kind == "move" else None,
                existed=bool(existed),
                exists=bool(exists),
                files=files,
            )
            for _, group, turn, kind, path, detail, existed, exists, files in rows
        ]

    def changes_in_group(self, group: int) -> list[int]:
        sql = "SELECT id FROM changes WHERE review_group = ? AND undone_by IS NULL ORDER BY id"
        return [number for (number,) in self._read(sql, group)]

    def amend(self, number: int, before: FileState | None, after: FileState | None) -> None:
        """Replace the states of a recorded change."""
        with self._writing() as database:
            database.query(
                "UPDATE changes SET before = ?, before_mode = ?, after = ?, after_mode = ? "
                "WHERE id = ?",
                *self._stored(database, before),
                *self._stored(database, after),
                number,
            )

    def follow_move(self, source: Path, destination: Path, after: int = 0) -> None:
        """Give the changes after an id the paths that their files have after a move."""
        with self._writing() as database:
            for column, kinds in (("path", "%"), ("detail", "move")):
                sql = f"SELECT id, {column} FROM changes WHERE id > ? AND kind LIKE ?"
                for number, path in database.query(sql, after, kinds):
                    if _path(path).is_relative_to(source):
                        moved = os.fsencode(destination / _path(path).relative_to(source))
                        sql = f"UPDATE changes SET {column} = ? WHERE id = ?"
                        database.query(sql, moved, number)

    def set_path(self, number: int, path: Path) -> None:
        with self._writing() as database:
            database.query("UPDATE changes SET path = ? WHERE id = ?", os.fsencode(path), number)

    def notes(self) -> list[str]:
        """Return the reminders that the model has not received yet."""
        return [text for (text,) in self._read("SELECT text FROM notes ORDER BY id")]

    def set_notes(self, notes: Sequence[str]) -> None:
        with self._writing() as database:
            database.query("DELETE FROM notes")
            for text in notes:
                database.insert("notes", None, text)

    def trim(self, current_turn: str) -> None:
        """Drop the oldest turns until the rest fit in `max_bytes`. Each is replaced by a gap."""
        with self._writing() as database:
            while database.query("SELECT total(length(data)) FROM blobs")[0][0] > self.max_bytes:
                oldest = database.query(
                    "SELECT turn FROM changes WHERE kind != 'gap' AND turn != ? "
                    "ORDER BY id LIMIT 1",
                    current_turn,
                )
                for (turn,) in oldest:
                    database.query("DELETE FROM changes WHERE turn = ?", turn)
                    why = "The file changes of an old turn were dropped to save room."
                    self._insert(database, Change(turn, "", "gap", Path(), detail=why))
                database.query(
                    "DELETE FROM blobs WHERE hash NOT IN (SELECT before FROM changes WHERE before "
                    "NOT NULL UNION SELECT after FROM changes WHERE after NOT NULL)"
                )
                if not oldest:
                    return

    def _insert(self, database: Database, change: Change) -> int:
        states = *self._stored(database, change.before), *self._stored(database, change.after)
        path, detail = os.fsencode(change.path), os.fsencode(change.detail)
        row = *change[:3], path, detail, *states, None, None, os.fsencode(change.branch)
        return database.insert("changes", None, *row)

    def _stored(self, database: Database, state: FileState | None) -> tuple[object, object]:
        """Store a state's content, and return its hash and its mode."""
        if state is None:
            return None, None
        key = hashlib.sha256(state.data).digest()
        if not database.query("SELECT 1 FROM blobs WHERE hash = ?", key):
            database.insert("blobs", key, zlib.compress(state.data, 1))
        return key, state.mode

    def _read(self, sql: str, *values: object) -> list[Any]:
        with contextlib.suppress(StoreDamaged), self._in_use():
            if self.exist:
                return self._opened().query(sql, *values)
        return []

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Database]:
        with self._in_use(), (database := self._opened()).transaction():
            yield database
            self.writes += 1

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock, self._setting_damage_aside():
            try:
                yield
            finally:
                self.close_if_idle()

    def _opened(self) -> Database:
        if self._database is None:
            if not self.exist:
                prune_checkpoints(self.max_bytes)
            with contextlib.suppress(StoreDamaged), self._setting_damage_aside():
                self._database = open_checkpoints(self._file)
            self._database = self._database or open_checkpoints(self._file)
        return self._database

    @contextlib.contextmanager
    def _setting_damage_aside(self) -> Iterator[None]:
        try:
            yield
        except StoreDamaged as error:
            self.close()
            self._database = None
            self.writes += 1
            try:
                what = f"It was set aside as {set_aside(self._file)}."
            except OSError as failure:
                raise StoreError(f"{self._file} is damaged and cannot be moved.") from failure
            text = (
                "The record of this session's earlier file changes is damaged, so they cannot be "
                f"undone or reviewed. {what}"
            )
            self.on_damage(text)
            raise StoreDamaged(f"{text} Try again.") from error


def _state(data: bytes | None, mode: int) -> FileState | None:
    content = unpacked(data)
    return None if content is None else FileState(content, mode)


def _path(data: bytes) -> Path:
    return Path(os.fsdecode(data))
