import re
import signal

import pytest

from tests.support.model_server import Hold, call, raw_call, refuse, say
from tests.support.programs import PATIENCE, is_running, pid_in, until
from tests.support.rpc import NO_ANSWER, Refused

STUBBORN = "(trap '' TERM HUP; sleep 600) & echo $! > pid; wait"


def test_cancel_closes_the_stream_and_keeps_what_was_said(daemon, model):
    model.replies([*say("Half"), *raw_call("shell", '{"command": "rm'), hold := Hold()])
    turn, queued = daemon.begin(), daemon.begin("Queued")
    daemon.wait_for("tool_call")
    daemon.cancel()
    assert daemon.result(turn) == daemon.result(queued) == {"stopReason": "cancelled"}
    assert hold.hung_up.wait(PATIENCE)
    assert daemon.calls()[0]["status"] == "failed"
    daemon.prompt("Again")
    assert [message["content"] for message in model.last.messages[1:]] == ["Go.", "Half", "Again"]


def test_cancel_kills_a_commands_whole_group(daemon, model, workspace):
    model.replies(call("shell", command=STUBBORN) + call("write_file", path="never", content=""))
    turn = daemon.begin()
    pid = pid_in(workspace / "pid")
    daemon.cancel()
    assert daemon.result(turn) == {"stopReason": "cancelled"}
    until(lambda: not is_running(pid))
    assert [shown["status"] for shown in daemon.calls()] == ["failed", "failed"]
    assert daemon.prompt() == "end_turn"
    assert not (workspace / "never").exists()


def test_the_model_sees_where_a_cancelled_command_was(daemon, model):
    command = "seq 3000; printf 'ghp_%s' AAAAAAAAAAAAAAAAAA; sleep 0.3; echo 11111111111111 hangs"
    model.replies(call("shell", command=f"{command}''_here; sleep 600"))
    turn = daemon.begin()
    until(lambda: "hangs_here" in str(daemon.calls()))
    daemon.cancel()
    daemon.result(turn)
    daemon.prompt("Why did it hang?")
    [result] = model.last.results
    assert "interrupted" in result and len(result) < 1200
    assert re.search(r"\n3000\n\[secret:\w+\] hangs_here$", result)


def test_a_cancelled_command_gets_no_output_past_a_hook(spawn, model, configure):
    configure('[[hooks.tool_result]]\ncommand = "true"')
    model.replies(call("shell", command="echo hangs''_here; sleep 600"))
    turn = (daemon := spawn()).begin()
    until(lambda: "hangs_here" in str(daemon.calls()))
    daemon.cancel()
    daemon.result(turn)
    daemon.prompt()
    assert model.last.results[0].endswith("check before you repeat it.")


def test_cancel_settles_an_open_question_and_ignores_its_late_answer(daemon, model, workspace):
    daemon.serves["session/request_permission"] = lambda _: NO_ANSWER
    model.replies(call("write_file", path="a", content="x"))
    turn = daemon.begin()
    until(lambda: daemon.questions)
    daemon.cancel()
    assert daemon.result(turn) == {"stopReason": "cancelled"}
    [withdrawn] = daemon.received("$/cancel_request")
    late = {"outcome": {"outcome": "selected", "optionId": "allow_once"}}
    daemon.send(id=withdrawn["requestId"], result=late)
    assert daemon.prompt() == "end_turn"
    assert not (workspace / "a").exists()


def test_cancel_ends_a_wait_to_retry(daemon, model):
    model.replies(refuse(429, "Slow down", retry_after="110"))
    turn = daemon.begin()
    until(lambda: "110.0 s" in daemon.text())
    daemon.cancel()
    assert daemon.result(turn) == {"stopReason": "cancelled"}


def test_cancel_request_answers_once(daemon, model):
    model.replies([hold := Hold()])
    prompt = [{"type": "text", "text": "Go."}]
    turn = daemon.request("session/prompt", id="t", sessionId=daemon.session, prompt=prompt)
    assert hold.reached.wait(PATIENCE)
    daemon.send(method="$/cancel_request", params={"requestId": "t"})
    with pytest.raises(Refused) as refusal:
        daemon.result(turn)
    assert (refusal.value.code, daemon.prompt()) == (-32800, "end_turn")


@pytest.mark.parametrize("ending", ["end of input", signal.SIGTERM, signal.SIGKILL])
def test_no_command_outlives_the_daemon_and_its_session_goes_on(spawn, model, workspace, ending):
    (workspace / "a.txt").write_text("read before the end")
    model.replies(call("read_file", path="a.txt") + call("shell", command=STUBBORN))
    first = spawn()
    first.begin("First")
    pid = pid_in(workspace / "pid")
    if ending != "end of input":
        first.process.send_signal(ending)
        first.process.wait(PATIENCE)
    first.close()
    until(lambda: not is_running(pid))

    second = spawn(opening=False)
    second.load(first.session)
    assert [shown["status"] for shown in second.calls()] == ["completed", "failed"]
    assert second.prompt() == "end_turn"
    read, interrupted = model.last.results
    assert "read before the end" in read
    assert "interrupted" in interrupted


@pytest.mark.parametrize("frames", [1, 4, 9, 15, 22, 30])
def test_after_a_kill_at_any_point_all_that_was_reported_is_back(spawn, model, frames):
    def work(request):
        step = len(request.results)
        if request.is_subagent:
            return call("glob", pattern="*") if step < 1 else say("Found.")
        return call("task", description="d", prompt=f"p{step}") + call("glob", pattern=f"{step}")

    model.script = work
    first = spawn()
    first.begin("First")
    until(lambda: len(first.updates("tool_call", "tool_call_update")) >= frames)
    first.kill()

    model.script = say("Done.")
    second = spawn(opening=False)
    second.load(first.session)
    replayed = {shown["toolCallId"]: shown["status"] for shown in second.calls()}
    assert all(
        replayed[c["toolCallId"]] == "completed"
        for c in first.calls()
        if c["status"] == "completed"
    )
    assert set(replayed.values()) <= {"completed", "failed"}
    assert (second.prompt(), second.text("user_message_chunk")) == ("end_turn", "First")
