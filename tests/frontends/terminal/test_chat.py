"""The conversation, in a real terminal of 80 by 24."""

import re
import shlex
import sys

import PIL.Image
import pytest

from tests.support.model_server import Hold, call, edit, read, refuse, say, shell, write
from tests.support.programs import MARLINE, PATIENCE, children_of, is_running, pid_in, until
from tests.support.tasks import Cast, task
from tests.support.tmux import running_tmux

# This starts marline, and has its front end asked as a job does, once a file appears.
ASKED_BETWEEN_TURNS = """
import os, anyio
from marline import cli
from marline.app.application import Application
from marline.domain.events import Notice
from marline.domain.messages import Headline
from marline.domain.permissions import Option, PermissionQuestion

async def job(client):
    while not os.path.exists("go"):
        await anyio.sleep(0.01)
    await client.emit(Notice("info", "Port 8000 is open."))
    ids = {"allow_once": "allow_once", "allow_session": "allow_once", "reject_once": "reject_once"}
    options = tuple(Option(id, id, kind) for id, kind in ids.items())
    for host in ("one.test", "two.test", "three.test"):
        headline = Headline(f"Reach {host}", "fetch")
        question = PermissionQuestion(call_id="gone", headline=headline, input={}, options=options)
        answer = await client.ask(question)
        await client.emit(Notice("info", f"{host} got {answer and answer.id}."))

async def open(app, opening, connect, session_id, open=Application.open):
    app.background.start(job, connect(None))
    return await open(app, opening, connect, session_id)

Application.open = open
cli.main()
"""


@pytest.fixture
def start(env, workspace, home):
    """Runs a command in the terminal, in place of any earlier one, and prints its status."""
    with running_tmux(workspace) as tmux:

        def start(*arguments, program=MARLINE, shown="context"):
            line = f'{shlex.join([program, *arguments])}; echo "Status $?"; read line'
            if tmux("list-sessions"):
                tmux("new-window", "-k", "-t", "0", "sh", "-c", line)
            else:
                tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", line)
            tmux.wait_for(shown)
            return tmux

        yield start
    assert "Traceback" not in (home / "marline.log").read_text()


def wait_for_input(tmux, *lines):
    """Wait until the screen ends with this input and the status line."""
    until(lambda: tmux.screen().split("\n")[-len(lines) - 1 : -1] == list(lines))


def wait_for_end(tmux, text):
    """Wait until a turn has printed this text, and its spinner is gone."""
    until(lambda: text in (shown := tmux.everything()) and not re.search("[⠀-⣿]", shown))


def prompts(model):
    return [message["content"] for message in model.last.messages if message["role"] == "user"]


def test_a_fix_with_questions_and_folded_output(start, model, workspace):
    (file := workspace / "calc.py").write_text("a - b\n")
    model.replies(
        read("calc.py"),
        edit("calc.py", "-", "*"),
        edit("calc.py", "-", "+"),
        shell("seq 101 140"),
        call("ask_user", question="Commit it?", options=["Now", "Later"]),
        say("**Fixed** 日本語 \x1b]0;x\x07[red]"),
    )
    tmux = start()
    tmux.wait_for("ask mode · openai/scripted · context 0% · $0.00")
    tmux.enter("Fix it.")
    tmux.wait_for("Choose 1-")
    assert "  calc.py (+1 -1)\n" in tmux.screen() and "+a * b" in tmux.screen()
    tmux.enter("yes but add")
    tmux.wait_for("not one of the choices")
    tmux.press("C-u")
    tmux.enter("n it should add")
    until(lambda: "Choose 1-" in tmux.everything().partition("+a + b")[2])
    tmux.enter("y")
    tmux.wait_for("(Enter skips)")
    tmux.enter("2")
    wait_for_end(tmux, "Fixed 日本語 \\x1b]0;x\\x07[red]")
    assert file.read_text() == "a + b\n"
    assert "They said: it should add" in model.last.results[1]
    assert model.last.results[-1] == "The user answered: Later"
    assert "/show 2 prints all of it\n136\n" in tmux.everything()
    assert "\n101\n" not in tmux.everything()
    tmux.press("C-o")
    tmux.wait_for("\n101\n102\n")
    tmux.enter("/show 1")
    tmux.wait_for("• Read calc.py\n1")
    tmux.enter("/mode edit")
    until(lambda: re.search(r"edit mode · .* context [1-9]", tmux.screen()))
    assert tmux("display", "-p", "#{alternate_on}") == "0\n"
    tmux.press("C-d")
    tmux.wait_for("Status 0")
    assert "To go on: marline --resume " in tmux.screen()


