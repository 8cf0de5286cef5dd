import re

import pytest

from marline.tools.shell.routine_lines import folded
from tests.support.engine import open_chat
from tests.support.model_server import call, shell

PASSED = "".join(f"tests/test_cart.py::test_total[{n}] PASSED   [ 40%]\n" for n in range(40))
FAILED = "tests/test_cart.py::test_tax FAILED   [ 41%]\n"


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("tests/test_a.py::test_an_error[a b] PASSED      [  7%]", "passing tests"),
        ("[gw1] [ 12%] PASSED tests/test_a.py::test_b", "passing tests"),
        ("tests/test_a.py ........     [100%]", "passing tests"),
        ("test_b (test_a.Case.test_b) ... ok", "passing tests"),
        ("test cart::tests::total ... ok", "passing tests"),
        ("    --- PASS: TestTotal/empty (0.00s)", "passing tests"),
        ("ok  \texample/cart\t0.01s", "passing tests"),
        (" ✓ src/cart.test.ts (3 tests) 2ms", "passing tests"),
        ("PASS src/cart.spec.js", "passing tests"),
        ("Collecting cart>=1 (from shop)", "progress"),
        ("   ━━━━━━━━ 1.2/1.2 MB 9.1 MB/s eta 0:00:00", "progress"),
        ("Get:1 http://mirror.example/debian stable/main amd64 cart all 1.0 [3 kB]", "progress"),
        ("Preparing to unpack .../cart_1.0_all.deb ...", "progress"),
        ("  Downloading cart-1.0-py3-none-any.whl (3 kB)", "progress"),
        ("   Compiling cart v0.1.0", "progress"),
        ("Unpacking cart (1.0-1) ...", "progress"),
    ],
)
def test_a_long_run_keeps_its_ends(line, kind):
    line += "\n"
    assert folded(f"a\n{line * 10}b", "; x") == f"a\n{line}[8 lines of {kind} left out; x]\n{line}b"
    assert folded(line * 9, "") == line * 9


@pytest.mark.parametrize(
    "line",
    [
        FAILED,
        "tests/test_a.py::test_b[ PASSED] FAILED [ 3%]\n",
        "tests/test_a.py::test_b SKIPPED (no git) [ 3%]\n",
        "tests/test_a.py ...F....     [100%]\n",
        "not ok 12 - adds tax\n",
        "ok 12 - adds tax # SKIP\n" * 10 + "1..10\n",
        "ok  \texample/cart\t0.01s\tcoverage: 41.0% of statements\n",
        "Downloading cart failed\n",
        "Requirement already satisfied: cart in ./lib (1.0)\n",
        "2024-01-01,7,Ann\n",
        "✓ Deleted the bucket backups\n",
        "ok 12 rows were dropped\n",
        "testing the link to db-2 ... ok\n",
        "PASS src/cart.ts has 3 unused exports\n",
        " ✓ src/cart.test.ts (3 tests | 2 skipped)\n",
        "Setting up the user ann with port 8022\n",
        "Collecting samples from db-2: 41 slow queries\n",
        "Downloading invoice 7 to out/7.pdf\n",
        "  ━━━━━━━━ 41% cart.py\n",
    ],
)
def test_anything_else_stays(line):
    assert folded(line * 20, "") == line * 20


@pytest.mark.parametrize(
    ("line", "summary"),
    [
        ("    ✓ adds tax (2 ms)\n", "Tests:       1 failed, 12 passed, 13 total\n"),
        ("    ✔ adds tax\n", "  12 passing (9ms)\n"),
        ("ok 12 - adds tax\n", "1..12\n"),
    ],
)
def test_lines_that_any_program_may_print_are_folded_on_a_test_runners_word(line, summary):
    assert "[10 lines of passing tests left out]" in folded(line * 12 + summary, "")
    assert folded(line * 12, "") == line * 12
    others = "✓ Applied a migration\n" * 12
    assert others in folded(others + line * 12 + summary, "")


@pytest.mark.anyio
async def test_a_log_is_folded_and_can_be_recalled_but_a_read_is_whole(env, model, workspace):
    (workspace / "log").write_text(log := PASSED + FAILED + PASSED)
    model.replies(
        shell("touch ran; cat log"),
        lambda request: call("recall", query=re.search(r'"(#\w+)"', request.results[0])[1]),
        shell("cat log"),
    )
    async with open_chat(workspace, mode="auto") as chat:
        await chat.prompt()
    shown, recalled, read = model.last.results
    assert shown.count("[38 lines of passing tests left out") == 2 and FAILED in shown
    assert log in recalled and log in read
