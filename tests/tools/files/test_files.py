import codecs
import json
import os
import stat
import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from marline.domain.errors import ToolError
from marline.workspace import disk
from marline.workspace.edits.replace import replace
from marline.workspace.text.encoding import decode
from tests.support.model_server import after, call, read

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "bare utf-16": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_edit_and_write_keep_a_files_form(use, model, workspace, form):
    (file := workspace / "ré sumé.txt").write_bytes(FORMS[form]("“café”\none\ntwo\nend"))
    read = [call("read_file", path=file.name)]
    use("edit_file", read, path=file.name, old_text="one\ntwo", new_text="één\nthree")
    assert model.last.results[0].split("\n[Not Unicode")[0] == "1\t“café”\n2\tone\n3\ttwo\n4\tend"
    assert file.read_bytes() == FORMS[form]("“café”\néén\nthree\nend")
    use("write_file", read, path=file.name, content="“café”\nx\nthree\nend")
    assert file.read_bytes() == FORMS[form]("“café”\nx\nthree\nend")


@given(st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE]), st.binary(max_size=40))
def test_whatever_is_read_as_text_encodes_to_the_same_bytes(bom, data):
    assume(decoded := decode(bom + data))
    assert decoded[1].encode(decoded[0]) == bom + data


lines = st.lists(
    st.tuples(st.text("ab \x0c\u2028", max_size=3), st.sampled_from(["\n", "\r\n"])), max_size=6
)


def joined(pairs):
    return "".join(line + end for line, end in pairs)


@given(lines, lines, lines, st.text("xy\n", max_size=8))
def test_an_edit_changes_only_what_it_was_asked_to(before, inside, after, new):
    head, target, tail = joined(before), f"<{joined(inside)}>", joined(after)
    result, count, line, _ = replace(head + target + tail, target.replace("\r\n", "\n"), new)
    assert result.startswith(head)
    assert result.endswith(tail)
    assert count == 1
    assert line == len(before) + 1
    assert result[len(head) : len(result) - len(tail)].replace("\r\n", "\n") == new


@given(lines, st.integers(0, 6))
def test_lines_that_an_edit_only_spans_keep_their_ends(inside, at):
    inside = [(f"{n}{line}", end) for n, (line, end) in enumerate(inside)]
    old, new = [[line for line, _ in inside] for _ in range(2)]
    new.insert(at, "new")
    result = replace(
        f"<\n{joined(inside)}>", "\n".join(["<", *old, ">"]), "\n".join(["<", *new, ">"])
    )[0]
    assert result.replace("new\r\n", "").replace("new\n", "") == f"<\n{joined(inside)}>"


@pytest.mark.parametrize(
    ("old", "told"),
    [
        ("def add(a, c):\nreturn a - b", "line 2. Copy it exactly:\ndef add(a, b):\n    return"),
        ("    return a * b", "line 3. Copy it exactly:\n    return a - b"),
        ("import", "2 times (lines 1, 4)"),
        ("something else entirely", "Nothing in it is similar"),
        ("", "empty"),
    ],
)
def test_a_failed_edit_says_why(use, workspace, old, told):
    (file := workspace / "a.py").write_text(
        text := "import os\ndef add(a, b):\n    return a - b\nimport re\n"
    )
    assert told in use("edit_file", path="a.py", old_text=old, new_text="x")
    assert file.read_text() == text


def test_replace_all(use, workspace):
    (file := workspace / "a").write_bytes(b"x\r\nx\ny\n")
    assert (
        use("edit_file", path="a", old_text="x\n", new_text="z\n", replace_all=True)
        == "Edited a in 2 places."
    )
    assert file.read_bytes() == b"z\r\nz\ny\n"


