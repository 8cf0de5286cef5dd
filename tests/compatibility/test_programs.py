import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import raw_call, say

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))
CALL = r"(?m)^call (\w+) (\{.*\})$"


def obedient(request):
    last = request.messages[-1]
    asked = last["role"] == "user" and re.search(CALL, str(last["content"]))
    return raw_call(*asked.groups()) if asked else say("Done.")


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_a_program_for_an_earlier_release_works(program, env, model, workspace):
    model.script = obedient
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    subprocess.run([sys.executable, program], cwd=workspace, stdin=subprocess.DEVNULL, check=True)
