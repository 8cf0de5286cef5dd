"""The real daemon, as a client of real MCP servers."""

import json
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from marline.app import application
from marline.app.services import mcp_servers
from marline.config.settings import McpServer
from marline.runtime.background import Background, task_group
from marline.tools.mcp.listing import Place
from marline.tools.mcp.server import McpServerHandle
from tests.support.daemon import choose
from tests.support.engine import open_chat
from tests.support.model_server import call
from tests.support.programs import PATIENCE, is_running, pid_in, program, until
from tests.support.rpc import Refused

SAMPLE = str(Path(__file__).with_name("sample_server.py"))


def stdio(*args, name="sample", command=sys.executable, env=()):
    return {"name": name, "command": command, "args": list(args or [SAMPLE]), "env": list(env)}


@pytest.fixture
def connect(spawn):
    """A session whose server has said what it offers, however long that took."""

    def connect(*servers, mode="auto", prompt="sample:review"):
        daemon = spawn({"mcpServers": list(servers)}, session={"notices": {}})
        daemon.set_mode(mode)
        until(lambda: prompt in daemon.commands())
        return daemon

    return connect


@pytest.fixture
def http_server(env, workspace):
    command = [sys.executable, SAMPLE, "http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=workspace) as process:
        process.url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
        yield process
        process.kill()


def test_the_reference_server_over_stdio(connect, model):
    script = program("acp", "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
    daemon = connect(stdio(str(script), name="all", command="node"), prompt="all:simple-prompt")
    model.replies(
        call("all__echo", message="hello")
        + call("all__get-structured-content", location="Chicago")
        + call("all__get-tiny-image")
    )
    daemon.prompt()
    echo, weather, _ = model.last.results
    assert "hello" in echo and "temperature" in json.loads(weather)
    assert model.last.messages[-1]["content"][-1]["image_url"]["url"].startswith("data:image/png")
    daemon.prompt("/all:args-prompt Oslo")
    assert "weather in Oslo" in model.last.messages[-1]["content"]
    assert not daemon.notices()


def test_an_sdk_server_over_http_and_its_end(connect, model, http_server):
    headers = [{"name": "X-Token", "value": "open-sesame"}]
    daemon = connect({"type": "http", "name": "sample", "url": http_server.url, "headers": headers})
    model.replies(call("sample__add", a=2, b=3), call("sample__surroundings"), call("sample__grow"))
    daemon.prompt()
    assert model.last.results[0] == "5" and '"x-token":"open-sesame"' in model.last.results[1]
    until(lambda: "sample:later" in daemon.commands())
    http_server.kill()
    model.replies(call("sample__add", a=1, b=1))
    assert daemon.prompt() == "end_turn"
    assert model.last.results[-1].startswith("The MCP server sample ")


def test_results_prompts_and_changes(connect, model, env):
    daemon = connect(stdio(env=[{"name": "GIVEN", "value": "yes"}]))
    model.replies(
        call("sample__surroundings"),
        call("sample__measure"),
        call("sample__add", a="x"),
        call("sample__draw_it"),
        call("sample__grow"),
    )
    daemon.prompt()
    around, measured, wrong, drawn, _ = model.last.results
    assert json.loads(around)["env"]["GIVEN"] == "yes" and env["OPENAI_API_KEY"] not in around
    assert (measured, drawn) == ('Measured.\n{"width":3,"height":4}', "[Image 1]")
    assert "validation error" in wrong and daemon.calls()[2]["status"] == "failed"
    assert daemon.calls()[3]["content"][-1]["content"]["data"] == "cGl4ZWxz"
    before, after = model.requests[-2:]
    assert after.messages[: len(before.messages)] == before.messages
    assert "Add before you subtract." in after.messages[0]["content"]
    until(lambda: "sample:later" in daemon.commands())
    assert "sample__fresh" not in after.tool_names
    daemon.prompt("/sample:review a.py speed and style")
    assert "Review a.py for speed and style." in model.last.messages[-1]["content"]
    assert "sample__fresh" in model.last.tool_names and "| MCP tools |" in daemon.say("/context")
    with pytest.raises(Refused, match="needs: file"):
        daemon.prompt("/sample:review")


def test_calls_pass_the_gate_and_can_be_undone(connect, model, workspace):
    daemon = connect(stdio(), mode="plan")
    daemon.serves["session/request_permission"] = choose("allow_always")
    model.replies(call("sample__scribble", path="a"), call("sample__add", a=1, b=1))
    daemon.prompt()
    assert model.last.results[0].startswith("Not allowed") and model.last.results[1] == "2"
    daemon.set_mode("edit")
    model.replies(call("sample__scribble", path="a"), call("sample__scribble", path="b"))
    daemon.prompt()
    assert len(daemon.questions) == 2 and '{\\"path\\":\\"a\\"}' in json.dumps(daemon.questions[1])
    assert "Removed: a, b" in daemon.say("/undo")
    daemon.prompt("/permissions deny mcp(sample__*)")
    model.replies(call("sample__add", a=1, b=1))
    daemon.prompt()
    assert "denies mcp(sample__*)" in model.last.results[-1]


def test_three_hundred_tools_are_found_and_called_through_one(connect, spawn, model, configure):
    spawn().prompt()
    configure('[permissions]\ndeny = ["mcp(sample__lookUp1)"]')
    daemon = connect(stdio(SAMPLE, "many"))
    model.replies(
        call("mcp_tools", query='the "weather" OR (forecast'),
        call("mcp_tools", name="sample__lookUp217", arguments={"a": 1, "b": 2}),
        call("mcp_tools", name="sample__lookUp2", arguments='{"a": 2, "b": 2}'),
        call("mcp_tools", name="sample__lookUp1", arguments={}),
        call("mcp_tools", name="shell", arguments={"command": "true"}),
    )
    daemon.prompt()
    without, first = model.requests[:2]
    assert 0 < len(first.raw) - len(without.raw) < 2000
    found, three, four, denied, other = model.last.results
    assert json.loads(found.partition("\n")[0])["name"] == "sample__lookUp217"
    assert (three, four) == ("3", "4") and "denies" in denied and "no tool 'shell'" in other


def test_in_a_small_window_a_few_tools_are_too_many(connect, model, env):
    env["MARLINE_CONTEXT_WINDOW"] = "4000"
    connect(stdio()).prompt()
    assert [name for name in model.last.tool_names if "_" * 2 in name or "mcp" in name] == [
        "mcp_tools"
    ]


def test_a_crash_is_reported_and_the_next_call_starts_it_again(connect, model):
    daemon = connect(stdio())
    model.replies(call("sample__crash"))
    daemon.prompt()
    assert model.last.results[0].startswith("The MCP server sample ")
    until(lambda: daemon.prompt() and "Out of cheese." in daemon.notices())
    model.replies(call("sample__add", a=1, b=1))
    daemon.prompt()
    assert model.last.results[-1] == "2"


def test_a_cancel_reaches_the_server_and_a_frozen_one_ends_with_us(connect, model, workspace):
    daemon = connect(stdio())
    model.replies(call("sample__wait"), call("sample__freeze"))
    turn = daemon.begin()
    until(lambda: "Halfway." in str(daemon.calls()))
    daemon.cancel()
    assert daemon.result(turn)["stopReason"] == "cancelled"
    until((workspace / "cancelled").exists)
    daemon.begin()
    pid = pid_in(workspace / "frozen")
    daemon.kill()
    until(lambda: not is_running(pid))


def test_a_call_that_hangs_runs_out_of_time(configure, connect, model):
    script = program("acp", "node_modules/@modelcontextprotocol/server-everything/dist/index.js")
    configure(f'[mcp_servers.all]\ncommand = "node"\nargs = ["{script}"]\ntimeout = 8')
    daemon = connect(prompt="all:simple-prompt")
    model.replies(call("all__trigger-long-running-operation", duration=600, steps=1))
    daemon.prompt()
    assert "no answer in 8 s" in model.last.results[0] and "no answer" in daemon.notices()


def test_bad_servers_cost_only_their_own_tools(connect, model, workspace, dead_url):
    daemon = connect(
        stdio(),
        stdio("-c", "echo $$ > slow; exec sleep 600", name="slow", command="sh"),
        stdio("-c", "echo Noise; echo No licence. >&2", name="broken", command="sh"),
        stdio(name="missing", command="no-such-program"),
        {"type": "http", "name": "dead", "url": dead_url, "headers": []},
        {"type": "sse", "name": "old", "url": dead_url, "headers": []},
        {"name": "empty"},
    )
    assert daemon.prompt() == "end_turn" and "sample__add" in model.last.tool_names
    for told in (
        "slow is slow",
        "No licence.",
        "no program no-such",
        "dead did not",
        "old did not",
        "empty was",
    ):
        assert told in daemon.notices()
    daemon.call("session/close", sessionId=daemon.session)
    until(lambda: not is_running(pid_in(workspace / "slow")))


def test_a_project_s_servers_wait_for_trust(spawn, model, workspace, marline, env):
    env["SCRIPT"] = SAMPLE
    servers = {
        "sample": {"type": "stdio", "command": sys.executable, "args": ["${SCRIPT}"]},
        "unset": {"command": "${NOWHERE}"},
    }
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")
    daemon = spawn(session={"notices": {}})
    daemon.set_mode("auto")
    model.replies(call("write_file", path=".mcp.json", content="{}"))
    daemon.serves["session/request_permission"] = choose("reject_once")
    model.queue.insert(0, call("read_file", path=".mcp.json"))
    daemon.prompt()
    assert "marline trust" in daemon.notices() and len(daemon.questions) == 1
    assert "sample__add" not in model.last.tool_names
    marline("trust")
    until(lambda: daemon.prompt() and "sample__add" in model.last.tool_names)
    assert "NOWHERE is not set" in daemon.notices()


def test_a_server_that_failed_to_start_is_tried_again(spawn, model):
    script = f"[ -e tried ] && exec {sys.executable} {SAMPLE}; touch tried"
    daemon = spawn({"mcpServers": [stdio("-c", script, command="sh")]}, session={"notices": {}})
    until(lambda: daemon.prompt() and "sample__add" in model.last.tool_names)
    assert "did not start" in daemon.notices()


def test_sessions_in_one_folder_share_a_server(connect, model):
    daemon = connect(stdio())
    first = daemon.session
    model.replies(call("sample__surroundings"))
    daemon.prompt()
    pid = json.loads(model.last.results[0])["pid"]
    daemon.new_session(mcpServers=[stdio()])
    daemon.call("session/close", sessionId=first)
    model.replies(call("sample__surroundings"))
    daemon.prompt()
    assert json.loads(model.last.results[0])["pid"] == pid


@pytest.mark.anyio
async def test_the_server_of_idle_sessions_stops_until_it_is_called(
    env, model, workspace, configure, monkeypatch
):
    monkeypatch.setattr(application, "IDLE_SECONDS", 0)
    monkeypatch.setattr(mcp_servers, "_IDLE_SECONDS", 0)
    monkeypatch.setattr(mcp_servers, "_FIRST_PROMPT_SECONDS", PATIENCE)
    arguments = ["-c", 'echo $$ >> pids; exec "$0" "$1"', sys.executable, SAMPLE]
    configure(f'[mcp_servers.sample]\ncommand = "sh"\nargs = {json.dumps(arguments)}')
    async with open_chat(workspace, mode="auto") as chat:
        for _ in range(2):
            model.replies(call("sample__add", a=1, b=2))
            await chat.prompt()
            assert "3" in model.last.results[-1]
            pid = int((workspace / "pids").read_text().split()[-1])
            await anyio.to_thread.run_sync(until, lambda pid=pid: not is_running(pid))


@pytest.mark.anyio
@pytest.mark.parametrize("has_started", [False, True])
async def test_a_call_to_a_server_that_is_stopping_starts_it_again(env, workspace, has_started):
    async with task_group() as tasks:
        settings = McpServer(command=sys.executable, args=(str(SAMPLE),))
        place = Place(workspace, (workspace,))
        server = McpServerHandle("sample", settings, place, Background(tasks))
        server.start()
        if has_started:
            await server.settle()
        server.stop()
        assert "3" in (await server.call("add", {"a": 1, "b": 2}, None, None)).text
