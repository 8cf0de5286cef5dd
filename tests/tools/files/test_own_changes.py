import threading

import anyio
import pytest

from marline import Agent
from marline.workspace.execution.jobs import Job
from tests.support.engine import take_turn
from tests.support.model_server import after, call, edit, read, shell, write
from tests.support.programs import PATIENCE, until

pytestmark = pytest.mark.usefixtures("env")

OLD = "x=1\n\n\nkeep\n\n\nlast\n"
FORMATTED = OLD.replace("=", " = ")
FORMAT = "sed 's/=/ = /' a.py > new && mv new a.py"
WAIT = "touch started; until [ -e go ]; do sleep 0.02; done"
LOOK = call("glob", pattern="*.py")


@pytest.fixture(autouse=True)
def file(workspace):
    (workspace / "a.py").write_text(OLD)
    return workspace / "a.py"


def assert_nobody_is_blamed(model):
    assert "from outside" not in model.last.raw
    assert "since you read" not in model.last.raw.lower()


def meanwhile(workspace, action):
    """Does something while a command waits with WAIT."""

    def act():
        until((workspace / "started").exists)
        action()
        (workspace / "go").touch()

    threading.Thread(target=act).start()


@pytest.mark.parametrize("place", ["session", "ignored", "library"])
def test_an_edit_after_a_formatter_simply_works(model, workspace, file, place):
    if place == "ignored":
        (workspace / ".gitignore").write_text("a.py\n")
    model.replies(read("a.py"), shell(FORMAT), edit("a.py", "x = 1", "x = 2"))
    if place == "library":
        anyio.run(Agent("openai/scripted", workspace=workspace, mode="auto").prompt, "Go.")
    else:
        take_turn(workspace, mode="auto")
    assert model.last.results[1] == "[While it ran, these changed: a.py]\n[Exit code 0]"
    assert file.read_text() == FORMATTED.replace("1", "2")
    assert_nobody_is_blamed(model)


def test_a_hook_that_formats_makes_no_news(model, workspace, file, configure):
    command = "sed 's/x=/x = /' a.py > new && mv new a.py"
    configure(f'[[hooks.tool_result]]\ntools = ["edit_file"]\ncommand = "{command}"')
    model.replies(read("a.py"), edit("a.py", "keep", "x=3"), edit("a.py", "x = 3", "x = 4"))
    take_turn(workspace, mode="auto")
    assert "While a hook ran, these changed: a.py" in model.last.results[1]
    assert file.read_text() == FORMATTED.replace("keep", "x = 4")
    assert_nobody_is_blamed(model)


def test_calls_of_one_reply_see_the_change_as_their_own(model, workspace, file):
    model.replies(read("a.py") + shell(FORMAT), shell("echo z >> a.py") + edit("a.py", "keep", "k"))
    take_turn(workspace, mode="auto")
    assert file.read_text() == FORMATTED.replace("keep", "k") + "z\n"
    assert_nobody_is_blamed(model)


@pytest.mark.parametrize("change", [write("a.py", OLD + "more\n"), edit("a.py", OLD, OLD + "z\n")])
def test_the_older_text_does_not_undo_the_command(model, workspace, file, change):
    model.replies(read("a.py"), shell("sed 's/1/7/' a.py > new && mv new a.py"), change)
    take_turn(workspace, mode="auto")
    assert file.read_text().startswith("x=7\n")
    assert_nobody_is_blamed(model)


def test_a_file_that_the_command_deleted_can_be_written_anew(model, workspace, file):
    model.replies(read("a.py"), shell("rm a.py"), write("a.py", "new\n"))
    take_turn(workspace, mode="auto")
    assert file.read_text() == "new\n"
    assert_nobody_is_blamed(model)


def test_a_job_that_is_waited_for_makes_no_news(model, workspace, monkeypatch):
    def wait(job, seconds, until=None, real=Job.wait):
        if seconds == PATIENCE:
            (workspace / "go").touch()
        return real(job, seconds, until)

    monkeypatch.setattr(Job, "wait", wait)
    start = call("shell", command=f"{WAIT}; {FORMAT}", background=True)
    model.replies(read("a.py"), start, call("job", id=1, wait=PATIENCE))
    take_turn(workspace, mode="auto")
    assert "While it ran, these changed: a.py" in model.last.results[-1]
    assert_nobody_is_blamed(model)


