"""Damage to the data for undo costs only that undo, and `doctor` names it."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from marline.store.checkpoints import Checkpoints
from marline.workspace.execution.sandbox.placeholders import mount_point
from tests.support.model_server import edit, shell, write


def overwrite(file):
    file.write_bytes(b"garbage" * 1000)


def cut(file):
    file.write_bytes(file.read_bytes()[:6000])


def empty(file):
    file.write_bytes(b"")


def replace_by_folder(file):
    file.unlink(), file.mkdir()


def spoil_contents(file):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE blobs SET data = x'00'")
        database.execute("UPDATE reviews SET weave = x'00'")


@pytest.fixture
def session(plugin, model, workspace):
    (workspace / "a").write_text("one\n")
    (workspace / "b").write_text("two\n")
    daemon = plugin(lsp=False)
    model.replies(edit("a", "one", "ONE"), shell("touch made"))
    daemon.prompt(), daemon.close()
    return daemon.session


@pytest.mark.parametrize("damage", [overwrite, cut, empty, replace_by_folder, spoil_contents])
def test_damaged_checkpoints(session, plugin, marline, model, home, workspace, damage):
    assert "ok    undo" in marline("doctor").stdout
    damage(file := home / f"checkpoints/{session}.db")
    assert f"FAIL  undo: {file} is damaged" in marline("doctor").stdout
    daemon = plugin(session, lsp=False)
    model.replies(write("new", "x\n"))
    assert daemon.prompt() == "end_turn" and (workspace / "new").exists()
    assert "Removed: new" in daemon.say("/undo")
    report = daemon.say("/undo")
    assert report.startswith("Could not") and "damaged" in report
    assert (workspace / "a").read_text() == "ONE\n"
    assert str(file) in marline("doctor").stdout


@pytest.mark.parametrize("pattern", ["index", "HEAD", "config", "objects/*/*"])
@pytest.mark.parametrize("is_examined", [False, True])
def test_a_damaged_snapshot(session, plugin, marline, model, home, workspace, pattern, is_examined):
    for file in home.glob(f"snapshots/*/{pattern}"):
        file.unlink(), file.write_bytes(b"[\1garbage" * 100)
    if is_examined:
        assert f"The snapshot of {workspace} in" in marline("doctor").stdout
    daemon = plugin(session, lsp=False)
    model.replies(shell("echo x > b"))
    daemon.prompt()
    report = daemon.say("/undo")
    if pattern.startswith("objects") and not is_examined:  # Only reading a file finds this damage.
        assert report.startswith("Could not")
    else:
        assert (workspace / "b").read_text() == "two\n"
    model.replies(shell("rm a"))
    daemon.prompt()
    assert "Restored: a" in daemon.say("/undo") and "ok    undo" in marline("doctor").stdout


@pytest.mark.parametrize("step", ["_set_journal_mode", "_migrate"])
def test_a_kill_while_the_checkpoints_are_created_is_no_damage(env, home, step):
    code = f"""
import os
from marline.store.checkpoints import Checkpoints, Database
Database.{step} = lambda *_: os._exit(9)
Checkpoints("s", 1000).add([])
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    with closing(Checkpoints("s", 1000)) as store:
        store.on_damage = pytest.fail
        store.verify()
        store.add([])
    assert [file.name for file in (home / "checkpoints").iterdir()] == ["s.db"]


def test_loading_a_session_removes_a_placeholder_that_a_kill_has_left(session, spawn, workspace):
    (workspace / ".marline").mkdir(mode=0o1700)
    (workspace / ".marline/.gitignore").write_text("*\n")
    with mount_point(workspace / ".mcp.json"):
        spawn().load(session)
        assert [path.name for path in workspace.glob(".m*")] == [".mcp.json"]
