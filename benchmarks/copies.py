"""What a subagent's copy of 50,000 files takes beside `git worktree add`, and what it stalls."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.git import commit, git
from tests.support.model_server import ModelServer, say
from tests.support.programs import TOOLS, until
from tests.support.tasks import Cast, task, tasks_of

_TICK_SECONDS = 0.005


def lay_out(project: Path, count: int) -> None:
    project.mkdir()
    files = {
        f"p{n % 50}/m{n // 50 % 40}/f{n}.py": f"def f{n}():\n    return {n}\n" * (10 + n % 150)
        for n in range(count)
    }
    git(project, "init", "-q")
    git(project, "config", "gc.auto", "0")
    commit(project, files)
    git(project, "gc", "-q")
    time.sleep(2)  # A file that is newer than this is copied again each time.


def worktree_seconds(project: Path, place: Path) -> float:
    os.sync()
    start = time.monotonic()
    git(project, "worktree", "add", "-q", "--detach", str(place))
    return time.monotonic() - start


def copy_seconds(daemon: Daemon, cast: Cast, home: Path) -> float:
    """Return the time from the start of the call to the subagent's first request."""
    os.sync()
    started: list[float] = []
    cast.parent.append(lambda _: started.append(time.monotonic()) or task(isolated=True))
    daemon.prompt()
    spares = home / "copies" / daemon.session
    until(lambda: not any(spares.glob("*/sharing")) and not any(spares.glob("*/tree/.git")))
    time.sleep(1)
    return cast.last(of_child=True).at - started[0]


def longest_gap(daemon: Daemon, cast: Cast, copies: int) -> float:
    """Return the longest pause in the main agent's stream while so many copies are made."""
    times: list[float] = []
    daemon.hears["session/update"] = lambda params: (
        (
            params["update"].get("content") == {"type": "text", "text": "."}
            or ".." in str(params["update"].get("content"))
        )
        and times.append(time.monotonic())
    )

    def ticking(_: object) -> Iterator[object]:
        end = time.monotonic() + 5
        while time.monotonic() < end or "running" in {t["state"] for t in tasks_of(daemon)}:
            for _ in range(20):
                yield from say(".")
                time.sleep(_TICK_SECONDS)

    starts = [step for _ in range(copies) for step in task(isolated=True, background=True)]
    cast.parent += [starts, ticking] if copies else [ticking]
    daemon.begin().result()
    return max(later - earlier for earlier, later in pairwise(times)) - _TICK_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=3)
    given, model = parser.parse_args(), ModelServer()
    cast = Cast(model)
    with tempfile.TemporaryDirectory() as folder:
        project, home = Path(folder, "project"), Path(folder, "marline")
        lay_out(project, given.files)
        env = {
            "PATH": f"{os.environ['PATH']}:{TOOLS}/hosts/bin",
            "HOME": folder,
            "MARLINE_HOME": str(home),
            "MARLINE_MODEL": "openai/scripted",
            "MARLINE_CONTEXT_WINDOW": "128000",
            "MARLINE_MEMORY": "false",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "none",
        }
        daemon, rows = Daemon(env, project), []
        daemon.initialize(_meta={"marline": {"tasks": True}})
        for number in range(given.runs):
            daemon.new_session()
            peer = worktree_seconds(project, Path(folder, f"worktree-{number}"))
            first = copy_seconds(daemon, cast, home)
            (project / "p0/m0/f0.py").write_text(f"changed = {number}\n")
            rows.append((peer, first, copy_seconds(daemon, cast, home)))
        peer, first, reused = map(statistics.median, zip(*rows, strict=True))
        print(f"git worktree add {peer:.2f} s")
        print(f"a new copy {first:.2f} s, ratio {first / peer:.2f}")
        print(f"a reused copy {reused:.2f} s, ratio {reused / peer:.2f}")
        for copies in (0, 4):
            stalls = []
            for _ in range(given.runs):
                daemon.new_session()
                stalls.append(round(longest_gap(daemon, cast, copies) * 1e3))
            print(f"longest stall, {copies} copies: {statistics.median(stalls)} ms, of {stalls}")
        daemon.process.stdin.close()
        daemon.process.wait()


if __name__ == "__main__":
    main()
