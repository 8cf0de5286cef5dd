import json

from tests.support.model_server import Hold, call, more_arguments, raw_call, say, think
from tests.support.programs import until


def test_reasoning_and_text_arrive_before_the_reply_ends(daemon, model):
    model.replies([*think("Let me see."), *say("Hel", "lo"), hold := Hold(), *say("!")])
    turn = daemon.begin()
    until(lambda: daemon.text() == "Hello")
    assert daemon.text("agent_thought_chunk") == "Let me see."
    hold.released.set()
    daemon.result(turn)
    assert daemon.text() == "Hello!"


def test_a_call_fills_in_while_its_arguments_stream(spawn, model, workspace):
    daemon = spawn(_meta={"marline": {"toolCallDeltas": True}})
    named, located = Hold(), Hold()
    pieces = ['{"path": "ne', 'w.txt", "content": "one', ' two"}']
    start, middle, end = map(more_arguments, pieces)
    model.replies([*raw_call("write_file", ""), named, *start, *middle, located, *end])
    turn = daemon.begin()
    [announced] = daemon.wait_for("tool_call")
    assert (announced["kind"], announced["status"]) == ("edit", "pending")
    named.released.set()
    [shown] = until(lambda: [c for c in daemon.calls() if c.get("locations")])
    assert (shown["title"], shown["rawInput"]) == (
        "Write new.txt",
        {"path": "new.txt", "content": "one"},
    )
    assert shown["locations"] == [{"path": str(workspace / "new.txt")}]
    located.released.set()
    daemon.result(turn)
    diff = {
        "type": "diff",
        "path": str(workspace / "new.txt"),
        "oldText": None,
        "newText": "one two",
    }
    assert daemon.calls()[0]["content"] == [diff]
    assert "".join(p["delta"] for p in daemon.received("_marline/tool_call_delta")) == "".join(
        pieces
    )


def test_snapshots_of_long_arguments_stay_in_proportion(daemon, model):
    text = json.dumps({"path": "big.txt", "content": "x" * 500_000})
    pieces = [step for n in range(0, len(text), 100) for step in more_arguments(text[n : n + 100])]
    model.replies(raw_call("write_file", "") + pieces)
    daemon.prompt()
    inputs = [update.get("rawInput") for update in daemon.updates("tool_call_update")]
    assert len(json.dumps(inputs)) < 7 * len(text)
    assert not any(frame.get("method", "").startswith("_") for _, frame in daemon.frames)


def test_arguments_that_came_whole_are_shown_once(daemon, model):
    model.replies(call("glob", pattern="*.py"))
    daemon.prompt()
    inputs = [update.get("rawInput") for update in daemon.updates("tool_call_update")]
    assert list(filter(None, inputs)) == [{"pattern": "*.py"}]


def test_command_output_streams(daemon, model, workspace):
    model.replies(
        call("shell", command="echo fir''st; until [ -e go ]; do sleep 0.02; done; echo last")
    )
    turn = daemon.begin()
    until(lambda: "first" in str([c.get("content") for c in daemon.calls()]))
    assert daemon.calls()[0]["status"] == "in_progress"
    (workspace / "go").touch()
    daemon.result(turn)
    assert model.last.results == ["first\nlast\n[Exit code 0]"]


def test_a_tools_text_cannot_leave_its_code_block(daemon, model, workspace):
    (workspace / "a.md").write_text("```\n![x](http://example.invalid)")
    model.replies(call("read_file", path="a.md"))
    daemon.prompt()
    assert daemon.calls()[0]["content"][0]["content"]["text"].startswith("``````\n1\t```")


def test_context_events_reach_a_client_that_opts_in(spawn, model):
    daemon = spawn(_meta={"marline": {"events": True}})
    daemon.prompt("Hello")
    sent, received = (params["event"] for params in daemon.received("_marline/event"))
    assert sent["type"] == "message_sent"
    assert sent["text"] == "Hello"
    assert sent["tokens"] > 0
    assert (received["text"], received["input_tokens"]) == ("Done.", model.last.tokens)
    [usage] = daemon.updates("usage_update")
    assert 0 < usage["used"] - model.last.tokens < 20
    assert usage["size"] == 128_000
