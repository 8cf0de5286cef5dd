import threading

import pytest

from tests.support.editor import applied, span
from tests.support.model_server import after, call, edit, read, say, shell, write
from tests.support.rpc import Refused

ODD = "😀 é\x0c\u2028\x85 = old  # 😀\r\nnext\r\n"


@pytest.fixture
def editor(open_editor):
    return open_editor(mode="auto")


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 16), ("utf-16", 10), ("utf-32", 9)])
def test_positions_and_minimal_versioned_edits(open_editor, model, workspace, encoding, column):
    editor = open_editor(encoding=encoding, mode="edit")
    (workspace / "a").write_text("saved")
    editor.open("a", "top\r\n" + ODD.replace("old", "ol"), version=4)
    document = {"uri": editor.uri("a"), "version": 5}
    typed = [
        {"range": span(1, column + 2, 1, column + 2), "text": "d"},
        {"range": span(0, 3, 0, 99), "text": "!"},
    ]
    editor.rpc.notify("textDocument/didChange", textDocument=document, contentChanges=typed)
    editor.texts[editor.uri("a")], editor.versions[editor.uri("a")] = "top!\r\n" + ODD, 5
    model.replies(edit("a", "old  # 😀\nnext", "new  # 😀\nnext\nlast"))
    editor.prompt(name="a", range=span(1, column, 1, column + 3))
    assert (
        editor.offered["positionEncoding"] == encoding
        and "lines 2-2]\nold\n[end" in model.last.text
    )
    [change] = editor.rpc.received("workspace/applyEdit")[0]["edit"]["documentChanges"]
    assert change["textDocument"] == document and change["edits"] == [
        {"range": span(1, column, 1, column + 3), "newText": "new"},
        {"range": span(3), "newText": "last\r\n"},
    ]
    assert (editor["a"], (workspace / "a").read_text()) == (
        f"top!\r\n{ODD.replace('old', 'new')}last\r\n",
        "saved",
    )


def test_read_grep_and_glob_see_unsaved_text_but_for_secrets(editor, model, workspace):
    for name in ("a b+é@.py", ".env"):
        (workspace / name).write_text("saved\n")
    editor.open(f"{workspace.as_uri()}/a%20b+%c3%a9@.py", "typed\n")
    editor.open("new/b.py", "typed too\n")
    editor.open(".env", "# typed SECRET\n")
    editor.rpc.serves["window/showMessageRequest"] = lambda _: None
    searches = (
        call("grep", pattern="typed|saved")
        + call("glob", pattern="new/*")
        + call("grep", pattern="t", path="new/b.py")
    )
    model.replies(read("a b+é@.py") + searches + read(".env"))
    editor.prompt(name=".env", range=span(0, 0, 1, 0))
    assert model.last.results[:4] == [
        "1\ttyped",
        "new/b.py:1:typed too\na b+é@.py:1:typed",
        "new/b.py",
        "new/b.py:1:typed too",
    ]
    assert "SECRET" not in model.last.raw and list(editor.actions(".env", span(0))) == [
        "undo the last turn"
    ]


@pytest.mark.parametrize(
    ("uri", "name"),
    [("untitled:Untitled-1", "untitled:Untitled-1"), ("file://", "untitled:buffer")],
)
def test_an_untitled_document_is_edited_and_no_file_is_made(editor, model, workspace, uri, name):
    editor.open(uri, "old\n")
    model.replies(edit(name, "old", "new"), write("untitled:other", "x"))
    editor.prompt(name=uri)
    assert (
        f"[attached: {name}]\nold" in model.last.text and "has no document" in model.last.results[1]
    )
    assert (editor[uri], list(workspace.iterdir())) == ("new\n", [])


@pytest.mark.parametrize("claims_success", [False, True])
def test_an_edit_that_meets_typing_is_drafted_again(editor, model, claims_success):
    editor.open("a", "one\nold\n")
    keys = list("abc")
    editor.before_edit = lambda: keys and editor.type("a", keys.pop() + editor["a"])
    editor.rpc.serves["workspace/applyEdit"] = lambda p: {
        "applied": editor.apply(p)["applied"] or claims_success
    }
    model.replies(edit("a", "old", "old\nnew"))
    editor.prompt()
    assert (editor["a"], model.last.results) == ("abcone\nold\nnew\n", ["Edited a at line 2."])


