import pytest

from tests.support.model_server import call, shell
from tests.support.programs import is_running, pid_in, until


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("echo out; echo err >&2; exit 3", "out\nerr\n[Exit code 3]"),
        ("cat; read x", "[Exit code 1]"),
        ("printf 'a\\0b\\377'", "a\ufffdb\ufffd\n[Exit code 0]"),
        ("echo $GIT_PAGER $PAGER", "cat cat\n[Exit code 0]"),
        ("printf '\\033[31m10%%\\r100%%\\033[0m\\r\\nok'", "100%\nok\n[Exit code 0]"),
        ("sleep 0.01 & wait", "[Exit code 0]"),
    ],
)
def test_output_and_status(use, command, result):
    assert use("shell", command=command) == result


def test_no_key_reaches_a_command(use, env, configure, model):
    configure(f'[providers.mine]\nbase_url = "{model.url}"\napi_key_env = "MY_KEY"')
    env |= {
        "MY_KEY": "key-1",
        "GEMINI_API_KEY": "key-2",
        "COPY": env["OPENAI_API_KEY"],
        "KEPT": "yes",
    }
    shown = use("shell", command="env")
    assert "key-" not in shown
    assert "sk-test" not in shown
    assert "KEPT=yes" in shown


def test_a_child_that_holds_the_pipe_neither_blocks_nor_survives(use, workspace):
    assert use("shell", command="sleep 600 & echo $! > pid; echo done") == "done\n[Exit code 0]"
    until(lambda: not is_running(pid_in(workspace / "pid")))


def test_a_timeout_kills_the_group_and_keeps_the_output(use, workspace):
    shown = use(
        "shell", command="trap '' TERM; echo start; sleep 600 & echo $! > pid; wait", timeout=2
    )
    assert shown.startswith("start\n[Timed out after 2 s")
    until(lambda: not is_running(pid_in(workspace / "pid")))


def test_a_child_in_a_group_of_its_own_ends_too(use, workspace):
    use(
        "shell",
        command="timeout 600 sh -c 'echo $$ > pid; sleep 600' & until [ -s pid ]; do :; done",
    )
    until(lambda: not is_running(pid_in(workspace / "pid")))


def test_a_flood_keeps_its_head_and_tail_and_more_for_recall(use, model):
    flood = call("shell", command="seq 1 4000000")
    found = use("recall", [flood], query="234567")
    shown = model.last.results[0]
    assert shown[:4] == "1\n2\n"
    assert shown[-21:] == "4000000\n[Exit code 0]"
    assert len(shown) <= 50_000
    assert "\n234567\n" in found
    assert "\n234567\n" not in shown
    assert "bytes were not kept" in use("recall", [flood], query="bytes were not kept")


def test_a_secret_that_colours_break_up_is_masked(use, workspace):
    (workspace / "log").write_text(f"\x1b[31mghp_\x1b[0m{'a1' * 18}")
    assert use("shell", command="cat log").startswith("[secret:")


def test_output_from_the_editors_terminal_is_rendered(spawn, model):
    daemon = spawn(terminal=True)
    daemon.serves |= {
        "terminal/create": lambda _: {"terminalId": "t1"},
        "terminal/wait_for_exit": lambda _: {"exitCode": 0},
        "terminal/output": lambda _: {"output": "1%\r\x1b[1mdone\x1b[m\r\n", "truncated": False},
        "terminal/release": lambda _: None,
    }
    model.replies(call("shell", command="make"))
    daemon.prompt()
    assert model.last.results == ["done\n[Exit code 0]"]


@pytest.mark.parametrize("name", ["apply_patch", "applypatch"])
def test_a_patch_among_commands_is_sent_to_its_tool(use, name):
    command = f"echo a; {name} <<'EOF'\n*** Begin Patch\n*** End Patch\nEOF\necho b"
    assert "not applied. Call the apply_patch tool" in use("shell", command=command)


def test_with_a_bare_path_commands_find_what_the_login_shell_finds(spawn, env, model, tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/greet").write_text("#!/bin/sh\necho Found.")
    (tmp_path / "tools/greet").chmod(0o755)
    profile = 'echo Welcome; echo "read $OPENAI_API_KEY" >> ~/log; PATH=~/tools:$PATH'
    (tmp_path / ".bash_profile").write_text(profile)
    env["SHELL"] = "/bin/bash"
    daemon = spawn()
    daemon.prompt()
    assert not (tmp_path / "log").exists()
    model.replies(shell("greet"), shell("greet again"))
    daemon.prompt()
    assert model.last.results == ["Found.\n[Exit code 0]"] * 2
    assert (tmp_path / "log").read_text() == "read \n"


def test_a_command_that_ends_by_starting_something_is_told_that_it_ended(use):
    for command in ("sleep 600 &", "nohup sleep 600 >/dev/null 2>&1 & echo $!"):
        assert "Set background" in use("shell", command=command)
    assert use("shell", command=r"true && echo \&") == "&\n[Exit code 0]"
