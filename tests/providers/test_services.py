"""Each hosted service at its real address, as its own sources say that it behaves."""

import asyncio
import json
import time

import anyio
import pytest

from marline import Agent, CompletionError
from marline.agent.waiting import Wait
from marline.config.settings import Settings
from marline.domain.capabilities import ListedModel
from marline.domain.errors import ConfigError
from marline.domain.events import Notice
from marline.formats.json_schema import STRICT_KEYWORDS, cut_down
from marline.providers.default_model import closest_model
from marline.providers.lookup import find_endpoint
from marline.providers.wires.discovery import listed_models
from marline.runtime.background import Background, task_group
from marline.runtime.proxies import proxy_for
from tests.support.engine import take_turn
from tests.support.model_server import Hold, Http, after, refuse
from tests.support.programs import PATIENCE
from tests.support.wire_server import WireServer
from tests.support.wires import Answer, data, named

GLOB = ("glob", {"pattern": "*"})
USE_RESPONSES = refuse(
    400,
    "Function tools with reasoning_effort are not supported for this model in "
    "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to "
    "'none'.",
)


@pytest.fixture
def service(internet, env, home):
    """Start a server for a host, and give marline a key in a variable."""
    server = WireServer()
    server.is_strict = False  # These services have fields of their own.
    env["TIKTOKEN_CACHE_DIR"] = str(home)

    def service(host, variable=None):
        internet.hosts[host] = server
        env.update({variable: "the-key-0123456789"} if variable else {})
        return server

    yield service
    server.close()


def notices(chat):
    return "\n".join(notice.text for notice in chat.seen(Notice))


def listing(*names, **fields):
    return {"data": [{"id": name, **fields} for name in names]}


def look() -> str:
    return "Seen."


