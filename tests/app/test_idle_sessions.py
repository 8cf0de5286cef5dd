"""An idle session holds no descriptor, and is still its process's alone."""

import os

import anyio
import pytest

from marline.app.opening import Client, Opening
from marline.store.ownership import is_owned
from marline.workspace.execution.sandbox.sandbox import Sandbox
from tests.support.engine import open_chat
from tests.support.model_server import write
from tests.support.programs import until
from tests.support.rpc import Refused


def test_idle_sessions_take_no_descriptors_and_still_work(plugin, model, workspace):
    daemon, sessions = plugin(lsp=False), []

    def descriptors():
        return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))

    def work(count):
        for _ in range(count):
            sessions.append(daemon.new_session()["sessionId"]), daemon.set_mode("auto")
            model.replies(write(f"f{len(sessions)}", "x\n"))
            daemon.prompt()

    work(5)
    few = descriptors()
    work(30)
    until(lambda: descriptors() <= few + 5)
    daemon.session = sessions[0]
    assert len(daemon.ask("review/list")["hunks"]) == 1
    assert "Removed: f1" in daemon.say("/undo") and not (workspace / "f1").exists()


def test_each_session_has_one_owner_also_after_a_kill(spawn, home):
    first, second, third = spawn(), spawn(opening=False), spawn(opening=False)
    closed, a, b = (first.new_session()["sessionId"] for _ in range(3))
    first.call("session/close", sessionId=closed)
    second.load(closed)
    for session in (a, b):
        assert is_owned(home / "locks" / session)  # This is how a released marline asks.
        with pytest.raises(Refused, match="another marline"):
            second.load(session)
    first.kill()
    second.load(a), third.load(b)
    for daemon, session in ((second, b), (third, a), (third, closed)):
        with pytest.raises(Refused, match="another marline"):
            daemon.load(session)


def test_a_sandbox_that_is_slow_to_end_keeps_no_session_from_the_next_process(
    env, home, workspace, monkeypatch
):
    locks, seen = [], []

    def close(_):
        seen.append(until(lambda: not any(map(is_owned, locks))))

    async def open_two():
        async with open_chat(workspace) as chat:
            await chat.app.open(Opening(cwd=workspace), lambda _: Client(chat.emit, None))
            locks.extend(home / "locks" / name for name in chat.app.sessions)
            assert all(map(is_owned, locks))

    monkeypatch.setattr(Sandbox, "close", close)
    anyio.run(open_two)
    assert seen == [True, True]
