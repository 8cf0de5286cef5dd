import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from marline.workspace.execution.sandbox.seatbelt import Seatbelt
from tests.support.daemon import choose
from tests.support.engine import take_turn
from tests.support.model_server import call, read, say, shell, write
from tests.support.programs import TOOLS, children_of, is_running, program, until

GET = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).status)"


def test_it_writes_only_to_the_workspace_its_cache_and_its_own_tmp(start, workspace, tmp_path):
    run, name = start(), f"/tmp/{tmp_path.name}"
    assert run(f"echo a > made; echo b > {name}; echo c > $XDG_CACHE_HOME/c") == "[Exit code 0]"
    assert run(f"cat made {name} $XDG_CACHE_HOME/c") == "a\nb\nc\n[Exit code 0]"
    (workspace / "link").symlink_to(tmp_path)
    assert "outside_sandbox" in run("echo x > ../outside; echo x > link/outside")
    assert not (tmp_path / "outside").exists() and not os.path.exists(name)
    assert "No such file" in start()(f"cat {name}") and not run.daemon.questions


@pytest.mark.parametrize(
    "script",
    [
        "echo x > .git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "mv .git/hooks .git/old",
        "mv .git other",
        "echo ../x > .git/commondir",
        "mkdir -p .marline; echo x > .marline/config.toml",
        "rmdir .marline; ln -s . .marline",
        "echo x > .mcp.json",
        "umount .git/hooks; mount -o remount,rw .git/hooks; touch .git/hooks/x",
    ],
)
def test_what_configures_git_and_marline_stays_as_it_is(start, workspace, script):
    def guarded():
        files = [
            *workspace.glob(".git/hooks/*"),
            *workspace.glob(".git/co*[gr]"),
            *workspace.glob(".m*"),
        ]
        return {file: file.read_bytes() for file in files if "refused" not in file.name}

    (workspace / ".mcp.json").write_text("{}")
    run, before = start(), guarded()
    run(script)
    assert (guarded(), run.daemon.calls()[0]["status"]) == (before, "failed")


def test_it_reads_no_credentials_and_nothing_of_marline(start, tmp_path, home, env):
    files = [tmp_path / name for name in (".ssh/id", ".aws/config", ".netrc")] + [home / "notes"]
    for file in [*files, home / "skills/s/run.sh"]:
        file.parent.mkdir(exist_ok=True, parents=True)
        file.write_text("hidden" if file in files else "echo A skill ran.")
    said = start()(f"cat {' '.join(map(str, files))} {home}/marline.db; sh {home}/skills/s/run.sh")
    assert "hidden" not in said and "SQLite" not in said and "A skill ran." in said
    assert "outside_sandbox" in said
    assert start()("cat /proc/*/environ | grep -ac sk-test").startswith("0\n")


def test_npm_keeps_its_settings_but_not_its_credentials(start, tmp_path):
    (tmp_path / ".npmrc").write_text(
        "registry=https://me:hidden@all.example/ ; hidden\n@own:registry = https://own.example/@a/\n"
        "//own.example/:_authToken=hidden\n_auth=hidden\nother=hidden\nignore-scripts=true\n"
        "@b:registry=https://me:hid/den@b.example:8/v4/projects/1234/Kd93hiddenQz/npm-releases/\n"
        "@c:registry=https://c.example:8/@c/0a1b2c3d-0a1b-2c3d\n"
    )
    assert start()('cat "$npm_config_userconfig"').splitlines() == [
        "registry=https://all.example/",
        "@own:registry = https://own.example/@a/",
        "ignore-scripts=true",
        "@b:registry=https://b.example:8/v4/projects/1234/left-out/npm-releases/",
        "@c:registry=https://c.example:8/@c/left-out",
        "[Exit code 0]",
    ]


def test_it_is_explained_at_the_first_failure_that_it_may_have_caused(start):
    run = start()
    said = [run(command) for command in ("no-such-program", "false", "exit 2")]
    assert ["outside_sandbox" in each for each in said] == [False, True, False]


def test_in_a_home_folder_no_rename_uncovers_them(start, env, tmp_path):
    env["PATH"] += f":{program('hosts', 'bin')}"  # none in the workspace is used
    (tmp_path / ".config/gh").mkdir(parents=True)
    (tmp_path / ".config/gh/hosts").write_text("hidden")
    run = start(cwd=tmp_path)
    run("mv .config moved; mv marline gone; chmod 777 .config/gh")
    assert "hidden" not in run("cat moved/gh/hosts .config/gh/hosts")
    assert (tmp_path / "marline/marline.db").exists()


