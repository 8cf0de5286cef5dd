import itertools
import json
import subprocess
from pathlib import Path

server = subprocess.Popen(["marline", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
ids, edits = itertools.count(), []


def send(**fields):
    body = json.dumps({"jsonrpc": "2.0", **fields}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    server.stdin.flush()


def receive():
    headers = dict(line.split(b": ") for line in iter(server.stdout.readline, b"\r\n"))
    return json.loads(server.stdout.read(int(headers[b"Content-Length"])))


def ask(method, **params):
    send(id=next(ids), method=method, params=params)
    while "method" in (frame := receive()):
        if frame["method"] == "workspace/applyEdit":
            edits.append(frame["params"]["edit"])
            changed = {
                "textDocument": {"uri": file.as_uri(), "version": 2},
                "contentChanges": [{"text": "flow\n"}],
            }
            send(method="textDocument/didChange", params=changed)
            send(id=frame["id"], result={"applied": True})
        elif "id" in frame:
            send(id=frame["id"], result=None)
    return frame["result"]


(file := Path("a.txt").absolute()).write_text("saved\n")
offered = ask(
    "initialize",
    processId=None,
    rootUri=Path.cwd().as_uri(),
    capabilities={"workspace": {"applyEdit": True}},
    initializationOptions={"mode": "edit"},
)["capabilities"]
commands = {"marline.prompt", "marline.explain", "marline.keep", "marline.reject"}
assert commands <= set(offered["executeCommandProvider"]["commands"])
send(method="initialized", params={})
document = {"uri": file.as_uri(), "languageId": "text", "version": 1, "text": "ebb\n"}
send(method="textDocument/didOpen", params={"textDocument": document})

word = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 3}}
where = {"textDocument": {"uri": file.as_uri()}, "range": word, "context": {"diagnostics": []}}
assert ask("textDocument/codeAction", **where)
prompt = 'call edit_file {"path": "a.txt", "old_text": "ebb", "new_text": "flow"}'
given = {"prompt": prompt, "uri": file.as_uri(), "range": word}
result = ask("workspace/executeCommand", command="marline.prompt", arguments=[given])
assert (result["stopReason"], result["text"]) == ("end_turn", "Done.")
assert "flow" in json.dumps(edits) and file.read_text() == "saved\n"
given = {"prompt": "Thanks.", "sessionId": result["sessionId"]}
assert ask("workspace/executeCommand", command="marline.prompt", arguments=[given]) == result
ask("shutdown")
send(method="exit")
assert server.wait() == 0
