"""Tries each limit at and past its edge on the real daemon: `./dev bench limits [PROBE...]`.

Each probe runs under `ulimit -d` and `timeout`. After each the session must go on, and load again.
Limits keep their defaults, but where a probe sets one.
"""

import gzip
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import PIL.Image

from marline.config.settings import Limits
from tests.support.daemon import Daemon
from tests.support.git import commit, save
from tests.support.model_server import (
    Handler,
    Hold,
    Http,
    ModelServer,
    call,
    edit,
    raw_call,
    read,
    refuse,
    say,
    shell,
    write,
)
from tests.support.programs import until
from tests.support.rpc import Refused
from tests.support.tasks import Cast, task
from tests.tools.files.test_media import DRAWING, pdf, words

MIB = 2**20
CAP_MIB, CAP_SECONDS = 1024, 170
PROBES = {}
SLEEPERS = {"command_seconds", "silence_seconds", "fetch_seconds"}  # these run side by side


def probe(function):
    PROBES[function.__name__] = function
    return function


class Trial:
    def __init__(self, folder):
        self.model, self.workspace, self.daemon = ModelServer(Pages), folder / "project", None
        self.workspace.mkdir()
        self.peak_mib = 0
        self._home = folder
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "MARLINE_HOME": f"{folder}/m"}
        self._env |= {"MARLINE_MODEL": "openai/scripted", "OPENAI_BASE_URL": self.model.url}
        self._env |= {"MARLINE_MODE": "auto", "MARLINE_SANDBOX": "off"}
        (folder / "m").mkdir()

    def configure(self, text):
        (self._home / "m/config.toml").write_text(text)

    def start(self, config="", session=None, **capabilities):
        self.stop()
        self.configure(config)
        self.daemon = daemon = Daemon(self._env, self.workspace)
        daemon.initialize(**capabilities)
        daemon.load(session) if session else daemon.new_session()
        return daemon

    def stop(self):
        if self.daemon:
            status = Path(f"/proc/{self.daemon.process.pid}/status").read_text()
            self.peak_mib = max(self.peak_mib, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) >> 10)
            assert (self.daemon.close(), self.daemon.process.stderr.read()) == (0, b"")

    def use(self, reply):
        """The result of one call."""
        self.model.replies(reply)
        assert self.daemon.begin().result(CAP_SECONDS)["result"]["stopReason"] == "end_turn"
        return self.model.last.results[-1]

    def refusal(self, prompt="Go."):
        return self.daemon.begin(prompt).result(CAP_SECONDS)["error"]["message"]

    def go_on(self):
        self.model.queue.clear()
        self.model.script = say("Still here.")
        self.configure("")
        assert self.daemon.say("Go on.").endswith("Still here.")
        assert self.start(session=self.daemon.session).text().endswith("Still here.")
        self.stop()
        assert not self.model.faults
        assert "Traceback" not in (self._home / "m/marline.log").read_text()


class Pages(Handler):
    """Also serves `/N`, which unpacks to N bytes, `/drip`, which never ends, and `/mcp`."""

    def do_POST(self):
        if self.path != "/mcp":
            return super().do_POST()
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "id" not in message:
            return self._send_whole(Http(202, ""))
        answer = {"error": {"code": -32601, "message": "Unknown."}}
        if result := self.server.mcp.get(message["method"].replace("/", "_")):
            answer = {"result": result(message.get("params") or {})}
        event = f"data: {json.dumps({'jsonrpc': '2.0', 'id': message['id'], **answer})}\n\n"
        return self._send_whole(Http(200, event, {"content-type": "text/event-stream"}))

    def do_GET(self):
        if self.path[1:].isdigit():
            body = gzip.compress(b"x" * (int(self.path[1:]) - 3) + b"END", 1)
            about = {"content-encoding": "gzip", "content-length": str(len(body))}
            self._head(200, {"content-type": "text/plain", **about})
            self.wfile.write(body)
        elif self.path == "/drip":
            self._head(200, {"content-type": "text/plain", "transfer-encoding": "chunked"})
            while True:
                self._write(b"x")
                time.sleep(1)
        else:
            super().do_GET()