@pytest.mark.parametrize("path", ["", "/openai/deployments/work?api-version=2024-10-21"])
def test_azure_changes_wire_when_a_refusal_asks_for_it(server, env, workspace, path):
    env |= {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": server.root + path}
    server.replies(USE_RESPONSES, Answer(reasoning="Hm.", calls=[GLOB]))
    assert take_turn(workspace, model="azure/work", reasoning_effort="high").outcome.text == "Done."
    assert [request.path for request in server.requests[1:]] == ["/openai/v1/responses"] * 2
    assert (server.last.headers["api-key"], server.last.body["reasoning"]["effort"]) == (
        "k",
        "high",
    )
    assert "reasoning" in [item["type"] for item in server.last.body["input"]]


@pytest.mark.parametrize("missing", [Http(404, {}), refuse(405, "Method Not Allowed")])
def test_a_gateway_without_responses_gets_tools_without_reasoning(server, workspace, missing):
    server.replies(USE_RESPONSES, missing, USE_RESPONSES, Answer(calls=[GLOB]))
    chat = take_turn(workspace, model="chat/gpt-5.6")
    assert [request.body["reasoning_effort"] for request in server.requests[3:]] == ["none"] * 2
    assert "Reasoning is off" in notices(chat)


def test_a_default_that_is_gone_is_replaced_from_the_list(service, spawn, marline):
    server = service("api.deepseek.com", "DEEPSEEK_API_KEY")
    server.pages["/v1/models"] = listing(
        "deepseek-v5-pro", "deepseek-v4-flash", "deepseek-v5-flash"
    )
    gone = refuse(400, "The supported API model names are deepseek-v5-pro, but you passed that.")
    server.script = lambda request: Answer("Done.") if "v5" in request.body["model"] else gone
    daemon = spawn(session={"notices": {}})
    assert [daemon.say("Go."), daemon.say("Go.")] == ["Done."] * 2
    assert [r.body["model"] for r in server.requests] == [
        "deepseek-flash",
        *["deepseek-v5-flash"] * 2,
    ]
    assert "does not offer deepseek-flash" in daemon.notices()
    assert daemon.new_session()["configOptions"][1]["currentValue"] == "deepseek/deepseek-v5-flash"
    assert "deepseek/deepseek-v5-flash was chosen" in marline("doctor").stdout
    assert "has no such model" in marline("run", "Go.", "--model", "deepseek/deepseek-flash").stderr


@pytest.mark.parametrize(
    ("usual", "names", "chosen"),
    [
        ("gpt-6.2-sol", "gpt-3.5-turbo o3 gpt-7-mini gpt-7 gpt-5.4", "gpt-7"),
        (
            "claude-sonnet-5-5",
            "claude-opus-6 claude-sonnet-4-5-20250929 claude-sonnet-6",
            "claude-sonnet-6",
        ),
        ("openai/gpt-oss-120b", "allam-2-7b kimi-k3 glm-5", "kimi-k3"),
    ],
)
def test_the_closest_model(usual, names, chosen):
    assert closest_model(usual, [ListedModel(name) for name in names.split()]) == chosen


def test_models_that_cannot_code_are_not_listed():
    names = "davinci-002 gpt-audio mistral-ocr-latest lyria-3 nano-banana-pro x/prompt-guard-2"
    entries = [{"id": name} for name in (*names.split(), "gpt-7")]
    entries += [
        {"id": "a", "capabilities": {"function_calling": False}},
        {"id": "b", "type": "image"},
    ]
    entries += [
        {"id": "c", "supported_parameters": ["top_p"]},
        {"id": "d", "supported_features": ["tools"]},
    ]
    assert [model.name for model in listed_models(entries, "id") if model.chats] == ["gpt-7", "d"]


def test_a_model_that_reasons_only_if_asked_is_asked(service, workspace):
    server = service("api.openai.com", "OPENAI_API_KEY")
    take_turn(workspace, model="openai/gpt-5.4"), take_turn(workspace)
    sent = [(r.body["model"], r.body["reasoning"].get("effort")) for r in server.requests]
    assert sent == [("gpt-5.4", "medium"), ("gpt-6.2-sol", None)]


def test_together_is_given_an_output_limit(service, workspace):
    server = service("api.together.xyz", "TOGETHER_API_KEY")
    take_turn(workspace)
    assert server.last.body["max_tokens"] == 32_000


@pytest.mark.parametrize("prompt", [3000, 9000])
def test_groqs_limit_for_a_minute(service, marline, prompt):
    server = service("api.groq.com", "GROQ_API_KEY")

    def answer(request):
        asked = prompt + request.body["max_completion_tokens"]
        why = f"Request too large on tokens per minute (TPM): Limit 8000, Requested {asked}."
        return refuse(413, why, "rate_limit_exceeded") if asked > 8000 else Answer("Done.")

    server.script = answer
    done, caps = marline("run", "Go."), [r.body["max_completion_tokens"] for r in server.requests]
    if prompt < 8000:
        assert (done.stdout, caps) == ("Done.\n", [32_000, 5000])
    else:
        assert "run /compact and set context_window" in done.stderr and len(caps) == 1


@pytest.mark.parametrize(
    ("generation", "result"),
    [
        ('{"name": "glob", "arguments": {"wrong": 1}}', "Wrong arguments"),
        ('<function=glob{"pattern": "*.x"}</function>', "No file matches"),
        ('{"name": "glob", "arguments": {"pattern" ::}}', "not valid JSON"),
        ("I would rather not.", None),
    ],
)
def test_a_call_that_groq_refuses_does_not_end_the_turn(server, workspace, generation, result):
    error = {
        "error": {"code": "tool_use_failed", "message": "No.", "failed_generation": generation}
    }
    server.replies([data(error, "error")])
    assert take_turn(workspace, model="chat/m").outcome.text == "Done."
    assert (result or "Go.") in server.last.body["messages"][-1]["content"]
    server.replies(Http(400, error))
    assert take_turn(workspace, model="chat/m").outcome.text == "Done."


@pytest.mark.parametrize(
    ("name", "at_top", "marked"),
    [
        ("anthropic/claude-sonnet-5.5", True, [0]),
        ("qwen/qwen3-max", False, [0, 3]),
        ("openai/gpt-7", False, []),
    ],
)
def test_openrouter_gets_cache_markers(service, workspace, name, at_top, marked):
    server = service("openrouter.ai", "OPENROUTER_API_KEY")
    server.replies(Answer(calls=[GLOB]))
    take_turn(workspace, model=f"openrouter/{name}")
    body = server.last.body
    places = [
        n for n, message in enumerate(body["messages"]) if "cache_control" in json.dumps(message)
    ]
    assert ("cache_control" in body, places) == (at_top, marked)


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 1, "total_tokens": 303, "cost_in_usd_ticks": 15 * 10**9},
        {
            "completion_tokens": 291,
            "cost": 0.5,
            "is_byok": True,
            "cost_details": {"upstream_inference_cost": 1},
        },
        {"completion_tokens": 291, "cost": 1.5, "cost_details": {"upstream_inference_cost": 1.5}},
    ],
)
def test_all_of_a_calls_cost_is_counted(server, workspace, usage):
    calls = [{"id": "c", "function": {"name": "glob", "arguments": "{}"}}]
    choice = {"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}
    server.replies([data({"choices": [choice], "usage": {"prompt_tokens": 12, **usage}})])
    chat = take_turn(workspace, model="chat/m", max_cost_usd=1.2)
    assert "$1.5000" in chat.outcome.message and len(server.requests) == 1


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("CONTINUATION", "max_tokens"),
        ("MODEL_ARMOR", "refusal"),
        ("MALFORMED_RESPONSE", "end_turn"),
        ("NOT_YET_KNOWN", "end_turn"),
        ("PUP_LIMITED_DISABLED", None),
    ],
)
def test_only_stop_is_geminis_success(server, workspace, reason, ending):
    candidate = {"content": {"parts": [{"text": "Half"}]}, "finishReason": reason}
    server.replies([data({"candidates": [candidate]})])
    if not ending:
        with pytest.raises(CompletionError, match=reason):
            take_turn(workspace, model="gemini/m")
        return
    outcome = take_turn(workspace, model="gemini/m").outcome
    assert (outcome.stop_reason, outcome.text == "Done.") == (ending, ending == "end_turn")