def test_several_edits_are_made_in_order_all_or_none(use, workspace):
    (file := workspace / "a").write_bytes(b"one\r\ntwo two\r\nthree")
    edits = [
        {"old_text": "one", "new_text": "first"},
        {"old_text": "two", "new_text": "2", "replace_all": True},
        {"old_text": "first\n2", "new_text": "1\n2"},
    ]
    failed = use("edit_file", path="a", edits=[*edits, {"old_text": "four", "new_text": "4"}])
    assert failed.startswith("Nothing was changed. Edit 4 of 4: old_text is not in the file.")
    assert file.read_bytes() == b"one\r\ntwo two\r\nthree"
    assert use("edit_file", path="a", edits=edits) == "Edited a in 4 places."
    assert file.read_bytes() == b"1\r\n2 2\r\nthree"
    assert "`old_text` is missing" in use("edit_file", path="a", edits=[])
    assert "`new_text` is missing" in use("edit_file", path="a", old_text="three")


def test_a_loose_edit_says_so_and_merges_with_what_was_typed(use, workspace):
    text = "func f() {\n\tone()\n\ttwo()\n}\n\nvar x int\n"
    (file := workspace / "a.go").write_text(text)
    edits = [{"old_text": "    one()\n    two()", "new_text": "    one()\n    three()"}]
    typing = after(lambda: file.write_text(text.replace("x", "y")), call("glob", pattern="*"))
    told = use("edit_file", [read("a.go"), typing], path="a.go", edits=edits)
    assert file.read_text() == "func f() {\n\tone()\n\tthree()\n}\n\nvar y int\n"
    assert "differed from the file's in white space" in told
    assert "Those changes were kept" in told


@pytest.mark.parametrize(("first", "is_made"), [("all", True), ("mine", False)])
def test_a_formatters_line_breaks_are_no_conflict(use, workspace, first, is_made):
    (file := workspace / "a.ts").write_text("// One\n\nf(all, key => has(keyy))\n")
    wrapped = f"// Two\n\nf(\n  {first},\n  (key) => has(keyy),\n);\n"
    saving = after(lambda: file.write_text(wrapped), call("glob", pattern="*"))
    steps = [read("a.ts"), saving]
    told = use("edit_file", steps, path="a.ts", old_text="has(keyy)", new_text="has(key)")
    assert file.read_text() == (wrapped.replace("keyy", "key") if is_made else wrapped)
    assert ("nothing was written" not in told) == is_made


def test_an_edit_and_a_patch_change_the_source_of_a_notebooks_cell(use, workspace):
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "outputs": []}
    cells = [cell | {"source": ["x = 1"]}, cell | {"source": ["def f():\n", '    return "a"']}]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    (file := workspace / "n.ipynb").write_text(json.dumps(notebook, indent=1))
    told = use(
        "edit_file", path="n.ipynb", old_text='():\n  return "a"', new_text='():\n  return "b"'
    )
    assert told.startswith("Edited n.ipynb in cell 2. Your text differed")
    patch = "*** Begin Patch\n*** Update File: n.ipynb\n x = 1\n+y = 2\n*** End Patch"
    assert use("apply_patch", patch=patch) == "Edited n.ipynb in cell 1."
    cells[0]["source"], cells[1]["source"][1] = ["x = 1\n", "y = 2"], '    return "b"'
    assert json.loads(file.read_text()) == notebook


def test_stray_bytes_stay_and_a_character_that_cannot_be_stored_is_refused(use, workspace):
    (file := workspace / "a").write_bytes("é ü old ".encode() + b"\xff")
    use("edit_file", path="a", old_text="old", new_text="ñ")
    assert file.read_bytes() == "é ü ñ ".encode() + b"\xff"
    file.write_bytes(b"caf\xe9 old")
    assert "windows-1252, which has no '😀'" in use(
        "edit_file", path="a", old_text="old", new_text="😀"
    )
    assert file.read_bytes() == b"caf\xe9 old"


