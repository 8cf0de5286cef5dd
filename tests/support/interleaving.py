"""A user types while the agent edits, at every moment that allows it. Nothing typed may be lost.

The daemon is the real one, with the language server on its pipe. One file is open in the editor,
and another is saved on disk. Each word is unique, and the agent removes only words of its own.
"""

import itertools
import random
import re
from collections import Counter

from .daemon import choose
from .model_server import edit, read, say, shell, write

FILES = ("open", "closed")


class Interleaving:
    def __init__(self, daemon, model, seed):
        self.counts = Counter()
        self._daemon, self._editor, self._random = daemon, daemon.editor, random.Random(seed)
        self._numbers = itertools.count()
        self._typed = {name: set() for name in FILES}
        self._known = {}  # each file's lines, as the model believes them to be
        self._removed = set()  # by hunks that the user kept
        self._pending = None
        self._calls_left = 0
        for name in FILES:
            lines = (self._random.choice(["", "}", self._word("a")]) for _ in range(12))
            (daemon.workspace / name).write_text("".join(f"{line}\n" for line in lines))
        self._editor.open("open")
        self._editor.before_edit = lambda: self._calls_left and self._maybe_type(0.25, ["open"])
        daemon.serves["session/request_permission"] = self._answer
        daemon.set_mode("ask")
        model.script = self._reply

    def run(self, edits):
        while self.counts["agent edits"] < edits:
            self._known, self._pending, self._calls_left = {}, None, self._random.randint(2, 9)
            doubled = self._doubled()
            assert self._daemon.prompt() in ("end_turn", "max_turn_requests")
            self.counts["doubled"] += len(self._doubled() - doubled)
            self._calls_left = 0
            self._check()
            self._maybe_type(0.5)
            self._random.choice(
                [self._review, self._undo_and_redo, self._undo_and_redo, self._undo]
            )()
            self._check()
        return self.counts

    def _word(self, who):
        return f"{who}{next(self._numbers)}x"

    def _text(self, name):
        return self._editor[name] if name == "open" else (self._daemon.workspace / name).read_text()

    def _doubled(self):
        words = Counter(re.findall(r"u\d+x", "".join(map(self._text, FILES))))
        return {word for word, count in words.items() if count > 1}

    def _check(self):
        for name, typed in self._typed.items():
            assert not typed - set(re.findall(r"u\d+x", self._text(name))), name

    def _maybe_type(self, chance, names=FILES):
        while self._random.random() < chance:
            name, word = self._random.choice(names), self._word("u")
            lines = self._text(name).split("\n")[:-1] or [""]
            at, how = self._random.randrange(len(lines)), self._random.random()
            if how < 0.15 or len(lines) > 30:
                self._typed[name] -= set(lines.pop(at).split())
            else:
                self._typed[name].add(word)
                ways = [
                    [word, lines[at]],
                    [lines[at], word],
                    [f"{lines[at]} {word}"],
                    [f"{word} {lines[at]}"],
                ]
                lines[at : at + 1] = self._random.choice(ways)
            text = "".join(f"{line}\n" for line in lines)
            self._editor.type(name, text) if name == "open" else (
                self._daemon.workspace / name
            ).write_text(text)
            self.counts["user edits"] += 1

    def _answer(self, params):
        self._maybe_type(0.3)
        return choose("allow_once")(params)

    def _reply(self, request):
        if self._pending:
            self._learn(request.results[-1].partition("\n\n<note>")[0])
        self._maybe_type(0.4)
        self._calls_left -= 1
        name = self._random.choice(FILES)
        if self._calls_left <= 0:
            return say("Done.")
        if name not in self._known:
            self._pending = name, None
            return read(name)
        if self._random.random() < 0.05:
            return shell(f"echo {self._word('a')} >> closed")
        return self._change(name, self._known[name])

    def _change(self, name, lines):
        at = self._random.randrange(len(lines) + 1)
        old = lines[at : at + self._random.randint(1, 3)]
        kept = [line for line in old if "u" in line or self._random.random() < 0.5]
        new = [re.sub(r"a\d+x", lambda _: self._word("a"), line, count=1) for line in kept]
        new.insert(self._random.randint(0, len(new)), self._random.choice(["}", self._word("a")]))
        changed = lines[:at] + new + lines[at + len(old) :]
        self._pending = name, changed
        self.counts["agent edits"] += 1
        whole, part = ("".join(f"{line}\n" for line in some) for some in (lines, old))
        if old and whole.count(part) == 1 and self._random.random() < 0.6:
            return edit(name, part, "".join(f"{line}\n" for line in new))
        return write(name, "".join(f"{line}\n" for line in changed))

    def _learn(self, result):
        (name, lines), self._pending = self._pending, None
        if lines is None:
            self._known[name] = re.findall(r"(?m)^\d+\t(.*)$", result)
        elif result.startswith(("Edited", "Replaced")):
            self._known[name] = lines
            self.counts["merged" if "were kept" in result else "plain"] += 1
        else:
            del self._known[name]
            self.counts["refused"] += 1

    def _review(self):
        hunks = self._daemon.ask("review/list")["hunks"]
        for hunk in self._random.sample(hunks, min(len(hunks), 3)):
            if hunk["id"] in [each["id"] for each in self._daemon.ask("review/list")["hunks"]]:
                verdict = self._random.choice(["keep", "reject"])
                self._daemon.ask("review/resolve", verdict=verdict, hunkId=hunk["id"])
                self.counts[verdict] += 1
                self._allow_for_moves(hunk, verdict)

    def _allow_for_moves(self, hunk, verdict):
        """A diff may show a changed line as one hunk that removes it and another that adds it.

        A user who rejects the second, and keeps the first or leaves it open, has removed the line.
        """
        self._removed |= set(hunk["oldText"].split() if verdict == "keep" else ())
        still_open = self._daemon.ask("review/list")["hunks"]
        removed = self._removed | {word for each in still_open for word in each["oldText"].split()}
        typed = self._typed[hunk["uri"].rpartition("/")[2]]
        if verdict == "reject" and (moved := typed & removed & set(hunk["newText"].split())):
            gone = moved - set(self._text(hunk["uri"].rpartition("/")[2]).split())
            typed -= gone
            self.counts["removed by verdicts"] += len(gone)

    def _undo(self):
        self._daemon.ask("rewind")
        self.counts["undone"] += 1

    def _undo_and_redo(self):
        before = list(map(self._text, FILES))
        self._undo()
        self._check()
        self._daemon.ask("redo")
        assert list(map(self._text, FILES)) == before
        self.counts["redone"] += 1
