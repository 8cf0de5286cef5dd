"""A user who types, cancels, undoes and kills at random while tasks run, some of them in copies."""

import random
import re
import signal
import threading
import time
from collections import Counter

from tests.support.daemon import choose
from tests.support.git import commit, git
from tests.support.model_server import call, edit, refuse, say, shell, write
from tests.support.programs import PATIENCE, until
from tests.support.tasks import manage, task, tasks_of

from . import invariants

STEPS = 5
_SHARED = "shared.txt"
_ENDINGS = "has finished|was stopped|did not finish|was interrupted"


class TaskSimulation:
    def __init__(self, seed, server, plugin, home, workspace):
        self.counts = Counter(seeds=1)
        self._seed, self._server, self._plugin = seed, server, plugin
        self._home, self._workspace = home, workspace
        self._chance = random.Random(seed)
        self._typing = threading.Lock()
        self._typed, self._undo_reports = [], ""
        self._daemon, self._is_ending = None, False
        server.script = self._answer
        (home / "config.toml").write_text("memory = false\n[limits]\nretries = 0\n")
        self._text = "".join(f"line {number}\n" for number in range(12))
        commit(workspace, {_SHARED: self._text, ".gitignore": "deps/\n", "deps/lib": "lib\n"})

    def run(self):
        self._start()
        for number in range(STEPS):
            self._step(number)
        self._is_ending = True
        self._settle()
        self._check()

    def _start(self):
        with self._typing:
            self._daemon = daemon = self._plugin(self._daemon and self._daemon.session, tasks=True)
            daemon.serves["session/request_permission"] = self._permit
            daemon.set_mode(self._chance.choice(["auto", "edit", "ask"]))
            daemon.editor.open(_SHARED, self._text)
            daemon.editor.before_edit = lambda: self._chance.random() < 0.3 and self._type()

    def _step(self, number):
        upset = self._chance.choices([None, "cancel", "undo", "kill"], [5, 2, 2, 1])[0]
        self.counts[f"upset: {upset}"] += 1
        turn = self._daemon.begin(f"P{number}.")
        for _ in range(self._chance.randrange(1, 8)):
            time.sleep(self._chance.expovariate(20))
            self._type()
        if upset == "kill":
            self._daemon.process.kill()
            assert self._daemon.close() == -signal.SIGKILL
            invariants.no_process_is_left(self._workspace.parent, is_running=False)
            self._text = self._daemon.editor[_SHARED]
            return self._start()
        if upset == "cancel":
            self._daemon.cancel()
        turn.result(PATIENCE)
        if upset == "undo":
            self._undo_reports += self._daemon.say("/undo")

    def _type(self):
        editor = self._daemon.editor
        with editor._lock:
            lines = editor[_SHARED].splitlines(keepends=True)
            self._typed.append(line := f"user {len(self._typed)}\n")
            lines.insert(self._chance.randrange(len(lines) + 1), line)
            editor.type(_SHARED, "".join(lines))

    def _permit(self, params):
        is_rejected = random.Random(f"{self._seed} {params['toolCall']['title']}").random() < 0.15
        return choose("reject_once" if is_rejected else "allow_once")(params)

    def _answer(self, request):
        name, rounds = request.prompts[0 if request.is_subagent else -1], len(request.messages)
        chance = random.Random(f"{self._seed} {name} {rounds}")
        if request.is_subagent:
            return self._work(name, rounds, chance)
        if self._is_ending or request.messages[-1]["role"] == "tool":
            return say("Done.")
        label, other = f"T{name[1]}", chance.randint(1, 2)
        weighted = [
            (5, task(label, label, background=True, isolated=True)),
            (2, task(label, label, background=True)),
            (2, task(label, label, isolated=True)),
            (1.5, manage("message", other, text="More.")),
            *((0.7, manage(action, other)) for action in ("wait", "stop", "merge")),
        ]
        weights, calls = zip(*weighted, strict=True)
        return chance.choices(calls, weights)[0]

    def _work(self, name, rounds, chance):
        if rounds == 2:
            return write(f"{name}.txt", f"by {name}\n")
        line = f"line {chance.randrange(12)}"
        weighted = [
            (3, edit(_SHARED, f"{line}\n", f"{line}\nagent {name}.{rounds}\n")),
            (1, shell(f"sleep 0.{chance.randrange(3)}; cat deps/lib > {name}.{rounds}.txt")),
            (0.5, call("shell", command="sleep 601", background=True)),
            (0.4, refuse(500, "Scripted failure")),
            (3, say(f"The report of {name}.")),
        ]
        weights, replies = zip(*weighted, strict=True)
        return chance.choices(replies, weights)[0]

    def _settle(self):
        daemon = self._daemon
        until(lambda: not {"running", "asking"} & {each["state"] for each in tasks_of(daemon)})
        self._tasks = tasks_of(daemon)
        for each in (each for each in self._tasks if each["isUnmerged"]):
            assert "discarded" in daemon.say(f"/tasks discard {each['number']}")
        daemon.prompt("The end.")
        assert daemon.close() == 0

    def _check(self):
        log, told = invariants.Log(self._home), self._server.last.text
        log.read()
        runs = Counter(str(run["number"]) for run in _runs_not_undone(log))
        reports = Counter(re.findall(rf"Task (\d+) \(T\d\) (?:{_ENDINGS})", told))
        assert reports == runs, "a report is lost, or doubled"
        lines = self._daemon.editor[_SHARED].splitlines(keepends=True)
        assert [line for line in self._typed if lines.count(line) != 1] == [], "lost typing"
        written = {e["id"] for e in log.of_type("tool_result") if not e.get("is_error")}
        for each in self._tasks:
            name = f"{each['description']}.txt"
            calls = (part for reply in log.of_type("reply") for part in reply["parts"])
            has_written = any(c.get("id") in written and name in c["arguments"] for c in calls)
            is_there = (self._workspace / name).exists()
            is_undone = name in self._undo_reports
            assert is_there or is_undone or each["isUnmerged"] or not has_written, "work is lost"
        invariants.nothing_is_left_open(log)
        invariants.no_process_is_left(self._workspace.parent, is_running=False)
        assert not list(self._home.glob("copies/*")), "a copy is left"
        assert not list(self._workspace.rglob(".marline*")), "a temporary file is left"
        assert not git(self._workspace, "diff", "--cached")
        states = (end["report"]["state"] for end in log.of_type("delegation_end"))
        self.counts.update([*states, *(["typed lines"] * len(self._typed))])
        self.counts["runs in a copy"] += sum("is_isolated" in r for r in log.of_type("delegation"))
        self.counts["merges undone"] += self._undo_reports.count("merged from Task")
        self.counts["conflicts"] += told.count("could not be merged")


def _runs_not_undone(log):
    by_turn = {}
    for agent, entry in log.entries:
        if entry["type"] == "user" and agent is None:
            by_turn[entry["id"]] = runs = []
        elif entry["type"] == "delegation":
            runs.append(entry)
        elif entry["type"] == "rewind":
            by_turn = dict(list(by_turn.items())[: list(by_turn).index(entry["prompt_id"])])
    return [run for runs in by_turn.values() for run in runs]
