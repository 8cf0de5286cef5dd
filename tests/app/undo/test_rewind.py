import os
import shutil
import subprocess
import time

import pytest

from tests.support.model_server import after, call, edit, read, say, shell, write
from tests.support.programs import pid_in
from tests.support.rpc import Refused


def tree(folder):
    def state(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.read_bytes(), bool(path.stat().st_mode & 0o100)

    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {str(path.relative_to(folder)): state(path) for path in paths}


@pytest.fixture
def daemon(plugin, workspace):
    (workspace / "a").write_text("one\n-\ntwo\n")
    daemon = plugin(lsp=False)
    daemon.set_mode("auto")
    return daemon


def test_undo_and_redo_cover_tools_and_commands_and_survive_a_kill(
    daemon, plugin, model, workspace
):
    for name in (
        "d/x",
        "d/y",
        "e/z",
        "becomes-a-folder",
        "odd\n\udcff",
        "inner/.git/HEAD",
        "inner/f",
    ):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(b"\0\xff\r\n" + os.fsencode(name))
    (workspace / ".gitattributes").write_text("* text=auto eol=crlf\n")
    (workspace / "link").symlink_to("a")
    daemon.prompt("Earlier.")
    before = tree(workspace)
    tools = edit("a", "one", "ONE") + write("n/new", "x") + call("delete_file", path="d/x")
    script = (
        "sed -i s/two/TWO/ a; chmod +x a; rm -r d odd* becomes-a-folder; echo f > d; ln -sf d link;"
        "mkdir becomes-a-folder; mv moved/z becomes-a-folder/; echo more >> inner/f"
    )
    model.replies(tools + call("move_file", source="e", destination="moved"), shell(script))
    model.replies(call("task", description="d", prompt="p"), edit("a", "-", "child"))
    daemon.prompt("Change all.")
    changed = tree(workspace)
    assert changed["a"] == (b"ONE\nchild\nTWO\n", True)
    for _ in range(2):
        daemon.kill()
        daemon = plugin(daemon.session, lsp=False)
        said = daemon.say("/undo")
        assert tree(workspace) == before and not (workspace / "n").exists()
        assert "while a command ran: a, becomes-a-folder" in said and "clashes" not in said
        daemon.kill()
        daemon = plugin(daemon.session, lsp=False)
        assert "Change all." not in daemon.text("user_message_chunk")
        assert "Redid" in daemon.say("/redo") and tree(workspace) == changed
    daemon.prompt()
    assert "Change all." in model.last.text


def test_the_undone_turn_leaves_the_context_and_a_new_one_ends_redo(daemon, model):
    assert "nothing to undo" in daemon.say("/undo")
    for text in ("First.", "Second tide.", "/compact", "Third.", "/undo", "/undo"):
        daemon.prompt(text)
    model.replies(call("recall", query="tide"))
    daemon.prompt("Fourth.")
    assert model.last.prompts == [
        "First.",
        "Fourth.",
    ]
    assert "Nothing" in model.last.results[0] and "nothing to redo" in daemon.say("/redo")
    assert [params["redo"] for params in daemon.received("_marline/rewound")] == [False, False]


def test_what_others_saved_between_calls_or_since_is_never_undone(daemon, model, workspace):
    file, other = workspace / "a", workspace / "mine"

    def save():
        file.write_text("between\n" + file.read_text())
        other.write_text("mine")

    model.replies(
        edit("a", "one", "ONE") + write("b", "b\n") + write("c", "x = 1\n"), shell("touch d")
    )
    model.replies(after(save, shell("sed -i s/two/TWO/ a; sed -i s/1/2/ c")))
    daemon.prompt()
    file.write_text(file.read_text() + "since\n")
    (workspace / "b").write_text("b\nmine\n")
    (workspace / "c").write_text("x = 3\n")
    before = tree(workspace)
    assert "clashes was left as it is: b, c" in daemon.say("/undo")
    texts = {name: data.decode() for name, (data, _) in tree(workspace).items()}
    assert texts == {
        "a": "between\none\n-\ntwo\nsince\n",
        "b": "b\nmine\n",
        "c": "x = 3\n",
        "mine": "mine",
    }
    daemon.say("/redo")
    assert tree(workspace) == before


def test_what_the_editor_or_another_session_saves_during_a_command_is_not_the_commands(
    plugin, model, workspace, tmp_path
):
    (workspace / "a").write_text("old\n")
    daemon = plugin()
    daemon.editor.open("a", "typed\n")
    model.replies(
        shell("touch made; echo $$ > ../pid; until [ -e ../end ]; do sleep 0.02; done"),
        write("other", "x"),
    )
    first, turn = daemon.session, daemon.begin()
    pid_in(tmp_path / "pid")
    daemon.editor.save("a")
    daemon.new_session()
    daemon.prompt()
    (tmp_path / "end").touch()
    daemon.result(turn)
    daemon.session = first
    daemon.say("/undo")
    assert sorted(tree(workspace)) == ["a", "other"] and (workspace / "a").read_text() == "typed\n"


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_command_that_is_cut_short(daemon, plugin, model, workspace, tmp_path, ending):
    model.replies(shell("rm a; echo $$ > ../pid; sleep 600"))
    turn = daemon.begin()
    pid_in(tmp_path / "pid")
    getattr(daemon, ending)()
    if ending == "cancel":
        daemon.result(turn)
        assert "while a command ran: a" in daemon.say("/undo") and (workspace / "a").exists()
    else:
        assert "not on record" in plugin(daemon.session, lsp=False).say("/undo")


def test_the_users_repository_is_not_touched(daemon, model, workspace):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words],
            cwd=workspace,
            check=True,
            capture_output=True,
        )

    git("init"), git("add", "a"), git("commit", "-m", "a")
    (workspace / "staged").write_text("x")
    git("add", "staged")
    before = tree(workspace)
    model.replies(shell("rm a staged; touch new"))
    daemon.prompt()
    daemon.say("/undo")
    assert tree(workspace) == before


