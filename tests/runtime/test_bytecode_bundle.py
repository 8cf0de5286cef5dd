"""The bundle must never serve other code than Python would have found."""

import py_compile
import subprocess
import sys

import pytest

PROGRAM = """
import sys
from marline.runtime.bytecode_bundle import bundled_imports
sys.path[:0] = sys.argv[1:]
opened = []
sys.addaudithook(lambda event, given: event == "open" and opened.append(str(given[0])))
with bundled_imports(__file__):
    from shop.prices import tax
print(tax.RATE, any("tax." in name for name in opened))
"""


def install(folder, rate):
    (folder / "shop/prices").mkdir(parents=True, exist_ok=True)
    (folder / "shop/__init__.py").touch()
    (folder / "shop/prices/__init__.py").touch()
    (folder / "shop/prices/tax.py").write_text(f"RATE = {rate}\n")


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    install(tmp_path, 1)

    def start(*folders):
        command = [sys.executable, "-E", tmp_path / "program.py", *folders]
        return subprocess.check_output(command, text=True).strip()

    assert start() == "1 True"
    return start


def test_the_second_start_opens_no_file_of_a_bundled_module(start):
    assert start() == "1 False"


def test_a_changed_module_is_compiled_again(start, tmp_path):
    install(tmp_path, 22)
    assert (start(), start()) == ("22 True", "22 False")


def test_a_package_that_comes_earlier_on_the_path_wins(start, tmp_path):
    install(tmp_path / "other", 3)
    assert (start(tmp_path / "other"), start()) == ("3 True", "1 True")


@pytest.mark.parametrize("kept", [0, 2, 40])
def test_a_bundle_that_was_cut_short_is_written_again(start, tmp_path, kept):
    (bundle,) = tmp_path.glob("__pycache__/program.*")
    bundle.write_bytes(bundle.read_bytes()[:kept])
    assert (start(), start()) == ("1 True", "1 False")


def test_the_bytecode_that_an_installer_has_compiled_is_replaced(start, tmp_path):
    py_compile.compile(tmp_path / "program.py", doraise=True)
    assert (start(), start()) == ("1 True", "1 False")
