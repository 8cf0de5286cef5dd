import random

import anyio
import pytest

from marline.app.extensions import Extensions
from marline.domain import events
from marline.domain.errors import CompletionError
from marline.domain.hooks import Deny, Hook
from marline.domain.messages import ToolResult
from tests.support.engine import open_chat, take_turn
from tests.support.model_server import CUT, Finish, Hold, call, raw_call, refuse, say, think

pytestmark = pytest.mark.usefixtures("env")


@pytest.fixture
def quick_retries(configure):
    configure("[limits]\nretry_wait_seconds = 0.01\nsilence_seconds = 8")


def test_the_first_request_is_short_and_each_extends_the_one_before(model, workspace):
    model.replies(
        think("Hm.") + call("glob", pattern="*"), say("Next.") + call("glob", pattern="a")
    )
    chat = take_turn(workspace)
    first, second, third = (request.raw for request in model.requests)
    assert len(first) < 9000
    assert second.startswith(first[:-2]) and third.startswith(second[:-2])
    assert chat.seen(events.ResponseReceived)[-1].text == chat.outcome.text == "Done."


def test_reads_overlap_changes_do_not_and_results_keep_call_order(model, workspace):
    (workspace / "a").write_text("old")
    second_started, order = anyio.Event, []

    class Gatekeeper(Hook):
        async def on_tool_call(self, made, arguments):
            nonlocal second_started
            if arguments.get("limit") == 1:
                await (second_started := anyio.Event()).wait()

        async def on_tool_result(self, made, result):
            order.append(made.name)
            if made.name == "glob":
                second_started.set()

    reads = call("read_file", path="a", limit=1) + call("glob", pattern="a")
    edit = call("edit_file", path="a", old_text="old", new_text="new")
    model.replies(reads + edit + call("read_file", path="a"))
    take_turn(workspace, mode="edit", extensions=Extensions(hooks=[Gatekeeper()]))
    assert order == ["glob", "read_file", "edit_file", "read_file"]
    assert model.last.results == ["1\told", "a", "Edited a at line 1.", "1\tnew"]


def test_hooks_rewrite_and_deny_without_getting_past_permissions(model, workspace):
    (workspace / "b").write_text("from b")
    (workspace / ".env").write_text("secret")

    class Steer(Hook):
        async def on_tool_call(self, made, arguments):
            decisions = {"a": {"path": "b"}, "b": Deny("not today"), "c": {"path": ".env"}, "d": {}}
            return decisions[arguments["path"]]

    model.replies([step for path in "abcd" for step in call("read_file", path=path)])
    take_turn(workspace, extensions=Extensions(hooks=[Steer()]))
    rewritten, denied, secret, invalid = model.last.results
    assert rewritten == "1\tfrom b\n[A hook changed the arguments of this call.]"
    assert denied == "Not allowed: not today"
    assert "nobody to ask" in secret
    assert "Wrong arguments" in invalid


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (raw_call("read_file", '{"path": a,,'), "not valid JSON"),
        (raw_call("read_file", "[1]"), "must be an object"),
        (raw_call("read_file", '{"path": NaN}'), "not valid JSON"),
        (raw_call("read_file", "[" * 100_000), "not valid JSON"),
        (raw_call("read_file", ""), "missing required field `path`"),
        (raw_call("", "{}"), "There is no tool"),
        (call("print_file", path="a"), "The tools are: read_file, "),
        (call("read_file", path=["a", "b"]), "Expected `str`"),
        (call("read_file", path="a", colour="red"), "takes: path, offset (optional)"),
        (call("read_file", path="a\0b"), "NUL"),
        (call("read_file", path="\ud800"), "\ufffd does not exist"),
        (call("read_file", path="x" * 5000), "too long"),
        ([*raw_call("shell", '{"command": "touch made'), Finish("length")], "output limit"),
        ([*raw_call("shell", ""), Finish("length")], "output limit"),
    ],
)
def test_a_bad_call_gets_a_result_that_says_why(model, workspace, reply, told):
    model.replies(reply)
    assert take_turn(workspace, mode="auto").outcome.stop_reason == "end_turn"
    assert told in model.last.results[0]
    assert list(workspace.iterdir()) == []


def test_reused_call_ids_are_made_unique(model, workspace):
    def same_id(index):
        [step] = raw_call("glob", f'{{"pattern": "{index}"}}', id="call_0")
        step["tool_calls"][0]["index"] = index
        return step

    model.replies([same_id(0), same_id(1)], [same_id(2)])
    take_turn(workspace)
    ids = [message["tool_call_id"] for message in model.last.messages if message["role"] == "tool"]
    assert (ids[0], len(set(ids))) == ("call_0", 3)


@pytest.mark.anyio
async def test_empty_cut_and_refused_answers_leave_a_session_that_goes_on(model, workspace):
    async with open_chat(workspace) as chat:
        model.replies([], think("Only thought."), say("At last."))
        assert (await chat.prompt()).text == "At last."
        model.replies([], [], [])
        with pytest.raises(CompletionError, match="3 empty replies"):
            await chat.prompt()
        model.replies([*say("Half"), Finish("length")], [*think("Hm"), Finish("length")])
        assert [(await chat.prompt()).stop_reason for _ in range(2)] == ["max_tokens"] * 2
        filtered = refuse(400, "No.", "content_filter")
        model.replies(call("glob", pattern="*"), [{"refusal": "I cannot."}], filtered)
        assert [(await chat.prompt("Forbidden")).stop_reason for _ in range(2)] == ["refusal"] * 2
        assert (await chat.prompt()).stop_reason == "end_turn"
    assert "Half" in model.last.text
    assert "Forbidden" not in model.last.text