def test_what_is_not_covered_is_named_and_never_destroyed(daemon, model, workspace, configure):
    configure("[limits]\nsnapshot_file_bytes = 100")
    (workspace / ".gitignore").write_text("private*\n")
    for name, size in (("huge", 200), ("shrinks", 200), ("private1", 1), ("private2", 2)):
        (workspace / name).write_text("x" * size)
    time.sleep(0.05)  # a file counts as new within a tick of the disk's clock
    script = "echo >> huge; echo > shrinks; rm .gitignore; echo >> private1;"
    script += "mv private2 moved; echo >> moved; seq 99 >> a"
    model.replies(shell(script))
    daemon.prompt()
    left = daemon.say("/undo").partition("Not covered")[2]
    assert all(
        name in left and (workspace / name).exists()
        for name in ("huge", "shrinks", "private1", "moved", "a")
    )
    assert (workspace / ".gitignore").exists()


def test_a_subfolder_follows_its_repositorys_ignore_rules(spawn, model, workspace, home):
    (workspace / ".git").mkdir()
    (workspace / ".gitignore").write_text("*.log\n")
    (workspace / "sub").mkdir()
    daemon = spawn(opening={"cwd": str(workspace / "sub")})
    model.replies(shell("touch a.log b"))
    daemon.prompt()
    daemon.say("/undo")
    assert list(tree(workspace / "sub")) == ["a.log"]


def test_without_git_edits_are_still_undone_and_the_user_is_told(
    spawn, model, workspace, env, tmp_path
):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    env["PATH"] = str(tmp_path / "bin")
    model.replies(write("a", "x"), shell("echo > b"))
    daemon = spawn()
    assert "git is not installed" in daemon.say("Go.") and "git is not installed" in daemon.say(
        "/undo"
    )
    assert list(tree(workspace)) == ["b"]


def test_nothing_is_copied_for_a_turn_that_only_reads(daemon, model, home):
    model.replies(read("a"), shell("cat a"))
    daemon.prompt()
    assert not (home / "snapshots").exists() and not (home / "checkpoints").exists()


def test_storage_is_bounded_and_goes_with_the_session(plugin, model, workspace, configure, home):
    configure("[limits]\ncheckpoint_bytes = 30_000")
    daemon = plugin(lsp=False)
    for number in range(6):
        model.replies(write(f"f{number}", os.urandom(10_000).hex()), say("."))
        daemon.prompt()
    assert [bool(turn["uris"]) for turn in daemon.ask("turns")["turns"]] == [False] * 4 + [True] * 2
    report = daemon.ask("rewind", turnId=daemon.ask("turns")["turns"][3]["id"])
    assert "dropped to save room" in report["text"] and len(tree(workspace)) == 4
    daemon.call("session/delete", sessionId=daemon.session)
    assert not list((home / "checkpoints").iterdir())


