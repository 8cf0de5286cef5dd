"""Signing in with a ChatGPT plan and to an MCP server, against servers on loopback."""

import json
import re
import signal
import socket
import subprocess
import threading
import urllib.request

import pytest

from tests.support.authorization import AuthServer, write_browser
from tests.support.model_server import Http, call, refuse
from tests.support.programs import MARLINE, PATIENCE, until
from tests.support.rpc import Refused
from tests.support.wire_server import WireServer
from tests.support.wires import Answer, named

# The tests of ChatGPT share its port.
pytestmark = pytest.mark.xdist_group("sign-in")


@pytest.fixture
def auth():
    server = AuthServer()
    yield server
    server.close()


@pytest.fixture
def openai(internet, auth):
    server = WireServer()
    server.script = lambda r: Answer("Done.") if auth.accepts(r.headers) else refuse(401, "No.")
    models = [{"slug": "gpt-6.2-sol", "visibility": "list"}, {"slug": "x", "visibility": "hide"}]
    server.pages["/v1/models"] = {"models": models}
    internet.hosts |= {"api.openai.com": server, "auth.openai.com": auth}
    yield server
    server.close()
    assert not server.faults


@pytest.fixture
def guarded(auth, env, configure, tmp_path):
    configure(f'[mcp_servers.tracker]\nurl = "{auth.root}/mcp"\n')
    env["BROWSER"] = write_browser(tmp_path / "browser")


def follow(process, address):
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).close()


def paste(process, address):
    process.stdin.write(f"\nwrong\n  {address.removeprefix('http://')}\r\n")
    process.stdin.flush()


@pytest.fixture
def login(env, auth, workspace):
    def login(name="chatgpt", finish=follow, command=None, **changes):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words, quiet = command or ["login", name], dict(env, BROWSER="true")
        with subprocess.Popen([MARLINE, *words], cwd=workspace, env=quiet, text=True, **pipes) as p:
            shown = ""
            while not (line := p.stdout.readline()).startswith("http"):
                assert line, p.stderr.read()
                shown += line
            finish(p, auth.approve(line.strip(), **changes))
            p.stdin.close()
            p.wait(PATIENCE)
            p.text = shown + p.stdout.read() + p.stderr.read()
        assert "Traceback" not in p.text
        return p

    return login


@pytest.mark.parametrize("finish", [follow, paste])
def test_a_plan_works_with_no_key_until_the_logout(openai, auth, login, marline, home, finish):
    assert "signed in as a@example.com" in login(finish=finish).text
    assert (home / "tokens.json").stat().st_mode & 0o777 == 0o600
    openai.replies(Answer(calls=[("glob", {"pattern": "*"})]))
    done = marline("run", "Go.", "--max-cost-usd", "1")
    assert (done.stdout, "no known price" in done.stderr) == ("Done.\n", False)
    body = openai.last.body
    assert (body["model"], [tool["type"] for tool in body["tools"]]) == (
        "gpt-6.2-sol",
        ["namespace"],
    )
    assert [i["namespace"] for i in body["input"] if i["type"] == "function_call"] == ["marline"]
    assert marline("logout", "chatgpt").stdout == "You are signed out of chatgpt.\n"
    assert (
        auth.revoked == [auth.refresh_token]
        and "refresh-" not in (home / "tokens.json").read_text()
    )
    assert "marline login chatgpt" in marline("run", "Go.", "--model", "chatgpt/x").stderr
    login()
    first, second = auth.asked
    assert (first["agent_name_hint"], second["client_id"]) == ("marline", "oaiapp_1")
    assert first["ext_agent_host_id"] == second["ext_agent_host_id"]


