"""Eight daemons that start at once on a store that does not exist yet."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

from tests.support.model_server import edit, say
from tests.support.programs import until
from tests.support.rpc import Refused

from .invariants import query

DAEMONS, TURNS = range(8), range(4)


def test_nothing_is_lost_or_done_twice(spawn, model, home, workspace, env, marline):
    env["MARLINE_MODE"], env["MARLINE_CONTEXT_WINDOW"] = "edit", "100000"

    def reply(request):
        name, turn = re.findall(r"Turn (\d)\.(\d)", request.text)[-1]
        is_done = request.messages[-1]["role"] == "tool"
        return say("Done.") if is_done else edit(name, "end", f"{turn} end")

    def lesson(request):
        text = re.findall(r"always say \d", request.text)[-1]
        return say(json.dumps({"remember": [{"scope": "user", "text": text}]}))

    def work(name):
        (workspace / str(name)).write_text("end")
        daemon = spawn()
        for turn in TURNS:
            directive = f" From now on, always say {name}." * (turn == 0)
            assert daemon.prompt(f"Turn {name}.{turn}.{directive}") == "end_turn"
            daemon.prompt(f"/memory add fact {name}.{turn}")
            daemon.prompt(f"/permissions allow shell(tool{name}.{turn})")
        return daemon

    def takes_over(daemon):
        try:
            return bool(daemon.load(orphan))
        except Refused as refused:
            assert "open in another marline process" in refused.message
            return False

    model.script, model.extraction = reply, lesson
    with ThreadPoolExecutor(len(DAEMONS)) as pool:
        first, *others = pool.map(work, DAEMONS)
        until(lambda: not query(home, "SELECT 1 FROM directives"))
        orphan = first.session
        assert not any(pool.map(takes_over, others))
        first.kill()
        assert sum(pool.map(takes_over, others)) == 1

    names = [f"{name}.{turn}" for name in DAEMONS for turn in TURNS]
    memories = [f"always say {name}" for name in DAEMONS] + [f"fact {name}" for name in names]
    assert sorted(text for (text,) in query(home, "SELECT text FROM memories")) == memories
    rules = sorted(rule for (rule,) in query(home, "SELECT rule FROM rules"))
    assert rules == [f"shell(tool{name})" for name in names]
    assert {(workspace / str(name)).read_text() for name in DAEMONS} == {"0 1 2 3 end"}
    prompts = (
        """SELECT count(*) FROM entries WHERE body LIKE '{"type":"user"%' GROUP BY session_id"""
    )
    assert query(home, prompts) == [(len(TURNS),)] * len(DAEMONS)
    usage = json.loads(marline("usage", "--json").stdout)
    calls = {purpose: sums["calls"] for purpose, sums in usage["by_purpose"].items()}
    assert calls == {"main": 2 * len(names), "memory": len(DAEMONS)}
    assert usage["totals"]["input_tokens"] == sum(request.tokens for request in model.requests)
    assert query(home, "PRAGMA integrity_check") == [("ok",)]
