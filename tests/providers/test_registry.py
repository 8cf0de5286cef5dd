import anyio
import pytest

from marline.app.application import running_application
from marline.config.settings import Settings
from marline.domain.errors import ConfigError, SetupRequired
from marline.domain.usage import Usage
from marline.providers.catalog import CatalogEntry
from marline.providers.endpoints.presets import PRESETS
from marline.providers.local.download import choose_gguf
from marline.providers.lookup import find_endpoint
from marline.providers.registry import Models
from tests.support.engine import open_chat, take_turn


def window_of(workspace, **flags):
    async def look_up():
        async with open_chat(workspace, **flags) as chat:
            await chat.prompt("/context")
            return chat.agent.context.window

    return anyio.run(look_up)


@pytest.mark.parametrize(
    "entry",
    [
        {"max_model_len": 20_000},
        {"meta": {"n_ctx": 20_000, "n_ctx_train": 99_000}},
        {"context_length": 99_000, "top_provider": {"context_length": 20_000}},
        {"context_window": 20_000},
    ],
)
def test_the_window_comes_from_the_server_unless_it_is_set(env, model, workspace, entry):
    model.pages["/v1/models"] = {
        "data": [{"id": "x", "max_model_len": 5}, {"id": "scripted", **entry}]
    }
    assert (window_of(workspace), window_of(workspace, context_window=30_000)) == (20_000, 30_000)


def test_the_window_of_llama_cpp(env, model, workspace):
    model.pages["/props"] = {"default_generation_settings": {"n_ctx": 2048}}
    assert window_of(workspace) == 2048


@pytest.mark.parametrize(
    ("parameters", "loaded", "most", "window"),
    [
        ("", 4096, 131_072, 32_768),
        ("", 65_536, 131_072, 65_536),
        ("", 0, 8192, 8192),
        ("num_ctx    6000", 65_536, 131_072, 6000),
    ],
)
def test_the_window_that_ollama_is_given(env, model, workspace, parameters, loaded, most, window):
    env["OLLAMA_HOST"] = model.url.removeprefix("http://").removesuffix("/v1")
    model.pages["/api/ps"] = {"models": [{"name": "a:latest", "context_length": loaded}]}
    info = {"general.architecture": "x", "x.context_length": most}
    model.pages["/api/show"] = {"parameters": parameters, "model_info": info}
    assert window_of(workspace, model="ollama/a") == window


def test_the_cheap_model_is_only_for_the_providers_own_address(env, dead_url):
    async def cheap_id():
        async with running_application() as app:
            return Models(app.background).get("openai/gpt-5.4", Settings(), window=100_000).cheap_id

    env["HTTPS_PROXY"] = dead_url
    assert anyio.run(cheap_id) is None
    del env["OPENAI_BASE_URL"]
    assert anyio.run(cheap_id) == "openai/gpt-6-luna"


def test_then_from_the_catalog_and_last_the_default(env, workspace):
    assert (window_of(workspace, model="openai/gpt-5"), window_of(workspace)) == (400_000, 128_000)


def test_with_no_model_set_a_key_comes_before_a_local_server(nothing_set_up, env, model, workspace):
    env["OLLAMA_HOST"] = model.url
    model.pages["/api/tags"] = {"models": [{"name": "nomic-embed-text"}, {"name": "scripted"}]}
    assert take_turn(workspace, "/usage").session.model_id == "ollama/scripted"
    env |= {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": model.url}
    assert take_turn(workspace).session.model_id == "openai/scripted"


def test_a_provider_of_the_users_own(env, model, workspace, configure):
    configure(f'[providers.mine]\nbase_url = "{model.url}"\napi_key_env = "MY_KEY"')
    with pytest.raises(SetupRequired, match="MY_KEY"):
        take_turn(workspace, model="mine/a/b")
    env["MY_KEY"] = "abc\n"
    take_turn(workspace, model="mine/a/b")
    assert (model.last.body["model"], model.last.headers["authorization"]) == ("a/b", "Bearer abc")


def test_a_proxy_is_used_except_for_loopback(env, model, marline, dead_url):
    env["HTTP_PROXY"] = dead_url
    assert marline("run", "Go.").stdout == "Done.\n"
    env |= {"HTTP_PROXY": model.url, "OPENAI_BASE_URL": "http://model.invalid/v1"}
    env |= {"HTTPS_PROXY": dead_url}  # the tokenizer's download, which a remote model starts
    assert marline("run", "Go.").stdout == "Done.\n"
    assert model.last.headers["Host"] == "model.invalid"


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://[::1", "http://a:port"])
def test_a_malformed_address_names_its_variable(env, url):
    env["OPENAI_BASE_URL"] = url
    with pytest.raises(ConfigError, match="OPENAI_BASE_URL"):
        find_endpoint("openai", Settings())


def test_the_presets_models_are_in_the_catalog():
    for name, preset in PRESETS.items():
        assert preset.sources, name
        for model in filter(None, (preset.default_model, preset.cheap_model)):
            if name not in ("openrouter", "chatgpt"):  # One states each cost, and one has none.
                entry = CatalogEntry(preset.catalog_id or name, model, is_cached=False)
                assert anyio.run(entry.cost, Usage(1000, 10)), model


def test_the_best_single_gguf_file_is_chosen():
    files = [
        "m-f16.gguf",
        "mmproj-Q4_K_M.gguf",
        "m-Q4_K_M-00001-of-00002.gguf",
        "m-Q8_0.gguf",
        "a.md",
    ]
    assert [choose_gguf(files, quant) for quant in ("", "F16", "Q2")] == [
        "m-Q8_0.gguf",
        "m-f16.gguf",
        None,
    ]
