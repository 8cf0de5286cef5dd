"""A file's lines, marked with the hunks that added or removed them.

Removed lines stay in their place, hidden. Hunks therefore move with the text around them, can
overlap, and can be kept or rejected in any order. A line that the user changes leaves its hunk, but
one that is only reformatted or moved stays in it.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, field, structs

from marline.domain.messages import new_id
from marline.workspace.text.diffs import paragraph_splices, split_lines
from marline.workspace.text.formatting import blocks, meaning_of, tokens_of
from marline.workspace.text.line_endings import terminated


class MarkedLine(Struct, array_like=True, omit_defaults=True):
    """A line, with the ids of the open hunks that added it and removed it."""

    text: str
    added: str | None = None
    removed: str | None = None


class FileHunk(Struct):
    """An open hunk as it is shown. It covers the current lines from `first` up to `last`.

    Lines count from 0. A change that has no lines to show, such as a move, has a `summary`.
    """

    id: str
    turn: str
    first: int
    last: int
    old_text: str = ""
    new_text: str = ""
    summary: str | None = None


class Followed(NamedTuple):
    """What others have done to the lines that the agent added."""

    is_reformatted: bool  # Some were reformatted, moved or deleted.
    is_overwritten: bool  # Some were replaced with other words.


class HunkedFile(Struct):
    """A file's text with its open hunks. It is stored, so add fields but never change one.

    `turns` and `owners` give each hunk's turn and the id of its review, in the order in which the
    hunks were made. `created_in` is the turn that made the file, until any of it is kept. `reviews`
    has every review that this object has taken hunks from. `undone` gives the rewind that took a
    hunk back: the hunk stays for a redo, until the lines next follow the text.
    """

    lines: list[MarkedLine] = field(default_factory=list)
    turns: dict[str, str] = field(default_factory=dict)
    created_in: str | None = None
    is_deleted: bool = False
    owners: dict[str, str] = field(default_factory=dict)
    reviews: frozenset[str] = frozenset()
    changed_at: float = 0.0
    undone: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(line.text for line in self.lines if not line.removed)

    def copy(self) -> "HunkedFile":
        lines = [MarkedLine(line.text, line.added, line.removed) for line in self.lines]
        return structs.replace(self, lines=lines, turns=dict(self.turns), owners=dict(self.owners))

    def keys_of(self, owner: str, turn: str | None = None) -> list[str]:
        """Return the ids of a review's hunks, or of those from one of its turns."""
        own = (key for key in self.turns if self.owners.get(key, "") == owner)
        return [key for key in own if turn in (None, self.turns[key])]

    def hunks(self, owner: str = "") -> list[FileHunk]:
        """Return a review's visible hunks in order.

        A hunk that a later turn of the same review has wholly replaced is hidden, until the later
        one is rejected.
        """
        own, number = set(self.keys_of(owner)), 0
        covered = self._covered(by=own)
        found: dict[str, FileHunk] = {}
        texts: dict[str, tuple[list[str], list[str]]] = {key: ([], []) for key in own}
        for line in self.lines:
            key = line.removed if line.removed in own else line.added
            if key and key in own and key not in covered:
                hunk = found.setdefault(key, FileHunk(key, self.turns[key], number, number))
                texts[key][key != line.removed].append(line.text)
                if not line.removed:
                    hunk.first = number if hunk.first == hunk.last else hunk.first
                    hunk.last = number + 1
            number += not line.removed
        for key, hunk in found.items():
            hunk.old_text, hunk.new_text = map("".join, texts[key])
        return list(found.values())

    def follow(self, text: str) -> Followed:
        """Update the lines to `text`, as a change by the user or a formatter."""
        if undone := self.undone:
            self.undone = {}
            self.reject(undone)
        had_lines, follower = self._adding(), _Follower(list(self.turns))
        lines, done = list[MarkedLine](), 0
        for start, end, new in self._regions(text):
            lines += self.lines[done:start]
            follower.replace(lines, self.lines[start:end], new, self.lines[end : end + 1])
            done = end
        self.lines = lines + self.lines[done:]
        followed = follower.finish()
        self._close(had_lines - self._adding())
        return followed

    def add(self, text: str, turn: str, owner: str = "") -> None:
        """Update the lines to `text`, as a change by the agent.

        The turn's hunks are computed again, and those that are unchanged keep their ids.
        """
        earlier: dict[tuple[str, str], list[str]] = {}
        for hunk in self.hunks(owner):
            if hunk.turn == turn:
                earlier.setdefault((hunk.old_text, hunk.new_text), []).append(hunk.id)
        replaced = {line.added for line in self.lines if line.removed}
        self.reject([key for key in self.keys_of(owner, turn) if key not in replaced])
        lines, done = list[MarkedLine](), 0
        for start, end, new in self._regions(text):
            gone = [line for line in self.lines[start:end] if not line.removed]
            same = earlier.get(("".join(line.text for line in gone), "".join(new)))
            key = same.pop(0) if same and same[0] not in self.turns else new_id()
            self.turns[key], self.owners[key] = turn, owner
            for line in gone:
                line.removed = key
            lines += self.lines[done:end] + [MarkedLine(text, key) for text in new]
            done = end
        self.lines = lines + self.lines[done:]
        self.reviews |= {owner}

    def keep(self, keys: Collection[str]) -> None:
        had_lines = self._adding()
        self._close(set(keys))
        self._close(had_lines - self._adding())

    def reject(self, keys: Collection[str]) -> None:
        covered = self._covered(by=self.turns)
        for key in [key for key in reversed(self.turns) if key in keys]:
            # A later hunk that covers this one inherits its removed lines, which stay hidden.
            removers = (line.removed for line in self.lines if line.added == key)
            over = next(removers, None) if key in covered else None
            self.lines = [line for line in self.lines if line.added != key]
            for line in self.lines:
                if line.removed == key:
                    line.removed = over
        self._close(set())

    def without(self, keys: Collection[str]) -> "HunkedFile":
        """Return a copy in which these hunks are rejected."""
        (copy := self.copy()).reject(keys)
        return copy

    def on_top_of(self, older: "HunkedFile") -> "HunkedFile":
        """Return these hunks together with those that another review made to the file earlier."""
        both = older.copy()
        both.follow("".join(line.text for line in self.lines if not line.added))
        under, both.lines = iter(both.lines), []
        for line in self.copy().lines:
            while not line.added and (earlier := next(under)).removed:
                both.lines.append(earlier)
            both.lines.append(line if line.added else structs.replace(line, added=earlier.added))
        both.lines += under
        both.turns, both.owners = both.turns | self.turns, both.owners | self.owners
        both.reviews, both.changed_at = both.reviews | self.reviews, self.changed_at
        both.created_in, both.is_deleted = older.created_in or self.created_in, self.is_deleted
        both.undone = self.undone
        return both

    def _adding(self) -> set[str]:
        """Return the ids of the hunks that have added lines."""
        return {line.added for line in self.lines if line.added}

    def _covered(self, by: Collection[str]) -> set[str]:
        """Return the ids of the hunks whose added lines have all been removed by these hunks."""
        return self._adding() - {line.added for line in self.lines if line.removed not in by}

    def _close(self, accepted: set[str]) -> None:
        """Make these hunks a part of the text, and forget those that have no line left."""
        self.lines = [line for line in self.lines if line.removed not in accepted]
        for line in self.lines:
            if line.added in accepted:
                line.added = None
        left = self._adding() | {line.removed for line in self.lines}
        self.turns = {key: turn for key, turn in self.turns.items() if key in left}
        self.owners = {key: owner for key, owner in self.owners.items() if key in left}

    def _regions(self, text: str) -> Iterator[tuple[int, int, Sequence[str]]]:
        """Yield each range of lines that differs in `text`, with the hidden lines around it."""
        visible = [number for number, line in enumerate(self.lines) if not line.removed]
        bounds, end = [-1, *visible, len(self.lines)], 0
        old = [self.lines[number].text for number in visible]
        for first, last, new in paragraph_splices(old, split_lines(terminated(text))):
            start, end = max(bounds[first] + 1, end), bounds[last + 1]
            yield start, end, new