def test_what_the_user_saved_before_the_command_is_still_told(model, workspace, file):
    model.replies(read("a.py"), after(lambda: file.write_text(OLD + "mine\n"), shell(FORMAT)))
    model.replies(edit("a.py", "keep", "kept"))
    take_turn(workspace, mode="auto")
    note = model.last.results[1].partition("from outside")[2]
    assert "+mine" in note
    assert "x = 1" not in note
    assert file.read_text() == FORMATTED.replace("keep", "kept") + "mine\n"


def test_a_change_is_told_once_however_many_edits_follow(model, workspace, file):
    model.replies(read("a.py"), after(lambda: file.write_text(OLD + "mine\n"), LOOK))
    model.replies(edit("a.py", "keep", "kept"), edit("a.py", "x=1", "x=2"))
    model.replies(write("a.py", "x=3\n\n\nkept\n\n\nlast\n"))
    take_turn(workspace, mode="auto")
    assert model.last.text.count("from outside") == 1
    assert file.read_text() == "x=3\n\n\nkept\n\n\nlast\nmine\n"


def test_a_file_open_in_the_editor_makes_no_news(plugin, model):
    daemon = plugin()
    daemon.set_mode("auto")
    daemon.editor.open("a.py")
    model.replies(read("a.py"), shell(FORMAT))
    model.replies(after(lambda: daemon.editor.type("a.py", FORMATTED), LOOK))
    model.replies(edit("a.py", "x = 1", "x = 2"))
    daemon.prompt()
    assert daemon.editor["a.py"] == FORMATTED.replace("1", "2")
    assert_nobody_is_blamed(model)


@pytest.mark.parametrize("saves", [False, True])
def test_what_the_user_types_during_the_command_is_still_told(plugin, model, workspace, saves):
    daemon = plugin()
    daemon.set_mode("auto")
    daemon.editor.open("a.py")

    def type_and_save():
        daemon.editor.type("a.py", OLD + "mine\n")
        if saves:
            daemon.editor.save("a.py")
        daemon.editor.lenses("a.py")  # its answer shows that the daemon has heard

    meanwhile(workspace, type_and_save)
    model.replies(read("a.py"), shell(f"{WAIT}; {FORMAT}"))
    daemon.prompt()
    assert "+mine" in model.last.results[1].partition("from outside")[2]


def test_a_client_that_reloads_late_makes_no_news(spawn, model, file):
    buffers = {file: OLD}
    daemon = spawn(fs={"readTextFile": True})
    daemon.serves["fs/read_text_file"] = lambda _: {
        "content": buffers.get(file) or file.read_text()
    }
    daemon.set_mode("auto")
    model.replies(read("a.py"), shell(FORMAT), after(buffers.clear, LOOK))
    model.replies(edit("a.py", "x = 1", "x = 2"))
    daemon.prompt()
    assert file.read_text() == FORMATTED.replace("1", "2")
    assert_nobody_is_blamed(model)


def test_a_refused_overwrite_says_that_the_file_has_changed(use):
    said = use("write_file", [read("a.py"), shell(FORMAT)], path="a.py", content="x")
    assert said.startswith("a.py has changed since your last read, so nothing was written.")


FIXING_HOOK = """[[hooks.tool_result]]
tools = ["edit_file", "write_file"]
command = "sed -i s/bad/good/ *.py"
"""


def test_what_a_hook_changes_is_shown_and_undone_with_the_turn(
    model, plugin, workspace, file, configure
):
    configure(FIXING_HOOK)
    (other := workspace / "other.py").write_text("bad\n")
    model.replies(edit("a.py", "keep", "bad"), write("new.py", "bad\n"))
    (daemon := plugin()).prompt()
    assert daemon.say("/diff").count("+good") == 3
    assert "Undid" in daemon.say("/undo")
    assert (file.read_text(), other.read_text()) == (OLD, "bad\n")
    assert not (workspace / "new.py").exists()


def test_a_hook_sees_an_edit_that_went_to_a_buffer(model, plugin, file, configure):
    configure(FIXING_HOOK)
    model.replies(edit("a.py", "keep", "bad"))
    (daemon := plugin()).editor.open("a.py")
    daemon.prompt()
    assert file.read_text() == OLD.replace("keep", "good")


def test_a_hook_for_another_tool_saves_no_buffer(model, plugin, file, configure):
    configure(FIXING_HOOK.replace("edit_file", "shell"))
    model.replies(edit("a.py", "keep", "bad"))
    (daemon := plugin()).editor.open("a.py")
    daemon.prompt()
    assert file.read_text() == OLD
