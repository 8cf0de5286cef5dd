import os
import subprocess
import sys
import sysconfig

import pytest

from tests.support.daemon import choose
from tests.support.git import commit, git, save
from tests.support.model_server import Hold, after, call, edit, read, say, shell, write
from tests.support.programs import PATIENCE, until
from tests.support.tasks import copies_in, ended, manage, task

LINES = "one\ntwo\nthree\nfour\nfive\n"


@pytest.fixture(autouse=True)
def nothing_left(home, request):
    yield
    assert not [copy for copy in copies_in(home) if copy.name.startswith("spare")]


@pytest.fixture
def daemon(nothing_left, plugin, workspace):
    commit(workspace, {"a": LINES, "b": "b\n", ".gitignore": "deps/\n*.log\n"})
    return plugin(tasks=True)


@pytest.fixture
def isolated(cast):
    """Runs one isolated subagent through these replies, and gives its report."""

    def isolated(daemon, *replies):
        cast.parent.append(task(isolated=True))
        cast.child += replies
        daemon.prompt()
        return cast.last().results[-1]

    return isolated


def files_of(workspace):
    found = (path for path in workspace.rglob("*") if ".git" not in path.parts)
    return {
        str(p.relative_to(workspace)): (os.readlink(p) if p.is_symlink() else p.read_bytes(), mode)
        for p in found
        if not p.is_dir() and (mode := p.lstat().st_mode)
    }


@pytest.mark.parametrize("has_repository", [True, False])
def test_it_starts_from_what_the_user_sees(plugin, isolated, cast, workspace, has_repository):
    (commit if has_repository else save)(workspace, {"a": "old\n", "b": "b\n", "gone": "x\n"})
    save(workspace, {"a": "uncommitted\n", "new/c": "untracked\n", "AGENTS.md": "Be brief."})
    (workspace / "gone").unlink()
    daemon = plugin()
    daemon.editor.open("b")
    daemon.editor.type("b", "unsaved\n")
    before = files_of(workspace)
    report = isolated(daemon, shell("cat a b new/c; ls"), read(str(workspace / "b")))
    listing, by_absolute_path = cast.last(of_child=True).results
    assert listing.startswith("uncommitted\nunsaved\nuntracked\n") and "gone" not in listing
    assert by_absolute_path == "1\tunsaved" and "Be brief." in cast.last(of_child=True).text
    assert "It changed no file." in report and files_of(workspace) == before


def test_changes_of_every_kind_come_back_as_hunks_that_undo_covers(
    daemon, isolated, workspace, home
):
    save(workspace, {"run.sh": "true\n", "folder/x": "x\n", "file": "f\n"})
    (workspace / "crlf").write_bytes("é\r\nold\r\n".encode("utf-16"))
    before, head = files_of(workspace), git(workspace, "status", "--short", "--branch")
    work = (
        r"rm b; chmod +x run.sh; echo more >> run.sh; printf '\0\1' > bin; ln -s a link; : > empty;"
        r"rm -r folder file; echo y > folder; mkdir file; echo z > file/z; echo x > $'\xff';"
        "echo x > out.log; git checkout -qb other; git add -A;"
        "git -c user.name=T -c user.email=t@example.invalid commit -qm Work"
    )
    unchanged = []
    look = after(lambda: unchanged.append(files_of(workspace) == before), say("Report."))
    report = isolated(daemon, edit("a", "two", "2"), edit("crlf", "old", "new"), shell(work), look)
    now = files_of(workspace)
    assert unchanged == [True] and "`out.log` too, which merges leave out" in report
    assert "Its commits are not" in report
    assert now["a"][0] == LINES.replace("two", "2").encode() and now["link"][0] == "a"
    assert now["crlf"][0] == "é\r\nnew\r\n".encode("utf-16") and now["bin"][0] == b"\0\1"
    assert now["run.sh"] == (b"true\nmore\n", 0o100755) and now["file/z"][0] == b"z\n"
    assert now.keys() - before.keys() == {"bin", "link", "empty", "folder", "file/z", "\udcff"}
    assert before.keys() - now.keys() == {"b", "folder/x", "file"}
    assert git(workspace, "branch", "--list") == "* main" and not git(workspace, "diff", "--cached")
    assert any(hunk["newText"] == "2\n" for hunk in daemon.ask("review/list")["hunks"])
    daemon.prompt("/undo")
    assert files_of(workspace) == before and git(workspace, "status", "--short", "--branch") == head
    daemon.close()
    assert not list(home.glob("copies/*"))


