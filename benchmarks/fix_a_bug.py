"""A real model, driven through the official ACP client, fixes a bug in a scratch project.

It uses the embedded model, which it downloads first if need be, or the one given with --model.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import acp

from tests.support.programs import MARLINE

PROMPT = "test_add fails. Fix it."
FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n",
    "test_calc.py": (
        "from calc import add, double\n\n\ndef test_add():\n"
        "    assert (add(2, 3), add(-1, 1), double(4)) == (5, 0, 8)\n"
    ),
}


class Transcript:
    """An editor that prints what it is sent, and allows each question once."""

    def __init__(self):
        self._started = time.monotonic()
        self._calls = {}
        self._speaking = False

    def log(self, text):
        seconds = time.monotonic() - self._started
        print("\n" * self._speaking + f"[{seconds:6.1f} s] {text}", flush=True)
        self._speaking = False

    async def session_update(self, session_id, update, **_):
        match update.session_update:
            case "agent_message_chunk":
                if not self._speaking:
                    self.log("answer:")
                print(update.content.text, end="", flush=True)
                self._speaking = True
            case "tool_call":
                self.log(f"call announced: {update.title}")
            case "tool_call_update" if update.status in ("completed", "failed"):
                result = "\n".join(map(describe, update.content))
                self.log(
                    f"{update.status}: {json.dumps(self._calls.get(update.tool_call_id))}\n{result}"
                )
            case "tool_call_update" if update.raw_input:
                self._calls[update.tool_call_id] = update.raw_input
            case "usage_update":
                self.log(f"context: {update.used} of {update.size} tokens")

    async def request_permission(self, options, tool_call, **_):
        self.log(f"asked and allowed: {tool_call.title}")
        once = next(option for option in options if option.kind == "allow_once")
        return {"outcome": {"outcome": "selected", "optionId": once.option_id}}


def describe(content):
    return (
        f"{content.old_text!r} -> {content.new_text!r}"
        if content.type == "diff"
        else content.content.text
    )


def passes(project):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    return subprocess.run(command, cwd=project, capture_output=True).returncode == 0


async def drive(project, model, prompt):
    editor, env = Transcript(), {**os.environ, "MARLINE_MODEL": model, "MARLINE_MODE": "ask"}
    async with acp.spawn_agent_process(editor, MARLINE, "acp", env=env) as (agent, _):
        await agent.initialize(protocol_version=1)
        session = await agent.new_session(cwd=str(project), mcp_servers=[])
        editor.log(f"prompt: {prompt}")
        block = acp.schema.TextContentBlock(type="text", text=prompt)
        result = await agent.prompt(session_id=session.session_id, prompt=[block])
        editor.log(f"stop reason: {result.stop_reason}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local/default")
    parser.add_argument("--prompt", default=PROMPT)
    arguments = parser.parse_args()
    if arguments.model.startswith("local/"):
        from marline.frontends.terminal.downloading import ensure_downloaded

        ensure_downloaded(arguments.model.removeprefix("local/"))
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        for name, text in FILES.items():
            (project / name).write_text(text)
        print("Before: the test", "passes" if passes(project) else "fails")
        asyncio.run(drive(project, arguments.model, arguments.prompt))
        fixed = passes(project) and (project / "test_calc.py").read_text() == FILES["test_calc.py"]
    print("After: the test", "passes" if fixed else "fails")
    sys.exit(not fixed)


if __name__ == "__main__":
    main()