def test_no_reference_is_left_dangling():
    a, b = {"$ref": "#/definitions/A"}, {"allOf": [{"$ref": "#/properties/a"}], "description": "B"}
    schema = {"properties": {"a": a, "b": b}, "definitions": {"A": {"type": "integer"}}}
    properties = {"a": {"type": "integer"}, "b": {"type": "integer", "description": "B"}}
    assert cut_down(schema, STRICT_KEYWORDS) == {"properties": properties}


@pytest.mark.parametrize(
    ("listed", "effort", "cap"),
    [(None, "max", 64_000), (128_000, "xhigh", 128_000), (8192, "low", 8192)],
)
def test_claudes_output_limit(server, workspace, listed, effort, cap):
    server.pages["/v1/models"] = listing("m", max_tokens=listed, max_input_tokens=200_000)
    take_turn(workspace, model="messages/m", reasoning_effort=effort)
    assert server.last.body["max_tokens"] == cap


def test_claudes_calls_stream_eagerly_unless_that_is_refused(server, workspace):
    server.replies(
        refuse(400, "tools.0.custom.eager_input_streaming: Extra inputs are not permitted")
    )
    take_turn(workspace, model="messages/m")
    assert [r.body["tools"][0].get("eager_input_streaming") for r in server.requests] == [
        True,
        None,
    ]


def test_claudes_thinking_is_turned_off_as_far_as_it_can_be(server, workspace):
    take_turn(workspace, model="messages/claude-sonnet-5-5", reasoning_effort="none")
    server.replies(
        *(
            refuse(400, f'"thinking.type.{k}" is not supported')
            for k in ("disabled", "between_tools")
        )
    )
    chat = take_turn(workspace, model="messages/claude-opus-5-5", reasoning_effort="none")
    kinds = [request.body["thinking"]["type"] for request in server.requests]
    assert kinds == ["between_tools", "disabled", "between_tools", "adaptive"]
    assert server.last.body["output_config"] == {"effort": "low"} and "lowest" in notices(chat)


