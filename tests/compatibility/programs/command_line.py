import json
import subprocess
from pathlib import Path

TOTALS = {"input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd"}
WRITE = 'call write_file {"path": "a.txt", "content": "tide"}'


def marline(*arguments, status=0, input=""):
    done = subprocess.run(["marline", *arguments], input=input, capture_output=True, text=True)
    assert done.returncode == status, done
    return done.stdout


def run(*arguments, **options):
    lines = marline("run", "--json", *arguments, **options).splitlines()
    return {event["type"]: event for event in map(json.loads, lines)}


assert marline("--version").startswith("marline ")
events = run("--mode", "edit", "--model", "openai/scripted", "--timeout", "60", WRITE)
result, session = events["result"], events["result"]["session_id"]
assert (result["stop_reason"], result["text"]) == ("end_turn", "Done.")
assert result["usage"].keys() >= TOTALS and Path("a.txt").read_text() == "tide"
assert events["tool_call"]["name"] == "write_file" and events["text"]["text"] == "Done."
assert events["tool_input"]["input"] == {"path": "a.txt", "content": "tide"}
assert events["tool_result"]["call_id"] == events["tool_call"]["call_id"]
assert events["tool_result"]["changes"][0]["operation"] == "create"

flags = "--continue", "--max-rounds", "1", "--max-cost-usd", "9", "--allow", "shell(touch *)"
paused = run(*flags, 'call shell {"command": "touch b"}', status=3)["result"]
assert (paused["stop_reason"], paused["guard"]) == ("max_turn_requests", "max_rounds")
assert paused["session_id"] == session and Path("b").exists()
assert marline("run", "--resume", session, "-", input="Hello.") == "Done.\n"
marline("run", "--mode", "nonsense", "Hello.", status=2)

[listed] = json.loads(marline("sessions", "list", "--json"))
assert listed["session_id"] == session
assert listed.keys() >= {"cwd", "title", "created_at", "updated_at"}
exported = json.loads(marline("sessions", "export", session, "--json"))
assert {entry["type"] for entry in exported["entries"]} >= {"user", "reply", "tool_result"}
fork = marline("sessions", "fork", session, "--before", "2").strip()
assert "a.txt" in marline("sessions", "show", fork)
marline("sessions", "delete", fork)

usage = json.loads(marline("usage", "--json"))
assert usage["totals"].keys() >= TOTALS and usage["by_purpose"]["main"]["calls"] == 4
assert usage.keys() >= {"by_model", "by_day", "by_session"}

marline("memory", "add", "--project", "Use tabs.")
assert [memory["text"] for memory in json.loads(marline("memory", "list", "--json"))] == [
    "Use tabs."
]
marline("memory", "forget", "all")
marline("trust")
