import threading

import pytest

from marline.domain.errors import ToolError
from marline.workspace.edits.patch import parse_patch
from tests.support.engine import take_turn
from tests.support.model_server import after, call, read
from tests.support.programs import PATIENCE
from tests.support.rpc import NO_ANSWER

FILES = {"a": b"one\r\n-\r\ntwo", "b": b"\xef\xbb\xbfbee\n", "c": b"sea\n"}
EDIT_A = "*** Update File: a\n@@\n-one\n+ONE\n"
EVERY_KIND = (
    f"{EDIT_A}*** Add File: new/n\n+x\n\n+y\n"
    "*** Update File: b\n*** Move to: d/b\n@@\n-bee\n+BEE\n*** Delete File: c\n"
)
AFTER_EVERY_KIND = {"a": b"ONE\r\n-\r\ntwo", "new/n": b"x\n\ny\n", "d/b": b"\xef\xbb\xbfBEE\n"}


def enclosed(sections):
    return f"*** Begin Patch\n{sections}*** End Patch\n"


def patch(sections):
    return call("apply_patch", patch=enclosed(sections))


@pytest.fixture
def on_disk(workspace):
    for name, data in FILES.items():
        (workspace / name).write_bytes(data)
    return lambda: {
        path.relative_to(workspace).as_posix(): path.read_bytes()
        for path in workspace.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("gpt-5", ["apply_patch"]),
        ("claude", ["write_file", "edit_file"]),
        ("qwen3-32b", ["write_file", "edit_file"]),
    ],
)
def test_a_model_is_offered_the_edit_tools_of_its_profile(env, model, workspace, name, offered):
    take_turn(workspace, model=f"openai/{name}")
    editing = ("write_file", "edit_file", "apply_patch")
    assert [tool for tool in model.requests[0].tool_names if tool in editing] == offered


def test_a_short_prompt_shows_edit_file_in_its_single_form(env, model, workspace):
    take_turn(workspace, context_window=8000)
    tools = {tool["function"]["name"]: tool["function"] for tool in model.requests[0].body["tools"]}
    assert list(tools["edit_file"]["parameters"]["properties"]) == ["path", "old_text", "new_text"]


def test_one_question_has_all_diffs_and_the_patch_is_reviewed_and_undone(plugin, model, on_disk):
    daemon = plugin(lsp=False)
    daemon.set_mode("ask")
    model.replies(patch(EVERY_KIND))
    daemon.prompt()
    [question] = daemon.questions
    diffs = [item for item in question["toolCall"]["content"] if item["type"] == "diff"]
    assert sorted(diff["newText"] for diff in diffs) == ["", "BEE\n", "ONE\r\n-\r\ntwo", "x\n\ny\n"]
    assert question["toolCall"]["title"].startswith("Move b to d/b; Edit a; Add new/n")
    assert on_disk() == AFTER_EVERY_KIND
    assert len(daemon.ask("review/list")["hunks"]) == 5
    daemon.prompt("/undo")
    assert on_disk() == FILES
    daemon.prompt("/redo")
    assert on_disk() == AFTER_EVERY_KIND


@pytest.mark.parametrize(
    ("sections", "changed"),
    [
        (f"{EDIT_A}*** Update File: ./a\n-ONE\n+1\n", {"a": b"1\r\n-\r\ntwo"}),
        ("*** Delete File: a\n*** Add File: a\n+new\n", {"a": b"new\r\n"}),
        ("*** Add File: n\n+x\n*** Update File: n\n-x\n+y\n", {"n": b"y\n"}),
        ("*** Update File: c\n*** Move to: e\n*** Add File: c\n", {"e": b"sea\n", "c": b""}),
        (
            "*** Update File: c\n*** Move to: e\n*** Update File: e\n+2\n",
            {"e": b"sea\n2\n", "c": None},
        ),
        ("*** Delete File: a\n*** Update File: c\n*** Move to: a\n", {"a": b"sea\n", "c": None}),
    ],
)
def test_sections_may_build_on_each_other(use, on_disk, sections, changed):
    use("apply_patch", patch=enclosed(sections))
    assert on_disk() == {name: data for name, data in (FILES | changed).items() if data is not None}


@pytest.mark.parametrize(
    ("last", "told"),
    [
        ("*** Update File: a\n-three\n", "a: Edit 2 of 2: Hunk 1 fits nowhere"),
        ("*** Update File: missing\n+x\n", "missing"),
        ("*** Update File: c\n+x\n", "c is gone after an earlier section"),
        ("*** Update File: a\n*** Move to: new/n\n", "new/n exists"),
        ("*** Add File: new/n/below\n+x\n", "new/n"),
        ("*** Delete File: d\n", "d"),
    ],
)
def test_a_patch_whose_last_section_fails_leaves_no_trace(plugin, model, on_disk, last, told):
    daemon = plugin(lsp=False)
    model.replies(patch(EVERY_KIND + last))
    daemon.prompt()
    assert model.last.results[0].startswith("Nothing was changed. ")
    assert told in model.last.results[0].removeprefix("Nothing was changed. ")
    assert on_disk() == FILES
    assert daemon.ask("review/list")["hunks"] == []
    assert "No file had to change" in daemon.say("/undo")


def test_a_file_that_was_not_read_is_not_overwritten(use, on_disk):
    assert "not read all of it" in use("apply_patch", patch=enclosed("*** Add File: c\n+x\n"))
    assert on_disk() == FILES


