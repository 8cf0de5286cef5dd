"""Undo never leaves the files at odds with HEAD or the stash, and its advice works."""

import re
import subprocess

import pytest

from tests.support.git import commit, git, save
from tests.support.model_server import edit, write

LINES = "one\n-\n-\n-\ntwo\n"


@pytest.fixture
def daemon(plugin, workspace, tmp_path):
    """`feature` and the remote each have a commit that `main` lacks, and `mine` is dirty."""
    commit(workspace, {"a": LINES, "b": "b\n", "mine": "mine\n"})
    git(workspace, "config", "user.name", "Test")
    git(workspace, "config", "user.email", "test@example.invalid")
    git(tmp_path, "clone", "-q", str(workspace), "remote")
    commit(tmp_path / "remote", {"b": "theirs\n", "theirs": "new\n"})
    git(workspace, "remote", "add", "origin", str(tmp_path / "remote"))
    git(workspace, "switch", "-qc", "feature")
    commit(workspace, {"a": LINES.replace("two", "feature"), "only": "feature\n"})
    git(workspace, "switch", "-q", "main")
    save(workspace, {"mine": "mine, and more\n"})
    daemon = plugin(lsp=False)
    daemon.set_mode("auto")
    return daemon


def state(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and ".git" not in p.parts)
    head = git(folder, "status", "--porcelain", "--branch"), git(folder, "rev-parse", "HEAD")
    return head, git(folder, "stash", "list", "--format=%T"), {p: p.read_text() for p in files}


def follow(report, folder):
    commands = re.findall(r"`(git [^`]+)`", report)
    assert commands, report
    for command in commands:
        subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize(
    "commands",
    [
        ["git pull -q origin main"],
        ["git checkout -q feature"],
        ["git switch -q --detach feature"],
        ["git stash -q && git reset -q --hard feature && git stash pop -q"],
        ["git merge -q --no-ff --no-edit feature"],
        ["git cherry-pick feature"],
        ["git checkout -q feature", "git pull -q --rebase --autostash origin main"],
        ["git switch -qc topic && git merge -q feature", "git pull -q --no-rebase origin main"],
    ],
)
def test_what_git_checked_out_stays_and_the_advice_takes_it_back(daemon, run, workspace, commands):
    before, feature = state(workspace), git(workspace, "rev-parse", "feature")
    run(*commands)
    after = state(workspace)
    assert after != before and daemon.ask("review/list")["hunks"] == []
    report = daemon.say("/undo")
    assert report.startswith("Could not undo all") and "What git changed in these stays" in report
    assert state(workspace) == after
    follow(report, workspace)
    assert state(workspace) == before and git(workspace, "rev-parse", "feature") == feature


def test_the_rest_of_a_turn_with_a_pull_is_undone(daemon, run, workspace):
    run(edit("a", "one", "ONE"), "git pull -q origin main && echo x >> b && touch made")
    report = daemon.say("/undo")
    assert git(workspace, "status", "--porcelain") == "M mine"
    assert (workspace / "b").read_text() == "theirs\n"
    assert report.index("pull") < report.index("Restored: a, b")


@pytest.mark.parametrize("how", ["commit -qm Edit a", "commit -q --amend --no-edit a"])
def test_a_committed_edit_is_undone_and_the_commit_is_named(daemon, run, workspace, how):
    before = state(workspace)
    run(edit("a", "one", "ONE"), f"git {how}")
    report = daemon.say("/undo")
    assert (workspace / "a").read_text() == LINES and "Git's commit" in report
    follow(report, workspace)
    assert state(workspace) == before


@pytest.mark.parametrize("is_redone", [False, True])
def test_the_model_hears_what_an_undo_left_unless_it_was_redone(daemon, run, model, is_redone):
    run(edit("a", "one", "ONE"), "git commit -qm Edit a")
    daemon.prompt("/undo")
    if is_redone:
        daemon.prompt("/redo")
    daemon.prompt()
    assert ("commit was not taken back" in model.last.raw) != is_redone


def test_a_trip_that_ends_where_it_began_is_not_reported(daemon, run, workspace):
    before = state(workspace)
    run(edit("b", "b", "B"), "git stash -q", "git switch -q feature", "git switch -q main")
    run("git stash pop -q")
    turn = daemon.ask("turns")["turns"][0]["id"]
    report = daemon.ask("rewind", turnId=turn, files=True, conversation=True)["text"]
    assert report.startswith("Undid") and state(workspace) == before


