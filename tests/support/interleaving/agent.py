"""The scripted model of an interleaving."""

import os
import re
import threading

from tests.support.model_server import call, edit, read, say, shell, write

from .project import FILES, joined

COMMIT = "git add -A && git commit -q --allow-empty -m Work"
# Each of these git commands takes the work out of the files, and the next one brings it back.
DETOURS = {
    "stash": ("git add -A && git stash -q", "git stash pop -q"),
    "checkout": (f"{COMMIT} && git checkout -q feature", "git checkout -q main"),
}


class Agent:
    """Reads, edits, moves and runs commands at random. The user acts before each of its calls."""

    def __init__(self, project, user, random, counts):
        self.written = set()  # The agent has tried to write these words in this turn.
        self.pulled = set()
        self._project, self._user, self._random, self._counts = project, user, random, counts
        self._known = {}  # Each file has these lines, as far as the agent knows.
        self._learn = self._only = None
        self._calls_left = 0
        os.mkfifo(project.folder / ".git/pause")

    def begin_turn(self, only=None):
        """With `only`, the turn runs just that command."""
        self.written, self._known, self._learn, self._only = set(), {}, None, only
        self._calls_left = 2 if only else self._random.randint(2, 9)

    def reply(self, request):
        if learn := self._learn:
            self._learn = None
            learn(request.results[-1].partition("\n\n<note>")[0])
        self._user.maybe_type(0.4)
        self._user.maybe_save()
        self._calls_left -= 1
        name, chance = self._project.path(self._random.choice(FILES)).name, self._random.random()
        if self._calls_left <= 0:
            return say("Done.")
        if self._only:
            return self._run(self._only)
        if name not in self._known:
            self._learn = lambda result: self._note_read(name, result)
            return read(name)
        if chance < 0.06:
            return self._append(name)
        if chance < 0.08:
            self._counts["moves"] += 1
            new = f"{name.partition('-')[0]}-{self._project.word('n')}"
            return call("move_file", source=name, destination=new)
        if chance < 0.09:
            self._counts["commits"] += 1
            return self._run(COMMIT)
        if chance < 0.1:
            self._counts["pulls"] += 1
            self.pulled.add(self._project.push_as_teammate())
            return self._run(f"{COMMIT} && git pull -q --no-rebase --no-edit ../teammate main")
        return self._change(name, self._known[name])

    def _word(self):
        self.written.add(word := self._project.word("a"))
        return word

    def _run(self, command):
        """Run a command, which must succeed, and must find the agent's edits on disk."""
        expected = self._project.words("a")

        def check(result):
            assert "succeeded" in result, result
            seen = (self._project.folder / ".git/seen").read_text()
            assert not [word for word in expected if word not in seen], "edits were not saved"

        self._learn = check
        return shell(f"cat open* closed* > .git/seen && {command} && echo succeeded")

    def _append(self, name):
        """Append to a file by a command, which goes on while the user types and saves."""

        def meanwhile():
            with open(self._project.folder / ".git/pause", "w"):
                self._project.wait_for_daemon()
                refused = self._project.refused_saves  # marline cannot merge before the end.
                self._user.maybe_type(0.5, ["open"])
                self._user.maybe_save()
                self._project.refused_saves = refused

        threading.Thread(target=meanwhile, daemon=True).start()
        self._counts["commands"] += 1
        steps = [f"echo {self._word()} >> {name}", "cat .git/pause"]
        return self._run(" && ".join(self._random.sample(steps, 2)))

    def _change(self, name, lines):
        at = self._random.randrange(len(lines) + 1)
        old = lines[at : at + self._random.randint(1, 3)]
        kept = [line for line in old if "u" in line or self._random.random() < 0.5]
        new = [re.sub(r"a\d+x", lambda _: self._word(), line, count=1) for line in kept]
        size = self._random.choice([0, 1, 1, 2, 4])
        line = "  ".join(f"'{self._word()}'" for _ in range(size)) or "}"
        new.insert(self._random.randint(0, len(new)), line)
        changed = lines[:at] + new + lines[at + len(old) :]
        self._learn = lambda result: self._note_edit(name, changed, result)
        self._counts["agent edits"] += 1
        if old and joined(lines).count(joined(old)) == 1 and self._random.random() < 0.6:
            return edit(name, joined(old), joined(new))
        return write(name, joined(changed))

    def _note_read(self, name, result):
        """Take the rows without their numbers, and without the notes in brackets."""
        rows = result.split("\n") if result.startswith("1\t") else []
        self._known[name] = [re.sub(r"^\d+\t", "", r) for r in rows if not r.startswith("[")]

    def _note_edit(self, name, lines, result):
        if result.startswith(("Edited", "Replaced")):
            self._known[name] = lines
            self._counts["merged" if "were kept" in result else "plain"] += 1
        else:
            del self._known[name]
            self._counts["refused"] += 1
