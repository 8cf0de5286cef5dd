import itertools
import json
import subprocess
from collections import defaultdict
from pathlib import Path

file = Path("a.py").absolute()
file.write_text("ebb = 1\n")
git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
    subprocess.run([*git, *words], check=True)

daemon = subprocess.Popen(["marline", "acp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
ids, heard = itertools.count(), defaultdict(list)
start, end = {"line": 0, "character": 0}, {"line": 0, "character": 3}
span = {"uri": file.as_uri(), "start": start, "end": end, "newText": "flow"}


def send(**fields):
    daemon.stdin.write(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")
    daemon.stdin.flush()


def receive():
    frame = json.loads(daemon.stdout.readline())
    heard[frame.get("method")].append(frame.get("params"))
    if frame.get("method") == "_marline/symbol":
        send(id=frame["id"], result={"status": "ok", "spans": [span]})
    elif frame.get("method") == "elicitation/create":
        [field] = frame["params"]["requestedSchema"]["properties"]
        send(id=frame["id"], result={"action": "accept", "content": {field: "At six."}})
    return frame


def ask(method, **params):
    send(id=next(ids), method=method, params=params)
    while "method" in (frame := receive()):
        pass
    return frame["result"]


def prompt(text, **more):
    """All updates of the turn, as JSON."""
    heard["session/update"].clear()
    ask("session/prompt", **session, prompt=[{"type": "text", "text": text}], **more)
    return json.dumps(heard["session/update"])


def call(tool, **arguments):
    return prompt(f"call {tool} {json.dumps(arguments)}")


features = ("turns", "hints", "retries", "moves", "findings", "symbols", "mentions", "tasks")
wanted = {"elicitation": {"form": {}}, "_meta": {"marline": dict.fromkeys(features, True)}}
agent = ask("initialize", protocolVersion=1, clientCapabilities=wanted)
offered = agent["agentCapabilities"]["_meta"]["marline"]
assert offered["version"] >= 4 and all(offered[name] for name in features)
place = {"cwd": str(Path.cwd()), "mcpServers": []}
session = {"sessionId": ask("session/new", **place)["sessionId"]}

assert '"status": "normal"' in prompt("See @a.py", _meta={"marline": {"messageId": "first"}})
assert heard["_marline/turn/started"][0]["turnId"] == "first"
assert heard["_marline/turn/ended"][0]["stopReason"] == "end_turn"
assert ask("_marline/usage", **session)["text"]
assert "At six." in call("ask_user", question="When?")

assert "/diff" in prompt("/help") and "openai/scripted" in prompt("/model")
assert '"currentModeId": "edit"' in prompt("/mode edit")
call("symbol", action="rename", path="a.py", line=1, name="ebb", new_name="flow")
[request] = heard["_marline/symbol"]
assert (request["action"], request["position"], request["newName"]) == ("rename", start, "flow")
assert file.read_text() == "flow = 1\n" and "+flow = 1" in prompt("/diff")
prompt("/review")
assert heard["_marline/findings"][0]["findings"] == []

work = 'call write_file {"path": "b.py", "content": "tide = 2"}'
call("task", description="Write", prompt=work, background=True, isolated=True)
while [task["state"] for task in heard["_marline/tasks"][-1]["tasks"]] != ["finished"]:
    receive()
[task] = heard["_marline/tasks"][-1]["tasks"]
assert (task["number"], task["isIsolated"], task["isUnmerged"]) == (1, True, False)
assert Path("b.py").read_text() == "tide = 2" and "Write" in prompt("/tasks")
assert "b.py" in ask("_marline/tasks/show", **session, number=1)["text"]
assert ask("_marline/tasks/stop", **session, number=1) == {}
assert "has ended" in call("manage_task", id=1, action="wait")
assert "Task 2" in prompt("/background Look around.")

inline = ask("session/new", **place, _meta={"marline": {"inline": True}})
assert inline["modes"]["currentModeId"] == "edit"
daemon.stdin.close()
daemon.stdout.read()
assert daemon.wait() == 0
