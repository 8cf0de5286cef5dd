import itertools
import runpy

import pytest

from marline.workspace.changes.hunks import HunkedFile
from tests.support.editor import span
from tests.support.model_server import Hold, call, edit, say, shell, write
from tests.support.programs import PATIENCE, ROOT, until
from tests.support.rpc import Refused

TEXT = "one\n-\ntwo\n-\nthree\n"
UPPER = edit("a", "one", "ONE") + edit("a", "two\n", "") + edit("a", "three", "THREE\nFOUR")


def shown(review):
    return [(h["startLine"], h["endLine"], h["oldText"], h["newText"]) for h in review["hunks"]]


@pytest.fixture
def daemon(plugin, workspace):
    (workspace / "a").write_text(TEXT)
    return plugin()


def test_hunks_follow_typing_and_are_settled_while_the_turn_runs(daemon, model):
    (editor := daemon.editor).open("a")
    model.replies(UPPER, [hold := Hold(), *call("glob", pattern="x")])
    turn = daemon.begin()
    assert hold.reached.wait(PATIENCE)
    editor.type("a", "typed\n" + editor["a"])
    hunks = [(1, 2, "one\n", "ONE\n"), (3, 3, "two\n", ""), (4, 6, "three\n", "THREE\nFOUR\n")]
    until(lambda: hunks in map(shown, daemon.received("_marline/review/changed")))
    first, second, third = (hunk["id"] for hunk in daemon.ask("review/list")["hunks"])
    daemon.ask("review/resolve", verdict="reject", hunkId=second)
    assert shown(daemon.ask("review/resolve", verdict="keep", hunkId=first)) == [
        (5, 7, *hunks[2][2:])
    ]
    editor.type("a", editor["a"].replace("FOUR", "FOUR!"))
    assert not daemon.ask("review/resolve", verdict="reject", hunkId=third)["hunks"]
    assert editor["a"] == "typed\nONE\n-\ntwo\n-\nthree\nFOUR!\n"
    with pytest.raises(Refused, match="no longer open"):
        daemon.ask("review/resolve", verdict="reject", hunkId=first)
    hold.released.set()
    daemon.result(turn)
    told = model.last.results[-1]
    assert told.count("rejected your change to a") == 2 and "-two\n" in told and "+THREE" in told


@pytest.mark.parametrize("is_open", [False, True])
def test_a_rejection_is_told_once_and_survives_an_overwrite(daemon, model, workspace, is_open):
    if is_open:
        daemon.editor.open("a")
    model.replies(call("read_file", path="a"), edit("a", "one", "ONE") + write("new", "x\n"))
    daemon.prompt()
    daemon.ask("review/resolve", verdict="reject")
    model.replies(write("a", "ONE\n-\ntwo\n-\n3\n"))
    daemon.prompt()
    assert model.last.text.count("The user rejected") == 2
    assert "Since you read" not in model.requests[-2].text
    text = daemon.editor["a"] if is_open else (workspace / "a").read_text()
    assert text == "one\n-\ntwo\n-\n3\n"


def test_a_file_or_a_turn_is_rejected_after_a_restart(daemon, plugin, model, workspace):
    (workspace / "gone").write_bytes(data := b"caf\xe9\r\n")
    (workspace / "gone").chmod(0o700)
    model.replies(UPPER + write("new/b", "b\n") + call("delete_file", path="gone"), say("."))
    model.replies(edit("a", "ONE", "uno") + write("c", "c\n"), shell("echo d > d"))
    daemon.prompt(), daemon.prompt()
    daemon.kill()
    daemon = plugin(daemon.session)
    first, _ = (turn["id"] for turn in daemon.ask("turns")["turns"])
    daemon.ask("review/resolve", verdict="keep", uri=(workspace / "c").as_uri())
    left = daemon.ask("review/resolve", verdict="reject", turnId=first)
    assert sorted(shown(left), reverse=True) == [(0, 1, "one\n", "uno\n"), (0, 1, "", "d\n")]
    assert ((workspace / "gone").read_bytes(), (workspace / "gone").stat().st_mode & 0o777) == (
        data,
        0o700,
    )
    daemon.ask("review/resolve", verdict="reject")
    assert sorted(f.name for f in workspace.iterdir()) == ["a", "c", "gone"]
    assert (workspace / "a").read_text() == TEXT
    daemon.kill()
    plugin(daemon.session).prompt()
    assert "rejected your change to gone" in model.last.messages[-1]["content"]


def test_undo_after_a_rejection_and_redo_bring_the_right_hunks(daemon, model, workspace):
    model.replies(UPPER)
    daemon.prompt()
    first = daemon.ask("review/list")["hunks"][0]["id"]
    left = shown(daemon.ask("review/resolve", verdict="reject", hunkId=first))
    assert not daemon.ask("rewind")["conflicts"] and (workspace / "a").read_text() == TEXT
    assert not daemon.ask("review/list")["hunks"]
    daemon.ask("redo")
    assert shown(daemon.ask("review/list")) == left


