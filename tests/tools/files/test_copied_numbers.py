import pytest

from marline.domain.errors import ToolError
from marline.workspace.edits.copied_numbers import refuse_copied_number
from tests.support.engine import take_turn
from tests.support.model_server import call, edit, read

LINES = [f"\ttotal += price({n})" for n in range(1, 61)]
TEXT = "".join(f"{line}\n" for line in LINES)
COPIED = f"{LINES[3]}\n5\t{LINES[4]}\n"
TABLE = "id\tname\n" + "".join(f"{n}\tWidget {n}\n" for n in range(1, 61))


def patch(sections):
    return call("apply_patch", patch=f"*** Begin Patch\n{sections}*** End Patch\n")


def test_no_tool_writes_a_number_that_was_copied_from_a_long_read(env, model, workspace):
    files = {"a": TEXT, "b": "pass\n"}
    for name, text in files.items():
        (workspace / name).write_text(text)
    attempts = [
        call("write_file", path="a", content=TEXT.replace(LINES[4], f"5\t{LINES[4]}")),
        call("write_file", path="new", content=COPIED),
        call("write_file", path="new", content=f"1\tx\n2\ty\n{COPIED}"),
        edit("a", f"{LINES[3]}\n{LINES[4]}\n", f"{COPIED}more\n"),
        edit("a", LINES[4], "5\t\ttotal -= cost(5)"),
        edit("b", "pass\n", COPIED),
        patch(f"*** Update File: a\n-{LINES[4]}\n+5\t{LINES[4]} + 1\n"),
        patch(f"*** Add File: new\n+5\t{LINES[4]}\n"),
        patch(f"*** Delete File: b\n*** Add File: b\n+5\t{LINES[4]}\n"),
    ]
    model.replies(read("a"), [step for attempt in attempts for step in attempt])
    take_turn(workspace, mode="auto")
    assert ["5 and a tab" in text for text in model.last.results[1:]] == [True] * len(attempts)
    assert {file.name: file.read_text() for file in workspace.iterdir()} == files


def test_a_copied_number_is_noticed_after_its_line_has_moved():
    moved = "import prices\r\n" * 9 + TEXT.replace("\n", "\r\n")
    with pytest.raises(ToolError, match="5 and a tab"):
        refuse_copied_number([COPIED], moved, [moved])


@pytest.mark.parametrize(
    ("written", "before", "was_read"),
    [
        (["".join(f"{n}\t{line}\n" for n, line in enumerate(LINES, 1))], TEXT, TEXT),
        ([f"An index:\n5\t{LINES[4]}\n40\t{LINES[39]}\n"], "", TEXT),
        ([f"5\t{LINES[4]}", f"6\t{LINES[5]}"], TEXT, TEXT),
        (["id\tname\n5\tAnn\n", "500\tBob"], "", TEXT),
        (["id\tname\n1\tAnn\n"], "", "Ann\n"),
        (["12\tWidget 12b"], TABLE, TABLE),
        (["id\tname\n12\tWidget 12\n"], "", TABLE),
        ([f"5\t{LINES[4]}"], TABLE, TEXT),
        ([f"{COPIED}more\n"], COPIED, TEXT),
    ],
    ids=["listing", "index", "edits", "other", "short", "row", "excerpt", "cell", "already there"],
)
def test_text_that_only_looks_numbered_is_accepted(written, before, was_read):
    assert refuse_copied_number(written, before, [was_read]) is None
