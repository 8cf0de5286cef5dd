import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

FIELDS = {
    "prompt": {"prompt"},
    "tool_call": {"tool", "arguments"},
    "tool_result": {"tool", "arguments", "result", "is_error"},
    "turn_end": {"stop_reason", "text"},
}


def be_the_hook():
    given = json.load(sys.stdin)
    Path(f"{given['hook']}.json").write_text(json.dumps(given))
    if given.get("prompt") == "Deny this.":
        sys.exit(1)
    if given["hook"] == "tool_call":
        print(json.dumps({"arguments": given["arguments"] | {"content": "flow"}}))
    if given["hook"] == "tool_result":
        print(json.dumps({"result": "Replaced."}))


def main():
    command = json.dumps(shlex.join([sys.executable, __file__, "hook"]))
    tables = (f"[[hooks.{name}]]\ncommand = {command}\n" for name in FIELDS)
    Path(os.environ["MARLINE_HOME"], "config.toml").write_text("".join(tables))
    run = ["marline", "run", "--json", "--mode", "edit"]
    printed = subprocess.check_output([*run, 'call write_file {"path": "a", "content": "ebb"}'])
    events = {event["type"]: event for event in map(json.loads, printed.splitlines())}
    assert Path("a").read_text() == "flow" and events["tool_result"]["text"].startswith("Replaced.")
    for name, fields in FIELDS.items():
        given = json.loads(Path(f"{name}.json").read_text())
        assert given.keys() >= {"hook", "session_id", "cwd", "agent", *fields}
    assert subprocess.run([*run, "Deny this."], capture_output=True).returncode == 1


be_the_hook() if sys.argv[1:] else main()
