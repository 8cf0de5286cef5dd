from typing import Literal

import httpx
import pydantic
import pytest

from marline import Agent, CompletionError
from tests.support.llama import ollama_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ollama_server(tmp_path_factory.mktemp("ollama")) as url:
        yield url


@pytest.fixture
def ollama(server, env):
    env |= {"OLLAMA_HOST": server, "MARLINE_MODEL": "ollama/small"}
    return server


def loaded_window(url):
    return httpx.get(f"{url}/api/ps", trust_env=False).json()["models"][0]["context_length"]


def test_it_chats_in_the_window_that_we_set(ollama, spawn):
    daemon = spawn()
    said = daemon.say("What is the capital of France?")
    assert "Paris" in said and "cannot call tools" in said
    assert daemon.updates("usage_update")[-1]["size"] == loaded_window(ollama) == 8192
    [update] = daemon.wait_for("config_option_update")
    assert "ollama/small:latest" in str(update)


@pytest.mark.anyio
async def test_an_overflow_is_refused_rather_than_cut_and_then_heals(ollama, caplog):
    caplog.set_level("INFO", "marline")
    # This model takes a token for each digit, which is over twice what we reckon.
    result = await Agent("ollama/small", context_window=2048).chat("Count: " + "1234567890" * 215)
    assert "context_overflow" in caplog.text and "left out" in result.messages[0].text
    assert result.usage.input_tokens < loaded_window(ollama) == 2048


@pytest.mark.anyio
async def test_it_is_held_to_a_schema_and_names_a_missing_model(ollama):
    kind = pydantic.create_model("Capital", city=Literal["Paris", "Oslo"])
    agent = Agent("ollama/small", context_window=2048)
    assert (await agent.extract("Write a poem.", kind, retries=0)).city in ("Paris", "Oslo")
    with pytest.raises(CompletionError, match="no such model") as failure:
        await Agent("ollama/absent").prompt("Hi")
    assert failure.value.kind == "model_not_found"
