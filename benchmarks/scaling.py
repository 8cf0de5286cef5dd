"""Each kind of work at its usual size and at ten times that: `scaling [NAME…]`.

The cost is the CPU time of the daemon, as the scheduler counts it for all its threads.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from marline.domain.messages import Reply, Text, ToolCall, ToolResult, UserMessage
from marline.store.database import Database
from marline.store.sessions import SessionStore
from tests.support.daemon import Daemon
from tests.support.model_server import (
    ModelServer,
    call,
    edit,
    more_arguments,
    raw_call,
    read,
    say,
    shell,
    write,
)
from tests.support.tasks import Cast, task

LONG = 1800  # seconds


@contextlib.contextmanager
def running(prepare=lambda workspace, store: None):
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(ModelServer()) as model:
        (workspace := Path(folder, "project")).mkdir()
        with contextlib.closing(Database(Path(folder, "home/marline.db"))) as database:
            prepared = prepare(workspace, SessionStore(database))
        env = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "MARLINE_HOME": f"{folder}/home",
            "MARLINE_MODEL": "openai/scripted",
            "MARLINE_MODE": "auto",
            "MARLINE_SANDBOX": "off",
            "MARLINE_MAX_ROUNDS": "9999",
            "OPENAI_BASE_URL": model.url,
        }
        with contextlib.closing(Daemon(env, workspace)) as daemon:
            daemon.initialize()
            daemon.new_session()
            daemon.prompt()
            time.sleep(2)  # for what loads after the first token
            daemon.prepared = prepared
            yield daemon, model


def cost(daemon, work):
    clock = time.CLOCK_PROCESS_CPUTIME_ID | ~daemon.process.pid << 3  # Linux's id for another's
    start = time.clock_gettime(clock)
    work()
    return time.clock_gettime(clock) - start


def turn(daemon):
    assert daemon.begin().result(LONG)["result"]["stopReason"] == "end_turn"


def rounds(count):
    def next_read(request):
        model.requests.clear()
        sizes.append(len(request.raw))
        return read(f"{n}.txt") if (n := next(numbers)) < count else say("Done.")

    with running() as (daemon, model):
        for n in range(count):
            (daemon.workspace / f"{n}.txt").write_text(f"line of file {n}\n" * 100)
        numbers, sizes, model.script = itertools.count(), [], next_read
        seconds = cost(daemon, lambda: turn(daemon))
        print(f"{count:,} rounds sent {sum(sizes) / 2**20:.0f} MiB")
        return seconds


def entries(count):
    def prepare(workspace, store):
        with contextlib.closing(store.take(store.create(workspace))) as log:
            for n in range(count // 4):
                reading = ToolCall(f"c{n:08}", "read_file", '{"path": "a"}')
                log.append(None, UserMessage((Text("Read it."),)))
                log.append(None, Reply((reading,), "openai/scripted"))
                log.append(None, ToolResult(reading.id, "a line\n"))
                log.append(None, Reply((Text("Done."),), "openai/scripted"))
        return log.session_id

    with running(prepare) as (daemon, _):
        return cost(daemon, lambda: (daemon.load(daemon.prepared), turn(daemon)))


def stored_sessions(count):
    def prepare(workspace, store):
        for _ in range(count):
            with contextlib.closing(store.take(store.create(workspace))) as log:
                log.set_title("A session")

    def work():
        for _ in range(20):
            daemon.call("session/list", cwd=str(daemon.workspace))
            daemon.new_session()
            turn(daemon)

    with running(prepare) as (daemon, _):
        return cost(daemon, work)


def argument_bytes(count):
    text = json.dumps(
        {"path": "a.txt", "content": "a line of forty characters, or nearly..\n" * (count // 41)}
    )
    pieces = [more_arguments(text[n : n + 100])[0] for n in range(0, len(text), 100)]
    with running() as (daemon, model):
        model.replies(raw_call("write_file", "") + pieces)
        return cost(daemon, lambda: turn(daemon))


def sessions_at_once(count):
    def work():
        sessions = [daemon.new_session()["sessionId"] for _ in range(count)]
        for begun in [daemon.begin(session=session) for session in sessions]:
            assert begun.result(LONG)["result"]["stopReason"] == "end_turn"

    with running() as (daemon, model):
        model.script = lambda request: (
            say(*["word "] * 50)
            if (n := len(request.results)) == 5
            else call("glob", pattern=f"{n}*")
        )
        return cost(daemon, work)


def tree_of(count):
    def prepare(workspace, store):
        for n in range(count):
            (folder := workspace / f"p{n // 2500}/m{n // 25}").mkdir(parents=True, exist_ok=True)
            (folder / f"f{n}.py").write_text(f"name_{n} = {n}\n" * 10)
        subprocess.run(["git", "init", "-q", workspace], check=True)

    return prepare


def files(count):
    with running(tree_of(count)) as (daemon, model):
        model.replies(
            call("glob", pattern="**/f77.py"), call("grep", pattern="name_77 "), shell("touch a")
        )
        return cost(daemon, lambda: turn(daemon))


def patched_files(count):
    sections = (f"*** Update File: f{n}.py\n@@\n-name = {n}\n+title = {n}\n" for n in range(count))
    with running() as (daemon, model):
        for n in range(count):
            (daemon.workspace / f"f{n}.py").write_text(f"name = {n}\n")
        model.replies(
            call("apply_patch", patch=f"*** Begin Patch\n{''.join(sections)}*** End Patch")
        )
        seconds = cost(daemon, lambda: turn(daemon))
        assert (daemon.workspace / "f9.py").read_text() == "title = 9\n"
        seconds += cost(daemon, lambda: daemon.begin("/undo").result(LONG))
        assert (daemon.workspace / "f9.py").read_text() == "name = 9\n"
        return seconds


def edits_in_a_call(count):
    edits = [{"old_text": f"a_{n} =", "new_text": f"b_{n} ="} for n in range(count)]
    with running() as (daemon, model):
        file = daemon.workspace / "a.py"
        file.write_text("".join(f"a_{n} = 1\n\n\n" for n in range(count)))
        model.replies(call("edit_file", path="a.py", edits=edits))
        seconds = cost(daemon, lambda: turn(daemon))
        assert "a_" not in file.read_text()
        return seconds


def isolated_tasks(count):
    def work():
        for number in range(count):
            cast.parent.append(task(isolated=True))
            cast.child.append(write(f"{number}.txt", "new\n"))
            turn(daemon)

    with running(tree_of(100)) as (daemon, model):
        cast = Cast(model)
        seconds = cost(daemon, work)
        assert len(list(daemon.workspace.glob("*.txt"))) == count
        return seconds


def merged_files(count):
    with running(tree_of(100)) as (daemon, model):
        cast = Cast(model)
        cast.parent.append(task(isolated=True))
        cast.child.append(shell(f"for n in $(seq {count}); do echo $n > $n.txt; done"))
        seconds = cost(daemon, lambda: turn(daemon))
        assert len(list(daemon.workspace.glob("*.txt"))) == count
        return seconds


def stalls():
    """The longest gap in another session's stream, whose model sends a word every 5 ms."""
    works = {
        "nothing": [shell("sleep 3")],
        "glob": [call("glob", pattern="**/f77.py")],
        "grep": [call("grep", pattern="name_77 ")],
        "search_code": [call("search_code", query="name 77")],
        "a first command": [shell("touch a")],
        "a command that prints 100 MB": [shell("yes a line of output | head -c 100000000")],
        "reading 30 MB": [read("big.txt")],
        "editing 30 MB": [edit("big.txt", "the end", "more")],
    }
    with running(tree_of(100_000)) as (daemon, model):
        (daemon.workspace / "big.txt").write_text(
            "a line of thirty characters..\n" * 10**6 + "the end"
        )
        Path(daemon.workspace.parent, "home/config.toml").write_text(
            'retrieval.embedding_model = "none"'
        )
        streaming, times = daemon.session, []
        daemon.hears["session/update"] = lambda p: (
            p["sessionId"] == streaming and times.append(time.monotonic())
        )
        model.replies(Ticks(stop := threading.Event()))
        daemon.begin()
        time.sleep(1)
        daemon.new_session()
        for label, replies in works.items():
            model.replies(*replies)
            del times[:-1]
            turn(daemon)
            time.sleep(0.1)
            longest = max(b - a for a, b in itertools.pairwise(times))
            print(f"stall during {label}: {1000 * longest:.0f} ms")
        stop.set()