@pytest.mark.parametrize("order", [*itertools.permutations(["t1", "t2", "t3"])])
def test_turns_that_lie_over_each_other_are_rejected_in_any_order(order):
    weave = HunkedFile()
    weave.follow("x = 0\nrest\n")
    for number in (1, 2, 3):
        weave.add(f"x = {number}\nrest\n", f"t{number}")
    for count, turn in enumerate(order, 1):
        weave.reject([key for key, its in weave.turns.items() if its == turn])
        assert weave.text == f"x = {max(order[count:], default='t0')[1]}\nrest\n"
    assert not weave.turns


def test_the_editors_own_undo_closes_hunks_and_its_redo_opens_them(daemon, model):
    daemon.editor.open("a")
    model.replies(UPPER)
    daemon.prompt()
    edited = daemon.editor["a"]
    daemon.editor.type("a", TEXT)
    assert not daemon.ask("review/list")["hunks"]
    daemon.editor.type("a", edited)
    assert len(daemon.ask("review/list")["hunks"]) == 3


def test_a_plain_editor_reviews_by_lenses_and_code_actions(open_editor, model):
    (editor := open_editor(mode="edit")).open("a", TEXT)
    model.replies(UPPER)
    editor.prompt()
    until(lambda: editor.rpc.received("workspace/codeLens/refresh"))
    lenses = editor.lenses("a")
    assert [(lens["range"]["start"]["line"], lens["command"]["title"]) for lens in lenses[::2]] == [
        *[(0, "Keep +1 -1"), (2, "Keep +0 -1"), (3, "Keep +2 -1")]
    ]
    editor.run(lenses[0]["command"])
    editor.run(editor.actions("a", span(4))["reject the change at line 4"])
    assert editor["a"] == "ONE\n-\n-\nthree\n"
    editor.run(editor.actions("a", span(0))["reject all changes of that turn"])
    assert (editor["a"], editor.lenses("a")) == ("ONE\n-\ntwo\n-\nthree\n", [])


def test_actions_on_a_file_or_a_turn_are_those_of_the_session_at_the_cursor(open_editor, model):
    (editor := open_editor(mode="edit")).open("a", TEXT)
    for word in ("one", "three"):
        model.replies(edit("a", word, word.upper()))
        editor.prompt()
    assert "keep all changes of that session to this file" in editor.actions("a", span(0))
    editor.run(editor.actions("a", span(0))["reject all changes of that turn"])
    assert editor["a"] == TEXT.replace("three", "THREE")
    assert "keep all changes to this file" in editor.actions("a", span(0))


def test_the_generated_types_and_reference_are_current_and_all_is_offered(daemon):
    for path, text in runpy.run_path(ROOT / "editors/generate_types.py")["generated"]().items():
        assert path.read_text() == text, "run ./dev types"
    offered = daemon.initialized["agentCapabilities"]["_meta"]["marline"]
    assert offered.pop("version") == 4
    assert len(offered) == 15
    assert all(offered.values())


@pytest.mark.parametrize("data", [b"caf\xe9\n", b"a\r\nb\r\n", b"\xef\xbb\xbfa"])
def test_a_rejection_gives_the_very_bytes_back(daemon, model, workspace, data):
    (workspace / "a").write_bytes(data)
    model.replies(call("read_file", path="a"), write("a", "x"))
    daemon.prompt()
    daemon.ask("review/resolve", verdict="reject")
    assert (workspace / "a").read_bytes() == data


def test_typing_over_the_lines_around_a_removal_does_not_lose_it():
    weave = HunkedFile()
    weave.follow("a\nold\n")
    weave.add("a\nb\nnew\n", "turn")
    weave.follow("A\nB\nnew\n")
    weave.reject(list(weave.turns))
    assert weave.text == "A\nB\nold\n"


@pytest.mark.parametrize("top", ["old\n", "new\n"])  # With a second change, diffs lean upwards.
@pytest.mark.parametrize("place", [1, 2])
def test_a_hunk_is_a_whole_function_and_its_rejection_spares_the_users(top, place):
    one, two, agents, users = (f"/**\n * {name}\n */\n{name} {{\n}}\n\n" for name in "abcd")
    weave = HunkedFile()
    weave.follow("old\n" + one + two)
    weave.add(top + "".join(functions := [one, agents, two]), "turn")
    assert weave.hunks()[-1].new_text == agents
    functions.insert(place, users)
    weave.follow(top + "".join(functions))
    assert weave.without(weave.turns).text == "old\n" + one + users + two


def test_a_verdict_right_after_a_reload_is_announced(plugin, model):
    daemon = plugin()
    model.replies(write("a", "new\n"))
    daemon.prompt()
    until(lambda: daemon.received("_marline/review/changed"))
    daemon.load(daemon.session)
    daemon.ask("review/resolve", verdict="keep")
    assert until(lambda: not daemon.received("_marline/review/changed")[-1]["hunks"])