@pytest.mark.parametrize("name", ["chatgpt", "tracker"])
@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"state": "other"}, "`state` of another sign-in"),
        ({"code": None, "error": "access_denied"}, "was refused"),
        ({"finish": lambda p, _: paste(p, "what?")}, "not the address"),
        ({"finish": lambda p, _: p.send_signal(signal.SIGINT)}, "was cancelled"),
    ],
)
def test_a_sign_in_that_fails_says_why_and_how_to_go_on(
    openai, guarded, auth, login, name, how, cause
):
    done = login(name, **how)
    last = done.text.splitlines()[-1]
    assert done.returncode and cause in last and f"marline login {name}" in last
    assert not auth.valid


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"claims": {"nonce": "other"}}, "ID token is not valid"),
        ({"claims": {"aud": "other"}}, "ID token is not valid"),
        ({"granted": "openid"}, "was not granted"),
        ({"failure": Http(400, {"error": "invalid_grant"})}, "Plus or Pro"),
    ],
)
def test_a_token_that_is_of_no_use_is_not_stored(openai, auth, login, home, change, cause):
    vars(auth).update(change)
    assert cause in login().text
    assert "access-" not in (home / "tokens.json").read_text()


def test_a_busy_port(openai, auth, login, marline, configure):
    with socket.create_server(("127.0.0.1", 1455)):
        assert re.search(r"(?s)Port 1455 is in use.*signed in", login().text)
        configure(f'[mcp_servers.a]\nurl = "{auth.root}/mcp"\noauth.callback_port = 1455')
        assert "Port 1455, to which the sign-in returns, is in use" in marline("login", "a").stderr


def test_claude_and_unknown_names_are_refused(marline):
    assert "does not allow" in marline("login", "claude").stderr
    assert "use one of: chatgpt" in marline("login", "nobody").stderr


def test_eight_daemons_refresh_a_plans_token_at_once(openai, auth, login, spawn):
    login()
    daemons = [spawn() for _ in range(8)]
    for round_number in (1, 2):
        auth.valid.clear()
        turns = [daemon.begin() for daemon in daemons]
        assert {turn.result(PATIENCE)["result"]["stopReason"] for turn in turns} == {"end_turn"}
        assert auth.refreshes == round_number


def test_eight_daemons_refresh_a_servers_token_at_once(guarded, auth, marline, spawn, model):
    assert marline("login", "tracker").returncode == 0
    model.script = lambda r: (
        [{"content": r.results[-1]}]
        if r.messages[-1]["role"] == "tool"
        else call("tracker__whoami")
    )
    daemons = [spawn() for _ in range(8)]
    for daemon in daemons:
        daemon.set_mode("auto")
        until(lambda d=daemon: "You are known." in d.say("Who?"))
    auth.valid.clear()
    turns = [(daemon, len(daemon.text()), daemon.begin()) for daemon in daemons]
    for daemon, before, turn in turns:
        turn.result(PATIENCE)
        assert daemon.text()[before:] == "You are known."
    assert auth.refreshes == 1


@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_no_cancel_loses_the_new_token(openai, auth, login, spawn, marline, stop):
    login()
    daemon, reached, released = spawn(), threading.Event(), threading.Event()
    auth.during_refresh = lambda: (reached.set(), released.wait(PATIENCE))
    auth.valid.clear()
    daemon.begin()
    until(reached.is_set)
    daemon.cancel() if stop == "cancel" else daemon.process.stdin.close()
    threading.Timer(0.5, released.set).start()
    daemon.close()
    assert (marline("run", "Go.").stdout, auth.refreshes) == ("Done.\n", 1)


def test_a_revoked_token_a_passing_fault_and_a_spent_plan(openai, auth, login, marline, configure):
    configure("limits.retries = 1")
    auth.expires_in = 60  # It is due for a refresh, and still valid.
    login()
    auth.failure = Http(503, {})
    assert marline("run", "Go.").stdout == "Done.\n"
    auth.failure, auth.expires_in = None, 3600
    spent = {"code": "subscription_sharing_usage_limit_exceeded", "message": "Try later."}
    for reply in (
        Http(429, {"error": spent}),
        [named("response.failed", response={"error": spent})],
    ):
        openai.requests.clear(), openai.replies(reply)
        assert "allowance is spent" in marline("run", "Go.").stderr
        assert len(openai.requests) == 1
    auth.valid.clear()
    auth.refresh_token = "another"
    assert re.search("revoked.*marline login chatgpt", marline("run", "Go.").stderr)