def test_an_edit_that_comes_back_with_more_typing_is_not_made_twice(editor, model):
    editor.open("a", "old\n")
    editor.rpc.serves["workspace/applyEdit"] = lambda _: (
        editor.type("a", "old\nnew!\n") or {"applied": True}
    )
    model.replies(edit("a", "old", "old\nnew"))
    editor.prompt()
    assert (editor["a"], len(editor.rpc.received("workspace/applyEdit"))) == ("old\nnew!\n", 1)


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"applied": True}, "did not arrive"),
        ({"applied": False, "failureReason": "Locked"}, "refused the edit (Locked)"),
    ],
)
def test_an_edit_that_is_dropped_or_refused_is_an_error(editor, model, workspace, answer, told):
    (workspace / "a").write_text("old\n")
    editor.open("a")
    editor.rpc.serves["workspace/applyEdit"] = lambda _: answer
    model.replies(edit("a", "old", "new"))
    editor.prompt()
    assert told in model.last.results[0] and (workspace / "a").read_text() == "old\n"
    assert not editor.lenses("a") and "No file had to change" in editor.prompt("/undo")["text"]


def test_a_change_to_an_unopened_document(editor, model, workspace):
    for name, change in (("a", {"text": "whole"}), ("b", {"range": span(0), "text": "part"})):
        (workspace / name).write_text("saved")
        document = {"uri": editor.uri(name), "version": 2}
        editor.rpc.notify("textDocument/didChange", textDocument=document, contentChanges=[change])
    model.replies(read("a") + read("b"))
    editor.prompt()
    assert (
        model.last.results == ["1\twhole", "1\tsaved"]
        and "without being opened" in editor.messages[0]
    )


def test_a_file_that_is_deleted_in_the_midst_of_an_edit(editor, model, workspace):
    for name in "abc":
        (workspace / name).write_text("old\n")
    editor.open("a", "old\ntyped\n")
    editor.open("b")
    changes = edit("a", "old", "new") + edit("b", "old", "new") + write("c", "new")
    model.replies(
        read("c"), after(lambda: [(workspace / name).unlink() for name in "abc"], changes)
    )
    editor.prompt()
    assert editor["a"] == "new\ntyped\n" and not list(workspace.iterdir())
    assert "does not exist" in model.last.results[2] and "was deleted" in model.last.results[3]


def test_a_buffer_without_edits_yields_to_a_newer_disk(editor, model, workspace):
    (workspace / "a").write_text("one\nold\n")
    editor.open("a")
    model.replies(shell("sed -i s/one/ONE/ a"), read("a"), edit("a", "old", "new"))
    editor.prompt()
    assert (model.last.results[1], editor["a"]) == ("1\tONE\n2\told", "ONE\nnew\n")


def test_a_command_is_told_of_unsaved_files_where_the_editor_cannot_save(editor, model, workspace):
    (workspace / "a").write_text("old\n")
    editor.open("a")
    model.replies(
        edit("a", "old", "new"), shell("cat a"), after(lambda: editor.save("a"), shell("cat a"))
    )
    editor.prompt()
    assert (
        model.last.results[1].startswith("old\n[The command saw the disk")
        and "see: a]" in model.last.results[1]
    )
    assert model.last.results[2] == "new\n[Exit code 0]"


def test_a_plugin_saves_only_what_the_agent_changed_and_reloads_what_a_command_did(
    plugin, model, workspace
):
    daemon = plugin()
    for name in "abc":
        (workspace / name).write_text("old\n")
        daemon.editor.open(name, "typed\n" if name == "b" else None)
    model.replies(edit("a", "old", "new"), shell("cat a b; echo more >> c"))
    daemon.prompt()
    assert model.last.results[1].startswith("new\nold\n") and "see: b]" in model.last.results[1]
    assert daemon.received("_marline/reload") == [{"uris": [daemon.editor.uri("c")]}]


def test_diagnostics(plugin, model, workspace, configure):
    configure("[limits]\ndiagnostics_seconds = 60")
    daemon = plugin(diagnostics=True)
    editor = daemon.editor

    def report(name, *problems):
        found = [{"line": n, "message": text, "severity": level} for n, text, level in problems]
        daemon.notify("_marline/diagnostics", uri=editor.uri(name), diagnostics=found)

    def apply_and_check(params):
        answer = editor.apply(params)
        report("b", (4, "caller breaks", 1))
        report(
            "a", (0, "old fault", 1), (0, "fresh fault", 1), (1, "old fault", 1), (0, "style", 2)
        )
        return answer

    editor.open("a", "old\n")
    editor.rpc.serves["workspace/applyEdit"] = apply_and_check
    report("a", (1, "old fault", 1), (0, "hint", 4))
    report(".env", (0, "SECRET is unquoted", 1))
    model.replies(call("diagnostics"), edit("a", "old", "new"), call("diagnostics", path="a"))
    daemon.prompt()
    before, edited, listed = model.last.results
    assert before == "a:2: error: old fault" and listed.endswith("a:1: warning: style")
    assert edited.split("\n")[1:] == [
        "New errors:",
        "a:1: error: old fault",
        "a:1: error: fresh fault",
        "b:5: error: caller breaks",
    ]


