"""The long job: five prompts of 30 rounds, which read more than the window holds."""

import ast
import random
import re
from typing import NamedTuple

from tests.support.model_server import say

from .jobs import ALL_PASSED, QUICK_TESTS

_PROMPTS = 5
_PER_PROMPT = 7
_WHOLE_LINES = 600  # A longer file is read in part.
_PART_LINES = 400
_CALLERS = 3
_CALLER_LINES = 150


class Function(NamedTuple):
    path: str
    name: str
    source: str
    anchor: str  # This is a line of its body that is unique in the file.


class LongJob:
    """Each function takes a search, a read of it and its callers, an edit and a test run.

    Every second edit also returns to a random earlier function. If the agent has dropped that
    function from the context by then, the model pays a round to read it again.
    """

    name = "150 rounds"

    def __init__(self, project):
        self._project = project
        self._rng = random.Random(0)
        found = {f.name: f for path in project.sources() for f in _functions(path, project)}
        chosen = self._rng.sample(list(found.values()), _PROMPTS * _PER_PROMPT)
        self._batches = [chosen[n::_PROMPTS] for n in range(_PROMPTS)]
        self._comments = []
        self.prompts = [
            "Review these functions one at a time. Leave your findings as comments, also in the "
            f"earlier ones, and test after each: {', '.join(f.name for f in batch)}."
            for batch in self._batches
        ]

    def script(self, model, agent):
        reviewed = []
        for batch in self._batches:
            for function in batch:
                search = agent.search(rf"\b{function.name}\(")
                callers = self._callers(function)
                yield from model.learn(search, function.path, *callers)
                reads = self._read(agent, function)
                for path, line in callers.items():
                    reads += agent.read(path, max(line - _CALLER_LINES // 2, 1), _CALLER_LINES)
                yield from model.learn(reads, function.source)
                targets = [function]
                if len(reviewed) % 2:
                    targets.append(self._rng.choice(reviewed))
                    if not model.sees(targets[1].source):
                        again = self._read(agent, targets[1])
                        yield from model.learn(again, targets[1].source)
                finding = say(f"`{function.name}` needs a word on what its callers rely on.")
                yield finding + [step for f in targets for step in self._comment(agent, f)]
                yield from model.confirm(agent.run(QUICK_TESTS), ALL_PASSED)
                reviewed.append(function)
            yield agent.run("git diff")
            yield say(f"I reviewed {len(batch)} functions and left comments. The tests pass.")

    def is_done(self):
        are_there = all(text in self._project.text(path) for path, text in self._comments)
        return are_there and self._project.passes(QUICK_TESTS)

    def _callers(self, function):
        """Return the line of the first call in each of the first few other files that have one."""
        callers = {}
        for path in self._project.sources():
            text = self._project.text(path)
            if path != function.path and (found := re.search(rf"\b{function.name}\(", text)):
                callers[path] = text.count("\n", 0, found.start())
        return dict(list(callers.items())[:_CALLERS])

    def _read(self, agent, function):
        text = self._project.text(function.path)
        if text.count("\n") <= _WHOLE_LINES:
            return agent.read(function.path)
        line = text.partition(function.anchor)[0].count("\n")
        return agent.read(function.path, max(line - _PART_LINES // 2, 1), _PART_LINES)

    def _comment(self, agent, function):
        comment = f"# Finding {len(self._comments) + 1}: callers rely on the order of these steps."
        self._comments.append((function.path, comment))
        indent = function.anchor.removesuffix(function.anchor.lstrip())
        return agent.edit(function.path, function.anchor, f"{indent}{comment}\n{function.anchor}")


def _functions(path, project):
    text = project.text(path)
    lines = text.splitlines()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("__"):
            own, anchor = lines[node.lineno - 1 : node.end_lineno], lines[node.body[-1].lineno - 1]
            if 8 <= len(own) <= 100 and text.count(anchor) == 1 and '"""' not in anchor:
                yield Function(path, node.name, "\n".join(own), anchor)