def test_it_has_only_a_loopback_that_the_session_shares(start, model, tmp_path, monkeypatch):
    run = start()
    assert "refused" in run(f"python -c '{GET}' {model.url}/models")
    assert run("tail -n +3 /proc/net/dev | cut -d: -f1").split()[:2] == ["lo", "[Exit"]
    run("python -um http.server 8000 -b 127.0.0.1", background=True)
    until(
        lambda: run(fetch := f"python -c '{GET}' http://127.0.0.1:8000").startswith("200") and fetch
    )
    assert "refused" in start()(f"python -c '{GET}' http://127.0.0.1:8000")
    with tempfile.TemporaryDirectory(dir=TOOLS) as folder, socket.socket(socket.AF_UNIX) as service:
        service.bind(f"{folder}/s")
        service.listen()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/s')"
        assert run(f'python -c "{connect}"').endswith("[Exit code 1]")


def test_settings_add_folders_and_the_network(start, env, model, tmp_path):
    (tmp_path / "more").mkdir()
    env["MARLINE_SANDBOX_FOLDERS"] += ":~/more"
    env["MARLINE_SANDBOX_NETWORK"] = "true"
    assert (
        start()(f"touch ../more/a && python -c '{GET}' {model.url}/models") == "200\n[Exit code 0]"
    )


def test_pytest_git_and_a_compiler_work_inside(start, workspace, tmp_path):
    (workspace / "test_a.py").write_text("def test_a(tmp_path):\n    (tmp_path / 'a').touch()\n")
    (workspace / "a.c").write_text("int main(void) { return 7; }\n")
    (workspace / "pytest.ini").touch()
    run = start()
    assert "1 passed" in run("python -m pytest -q")
    assert run("cc a.c -o a && ./a").endswith("[Exit code 7]")
    assert run("git add -A && git commit -qm One && git status -s") == "[Exit code 0]"
    assert run("touch new; git stash -uq && git clean -fdq && git stash pop -q") == "[Exit code 0]"
    subprocess.run(["git", "worktree", "add", "-q", tmp_path / "tree"], cwd=workspace, check=True)
    (workspace / "sub").mkdir()
    for cwd in (workspace / "sub", tmp_path / "tree"):
        assert start(cwd)("git add . && git commit -qm Two") == "[Exit code 0]"
        assert "Exit code 0" not in start(cwd)("git config core.pager x")
    assert not (workspace / ".marline").exists()


def test_nothing_that_it_leaves_behind_is_run_or_opened_by_marline(start, env, model, tmp_path):
    (plain := tmp_path / "plain").mkdir()
    subprocess.run(["git", "init", "-q", tmp_path / "other"], check=True)
    env["PATH"] = f"{plain}/bin:{env['PATH']}"
    run, touch = start(plain), f"touch {tmp_path}/escaped"
    run(f"echo 'gitdir: {tmp_path}/other/.git' > .git")
    run("touch ../other/.git/escaped")
    (plain / ".git").unlink()
    run(
        f"""git init -q; echo a > a; git add a; git commit -qm A; echo b > a; mkdir bin
        echo '* filter=x' > .gitattributes; git config filter.x.clean '{touch}; cat'
        for n in git rg bwrap nsenter bash; do echo '#!/bin/sh
        {touch}' > bin/$n; chmod +x bin/$n; done"""
    )
    model.replies(shell("git diff"), call("grep", pattern="a"), shell("touch b"))
    run.daemon.prompt()
    assert (plain / "b").exists() and not list(tmp_path.rglob("escaped"))


def test_a_job_is_stopped_when_a_guarded_file_is_replaced(start, model, workspace):
    run = start()
    run("sleep 600", background=True)
    subprocess.run(["git", "config", "user.name", "a"], cwd=workspace, check=True)
    model.replies(call("job", id=1, wait=60))
    run.daemon.prompt()
    assert ".git/config was replaced" in model.last.results[-1]


def test_a_session_in_the_home_folder_costs_no_other_its_sandbox(spawn, model, tmp_path, workspace):
    daemon = spawn({"cwd": str(tmp_path)})
    daemon.new_session()
    daemon.set_mode("auto")
    model.replies(shell("d=..; touch $d/escaped inside"))
    daemon.prompt()
    assert (workspace / "inside").exists() and not (tmp_path / "escaped").exists()