def test_diagnostics_are_not_offered_without_a_source_nor_waited_for_beyond_the_limit(
    plugin, model
):
    plugin(lsp=False).prompt()
    assert "diagnostics" not in model.last.tool_names
    model.replies(write("a", "new"))
    plugin(lsp=False, diagnostics=True).prompt()
    assert model.last.results == ["Created a (1 line)."]


def test_an_edit_that_is_reported_in_parts_is_made_once(editor, model):
    def in_parts(params):
        edits = params["edit"]["documentChanges"][0]["edits"]
        whole = applied(editor["a"], edits)
        editor.type("a", applied(editor["a"], edits[-1:]))
        threading.Timer(0.01, editor.type, ("a", whole)).start()
        return {"applied": True}

    editor.open("a", "f(1)\n-\nf(2)\n-\nf(3)\n")
    editor.rpc.serves["workspace/applyEdit"] = in_parts
    model.replies(edit("a", "f(", "self.f(", replace_all=True))
    editor.prompt()
    assert (editor["a"].count("self."), model.last.results) == (3, ["Edited a in 3 places."])


def test_an_edit_that_lands_elsewhere_is_not_tried_again(editor, model):
    editor.open("a", "drop\nkeep\nmore\nlast\n")
    editor.rpc.serves["workspace/applyEdit"] = lambda _: (
        editor.type("a", "drop\nmore\nlast\n") or {"applied": True}
    )
    model.replies(edit("a", "drop\n", ""))
    editor.prompt()
    assert "not as the edit said" in model.last.results[0]
    assert len(editor.rpc.received("workspace/applyEdit")) == 1


@pytest.mark.parametrize("data", [b"x = 1\n", "# Привет\nx = 1\n".encode("cp1251")])
def test_a_save_that_the_disk_does_not_show_leaves_the_buffer_in_charge(
    editor, model, workspace, data
):
    (workspace / "a").write_bytes(data)
    editor.open("a", "# Привет\nx = 1\n")
    editor.rpc.notify("textDocument/didSave", textDocument={"uri": editor.uri("a")})
    model.replies(edit("a", "x = 1", "x = 2  # мир"))
    editor.prompt()
    assert editor["a"] == "# Привет\nx = 2  # мир\n"


@pytest.mark.parametrize("uri", ["untitled:.env", "untitled:{}/.env.local", "file://{}/.env"])
def test_a_secret_by_any_name_stays_one(editor, model, workspace, uri):
    (workspace / ".env").symlink_to("vars")
    editor.open(uri := uri.format(workspace), "# SECRET\n")
    assert not editor.actions(uri, span(0))
    editor.prompt(name=uri)
    assert "SECRET" not in model.last.raw


def test_undo_goes_back_through_the_code_actions_that_changed_something(editor, model):
    editor.open("a", "one\n-\ntwo\n")
    model.replies(edit("a", "one", "1"), say("."), edit("a", "two", "2"))
    for title in ("document", "document", "explain", "undo the last turn", "undo the last turn"):
        editor.run(editor.actions("a", span(1))[title])
    assert editor["a"] == "one\n-\ntwo\n"
    editor.prompt("/redo")
    assert editor["a"] == "1\n-\ntwo\n"


def test_an_editor_that_takes_no_edits_has_its_saved_files_changed_on_disk(
    open_editor, model, workspace
):
    def unknown(_):
        raise Refused({"code": -32601, "message": "Unknown method."})

    (workspace / "a.txt").write_text("old\n")
    editor = open_editor()
    editor.rpc.serves["workspace/applyEdit"] = unknown
    editor.open("a.txt")
    model.replies(read("a.txt"), edit("a.txt", "old", "new"))
    editor.prompt()
    assert (workspace / "a.txt").read_text() == "new\n"
    # It has not declared versioned edits, so it is sent the plain form too.
    assert editor.rpc.received("workspace/applyEdit")[0]["edit"]["changes"]
