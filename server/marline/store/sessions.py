"""Stored sessions and their append-only logs."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from marline.config.logfile import clear_log
from marline.config.paths import project_root
from marline.domain.entries import (
    Choice,
    Delegation,
    Entry,
    Record,
    Redo,
    Rewind,
    Steering,
    prompts_in,
)
from marline.domain.errors import ConfigError, SessionNotFound, StoreError, StoreLocked
from marline.domain.messages import Message, ToolResult, UserMessage
from marline.formats.json import from_json, to_json
from marline.formats.text import well_formed
from marline.runtime.threads import run_shielded

from .database import Database
from .erasing import erasing
from .folder_move import FolderMove
from .ownership import Ownership, SessionLocks
from .pruning import backups_of, copies_of, delete_checkpoints, drop_snapshots_except, remove

_Row = tuple[int, str | None, Entry]
_Rows = Callable[[str], Iterable[_Row]]  # It is given a tag, as `_rows` is.

_LARGE_CHARS = 2**19
_TOUCH_SECONDS = 1
_PROMPTED_SESSIONS = 50


class SessionSummary(msgspec.Struct, frozen=True):
    id: str
    cwd: str
    title: str | None
    created_at: float
    updated_at: float


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


class SessionStore:
    """The stored sessions, which can be listed, read, forked and deleted."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._locks = SessionLocks(database.file.parent / "locks")

    def create(self, cwd: Path, is_inline: bool = False) -> str:
        session_id, now = os.urandom(8).hex(), time.time()
        self._database.insert("sessions", session_id, _text(cwd), None, now, now)
        if is_inline:
            self._database.insert("inline_sessions", session_id)
        return session_id

    def info(self, session_id: str) -> SessionSummary:
        rows = self._database.query("SELECT * FROM sessions WHERE id = ?", well_formed(session_id))
        if not rows:
            raise SessionNotFound(session_id)
        return SessionSummary(*rows[0])

    def recent(
        self,
        cwd: Path | None = None,
        limit: int = -1,
        before: tuple[float, str] = (float("inf"), ""),
        also: Sequence[str] = (),
        inline_too: bool = False,
    ) -> list[SessionSummary]:
        """Return the sessions that have had a prompt, and those named in `also`, newest first."""
        sql = (
            "SELECT * FROM sessions WHERE cwd = coalesce(?, cwd) AND (updated_at, id) < (?, ?) "
            "AND (title IS NOT NULL OR instr(?, id)) AND (? OR id NOT IN inline_sessions) "
            "ORDER BY updated_at DESC, id DESC LIMIT ?"
        )
        folder = cwd and _text(cwd)
        rows = self._database.query(sql, folder, *before, " ".join(also), inline_too, limit)
        return [SessionSummary(*row) for row in rows]

    def recent_prompts(self, cwd: Path) -> Iterator[str]:
        """Yield what was typed as prompts in a folder's last sessions, newest first."""
        for info in self.recent(cwd, _PROMPTED_SESSIONS):
            rows = _rows(self._database, info.id, "user")
            prompts = prompts_in(Record(agent, entry) for _, agent, entry in rows)
            yield from filter(None, (prompt.typed_text for prompt in reversed(prompts)))

    def read(self, session_id: str, undone_too: bool = False) -> Iterator[Record]:
        records = _read(partial(_rows, self._database, self.info(session_id).id))
        return (record for record, is_undone in records if undone_too or not is_undone)

    def fork(self, session_id: str, before: str | None = None) -> str:
        """Copy a session, up to the prompt `before` if given, and return the new id. It blocks."""
        source, kept = self.info(session_id), []
        for record in self.read(session_id):
            if isinstance(record.entry, UserMessage) and record.entry.id == before:
                break
            if not isinstance(record.entry, Rewind | Redo | Steering):
                kept.append(record)
        else:
            if before is not None:
                raise ConfigError(f"Session {session_id} has no prompt {before[:100]!r}.")
        with closing(self.take(self.create(Path(source.cwd)))) as log:
            for record in kept:
                log.append(*record)
        # Only a session with a title is listed, so a copy that was cut short stays hidden.
        log.set_title(f"{source.title or 'A session'} (fork)")
        return log.session_id

    def take(self, session_id: str) -> "SessionLog":
        """Open a session's log as its only writer. Raises SessionBusy if another process has it."""
        info = self.info(session_id)
        with self._database.explaining_failures():
            self._locks.take(info.id)
        return SessionLog(self._database, info, partial(self._locks.release, info.id))

    def follow_folder(self, session_id: str, cwd: Path, is_same_project: bool) -> None:
        """List a session in another folder, and make its stored paths follow. This blocks.

        Rules and memories follow only a project that was renamed, and never reach another one.
        """
        with self._database.transaction():
            if move := FolderMove.between(Path(self.info(session_id).cwd), cwd):
                self._move_changed_files(session_id, move)
                if is_same_project and (move.old.is_symlink() or not move.old.exists()):
                    self._move_project(move)
            self._database.query("UPDATE sessions SET cwd = ? WHERE id = ?", _text(cwd), session_id)

    def delete(self, session_id: str) -> None:
        """Delete a session, and erase its text from the disk. This blocks."""
        info = self.info(session_id)
        with self._database.explaining_failures():
            ownership = Ownership(self._database.file.parent / "locks", info.id)
        try:
            with erasing(self._database):
                self._database.query("DELETE FROM sessions WHERE id = ?", info.id)
                delete_checkpoints(info.id)
                remove(backups_of(info.id))
                remove(copies_of(info.id))
                # The session may also have run commands in folders that it is not listed in.
                others = self._database.query("SELECT cwd FROM sessions WHERE cwd != ?", info.cwd)
                drop_snapshots_except({cwd for (cwd,) in others})
                clear_log()
        finally:
            ownership.release(delete_file=True)

    def _move_changed_files(self, session_id: str, move: FolderMove) -> None:
        """Update the paths of the diffs that a replay shows. The model never sees them."""
        sql = "SELECT id FROM entries WHERE session_id = ? AND instr(body, '\"changes\"')"
        for (row,) in self._database.query(sql, session_id):
            [(body,)] = self._database.query("SELECT body FROM entries WHERE id = ?", row)
            entry = from_json(body)
            if changes := entry["type"] == "tool_result" and entry.get("changes"):
                for change in changes:
                    change["path"] = str(move.follow(Path(change["path"])))
                body = to_json(entry).decode()
                self._database.query("UPDATE entries SET body = ? WHERE id = ?", body, row)

    def _move_project(self, move: FolderMove) -> None:
        """Give a renamed project its memories and rules. A rule that it already has there wins."""
        for table in ("memories", "directives", "rules"):
            sql = f"UPDATE OR IGNORE {table} SET project = ? WHERE project = ?"
            self._database.query(sql, _text(project_root(move.new)), _text(move.old))


