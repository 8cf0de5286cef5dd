import json
import threading

import pytest

from marline import Agent
from tests.support.daemon import choose
from tests.support.model_server import Hold, read, say, shell, write
from tests.support.programs import PATIENCE, is_running, pid_in, until
from tests.support.tasks import ended, manage, task, tasks_of


@pytest.fixture
def daemon(plugin):
    return plugin(tasks=True, lsp=False)


@pytest.fixture
def hold(daemon, cast):
    """A task that has made one step, and now waits for its model."""
    cast.parent.append(task(background=True))
    cast.child += write("a", "one\n"), [hold := Hold(), *say("Found the needle.")]
    daemon.prompt()
    assert hold.reached.wait(PATIENCE)
    return hold


def test_the_user_chats_on_and_the_report_comes_once_with_the_next_prompt(daemon, cast, hold):
    assert daemon.say("Something else") == "Done."
    [running] = tasks_of(daemon)
    assert (running["state"], running["steps"], running["activity"]) == ("running", 1, "Write a")
    hold.released.set()
    assert ended(daemon)["state"] == "finished"
    until(lambda: "Task 1 (Job) has finished." in daemon.text())
    assert "needle" not in cast.last().text
    daemon.prompt("Well?")
    assert "Found the needle." in cast.last().messages[-1]["content"]
    daemon.prompt("And again")
    assert cast.last().text.count("Found the needle.") == 1


def test_a_report_that_is_due_outlasts_a_restart_and_an_undo(daemon, plugin, cast, hold):
    hold.released.set()
    ended(daemon)
    daemon.close()
    again = plugin(daemon.session, tasks=True, lsp=False)
    assert ended(again)["state"] == "finished" and "Task 1 (Job) has finished." in again.text()
    for prompt in ("Well?", "/undo", "Once more", "And again"):
        again.prompt(prompt)
        assert cast.last().text.count("Found the needle.") == 1


def test_the_parent_waits_and_gets_the_report_in_the_next_round(daemon, cast, hold):
    cast.parent += manage("wait"), manage("wait")
    turn = daemon.begin("Wait for it")
    until(lambda: daemon.calls()[-1].get("title") == "Wait for task 1")
    hold.released.set()
    daemon.result(turn)
    first, second = cast.last().results[-2:]
    assert "Found the needle." in first and "You have its report already." in second


def test_a_message_from_the_user_ends_a_wait(daemon, cast, hold):
    cast.parent.append(manage("wait"))
    turn = daemon.begin("Wait for it")
    until(lambda: daemon.calls()[-1].get("status") == "in_progress")
    prompt = [{"type": "text", "text": "Never mind"}]
    daemon.call("_session/steering", sessionId=daemon.session, prompt=prompt)
    daemon.result(turn)
    assert "still running" in cast.last().results[-1] and tasks_of(daemon)[0]["state"] == "running"


def test_a_message_steers_a_running_task_and_continues_one_that_has_ended(daemon, cast, hold):
    cast.parent.append(manage("message", text="Look in b too."))
    daemon.prompt()
    hold.released.set()
    ended(daemon)
    assert cast.last(of_child=True).prompts == ["Work.", "Look in b too."]
    cast.parent += manage("message", text="Now c."), manage("wait")
    cast.child.append(say("Second report."))
    daemon.prompt()
    assert cast.last(of_child=True).prompts == ["Work.", "Look in b too.", "Now c."]
    assert cast.last().text.count("Second report.") == 1


@pytest.mark.parametrize("how", ["tool", "command", "request", "cancel", "close", "undo"])
def test_stopping_a_task_ends_its_command(daemon, cast, workspace, how):
    cast.parent.append(task(background=True))
    cast.child.append(shell("echo $$ > pid; sleep 100"))
    daemon.prompt()
    pid = pid_in(workspace / "pid")
    if how == "tool":
        cast.parent.append(manage("stop"))
    {
        "tool": daemon.prompt,
        "command": lambda: daemon.prompt("/tasks stop 1"),
        "request": lambda: daemon.ask("tasks/stop", number=1),
        "cancel": daemon.cancel,
        "close": lambda: daemon.call("session/close", sessionId=daemon.session),
        "undo": lambda: daemon.prompt("/undo"),
    }[how]()
    until(lambda: "Task 1 (Job) was stopped." in daemon.text() and not is_running(pid))
    assert [each["state"] for each in tasks_of(daemon)] == ([] if how == "undo" else ["stopped"])


def test_undoing_a_later_turn_leaves_a_task_whole(daemon, plugin, cast, hold):
    daemon.prompt("Something else")
    hold.released.set()
    ended(daemon)
    daemon.prompt("/undo")
    assert "nothing to redo" not in daemon.say("/redo")
    daemon.prompt("/undo")
    daemon.close()
    plugin(daemon.session, lsp=False).prompt("Well?")
    assert cast.last().text.count("Found the needle.") == 1