@pytest.mark.anyio
async def test_after_a_late_refusal_the_model_still_knows_what_it_changed(model, workspace):
    model.replies(call("write_file", path="a.txt", content="Forbidden"), [Finish("content_filter")])
    async with open_chat(workspace, mode="edit") as chat:
        await chat.prompt("Forbidden")
        await chat.prompt()
    assert "Write a.txt" in model.last.raw
    assert "Forbidden" not in model.last.raw


def test_the_round_limit_pauses_and_says_how_to_go_on(model, workspace):
    model.script = lambda request: call("glob", pattern=str(len(request.messages)))
    outcome = take_turn(workspace, max_rounds=3).outcome
    assert (outcome.stop_reason, outcome.guard, len(model.requests)) == (
        "max_turn_requests",
        "max_rounds",
        3,
    )
    assert '"continue"' in outcome.message


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5])
def test_a_cycle_is_warned_of_at_its_third_turn_and_stopped_at_its_fifth(model, workspace, length):
    def cycle(request):
        step = len(request.results)
        keys = [f'"pattern": "{step % length}"', '"path": "."']
        return raw_call("glob", "{" + ", ".join(keys[:: 1 if step % 2 else -1]) + "}")

    model.script = cycle
    assert take_turn(workspace).outcome.guard == "repetition"
    assert len(model.requests) == 5 * length
    warned = [n for n, result in enumerate(model.last.results, 1) if "Warning" in result]
    assert warned == [3 * length, 4 * length]


def test_a_poll_whose_result_changes_is_left_alone(model, workspace):
    model.replies(*[call("shell", command="echo x >> log; wc -l log") for _ in range(8)])
    assert take_turn(workspace, mode="auto").outcome.stop_reason == "end_turn"
    assert "Warning" not in model.last.text


@pytest.mark.parametrize(
    "fault",
    [
        refuse(500, "Oops"),
        refuse(529, "Overloaded"),
        [*say("Half"), *call("shell", command="touch made"), CUT],
        [*say("Half"), Hold()],
        [*say("Half"), b'event: error\ndata: {"error": {"message": "Boom", "code": 502}}\n\n'],
        [b'data: {"choices": "nonsense"}\n\n'],
    ],
)
def test_a_passing_fault_is_retried_with_the_same_request(quick_retries, model, workspace, fault):
    model.replies(fault)
    chat = take_turn(workspace, mode="auto")
    assert (chat.outcome.text, len(chat.seen(events.Retrying))) == ("Done.", 1)
    assert model.requests[0].raw == model.requests[1].raw
    assert list(workspace.iterdir()) == []


def test_retry_after_is_waited_out(model, workspace):
    model.replies(refuse(429, "Slow down", retry_after_ms="700"))
    assert take_turn(workspace).seen(events.Retrying)[0].seconds == pytest.approx(0.7)
    assert model.requests[1].at - model.requests[0].at >= 0.7


@pytest.mark.parametrize(
    ("fault", "requests"),
    [
        (refuse(503, "Down"), 7),
        (refuse(400, "Bad"), 1),
        (refuse(429, "No money", "insufficient_quota"), 1),
        (refuse(429, "Slow down", retry_after="3600"), 1),
        (refuse(500, "Oops", x_should_retry="false"), 1),
    ],
)
def test_retries_are_bounded(quick_retries, model, workspace, fault, requests):
    model.script = fault
    with pytest.raises(CompletionError):
        take_turn(workspace)
    assert len(model.requests) == requests


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(4))
async def test_history_is_valid_after_a_cancel_at_any_point(model, workspace, seed):
    rng = random.Random(seed)

    def work(request):
        if "Check" in request.messages[-1]["content"] or rng.random() < 0.2:
            return say("Done.")
        name = f"{rng.random()}"
        calls = [
            call("glob", pattern=name),
            call("write_file", path=name, content="x"),
            call("nope"),
        ]
        calls += [call("shell", command=f"echo {name}"), call("task", description="d", prompt="p")]
        return think("Hm.") + say("So.") + [s for made in rng.sample(calls, 3) for s in made]

    async def cancel_after_ticks(ticks):
        for _ in range(ticks):
            await anyio.lowlevel.checkpoint()
        chat.session.cancel()

    def count_down(event):
        nonlocal left
        if (left := left - 1) == 0:
            tasks.start_soon(cancel_after_ticks, ticks) if ticks else chat.session.cancel()

    model.script = work
    async with open_chat(workspace, mode="auto", max_rounds=4) as chat:
        chat.on_event, stops = count_down, set()
        for _ in range(15):
            left, ticks = rng.randrange(1, 40), rng.choice([0, 0, 1, 2, 5, 20])
            async with anyio.create_task_group() as tasks:
                stops.add((await chat.prompt()).stop_reason)
            left = -1
            assert (await chat.prompt("Check")).stop_reason == "end_turn"
        history = chat.agent.history
        stored = {
            entry.id: entry for _, entry in history.log.read() if isinstance(entry, ToolResult)
        }
    assert "cancelled" in stops
    finished = chat.seen(events.ToolCallFinished)
    assert sorted(e.call_id for e in finished) == sorted(
        e.call_id for e in chat.seen(events.ToolCallStarted)
    )
    assert all(stored[event.call_id].text == event.text for event in finished if not event.is_error)
    async with open_chat(workspace, chat.session.id) as reloaded:
        assert reloaded.agent.history.messages == history.messages


def test_a_gateways_cookie_is_sent_back(model, workspace):
    model.replies(refuse(429, "Slow down", retry_after_ms="1", set_cookie="route=seven"))
    take_turn(workspace)
    sent = [{k.lower(): v for k, v in r.headers.items()}.get("cookie") for r in model.requests]
    assert sent == [None, "route=seven"]
