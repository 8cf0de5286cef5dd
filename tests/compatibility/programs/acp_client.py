import itertools
import json
import subprocess
from collections import defaultdict
from pathlib import Path

daemon = subprocess.Popen(["marline", "acp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
ids, heard = itertools.count(), defaultdict(list)


def send(**fields):
    daemon.stdin.write(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")
    daemon.stdin.flush()


def ask(method, **params):
    """The result, or the code of the error."""
    send(id=next(ids), method=method, params=params)
    while "method" in (frame := json.loads(daemon.stdout.readline())):
        heard[frame["method"]].append(frame["params"])
        if frame["method"] == "session/request_permission":
            [once] = [o for o in frame["params"]["options"] if o["kind"] == "allow_once"]
            outcome = {"outcome": "selected", "optionId": once["optionId"]}
            send(id=frame["id"], result={"outcome": outcome})
    return frame["result"] if "result" in frame else frame["error"]["code"]


def updates():
    return {params["update"]["sessionUpdate"] for params in heard.pop("session/update")}


features = ("toolCallDeltas", "events", "lsp", "buffers", "diagnostics", "review", "checkpoints")
wanted = {"_meta": {"marline": dict.fromkeys(features, True)}}
agent = ask("initialize", protocolVersion=1, clientCapabilities=wanted)
offered = agent["agentCapabilities"]["_meta"]["marline"]
assert agent["protocolVersion"] == 1 and all(offered[name] for name in features)

place, file = {"cwd": str(Path.cwd()), "mcpServers": []}, Path("a.txt").absolute()
session = {"sessionId": ask("session/new", **place)["sessionId"]}
prompt = [{"type": "text", "text": 'call write_file {"path": "a.txt", "content": "tide\\n"}'}]
assert ask("session/prompt", **session, prompt=prompt)["stopReason"] == "end_turn"
assert updates() >= {"tool_call", "tool_call_update", "agent_message_chunk", "usage_update"}
assert len(heard["session/request_permission"]) == 1 and file.read_text() == "tide\n"
assert "tide" in "".join(params["delta"] for params in heard["_marline/tool_call_delta"])
assert heard["_marline/event"][0]["event"]["type"] == "message_sent"
assert ask("_session/steering", **session, prompt=prompt)["outcome"] == "promptRequired"

[hunk] = ask("_marline/review/list", **session)["hunks"]
assert (hunk["uri"], hunk["startLine"], hunk["newText"]) == (file.as_uri(), 0, "tide\n")
assert ask("_marline/review/resolve", **session, verdict="keep", hunkId=hunk["id"])["hunks"] == []
[turn] = ask("_marline/turns", **session)["turns"]
assert ask("_marline/rewind", **session, turnId=turn["id"])["restored"] and not file.exists()
assert ask("_marline/redo", **session)["turnId"] == turn["id"] and file.exists()
assert heard["_marline/rewound"] and heard["_marline/review/changed"]

opening = {"processId": None, "rootUri": Path.cwd().as_uri(), "capabilities": {}}
tunnelled = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening}
send(method="_marline/lsp", params=tunnelled)
while (frame := json.loads(daemon.stdout.readline())).get("method") != "_marline/lsp":
    pass
assert frame["params"]["result"]["capabilities"]["executeCommandProvider"]

assert ask("session/set_mode", **session, modeId="plan") == {}
assert ask("session/set_config_option", **session, configId="mode", value="edit")["configOptions"]
assert session["sessionId"] in [found["sessionId"] for found in ask("session/list")["sessions"]]
assert ask("session/close", **session) == {}
assert ask("session/load", **session, **place)["modes"]["currentModeId"] == "edit"
assert updates() >= {"user_message_chunk", "tool_call", "agent_message_chunk"}
assert ask("session/delete", **session) == {}
assert (ask("session/resume", **session, **place), ask("nonsense")) == (-32002, -32601)
daemon.stdin.close()
assert daemon.wait() == 0