@pytest.mark.parametrize("capabilities", [{}, {"subagents": {}}])
def test_a_question_names_its_task_even_when_no_turn_runs(spawn, cast, workspace, capabilities):
    daemon = spawn(_meta={"marline": {"tasks": True}}, **capabilities)
    cast.parent.append(task(background=True))
    cast.child.append([hold := Hold(), *write("a", "x")])
    daemon.prompt()
    hold.released.set()
    ended(daemon)
    assert "Task 1 (Job) asks." in str(daemon.questions[0]) and (workspace / "a").exists()
    assert "asking" in [params["tasks"][0]["state"] for params in daemon.received("_marline/tasks")]


def test_a_task_whose_question_waits_behind_another_shows_as_asking(daemon, cast, workspace):
    daemon.set_mode("ask")
    may_answer = threading.Event()
    daemon.serves["session/request_permission"] = lambda params: (
        may_answer.wait(PATIENCE) and choose("allow_once")(params)
    )
    cast.parent.append(task(background=True) + task("More.", background=True))
    cast.model.script = lambda request, others=cast.model.script: (
        write(request.prompts[0], "x")
        if request.is_subagent and not request.results
        else others(request)
    )
    daemon.begin()
    until(lambda: [each["state"] for each in tasks_of(daemon)] == ["asking", "asking"])
    may_answer.set()
    assert [ended(daemon, number)["state"] for number in (1, 2)] == ["finished", "finished"]
    assert len(daemon.questions) == 2


def test_after_a_kill_it_is_interrupted_and_can_be_continued(daemon, plugin, cast, hold):
    daemon.process.kill()
    daemon.process.wait()
    again = plugin(daemon.session, tasks=True, lsp=False)
    assert ended(again)["state"] == "interrupted" and "was interrupted" in again.text()
    assert "Task 1 is running." in again.say("/tasks continue 1")
    until(lambda: tasks_of(again)[0]["state"] == "finished")
    assert "Write a" in again.say("/tasks 1") and cast.last(of_child=True).prompts[-1] == "Go on."
    again.prompt()
    assert [cast.last().text.count(f"Task 1 (Job) {how}") for how in ("was int", "has fin")] == [
        1,
        1,
    ]


def test_the_cost_limit_and_the_breaker_hold(configure, plugin, cast, workspace):
    prices = '[models."openai/scripted"]\nprices = { input = 1, output = 1 }\n'
    configure(prices)
    (workspace / "a").write_text("same")
    daemon = plugin(tasks=True, lsp=False)
    cast.parent += task(background=True), manage("wait")
    cast.child += [lambda _: read("a")] * 9
    daemon.prompt()
    assert "kept repeating" in cast.last().text and ended(daemon)["state"] == "failed"
    configure(f"max_cost_usd = {1.5 * ended(daemon)['costUsd'] / 5}\n{prices}")
    daemon.prompt("/tasks continue 1")
    until(lambda: "max_cost_usd" in daemon.text())


def test_bad_requests_get_a_reason(configure, plugin, cast):
    configure("[limits]\nsubagents_at_once = 1")
    daemon = plugin(lsp=False)
    cast.child += task(isolated=True), [hold := Hold()]
    cast.parent += task(background=True), task(background=True), manage("wait", 7)
    cast.parent += manage("merge"), manage("message")
    daemon.prompt()
    assert hold.reached.wait(PATIENCE) and "Only the main agent" in cast.last(True).results[0]
    reasons = ("running already", "no task 7. The tasks are: 1.", "is running", "needs a text")
    assert all(why in told for why, told in zip(reasons, cast.last().results[1:], strict=True))
    assert "no task 9" in daemon.say("/tasks 9") and "stop N" in daemon.say("/tasks what")
    assert "Say what the task is" in daemon.say("/background")


def test_marline_run_waits_and_answers_with_the_report(marline, cast):
    cast.parent += task(background=True), say("Started."), say("All done.")
    cast.child += shell("sleep 0.3"), say("Found the needle.")
    done = marline("run", "--json", "--mode", "auto", "Go.")
    assert json.loads(done.stdout.splitlines()[-1])["text"] == "All done." and done.returncode == 0
    assert cast.last().text.count("Found the needle.") == 1


@pytest.mark.anyio
async def test_the_library_waits_for_an_isolated_task(env, cast, workspace, home):
    cast.parent += task(background=True, isolated=True), say("Started."), say("All done.")
    cast.child.append(write("a", "new\n"))
    answer = await Agent("openai/scripted", workspace=workspace, mode="edit").prompt("Go.")
    assert answer == "All done." and (workspace / "a").read_text() == "new\n"
    assert not list(home.glob("copies/*"))
