import json
import os
from typing import Literal

import httpx
import pydantic
import pytest

from marline import Agent, CompletionError, VectorIndex, connect, embedder
from marline.domain.messages import Reasoning, Reply, Text, ToolCall, ToolResult, UserMessage
from tests.support.engine import take_turn
from tests.support.hub import hub_with
from tests.support.llama import llama_server
from tests.support.programs import SMALL_MODEL, children_of, is_running, program, until

WINDOW = 2048
ANSWERED = ("end_turn", "max_tokens")


@pytest.fixture(scope="module")
def llama():
    with llama_server(WINDOW) as url:
        yield url


@pytest.fixture(scope="module")
def small_llama():
    """Its window fills quickly, but is too small for the coding agent's prompt."""
    with llama_server(WINDOW // 4) as url:
        yield url


def test_a_real_server_streams_and_states_its_window(llama, spawn, env):
    env["OPENAI_BASE_URL"] = f"{llama}/v1"
    daemon = spawn(_meta={"marline": {"events": True}})
    assert f"of {WINDOW:,} tokens" in daemon.say("/context")
    assert daemon.prompt("What is the capital of France?") in ANSWERED
    received = daemon.received("_marline/event")[-1]["event"]
    assert "Paris" in received["text"] and received["text"] in daemon.text()
    assert received["input_tokens"] > 0 < received["output_tokens"]


def test_a_real_overflow_heals(llama, spawn, env, home):
    env |= {"OPENAI_BASE_URL": f"{llama}/v1", "MARLINE_CONTEXT_WINDOW": "100000"}
    daemon = spawn(_meta={"marline": {"events": True}})
    for turn in range(3):
        assert (
            daemon.prompt(f"Note {turn}: " + "the tide comes in twice a day. " * 90 + "Say OK.")
            in ANSWERED
        )
    assert "context_overflow" in (home / "marline.log").read_text()
    usage = daemon.updates("usage_update")[-1]
    assert usage["used"] < usage["size"] == WINDOW


def test_the_compact_prompt_is_under_a_thousand_tokens(llama, env, model, workspace):
    take_turn(workspace, context_window=8192)
    content = model.last.messages[0]["content"] + json.dumps(model.last.body["tools"])
    tokens = httpx.post(f"{llama}/tokenize", json={"content": content}, trust_env=False).json()[
        "tokens"
    ]
    assert 300 < len(tokens) < 900


class Capital(pydantic.BaseModel):
    city: Literal["Paris", "Oslo"]


EARLIER = [
    UserMessage((Text("Look."),)),
    Reply(
        (Reasoning("Hm.", "foreign"), Text("I will."), ToolCall("abcdefghi", "look", "{}")),
        "other/m",
    ),
    ToolResult("abcdefghi", "Nothing."),
    Reply((Text("Nothing there."),), "other/m"),
]


def look(where: str = "here") -> str:
    """Look around."""
    return "Nothing."


@pytest.mark.anyio
@pytest.mark.parametrize("wire", ["chat", "messages", "responses"])
async def test_each_wire_of_a_real_server_chats_and_heals(small_llama, env, configure, wire):
    configure('[models."llamacpp/small"]\nmax_output_tokens = 24')
    provider = connect("llamacpp/small", base_url=f"{small_llama}/v1", wire=wire)
    agent = Agent(provider, instructions="Answer in a few words.", tools=[look], max_tokens=24)
    first = await agent.chat("What is the capital of France?")
    second = await agent.chat("And of Italy?", [*EARLIER, *first.messages])
    third = await agent.chat("And of Spain?", second.messages)
    assert "Paris" in first.text and "Rome" in second.text
    assert third.usage.input_tokens > third.usage.cache_read_tokens >= second.usage.input_tokens
    long = [
        {"role": role, "content": "the tide comes in. " * 40} for role in ("user", "assistant") * 2
    ]
    healed = await Agent(provider, context_window=100_000, max_tokens=24).chat("Say OK.", long)
    assert healed.text and "Older messages were removed" in healed.messages[0].text


@pytest.mark.anyio
async def test_a_real_server_is_held_to_a_schema(llama, env):
    agent = Agent(connect("llamacpp/small", base_url=f"{llama}/v1"))
    assert (await agent.extract("Write a poem.", Capital, retries=0)).city in ("Paris", "Oslo")


@pytest.mark.anyio
async def test_a_real_server_embeds(llama, env):
    with pytest.raises(CompletionError, match="--embeddings"):
        await embedder(connect("llamacpp/small", base_url=f"{llama}/v1")).embed("a")
    with llama_server(512, "--embeddings", "--pooling", "mean") as url:
        provider = connect("llamacpp/small", base_url=f"{url}/v1")
        texts = ["def add(a, b): return a + b", "It is raining in Bergen today."]
        assert await VectorIndex(provider, texts).search("It rains in Oslo.", 1) == texts[1:]
        assert await embedder(provider).dimensions() == 576
        with pytest.raises(CompletionError, match="cannot give 8"):
            await embedder(provider, dimensions=8).embed("a")


@pytest.fixture
def embedded(env, configure):
    env["MARLINE_MODEL"] = f"local/{program('model', SMALL_MODEL)}"
    configure(
        f'[models."{env["MARLINE_MODEL"]}"]\nmax_output_tokens = 24\nextra_body.temperature = 0'
    )


def test_the_embedded_model_answers_and_ends_with_its_parent(embedded, spawn):
    daemon = spawn()
    assert "Paris" in daemon.say("What is the capital of France?")
    assert daemon.updates("usage_update")[-1]["cost"]["amount"] == 0
    [server] = children_of(daemon.process.pid)
    daemon.kill()
    until(lambda: not is_running(server))


@pytest.mark.anyio
async def test_the_embedded_model_lasts_for_an_agents_block(embedded, env):
    before = set(children_of(os.getpid()))
    async with Agent(env["MARLINE_MODEL"]) as agent:
        assert "Paris" in await agent.prompt("What is the capital of France?")
        [server] = set(children_of(os.getpid())) - before
        assert isinstance(await agent.extract("Where?", Capital), Capital) and is_running(server)
    assert not is_running(server)


def test_a_ready_gguf_is_downloaded_once_from_the_hub(marline, env, configure):
    env["MARLINE_MODEL"] = "local/someone/tiny-GGUF"
    configure(
        f'[models."{env["MARLINE_MODEL"]}"]\nmax_output_tokens = 24\nextra_body.temperature = 0'
    )
    with hub_with("someone/tiny-GGUF", "tiny-Q8_0.gguf", program("model", SMALL_MODEL)) as url:
        env["HF_ENDPOINT"] = url
        missing = marline("run", "--model", "local/someone/else", "Hi")
        first = marline("run", "What is the capital of France?")
    assert missing.returncode == 1
    assert "Cannot get someone/else" in missing.stderr
    assert (
        "0.14 GB to download" in first.stderr and "100%" in first.stderr and "Paris" in first.stdout
    )
    assert "Paris" in marline("run", "What is the capital of France?").stdout


def test_a_damaged_model_file_is_named(marline, workspace):
    (workspace / "cut.gguf").write_bytes(program("model", SMALL_MODEL).read_bytes()[:5_000_000])
    done = marline("run", "--model", "local/cut.gguf", "Hi")
    assert done.returncode == 2
    assert "cut.gguf did not load" in done.stderr