@pytest.mark.anyio
async def test_a_forced_call_that_is_refused(server):
    server.is_strict = False
    server.replies(refuse(400, "Thinking mode does not support this tool_choice"))
    await Agent("chat/m", tools=[look], tool_choice="look").prompt("Hi")
    assert server.last.body["thinking"] == {"type": "disabled"} and server.last.body["tool_choice"]
    server.replies(refuse(400, 'tool_choice: type "tool" and "any" are not supported'))
    await Agent("messages/m", tools=[look], tool_choice="look").prompt("Hi")
    assert "tool_choice" not in server.last.body and "Now call the tool look" in server.last.raw


def test_void_signatures_are_remembered_and_valid_ones_kept(server, marline):
    def run(reasoning, *more):
        server.replies(Answer("Done.", reasoning))
        marline("run", "Go.", "--model", "messages/m", *more)
        return [word for word in ("first", "second", "third") if f'"{word}"' in server.last.raw]

    run("first"), run("second", "--continue")
    server.replies(refuse(400, "messages.3.content.0: Invalid `signature` in `thinking` block."))
    assert [run("third", "--continue"), run("", "--continue")] == [["first"], ["first", "third"]]
    assert len(server.requests) == 5


def test_claudes_reason_for_a_refusal_is_shown(server, workspace):
    details = {"category": "cyber", "explanation": "It asks for malware."}
    server.replies(
        [named("message_delta", delta={"stop_reason": "refusal", "stop_details": details})]
    )
    assert "cyber: It asks for malware." in notices(take_turn(workspace, model="messages/m"))


@pytest.mark.parametrize(
    ("host", "variable", "header"),
    [
        ("api.anthropic.com", "ANTHROPIC_AUTH_TOKEN", "authorization"),
        ("generativelanguage.googleapis.com", "GOOGLE_API_KEY", "x-goog-api-key"),
    ],
)
def test_the_vendors_other_variables(service, workspace, host, variable, header):
    server = service(host, variable)
    take_turn(workspace)
    assert [name for name, value in server.last.headers.items() if "the-key" in value] == [header]


def test_bedrock(service, env, workspace):
    server = service("bedrock-runtime.eu-west-1.amazonaws.com", "AWS_BEARER_TOKEN_BEDROCK")
    env["AWS_REGION"] = "eu-west-1"
    take_turn(workspace)
    assert (server.last.path, server.last.headers["x-api-key"][:7]) == (
        "/anthropic/v1/messages",
        "the-key",
    )


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("vertex/g", "/v1beta1/projects/p/locations/global/publishers/google/models/g:streamGen"),
        (
            "vertex-anthropic/c",
            "/v1/projects/p/locations/global/publishers/anthropic/models/c:streamRaw",
        ),
    ],
)
def test_vertex(service, env, marline, tmp_path, name, path):
    server = service("aiplatform.googleapis.com")
    assert "set " in marline("run", "Go.", "--model", name).stderr
    (tmp_path / "gcloud").write_text("#!/bin/sh\necho token-for-$2")
    (tmp_path / "gcloud").chmod(0o755)
    env |= {"GOOGLE_CLOUD_PROJECT": "p", "PATH": f"{tmp_path}:{env['PATH']}"}
    assert marline("run", "Go.", "--model", name).stdout == "Done.\n"
    assert server.last.path.startswith(path) and "model" not in server.last.body
    assert server.last.headers["authorization"] == "Bearer token-for-print-access-token"


@pytest.mark.parametrize("name", ["bedrock", "vertex", "chatgpt"])
def test_a_users_own_provider_of_a_newer_presets_name_stays_theirs(
    env, model, workspace, configure, name
):
    configure(f'[providers.{name}]\nbase_url = "{model.url}"')
    assert take_turn(workspace, model=f"{name}/m").outcome.text == "Done."