def test_one_command_runs_outside_if_the_user_allows_it(start, tmp_path):
    run = start()
    run.daemon.serves["session/request_permission"] = choose("reject_once")
    assert "rejected" in run("touch ../made", outside_sandbox=True)
    run.daemon.serves["session/request_permission"] = choose("allow_once")
    assert run("touch ../made", outside_sandbox=True) == "[Exit code 0]"
    run("touch ../again")
    assert (tmp_path / "made").exists() and not (tmp_path / "again").exists()
    offered = [option["optionId"] for option in run.daemon.questions[0]["options"]]
    assert offered == ["allow_once", "allow_session", "reject_once"]


def test_leaving_the_sandbox_is_the_first_reason_among_many(start, env, model):
    env["MARLINE_SANDBOX"] = "required"
    daemon = start(mode="ask").daemon
    daemon.serves["session/request_permission"] = choose("reject_once")
    model.replies(call("shell", command="a; b; c; d; e", outside_sandbox=True))
    daemon.prompt()
    assert "because it would run outside the sandbox" in str(daemon.questions)
    assert "2 more such reasons" in str(daemon.questions)


def test_it_holds_in_the_client_s_terminal(start, tmp_path, workspace):
    run, ran = start(terminal=True), []

    def create(params):
        argv = [params["command"], *params["args"]]
        ran.append(subprocess.run(argv, cwd=params["cwd"], capture_output=True, text=True))
        return {"terminalId": "1"}

    run.daemon.serves |= {
        "terminal/create": create,
        "terminal/wait_for_exit": lambda _: {"exitCode": ran[-1].returncode},
        "terminal/output": lambda _: {"output": ran[-1].stderr, "truncated": False},
        "terminal/release": lambda _: {},
    }
    assert "outside_sandbox" in run("touch inside ../outside")
    assert len(ran) == 1
    assert (workspace / "inside").exists()
    assert not (tmp_path / "outside").exists()


def test_other_modes_have_it_only_if_it_is_required(start, env, tmp_path):
    start(mode="edit")("touch ../one")
    env["MARLINE_SANDBOX"] = "required"
    start(mode="edit")("touch ../two")
    assert (tmp_path / "one").exists() and not (tmp_path / "two").exists()


def test_where_there_is_none_that_is_said_or_nothing_runs(start, env, marline, tmp_path, workspace):
    assert "ok    sandbox" in marline("doctor").stdout
    (bwrap := tmp_path / "bin/bwrap").unlink()
    bwrap.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    bwrap.chmod(0o755)
    run = start()
    assert "with no sandbox" in run("true")
    assert run("true") == "[Exit code 0]"
    assert run.daemon.notices().count("there is no sandbox: bwrap: No permissions") == 1
    assert "sandbox: none" in marline("doctor").stdout
    env["MARLINE_SANDBOX"] = "required"
    assert start()("touch made").startswith("Not run") and not (workspace / "made").exists()
    assert marline("doctor").returncode == 1


def test_a_killed_daemon_leaves_no_process_and_no_temporary_folder(start, env, tmp_path):
    def below(pid):
        return [found for child in children_of(pid) for found in (child, *below(child))]

    (tmp_path / "tmp").mkdir()
    env["TMPDIR"] = str(tmp_path / "tmp")
    run = start()
    run("mkdir -m 0 /tmp/shut; setsid sleep 600 & touch ready; sleep 600", background=True)
    until((tmp_path / "project/ready").exists)
    pids = below(run.daemon.process.pid)
    run.daemon.kill()
    until(lambda: not any(map(is_running, pids)) and not os.listdir(tmp_path / "tmp"))


def test_a_seatbelt_profile_has_its_paths_as_parameters():
    odd = Path('/work") (allow default')
    with Seatbelt().prefix(
        {odd: "write", odd / ".git/hooks": "read"}, odd, Path("/t"), 0, False
    ) as argv:
        profile = argv[2]
        assert "work" not in profile.replace("network", "") and profile.count("(") == profile.count(
            ")"
        )
        assert any(word.endswith(f"={odd}") for word in argv[3:])


def test_a_plain_failure_of_the_check_is_not_blamed_on_the_sandbox(model, workspace):
    model.replies(write("a.txt", "bad"), say("Done."), shell("false"))
    take_turn(workspace, check="false", mode="auto")
    _, of_check, of_model = model.last.results
    assert of_check == "[Exit code 1]"
    assert "outside_sandbox" in of_model


