"""A full disk and a read-only home, as real mounts that only the daemon sees."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.git import commit, git
from tests.support.model_server import Hold, after, call, edit, read, say, shell, write
from tests.support.programs import MARLINE, PATIENCE, children_of, program, until
from tests.support.rpc import Refused
from tests.support.tasks import Cast, copies_in, task

from .invariants import query

PAGE = 4096


@pytest.fixture
def mounting(tmp_path):
    """Return a program that is marline, with these options of bubblewrap."""
    bwrap = [str(program("hosts", "bin/bwrap")), "--die-with-parent", "--dev-bind", "/", "/"]
    if (tried := subprocess.run([*bwrap, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"bubblewrap cannot mount here: {tried.stderr.strip()}")

    def mounting(*options):
        command = shlex.join([*bwrap, *map(str, options), MARLINE])
        (script := tmp_path / "mounted").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o755)
        return script

    return mounting


@pytest.fixture
def on_small_disk(spawn, mounting, env):
    """Return a daemon, the folder as it sees it, and a function that leaves so many bytes free."""

    def on_small_disk(folder):
        env["MARLINE_MODE"], env["MARLINE_CONTEXT_WINDOW"] = "auto", "100000"
        script = mounting("--size", 16 * 2**20, "--tmpfs", folder)
        daemon = spawn(popen={"executable": script})
        [pid] = children_of(daemon.process.pid)
        inside = Path(f"/proc/{pid}/root{folder}")

        def leave(free):
            (filler := inside / "filler").write_bytes(b"")
            if free is not None:
                with filler.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(inside).free - free)

        return daemon, inside, leave

    return on_small_disk


def test_a_store_that_fills_up_at_any_point_of_a_turn(on_small_disk, model, home, workspace):
    daemon, inside, leave = on_small_disk(home)
    (file := workspace / "a").write_text("old\n")
    stopped = 0
    for free in itertools.count(0, 3 * PAGE):
        model.queue[:] = [
            edit("a", "old", "new") + task("Help.", "Help"),
            read("a") + read("a"),
            say("Helped."),
            shell("echo made > b"),
        ]
        leave(free)
        try:
            daemon.prompt(f"Turn {free}.")
        except Refused as refused:
            assert "the disk may be full" in refused.message
            stopped += 1
        is_through = not model.queue and all("full" not in str(c) for c in daemon.calls()[-5:])
        assert file.read_text() in ("old\n", "new\n")
        leave(None)
        model.queue.clear()
        assert daemon.say("Go on.").endswith("Done.")
        said = daemon.say("/undo") + daemon.say("/undo")
        assert file.read_text() == "old\n"
        is_told = re.search("not on record|cannot be undone", said)
        assert is_told or not (workspace / "b").exists()
        (workspace / "b").unlink(missing_ok=True)
        if is_through:
            break
    assert stopped > 10
    assert all(shown["status"] in ("completed", "failed") for shown in daemon.calls())
    daemon.load(daemon.session)
    assert "Traceback" not in (inside / "marline.log").read_text()
    for stored in inside.glob("marline.db*"):
        shutil.copy(stored, home)
    assert query(home, "PRAGMA integrity_check") == [("ok",)]
    spent = sum(request.tokens for request in model.requests)
    assert query(home, "SELECT sum(input_tokens) FROM ledger") == [(spent,)]


def test_a_full_workspace_keeps_its_files(on_small_disk, model, workspace):
    daemon, inside, leave = on_small_disk(workspace)
    for name in ("plain", "linked"):
        (inside / name).write_text("old\n")
    os.link(inside / "linked", inside / "link")
    leave(PAGE)
    long = "new\n" * PAGE
    model.replies(edit("plain", "old", long) + edit("linked", "old", long) + write("new", long))
    assert daemon.prompt() == "end_turn"
    assert ["No space left" in result for result in model.last.results] == [True] * 3
    (inside / "filler").unlink()
    texts = {file.name: file.read_text() for file in inside.iterdir()}
    assert texts == dict.fromkeys(("plain", "linked", "link"), "old\n")


def test_a_disk_that_fills_up_at_any_point_of_a_copy(on_small_disk, model, home, workspace):
    (home / "copies").mkdir()
    commit(workspace, {"a": "a\n" * PAGE, "b/c": "c\n", ".gitignore": "deps/\n", "deps/d": "d\n"})
    daemon, inside, leave = on_small_disk(home / "copies")
    cast = Cast(model)
    cast.child.append(shell("rm a"))
    for free in itertools.count(0, PAGE):
        leave(free)
        cast.parent.append(task(isolated=True))
        daemon.prompt()
        if not cast.child:
            break
        report = cast.last().results[-1]
        assert "No space left on device" in report and "Nothing ran." in report
        assert not git(workspace, "status", "--short")
        until(lambda: not list(inside.glob("*/*")))
    assert free > 4 * PAGE and "`a` are merged" in cast.last().results[-1]


def test_a_merge_into_a_full_workspace_keeps_the_work(on_small_disk, model, home, workspace):
    daemon, inside, leave = on_small_disk(workspace)
    (inside / "a").write_text("old\n")
    cast, long = Cast(model), "new\n" * 2 * PAGE
    cast.parent.append(task(isolated=True))
    cast.child += edit("a", "old\n", long) + write("b/c", long), after(lambda: leave(0), say("Ok."))
    daemon.prompt()
    assert "`a`, `b/c` could not be merged. No space left" in cast.last().results[-1]
    assert sorted(path.name for path in inside.rglob("*")) == ["a", "filler"]
    assert (inside / "a").read_text() == "old\n"
    leave(None)
    assert "are merged" in daemon.say("/tasks merge 1")
    assert (inside / "a").read_text() == (inside / "b/c").read_text() == long
    daemon.close()
    assert not copies_in(home)


def test_a_merge_beside_a_full_store_loses_nothing(on_small_disk, model, home, workspace):
    daemon, inside, leave = on_small_disk(home)
    (file := workspace / "a").write_text("old\n")
    cast = Cast(model)
    cast.child += edit("a", "old", "new"), [hold := Hold(), *say("Ok.")]
    daemon.prompt("/background Work.")
    assert hold.reached.wait(PATIENCE)
    leave(0)
    hold.released.set()
    until(lambda: "Task 1 (Work.)" in daemon.text())
    assert "the disk may be full" in daemon.text() and file.read_text() == "old\n"
    leave(None)
    assert "are merged" in daemon.say("/tasks merge 1") and file.read_text() == "new\n"
    daemon.call("session/close", sessionId=daemon.session)
    assert not copies_in(inside)


def test_a_store_that_fills_up_in_a_merge_is_reported_truly(on_small_disk, model, home, workspace):
    daemon, _, leave = on_small_disk(home)
    cast, names = Cast(model), set("abcdef")
    cast.child += (
        shell("for n in a b c d e f; do seq -f $n%g 9000 > $n; done"),
        [hold := Hold(), *say("Ok.")],
    )
    daemon.prompt("/background Work.")
    assert hold.reached.wait(PATIENCE)
    leave(96 * PAGE)
    hold.released.set()
    until(lambda: "Task 1 (Work.)" in daemon.text())
    said, _, rest = daemon.text().partition("has finished. ")[2].partition("are merged.")
    merged = {path.name for path in workspace.iterdir()}
    assert set() < merged == set(re.findall(r"`(\w)`", said)) < names
    assert "could not be merged" in rest and "the disk may be full" in rest
    leave(None)
    daemon.prompt("/tasks merge 1")
    assert {path.name for path in workspace.iterdir()} == names


def test_a_file_that_a_full_disk_cut_short_is_not_merged(on_small_disk, model, home, workspace):
    (home / "copies").mkdir()
    (workspace / "a").write_text("old\n")
    daemon, _, leave = on_small_disk(home / "copies")
    cast = Cast(model)
    cast.parent.append(task(isolated=True))
    cast.child.append(after(lambda: leave(0), shell("seq 100000 > a")))
    daemon.prompt()
    assert "`a` are not merged. The disk is full" in cast.last().results[-1]
    assert (workspace / "a").read_text() == "old\n"


@pytest.mark.parametrize("has_store", [False, True])
def test_a_read_only_home_is_named(mounting, spawn, marline, home, workspace, has_store):
    if has_store:
        marline("run", "Go.")
    script = mounting("--ro-bind", home, home)
    daemon = spawn(opening=False, popen={"executable": script})
    with pytest.raises(Refused, match=f"{home}.*MARLINE_HOME"):
        daemon.new_session()
    for command in ("run Go.", "memory add a", "memory off", "trust", "doctor"):
        done = subprocess.run(
            [script, *command.split()],
            cwd=workspace,
            input="",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        said = done.stdout + done.stderr
        assert done.returncode in (1, 2) and str(home) in said.replace("\n", ""), (command, said)
        assert "Traceback" not in said


def test_only_the_data_folder_must_be_writable(mounting, spawn, env, model, tmp_path, workspace):
    (user := tmp_path / "user").mkdir()
    env |= {"HOME": str(user), "XDG_DATA_HOME": env["MARLINE_HOME"], "MARLINE_MODE": "auto"}
    env["MARLINE_SANDBOX"], env["PATH"] = "auto", f"{env['PATH']}:{program('hosts', 'bin')}"
    kept = env.pop("MARLINE_HOME")
    daemon = spawn(popen={"executable": mounting("--ro-bind", user, user)})
    env["MARLINE_HOME"] = f"{kept}/marline"
    model.replies(
        shell("touch $XDG_CACHE_HOME/b && echo needle > a") + call("search_code", query="needle")
    )
    assert daemon.prompt() == "end_turn"
    assert "Exit code 0" in model.last.results[0]
    assert "Read-only file system" in model.last.results[1]  # the index is in the cache
    assert "Removed: a" in daemon.say("/undo")
    assert "Read-only file system" in daemon.say("/memory off")
