"""Building marline, installing it outside the checkout as a user would, and trying that copy."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from .model_server import ModelServer, call, edit, read, say, shell
from .programs import PATIENCE, ROOT

UV = [Path(sys.executable).with_name("uv"), "--quiet", "--no-python-downloads"]


def build(folder):
    """The sdist, and a wheel that is made from it."""
    subprocess.run([*UV, "build", "--python", sys.executable, "-o", folder, ROOT], check=True)
    return next(folder.glob("*.whl")), next(folder.glob("*.tar.gz"))


def with_pip(source, folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "marline"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "marline/bin/python"]
    subprocess.run([*pip, "install", "--quiet", source], cwd=folder, check=True)
    return folder / "marline"


def with_uv(source, folder, *flags):
    places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    command = [*UV, "tool", "install", "--python", sys.executable, *flags, source]
    subprocess.run(command, cwd=folder, env=os.environ | places, check=True)
    return folder / "marline"


INSTALLERS = {"pip": with_pip, "uv tool": with_uv}


def mebibytes(venv):
    """Without byte-code, and with what there is of it."""
    files = [path for path in venv.rglob("*") if path.is_file() and not path.is_symlink()]
    code = sum(file.stat().st_size for file in files if file.suffix == ".pyc")
    whole = sum(file.stat().st_size for file in files)
    return (whole - code) / 2**20, whole / 2**20


def fix_a_bug(venv, home):
    (project := home / "project").mkdir()
    (project / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    with closing(ModelServer()) as model:

        def read_once_indexed(request):
            if "still being built" not in request.results[-1]:
                return read("calc.py")
            model.queue.insert(0, read_once_indexed)
            time.sleep(1)
            return call("search_code", query=f"add {len(request.results)}")

        model.replies(
            call("search_code", query="add"),
            read_once_indexed,
            edit("calc.py", "a - b", "a + b"),
            shell(f"{venv}/bin/python -c 'import calc; print(calc.add(20, 22))'"),
            say("Fixed."),
        )
        env = {
            "PATH": os.defpath,
            "HOME": str(home),
            "MARLINE_SANDBOX": "off",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "sk-test",
        }
        flags = "--json", "--mode", "auto", "--model", "openai/scripted"
        printed = subprocess.check_output(
            [venv / "bin/marline", "run", *flags, "Fix add()."],
            cwd=project,
            env=env,
            stdin=subprocess.DEVNULL,
            timeout=PATIENCE,
        )
    *_, found, _, _, ran = model.last.results
    assert json.loads(printed.splitlines()[-1])["text"] == "Fixed." and not model.faults
    assert "calc.py" in found, found
    assert ran.startswith("42\n"), ran