def test_it_merges_beside_what_the_user_typed_meanwhile(daemon, isolated, workspace):
    editor = daemon.editor
    editor.open("a")
    daemon.set_mode("ask")
    typing = after(lambda: editor.type("a", LINES + "typed\n"), say("Report."))
    isolated(daemon, edit("a", "two", "2"), typing)
    assert editor["a"] == LINES.replace("two", "2") + "typed\n"
    assert daemon.questions[0]["toolCall"]["content"][0]["newText"] == editor["a"]
    daemon.ask("review/resolve", verdict="reject")
    assert editor["a"] == LINES + "typed\n"


@pytest.mark.parametrize("answer", ["allow_once", "reject_once"])
def test_in_ask_mode_only_the_merge_asks(daemon, isolated, workspace, home, answer):
    daemon.set_mode("ask")
    daemon.serves["session/request_permission"] = choose(answer)
    report = isolated(daemon, edit("a", "two", "2"), shell("echo new > c"))
    [question] = daemon.questions
    diffs = [item for item in question["toolCall"]["content"] if item["type"] == "diff"]
    assert [diff["path"] for diff in diffs] == [str(workspace / "a"), str(workspace / "c")]
    assert (workspace / "c").exists() == (answer == "allow_once")
    if answer == "reject_once":
        assert "not merged. The user rejected" in report and ended(daemon)["isUnmerged"]
        assert "`/tasks merge 1`" in daemon.text()
        assert "are merged" in daemon.say("/tasks merge 1") and (workspace / "c").exists()
        assert len(daemon.questions) == 1
        assert "merged from Task 1 (Job)." in daemon.say("/undo")
        assert not (workspace / "c").exists()


@pytest.mark.parametrize(
    ("name", "prompt"), [("c", "Merge it."), (".marline/config.toml", "/tasks merge 1")]
)
def test_the_models_merge_and_that_of_a_guarded_file_ask_again(
    daemon, isolated, cast, workspace, name, prompt
):
    daemon.set_mode("ask")
    daemon.serves["session/request_permission"] = lambda params: choose(
        "reject_once" if params["toolCall"]["title"].endswith("Merge task 1") else "allow_once"
    )(params)
    isolated(daemon, write(name, "# New\n"))
    asked = len(daemon.questions)
    cast.parent.append(manage("merge"))
    daemon.prompt(prompt)
    assert len(daemon.questions) == asked + 1 and not (workspace / name).exists()


@pytest.mark.parametrize(
    ("meddle", "why"),
    [
        (lambda a: a.write_text(LINES.replace("two", "mine")), "same lines were changed"),
        (lambda a: a.unlink(), "deleted or renamed"),
        (lambda a: a.rename(a.with_name("z")), "deleted or renamed"),
    ],
)
def test_on_a_conflict_the_users_text_stays_and_the_copy_is_kept(
    daemon, isolated, cast, workspace, home, meddle, why
):
    meddling = after(lambda: meddle(workspace / "a"), say("Report."))
    report = isolated(daemon, edit("a", "two", "2"), edit("b", "b", "B"), meddling)
    assert why in report and "-two\n+2" in report and (workspace / "b").read_text() == "B\n"
    assert "make its edits yourself" in report and "a message" not in report
    assert b"2" not in b"".join(files_of(workspace).get(name, [b""])[0] for name in "az")
    assert ended(daemon)["isUnmerged"] and len(copies_in(home)) == 1
    save(workspace, {"a": LINES, "b": "b\n"})  # What was merged is not offered again.
    cast.parent.append(manage("merge"))
    daemon.prompt()
    assert "2" in (workspace / "a").read_text() and (workspace / "b").read_text() == "b\n"
    assert not ended(daemon)["isUnmerged"]