def test_tokens_are_masked_and_a_damaged_store_is_set_aside(
    openai, auth, login, marline, home, workspace
):
    login()
    (workspace / "copy").write_text((home / "tokens.json").read_text())
    openai.replies(
        Answer(
            calls=[
                ("shell", {"command": f"cat {home}/tokens.json"}),
                ("read_file", {"path": "copy"}),
            ]
        )
    )
    marline("run", "Go.", "--mode", "auto")
    assert "[secret:" in openai.last.raw and not re.search("access-|refresh-", openai.last.raw)
    (home / "tokens.json").write_text("{")
    assert "FAIL  sign-ins" in marline("doctor").stdout
    assert not login().returncode and (home / "tokens.damaged").read_text() == "{"


def test_setup_signs_in_and_lists_the_plans_models(openai, login, home):
    def finish(process, address):
        paste(process, address + "\n")

    done = login(command=["setup", "--model", "chatgpt"], finish=finish)
    assert "1. gpt-6.2-sol" in done.text and "2. x" not in done.text
    assert 'model = "chatgpt/gpt-6.2-sol"' in (home / "config.toml").read_text()


@pytest.mark.parametrize("mode", ["url", "form"])
def test_an_editor_signs_in_and_out(openai, auth, spawn, mode):
    daemon = spawn(opening=False, elicitation={mode: {}})
    assert "Continue with ChatGPT" in [each["name"] for each in daemon.initialized["authMethods"]]
    daemon.serves["elicitation/create"] = lambda _: {"action": "decline"}
    with pytest.raises(Refused, match="cancelled"):
        daemon.call("authenticate", methodId="chatgpt")

    def answer(params):
        if mode == "url":
            follow(None, auth.approve(params["url"]))
            return {"action": "accept"}
        address = auth.approve(re.search(r"https://\S+", params["message"])[0])
        return {"action": "accept", "content": {"address": address}}

    daemon.serves["elicitation/create"] = answer
    daemon.call("authenticate", methodId="chatgpt")
    daemon.new_session()
    assert daemon.say("Go.") == "Done."
    daemon.call("logout")
    with pytest.raises(Refused, match="marline login chatgpt"):
        daemon.prompt()


def test_an_editors_own_server_says_to_sign_in_and_then_works(
    guarded, auth, spawn, model, marline, configure
):
    configure("")
    server = {"type": "http", "name": "my tracker", "url": f"{auth.root}/mcp", "headers": []}
    daemon = spawn({"mcpServers": [server]})
    until(lambda: "run `marline login 'my tracker'`" in daemon.say("Go."))
    assert marline("login", "my tracker").returncode == 0
    if "slow to start" in daemon.say("Go."):  # A turn waits only briefly on a busy machine.
        until(lambda: daemon.prompt() and "my_tracker__whoami" in model.last.tool_names)
    assert "my_tracker__whoami" in model.last.tool_names
    daemon.set_mode("auto"), model.replies(call("my_tracker__whoami"))
    daemon.prompt()
    assert model.last.results == ["You are known."]
    assert "signed out" in marline("logout", "my tracker").stdout and auth.revoked
    model.replies(call("my_tracker__whoami"))
    daemon.prompt()
    assert "needs you to sign in" in model.last.results[-1]


def test_a_refused_header_is_named_and_its_token_masked(
    auth, spawn, model, env, workspace, marline
):
    env["TRACKER"] = token = "t0k3n-of-the-tracker-77"
    server = {"url": f"{auth.root}/mcp", "headers": {"Authorization": "Bearer ${TRACKER}"}}
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": {"tracker": server}}))
    (workspace / "notes").write_text(token)
    marline("trust")
    daemon = spawn()
    until(lambda: "HTTP 401; check the token" in daemon.say("Go."))
    model.replies(call("read_file", path="notes"))
    daemon.prompt()
    assert model.last.results[-1].startswith("1\t[secret:")