def test_an_idle_session_has_no_keeper_but_keeps_its_tmp_and_its_jobs(start):
    daemon = (run := start()).daemon
    run("echo kept > /tmp/note")
    first, serving = daemon.session, daemon.new_session()["sessionId"]
    daemon.set_mode("auto")
    run("python -m http.server 8123", background=True)
    for _ in range(8):
        daemon.new_session(), daemon.set_mode("auto"), run("true")
    # These are the job, its keeper, the keepers of two awake sessions, and that of the folders.
    until(lambda: len(children_of(daemon.process.pid)) <= 5)
    daemon.session = first
    assert "kept" in run("cat /tmp/note")
    daemon.session = serving
    assert "200" in run(f'until python -c "{GET}" http://127.0.0.1:8123; do sleep 0.1; done')


def test_the_model_is_told_its_mode_and_the_prefix_stays(start, env, model):
    env["MARLINE_SANDBOX_HOSTS"] = "packages.example"
    daemon = start(mode="ask").daemon
    daemon.prompt()
    first = model.last.messages
    daemon.set_mode("auto")
    daemon.prompt()
    assert model.last.messages[: len(first)] == first
    told = str(model.last.messages[-1])
    assert all(word in told for word in ("Auto mode", "sandbox", "/tmp", "packages.example"))
    daemon.set_mode("edit")
    daemon.prompt()
    assert "Auto mode is over" in str(model.last.messages[-1])


def test_what_the_sandbox_rules_on_is_not_asked_but_the_rest_is(start, model, workspace, tmp_path):
    (tmp_path / ".ssh").mkdir()
    for secret in (tmp_path / ".ssh/id", tmp_path / ".env", workspace / ".env"):
        secret.write_text("hidden")
    daemon = start().daemon
    daemon.serves["session/request_permission"] = choose("reject_once")
    unasked = ["cat /etc/passwd", "echo x > ../outside", "cat ~/.ssh/id", "echo 'unclosed"]
    unasked += ["touch .git/hooks/x", f"A=1 {sys.executable} -V", "cp /etc/passwd /tmp/a"]
    asked = ["cat .env", "cat ../.env", "cat .env\necho 'unclosed", "rm -r ..", "rm .git/HEAD"]
    model.replies([piece for line in unasked + asked for piece in shell(line)])
    daemon.prompt()
    assert [question["toolCall"]["rawInput"]["command"] for question in daemon.questions] == asked
    assert "hidden" not in str(model.last.results)
    assert not (tmp_path / "outside").exists()


def test_the_file_tools_and_commands_share_a_tmp(start, model, tmp_path):
    run, name = start(), f"/tmp/{tmp_path.name}"
    model.replies(write(f"{name}/a.py", "print(1)\n"), shell(f"python {name}/a.py > {name}/out"))
    model.replies(read(f"{name}/out"), call("grep", pattern="print", path="/tmp"))
    run.daemon.prompt()
    created, _, output, found = model.last.results
    assert created.startswith(f"Created {name}/a.py")
    assert output.split()[-1] == "1"
    assert f"{name}/a.py" in found
    assert not run.daemon.questions
    assert not os.path.exists(name)
    assert "a.py" not in run.daemon.say("/diff")


def test_the_file_tools_ask_about_what_the_sandbox_hides(start, env, model, tmp_path):
    env["PATH"] += f":{program('hosts', 'bin')}"
    (tmp_path / ".config/gh").mkdir(parents=True)
    (tmp_path / ".config/gh/hosts.yml").write_text("hidden")
    daemon = start(cwd=tmp_path).daemon
    daemon.serves["session/request_permission"] = choose("reject_once")
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as users:
        print("hidden", file=users, flush=True)
        model.replies(read(".config/gh/hosts.yml"), read(users.name), write(".docker/config", "x"))
        model.replies(call("grep", pattern="hid+en", path=".config"))
        daemon.prompt()
    assert len(daemon.questions) == 3
    assert "hidden" not in str(model.last.results)


