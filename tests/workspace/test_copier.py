import subprocess
import sys

from tests.support.programs import PATIENCE

KILLED_AT_WORK = """
import os, pathlib
from marline.workspace.copies import copier

def die(*_):
    os.kill(os.getpid(), 9)

copier._copy_batch, os.cpu_count = die, lambda: 2
copier.copy_files(pathlib.Path(), None, [("a", 0, (0, 0, 0, 0), False)] * 4000)
"""


def test_a_copy_fails_if_one_of_its_processes_is_killed():
    command = [sys.executable, "-c", KILLED_AT_WORK]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert "ToolError: a process that copied its files was killed" in done.stderr