def has(text, pattern):
    assert re.search(pattern, text), f"no {pattern!r} in {text[:300]!r} … {text[-300:]!r}"


def lasts(least, most, action):
    start, result = time.monotonic(), action()
    assert least <= (seconds := time.monotonic() - start) <= most, f"it took {seconds:.1f} s"
    return result


@probe
def context(trial):
    daemon = trial.start()
    for number in range(14):
        daemon.prompt(f"{number} " + "some words " * 4000)
    sizes = [request.tokens for request in trial.model.requests if not request.is_summary]
    assert 0.6 * 128_000 < max(sizes) <= 0.7 * 128_000 and sizes[-1] < max(sizes), sizes
    daemon.prompt(long := "some words " * 200_000 + "the end")
    assert trial.model.last.tokens <= 0.9 * 128_000 and "the end" in trial.model.last.text
    assert long in trial.start(session=daemon.session).text("user_message_chunk")


@probe
def small_window(trial):
    for window, is_small in ((16_000, False), (15_999, True), (2000, True)):
        trial.start(f"context_window = {window}").prompt()
        assert ("task" not in trial.model.last.tool_names) == is_small
        assert trial.model.last.tokens <= 0.75 * window
    trial.start("context_window = 1")
    has(trial.refusal(), "does not fit the context window")


@probe
def max_rounds(trial):
    daemon = trial.start()
    for calls, stop_reason in ((199, "end_turn"), (200, "max_turn_requests")):
        trial.model.replies(*(read(f"missing{number}") for number in range(calls)))
        assert daemon.prompt() == stop_reason
    has(daemon.text(), "Paused after 200 rounds.*continue")


@probe
def repeats(trial):
    daemon = trial.start()
    for cycle in range(1, 7):
        trial.model.queue[:] = [read(f"missing{cycle}.{n}") for n in range(cycle)] * 7
        stop_reason, rounds = daemon.prompt(), 7 * cycle - len(trial.model.queue)
        assert (stop_reason, rounds) == (
            ("max_turn_requests", 5 * cycle) if cycle <= 5 else ("end_turn", 7 * cycle)
        ), (cycle, stop_reason, rounds)
        if cycle == 1:
            warned = ["Warning" in result for result in trial.model.last.results]
            assert warned == [False, False, True, True]


@probe
def max_cost_usd(trial):
    prices = '[models."openai/scripted"]\nprices = {input = 0, output = 1e6}'
    daemon = trial.start(f"max_cost_usd = 1\n{prices}")
    trial.model.replies(read("missing"))
    assert (daemon.prompt(), daemon.prompt()) == ("max_turn_requests",) * 2
    assert len(trial.model.requests) == 1
    has(daemon.text(), "max_cost_usd is 1")


@probe
def result_chars(trial):
    trial.start()
    for size, is_whole in ((49_800, True), (50_001, False), (10 * MIB, False), (2**31, False)):
        result = trial.use(shell(f"yes 'some words' | head -c {size - 4}; echo END"))
        assert len(result) <= 50_000 and ("left out" not in result) == is_whole
        has(result, "END")
        if size >= 10 * MIB:
            name = re.search(r"#\w+", result)[0]
            kept = trial.use(call("recall", query=f"{name}:{5 * MIB - 100}"))
            assert ("were not kept" in kept) == (size > 10 * MIB)
    trial.start("context_window = 20000")
    assert len(trial.use(shell("seq 1000000"))) <= 20_000


@probe
def tools_at_once(trial):
    daemon, go = trial.start(fs={"readTextFile": True}), threading.Event()
    daemon.serves["fs/read_text_file"] = lambda _: go.wait() and {"content": "text"}
    trial.model.replies([step for number in range(1000) for step in read(str(number))])
    answer = daemon.begin()
    until(lambda: len(daemon.received("fs/read_text_file")) >= 8)
    time.sleep(1)
    assert len(daemon.received("fs/read_text_file")) == 8
    go.set()
    daemon.result(answer)
    assert len(trial.model.last.results) == 1000