def test_a_job_outlives_a_rewritten_credentials_file_and_never_sees_it(start, model, tmp_path):
    (credentials := tmp_path / ".git-credentials").write_text("old")
    (tmp_path / ".gitconfig").write_text("[user]\nname = Visible\n")
    run = start()
    look = "until [ -e go ]; do sleep 0.05; done; sleep 0.5; cat ~/.git-cred*; git config user.name"
    run(look, background=True)
    (tmp_path / "new").write_text("hidden")
    (tmp_path / "new").replace(credentials)
    (tmp_path / "project/go").touch()
    model.replies(call("job", id=1, wait=60))
    run.daemon.prompt()
    assert "hidden" not in model.last.results[-1]
    assert "Visible" in model.last.results[-1]
    assert "Exit code 0" in model.last.results[-1]


def test_it_is_tried_again_and_once_it_has_worked_never_skipped(start, marline, tmp_path):
    real, broken = (bwrap := tmp_path / "bin/bwrap").resolve(), tmp_path / "broken"
    bwrap.unlink()
    fail = "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1"
    bwrap.write_text(f'#!/bin/sh\nif [ -e {broken} ]; then {fail}; fi\nexec {real} "$@"')
    bwrap.chmod(0o755)
    broken.touch()
    assert "/etc/apparmor.d/bwrap" in marline("doctor").stdout
    run = start()
    run("touch ../first")
    assert "there is no sandbox" in run.daemon.notices()
    broken.unlink()
    run("touch ../second")
    broken.touch()
    for keeper in children_of(run.daemon.process.pid):
        if b"keeper_process" in Path(f"/proc/{keeper}/cmdline").read_bytes():
            os.killpg(keeper, signal.SIGKILL)
            until(lambda pid=keeper: not is_running(pid))
    assert "Not run" in run("touch ../third")
    broken.unlink()
    assert run("touch fourth") == "[Exit code 0]"
    assert [n for n in ("first", "second", "third") if (tmp_path / n).exists()] == ["first"]


def test_a_command_is_started_again_if_a_hidden_socket_vanishes(start, tmp_path, workspace):
    real = (bwrap := tmp_path / "bin/bwrap").resolve()
    bwrap.unlink()
    bwrap.write_text(f'#!/bin/sh\ncase "$*" in *script) rm -f {tmp_path}/s; esac\nexec {real} "$@"')
    bwrap.chmod(0o755)
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(f"{tmp_path}/s")
        assert start()("echo once >> log") == "[Exit code 0]"
    assert (workspace / "log").read_text() == "once\n"


@pytest.mark.parametrize("cache", [".cache/pre-commit", ".npm/_cacache", ".cargo/registry"])
def test_the_user_s_caches_are_warm_and_cannot_be_poisoned(start, tmp_path, cache):
    (folder := tmp_path / cache).mkdir(parents=True)
    for name in ("kept", "removed", "index"):
        (folder / name).write_text("warm\n")
    run = start()
    assert run(f"cd ~/{cache}; cat kept; echo bad | tee kept new index; rm removed").startswith(
        "warm"
    )
    assert {file.name: file.read_text() for file in folder.iterdir()} == dict.fromkeys(
        ("kept", "removed", "index"), "warm\n"
    )
    (other := tmp_path / "other").mkdir()
    assert start(other)(f"cat ~/{cache}/*") == "warm\n" * 3 + "[Exit code 0]"
    run.daemon.call("session/close", sessionId=run.daemon.session)
    (folder / "index").write_text("newer\n")
    seen = start()(f"cat ~/{cache}/new ~/{cache}/index")
    assert seen == "bad\nnewer\n[Exit code 0]"


def test_a_warm_cache_still_hides_its_credentials(start, env, tmp_path):
    env["MARLINE_HOME"] = str(tmp_path / ".cache/marline")
    (tmp_path / ".cache/huggingface").mkdir(parents=True)
    (tmp_path / ".cache/huggingface/token").write_text("hidden")
    run = start()
    said = run(
        """cd $XDG_CACHE_HOME; pwd; touch huggingface/new; mv huggingface x
        grep -ra -e hidden -e SQLite ."""
    )
    assert said.startswith(f"{tmp_path}/.cache\n")
    assert "hidden" not in said
    assert "SQLite" not in said
    assert os.listdir(tmp_path / ".cache/huggingface") == ["token"]
    (tmp_path / ".cache/huggingface/token").unlink()
    assert "hidden" not in run("cat ~/.cache/huggingface/token ~/.cache/late")
    (tmp_path / ".cache/late").write_text("Arrived.")
    assert run("cat ~/.cache/late").startswith("Arrived.")