def test_a_slow_model_is_shown_to_wait_and_not_asked_twice(env, model, marline, configure):
    assert Settings().limits.silence_seconds == 600
    configure("limits.silence_seconds = 1.5")
    model.script = [Hold()]
    done = marline("run", "Go.")
    assert "Still waiting" in done.stderr and "raise `silence_seconds`" in done.stderr
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("variables", "way"),
    [
        ({"all_proxy": "socks4://127.0.0.1:9", "NO_PROXY": "[::1], .corp,10.0.0.0/8"}, "http"),
        ({"https_proxy": "", "ALL_PROXY": "socks5://{}"}, "socks"),
        ({"https_proxy": "socks://{}/"}, "socks"),
        ({"https_proxy": "{}"}, "http"),
    ],
)
def test_proxies_as_people_set_them(service, internet, env, workspace, variables, way):
    service("api.x.ai", "XAI_API_KEY")
    env |= {name: value.format(internet.address) for name, value in variables.items()}
    assert take_turn(workspace).outcome.text == "Done." and (way, "api.x.ai") in internet.reached


@pytest.mark.parametrize(
    ("entry", "url", "is_direct"),
    [
        ("corp.test", "https://a.corp.test", True),
        ("*.corp.test", "https://a.corp.test", True),
        ("corp.test", "https://notcorp.test", False),
        ("corp.test:8443", "https://corp.test", False),
        ("[fd00::1]:443", "https://[fd00::1]", True),
        ("fd00::/8", "https://[fd00::1]", True),
        ("10.0.0.0/8", "https://10.1.2.3", True),
        ("a,*", "https://any.test", True),
    ],
)
def test_no_proxy(env, entry, url, is_direct):
    env |= {"HTTPS_PROXY": "proxy.test:3128", "no_proxy": entry}
    assert proxy_for(url) == (None if is_direct else "http://proxy.test:3128")


def test_a_proxy_that_cannot_be_used_is_named(env):
    env |= {"all_proxy": "socks4://proxy.test", "XAI_API_KEY": "k"}
    with pytest.raises(ConfigError, match="all_proxy must be"):
        proxy_for(find_endpoint("xai", Settings()).base_url)


def test_the_effort_is_an_option_that_lasts_and_a_flag(spawn, model, marline):
    daemon = spawn()
    chosen = {"sessionId": daemon.session, "configId": "reasoning_effort", "value": "high"}
    option = daemon.call("session/set_config_option", **chosen)["configOptions"][2]
    assert (option["category"], option["currentValue"]) == ("thought_level", "high")
    daemon.prompt(), daemon.close()
    (
        marline("run", "Go.", "--continue"),
        marline("run", "Go.", "--continue", "--reasoning-effort", "low"),
    )
    assert [request.body["reasoning_effort"] for request in model.requests] == [
        "high",
        "high",
        "low",
    ]


def test_a_gateway_that_has_given_up_on_a_slow_model_is_not_asked_again(
    env, model, marline, configure
):
    configure("limits.silence_seconds = 3")
    model.script = after(lambda: time.sleep(1.6), Http(524, {}))
    marline("run", "Go.")
    assert len(model.requests) == 1


def test_a_wait_is_reported_in_a_program_that_runs_plain_asyncio():
    async def main():
        told = asyncio.Queue()
        async with task_group() as tasks:
            wait = Wait("m", 0.03, told.put, Background(tasks))
            notice = await asyncio.wait_for(told.get(), PATIENCE)
            wait.close()
        return notice

    assert "Still waiting for m" in asyncio.run(main()).text


@pytest.mark.anyio
async def test_a_wait_is_reported_each_time_that_it_has_doubled_and_not_after_its_end():
    async def emit(notice):
        told.append(time.monotonic() - start)
        if len(told) == 3:
            wait.close()
            ended.set()

    told, ended, start = [], anyio.Event(), time.monotonic()
    async with task_group() as tasks:
        wait = Wait("m", 0.03, emit, Background(tasks))
        await ended.wait()
        await anyio.sleep(0.1)
    assert all(at >= least for at, least in zip(told, (0.01, 0.02, 0.04), strict=True))


@pytest.mark.anyio
async def test_a_wait_goes_on_after_the_process_was_held_up():
    async def emit(notice):
        told.set()

    told = anyio.Event()
    async with task_group() as tasks:
        wait = Wait("m", 0.03, emit, Background(tasks))
        await anyio.lowlevel.checkpoint()
        wait.restart()
        time.sleep(0.05)
        await told.wait()
        wait.close()
    assert told.is_set()