class _Follower:
    """Decides whose the new lines are, for one change by someone other than the agent."""

    def __init__(self, keys: list[str]) -> None:
        self._age = {key: number for number, key in enumerate(keys)}
        self._is_reformatted = False
        self._written: list[MarkedLine] = []  # These new lines are the user's, unless they moved.
        self._dropped: list[tuple[MarkedLine, list[MarkedLine]]] = []  # Each has its replacement.

    def replace(
        self,
        lines: list[MarkedLine],
        region: list[MarkedLine],
        new: Sequence[str],
        following: list[MarkedLine],
    ) -> None:
        """Append to `lines` what `region` becomes, now that its visible lines are `new`."""
        if restored := _restored(region, new):
            lines += restored
            return
        visible = [number for number, line in enumerate(region) if not line.removed]
        if not any(line.added or line.removed for line in (*lines[-1:], *region, *following)):
            lines += self._typed(region, new)
            return
        bounds, done = [*visible, len(region)], 0
        for block in blocks([region[number].text for number in visible], new):
            part, done = region[done : bounds[block.last]], bounds[block.last]
            if block.is_formatting and (
                key := self._owner(
                    part, block.new, lines[-1:], region[done : done + 1] or following
                )
            ):
                lines += self._reformatted(part, block.new, key)
            else:
                lines += self._typed(part, block.new)

    def finish(self) -> Followed:
        """Give the agent back the lines that were only moved, as imports are when sorted."""
        moved: dict[tuple[str, ...], list[str | None]] = {}
        for line, _ in self._dropped:
            moved.setdefault(meaning_of(line.text), []).append(line.added)
        for line in self._written if moved else ():
            if any(map(str.isalnum, line.text)) and (keys := moved.get(meaning_of(line.text))):
                line.added = keys.pop(0)
        is_overwritten = any(
            moved[meaning_of(line.text)] and not all(new.added for new in replacement)
            for line, replacement in self._dropped
        )
        return Followed(self._is_reformatted or bool(self._dropped), is_overwritten)

    def _owner(
        self,
        part: list[MarkedLine],
        new: Sequence[str],
        before: list[MarkedLine],
        after: list[MarkedLine],
    ) -> str | None:
        """Return the newest hunk that has reformatted lines. Blank lines go with a neighbour."""
        near = [line for line in part if not line.removed]
        if len(new) > len(near) and not any(map(tokens_of, new)):
            near += before if "".join(new).strip() else before + after
        keys = [line.added for line in near if line.added and not line.removed]
        if _closes_gap([line.text for line in part if not line.removed], new):
            keys += (line.removed for line in part if line.removed)
        return max(keys, key=self._age.__getitem__, default=None)

    def _reformatted(
        self, part: list[MarkedLine], new: Sequence[str], key: str
    ) -> list[MarkedLine]:
        """Put the lines in a hunk. Other lines that were joined to them count as removed by it."""
        self._is_reformatted = True
        end = max((n + 1 for n, line in enumerate(part) if not line.removed), default=len(part))
        old = [line for line in part[:end] if line.removed or line.added != key]
        for line in old:
            line.removed = line.removed or key
        return old + [MarkedLine(text, key) for text in new] + part[end:]

    def _typed(self, part: list[MarkedLine], new: Sequence[str]) -> list[MarkedLine]:
        written = [MarkedLine(text) for text in new]
        self._written += written
        self._dropped += ((line, written) for line in part if line.added and not line.removed)
        # Removed lines stay just before the lines that replaced them.
        hidden = [line for line in part if line.removed]
        first = next((number for number, line in enumerate(part) if not line.removed), 0)
        return hidden[:first] + written + hidden[first:]


def _closes_gap(old: Sequence[str], new: Sequence[str]) -> bool:
    """Return whether formatting may be due to removed lines, which would no longer fit after it.

    That is so if lines were joined or a comma went, but not if only white space was added.
    """
    return len(new) < len(old) or "".join(old).split() != "".join(new).split()


def _restored(region: list[MarkedLine], new: Sequence[str]) -> list[MarkedLine]:
    """Return the region's lines if `new` is exactly what a hunk removed, as after an undo."""
    hidden = [line for line in region if line.removed]
    for key in dict.fromkeys(line.removed for line in hidden):
        back = [line for line in hidden if line.removed == key]
        if [line.text for line in back] == list(new):
            for line in back:
                line.removed = None
            return hidden
    return []


def without_formatted_change(before: str, after: str, now: str) -> str | None:
    """Return `now` without a change that a formatter has since been over, in LF.

    Return None if no formatter has touched the change, or if somebody has written over it.
    """
    (hunked := HunkedFile()).follow(before)
    hunked.add(after, "")
    followed = hunked.follow(now)
    if followed.is_overwritten or not followed.is_reformatted:
        return None
    return hunked.without(hunked.turns).text