@pytest.mark.parametrize(("files", "conversation"), [(True, False), (False, True), (True, True)])
def test_a_rewind_to_any_prompt_of_files_conversation_or_both(
    daemon, model, workspace, files, conversation
):
    for number in range(3):
        model.replies(write(f"f{number}", "x"), say("."))
        daemon.prompt(f"Turn {number}")
    turns = daemon.ask("turns")
    assert turns["canRedo"] is False
    assert turns["turns"][1]["uris"] == [(workspace / "f1").as_uri()]
    report = daemon.ask(
        "rewind", turnId=turns["turns"][1]["id"], files=files, conversation=conversation
    )
    assert (
        len(report["restored"]) == 2 * files == 4 - len(tree(workspace))
        and daemon.ask("turns")["canRedo"]
    )
    daemon.prompt()
    assert "Turn 0" in model.last.text and ("Turn 1" in model.last.text) != conversation
    assert ("f1, f2" in model.last.messages[-1]["content"]) == (files != conversation)
    with pytest.raises(Refused, match="no turn"):
        daemon.ask("rewind", turnId="none")


def test_undo_goes_through_open_buffers_and_saves_only_what_was_saved(plugin, model, workspace):
    daemon = plugin()
    for name in "ab":
        (workspace / name).write_text("old\n-\n")
        daemon.editor.open(name)
    model.replies(edit("a", "old", "new") + edit("b", "old", "new"), shell("true"))
    daemon.prompt()
    daemon.editor.type("b", "new\n-\ntyped\n")
    daemon.say("/undo")
    assert (daemon.editor["a"], daemon.editor["b"]) == ("old\n-\n", "old\n-\ntyped\n")
    assert [(workspace / name).read_text() for name in "ab"] == ["old\n-\n", "new\n-\n"]


@pytest.mark.parametrize(
    ("first", "name"),
    [
        (shell("sed -i s/one/ONE/ a"), "a"),
        (write("b", "two\n"), "b"),
        (call("move_file", source="a", destination="b"), "b"),
    ],
)
def test_a_file_that_was_changed_in_two_ways_and_then_opened(plugin, model, workspace, first, name):
    (workspace / "a").write_text("one\n-\ntwo\n")
    before, daemon = tree(workspace), plugin()
    model.replies(first, edit(name, "two", "TWO"))
    daemon.prompt()
    changed = tree(workspace)
    daemon.editor.open(name)
    assert "clashes" not in daemon.say("/undo") and tree(workspace) == before
    assert daemon.received("_marline/reload")
    assert "clashes" not in daemon.say("/redo") and tree(workspace) == changed


def test_a_line_that_the_user_brought_back_and_changed_is_not_doubled(daemon, model, workspace):
    (workspace / "a").write_text("top\nlimit = 1\nend\n")
    model.replies(edit("a", "limit = 1\n", ""))
    daemon.prompt()
    (workspace / "a").write_text(text := "top\nlimit = 5\nend\n")
    assert "clashes" in daemon.say("/undo") and (workspace / "a").read_text() == text


def test_a_private_file_comes_back_private(daemon, model, workspace):
    (workspace / "a").chmod(0o600)
    model.replies(shell("rm a"))
    daemon.prompt()
    daemon.say("/undo")
    assert (workspace / "a").stat().st_mode & 0o777 == 0o600


def test_an_undo_takes_the_files_of_later_turns_that_are_only_forgotten(daemon, model, workspace):
    model.replies(write("b", "x"), say("."), write("c", "x"))
    daemon.prompt(), daemon.prompt()
    daemon.ask("rewind", files=False)
    assert "Removed: b, c" in daemon.say("/undo")


def test_a_refused_undo_names_the_cause(plugin, model):
    (daemon := plugin()).editor.open("a", "old\n")
    model.replies(edit("a", "old", "new"))
    daemon.prompt()
    daemon.editor.rpc.serves["workspace/applyEdit"] = lambda _: {
        "applied": False,
        "failureReason": "Locked",
    }
    assert "a was not restored: The editor refused the edit (Locked)" in daemon.say("/undo")


@pytest.mark.parametrize(("source", "moved"), [("d/x", "y"), ("d", "e")])
def test_an_undone_move_is_no_news_to_the_model(daemon, run, model, workspace, source, moved):
    run(write("d/x", "x\n"))
    run(call("move_file", source=source, destination=moved))
    daemon.prompt("/undo")
    daemon.prompt()
    assert (workspace / "d/x").exists()
    assert "Since you read" not in model.last.text


@pytest.mark.parametrize("commands", [["/undo"], ["/undo", "/redo"]])
def test_a_rejection_is_still_told_if_its_prompt_is_undone(daemon, run, model, commands):
    run(edit("a", "one", "ONE"))
    daemon.ask("review/resolve", verdict="reject")
    for prompt in ["Next.", *commands, "Again."]:
        daemon.prompt(prompt)
    assert model.last.text.count("The user rejected your change to a") == 1