def test_mode_and_links_survive_an_edit(use, workspace):
    (script := workspace / "run.sh").write_text("old 1")
    script.chmod(0o750)
    (workspace / "soft").symlink_to("run.sh")
    use("edit_file", path="soft", old_text="old", new_text="new")
    assert (workspace / "soft").is_symlink()
    assert stat.S_IMODE(script.stat().st_mode) == 0o750
    os.link(script, workspace / "hard")
    use("edit_file", path="hard", old_text="1", new_text="2")
    assert (script.read_text(), sorted(os.listdir(workspace))) == (
        "new 2",
        ["hard", "run.sh", "soft"],
    )
    script.chmod(0o444)
    assert "read-only" in use("edit_file", path="hard", old_text="2", new_text="3")


def test_a_write_never_replaces_what_the_model_has_not_seen(use, workspace):
    (file := workspace / "a").write_text("1\n2\n")
    read, top = call("read_file", path="a"), call("read_file", path="a", limit=1)
    change = call("shell", command="echo 3 >> a")
    for before in ([], [top], [read, change, top]):
        assert "nothing was written" in use("write_file", before, path="a", content="mine")
    assert "changed since you read it" in use("delete_file", [read, change], path="a")
    assert file.read_text() == "1\n2\n3\n3\n"
    use("write_file", [top, call("read_file", path="a", offset=2)], path="a", content="mine")
    assert file.read_text() == "mine"


def test_a_read_counts_only_once_the_model_has_had_all_of_it(use, model, workspace):
    (file := workspace / "a").write_text(text := "这个函数在处理大型文件时会抛出异常。" * 3 + "\n")
    use(
        "glob",
        [call("read_file", path="a") + call("write_file", path="a", content="")],
        pattern="a",
    )
    file.write_text(text * 850)
    assert "nothing was written" in model.last.results[1]
    assert "nothing was written" in use(
        "write_file", [call("read_file", path="a")], path="a", content=""
    )
    assert "left out" not in model.last.results[0] and "Go on with offset" in model.last.results[0]


def test_a_read_that_compaction_cut_does_not_count_as_whole(use, env, model, workspace):
    env["MARLINE_CONTEXT_WINDOW"] = "16000"
    for n in range(8):
        (workspace / f"f{n}").write_text("one more line of plain text\n" * 220)
    reads = [step for n in range(8) for step in call("read_file", path=f"f{n}")]
    assert "nothing was written" in use("write_file", [reads], path="f0", content="")
    assert "left out" in model.requests[1].results[0]


def test_a_change_in_the_last_moment_wins(workspace):
    (file := workspace / "a").write_bytes(b"theirs")
    with pytest.raises(ToolError, match="changed just now"):
        disk.write_bytes(file, b"ours", expected=b"earlier")
    assert (file.read_bytes(), os.listdir(workspace)) == (b"theirs", ["a"])


def test_what_is_no_text_file_is_refused(use, workspace, configure):
    configure("limits.file_bytes = 1000")
    os.mkfifo(workspace / "pipe")
    (workspace / "binary").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    (workspace / "large").write_text("x" * 1001)
    (workspace / "loop").symlink_to("loop")
    reasons = {
        "pipe": "pipe",
        "binary": "binary",
        ".": "folder",
        "large": "limit of 1,000",
        "loop": "symbolic",
    }
    for path, reason in reasons.items():
        assert reason in use("read_file", path=path)
        assert reason in use("write_file", path=path, content="x")
    assert "pipe" in use("grep", pattern="x", path="pipe")


def test_long_files_come_in_pages_and_long_lines_are_cut(use, workspace):
    (workspace / "a").write_text("line\n" * 2500)
    assert use("read_file", path="a").endswith(
        "2000\tline\n[Lines 1-2000 of 2500. Go on with offset=2001.]"
    )
    (file := workspace / "b").write_text("x" * 3_000_000 + "needle")
    assert "3,000,006 characters" in (shown := use("read_file", path="b")) and len(shown) < 50_000
    assert "nearest match" in use("edit_file", path="b", old_text="noodle", new_text="pin")
    use("edit_file", path="b", old_text="needle", new_text="pin")
    assert file.read_text() == "x" * 3_000_000 + "pin"