def test_an_unfinished_merge_is_left_for_git_to_abort(daemon, run, workspace):
    commit(workspace, {"a": LINES.replace("two", "main")})
    before = state(workspace)
    run("git merge feature")
    report = daemon.say("/undo")
    assert "<<<<<<<" in (workspace / "a").read_text() and "`git merge --abort`" in report
    follow(report, workspace)
    assert state(workspace) == before


def test_no_reset_is_advised_once_the_user_has_committed(daemon, run, workspace):
    run("git pull -q origin main")
    commit(workspace, {"later": "x"})
    report = daemon.say("/undo")
    assert "git reset" not in report and "`git reflog`" in report


def test_text_that_a_hard_reset_discarded_can_be_recovered(daemon, run, workspace):
    commit(workspace, {"b": "second\n"})
    save(workspace, {"b": "unsaved work\n", "a": "more work\n"})
    run("git reset -q --hard HEAD~")
    folder = re.search(r"That text is kept for 90 days in `(.*?)`", daemon.say("/undo"))[1]
    assert (workspace / folder / "b").read_text() == "unsaved work\n"
    assert (workspace / "a").read_text() == "more work\n"


@pytest.mark.parametrize("who", ["agent", "user"])
def test_a_change_that_is_committed_on_another_branch_stays_there(daemon, run, workspace, who):
    run(edit("b", "b", "B"), *["git commit -qm Edit b && git switch -q feature"] * (who == "agent"))
    if who == "user":
        git(workspace, "commit", "-qm", "Edit", "b")
        git(workspace, "switch", "-q", "feature")
    commit(workspace, {"b": "B\nfeature\n"})
    assert "are on `main`, which is not checked out" in daemon.say("/undo")
    assert git(workspace, "status", "--porcelain") == ""
    daemon.say("/redo")
    git(workspace, "switch", "-q", "main")
    daemon.say("/undo")
    assert (workspace / "b").read_text() == "b\n"


def test_an_uncommitted_edit_is_undone_on_the_branch_that_it_was_carried_to(daemon, run, workspace):
    run(edit("b", "b", "B"))
    git(workspace, "switch", "-q", "feature")
    assert daemon.say("/undo").startswith("Undid") and (workspace / "b").read_text() == "b\n"


@pytest.mark.parametrize(
    "commands",
    [
        ["git stash pop -q"],
        ["git stash apply -q && git stash drop -q"],
        ["git stash apply -q", "git stash drop -q"],
    ],
)
def test_work_that_came_out_of_the_stash_stays(daemon, run, workspace, commands):
    save(workspace, {"new [1]": "untracked\n"})
    git(workspace, "stash", "-u")
    stashes = state(workspace)[1]
    run(*commands)
    report = daemon.say("/undo")
    assert (workspace / "mine").read_text() == "mine, and more\n"
    assert (workspace / "new [1]").exists() and ": mine, new [1]" in report
    follow(report, workspace)
    assert state(workspace)[1] == stashes


def test_a_stash_that_was_only_applied_is_undone(daemon, run, workspace):
    git(workspace, "stash")
    before = state(workspace)
    run("git stash apply -q")
    assert daemon.say("/undo").startswith("Undid") and state(workspace) == before


def test_what_a_command_stashed_is_named_and_can_still_be_undone(daemon, run, workspace):
    before = state(workspace)
    run(edit("a", "one", "ONE"), "git stash -q")
    report = daemon.say("/undo")
    assert "stashed these: a, mine" in report and git(workspace, "status", "--porcelain") == ""
    daemon.say("/redo")
    follow(report, workspace)
    assert daemon.say("/undo").startswith("Undid") and state(workspace) == before


@pytest.mark.parametrize("command", ["git add a new", "git mv b c", "git rm -q b"])
def test_undone_text_that_is_still_staged_is_named(daemon, run, workspace, command):
    before = state(workspace)
    run(edit("a", "one", "ONE"), write("new", "x"), command)
    report = daemon.say("/undo")
    assert "next commit would still change" in report
    follow(report, workspace)
    assert state(workspace) == before


def test_what_the_user_had_staged_is_not_reported(daemon, run, workspace):
    git(workspace, "add", "mine")
    save(workspace, {"mine": "mine, and still more\n"})
    before = state(workspace)
    run(edit("mine", "still", "yet"))
    assert daemon.say("/undo").startswith("Undid") and state(workspace) == before


def test_a_repository_inside_the_workspace_is_followed_too(daemon, run, workspace, tmp_path):
    git(workspace, "clone", "-q", str(tmp_path / "remote"), "the lib")
    before = state(workspace / "the lib")
    run("git -C 'the lib' checkout -q HEAD~")
    report = daemon.say("/undo")
    assert git(workspace / "the lib", "status", "--porcelain") == ""
    follow(report, workspace)
    assert state(workspace / "the lib") == before