def test_lines_pastes_files_and_images(start, model, workspace, tmp_path):
    (workspace / "docs").mkdir()
    (workspace / "docs/my notes.md").write_bytes(b"\xef\xbb\xbfA note.\r\n")
    PIL.Image.new("RGB", (4, 4)).save(shot := tmp_path / "Screen Shot.png")
    tmux = start("chat")
    tmux.type("one\\\rtwo\x1b\rthree\n")
    tmux.paste("four\nfive ")
    tmux.type("@note")
    tmux.wait_for(" docs/my notes.md")
    tmux.press("Tab", "Enter")
    tmux.paste(str(shot).replace(" ", "\\ "))
    tmux.press("Enter")
    wait_for_end(tmux, "Done.")
    assert "Attached: docs/my notes.md, an image" in tmux.screen()
    assert len(model.requests) == 1
    sent = str(prompts(model))
    assert 'one\\ntwo\\nthree\\nfour\\nfive @"docs/my notes.md" /' in sent
    assert "A note." in sent and "data:image/png" in sent
    tmux.type("/us")
    tmux.wait_for("Show tokens and cost")
    tmux.press("Enter")
    wait_for_input(tmux, "> /usage")
    tmux.press("C-c")
    tmux.type("日本語" * 8)
    tmux("resize-window", "-x", "34", "-y", "12")
    wait_for_input(tmux, "> " + "日本語" * 5 + "日", "  本語" + "日本語" * 2)
    until(lambda: re.search(r"\nask mode · context \d+% · no price$", tmux.screen()))


def test_steering_and_stopping_lose_nothing(start, model, workspace):
    first, second = Hold(), Hold()
    model.replies([*say("Looking."), first, *call("glob", pattern="*")], [*say("Hm"), second])
    tmux = start("chat", "Go.", shown="Looking.")
    tmux.enter("Use tabs.")
    tmux.wait_for("Waiting: Use tabs.")
    first.released.set()
    tmux.wait_for("Hm")
    assert prompts(model) == ["Go.", "Use tabs."]
    tmux.enter("/usage")
    tmux.enter("/diff")
    tmux.type("half")
    tmux.wait_for("Waiting: /diff")
    tmux.press("Escape")
    tmux.wait_for("Stopped.")
    until(second.hung_up.is_set)
    wait_for_input(tmux, "> /usage", "  /diff", "  half")
    tmux.press("C-c")
    (workspace / "broken.png").write_text("no")
    tmux.enter("See @broken.png please")
    tmux.wait_for("Cannot attach broken.png: it is not an image")
    wait_for_input(tmux, "> See @broken.png please")
    model.replies(refuse(401, "Bad key"))
    tmux.press("C-u")
    tmux.enter("Again.")
    wait_for_end(tmux, "check OPENAI_API_KEY")
    tmux.press("Up")
    wait_for_input(tmux, "> Again.")


def test_a_message_being_typed_neither_answers_nor_is_lost(start, model, workspace):
    hold = Hold()
    model.replies([hold, *write("a", "1")], write("b", "2"), write("c", "3"))
    tmux = start("chat", "Go.")
    tmux.type("y")
    wait_for_input(tmux, "> y")
    hold.released.set()
    tmux.wait_for("press Tab")
    tmux.press("Tab")
    tmux.enter("1")
    until(lambda: "press Tab" in tmux.everything().partition("? Write b")[2])
    assert (workspace / "a").exists()
    tmux.enter("es")
    tmux.wait_for("Choose 1-", count=2)
    tmux.enter("n")
    tmux.wait_for("Choose 1-", count=3)
    assert prompts(model) == ["Go.", "yes"]
    tmux.type("n because")
    tmux.press("Escape")
    tmux.wait_for("Stopped.")
    wait_for_input(tmux, "> n because")
    assert [file.name for file in workspace.iterdir()] == ["a"]


def test_questions_and_notices_between_turns(start, workspace):
    tmux = start("-c", ASKED_BETWEEN_TURNS, program=sys.executable)
    (workspace / "go").touch()
    for count, keys in enumerate([("y", "Enter"), ("2", "Enter"), ("Escape",)], 1):
        tmux.wait_for("Choose 1-3", count)
        tmux.press(*keys)
    tmux.wait_for("three.test got None.")
    for told in ("Port 8000 is open.", "one.test got allow_once.", "two.test got allow_session."):
        assert told in tmux.everything()


def test_a_job_lives_between_turns_and_ends_with_marline(start, model, workspace):
    model.replies(call("shell", command="echo $$ > pid; sleep 600", background=True))
    tmux = start("--mode", "auto")
    tmux.enter("Serve.")
    wait_for_end(tmux, "Done.")
    model.replies(say("Still there."))
    tmux.enter("And now?")
    wait_for_end(tmux, "Still there.")
    pid = pid_in(workspace / "pid")
    assert is_running(pid)
    until(lambda: tmux.screen().endswith("· 1 job"))
    tmux.enter("/exit")
    tmux.wait_for("Status 0")
    assert "Stopped background job 1: echo $$ > pid; sleep 600" in tmux.screen()
    until(lambda: not is_running(pid))


def test_closing_the_terminal_ends_marline_and_its_command(start, model, workspace):
    model.replies(shell("echo $$ > pid; sleep 600"))
    tmux = start("--mode", "auto", "Go.")
    pids = [pid_in(workspace / "pid"), *children_of(int(tmux("display", "-p", "#{pane_pid}")))]
    tmux("kill-server")
    until(lambda: not any(map(is_running, pids)))


