"""Renames that the editor does not report, and that a first search for the file misses."""

import pytest

from tests.support.model_server import call, edit, say, shell

TEXT = "1\n-\n2\n-\n3\n"
CHANGES = {
    "edit": edit("b", "2", "two"),
    "delete": call("delete_file", path="b"),
    "move": call("move_file", source="b", destination="c"),
    "command": shell("echo 4 >> b"),
}


@pytest.fixture
def daemon(plugin, model, workspace):
    """Its agent has an open hunk in the file `a`."""
    (workspace / "a").write_text(TEXT)
    (workspace / "other").write_text("x\n")
    daemon = plugin()
    daemon.set_mode("auto")
    model.replies(edit("a", "1", "one"), say("."))
    daemon.prompt()
    return daemon


def list_hunks(daemon, model):
    daemon.ask("review/list")


def edit_another_file(daemon, model):
    model.replies(edit("other", "x", "y"), say("."))
    daemon.prompt()


def texts_after_rejecting(daemon, workspace):
    assert not daemon.ask("review/resolve", verdict="reject")["hunks"]
    return {path.name: path.read_text() for path in workspace.iterdir()}


@pytest.mark.parametrize(
    ("search", "change"),
    [(list_hunks, change) for change in CHANGES]
    + [(edit_another_file, change) for change in ("edit", "delete", "move")],
)
def test_hunks_follow_a_file_that_was_being_saved_during_a_search(
    daemon, model, workspace, search, change
):
    renamed = (workspace / "a").rename(workspace / "b")
    text = renamed.read_text()
    renamed.write_text("")
    search(daemon, model)
    renamed.write_text(text)
    model.replies(CHANGES[change], say("."))
    daemon.prompt()
    assert texts_after_rejecting(daemon, workspace) == {"b": TEXT, "other": "x\n"}


def test_editing_one_of_two_copies_does_not_give_it_the_hunks(daemon, model, workspace):
    text = (workspace / "a").read_text()
    for name in "bc":
        (workspace / name).write_text(text)
    (workspace / "a").unlink()
    edit_another_file(daemon, model)
    model.replies(CHANGES["edit"], say("."))
    daemon.prompt()
    assert [hunk["newText"] for hunk in daemon.ask("review/list")["hunks"]] == ["y\n", "two\n"]
