"""A real model does small coding tasks through `marline run --json`, judged by tests it never sees.

It uses the embedded model, or the one given with --model. The model's commands, and the tests of
what it wrote, run only in the sandbox.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import NamedTuple

import tomlkit

from marline.config import paths
from marline.config.settings import Settings
from marline.providers.local import serve
from marline.workspace.roots import Roots
from marline.workspace.sandbox.session import Sandbox
from tests.support.programs import MARLINE, TOOLS

TASKS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


class Score(NamedTuple):
    passed: int
    rounds: int
    input_tokens: int
    output_tokens: int
    seconds: float


def write_files(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)


def set_up(project, task):
    """Every task gets the same path, so that a server can keep the prompt's start cached."""
    shutil.rmtree(project, ignore_errors=True)
    write_files(project, task["files"])


def passes(project, task):
    # The test ends by saying so, since the code under test could exit with 0 before it.
    test = [sys.executable, "-B", "-c", task["test"] + "print('passed')"]
    with contextlib.closing(Sandbox(Roots(project), project, Settings())) as sandbox:
        if why := sandbox.why_missing():
            sys.exit(f"This benchmark needs the sandbox: {why}.")
        with sandbox.confined(test) as command, contextlib.suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                command.argv, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, timeout=30
            )
            return done.stdout.endswith(b"passed\n")
    return False


def is_sound(project, task):
    """Whether its test fails at first, and passes with the reference solution."""
    set_up(project, task)
    passed_at_first = passes(project, task)
    write_files(project, task["solution"])
    return not passed_at_first and passes(project, task)


def attempt(project, task, flags):
    """The score, and the events."""
    set_up(project, task)
    command = [MARLINE, "run", "--json", "--mode", "auto", *flags, task["prompt"]]
    start = time.monotonic()
    done = subprocess.run(
        command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )
    seconds = time.monotonic() - start
    events = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode == 2:
        sys.exit(events[-1]["message"] if events else 2)
    tokens = (events[-1]["usage"][f"{side}_tokens"] for side in ("input", "output"))
    rounds = sum(event["type"] == "response_received" for event in events)
    return Score(passes(project, task), rounds, *tokens, seconds), events


def transcript(events):
    for event in events:
        match event:
            case {"type": "response_received", "text": text} if text:
                yield f"says: {text}"
            case {"type": "tool_call"}:
                yield f"calls: {event['name']}"
            case {"type": "tool_input", "complete": True}:
                yield f"with: {json.dumps(event['input'])}"
            case {"type": "tool_result"}:
                yield f"gets: {event['text']}"
            case {"type": "result"}:
                yield f"ends: {event['stop_reason']} {event.get('message') or ''}"


@contextlib.contextmanager
def settings_for(model, output_tokens):
    """Your providers and models, and nothing else of yours. An embedded model is loaded once."""
    file = paths.config_folder() / "config.toml"
    own = tomllib.loads(file.read_text()) if file.exists() else {}
    providers, models = own.get("providers", {}), own.get("models", {})
    options = models.get(model, {})
    with contextlib.ExitStack() as held:
        if model.startswith("local/"):
            providers["served"], options = held.enter_context(served(model, options))
            model = "served/embedded"
        yield {
            "model": model,
            "memory": False,
            "sandbox": "required",
            "providers": providers,
            "models": {model: options | {"max_output_tokens": output_tokens}},
            "limits": {"silence_seconds": 600, "command_seconds": 30},
        }


@contextlib.contextmanager
def served(model, options):
    """The server that marline would start for each run, and the settings that it would use."""
    from marline.frontends.terminal.downloading import ensure_downloaded
    from marline.providers.local.embedded import _SMOLLM3_BODY
    from marline.providers.local.weights import require_weights
    from marline.providers.registry import _EMBEDDED_WINDOW

    ensure_downloaded(name := model.removeprefix("local/"))
    file, window = require_weights(name), options.get("context_window", _EMBEDDED_WINDOW)
    body = (_SMOLLM3_BODY if serve.is_smollm3(file) else {}) | options.get("extra_body", {})
    command = [sys.executable, "-m", serve.__name__, file, str(window)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as server:
        report = json.loads(server.stdout.readline())
        yield (
            {"wire": "chat", "base_url": report["url"] + "/v1", "api_key": report["key"]},
            options | {"context_window": window, "extra_body": body},
        )


def move_into(folder, settings):
    write_files(folder, {"marline/config.toml": tomlkit.dumps(settings)})
    for name in [name for name in os.environ if name.startswith("MARLINE_")]:
        del os.environ[name]
    os.environ["MARLINE_HOME"] = str(folder / "marline")
    programs = Path(sys.executable).parent, os.environ["PATH"], TOOLS / "hosts/bin"
    os.environ["PATH"] = os.pathsep.join(map(str, programs))


def row(name, scores):
    passed, rounds, read, written, seconds = map(sum, zip(*scores, strict=True))
    cells = f"{passed} of {len(scores)}", rounds, f"{read:,}", f"{written:,}", f"{seconds:.0f}"
    return f"| {name} | {' | '.join(map(str, cells))} |"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", action="append", choices=TASKS, help="only this; repeatable")
    parser.add_argument("--model", default="local/default")
    parser.add_argument("--max-rounds", default="8")
    parser.add_argument("--max-output-tokens", type=int, default=256, help="raise it to reason")
    parser.add_argument("--transcripts", action="store_true", help="print them to stderr")
    return parser.parse_args()


def main():
    arguments, scores = parse_arguments(), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        settings_for(arguments.model, arguments.max_output_tokens) as settings,
    ):
        move_into(Path(folder), settings)
        project = Path(folder, "project").resolve()
        print("| task | passed | rounds | tokens in | tokens out | seconds |")
        print("| --- |" + " ---: |" * 5)
        for name in arguments.task or TASKS:
            if not is_sound(project, TASKS[name]):
                sys.exit(f"The test of {name} must fail at first, and pass with its solution.")
            flags = ["--max-rounds", arguments.max_rounds]
            scores[name], events = attempt(project, TASKS[name], flags)
            if arguments.transcripts:
                print(*transcript(events), sep="\n", file=sys.stderr)
            print(row(name, [scores[name]]), flush=True)
    if held_out := [score for name, score in scores.items() if TASKS[name].get("held_out")]:
        print(row("those held out", held_out))
    print(row("all", list(scores.values())))


if __name__ == "__main__":
    main()