def test_a_failed_write_takes_back_an_edit_in_a_buffer_and_keeps_the_typing(
    plugin, model, workspace, on_disk
):
    (workspace / "c").chmod(0o444)
    daemon = plugin()
    daemon.editor.open("a")
    daemon.editor.type("a", typed := "one\r\n-\r\ntwo, typed")
    model.replies(patch(f"{EDIT_A}*** Update File: c\n+x\n"))
    daemon.prompt()
    assert model.last.results[0].startswith("Nothing was changed. The file is read-only")
    assert len(daemon.editor.rpc.received("workspace/applyEdit")) == 2
    assert daemon.editor["a"] == typed


def test_a_cancel_between_two_writes_takes_back_the_first(spawn, model, workspace, on_disk):
    reached = threading.Event()

    def write(params):
        if params["path"] == str(workspace / "c"):
            reached.set()
            return NO_ANSWER
        (workspace / params["path"]).write_bytes(params["content"].encode())

    daemon = spawn(fs={"writeTextFile": True})
    daemon.serves["fs/write_text_file"] = write
    model.replies(patch(f"{EDIT_A}*** Delete File: b\n*** Update File: c\n+x\n"))
    turn = daemon.begin()
    assert reached.wait(PATIENCE)
    assert on_disk() == {"a": AFTER_EVERY_KIND["a"], "c": FILES["c"]}
    daemon.cancel()
    assert daemon.result(turn)["stopReason"] == "cancelled"
    assert on_disk() == FILES


@pytest.mark.parametrize("move", ["", "*** Move to: z\n"])
def test_a_patch_merges_with_what_was_typed_or_is_refused(use, workspace, on_disk, move):
    def typing(data):
        return [read("a"), after(lambda: (workspace / "a").write_bytes(data), read("c"))]

    text = enclosed(f"*** Delete File: b\n*** Update File: a\n{move}-one\n+ONE\n -\n two\n")
    assert "in the same place" in use("apply_patch", typing(b"uno\n-\ntwo\n"), patch=text)
    assert "b" in on_disk()
    (workspace / "a").write_bytes(FILES["a"])
    assert "changes were kept" in use("apply_patch", typing(b"one\n-\ntwo!\n"), patch=text)
    assert on_disk()["z" if move else "a"] == b"ONE\n-\ntwo!\n"


def test_a_file_that_changes_during_the_question_is_not_deleted(daemon, model, workspace, on_disk):
    def allow(params):
        (workspace / "c").write_text("typed")
        return {"outcome": {"outcome": "selected", "optionId": "allow_once"}}

    daemon.serves["session/request_permission"] = allow
    model.replies(patch(f"{EDIT_A}*** Delete File: c\n"))
    daemon.prompt()
    assert "c has changed since you read it" in model.last.results[0]
    assert on_disk() == FILES | {"c": b"typed"}


def test_a_masked_secret_keeps_its_value(use, model, workspace):
    (file := workspace / "a").write_text(f"key = {(key := 'ghp_' + 'aB3' * 12)}\n")
    masked = use("read_file", path="a").removeprefix("1\t")
    use("apply_patch", patch=enclosed(f"*** Update File: a\n-{masked}\n+api_{masked}\n"))
    assert file.read_text() == f"api_key = {key}\n"
    assert key not in model.last.raw


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: f"apply_patch <<'EOF'\n{text}EOF\n",
        lambda text: f"\n```diff\n{text}```",
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("Patch\n", "Patch ***\n").replace("\n*** ", "\n\n*** ", 2),
        lambda text: "".join(f"  {line}" for line in text.splitlines(keepends=True)),
        lambda text: text.replace("*** Add", "*** End Patch\n*** Begin Patch\n*** Add"),
    ],
)
def test_how_a_patch_is_wrapped_does_not_matter(wrap):
    assert parse_patch(wrap(enclosed(EVERY_KIND))) == parse_patch(enclosed(EVERY_KIND))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "it names no file"),
        ("--- a/a\n+++ b/a\n", "line 1, `--- a/a`, is outside *** Begin Patch"),
        ("cd d && apply_patch <<E\n" + enclosed(EDIT_A), "line 1, `cd d"),
        (f"*** Begin Patch\n{EDIT_A}", "does not end with the line *** End Patch"),
        (enclosed("*** Rename File: a\n"), "line 2, `*** Rename File: a`, is none of"),
        (enclosed("*** Add File: \n+x\n"), "names no file"),
        (enclosed("*** Add File: d/\n+x\n"), "names a folder"),
        (enclosed("*** Update File: a\n*** Move to: d/\n"), "names a folder"),
        (enclosed("*** Add File: a\nx\n"), "line 3, `x`, does not start with +"),
        (enclosed("*** Delete File: a\n-x\n"), "takes no lines"),
        (enclosed("*** Update File: a\n@@\n x\n"), "no line that starts with + or -"),
        (enclosed(f"{EDIT_A}two\n"), "line 6, `two`, starts with none of"),
    ],
)
def test_a_malformed_patch_names_its_fault(text, told):
    with pytest.raises(ToolError) as raised:
        parse_patch(text)
    assert told in str(raised.value)


def test_a_long_run_of_spaces_does_not_stall_the_reading():
    with pytest.raises(ToolError, match="is outside"):
        parse_patch("*** Begin Patch" + " " * 1_000_000 + "!")
