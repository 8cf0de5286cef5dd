"""What must hold after each step of a simulation, judged from outside the daemon."""

import json
import os
import re
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support.programs import until

from .files import contents, is_whole
from .random_model import FOREGROUND

PRICES = {"input": 3, "output": 15, "cache_read": 1}


def query(home, sql):
    """Read-only, so that it is the next daemon that recovers a killed one's log."""
    with closing(sqlite3.connect(f"file:{home}/marline.db?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchall()


class Log:
    """The stored entries, which may only grow."""

    def __init__(self, home):
        self._home, self._rows = home, []
        self.entries = []

    def read(self):
        rows = query(self._home, "SELECT id, parent, agent, body FROM entries ORDER BY id")
        assert rows[: len(self._rows)] == self._rows, "a stored entry changed or went"
        self.entries += [(row[2], json.loads(row[3])) for row in rows[len(self._rows) :]]
        self._rows, heads = rows, {}
        for number, parent, agent, _ in rows:
            assert parent == heads.get(agent, heads.get(None)), "an entry has the wrong parent"
            heads[agent] = number

    def of_type(self, kind):
        return [entry for _, entry in self.entries if entry["type"] == kind]

    def prompts(self, undone_too=False):
        shown, before = {}, {}
        for agent, entry in self.entries:
            if entry["type"] == "user" and agent is None and _text(entry):
                shown[entry["id"]] = _text(entry)
            elif entry["type"] == "rewind" and not undone_too:
                before[entry["id"]] = shown
                shown = dict(list(shown.items())[: list(shown).index(entry["prompt_id"])])
            elif entry["type"] == "redo" and not undone_too:
                shown = before[entry["rewind_id"]]
        return list(shown.values())


def _text(message):
    return "".join(part["text"] for part in message["parts"] if part["type"] == "text")


def requests_are_valid(server):
    assert not server.faults, "an invalid request"


def reported_entries_are_stored(frames, log):
    replies = {reply["id"]: reply for reply in log.of_type("reply")}
    calls = {p["id"] for r in replies.values() for p in r["parts"] if p["type"] == "tool_call"}
    results = {result["id"]: result for result in log.of_type("tool_result")}
    compactions = {compaction["id"] for compaction in log.of_type("compaction")}
    ended = {agent for agent, entry in log.entries if entry["type"] == "delegation_end"}
    streaming = {}  # for each session, the id and the text of the model's reply so far
    for from_agent, frame in frames:
        if not from_agent or frame.get("method") != "session/update":
            if "method" not in frame:
                streaming.clear()
            continue
        session, update = frame["params"]["sessionId"], frame["params"]["update"]
        match update:
            case {"sessionUpdate": "agent_message_chunk", "messageId": id, "content": content}:
                known, text = streaming.get(session, (id, ""))
                streaming[session] = id, text * (known == id) + content["text"]
            case {"sessionUpdate": "notice"}:  # such as a retry, which gives up the reply
                streaming.pop(session, None)
            case {"sessionUpdate": "usage_update"} if session in streaming:
                id, text = streaming.pop(session)
                if re.match(r"R\d+\.", text):
                    assert id in replies and _text(replies[id]) == text, "a reply is not stored"
            case {"toolCallId": id, "status": "in_progress"}:
                assert id in calls, "a call ran that is not stored"
            case {"toolCallId": id, "status": "completed" | "failed" as status}:
                if "this never ran" not in str(update):
                    assert id in results, "a reported result is not stored"
                    assert results[id].get("is_error", False) == (status == "failed"), (
                        "wrong result"
                    )
            case {"sessionUpdate": "compaction_update", "status": "completed"}:
                assert update["compactionId"] in compactions, "a compaction is not stored"
            case {"sessionUpdate": "subagent_update", "state": {"stopReason": _}}:
                assert update["sessionId"].split("-")[1] in ended, "a subagent's end is not stored"


def nothing_is_left_open(log):
    replies = log.of_type("reply")
    calls = [p["id"] for reply in replies for p in reply["parts"] if p["type"] == "tool_call"]
    results = [result["id"] for result in log.of_type("tool_result")]
    assert sorted(calls) == sorted(results), "a call has no result, or two"
    assert len(log.of_type("delegation")) == len(log.of_type("delegation_end")), "an open subagent"


def no_user_text_is_lost(accepted, typed, log, workspace):
    stored = Counter(log.prompts(undone_too=True))
    assert [text for text in accepted if stored[text] != 1] == [], "a message is lost, or doubled"
    files = contents(workspace)
    lost = [line for name, line in typed if files.get(name, "").splitlines().count(line) != 1]
    assert not lost, "a typed line is lost, or doubled"


def files_are_whole(workspace):
    for name, text in contents(workspace).items():
        assert name.endswith((".txt", ".log")), f"{name} was left behind"
        assert name.endswith(".log") or is_whole(text), f"{name} is half written"
    assert (workspace / "linked.txt").samefile(workspace.parent / "other-name")


def processes(folder):
    """The ids and command lines of all that have the simulation's folder as their home."""
    found, mark = {}, f"\0HOME={folder}\0".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environment:
            if mark in b"\0" + environment.read():
                found[int(pid)] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
    return found


def no_process_is_left(folder, is_running):
    """A running daemon may keep its background jobs."""

    def left():
        lines = processes(folder).values()
        return [line for line in lines if not is_running or FOREGROUND in line]

    try:
        until(lambda: not left())
    except AssertionError:
        pytest.fail(f"processes were left: {left()}")


def ledger_is_exact(home, calls, answered, is_priced):
    """Each row is one call as it was reported, and each of `answered` has its row.

    A kill may part a row from its price, until the next call.
    """
    columns = "output_tokens, purpose, input_tokens, cache_read_tokens, cost_usd"
    rows = query(home, f"SELECT {columns} FROM ledger")
    numbers = [row[0] for row in rows]
    assert len(set(numbers)) == len(numbers), "a call is in the ledger twice"
    assert not answered - set(numbers), "an answered call is not in the ledger"
    for number, *row, cost in rows:
        made = calls.get(number)
        assert made and made.is_reported, "the ledger has a call that nobody reported"
        assert row == [made.purpose, made.input_tokens, made.cached_tokens], "a wrong ledger row"
        cached, fresh = made.cached_tokens, made.input_tokens - made.cached_tokens
        due = fresh * PRICES["input"] + cached * PRICES["cache_read"] + number * PRICES["output"]
        if cost is not None or (is_priced and number in answered):
            assert cost == pytest.approx(due / 1e6), "a wrong cost"