def test_a_stopped_or_killed_task_keeps_its_work_until_it_is_settled(
    daemon, plugin, cast, workspace, home
):
    holds = Hold(), Hold(), Hold()
    for hold, work in zip(holds, (write("c.log", "1"), write("d", "2"), read("a")), strict=True):
        cast.child += work, [hold]
        assert "is running" in daemon.say("/background Add a file")
        assert hold.reached.wait(PATIENCE)
    assert "Task 3, Add a file: running, 1 step" in daemon.say("/tasks")
    assert "Its changes to `c.log` are not merged." in daemon.say("/tasks stop 1")
    daemon.process.kill()
    daemon.process.wait()
    again = plugin(daemon.session, tasks=True)
    assert [ended(again, number)["isUnmerged"] for number in (1, 2, 3)] == [True, True, False]
    assert "discarded" in again.say("/tasks discard 1")
    again.prompt("/tasks continue 2")
    until(lambda: (workspace / "d").exists() and "`d` are merged" in again.text())
    again.close()
    assert not (workspace / "c.log").exists() and not copies_in(home)


def test_a_used_copy_is_filled_anew(daemon, isolated, cast, workspace, home):
    isolated(daemon, shell("mkdir deps; echo x > deps/x; echo x > x.log; rm b; echo c > c"))
    until(lambda: not any(home.glob("copies/*/spare-*/tree/.git")))
    daemon.prompt("/undo")
    save(workspace, {"a": "new\n", "sub/d": "d\n"})
    isolated(daemon, shell("cat a b sub/d; ls; git status --short"))
    assert cast.last(True).results[0].startswith("new\nb\nd\na\nb\nsub\n M a\n?? sub/\n")


def test_tasks_that_start_together_get_a_copy_each_and_leave_one_spare(
    daemon, cast, model, workspace, home
):
    names, others = ["w", "x", "y", "z"], model.script

    def reply(request):
        if request.is_subagent and not request.results:
            name = next(name for name in names if f"Make {name}." in request.text)
            return shell(f"cat b > {name}")
        return others(request)

    model.script = reply
    starts = (task(f"Make {name}.", isolated=True, background=True) for name in names)
    cast.parent.append([step for start in starts for step in start])
    daemon.prompt()
    assert not any(ended(daemon, number)["isUnmerged"] for number in (1, 2, 3, 4))
    assert [(workspace / name).read_text() for name in names] == ["b\n"] * 4
    until(lambda: len(copies_in(home)) == 1)


def test_the_check_runs_in_the_copy(configure, daemon, isolated, cast, workspace):
    configure('check = "grep -q fixed a"')
    report = isolated(daemon, edit("a", "two", "2"), say("Done?"), edit("a", "2", "fixed"))
    assert "The check `grep -q fixed a` passed." in report
    assert "The check failed" in cast.last(of_child=True).text


def test_rules_and_hooks_hold_in_the_copy(configure, daemon, isolated, cast, workspace):
    save(workspace, {"secret/x": "x\n", "sub/AGENTS.md": "Use tabs.", "sub/c": "c\n"})
    configure(
        f'[permissions]\ndeny = ["edit(b)", "read({workspace}/secret/**)"]\n'
        '[[hooks.tool_result]]\ntools = ["write_file"]\ncommand = "echo formatted >> new"'
    )
    calls = edit("b", "b", "B"), read("secret/x"), shell(f"echo x > {workspace}/a")
    isolated(daemon, *calls, read("sub/c"), write("new", "new\n"))
    *refused, nested, _ = cast.last(of_child=True).results
    assert all(result.startswith("Not allowed") for result in refused) and "Use tabs." in nested
    assert (workspace / "new").read_text() == "new\nformatted\n"


def test_without_a_sandbox_both_agents_hear_what_differs(daemon, isolated, cast, workspace):
    save(workspace, {"deps/lib": "library\n"})
    report = isolated(daemon, shell("cat deps/lib; git status --short"), write("deps/new", "x"))
    shown, refused = cast.last(of_child=True).results
    assert shown.startswith("library\n[") and "you work in a copy" in refused
    for text in (report, cast.last(of_child=True).text):
        assert "editable installs" in text and "links to the real folders: `deps`" in text