def test_a_session_in_a_subfolder_gets_advice_that_works_there(daemon, spawn, model, workspace):
    commit(workspace, {"sub/x": "x\n"})
    before = state(workspace)
    inner = spawn(opening={"cwd": str(workspace / "sub")})
    model.replies(edit("x", "x", "y"), write("n", "n"))
    inner.prompt()
    git(workspace, "add", "-A")
    follow(inner.say("/undo"), workspace / "sub")
    assert state(workspace) == before


def test_a_tracked_file_is_covered_although_it_matches_an_ignore_rule(daemon, run, workspace):
    commit(workspace, {"build/kept.env": "old\n"})
    commit(workspace, {".gitignore": "build/\n"})
    run("echo new > build/kept.env; echo x > build/output")
    assert "Restored: build/kept.env" in daemon.say("/undo")
    assert (workspace / "build/kept.env").read_text() == "old\n"
    assert (workspace / "build/output").exists()


@pytest.mark.parametrize(
    "calls",
    [
        ["git pull -q origin main", edit("b", "theirs", "THEIRS")],
        [edit("a", "one", "ONE"), "git commit -qm Edit a", "git merge -q --no-edit feature"],
        ["git pull -q origin main", edit("b", "theirs", "THEIRS"), "git commit -qm Edit b"],
        ["echo x > made; echo y > b; git merge -q feature"],
    ],
)
def test_the_advice_works_after_the_undo_has_rewritten_files(daemon, run, workspace, calls):
    before = state(workspace)
    run(*calls)
    follow(daemon.say("/undo"), workspace)
    assert state(workspace) == before


def test_the_advice_carries_uncommitted_work_in_a_file_that_git_changed(daemon, run, workspace):
    save(workspace, {"a": LINES.replace("one", "dirty")})
    before = state(workspace)
    run("git merge -q --autostash feature")
    follow(daemon.say("/undo"), workspace)
    assert state(workspace) == before


def test_no_advice_names_a_deleted_branch_or_hides_a_push(daemon, run, workspace):
    run("git switch -q feature && git branch -qD main")
    assert "`git reflog`" in daemon.say("/undo")
    run("git commit -qm Edit mine && git push -q origin feature")
    assert "has been pushed" in daemon.say("/undo")


@pytest.mark.parametrize("how", ["--soft", "--mixed"])
def test_a_reset_that_checks_nothing_out_keeps_the_users_lines(daemon, run, workspace, how):
    commit(workspace, {"a": LINES.replace("one", "committed")})
    run(f"git reset -q {how} HEAD~ && sed -i s/two/TWO/ a")
    daemon.say("/undo")
    assert (workspace / "a").read_text() == LINES.replace("one", "committed")


def test_what_a_command_changed_beside_a_failed_merge_is_undone(daemon, run, workspace):
    commit(workspace, {"a": LINES.replace("two", "main")})
    run("echo x > made; echo y > b; git merge feature")
    assert "Restored: b" in daemon.say("/undo") and not (workspace / "made").exists()


def test_text_that_a_command_replaced_with_a_stash_can_be_recovered(daemon, run, workspace):
    git(workspace, "stash")
    save(workspace, {"mine": "newer work\n"})
    run("git checkout -q -- mine && git stash pop -q")
    folder = re.search(r"That text is kept for 90 days in `(.*?)`", daemon.say("/undo"))[1]
    assert (workspace / folder / "mine").read_text() == "newer work\n"


def test_rejecting_all_leaves_the_work_of_a_dropped_stash(daemon, run, workspace):
    save(workspace, {"notes": "untracked\n"})
    before = state(workspace)
    git(workspace, "stash", "-u")
    run("git stash apply -q"), run("git stash drop -q")
    daemon.ask("review/resolve", verdict="reject")
    assert state(workspace) == before


@pytest.mark.parametrize("command", ["clone -q . made", "worktree add -q made feature"])
def test_a_new_repository_stays_whole_and_is_named(daemon, run, workspace, command):
    run(f"git {command}")
    assert daemon.ask("review/list")["hunks"] == [] and "made/.git" in daemon.say("/undo")
    assert git(workspace / "made", "status", "--porcelain") == ""


def test_a_redo_waits_for_the_branch_of_its_undo(daemon, run, workspace):
    git(workspace, "switch", "-q", "feature")
    run(edit("a", "one", "ONE"))
    daemon.say("/undo"), git(workspace, "switch", "-q", "main")
    assert "Switch to it" in daemon.say("/redo")
    git(workspace, "switch", "-q", "feature")
    assert "Restored: a" in daemon.say("/redo")
