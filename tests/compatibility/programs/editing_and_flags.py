import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path

PIXEL = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="


def run(tool, arguments, *flags, status=0, **variables):
    """The first event of each type."""
    prompt = f"call {tool} {json.dumps(arguments)}"
    command = ["marline", "run", "--json", "--mode", "edit", *flags, prompt]
    done = subprocess.run(command, capture_output=True, env=os.environ | variables)
    assert done.returncode == status, done
    return {event["type"]: event for event in map(json.loads, done.stdout.splitlines()[::-1])}


file = Path("a.txt")
file.write_bytes("прилив\nebb\nflow\n".encode("koi8-r"))
search = {"pattern": "ПРИЛИВ.ebb", "context": 1, "ignore_case": True, "multiline": True}
found = run("grep", search | {"output": "lines"}, MARLINE_ENCODING="koi8-r")["tool_result"]["text"]
assert "a.txt:1:прилив" in found and "a.txt-3-flow" in found

file.write_text("ebb\nflow\nflow\n")
edits = [{"old_text": "ebb", "new_text": "a"}, {"old_text": "flow", "new_text": "b"}]
edits[1]["replace_all"] = True
events = run("edit_file", {"path": "a.txt", "edits": edits}, MARLINE_CHECK="grep -q b a.txt")
assert file.read_text() == "a\nb\nb\n" and events["result"]["check"] == "passed"
assert events["turn_started"]["turn_id"] == events["turn_ended"]["turn_id"]

flags = "--deny", "shell(touch *)", "--fail-on-refusal", "--reasoning-effort", "low"
run("shell", {"command": "touch b"}, *flags, status=1, MARLINE_SANDBOX_HOSTS="packages.example")
assert not Path("b").exists()

settings = '[models."openai/scripted"]\nedit_format = "patch"'
Path(os.environ["MARLINE_HOME"], "config.toml").write_text(settings)
with tempfile.TemporaryDirectory() as other:
    patch = f"*** Update File: a.txt\n@@\n-a\n+c\n*** Add File: {other}/new\n+tide\n"
    flags = "--add-dir", other, "--instructions", "Be brief."
    run("apply_patch", {"patch": f"*** Begin Patch\n{patch}*** End Patch"}, *flags)
    assert (file.read_text(), Path(other, "new").read_text()) == ("c\nb\nb\n", "tide\n")

Path("a.gif").write_bytes(base64.b64decode(PIXEL))
assert run("glob", {"pattern": "*"}, "--image", "a.gif")["result"]["stop_reason"] == "end_turn"
for words, flag in (
    ("chat", "--resume"),
    ("login", "NAME"),
    ("logout", "NAME"),
    ("doctor", "--live"),
):
    assert flag in subprocess.check_output(["marline", words, "--help"], text=True)
