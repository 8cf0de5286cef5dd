"""How long index work holds up the daemon, in a tree of 100,000 files beside an empty folder."""

import os
import re
import statistics
import tempfile
import threading
import time
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.model_server import ModelServer, call
from tests.support.programs import children_of

FOLDERS, FILES_IN_EACH = 4000, 25
SEARCHES = 20


def make_tree(tree):
    for folder in range(FOLDERS):
        (path := tree / f"p{folder // 50}/m{folder}").mkdir(parents=True)
        for file in range(FILES_IN_EACH):
            steps = (f"def step_{n}(value):\n    return value + {folder}{file}\n" for n in range(3))
            (path / f"f{file}.py").write_text("\n".join(steps))


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def measure(folder, model, least_seconds=0):
    """Another request is made every 5 ms, while searches go on until the index is whole."""
    daemon = Daemon(dict(os.environ), folder)
    daemon.initialize()
    other = daemon.new_session()["sessionId"]
    daemon.new_session()
    daemon.prompt()
    time.sleep(2)  # the first reply also loads the price catalog
    waits, stop = [], threading.Event()

    def ask():
        while not stop.wait(0.005):
            start = time.perf_counter()
            daemon.call("session/set_mode", sessionId=other, modeId="ask")
            waits.append(1000 * (time.perf_counter() - start))

    (asking := threading.Thread(target=ask)).start()
    start, searches = time.perf_counter(), []
    while len(searches) < SEARCHES or time.perf_counter() - start < least_seconds:
        model.replies(call("search_code", query="Which step returns a value?"))
        daemon.prompt()
        if "still being built" not in model.last.results[-1]:
            searches.append(model.last.at - model.requests[-2].at)
        daemon.prompt("/undo")
        time.sleep(0.5)
    stop.set()
    asking.join()
    waits.sort()
    pids = [daemon.process.pid, *children_of(daemon.process.pid)]
    print(
        f"{folder.name}: {len(waits):,} requests in {time.perf_counter() - start:.0f} s, "
        f"99.9% within {waits[-len(waits) // 1000]:.0f} ms, the slowest {waits[-1]:.0f} ms; "
        f"a search {1000 * statistics.median(searches):.0f} ms; "
        f"peak MiB of daemon and builder {list(map(peak_mib, pids))}"
    )
    daemon.close()
    return time.perf_counter() - start


def main():
    model = ModelServer()
    with tempfile.TemporaryDirectory() as scratch:
        tree, empty, home = (Path(scratch, name) for name in ("tree", "empty", "home"))
        make_tree(tree)
        empty.mkdir()
        home.mkdir()
        (home / "config.toml").write_text('[retrieval]\nembedding_model = "none"')
        os.environ.update(
            MARLINE_HOME=str(home), MARLINE_MODEL="openai/scripted", OPENAI_BASE_URL=model.url
        )
        measure(empty, model, measure(tree, model))


if __name__ == "__main__":
    main()
