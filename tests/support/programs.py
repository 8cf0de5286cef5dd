"""The outside programs that `./dev test` installs, and running marline itself."""

import os
import shutil
import sys
import time
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
SHARED = ROOT.parent / "shared"
MARLINE = str(Path(sys.executable).with_name("marline"))
SMALL_MODEL = "models/HuggingFaceTB--SmolLM2-135M-Instruct.gguf"
PATIENCE = 60  # only ever reached by a failing test

_MACHINES_PATH = os.environ["PATH"]
_STANDARD_PROGRAMS = """
    as awk base64 basename bash cat cc chmod cp cut date dd diff dirname echo env false find git
    grep head id kill ld ln ls mkdir mkfifo mktemp mv nice node nsenter printenv printf pwd readlink
    rm rmdir sed seq setsid sh sleep sort stat tail tee test timeout touch tr true truncate uname
    uniq wc xargs yes
"""


def program(name, inside=""):
    if not (TOOLS / f"{name}.ok").exists():
        log = TOOLS / f"{name}.log"
        why = " ".join(log.read_text().split())[-300:] if log.exists() else "run ./dev test"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {name}: {why}")
    return TOOLS / name / inside


@cache
def standard_path():
    """A PATH with the standard programs alone, so that no test depends on what else is there."""
    folder = TOOLS / "standard"
    folder.mkdir(parents=True, exist_ok=True)
    for name in _STANDARD_PROGRAMS.split():
        if not (link := folder / name).exists():
            found = shutil.which(name, path=_MACHINES_PATH)
            if not found:
                continue  # The tests that need it fail with its name.
            # Another worker may be making the same link.
            (draft := folder / f"{name}.{os.getpid()}").symlink_to(found)
            draft.replace(link)
    return str(folder)


def until(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in files for child in file.read_text().split()]


def pid_in(file):
    return int(until(lambda: file.exists() and file.read_text().strip()))
