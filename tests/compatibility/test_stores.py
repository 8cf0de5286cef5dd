import json
import re
import shutil
import sqlite3
import tomllib
import typing
from contextlib import closing
from pathlib import Path

import pytest

from marline.config.settings import Settings
from marline.domain.entries import Entry
from marline.store.schema import MIGRATIONS
from tests.support.authorization import AuthServer
from tests.support.model_server import call, read, say
from tests.support.programs import until

from .dumps import restore

STORES = Path(__file__).with_name("stores")
TALKED, KILLED = "6c1c15fa74c2253a", "133326ca0880341b"


@pytest.fixture
def unpack(env, home, workspace, model):
    """Puts a kept store in place, and gives a function that queries it."""

    def query(sql):
        with closing(sqlite3.connect(home / "marline.db")) as database:
            return database.execute(sql).fetchall()

    def unpack(name):
        kept = STORES / name
        for file in kept.rglob("*.sql"):
            restore(file.read_text(), home / file.relative_to(kept).with_suffix(".db"), workspace)
        if (settings := kept / "config.toml").exists():
            (home / "config.toml").write_text(
                settings.read_text().replace("@MODEL_URL@", model.url)
            )
            shutil.copytree(kept / "project", workspace, dirs_exist_ok=True)
            del env["MARLINE_MODEL"]
        return query

    return unpack


