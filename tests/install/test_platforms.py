"""Start-up without what Windows and macOS lack. This is a model of them: only Linux is run."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import call, edit, read, write

IMPORT_ALL = """
import importlib, pkgutil
for top in ("marline", "marline_protocol"):
    for found in pkgutil.walk_packages(importlib.import_module(top).__path__, f"{top}."):
        if not found.name.endswith("__main__"):
            importlib.import_module(found.name)
from marline.workspace.disk import os, sys
print(sys.platform, hasattr(os, "killpg"), hasattr(os, "sched_getaffinity"))
"""


@pytest.fixture(params=["win32", "darwin"], autouse=True)
def platform(request, env):
    env.update(PLATFORM=request.param, PYTHONPATH=str(Path(__file__).with_name("foreign")))
    del env["MARLINE_SANDBOX"]
    return request.param


def test_every_module_loads(platform):
    printed = subprocess.check_output([sys.executable, "-c", IMPORT_ALL], text=True)
    assert printed.split() == [platform, str(platform == "darwin"), "False"]


def test_the_daemon_runs_a_turn_and_undoes_it(platform, daemon, model, workspace):
    (file := workspace / "a.py").write_text("x = 1\n")
    model.replies(
        read("a.py"), edit("a.py", "1", "2"), write("b.py", "y"), call("grep", pattern="x")
    )
    assert (daemon.say("Go."), file.read_text()) == ("Done.", "x = 2\n")
    assert [made["status"] for made in daemon.calls()] == ["completed"] * 4
    assert f"Platform: {platform}" in model.last.text
    assert ("shell" in model.last.tool_names) == (platform == "darwin")
    daemon.prompt("/undo")
    assert file.read_text() == "x = 1\n"


def test_the_other_commands_start(platform, marline, model):
    assert marline("run", "Sum it up.", input="Piped.").stdout == "Done.\n"
    assert "Piped." in model.last.text
    assert "sandbox" in marline("doctor").stdout.lower()
    for command in ("lsp", "mcp"):
        assert marline(command).stderr == ""


def test_a_hook_runs_or_says_why_not(platform, marline, configure):
    configure('[[hooks.prompt]]\ncommand = "true"')
    done = marline("run", "Go.")
    assert ("need a POSIX system" in done.stderr) if platform == "win32" else not done.returncode