def test_a_missing_path_suggests_near_names(use, workspace):
    (workspace / "src").mkdir()
    decomposed = unicodedata.normalize("NFD", "café.txt")
    for name in ("parser.py", decomposed):
        (workspace / "src" / name).touch()
    for wrong in ("src/parsr.py", "scr/Parser.py", "parser.py"):
        assert "Did you mean: src/parser.py" in use("read_file", path=wrong), wrong
    assert f"src/{decomposed} (spelled 'src/cafe\\u0301.txt'" in use(
        "read_file", path="src/café.txt"
    )


def test_move_and_delete(use, workspace):
    use("write_file", path="deep/er/a", content="a")
    (workspace / "b").write_text("b")
    (workspace / "link").symlink_to("b")
    assert "exists" in use("move_file", source="deep/er/a", destination="b")
    assert "such as folder/b." in use("move_file", source="b", destination="folder/")
    assert "into itself" in use("move_file", source="deep", destination="deep/x")
    assert "not empty" in use("delete_file", path="deep")
    assert "workspace folder" in use("delete_file", path=".")
    use("move_file", source="deep/er", destination="new/place/")
    use("delete_file", path="deep")
    use("delete_file", path="link")
    assert sorted(str(p.relative_to(workspace)) for p in workspace.rglob("*")) == [
        "b",
        "new",
        "new/place",
        "new/place/a",
    ]


def test_an_empty_old_text_for_a_missing_file_names_write_file(use, workspace):
    said = use("edit_file", path="new.py", old_text="", new_text="x")
    assert said == "new.py does not exist. Create it with write_file."
    assert not (workspace / "new.py").exists()


@pytest.mark.parametrize("old", ["", "x"])
def test_a_read_is_not_advised_where_it_cannot_help(use, workspace, old):
    (workspace / "unread.py").write_text("x\n")
    said = use("edit_file", path="unread.py", old_text=old, new_text="x")
    assert said.startswith("Nothing was changed. old_text ")
    assert "read_file" not in said


def test_a_slip_in_a_path_is_named_and_makes_nothing(use, workspace):
    assert use("write_file", path="own-folder/$id/a", content="a\n").endswith("(1 line).")
    for path, told in (
        ("/own-folder/b", "leave out the /"),
        ("$HOME/b", "cannot use a variable"),
        ("${PWD}/b", "cannot use a variable"),
        (f"{workspace}/b"[1:], f"Did you mean: {workspace}/b"),
    ):
        assert told in use("write_file", path=path, content="b")
        assert told in use("read_file", path=path)
    assert [each.name for each in workspace.iterdir()] == ["own-folder"]
    assert "no wildcards" in use("grep", pattern="a", path="own-folder/**/*")
    assert use("grep", pattern="a", glob="py").startswith("No file matches the glob")
    assert use("grep", pattern="b", glob="a").startswith("No matches.")


def test_a_long_read_numbers_its_first_line_and_every_fifth(use, workspace):
    (workspace / "a").write_text("".join(f"line {n}\n" for n in range(1, 101)))
    rows = use("read_file", path="a", offset=3).splitlines()
    assert rows[:4] == ["3\tline 3", "line 4", "5\tline 5", "line 6"]
    assert len(rows) == 98 and rows[-1] == "100\tline 100"
    assert use("read_file", path="a", limit=50).startswith("1\tline 1\n2\tline 2\n")


def test_lines_that_start_like_a_line_number_are_all_numbered(use, workspace):
    (workspace / "a.tsv").write_text("id\tname\n" + "7\tAnn\n" * 99)
    assert use("read_file", path="a.tsv").startswith("1\tid\tname\n2\t7\tAnn\n3\t7\tAnn\n")