class Ticks:
    def __init__(self, stop):
        self.stop = stop

    def __iter__(self):
        while not self.stop.wait(0.005):
            yield {"content": "a "}


def stopped_reader():
    def resident():
        return int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1]) * 4096 / 2**20

    class Flood:
        sent = 0

        def __iter__(self):
            while self.sent < 2**30:
                self.sent += 1000
                yield {"content": "word " * 200}

    with running() as (daemon, model):
        go_on = threading.Event()
        daemon.hears["session/update"] = lambda _: go_on.wait()
        model.replies(flood := Flood())
        before = resident()
        daemon.begin()
        for seconds in (3, 10):
            time.sleep(seconds)
            print(f"a client that does not read, {seconds} s more: the model has sent", end=" ")
            print(f"{flood.sent / 2**20:.1f} MiB; memory grew by {resident() - before:.1f} MiB")
        daemon.cancel()
        go_on.set()


SIZES = {
    rounds: 200,
    entries: 1000,
    stored_sessions: 1000,
    argument_bytes: 500_000,
    sessions_at_once: 10,
    files: 10_000,
    patched_files: 30,
    edits_in_a_call: 200,
    isolated_tasks: 5,
    merged_files: 100,
}

if __name__ == "__main__":
    for measure in (*SIZES, stalls, stopped_reader):
        if sys.argv[1:] and measure.__name__ not in sys.argv:
            continue
        if size := SIZES.get(measure):
            usual, large = measure(size), measure(10 * size)
            print(
                f"{measure.__name__}, {size:,} and {10 * size:,}: {usual:.2f} s and {large:.2f} s,",
                end=" ",
            )
            print(f"{large / usual:.1f} times", flush=True)
        else:
            measure()
