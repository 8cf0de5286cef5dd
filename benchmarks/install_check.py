"""The wheel, the sdist and a git URL each install with pip and with uv, and fix a bug.

The git URL has only what is committed. Sizes are of files, and leave out the venv's own pip.
"""

import tempfile
from pathlib import Path

from tests.support.installing import INSTALLERS, build, fix_a_bug, mebibytes
from tests.support.programs import ROOT


def main():
    with tempfile.TemporaryDirectory() as scratch:
        wheel, sdist = build(Path(scratch))
        for built in (wheel, sdist):
            print(f"{built.name}: {built.stat().st_size / 1024:.0f} KiB")
        print("| source | installer | MiB without byte-code | with it |")
        print("| --- | --- | ---: | ---: |")
        for kind, source in {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}.items():
            for name, install in INSTALLERS.items():
                with tempfile.TemporaryDirectory() as folder:
                    venv = install(source, Path(folder))
                    bare, whole = mebibytes(venv)
                    fix_a_bug(venv, Path(folder))
                print(f"| {kind} | {name} | {bare:.1f} | {whole:.1f} |", flush=True)


if __name__ == "__main__":
    main()
