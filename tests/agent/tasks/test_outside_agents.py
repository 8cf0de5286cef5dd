import json

import pytest

from tests.support.daemon import choose
from tests.support.git import commit
from tests.support.model_server import ModelServer, edit, say, shell
from tests.support.programs import MARLINE, is_running, pid_in, until
from tests.support.tasks import copies_in, ended, manage, task

REFUSAL = '{"jsonrpc": "2.0", "id": 1, "error": {"code": -32000, "message": "No key"}}'


@pytest.fixture
def define(home):
    def define(command, folder=home / "agents"):
        folder.mkdir(parents=True, exist_ok=True)
        words = json.dumps(list(map(str, command)))
        (folder / "other.md").write_text(f"---\nacp_command: {words}\n---\nBe careful.")

    return define


@pytest.fixture
def other_model(define, tmp_path):
    """The model of a second marline, which has its own home and its own key."""
    server = ModelServer()
    own = f"MARLINE_HOME={tmp_path}/other", f"OPENAI_BASE_URL={server.url}", "MARLINE_SANDBOX=off"
    key = 'OPENAI_API_KEY="own-key${OPENAI_API_KEY:+-and-marlines}" exec "$@"'
    define(["sh", "-c", key, "sh", "env", *own, MARLINE, "acp"])
    yield server
    server.close()


@pytest.mark.parametrize("has_sandbox", [False, True])
def test_another_marline_works_in_a_copy_and_is_reviewed_and_undone(
    request, other_model, plugin, cast, workspace, has_sandbox
):
    if has_sandbox:
        request.getfixturevalue("bubblewrap")
    commit(workspace, {"a": "old\n"})
    daemon = plugin(tasks=True)
    daemon.set_mode("ask")
    other_model.replies(edit("a", "old", "new"), shell("git log --format=%s > b; chmod -x b"))
    other_model.replies(say("I changed a."))
    cast.parent.append(task(agent="other"))
    daemon.prompt()
    assert "I changed a." in cast.last().results[0] and "Be careful." in other_model.last.text
    assert (f"Working folder: {workspace} " in other_model.last.text) == has_sandbox
    assert other_model.last.headers["authorization"] == "Bearer own-key"
    asked = [question["toolCall"]["title"] for question in daemon.questions]
    assert asked == ["[Job] git log --format=%s > b; chmod -x b", "[Job] Merge task 1"]
    assert (workspace / "b").read_text() == "Save\n" and ended(daemon)["steps"] == 2
    assert {hunk["newText"] for hunk in daemon.ask("review/list")["hunks"]} == {"new\n", "Save\n"}
    daemon.close()
    again = plugin(daemon.session)
    assert "[Job] Edit a" in [shown["title"] for shown in again.calls()]
    again.prompt("/undo")
    assert (workspace / "a").read_text() == "old\n" and not (workspace / "b").exists()


def test_the_gate_refuses_for_it_and_a_message_continues_it(
    configure, other_model, plugin, cast, workspace
):
    configure('[permissions]\ndeny = ["edit(a)"]')
    commit(workspace, {"a": "old\n"})
    daemon = plugin()
    daemon.serves["session/request_permission"] = choose("reject_once")
    other_model.replies(edit("a", "old", "new"), shell("make"), say("I could not."))
    cast.parent += task(agent="other"), manage("message", text="Why not?"), manage("wait")
    daemon.prompt()
    first_run = next(r for r in other_model.requests if len(r.results) == 2)
    assert all("rejected" in result for result in first_run.results) and len(daemon.questions) == 1
    assert "Refused steps:\n- Edit a: Not allowed: the user's rule denies" in cast.last().text
    assert "I could not." in other_model.last.text and "Why not?" in other_model.last.text


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("echo Not signed in >&2; exit 3", "exited with status 3 before it had answered. Not sign"),
        ("sleep 100 & wait", "sent no message for 8 s"),
        ("yes garbage", "prints something other than ACP"),
        (f"echo Banner; read _; echo '{REFUSAL}'; cat", "gave an error: No key"),
    ],
)
def test_a_program_that_fails_is_reported_and_leaves_nothing(
    configure, define, plugin, cast, tmp_path, home, script, why
):
    # The limit holds for the parent's model too, which a busy machine can delay.
    configure("[limits]\nsilence_seconds = 8" if "no message" in why else "")
    define(["sh", "-c", f"sleep 100 & echo $! > {tmp_path}/pid; {script}"])
    daemon = plugin(lsp=False)
    cast.parent.append(task(agent="other"))
    daemon.prompt()
    assert why in cast.last().results[0]
    pid = pid_in(tmp_path / "pid")
    daemon.close()
    assert until(lambda: not is_running(pid)) and not copies_in(home)


def test_it_ends_when_marline_is_killed(define, plugin, cast, tmp_path):
    define(["sh", "-c", f"sleep 100 & echo $! > {tmp_path}/pid; wait"])
    daemon = plugin(lsp=False)
    cast.parent.append(task(agent="other", background=True))
    daemon.prompt()
    pid = pid_in(tmp_path / "pid")
    daemon.process.kill()
    assert until(lambda: not is_running(pid))


@pytest.mark.parametrize(
    ("folder", "is_trusted", "told"),
    [
        (".marline/agents", False, "There is no agent 'other'"),
        (".claude/agents", True, "There is no agent 'other'"),
        (".marline/agents", True, "there is no program missing-agent"),
    ],
)
def test_only_a_trusted_project_can_name_a_program(
    define, marline, cast, workspace, folder, is_trusted, told
):
    define(["missing-agent"], workspace / folder)
    if is_trusted:
        marline("trust")
    cast.parent.append(task(agent="other"))
    done = marline("run", "Go.")
    assert told in cast.last().results[0]
    assert ("names a program" in done.stderr) == told.startswith("There is no agent")