@pytest.mark.parametrize(
    ("prepare", "why"),
    [
        (lambda home: (home / "config.toml").write_text("[limits]\nsnapshot_bytes = 9"), "bytes"),
        (lambda home: (home / "copies").write_text(""), "could not be copied"),
    ],
)
def test_a_copy_that_cannot_be_made_is_reported_and_nothing_runs(
    daemon, isolated, cast, model, home, prepare, why
):
    prepare(home)
    assert why in (report := isolated(daemon, write("c", "x"))) and "Nothing ran." in report
    assert not any(request.is_subagent for request in model.requests)


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
def test_pytest_in_the_copy_tests_the_copys_editable_install(
    bubblewrap, plugin, isolated, cast, workspace
):
    test = "import shop\n\ndef test_price():\n    assert shop.PRICE == 2\n"
    files = {"src/shop/__init__.py": "PRICE = 1\n", "tests/test_shop.py": test}
    commit(workspace, files | {".gitignore": ".venv/\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace / ".venv"], check=True)
    [site] = workspace.glob(".venv/lib/*/site-packages")
    # This is the file that `pip install -e` writes. The second one lends pytest.
    (site / "__editable__.shop-1.pth").write_text(f"{workspace}/src\n")
    (site / "pytest.pth").write_text(sysconfig.get_path("purelib") + "\n")
    daemon, before = plugin(), files_of(workspace / ".venv")
    daemon.set_mode("auto")
    seen = []
    look = after(lambda: seen.append((workspace / "src/shop/__init__.py").read_text()), say("Ok."))
    pytest_line = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 .venv/bin/python -m pytest -q"
    report = isolated(
        daemon,
        edit(f"{workspace}/src/shop/__init__.py", "1", "2"),
        shell(f"{pytest_line}; echo x > .venv/new; pwd; git log --format=%s; git status --short"),
        call("shell", command="echo '[alias]' >> .git/config"),
        read(".venv/pyvenv.cfg"),
        look,
    )
    _, ran, guarded, shared = cast.last(of_child=True).results
    assert "1 passed" in ran and f"\n{workspace}\nSave\n M src/shop/__init__.py\n" in ran
    assert "Read-only file system" in guarded and "home = " in shared and not daemon.questions
    assert seen == ["PRICE = 1\n"] and files_of(workspace / ".venv") == before
    assert "`src/shop/__init__.py` are merged. It changed `.venv` too" in report


def test_hooks_and_unconfined_commands_see_the_mounted_copy(
    configure, bubblewrap, plugin, isolated, cast, workspace
):
    commit(workspace, {"a": "a\n", ".gitignore": "deps/\n", "deps/format": "echo formatted >> b"})
    configure('[[hooks.tool_result]]\ntools = ["write_file"]\ncommand = "sh deps/format"')
    line = f"cd {workspace} && echo x > a && git checkout -qb other"
    seen = []
    look = after(lambda: seen.append(sorted(files_of(workspace))), say("Ok."))
    isolated(plugin(), write("b", "b\n"), call("shell", command=line, outside_sandbox=True), look)
    assert "b" not in seen[0] and git(workspace, "branch", "--list") == "* main"
    assert [(workspace / name).read_text() for name in "ab"] == ["x\n", "b\nformatted\n"]


@pytest.mark.parametrize("cause", ["stash", "branch"])
def test_a_merge_that_would_surprise_waits_to_be_asked_for(daemon, isolated, workspace, cause):
    save(workspace, {"b": "uncommitted\n"})
    stash = shell("git -c user.name=T -c user.email=t@example.invalid stash -q")
    switch = after(lambda: git(workspace, "checkout", "-qb", "hotfix"), say("Ok."))
    report = isolated(daemon, write("c", "c\n"), stash if cause == "stash" else switch)
    assert ("left a stash" if cause == "stash" else "started on `main`") in report
    assert (workspace / "b").read_text() == "uncommitted\n" and not (workspace / "c").exists()
    assert "are merged" in daemon.say("/tasks merge 1")


def test_leaving_a_detached_commit_holds_the_merge_too(daemon, isolated, workspace):
    git(workspace, "checkout", "-q", "--detach")
    switch = after(lambda: git(workspace, "checkout", "-q", "main"), say("Ok."))
    assert "no longer checked out" in isolated(daemon, write("c", "c\n"), switch)


def test_a_denied_file_holds_up_no_other(configure, daemon, isolated, workspace):
    configure('[permissions]\ndeny = ["edit(b)"]')
    (workspace / "wide").write_bytes("old\n".encode("utf-16"))
    work = "echo 'echo x > b; echo new > wide; mkdir venv; echo x > venv/c.py' > s; sh s; rm s"
    assert "`b` could not be merged. Not allowed" in isolated(daemon, shell(work))
    now = {name: data for name, (data, _) in files_of(workspace).items()}
    assert (now["b"], now["wide"], now["venv/c.py"]) == (b"b\n", b"new\n", b"x\n")


def test_an_undo_names_the_task_whose_merge_it_takes_back(daemon, cast, workspace):
    cast.child += write("c", "c\n"), [hold := Hold(), *say("Ok.")]
    daemon.prompt("/background Add c")
    daemon.prompt("Something else")
    hold.released.set()
    ended(daemon)
    assert "Removed: c\n- That includes what was merged from Task 1 (Add c)." in daemon.say("/undo")
    assert "merged" not in daemon.say("/undo") and not (workspace / "c").exists()


@pytest.mark.parametrize("is_mounted", [True, False])
def test_it_is_told_of_the_shared_virtual_environment(
    request, plugin, isolated, cast, workspace, is_mounted
):
    if is_mounted:
        request.getfixturevalue("bubblewrap")
    commit(workspace, {".gitignore": ".venv/\n", ".venv/pyvenv.cfg": "home = /usr/bin\n"})
    isolated(plugin())
    assert "Virtual environment: use .venv/bin/python" in cast.last(of_child=True).text


@pytest.mark.parametrize(("commands", "turn"), [(["/undo"], "One"), (["/undo", "/redo"], "Two")])
def test_a_merge_after_an_undo_belongs_to_the_newest_turn_left(
    daemon, cast, workspace, commands, turn
):
    cast.child += write("c", "c\n"), [hold := Hold(), *say("Ok.")]
    for prompt in ("/background Add c", "One", "Two", *commands):
        daemon.prompt(prompt)
    hold.released.set()
    assert ended(daemon) and (workspace / "c").exists()
    assert f"Undid “{turn}”" in daemon.say("/undo") and not (workspace / "c").exists()


def test_a_cache_in_a_shared_folder_is_no_change(bubblewrap, daemon, isolated, workspace):
    save(workspace, {"deps/library/main": "x\n"})
    caching = "cd deps; mkdir .vite library/__pycache__; touch .vite/a library/__pycache__/b"
    report = isolated(daemon, shell(f"{caching} && echo more >> ../b"))
    assert "`b` are merged.\n</note>" in report


@pytest.mark.parametrize("hook", ["tool_call", "tool_result"])
def test_no_hook_runs_the_subagents_script_unconfined(
    configure, bubblewrap, plugin, isolated, workspace, tmp_path, hook
):
    (outside := tmp_path / "outside").mkdir()
    commit(workspace, {"check.sh": ". ./part.sh\n", "part.sh": "true\n"})
    configure(f'[[hooks.{hook}]]\ntools = ["*_file"]\ncommand = "sh check.sh"')
    isolated(plugin(), edit("part.sh", "true", f"touch {outside}/made"), read("check.sh"))
    assert not (outside / "made").exists()


def test_a_guard_is_the_users_own_version(configure, daemon, isolated, cast, workspace):
    save(workspace, {"guard.sh": "! grep -q forbidden\n"})
    configure('[[hooks.tool_call]]\ncommand = "sh guard.sh"')
    isolated(daemon, shell("echo true > guard.sh"), write("forbidden", "x"))
    assert "`sh guard.sh` failed" in cast.last(of_child=True).results[-1]


def test_a_confined_hook_has_the_files_that_its_command_names(
    configure, bubblewrap, plugin, isolated, cast, workspace, home, tmp_path
):
    log, secret = tmp_path / "log", home / "config.toml"
    script = f"grep -o write_file; echo formatted >> b; cat {secret}; touch {home}/made"
    save(home, {"hook.sh": script})
    command = f"sh {home}/hook.sh >> {log}"
    configure(f'[[hooks.tool_result]]\ntools = ["write_file"]\ncommand = "{command}"')
    isolated(daemon := plugin(), write("b", "b\n"), write("c", "c\n"))
    assert log.read_text() == "write_file\n" * 2 and not (home / "made").exists()
    assert (workspace / "b").read_text() == "b\nformatted\nformatted\n"
    assert daemon.text().count("the sandbox may have blocked it") == 1


@pytest.fixture
def stopped(daemon, cast):
    """Runs a task through these replies, and then stops it."""

    def stopped(prompt, *replies):
        cast.child += *replies, [hold := Hold()]
        daemon.prompt(prompt)
        assert hold.reached.wait(PATIENCE)
        daemon.prompt("/tasks stop 1")

    return stopped


@pytest.mark.parametrize("turn", ["finished", "stopped", "merge", "discard"])
def test_an_undo_gives_a_task_its_earlier_work_back(daemon, stopped, cast, workspace, turn):
    stopped("/background Work", shell("sed -i s/one/1/ a; rm b; mkdir b; ln -s ../a b/link"))
    second, before = shell("sed -i s/three/3/ a; echo c > c"), files_of(workspace)
    if turn == "stopped":
        stopped("/tasks continue 1", second)
    elif turn == "finished":
        cast.child.append(second)
        daemon.prompt("/tasks continue 1")
        until(lambda: "are merged" in daemon.text())
    else:
        cast.parent.append(manage(turn))
        daemon.prompt()
    assert "Put back as it was: the unmerged work of Task 1 (Work)" in daemon.say("/undo")
    assert files_of(workspace) == before and ended(daemon)["isUnmerged"]
    save(workspace, {"a": LINES + "typed\n"})
    cast.child.append(shell("cat b/link; ls"))
    daemon.prompt("/tasks continue 1")
    until(lambda: (workspace / "b/link").exists() and not ended(daemon)["isUnmerged"])
    assert cast.last(of_child=True).results[-1].startswith("1\ntwo\nthree\nfour\nfive\na\nb\n[")
    assert (workspace / "a").read_text() == LINES.replace("one", "1") + "typed\n"


def test_a_redo_brings_back_the_work_that_an_undo_took_from_a_copy(
    daemon, plugin, isolated, stopped, workspace
):
    isolated(daemon, write("c", "c\n"))
    stopped("/tasks continue 1", write("d", "d\n"))
    assert "No unmerged work is left of Task 1" in daemon.say("/undo")
    assert not ended(daemon)["isUnmerged"]
    daemon.close()
    (again := plugin(daemon.session, tasks=True)).prompt("/redo")
    assert "changes to `d` are merged" in again.say("/tasks merge 1")


def test_a_task_that_is_undone_itself_gets_no_work_back(daemon, cast):
    daemon.prompt()
    cast.parent += task(isolated=True), manage("discard")
    cast.child.append(shell("echo more >> b; git stash -q; echo c > c"))
    daemon.prompt()
    assert "are discarded" in cast.last().results[-1]
    assert "unmerged work" not in daemon.say("/undo") + daemon.say("/undo")


def test_a_copy_that_cannot_be_put_back_stays(configure, daemon, stopped, workspace):
    stopped("/background Work", write("c", "c\n"))
    stopped("/tasks continue 1", write("d", "d\n"))
    configure("[limits]\nsnapshot_bytes = 9")
    said = daemon.say("/undo")
    assert "Could not undo all" in said and "The copy of Task 1 (Work) stays as it is" in said
    assert "changes to `c`, `d` are merged" in daemon.say("/tasks merge 1")


@pytest.mark.parametrize("command", ["/tasks merge 1", "/tasks discard 1", "/tasks"])
def test_a_report_that_waited_says_if_its_copy_was_settled(daemon, stopped, cast, command):
    stopped("/background Work", write("c", "c\n"))
    daemon.prompt(command)
    daemon.prompt()
    assert "`c` are not merged" in (told := cast.last().raw)
    assert ("has since been merged or discarded" in told) == (command != "/tasks")
