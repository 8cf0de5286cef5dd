"""What the extension gives a plugin for a working day: symbols, moves, retries and mentions."""

import re

import pytest

from tests.support.daemon import choose
from tests.support.git import commit
from tests.support.model_server import CUT, Hold, call, edit, read, say, shell
from tests.support.programs import PATIENCE

SYMBOL = "_marline/symbol"


def spans_of(word, *files, new_text=None):
    """Answer as a language server would, in UTF-16."""
    return [
        {
            "uri": file.as_uri(),
            "start": {
                "line": n,
                "character": (at := len(line[: m.start()].encode("utf-16-le")) // 2),
            },
            "end": {"line": n, "character": at + len(word)},
            "newText": new_text,
        }
        for file in files
        for n, line in enumerate(file.read_text("utf-8-sig").split("\n"))
        for m in re.finditer(rf"\b{word}\b", line)
    ]


@pytest.fixture
def code(workspace):
    (workspace / "a.py").write_bytes(
        '\ufeffdef add(): ...\r\nx = "😀", add()\r\naddition = 1\r\n'.encode()
    )
    (workspace / "b.py").write_text("# add()\n\nadd()")
    return workspace / "a.py", workspace / "b.py"


def symbol(action, line=2, **more):
    return call("symbol", action=action, path="a.py", line=line, name="add", **more)


def test_symbols_are_found_by_a_line_and_a_name(plugin, daemon, model, code):
    daemon.prompt()
    assert "symbol" not in model.last.tool_names
    daemon = plugin(symbols=True)
    answers = [{"status": "ok", "spans": spans_of("add", code[0])}, {"status": "starting"}]
    daemon.serves[SYMBOL] = lambda _: answers.pop(0) if answers else {"status": "no_server"}
    model.replies(symbol("references"), *[symbol("definition")] * 2, symbol("definition", line=3))
    daemon.prompt()
    found, starting, missing, misplaced = model.last.results
    assert daemon.received(SYMBOL)[0]["position"] == {"line": 1, "character": 10}
    assert found == 'a.py:1: def add(): ...\na.py:2: x = "😀", add()'
    assert "still starting" in starting
    assert "No language server" in missing
    assert "It is on line 1, 2." in misplaced


def test_a_rename_passes_the_gate_the_review_and_undo(plugin, model, code):
    before, daemon = [file.read_bytes() for file in code], plugin(symbols=True)
    spans = spans_of("add", *code, new_text="plus")
    del spans[2]  # A server leaves the comment alone.
    daemon.serves[SYMBOL] = lambda _: {"status": "ok", "spans": spans}
    daemon.set_mode("ask")
    daemon.serves["session/request_permission"] = choose("reject_once")
    model.replies(symbol("rename", new_name="plus"))
    daemon.prompt()
    shown = daemon.questions[0]["toolCall"]["content"]
    assert [each["path"] for each in shown if each["type"] == "diff"] == list(map(str, code))
    daemon.set_mode("edit")
    daemon.prompt("/permissions deny edit(b.py)")
    model.replies(symbol("rename", new_name="plus"))
    daemon.prompt()
    assert [file.read_bytes() for file in code] == before
    daemon.prompt("/permissions revoke all")
    model.replies(symbol("rename", new_name="plus"))
    daemon.prompt()
    assert code[0].read_bytes() == before[0].replace(b"add(", b"plus(")
    assert code[1].read_text() == "# add()\n\nplus()"
    assert model.last.results[-1].startswith("The rename changed 3 lines.\nEdited a.py")
    assert len({hunk["uri"] for hunk in daemon.ask("review/list")["hunks"]}) == 2
    daemon.prompt("/undo")
    assert [file.read_bytes() for file in code] == before


def test_a_rename_from_an_outdated_text_changes_nothing(plugin, model, code):
    daemon, spans = plugin(symbols=True), spans_of("add", *code, new_text="plus")
    code[1].write_text("print()\n\nprint()")
    daemon.serves[SYMBOL] = lambda _: {"status": "ok", "spans": spans}
    model.replies(symbol("rename", new_name="plus"))
    daemon.prompt()
    assert "out of date" in model.last.results[0]
    assert b"plus" not in code[0].read_bytes()


def test_a_file_that_no_server_has_checked_is_not_called_clean(plugin, model, code):
    daemon = plugin(diagnostics=True)
    daemon.notify("_marline/diagnostics", uri=code[0].as_uri(), diagnostics=[])
    model.replies(*(call("diagnostics", path=path) for path in ("a.py", "b.py", ".")))
    daemon.prompt()
    clean, unchecked, folder = model.last.results
    assert clean == "The editor reports no problems."
    assert unchecked.startswith("No language server has checked b.py")
    assert "has checked only a.py" in folder


@pytest.mark.parametrize(
    ("calls", "place"),
    [
        (call("move_file", source="src", destination="lib"), "lib/a.py"),
        (shell("mv src/a.py b.py"), "b.py"),
        (shell("cp src/a.py b.py && mv src lib"), "lib/a.py"),
        (call("delete_file", path="src/a.py"), None),
        (shell("rm -r src"), None),
    ],
)
def test_the_editor_is_told_where_a_file_went(plugin, model, workspace, calls, place):
    (workspace / "src").mkdir()
    (workspace / "src/a.py").write_text("x = 1\n")
    daemon = plugin(moves=True)
    daemon.editor.open("src/a.py")
    model.replies(calls)
    daemon.prompt()
    old, new = daemon.editor.uri("src/a.py"), place and daemon.editor.uri(place)
    assert [(m["uri"], m.get("newUri")) for m in daemon.received("_marline/moved")] == [(old, new)]
    if place:
        daemon.editor.close("src/a.py")
        daemon.editor.open(place)
        daemon.prompt("/undo")
        assert daemon.received("_marline/moved")[-1].items() >= {"uri": new, "newUri": old}.items()


def test_a_retry_names_what_is_void(plugin, model):
    daemon = plugin(retries=True)
    model.replies([*say("Half"), *read("a"), CUT], say("Whole."))
    daemon.prompt()
    [retry] = daemon.received("_marline/retry")
    half, whole = dict.fromkeys(u["messageId"] for u in daemon.updates("agent_message_chunk"))
    assert half in retry["voidIds"]
    assert whole not in retry["voidIds"]
    assert "Trying again" in retry["text"]
    assert "Error" not in retry["text"]
    assert daemon.text() == "HalfWhole."


def test_mentions_are_attached(plugin, model, workspace):
    for name, text in (("notes.txt", "one\ntwo\nthree\n"), ("b.txt", "old\n"), (".env", "KEY=1")):
        (workspace / name).write_text(text)
    commit(workspace, {})
    (workspace / "b.txt").write_text("changed\n")
    daemon = plugin(mentions=True, diagnostics=True)
    daemon.editor.open("b.txt", "unsaved\n")
    daemon.editor.open(".env")
    problem = {"line": 0, "message": "Misspelt."}
    daemon.notify("_marline/diagnostics", uri=daemon.editor.uri("b.txt"), diagnostics=[problem])
    for prompt, has, lacks in (
        ("See @notes.txt:2, please.", "two", "three"),
        ('("@notes.txt"),@b.txt\'s', "three", "KEY"),
        ("```\ncurl -d @notes.txt\n```\n@b.txt", "unsaved", "three"),
        ("@buffers", "unsaved", "KEY"),
        ("Is @diff right?", "+changed", "three"),
        ("Fix @problems.", "b.txt:1: error: Misspelt.", "three"),
    ):
        daemon.prompt(prompt)
        assert has in model.last.messages[-1]["content"]
        assert lacks not in model.last.messages[-1]["content"]


def test_a_mention_that_the_client_has_attached_is_left_alone(plugin, model, workspace):
    (file := workspace / "my notes.txt").write_text("one\ntwo\n")
    daemon = plugin(mentions=True)
    own = {"type": "resource", "resource": {"uri": f"{file.as_uri()}#L2-2", "text": "two"}}
    text = {"type": "text", "text": 'See @"my notes.txt"#L2-2.'}
    daemon.call("session/prompt", sessionId=daemon.session, prompt=[text, own])
    assert model.last.messages[-1]["content"].count("[attached") == 1


def test_a_prompt_that_is_sent_again_gets_the_present_text(plugin, model, workspace):
    (file := workspace / "notes.txt").write_text("present\n")
    earlier = {"type": "resource", "resource": {"uri": file.as_uri(), "text": "stale"}}
    plugin(mentions=True).prompt([{"type": "text", "text": "See @notes.txt"}, earlier])
    assert "present" in (sent := model.last.messages[-1]["content"]) and "stale" not in sent


def test_a_file_that_is_no_longer_checked_is_not_called_clean(plugin, model, workspace):
    (file := workspace / "a.py").write_text("broken(\n")
    daemon = plugin(diagnostics=True)
    for is_checked in (True, False):
        report = {"uri": file.as_uri(), "diagnostics": [], "isChecked": is_checked}
        daemon.notify("_marline/diagnostics", **report)
        model.replies(call("diagnostics", path="a.py"))
        daemon.prompt()
        assert ("no problems" in model.last.results[-1]) == is_checked


def test_an_inline_edit_has_the_user_s_title_and_stays_out_of_the_list(daemon, model, workspace):
    (workspace / "a.py").write_text("x = 1\n")
    daemon.prompt("A chat.")
    opened = daemon.new_session(_meta={"marline": {"inline": True}})
    model.replies(edit("a.py", "1", "2"))
    daemon.prompt("Make it two")
    assert opened["modes"]["currentModeId"] == "edit"
    assert "in place" in model.last.text
    assert daemon.updates("session_info_update")[-1]["title"] == "Make it two"
    assert [info["title"] for info in daemon.call("session/list")["sessions"]] == ["A chat."]


def test_a_review_s_findings_have_places(plugin, model, workspace):
    (workspace / "pkg").mkdir()
    (file := workspace / "pkg/__init__.py").write_text("a\n")
    commit(workspace, {})
    file.write_text("a\nb\nc\n")
    daemon = plugin(findings=True)
    review = """Two faults.

1. **`pkg/__init__.py:2`** — `b` is not defined.
   Import it.
2. The name at pkg/__init__.py:3-4 is unused.
3. `gone.py:1`: no such file."""
    model.replies(say(review))
    daemon.prompt("/review")
    [reviewed] = daemon.received("_marline/findings")
    assert [(found["uri"], found["line"], found["message"]) for found in reviewed["findings"]] == [
        (file.as_uri(), 1, "b is not defined. Import it."),
        (file.as_uri(), 2, "The name at pkg/__init__.py:3-4 is unused."),
    ]


def test_the_usage_is_answered_during_a_turn(plugin, model):
    daemon = plugin(hints=True)
    model.replies([hold := Hold(), *say("Done.")])
    turn = daemon.begin()
    assert hold.reached.wait(PATIENCE)
    text = daemon.ask("usage")["text"]
    hold.released.set()
    daemon.result(turn)
    assert "of the window" in text
    assert "| | cost | input | output |" in text


def test_a_replay_has_the_check_and_an_undo_of_only_the_files(plugin, env, model, workspace):
    env["MARLINE_CHECK"] = "true"
    (workspace / "__init__.py").write_text("x = 1\n")
    daemon = plugin(turns=True)
    model.replies(edit("__init__.py", "1", "2"))
    daemon.prompt("Make it two")
    assert "Restored: `__init__.py`" in daemon.ask("rewind", conversation=False)["text"]
    daemon.load(daemon.session)
    assert [ended["check"] for ended in daemon.received("_marline/turn/ended")] == ["passed"] * 2
    assert "Only the files were taken back, to before “Make it two”." in daemon.text()
