import json
from contextlib import closing

import anyio
import pytest

from marline.domain.entries import Rewind, Steering
from marline.domain.messages import Text, ToolResult, UserMessage
from marline.runtime.background import Background
from marline.store.database import Database
from marline.store.sessions import SessionStore


@pytest.fixture
def store(tmp_path):
    return SessionStore(Database(tmp_path / "a.db"))


@pytest.fixture
def log(store, tmp_path):
    return store.take(store.create(tmp_path))


def prompt(message_id, text="hello"):
    return UserMessage((Text(text),), message_id)


def undo(prompt_id):
    return Rewind(f"undo-{prompt_id}", prompt_id, files=False, conversation=True)


def test_an_undo_holds_whatever_the_layout_of_the_stored_json(log, tmp_path):
    for entry in (prompt("kept"), prompt("undone"), undo("undone")):
        log.append(None, entry)
    with closing(Database(tmp_path / "a.db")) as database:
        for number, body in database.query("SELECT id, body FROM entries"):
            body = json.dumps(json.loads(body), indent=1, sort_keys=True)
            database.query("UPDATE entries SET body = ? WHERE id = ?", body, number)
    assert [entry.id for _, entry in log.read()] == ["kept", "undo-undone"]


def test_a_prompt_with_a_lone_surrogate_can_be_undone(log):
    log.append(None, prompt("undone", "a\udc80"))
    log.append(None, undo("undone"))
    assert [entry.id for _, entry in log.read()] == ["undo-undone"]


def test_a_log_knows_the_ids_of_its_user_messages(store, log, tmp_path):
    log.append(None, prompt("undone"))
    log.append(None, undo("undone"))
    assert log.has_message("undone")
    assert not log.has_message("undo-undone")
    assert not log.has_message("later")
    log.append(None, prompt("later"))
    log.append(None, Steering(prompt("waiting")))
    assert log.has_message("later")
    assert log.has_message("waiting")
    assert not store.take(store.create(tmp_path)).has_message("later")


@pytest.mark.parametrize("pages", [10_000, 100])
def test_a_large_result_is_written_in_a_thread_and_keeps_its_place(tmp_path, monkeypatch, pages):
    large = ToolResult("call", "the start", full_text="a line\n" * 200_000)
    entries, connect = [prompt("before"), large, prompt("after")], Database._connect

    def connect_with_little_room(database):
        (connection := connect(database)).execute(f"PRAGMA max_page_count = {pages}")
        return connection

    async def append():
        async with anyio.create_task_group() as group:
            store = SessionStore(Database(tmp_path / "a.db", background=Background(group)))
            log = store.take(store.create(tmp_path))
            for entry in entries:
                log.append(None, entry)
            assert [entry for _, entry in log.read()] == entries
            with closing(Database(tmp_path / "a.db")) as other:
                assert other.query("SELECT count(*) FROM entries") == [(1,)]
                await log.committed()
                assert other.query("SELECT id - coalesce(parent, 0) FROM entries") == [(1,)] * 3
        return [entry for _, entry in log.read()]

    monkeypatch.setattr(Database, "_connect", connect_with_little_room)
    kept = large if pages > 100 else ToolResult("call", "the start")
    assert anyio.run(append) == [entries[0], kept, entries[2]]


@pytest.mark.anyio
async def test_a_large_result_waits_for_a_lock_where_a_cancel_can_end_the_wait(
    tmp_path, monkeypatch
):
    large, waits = ToolResult("call", "the start", full_text="a line\n" * 100_000), []
    transaction = Database.transaction

    def noting_the_wait(database):
        waits.extend(database.query("PRAGMA busy_timeout")[0])
        return transaction(database)

    async with anyio.create_task_group() as group:
        store = SessionStore(Database(tmp_path / "a.db", background=Background(group)))
        log = store.take(store.create(tmp_path))
        with closing(Database(tmp_path / "a.db")) as other, other.transaction():
            monkeypatch.setattr(Database, "transaction", noting_the_wait)
            log.append(None, large)
            while not waits:
                await anyio.sleep(0.01)
        await log.committed()
    assert max(waits) < 1000
    assert [entry for _, entry in store.read(log.session_id)] == [large]