def covers(new, old):
    """Later versions may add fields."""
    if isinstance(old, dict):
        return all(key in new and covers(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(covers, new, old))
    return new == old


@pytest.mark.parametrize("name", sorted(folder.name for folder in STORES.iterdir()))
def test_a_store_opens_whole_and_each_session_goes_on(name, unpack, marline, spawn, model):
    query = unpack(name)
    rows = query("SELECT session_id, agent, body FROM entries ORDER BY id")
    [(calls, tokens)] = query("SELECT count(*), sum(input_tokens) FROM ledger")
    sessions = [s["session_id"] for s in json.loads(marline("sessions", "list", "--json").stdout)]
    assert set(sessions) == {row[0] for row in rows}
    assert query("PRAGMA user_version") == [(len(MIGRATIONS),)]
    totals = json.loads(marline("usage", "--json").stdout)["totals"]
    assert (totals["calls"], totals["input_tokens"]) == (calls, tokens)
    daemon = spawn(opening=False)
    for session in sessions:
        stored = [json.loads(body) | {"agent": agent} for of, agent, body in rows if of == session]
        exported = json.loads(marline("sessions", "export", session, "--json").stdout)
        # An export has the conversation, and not the prompt's facts about the project.
        assert covers(exported["entries"], [entry for entry in stored if "in_zone" not in entry])
        daemon.load(session)
        first = next(entry for entry in stored if entry["type"] == "user")["parts"][0]["text"]
        assert first in daemon.text("user_message_chunk", session)
        assert daemon.prompt() == "end_turn" and first in model.last.text
    assert "shell(make test)" in daemon.say("/permissions")
    daemon.prompt("/memory add Be brief.")
    assert "Be brief." in daemon.say("/memory")


def test_its_settings_memories_and_rules_hold(unpack, spawn, model, workspace):
    unpack("0.1.0")
    daemon = spawn()
    (workspace / "a.sqlite").write_text("Private.")
    model.replies(read("a.sqlite"))
    daemon.prompt()
    assert "read(*.sqlite)" in model.last.results[0]
    assert "Call me Sam." in model.last.text and "Use tabs here." in model.last.text
    assert covers(model.last.body, {"temperature": 0.25, "max_completion_tokens": 2000})
    until(lambda: any(r.is_extraction and "in German" in r.text for r in list(model.requests)))


@pytest.mark.parametrize("name", sorted(each.parent.name for each in STORES.glob("*/checkpoints")))
@pytest.mark.parametrize("is_moved", [False, True])
def test_its_review_is_open_and_its_turn_can_be_undone(unpack, plugin, workspace, name, is_moved):
    [(session,)] = unpack(name)("SELECT id FROM sessions WHERE title = 'Fix add().'")
    daemon = plugin(lsp=False, buffers=False)
    if is_moved:
        workspace = daemon.workspace = workspace.rename(workspace.with_name("renamed"))
    daemon.load(session)
    assert "    return a + b\n" in [hunk["newText"] for hunk in daemon.ask("review/list")["hunks"]]
    assert daemon.say("/undo").startswith("Undid")
    assert [file.name for file in workspace.iterdir()] == ["calc.py"]
    assert "a - b" in (workspace / "calc.py").read_text()


def test_its_compaction_mode_and_open_call_come_back(unpack, spawn, model):
    unpack("0.1.0")
    daemon = spawn(opening=False)
    assert daemon.load(TALKED)["modes"]["currentModeId"] == "plan"
    model.replies(call("recall", query="ferry"), say("At six."))
    daemon.prompt()
    assert "A summary." in model.last.text and "Something refused." not in model.last.text
    assert "leaves at six" in model.last.results[-1]
    daemon.load(KILLED)
    daemon.prompt()
    assert "interrupted" in model.last.results[0].lower()


def test_its_kept_copy_is_merged(unpack, spawn, home, workspace):
    query = unpack("copies-and-tokens")
    shutil.copytree(STORES / "copies-and-tokens/copies", home / "copies")
    for path in (home / "copies").rglob("*"):
        path.touch()  # Otherwise the copies of an old checkout would be pruned.
    [(session,)] = query("SELECT id FROM sessions WHERE title = 'Have add() renamed.'")
    (daemon := spawn(opening=False)).load(session)
    (file := workspace / "calc.py").write_text(file.read_text() + "\n\nx = 1\n")
    daemon.prompt("/tasks merge 1")
    assert file.read_text() == "def plus(a, b):\n    return a + b\n\n\nx = 1\n"


def test_its_discarded_copy_comes_back_with_an_undo(unpack, spawn, home, workspace):
    query = unpack("saved-work")
    shutil.copytree(STORES / "saved-work/backups", home / "backups")
    for path in (home / "backups").rglob("*"):
        path.touch()  # Otherwise the backups of an old checkout would be pruned.
    [(session,)] = query("SELECT id FROM sessions WHERE title = 'Have a note written.'")
    (daemon := spawn(opening=False)).load(session)
    daemon.prompt("/undo")
    daemon.prompt("/tasks merge 1")
    assert (workspace / "later.txt").read_text() == "For later.\n"


def test_its_news_outlasts_the_undo_of_its_prompt(unpack, spawn, model):
    [(session,)] = unpack("news")("SELECT id FROM sessions WHERE title = 'Read the tides.'")
    (daemon := spawn(opening=False)).load(session)
    daemon.prompt("/undo")
    daemon.prompt()
    assert "High at seven." in model.last.text and "When is it high?" not in model.last.text


def test_its_sign_ins_hold(env, internet, configure, home, model, spawn, marline):
    env |= {"MARLINE_MODEL": "openai/scripted", "OPENAI_BASE_URL": model.url}
    with closing(AuthServer("https://mcp.example.com")) as auth:
        internet.hosts |= dict.fromkeys(("mcp.example.com", "auth.openai.com"), auth)
        kept = (STORES / "copies-and-tokens/tokens.json").read_text()
        (home / "tokens.json").write_text(kept)
        auth.valid.update(re.findall(r"access-\w+", kept))
        configure(f'[mcp_servers.tracker]\nurl = "{auth.root}/mcp"')
        daemon = spawn()
        until(lambda: daemon.prompt() and "tracker__whoami" in model.last.tool_names)
        model.replies(call("tracker__whoami"))
        daemon.prompt()
        assert model.last.results == ["You are known."]
        marline("logout", "chatgpt")
        [revoked] = auth.revoked
        assert revoked.startswith("refresh-") and revoked in kept


def tables_in(kind):
    """A table of settings, and all below it."""
    if hasattr(kind, "__struct_fields__"):
        yield kind
    below = typing.get_type_hints(kind).values() if isinstance(kind, type) else ()
    for inner in (*below, *typing.get_args(kind)):
        yield from tables_in(inner)


def keys_in(value):
    if isinstance(value, dict):
        return {*value, *keys_in(list(value.values()))}
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_every_setting_and_type_of_entry_is_in_some_store():
    """For a new one, add a store: see the README."""
    given = keys_in([tomllib.loads(file.read_text()) for file in STORES.glob("*/config.toml")])
    assert {key for table in tables_in(Settings) for key in table.__struct_fields__} <= given
    dumps = "".join(file.read_text() for file in STORES.glob("*/marline.sql"))
    tags = [kind.__struct_config__.tag for kind in typing.get_args(Entry)]
    assert [tag for tag in tags if f"""'{{"type":"{tag}",""" not in dumps] == []


def test_doctor_leaves_the_format_that_an_older_marline_may_be_using(unpack, marline, home):
    unpack("0.1.0")
    assert "ok    undo" in marline("doctor").stdout
    with closing(sqlite3.connect(next(home.glob("checkpoints/*.db")))) as database:
        assert database.execute("PRAGMA user_version").fetchall() == [(1,)]