@probe
def subagents(trial):
    daemon, hold = trial.start(), Hold()
    tasks = [call("task", description="Help", prompt=f"Help {number}.") for number in range(40)]
    trial.model.replies([step for task in tasks for step in task], *[[hold, *say("Yes.")]] * 40)
    answer = daemon.begin()
    until(lambda: len(trial.model.requests) >= 5)
    time.sleep(1)
    assert len(trial.model.requests) == 5
    hold.released.set()
    daemon.result(answer)
    assert trial.model.last.results == ["Yes."] * 40
    trial.model.replies(*tasks[:3])
    daemon.prompt()
    has(trial.model.requests[-3].results[0], "There is no tool 'task'")


@probe
def message_bytes(trial):
    daemon = trial.start()

    def answer(id, method, params, size=0):
        frame = f'{{"jsonrpc":"2.0","id":"{id}","method":"{method}","params":{params}}}'
        daemon.write(frame[:-1].encode().ljust(size - 1) + b"}\n")
        return until(lambda: next((f for _, f in daemon.frames if f.get("id") == id), None))

    assert "result" in answer("at", "session/list", "{}", 64 * MIB)
    for size in (64 * MIB + 1, 256 * MIB):
        has(str(answer(f"past {size}", "session/list", "{}", size)), "longer than 67,108,864")
    for depth in (200, 201, 1_000_000):
        nested = "[" * (depth - 3) + "]" * (depth - 3)
        frame = answer(f"{depth} deep", "session/list", f'{{"_meta":{{"a":{nested}}}}}')
        has(str(frame), "sessions" if depth == 200 else "deeper than 200")


