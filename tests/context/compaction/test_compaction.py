import itertools
import random
import re

import pytest

from marline.app.extensions import Extensions
from marline.domain import events
from marline.domain.entries import Compaction
from marline.domain.errors import CompletionError, ContextFull
from marline.domain.messages import Image, Text
from tests.support.engine import open_chat, take_turn
from tests.support.git import commit
from tests.support.model_server import Finish, Hold, Http, call, refuse, say
from tests.support.programs import PATIENCE

pytestmark = [pytest.mark.usefixtures("env"), pytest.mark.anyio]

WORDS = [
    "the",
    "parser",
    "reads",
    "a",
    "line",
    "and",
    "keeps",
    "its",
    "tokens",
    "until",
    "some",
    "rule",
    "matches",
]


def prose(chars, seed=0):
    rng = random.Random(seed)
    return "\n".join(" ".join(rng.choices(WORDS, k=12)) for _ in range(chars // 60 + 1))[:chars]


def reads(workspace, count, chars, talk=0):
    for n in range(count):
        (workspace / f"f{n}").write_text(f"start of f{n}\n{prose(chars, n)}")
    return [say(prose(talk, n)) + call("read_file", path=f"f{n}") for n in range(count)]


def compactions(chat):
    return [e for _, e in chat.agent.history.log.read() if isinstance(e, Compaction)]


def agent_requests(model):
    return [request for request in model.requests if not request.is_summary]


async def test_old_results_become_references_first_and_the_prefix_holds_between(model, workspace):
    model.replies(*reads(workspace, 30, 6000))
    async with open_chat(workspace, context_window=20_000) as chat:
        await chat.prompt()
        entries = compactions(chat)
        reference = re.search(r'recall "(#\w+)"', model.last.results[0])[1]
        pairs = list(itertools.pairwise(model.requests))
        model.replies(call("recall", query=reference))
        await chat.prompt()
    assert entries[0].method == "prune" and "start of f0\n" in model.last.results[-1]
    assert all(
        entry.tokens_after < 0.5 * 20_000 < 0.7 * 20_000 <= entry.tokens_before for entry in entries
    )
    assert (
        sum(not after.raw.startswith(before.raw[:-2]) for before, after in pairs)
        == len(entries)
        < 8
    )
    assert len(chat.seen(events.ContextLimitReached)) >= len(entries)
    assert max(request.tokens for request in model.requests) < 0.7 * 20_000


async def test_a_summary_keeps_the_users_words_the_plan_and_the_mode(model, workspace):
    steps = [{"content": "Port the lexer", "status": "pending"}]
    async with open_chat(workspace, context_window=16_000, mode="plan") as chat:
        await chat.prompt("Never touch setup.py.")
        await chat.prompt("Use tabs.")
        model.replies(call("update_plan", steps=steps), *reads(workspace, 25, 500, talk=4000))
        await chat.prompt("Now port it.")
        entries, messages = compactions(chat), chat.agent.history.messages
    assert len(entries) > 1 and all(
        e.method == "summary" and e.model == "openai/scripted" and e.covers for e in entries
    )
    for kept in (
        "Never touch setup.py.",
        "Use tabs.",
        "Now port it.",
        "Port the lexer",
        "A summary.",
        "Plan mode:",
    ):
        assert model.last.messages[1]["content"].count(kept) == 1
    assert "start of f24" in model.last.results[-1]
    async with open_chat(workspace, chat.session.id) as reloaded:
        assert reloaded.agent.history.messages == messages


@pytest.mark.parametrize("failure", [refuse(400, "No"), say(" "), [*say("Half"), Finish("length")]])
async def test_the_main_model_and_then_a_sliding_window_take_over(model, workspace, failure):
    model.replies(*reads(workspace, 25, 500, talk=4000))
    answers = iter([failure, say("From the main model.")])
    model.summary = lambda _: next(answers, failure)
    async with open_chat(workspace, context_window=16_000, compaction_model="openai/cheap") as chat:
        assert (await chat.prompt()).stop_reason == "end_turn"
        first, *later = compactions(chat)
    assert [r.body["model"] for r in model.requests if r.is_summary][:2] == ["cheap", "scripted"]
    assert (first.model, {entry.method for entry in later}) == ("openai/scripted", {"window"})
    assert (
        "From the main model." in model.last.text
        and "No summary" in chat.seen(events.Notice)[0].text
    )


async def test_the_summary_request_fits_a_smaller_compaction_model(model, workspace, configure):
    configure('compaction_model = "openai/tiny"\nmodels."openai/tiny".context_window = 2000')
    model.replies(*reads(workspace, 25, 500, talk=4000))
    async with open_chat(workspace, context_window=32_000) as chat:
        await chat.prompt()
        assert compactions(chat)[0].model == "openai/tiny"
    assert max(request.tokens for request in model.requests if request.is_summary) < 1500


def test_compact_by_hand_shows_in_the_editor_and_in_its_replay(spawn, model):
    daemon = spawn(session={"compaction": {}})
    model.replies(say("The first answer."), say("The second answer."))
    daemon.prompt("One")
    daemon.prompt("Two")
    daemon.prompt("/compact the lexer")
    assert model.last.is_summary and "Focus on: the lexer" in model.last.text
    daemon.load(daemon.session)
    started, live, replayed = daemon.updates("compaction_update")
    assert (started["status"], live["summary"][0]["text"], replayed) == (
        "in_progress",
        "A summary.",
        live,
    )
    daemon.prompt("Three")
    assert "first answer" not in model.last.text
    assert all(word in model.last.text for word in ("One", "Two", "A summary.", "second answer"))
    assert re.search(r"of 128,000 tokens.*\| tools \| [\d,]+ \|", daemon.say("/context"), re.DOTALL)


def test_a_cancel_during_compaction_changes_nothing(daemon, model):
    daemon.prompt("One")
    model.summary = [hold := Hold()]
    turn = daemon.begin("/compact")
    assert hold.reached.wait(PATIENCE)
    daemon.cancel()
    assert daemon.result(turn) == {"stopReason": "cancelled"}
    daemon.prompt("Two")
    assert [message["content"] for message in model.last.messages[1:]] == ["One", "Done.", "Two"]


def test_the_strategy_and_the_conditional_zone_can_be_extended(model, workspace):
    class Notes:
        name, budget = "notes", 50

        def text(self, compact):
            return "Deploy on Fridays. " * 500

    async def keep_the_prompt(history, budget, focus):
        return Compaction("", "summary", (history.prompt().id,), (), {}, "My own.")

    model.replies(*reads(workspace, 10, 8000))
    extensions = Extensions(conditional=[Notes()], strategy=lambda _: keep_the_prompt)
    take_turn(workspace, extensions=extensions, context_window=16_000)
    assert "My own." in model.last.text and 0 < model.last.text.count("Fridays") < 12


OVERFLOWS = {
    "stated": None,
    "unstated": refuse(400, "the input length exceeds the context length"),
    "in a stream": [
        b'data: {"error": {"code": "context_length_exceeded", "message": "Too long"}}\n\n'
    ],
    "in bytes": Http(413, "<html><title>413 Request Entity Too Large</title></html>"),
}


def overflow_as(model, kind):
    if OVERFLOWS[kind]:
        model.overflow = lambda _: OVERFLOWS[kind]


def assert_each_retry_is_smaller(model):
    for refused, retry in itertools.pairwise(agent_requests(model)):
        assert refused.tokens <= model.window or retry.tokens < refused.tokens


@pytest.mark.parametrize("kind", OVERFLOWS)
@pytest.mark.parametrize("window", [4096, 20_000])
@pytest.mark.parametrize("load", ["giant", "parallel", "gradual"])
async def test_an_undeclared_window_heals(model, workspace, kind, window, load):
    model.window = window
    overflow_as(model, kind)
    if load == "giant":
        model.replies(call("shell", command="seq 1000000"), call("shell", command="seq 2000000"))
    else:
        replies = reads(workspace, 12, 9000)
        model.replies(*([list(itertools.chain(*replies))] if load == "parallel" else replies))
    async with open_chat(workspace, mode="auto") as chat:
        assert (await chat.prompt("Read it all.")).text == "Done."
    assert 1 <= sum(request.tokens > window for request in model.requests) <= 6
    assert model.last.results and "Read it all." in model.last.text
    assert_each_retry_is_smaller(model)


@pytest.mark.parametrize("declared", [8000, None])
async def test_a_huge_prompt_is_cut_for_the_model_and_whole_for_recall(model, workspace, declared):
    model.window, text = 8000, f"Start. {prose(600_000)} The code is ZX-81. {prose(600_000)} End."
    model.replies(call("recall", query="the code ZX"))
    async with open_chat(workspace, context_window=declared) as chat:
        await chat.prompt(text)
    assert re.fullmatch(
        r"(?s)Start\..*left out.*End\.(\n\n<note>.*)?", model.last.messages[1]["content"]
    )
    assert "The code is ZX-81." in model.last.results[0]
    assert ["too long" in notice.text for notice in chat.seen(events.Notice)] == [True]


async def test_a_long_prompt_that_fits_stays_whole(model, workspace):
    model.replies(*reads(workspace, 12, 3000))
    async with open_chat(workspace, context_window=100_000) as chat:
        text = "word " * 100
        text *= 72_000 // chat.agent.context.counter.text(text)
        model.count = lambda raw: chat.agent.context.counter.text(raw)
        await chat.prompt(text)
    assert all(text in request.text for request in agent_requests(model))
    assert len(chat.seen(events.CompactionStarted)) <= 4


async def test_a_switch_to_a_smaller_model(model, workspace, configure):
    configure('models."openai/small".context_window = 4096')
    model.replies(*reads(workspace, 10, 9000, talk=2000))
    async with open_chat(workspace) as chat:
        await chat.session.prompt([Text("First."), Image("image/png", "AAAA")])
        chat.session.set_model("openai/small")
        model.window = 4096
        await chat.prompt("Second.")
    assert {request.status for request in model.requests} == {200}
    assert "task" not in model.last.tool_names and "First." in model.last.text


@pytest.mark.parametrize("kind", ["stated", "unstated"])
async def test_when_nothing_fits_it_says_so_and_the_session_stays_usable(model, workspace, kind):
    model.window = 200
    overflow_as(model, kind)
    async with open_chat(workspace) as chat:
        with pytest.raises(ContextFull, match="larger window"):
            await chat.prompt("First.")
        assert len(model.requests) <= 4
        model.window = None
        assert (await chat.prompt("Second.")).text == "Done."
    assert "First." in model.last.text


@pytest.mark.parametrize(
    "error",
    [
        refuse(
            413, "Request too large on tokens per minute (TPM): Limit 6000", "rate_limit_exceeded"
        ),
        refuse(401, "Invalid token: length exceeded"),
        refuse(500, "context deadline exceeded"),
    ],
)
async def test_look_alikes_compact_nothing(model, workspace, configure, error):
    configure("limits.retries = 0")
    model.replies(*reads(workspace, 3, 9000), error)
    async with open_chat(workspace) as chat:
        with pytest.raises(CompletionError):
            await chat.prompt()
        assert (compactions(chat), chat.agent.context.window) == ([], 128_000)


def rounds_that_compacted(chat):
    kinds = [type(event) for event in chat.events]
    return [
        kinds[:n].count(events.MessageSent)
        for n, kind in enumerate(kinds)
        if kind is events.CompactionStarted
    ]


@pytest.mark.parametrize(
    ("window", "prompt"), [(8192, 9000), (16_000, 20_000), (32_000, 45_000), (16_000, 60)]
)
def test_compaction_does_not_fire_again_in_the_next_round(model, workspace, window, prompt):
    model.replies(*reads(workspace, 16, window))
    rounds = rounds_that_compacted(take_turn(workspace, prose(prompt), context_window=window))
    assert rounds and all(later - earlier > 1 for earlier, later in itertools.pairwise(rounds))


@pytest.mark.parametrize("report", ["constant high", "constant low", "fivefold", "cumulative"])
async def test_a_server_that_miscounts_neither_blocks_nor_overfills(model, workspace, report):
    model.count = {
        "constant high": lambda raw: 60_000,
        "constant low": lambda raw: 10,
        "fivefold": lambda raw: len(raw) * 5 // 4,
        "cumulative": lambda raw: sum(len(request.raw) for request in model.requests) // 4 + 1500,
    }[report]
    model.replies(*reads(workspace, 30, 12_000 if "constant" in report else 3000))
    async with open_chat(workspace, context_window=64_000) as chat:
        assert [(await chat.prompt()).text for _ in range(2)] == ["Done."] * 2
    assert 1 <= len(rounds_that_compacted(chat)) <= 8
    assert max(len(request.raw) for request in model.requests) / 4 < 0.9 * 64_000


async def test_a_summary_request_may_be_what_reveals_the_window(model, workspace):
    model.replies(*reads(workspace, 10, 100, talk=45_000))
    async with open_chat(workspace, context_window=None, model="openai/gpt-5") as chat:
        await chat.prompt("/context")
        await chat.prompt("First.")
        chat.session.set_model("openai/small")
        model.window = 16_384
        assert (await chat.prompt("Second.")).text == "Done."
    assert any(request.is_summary and request.status == 400 for request in model.requests)


def test_a_window_that_the_server_states_holds_for_the_first_request(model, workspace):
    model.pages["/v1/models"], model.window = (
        {"data": [{"id": "scripted", "max_model_len": 8192}]},
        8192,
    )
    take_turn(workspace, prose(80_000))
    assert [(request.status, "task" in request.tool_names) for request in model.requests] == [
        (200, False)
    ]


async def test_an_image_over_a_limit_in_bytes_does_not_shrink_the_window(model, workspace):
    model.script = lambda request: (
        OVERFLOWS["in bytes"] if len(request.raw) > 100_000 else say("Done.")
    )
    async with open_chat(workspace) as chat:
        await chat.session.prompt([Image("image/png", "A" * 200_000), Image("image/gif", "AAAA")])
        assert chat.agent.context.window == 128_000
        assert "image/gif" in model.last.raw


async def test_earlier_messages_come_back_when_there_is_room_again(model, workspace, configure):
    configure('models."openai/small".context_window = 4096')
    async with open_chat(workspace) as chat:
        for n in range(30):
            await chat.prompt(f"Rule {n}: {prose(300, n)}")
        chat.session.set_model("openai/small")
        await chat.prompt()
        assert (
            "Rule 0:" in model.last.text
            and "Rule 29:" in model.last.text
            and "Rule 1:" not in model.last.text
        )
        assert "earlier messages" in chat.seen(events.Notice)[0].text
        chat.session.set_model("openai/scripted")
        await chat.prompt("/compact")
        await chat.prompt()
    assert all(f"Rule {n}:" in model.last.text for n in range(30))


async def test_a_refusal_takes_the_summary_of_its_turn_along(model, workspace):
    model.summary = say("The user wants the forbidden thing.")
    model.replies(say("Hi."), *reads(workspace, 12, 100, talk=4000), [Finish("content_filter")])
    async with open_chat(workspace, context_window=16_000) as chat:
        await chat.prompt("Use tabs.")
        assert (await chat.prompt("Do the forbidden thing.")).stop_reason == "refusal"
        assert compactions(chat)[0].method == "summary"
        await chat.prompt()
    assert "forbidden" not in model.last.raw
    assert "Use tabs." in model.last.text


@pytest.mark.parametrize("ending", ["stop", "length"])
def test_an_overflow_answered_with_an_empty_stream_heals(model, workspace, ending):
    model.window, model.overflow = 20_000, lambda _: [Finish(ending)]
    model.replies(*reads(workspace, 14, 9000))
    chat = take_turn(workspace)
    assert (chat.outcome.text, chat.agent.context.window) == ("Done.", 128_000)


async def test_a_compaction_that_saves_nothing_says_why(model, workspace):
    async with open_chat(workspace) as chat:
        await chat.prompt()
        await chat.prompt("/compact")
        assert "too short" in chat.seen(events.CompactionFinished)[0].text


async def test_compact_never_makes_the_context_much_larger(model, workspace):
    model.summary = say(prose(6000))
    async with open_chat(workspace) as chat:
        await chat.prompt()
        assert "as it was" in (await chat.prompt("/compact")).text


async def test_a_compaction_reports_both_sizes_as_the_provider_counts(model, workspace):
    model.count = lambda raw: len(raw) // 8
    model.replies(say("Word. " * 200))
    async with open_chat(workspace) as chat:
        await chat.prompt()
        await chat.prompt("/compact")
        assert compactions(chat)[0].tokens_after < compactions(chat)[0].tokens_before


@pytest.mark.parametrize("is_edited", [False, True])
async def test_a_pruned_file_is_read_again_before_an_overwrite(
    model, workspace, configure, is_edited
):
    configure("limits.prune_tokens = 4000")
    (file := workspace / "a").write_text("first\n" + "many words in a line\n" * 1000)
    look, replace = call("read_file", path="a"), call("write_file", path="a", content="new\n")
    change = call("edit_file", path="a", old_text="first", new_text="1st")
    model.replies(look, *[change] * is_edited, say("Seen."), replace, look, replace)
    async with open_chat(workspace, mode="edit") as chat:
        await chat.prompt()
        await chat.prompt()
        assert chat.seen(events.CompactionFinished)[0].text.endswith("results were set aside.")
    assert "nothing was written" in model.last.results[-3] and file.read_text() == "new\n"


@pytest.mark.parametrize("seed", range(24))
async def test_over_random_histories_each_request_fits_and_holds_the_prompt(
    model, workspace, configure, seed
):
    configure("limits.retry_wait_seconds = 0.001")
    rng = random.Random(seed)
    model.window = window = rng.choice([3000, 4096, 8192, 16_000, 40_000])
    declared, density = rng.choice([window, None]), rng.choice([3, 4, 5])
    model.count = lambda raw: len(raw) // density
    overflow_as(model, rng.choice(list(OVERFLOWS)))
    model.summary = lambda _: rng.choice(
        [say("Short."), say(prose(50_000)), [], refuse(500, "Oops")]
    )
    files = [f"f{n}" for n in range(8)]
    for name in files:
        (workspace / name).write_text(prose(int(10 ** rng.uniform(1, 5.3))))

    def work(request):
        if (roll := rng.random()) < 0.15:
            return say("Done.") if roll < 0.1 else refuse(503, "Busy")
        calls = [
            call("read_file", path=name) for name in rng.sample(files, rng.choice([1, 1, 2, 6]))
        ]
        if rng.random() < 0.1:
            calls.append(
                call("update_plan", steps=[{"content": prose(window), "status": "pending"}])
            )
        return say(prose(int(10 ** rng.uniform(1, 4.5)))) + list(itertools.chain(*calls))

    model.script = work
    async with open_chat(workspace, context_window=declared, max_rounds=10) as chat:
        context = chat.agent.context
        chat.on_event = lambda event: (
            isinstance(event, events.MessageSent) and shares.append(event.tokens / context.window)
        )
        for turn in range(5):
            shares, start = [], len(model.requests)
            filler = prose(rng.choice([0, 0, 500, 5000, 200_000]))
            await chat.prompt(f"Rule {turn} holds. {filler} Task {turn}.")
            sent = [request for request in model.requests[start:] if not request.is_summary]
            assert max(shares) < 0.9 and sent[-1].tokens <= window
            for request in sent:
                assert all(
                    words in request.text
                    for words in ("Rule 0", f"Rule {turn} holds.", f"Task {turn}.")
                )
                assert len(filler) > 500 or filler in request.text
        messages = context.history.messages
    assert not declared or all(request.tokens <= window for request in model.requests)
    assert_each_retry_is_smaller(model)
    async with open_chat(workspace, chat.session.id) as reloaded:
        assert reloaded.agent.history.messages == messages


async def test_a_new_turn_prunes_the_results_of_finished_ones_and_no_round_does(model, workspace):
    model.replies(*reads(workspace, 20, 12_000))
    async with open_chat(workspace, context_window=1_000_000) as chat:
        await chat.prompt()
        assert not compactions(chat) and model.last.tokens > 50_000
        await chat.prompt("And now?")
        results = model.last.results
        model.replies(call("recall", query=re.search(r'recall "(#\w+)"', results[0])[1]))
        await chat.prompt("Look again.")
        (entry,) = compactions(chat)
    assert entry.method == "prune" and entry.tokens_after < 12_000
    assert "start of f19\n" in results[-1] and "start of f0\n" in model.last.results[-1]
    assert model.last.prompts == ["Go.", "And now?", "Look again."]


async def test_the_gauge_follows_a_pruning_before_the_next_reply(model, workspace, configure):
    configure("limits.prune_tokens = 4000")
    model.replies(*reads(workspace, 3, 12_000))
    async with open_chat(workspace) as chat:
        await chat.prompt()
        before = len(chat.seen(events.UsageChanged))
        await chat.prompt()
        full, pruned, _answered = chat.seen(events.UsageChanged)[before - 1 :]
    assert pruned.tokens < full.tokens / 2


async def test_a_second_pruning_keeps_the_start_of_the_request(model, workspace, configure):
    configure("limits.prune_tokens = 4000")
    commit(workspace, {"tracked": "one\n"})
    async with open_chat(workspace) as chat:
        for turn in range(3):
            model.replies(*reads(workspace, 3, 12_000))
            before = model.requests[-1:]
            (workspace / f"new{turn}").touch()
            await chat.prompt()
        assert len(compactions(chat)) == 2
        facts = chat.agent.history.project_facts
    assert model.last.messages[:6] == before[0].messages[:6]
    async with open_chat(workspace, chat.session.id) as reloaded:
        assert facts and reloaded.agent.history.project_facts == facts


@pytest.mark.parametrize(
    ("count", "talk", "settings"),
    [(8, 0, ""), (8, 16_000, ""), (20, 0, "[limits]\nprune_tokens = 200_000")],
    ids=["short", "mostly talk", "raised limit"],
)
async def test_a_new_turn_keeps_the_cache_if_pruning_would_not_pay(
    model, workspace, configure, count, talk, settings
):
    configure(settings)
    model.replies(*reads(workspace, count, 12_000, talk))
    async with open_chat(workspace, context_window=1_000_000) as chat:
        await chat.prompt()
        await chat.prompt("And now?")
        assert not chat.seen(events.CompactionStarted)
    assert model.last.raw.startswith(model.requests[-2].raw[:-2])


async def test_a_skill_outlasts_the_pruning_but_a_pruned_read_allows_no_overwrite(model, workspace):
    (skill := workspace / ".marline/skills/house/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("---\nname: house\ndescription: The rules.\n---\n" + "Keep the tabs. " * 20)
    (workspace / "notes").write_text(notes := "Keep this line.\n" * 20)
    first = call("skill", name="house"), call("read_file", path="notes")
    model.replies(*first, *reads(workspace, 20, 12_000))
    async with open_chat(workspace, context_window=1_000_000, mode="auto") as chat:
        await chat.prompt()
        model.replies(call("write_file", path="notes", content="From memory.\n"))
        await chat.prompt("And now?")
    instructions, read, *_, written = model.last.results
    assert "Removed to save room" in read
    assert ("Keep the tabs." in instructions, "Read it first" in written) == (True, True)
    assert (workspace / "notes").read_text() == notes


async def test_a_pruned_result_still_says_that_its_call_failed(model, workspace):
    (workspace / "notes").write_text("Keep this line.\n")
    slip = call("edit_file", path="notes", old_text="Keep that line.", new_text="")
    model.replies(slip, *reads(workspace, 20, 12_000))
    async with open_chat(workspace, context_window=1_000_000, mode="auto") as chat:
        await chat.prompt()
        await chat.prompt("And now?")
    failed, read, *_ = model.last.results
    assert failed.startswith("[Failed. Removed") and read.startswith("[Removed")