class SessionLog:
    """The log of one session, open for writing. It holds the session's lock until it is closed."""

    def __init__(
        self, database: Database, info: SessionSummary, release: Callable[[], None]
    ) -> None:
        self.session_id = session_id = info.id
        self.title = info.title
        self._database = database
        self._release = release
        self._touched_at = 0.0
        self._message_ids: set[str] = set()
        self._has_all_ids = False
        sql = "SELECT agent, max(id) FROM entries WHERE session_id = ? GROUP BY agent"
        self._heads: dict[str | None, int] = dict(database.query(sql, session_id))
        # This is the last row written, and the records that wait for a locked store. Threads read
        # the pair, so it is only ever replaced as a whole.
        self._tail: tuple[int, tuple[Record, ...]] = max(self._heads.values(), default=0), ()

    def append(self, agent: str | None, entry: Entry) -> None:
        last, waiting = before = self._tail
        self._tail = last, (*waiting, Record(agent, entry))
        try:
            if (
                isinstance(entry, ToolResult)
                and len(entry.full_text or "") > _LARGE_CHARS
                and self._database.writes.takes_slow_writes
            ):
                self._database.writes.submit_slow(partial(self._write_large, agent, entry))
            else:
                self._database.writes.submit(partial(self._write, agent, entry))
        except BaseException:
            self._tail = before
            raise
        self._note_id(entry)

    async def committed(self) -> None:
        if self._tail[1]:
            await self._database.writes.flush()

    def _write(self, agent: str | None, entry: Entry) -> None:
        self._advance(agent, self._insert(self._database, agent, entry))

    async def _write_large(self, agent: str | None, result: ToolResult) -> None:
        def insert() -> int:
            with closing(Database(self._database.file)) as own:
                own.wait_only_briefly()
                try:
                    return self._insert(own, agent, result)
                except StoreLocked:
                    raise
                except StoreError as error:  # On a full disk, it would block all later writes.
                    head = self._insert(own, agent, msgspec.structs.replace(result, full_text=None))
                    logging.getLogger(__name__).warning(
                        "A result is kept only as the model saw it: %s", error
                    )
                    return head

        self._advance(agent, await run_shielded(insert))

    def _insert(self, database: Database, agent: str | None, entry: Entry) -> int:
        # Each agent's entries form a chain, and a subagent's branches off the main one.
        parent = self._heads.get(agent) or self._heads.get(None)
        now, body = time.time(), to_json(entry).decode()
        with database.transaction():
            head = database.insert("entries", None, self.session_id, parent, agent, now, body)
            # This update doubles the pages written, so a quick turn's steps share one.
            if isinstance(entry, UserMessage) or now - self._touched_at > _TOUCH_SECONDS:
                self._touched_at = now
                sql = "UPDATE sessions SET updated_at = ? WHERE id = ?"
                database.query(sql, now, self.session_id)
        return head

    def _advance(self, agent: str | None, head: int) -> None:
        self._heads[agent] = head
        self._tail = head, self._tail[1][1:]

    def set_title(self, title: str) -> None:
        sql = "UPDATE sessions SET title = ? WHERE id = ?"
        self._database.writes.submit(partial(self._database.query, sql, title, self.session_id))
        self.title = title

    def has_message(self, message_id: str) -> bool:
        """Return whether a message has this id, be it undone or still waiting as steering.

        Any whole read of the log collects the ids, so the one that loads a session is enough.
        """
        if not self._has_all_ids:
            deque(self.read(), maxlen=0)
        return message_id in self._message_ids

    def read(self, undone_too: bool = False) -> Iterator[Record]:
        for record, is_undone in _read(partial(self._rows, *self._tail)):
            self._note_id(record.entry)
            if undone_too or not is_undone:
                yield record
        self._has_all_ids = True

    def _rows(self, last: int, waiting: Sequence[Record], tag: str) -> Iterator[_Row]:
        stored = _rows(self._database, self.session_id, tag)
        yield from (row for row in stored if row[0] <= last)
        yield from ((number, *record) for number, record in enumerate(waiting, last + 1))

    def _note_id(self, entry: Entry) -> None:
        if isinstance(message := entry.message if isinstance(entry, Steering) else entry, Message):
            self._message_ids.add(message.id)

    def close(self) -> None:
        """Give the session up, once its entries are written."""
        release, self._release = self._release, lambda: None
        if self._tail[1]:
            self._database.writes.submit(release)
        else:
            release()