@probe
def longest_prompt(trial):
    daemon = trial.start()
    assert daemon.prompt(long := "some words " * ((64 * MIB - 200) // 11)) == "end_turn"
    assert long in trial.start(session=daemon.session).text("user_message_chunk")


@probe
def file_bytes(trial):
    daemon, file = trial.start(), trial.workspace / "a"
    file.write_bytes(old := (b"old\n" + b"some words, and some more words\n" * MIB)[: 32 * MIB])
    has(trial.use(read("a")), "1\told")
    has(trial.use(call("grep", pattern="^old")), "a:1")
    has(trial.use(edit("a", "old", "older")), "limit of 33,554,432")
    has(trial.use(edit("a", "old", "new")), "Edited")
    assert file.read_bytes() == b"new" + old[3:]
    daemon.prompt("/undo")
    assert file.read_bytes() == old
    file.write_bytes(old + b"!")
    for reply in (read("a"), edit("a", "old", "new"), write("a", "new")):
        has(trial.use(reply), "limit of 33,554,432")
    has(trial.use(call("grep", pattern="^old")), "not searched|too large|over")
    assert file.read_bytes() == old + b"!"


@probe
def checkpoint_bytes(trial):
    """With 1 MiB, since the default takes nine files of the largest size."""
    daemon = trial.start(f"[limits]\ncheckpoint_bytes = {MIB}")
    for number in range(4):
        (trial.workspace / str(number)).write_bytes(os.urandom(MIB // 3 - 1000))
        trial.use(call("delete_file", path=str(number)))
    for number in (3, 2, 1):
        has(daemon.say("/undo"), f"Restored: {number}")
    has(daemon.say("/undo"), "dropped to save room")


@probe
def snapshot_bytes(trial):
    def make(name, size):
        with (trial.workspace / name).open("wb") as file:
            file.truncate(size)

    daemon = trial.start()
    make("at", 10 * MIB)
    make("past", 10 * MIB + 1)
    trial.use(shell("rm at past"))
    has(daemon.say("/undo"), "(?s)Not covered.*past.*Restored: at")
    for number in range(103):
        make(str(number), 10 * MIB)
    lasts(0, 10, lambda: trial.use(shell("touch made")))
    has(daemon.text(), "cannot be undone")
    assert (trial.workspace / "made").exists()


@probe
def diagnostics_seconds(trial):
    trial.start(_meta={"marline": {"diagnostics": True}}).prompt()
    has(lasts(0, 3, lambda: trial.use(write("a.py", "new"))), "Created")


@probe
def retries(trial):
    daemon, model = trial.start(), trial.model
    model.replies(*[refuse(429, "Slow down", retry_after="0")] * 6)
    assert daemon.prompt() == "end_turn"
    model.replies(*[refuse(429, "Slow down", retry_after="0")] * 7)
    has(trial.refusal(), "limiting the rate")
    model.replies(refuse(429, "Slow down", retry_after="121"))
    has(lasts(0, 2, trial.refusal), "in 121 s")
    model.replies(refuse(429, "Slow down", retry_after="120"))
    answer = daemon.begin()
    until(lambda: "120" in daemon.text())
    daemon.cancel()
    assert lasts(0, 2, lambda: daemon.result(answer))["stopReason"] == "cancelled"


def fetch(trial, path):
    trial.start('[permissions]\nallow = ["fetch(127.0.0.1)"]')
    return trial.use(call("web_fetch", url=f"http://127.0.0.1:{trial.model.server_port}/{path}"))


@probe
def fetch_bytes(trial):
    has(fetch(trial, 2 * MIB), r"END\s*$")
    for size in (2 * MIB + 1, 300 * MIB):
        has(fetch(trial, size), "2,097,152")


@probe
def fetch_seconds(trial):
    has(lasts(30, 40, lambda: fetch(trial, "drip")), "30 s")


@probe
def command_seconds(trial):
    trial.start()
    result = lasts(120, 130, lambda: trial.use(shell("sleep 118; echo alive; sleep 600")))
    has(result, r"alive\n.*Timed out after 120 s")


@probe
def silence_seconds(trial):
    """With 40 s, since the default is longer than a probe may take."""
    daemon = trial.start("[limits]\nsilence_seconds = 40")
    trial.model.replies([Hold()])
    has(lasts(40, 50, trial.refusal), "silent for 40 s")
    has(daemon.text(), "Still waiting")


@probe
def search_results(trial):
    trial.start()
    save(trial.workspace, {f"many/{number}": "hit" for number in range(500)})
    for is_past in (False, True):
        for reply in (call("glob", pattern="many/*"), call("grep", pattern="hit", output="files")):
            lines = trial.use(reply).split("\n")
            assert (len(lines), lines[-1].startswith("[")) == (500 + is_past, is_past), lines[-1]
        save(trial.workspace, {"many/more": "hit"})
    save(trial.workspace, {"long": ("a\n" * 300 + "found\n" + "a\n" * 300) * 5000})
    for context in (100, 101, 2**63):
        lines = trial.use(call("grep", pattern="found", context=context)).split("\n")
        assert lines[0] == "long-201-a" and len(lines) <= 1010, (lines[0], len(lines))
        has(lines[-1], r"^\[")


@probe
def wildcards(trial):
    save(trial.workspace, {"a" * 200: "", ".gitignore": "*a" * 60 + "b\n"})
    trial.start()
    has(trial.use(call("glob", pattern="{a,b}" * 8 + "*")), "^a{200}")
    for count in (9, 1000):
        has(trial.use(call("glob", pattern="{a,b}" * count + "*")), "more than 256")
    for pattern in ("*a" * 60 + "c", "[a]/" * 1000, "a" * 100_000):
        has(lasts(0, 5, partial(trial.use, call("glob", pattern=pattern))), "No file matches")


@probe
def loose_edits(trial):
    trial.start()
    for size, outcome in ((4_000_000, "Edited"), (4_000_001, "not in the file")):
        save(trial.workspace, {str(size): ("one  two\n" + "some words\n" * 400_000)[:size]})
        trial.use(read(str(size)))
        has(trial.use(edit(str(size), "one two\nsome words", "one\nsome words")), outcome)


@probe
def syntax_checks(trial):
    trial.start("context_window = 10_000_000")
    for suffix, size in (("py", 400_000), ("js", 1_000_000), ("json", 1_000_000)):
        for more in (0, 1):
            result = trial.use(write(f"{more}.{suffix}", "[1,\n".ljust(size + more - 1) + "\n"))
            assert ("syntax" in result.lower()) == (not more), result
    for suffix in ("py", "js", "json", "toml", "yaml", "sh"):
        deep = write(f"deep.{suffix}", "a = " * (suffix == "toml") + "[" * 390_000)
        has(lasts(0, 10, partial(trial.use, deep)), "Created")


@probe
def large_patch(trial):
    daemon = trial.start('[models."openai/scripted"]\nedit_format = "patch"')
    save(trial.workspace, {"a": (old := "".join(f"line {n}\n" for n in range(50_000)))})
    hunks = "".join(f"@@\n-line {n}\n+new {n}\n" for n in range(0, 50_000, 50))
    added = "".join(f"*** Add File: new/{n}\n+text\n" for n in range(500))
    trial.use(read("a"))
    trial.use(say(f"*** Begin Patch\n*** Update File: a\n{hunks}{added}*** End Patch"))
    assert (trial.workspace / "a").read_text().count("new") == 1000
    assert len(list(trial.workspace.glob("new/*"))) == 500
    daemon.prompt("/undo")
    assert (trial.workspace / "a").read_text() == old and not list(trial.workspace.glob("new/*"))


@probe
def repaired_calls(trial):
    trial.start()
    for size, outcome in ((100_000, "Created"), (100_001, "not valid JSON")):
        literal = "{'path': 'a', 'content': '".ljust(size - 2, "a") + "'}"
        has(trial.use(raw_call("write_file", literal)), outcome)
    for deep in ("{'a': " + "[" * 90_000, "[" * 100_000 + "]" * 100_000):
        has(trial.use(raw_call("write_file", deep)), "not valid JSON")
        has(trial.use(say(f"<tool_call>{deep}")), "not valid JSON|no tool")


@probe
def question_options(trial):
    daemon = trial.start("context_window = 10_000_000", elicitation={"form": {}})
    daemon.serves["elicitation/create"] = lambda _: {"action": "decline"}
    for count, outcome in ((20, "chose not to"), (21, "at most 20"), (100_000, "at most 20")):
        options = list(map(str, range(count)))
        has(trial.use(call("ask_user", question="Which?", options=options)), outcome)


@probe
def check_repairs(trial):
    daemon = trial.start('check = "false"')
    trial.model.queue[:] = [r for n in range(9) for r in (write(str(n), "new"), say("Fixed."))]
    has(daemon.say("Go."), "still fails, after 4 runs")
    assert len(trial.model.queue) == 10


@probe
def image_pixels(trial):
    trial.start()
    for width, outcome in ((10_000, "shown at"), (10_001, "over the limit of 80,000,000")):
        PIL.Image.new("RGB", (width, 8000)).save(trial.workspace / "a.png", compress_level=1)
        has(trial.use(read("a.png")), outcome)


@probe
def image_bytes(trial):
    """Thirty images of noise are more than the 20 MB that one request may have."""
    trial.start()
    trial.model.count = lambda _: 1000
    for number in range(30):
        noise = PIL.Image.frombytes("RGB", (500, 500), os.urandom(750_000))
        noise.save(trial.workspace / f"{number}.png", compress_level=0)
        trial.use(read(f"{number}.png"))
        del trial.model.requests[:-2]
        assert len(trial.model.last.raw) < 20_100_000
    assert 1 <= trial.model.last.raw.count("data:image") < 20


@probe
def pdf_pages(trial):
    trial.start()
    for pages in (20, 21, 5000):
        (trial.workspace / "a.pdf").write_bytes(pdf(*[words("Text")] * pages))
        result = trial.use(read("a.pdf"))
        assert (result.count("Text"), "offset=21" in result) == (20, pages > 20), result[-200:]
    for pages in (4, 5):
        (trial.workspace / "a.pdf").write_bytes(pdf(*[DRAWING] * pages))
        result = trial.use(read("a.pdf"))
        assert (result.count("as image"), "offset=5" in result) == (4, pages > 4), result[-200:]


@probe
def cursor_moves(trial):
    trial.start()
    for rows, is_reached in ((199, True), (200, False)):
        result = trial.use(shell(rf"echo old; seq {rows - 1}; printf '\033[{rows}Anew'"))
        assert result.startswith("new") == is_reached, result[:50]
    for move in (r"\033[999999999Cx", r"\033[999;999Hx\033[2J"):
        has(trial.use(shell(f"yes \"$(printf '{move}')\" | head -n 200000; echo END")), "END")


@probe
def imports(trial):
    save(trial.workspace, {f"{n}.md": f"Rule {n}. @{n + 1}.md" for n in range(1, 1000)})
    save(trial.workspace, {"AGENTS.md": "@1.md"})
    has(trial.start().say("Go."), "more than 5 imports deep")
    assert "Rule 5." in trial.model.last.text and "Rule 6." not in trial.model.last.text


@probe
def review_size(trial):
    commit(trial.workspace, dict.fromkeys(names := [f"{n:03}" for n in range(201)], "old\n"))
    daemon = trial.start()
    for count in (200, 201):
        save(trial.workspace, dict.fromkeys(names[:count], "new\n"))
        assert ("only their names" in daemon.say("/review")) == (count > 200)
    save(trial.workspace, dict.fromkeys(names, "some more words\n" * 5000))
    has(daemon.say("/review"), "only their names")
    assert len(trial.model.last.text) < 130_000


@probe
def merged_files(trial):
    daemon, cast = trial.start(), Cast(trial.model)
    for count in (5001, 5000):
        cast.parent = [task(isolated=True)]
        cast.child = [shell(f"mkdir {count} && cd {count} && seq {count} | xargs touch")]
        daemon.begin().result(CAP_SECONDS)
        assert len(list(trial.workspace.glob(f"{count}/*"))) == (count if count == 5000 else 0)
    has(cast.last().text, "a merge takes 5,000")


@probe
def copied_files(trial):
    save(trial.workspace, {f"{n // 1000}/{n}": "" for n in range(200_000)})
    daemon, cast = trial.start(), Cast(trial.model)
    cast.child = [shell("find . -type f | wc -l")]
    for outcome in ("It changed no file", "200,001 files, and the limit is 200,000. Nothing ran"):
        cast.parent = [task(isolated=True)]
        daemon.begin().result(CAP_SECONDS)
        has(cast.last().results[-1], outcome)
        save(trial.workspace, {"more": ""})
    has(cast.last(of_child=True).results[-1], "^200000")


@probe
def shared_folders(trial):
    commit(trial.workspace, {".gitignore": "built*/\n"})
    daemon, cast = trial.start(), Cast(trial.model)
    for count in (64, 65):
        save(trial.workspace, {f"built{n:02}/a": "" for n in range(count)})
        cast.parent, cast.child = [task(isolated=True)], [shell("ls built*/a | wc -l")]
        daemon.prompt()
        has(cast.last(of_child=True).results[-1], "^64")
        assert ("built64" in cast.last(of_child=True).text) == (count > 64)


def with_mcp(trial, **results):
    """Start with the MCP server `s`. Each of the `results` answers a method, as `tools_list`."""
    offers = {"tools": {}, "resources": {}} if "resources_read" in results else {"tools": {}}
    about = {"capabilities": offers, "serverInfo": {"name": "s", "version": "1"}}
    trial.model.mcp = {"initialize": lambda _: {"protocolVersion": "2025-11-25", **about}} | results
    url = f"http://127.0.0.1:{trial.model.server_port}/mcp"
    daemon = trial.start(f'context_window = 10_000_000\n[mcp_servers.s]\nurl = "{url}"')
    until(lambda: daemon.prompt() and re.search("s__|mcp_tools", str(trial.model.last.tool_names)))
    return daemon


def listing(*tools):
    return lambda _: {"tools": [{"name": "a", "inputSchema": {}} | tool for tool in tools]}


@probe
def mcp_event_bytes(trial):
    def result(params):
        text = "some words\t" * (params["arguments"]["size"] // len(r"some words\t"))
        return {"content": [{"type": "text", "text": f"{text}END"}]}

    with_mcp(trial, tools_list=listing({}), tools_call=result)
    for size, outcome in (
        (64 * MIB - 200, "END"),
        (64 * MIB + 12, "67108864 byte limit"),
        (0, "END"),
    ):
        has(lasts(0, 50, partial(trial.use, call("s__a", size=size))), outcome)


@probe
def mcp_tool_sizes(trial):
    def sized(chars):
        return {"title": "x" * (chars - len(str({"title": ""})))}

    doubling = {
        str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"}}
        for n in range(99)
    }
    tools = listing(
        {"name": "at", "inputSchema": sized(200_000), "description": "d" * 3999 + "EF"},
        {"name": "past", "inputSchema": sized(200_001)},
        {"name": "doubling", "inputSchema": {"$ref": "#/$defs/0", "$defs": doubling}},
        *({"name": "n" * length} for length in (61, 62, 100_000)),
    )
    daemon = with_mcp(trial, tools_list=tools)
    names = [name for name in trial.model.last.tool_names if name.startswith("s__")]
    assert sorted(map(len, names)) == [5, 64, 64, 64] and f"s__{'n' * 61}" in names, names
    has(trial.model.last.raw, 'd{3999}E"')
    has(daemon.text(), "(?s)(?=.*past)(?=.*doubling).*too large")


@probe
def mcp_tool_count(trial):
    def page(params):
        number = int(params.get("cursor", 0))
        return listing({"name": f"t{number}"})(None) | {"nextCursor": str(number + 1)}

    with_mcp(trial, tools_list=page)
    assert sum(name.startswith("s__") for name in trial.model.last.tool_names) == 100
    room = 128 - (len(trial.model.last.tool_names) - 100)
    for count in (room, room + 1, 10_000):
        with_mcp(trial, tools_list=listing(*({"name": f"t{n}"} for n in range(count))))
        names = trial.model.last.tool_names
        assert len(names) <= 128 and ("mcp_tools" in names) == (count > room), (count, len(names))


@probe
def mcp_resource_chars(trial):
    def contents(params):
        heading, size = f"[{params['uri']}]\n", int(params["uri"].removeprefix("size:"))
        text = ("some words " * (size // 11))[: size - len(heading) - 3].ljust(
            size - len(heading) - 3
        )
        return {"contents": [{"uri": params["uri"], "text": f"{text}END"}]}

    daemon = with_mcp(trial, tools_list=listing({}), resources_read=contents)
    for size in (100_000, 100_001, 32 * MIB):
        assert ("is too long" in daemon.say(f"See @s:size:{size}")) == (size > 100_000)
        has(sent := trial.model.last.messages[-1]["content"], "END")
        assert len(sent) < 101_000


@probe
def odd_values(trial):
    """Any value of any limit either works, or is refused by name, or stops the turn in words."""
    daemon, faults = trial.start(), []
    for key, value in itertools.product(Limits.__struct_fields__, (-1, 1, 2**63 - 1, "inf", "nan")):
        trial.configure(f"[limits]\n{key} = {value}")
        command, rounds = shell(f"echo {key} {value} | tee a"), len(daemon.calls())
        trial.model.queue[:] = [command + read("a") + write(f"{key}{value}", "new")]
        try:
            daemon.prompt()
            said = json.dumps(daemon.calls()[rounds:])
        except Refused as refused:
            said = refused.message
        if re.search(r"\w+Error", said) or (value in (-1, "nan") and key not in said):
            faults.append(f"{key} = {value}: {said[:300]}")
        daemon.frames.clear()
    assert not faults, "\n".join(faults)


def run_capped(name):
    capped = f'ulimit -d {CAP_MIB * 1024} && exec timeout {CAP_SECONDS} "$@"'
    command = ["sh", "-c", capped, "sh", sys.executable, "-m", "benchmarks.limits", "--only", name]
    start, done = time.monotonic(), subprocess.run(command, capture_output=True, text=True)
    outcome = (
        f"FAILED ({done.returncode})\n{done.stderr[-2500:]}" if done.returncode else done.stdout
    )
    print(f"{name:20} {time.monotonic() - start:6.1f} s  {outcome.strip()}", flush=True)
    return not done.returncode


def main():
    if sys.argv[1:2] == ["--only"]:
        with tempfile.TemporaryDirectory() as folder:
            PROBES[sys.argv[2]](trial := Trial(Path(folder)))
            trial.go_on()
        print(f"held; the daemon peaked at {trial.peak_mib} MiB")
        return
    if set(names := sys.argv[1:] or list(PROBES)) - set(PROBES):
        sys.exit(f"The probes are: {', '.join(PROBES)}.")
    with ThreadPoolExecutor(len(SLEEPERS)) as beside:
        sleeping = beside.map(run_capped, [name for name in names if name in SLEEPERS])
        held = [*(run_capped(name) for name in names if name not in SLEEPERS), *sleeping]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
