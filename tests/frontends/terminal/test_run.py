import json
import os
import pty
import re
import select
import signal
import subprocess
import sys

import pytest

import marline as package
from tests.support.model_server import call, refuse, say, think
from tests.support.programs import MARLINE, PATIENCE, is_running, pid_in, until


def test_a_pipe_gets_only_the_answer(marline, model):
    model.replies(think("Hm.") + say("Looking.") + call("glob", pattern="*"), say("**Bold**", " é"))
    done = marline("run", "-", input="\ufeffFrom stdin\n")
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "Looking.\n\n**Bold** é\n",
        "- Find *\n",
    )
    assert model.last.messages[1]["content"] == "From stdin\n"


def test_a_locale_that_lacks_a_character_loses_no_answer(marline, model, env):
    env["PYTHONIOENCODING"] = "ascii"
    model.replies(say("café"))
    assert marline("run", "Go.").stdout == "caf\\xe9\n"


def test_json_is_one_event_a_line_and_ends_with_the_result(marline, model):
    model.replies(think("Hm.") + call("glob", pattern="*"))
    *events, result = map(json.loads, marline("run", "--json", "Go.").stdout.splitlines())
    kinds = {
        "message_sent",
        "reasoning",
        "tool_call",
        "tool_result",
        "text",
        "response_received",
        "usage",
    }
    assert kinds <= {event["type"] for event in events}
    assert (result["type"], result["stop_reason"], result["text"]) == (
        "result",
        "end_turn",
        "Done.",
    )
    assert result["usage"]["input_tokens"] == sum(request.tokens for request in model.requests)


def test_with_nobody_to_ask_the_answer_is_no(marline, model, workspace):
    for mode, made in (("ask", False), ("edit", True)):
        model.replies(call("write_file", path="a", content=""))
        assert marline("run", "--mode", mode, "Go.", input="y\n").returncode == 0
        assert (workspace / "a").exists() == made


def test_continue_and_resume(marline, model, tmp_path):
    first = json.loads(marline("run", "--json", "--mode", "auto", "One").stdout.splitlines()[-1])[
        "session_id"
    ]
    marline("run", "Other")
    model.replies(call("write_file", path="a", content=""))
    marline("run", "--resume", first, "Two", cwd=tmp_path)
    marline("run", "--continue", "Three")
    assert model.last.prompts == [
        "One",
        "Two",
        "Three",
    ]
    assert "nobody to ask" in model.last.results[0]


@pytest.mark.parametrize(
    ("arguments", "reply", "status", "told"),
    [
        (["Go."], refuse(401, "Bad key"), 1, "check OPENAI_API_KEY"),
        (["Go."], call("glob", pattern="*"), 3, "marline run --resume"),
        ([" "], None, 2, "prompt is empty"),
        (["--continue", "Go."], None, 2, "no session to continue"),
        (["--resume", "nope", "Go."], None, 2, "no session 'nope'"),
        (["--model", "gpt", "Go."], None, 2, "provider/name"),
        (["--model", "anthropic/x", "Go."], None, 2, "ANTHROPIC_API_KEY"),
        (["--model", "local/missing.gguf", "Go."], None, 2, "no model file"),
    ],
)
def test_exit_status(marline, model, arguments, reply, status, told):
    model.script = reply
    done = marline("run", "--json", *arguments)
    assert done.returncode == status
    assert told in done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["type"] == "result"


def test_ctrl_c_cancels_the_turn_and_its_command(env, model, workspace):
    model.replies(call("shell", command="echo $$ > pid; sleep 600"))
    command = [MARLINE, "run", "--json", "--mode", "auto", "Go."]
    with subprocess.Popen(command, cwd=workspace, stdout=subprocess.PIPE) as process:
        pid = pid_in(workspace / "pid")
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=PATIENCE)[0].splitlines()[-1])
    assert (process.returncode, result["stop_reason"]) == (130, "cancelled")
    until(lambda: not is_running(pid))


def test_a_terminal_shows_markdown_the_diff_and_the_question(env, model, workspace):
    env["TERM"] = "xterm"
    (workspace / "a.py").write_text("old\n")
    model.replies(
        call("edit_file", path="a.py", old_text="old", new_text="new"),
        say("**All** Vec<T> \x1b]0;x\x07done"),
    )
    ours, theirs = pty.openpty()
    screen = b""

    def shows(text):
        nonlocal screen
        while select.select([ours], [], [], 0)[0]:
            screen += os.read(ours, 4096)
        return text in re.sub(r"\x1b\[[\d;?]*\w", "", screen.decode(errors="replace"))

    with subprocess.Popen(
        [MARLINE, "run", "Go."], cwd=workspace, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        try:
            until(lambda: shows("Choose 1-4"))
            assert shows("-old") and shows("+new")
            os.write(ours, b"y\n")
            until(lambda: shows("All Vec<T> \\x1b]0;x\\x07done") and process.poll() == 0)
        finally:
            process.kill()
    assert (workspace / "a.py").read_text() == "new\n"


def test_version(marline):
    assert marline("--version").stdout == f"marline {package.__version__}\n"


def test_the_daemon_starts_without_the_heavy_libraries(env):
    code = "import sys; sys.modules['httpx._main'] = None\n"
    code += "import marline.frontends.acp.server; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {
        "rich",
        "pydantic",
        "tiktoken",
        "genai_prices",
        "tree_sitter",
        "yaml",
        "regex",
        "pathspec",
        "numpy",
    }
    assert loaded & heavy == set()


def test_a_choice_that_a_variable_will_override_says_so(marline, model, env):
    marline("run", "Hello.")
    assert (
        "takes `openai/scripted` from `MARLINE_MODEL`"
        in marline("run", "--continue", "/model openai/x").stdout
    )
    del env["MARLINE_MODEL"]
    marline("run", "--continue", "Go.")
    assert model.last.body["model"] == "x"
    assert "MARLINE_MODE" not in marline("run", "--continue", "/mode plan").stdout
    env["MARLINE_MODE"] = "edit"
    assert "takes `edit` from `MARLINE_MODE`" in marline("run", "--continue", "/mode plan").stdout


def test_a_command_can_be_a_session_s_only_input(marline, model, env):
    del env["MARLINE_MODEL"]
    marline("run", "--model", "openai/scripted", "Earlier.")
    assert "Add --continue" in marline("run", "/undo").stderr
    assert "--continue" not in marline("run", "--continue", "/diff").stderr
    assert "--continue" not in marline("run", "/mode nonsense").stderr
    assert "--continue goes on with it" in marline("run", "/model openai/x").stderr
    marline("run", "--continue", "Later.")
    assert model.last.body["model"] == "x" and "Earlier." not in model.last.text
    titles = [line.split()[-1] for line in marline("sessions").stdout.splitlines()]
    assert titles == ["Later.", "Earlier."]