def test_past_sessions_are_picked_replayed_and_in_the_history(start, model, marline):
    model.replies(say("About apples."), say("About pears."))
    marline("run", "Apples?")
    marline("run", "Pears?")
    tmux = start("--resume", shown="Apples?")
    assert re.search(r"Pears\? .*\n Apples\? ", tmux.screen())
    tmux.press("Down", "Down", "Enter")
    tmux.wait_for("> Apples?\n\nAbout apples.")
    tmux.enter("More.")
    wait_for_end(tmux, "Done.")
    assert prompts(model) == ["Apples?", "More."]
    tmux.enter("/new")
    model.replies(say("Afresh."))
    tmux.enter("Plums?")
    wait_for_end(tmux, "Afresh.")
    assert prompts(model) == ["Plums?"]
    tmux.enter("/resume pear")
    tmux.wait_for("> Pears?\n\nAbout pears.")
    tmux.press("C-d")
    tmux.wait_for("Status 0")
    start("--continue", shown="> Plums?\n\nAfresh.")
    tmux.wait_for("context")
    tmux.press("Up", "Up")
    wait_for_input(tmux, "> More.")


@pytest.mark.parametrize("command", ["chat", "run"])
def test_each_diff_names_its_file_and_its_subagent(start, model, command):
    """Both subagents are running before either edits, so the last title is not the diff's own."""
    holds = {"left": Hold(), "right": Hold()}

    def script(request):
        if not request.is_subagent or request.results:
            return say("Written." if request.is_subagent else "All done.")
        name = request.messages[1]["content"]
        return [holds[name], *write(f"{name}.txt", f"{name} text\n")]

    model.script = script
    model.replies([step for n in holds for step in call("task", description=n, prompt=n)])
    tmux = start(command, "--mode", "edit", "Go.", shown="• right")
    until(lambda: all(hold.reached.is_set() for hold in holds.values()))
    for hold in holds.values():
        hold.released.set()
    wait_for_end(tmux, "All done.")
    for name in holds:
        diff = f"  [{name}] {name}.txt (new file, +1 -0)\n  @@ -0,0 +1 @@\n  +{name} text\n"
        assert diff in tmux.everything()


def test_outside_a_terminal_there_is_no_conversation(marline):
    bare, chat = marline(), marline("chat")
    assert (bare.returncode, chat.returncode) == (2, 2)
    assert bare.stderr.startswith("usage: marline")
    assert "needs a terminal" in chat.stderr


def test_a_task_shows_above_the_input_while_the_user_chats(start, model, workspace):
    cast, hold = Cast(model), Hold()
    cast.child += write("made.txt", "new\n"), [hold, *say("I made it.")]
    tmux = start()
    tmux.enter("/background Make a file")
    tmux.wait_for("Task 1, Make a file: running, 1 step · Write made.txt")
    tmux.enter("Hello")
    wait_for_end(tmux, "Done.")
    hold.released.set()
    tmux.wait_for("[Make a file] Merge task 1")
    tmux.wait_for("Choose 1-")
    tmux.enter("y")
    tmux.wait_for("Task 1 (Make a file) has finished.")
    assert (workspace / "made.txt").exists() and "• [Make a file] Write" not in tmux.everything()


@pytest.mark.parametrize("is_in_turn", [False, True])
def test_the_task_that_asks_can_be_opened_and_stopped(start, model, workspace, is_in_turn):
    cast = Cast(model)
    cast.parent.append(task(isolated=True))
    cast.child.append(write("made.txt", "new\n"))
    tmux = start("chat", "Go." if is_in_turn else "/background Job", shown="Choose 1-")
    tmux.enter("/tasks 1")
    tmux.wait_for("Task 1, Job: has a question")
    tmux.wait_for("Write made.txt")
    assert "(no answer)" not in tmux.everything()
    tmux.enter("/tasks stop 1")
    until(lambda: "Its changes to `made.txt` are not merged" in tmux.everything())
    assert "(no answer)" in tmux.everything() and not (workspace / "made.txt").exists()


def test_escape_stops_the_turn_first_and_the_tasks_only_then(start, model):
    cast, answering = Cast(model), Hold()
    cast.child.append([Hold()])
    cast.parent.append([answering])
    tmux = start()
    tmux.enter("/background Work")
    wait_for_end(tmux, "It works in a copy")
    tmux.enter("Hello")
    assert answering.reached.wait(PATIENCE)
    tmux.press("Escape")
    tmux.wait_for("Stopped.")
    tmux.enter("/tasks")
    wait_for_end(tmux, "opens one.")
    assert "was stopped" not in tmux.everything() and "Work: running" in tmux.screen()
    tmux.press("Escape")
    tmux.wait_for("Task 1 (Work) was stopped.")


def test_the_status_line_counts_a_task_without_a_price(start, model):
    tmux = start()
    tmux.wait_for("$0.00")
    tmux.enter("/background Look.")
    tmux.wait_for("has finished")
    tmux.wait_for("· no price")
