import subprocess
import tarfile
import zipfile

import pytest

from tests.support.installing import build, fix_a_bug, mebibytes, with_uv
from tests.support.programs import ROOT

pytestmark = pytest.mark.xdist_group("wheel")

# Only what runs the embedded models may need an extra.
IMPORT_BASE = """
import importlib, pkgutil, marline
for found in pkgutil.walk_packages(marline.__path__, "marline."):
    if not found.name.endswith("__main__"):
        try:
            importlib.import_module(found.name)
        except ModuleNotFoundError:
            print(found.name)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("dist"))


def test_the_wheel_has_the_two_packages_whole_and_nothing_else(built):
    with zipfile.ZipFile(built[0]) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {
        file.relative_to(ROOT / top).as_posix()
        for top in ("server", "protocol")
        for file in (ROOT / top).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
    }


def test_the_sdist_has_no_tools_or_dependencies(built):
    with tarfile.open(built[1]) as sdist:
        tops = {name.split("/")[1] for name in sdist.getnames()}
    files = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert tops == {"docs", "protocol", "server", *files}


def test_the_base_install_is_small_and_works(built, tmp_path):
    venv = with_uv(built[0], tmp_path, "--constraints", ROOT / "constraints.txt")
    assert mebibytes(venv)[0] < 130
    fix_a_bug(venv, tmp_path)
    lacking = subprocess.check_output([venv / "bin/python", "-I", "-c", IMPORT_BASE], text=True)
    assert [name for name in lacking.split() if ".providers.local." not in name] == []