def _read(rows: _Rows) -> Iterator[tuple[Record, bool]]:
    """Yield each record and whether it is undone, without ever holding the whole log in memory.

    A mode or a model that the user chose is no part of the conversation, and is never undone.
    A subagent may work on through later turns, so its entries go with the turn that started it.
    """
    undone, started_at = _undone_rows(rows), dict[str | None, int]()
    for number, agent, entry in rows(""):
        if isinstance(entry, Delegation):
            started_at[agent] = number
        place = started_at.get(agent, number)
        is_undone = not isinstance(entry, Choice) and any(place in span for span in undone)
        yield Record(agent, entry), is_undone


def _undone_rows(rows: _Rows) -> list[range]:
    """Return the rows that rewinds hide: from a rewind's prompt up to the rewind itself."""
    rewinds = {
        entry.id: (entry.prompt_id, number)
        for number, _, entry in rows("rewind")
        if isinstance(entry, Rewind) and entry.conversation
    }
    if not rewinds:
        return []
    redone = {e.rewind_id for _, _, e in rows("redo") if isinstance(e, Redo)}
    starts = {e.id: n for n, _, e in rows("user") if type(e) is UserMessage}
    return [range(starts[prompt], end) for id, (prompt, end) in rewinds.items() if id not in redone]


def _rows(database: Database, session_id: str, tag: str) -> Iterator[_Row]:
    """Decode a log. With a `tag`, rows that lack that string are skipped, as a shortcut only."""
    decoder: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)
    sql = "SELECT id, agent, body FROM entries WHERE session_id = ? AND instr(body, ?) ORDER BY id"
    for number, agent, body in database.scan(sql, session_id, tag and f'"{tag}"'):
        try:
            yield number, agent, decoder.decode(body)
        except msgspec.DecodeError as error:
            raise database.damaged(f"entry {number}: {error}") from error


def _text(path: Path) -> str:
    return well_formed(str(path))
