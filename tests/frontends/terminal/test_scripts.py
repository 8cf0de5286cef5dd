"""`marline run` as a script uses it, and forks."""

import json
import signal
import subprocess

import pytest
from jsonschema import Draft202012Validator

from tests.support.model_server import call, say, shell, think, write
from tests.support.programs import MARLINE, PATIENCE, ROOT, is_running, pid_in, until
from tests.support.rpc import Refused

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
SLEEP = shell("echo $$ > pid; exec sleep 600")


def events(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_piped_input_goes_beside_the_prompt(marline, model, workspace):
    marline("run", "Why?", input="It failed.\n")
    assert (
        model.last.messages[-1]["content"]
        == "Why?\n\n[attached: stdin]\nIt failed.\n\n[end of stdin]"
    )
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.PIPE,
        "cwd": workspace,
    }
    with subprocess.Popen([MARLINE, "run", "Patient.", "-"], **pipes) as patient:
        with subprocess.Popen([MARLINE, "run", "Hasty."], **pipes) as hasty:
            assert hasty.wait(PATIENCE) == 0 and b"without stdin" in hasty.stderr.read()
        patient.communicate(b"Late.")
    assert "Late." in model.last.text


def test_the_answer_fits_the_schema_or_the_run_fails(marline, model, workspace):
    (workspace / "s.json").write_text(json.dumps(SCHEMA), "utf-16")
    model.replies(
        say("Looking.") + call("glob", pattern="*"),
        say('{"n": "x"}'),
        say('```json\n{"n": 2}\n```'),
    )
    done = marline("run", "--output-schema", "s.json", "Count.")
    assert (done.returncode, done.stdout) == (
        0,
        '{"n":2}\n',
    ) and "$.n: 'x' is not" in model.last.text
    model.replies(say('{"n": 3}'))
    assert events(marline("run", "--json", "--output-schema", "s.json", "Go."))[-1]["output"] == {
        "n": 3
    }
    assert marline("run", "--output-schema", "s.json", "--max-rounds", "2", "Go.").returncode == 3
    before, done = len(model.requests), marline("run", "--output-schema", "s.json", "Go.")
    assert (done.returncode, done.stdout, len(model.requests) - before) == (1, "", 3)


@pytest.mark.parametrize(
    "schema", [None, "{", "[]", '{"type": "nope"}', '{"$ref": "{url}/models"}']
)
def test_a_bad_schema_is_a_wrong_call(marline, model, workspace, schema):
    model.script = say("{}")
    if schema:
        (workspace / "s.json").write_text(schema.replace("{url}", model.url))
    done = marline("run", "--output-schema", "s.json", "Go.")
    assert done.returncode == 2 and "s.json" in done.stderr


def test_limits_and_rules_as_flags(marline, model, workspace, configure):
    configure('[models."openai/scripted".prices]\ninput = 1000\noutput = 1000')
    for flag, guard in (("--max-rounds", "max_rounds"), ("--max-cost-usd", "max_cost_usd")):
        model.replies(shell("touch a"))
        done = marline(
            "run", "--json", flag, "1", "--allow", "shell(touch *)", "--allow", "edit(b)", "Go."
        )
        assert (done.returncode, events(done)[-1]["guard"]) == (3, guard)
    model.replies(shell("touch c"))
    marline("run", "Go.")
    assert [file.name for file in workspace.iterdir()] == ["a"]
    for wrong in (
        ["--allow", "touch"],
        ["--max-rounds", "0"],
        ["--timeout", "nan"],
        ["--max-cost-usd", "nan"],
    ):
        assert marline("run", *wrong, "Go.").returncode == 2


def test_a_timeout_covers_a_pipe_that_never_ends(env, workspace):
    with subprocess.Popen([MARLINE, "run", "--timeout", "1", "-"], stdin=subprocess.PIPE) as run:
        assert run.wait(PATIENCE) == 3


def test_a_timeout_pauses_the_turn(marline, model):
    model.script = lambda _: shell("sleep 600")
    done = marline("run", "--json", "--mode", "auto", "--timeout", "1", "Go.")
    assert (done.returncode, events(done)[-1]["guard"]) == (3, "timeout")


@pytest.mark.parametrize("end", ["signal", "pipe", "parent"])
def test_it_ends_cleanly_when_it_is_left(env, marline, model, workspace, end):
    model.replies(call("shell", command="echo $$ > job; exec sleep 600", background=True), SLEEP)
    script = '"$0" run --json --mode auto Go. </dev/null & echo $! > own; wait $!'
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", script, MARLINE], cwd=workspace, **pipes) as parent:
        pids = [pid_in(workspace / name) for name in ("own", "job", "pid")]
        if end == "signal":
            subprocess.run(["kill", f"-{signal.SIGTERM}", str(pids[0])], check=True)
            assert json.loads(parent.stdout.readlines()[-1])["stop_reason"] == "cancelled"
        else:
            parent.stdout.close() if end == "pipe" else parent.kill()
        until(lambda: not any(map(is_running, pids)))
        notice = b"Stopped background job 1: echo $$ > job; exec sleep 600\n"
        assert parent.stderr.read() == (notice if end == "pipe" else b"")
    assert marline("run", "--continue", "Again.").returncode == 0
    assert "interrupted" in model.last.results[1]


def test_every_event_fits_the_documented_schema(marline, model):
    validator = Draft202012Validator(json.loads((ROOT / "docs/events.schema.json").read_text()))
    plan = call("update_plan", steps=[{"content": "A", "status": "pending"}])
    task = call("task", description="Look", prompt="Look.")
    model.replies(think("Hm.") + plan, write("a", "b"), shell("echo hi"), task)
    seen = events(marline("run", "--json", "--mode", "auto", "Go."))
    seen += events(marline("run", "--json", "--continue", "/compact"))
    for event in seen:
        validator.validate(event)
    assert len({event["type"] for event in seen}) >= 15 and not validator.is_valid({"type": "text"})


def test_a_fork_has_the_conversation_before_a_prompt(daemon, model, marline, workspace):
    for prompt in ("One.", "Undone.", "/undo", "Two.", "/compact", "Three."):
        daemon.prompt(prompt)
    source = daemon.session
    assert "## User, prompt 2\n\nTwo." in marline("sessions", "export", source).stdout
    forked = marline("sessions", "fork", source, "--before", "2").stdout.strip()
    marline("run", "--resume", forked, "Other.")
    assert [m["content"] for m in model.last.messages[1:]] == ["One.", "Done.", "Other."]
    assert marline("sessions", "fork", source, "--before", "4").returncode == 2

    def fork(**at):
        return daemon.call("session/fork", sessionId=source, cwd=str(workspace), **at)["sessionId"]

    daemon.load(source)
    third = daemon.updates("user_message_chunk")[-1]["messageId"]
    for session, has_third in ((fork(cursorId=third), False), (fork(), True), (source, True)):
        daemon.result(daemon.begin("Next.", session))
        assert ("Three." in model.last.text) == has_third
        assert model.last.text.count("Next.") == 1
    with pytest.raises(Refused, match="no prompt"):
        fork(cursorId="nope")
    marline("sessions", "delete", forked)
    assert json.loads(marline("sessions", "export", source, "--json").stdout)["title"] == "One."
