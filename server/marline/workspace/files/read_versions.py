"""The version of each file that an agent has read, which is the base for merging its edits."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct, structs

from marline.workspace.text.formatting import is_only_reformatted
from marline.workspace.text.line_endings import is_same_text, normalised

from .files import Document, FileDraft

_MAX_CHARS = 2**25  # Beyond this, the oldest files count as never read.


class ReadVersion(Struct):
    """A file's text as an agent knows it, and how much of that text the agent has read.

    `lines` counts the lines that were read without a gap, from the first. `stamp` is the file's
    stamp when it was last compared. `reported` is a later text that was reported to the agent.
    `replaced` is the text before the agent's command, if an editor still shows it. `is_unread` says
    that the agent's command changed the text after the read. `calls` are the reads that gave the
    agent those lines.
    """

    text: str
    lines: int = 0
    whole: bool = False
    stamp: object = None
    reported: str | None = None
    replaced: str | None = None
    is_unread: bool = False
    is_watched: bool = False
    calls: tuple[str, ...] = ()

    @property
    def known(self) -> str:
        return self.text if self.reported is None else self.reported


class ReadVersions:
    """One agent's read version of each file.

    A read counts only once its result has been sent to the model, because the other calls of the
    same reply were written without it.
    """

    def __init__(self) -> None:
        self._sent: dict[Path, ReadVersion] = {}
        self._unsent: dict[Path, ReadVersion] = {}
        self._touched: set[Path] = set()

    def take_touched(self) -> set[Path]:
        """Return the files that were read or changed since the last call."""
        touched, self._touched = self._touched, set()
        return touched

    @property
    def versions(self) -> dict[Path, ReadVersion]:
        return self._sent | self._unsent

    def recent(self, count: int) -> dict[Path, ReadVersion]:
        newest = list(itertools.islice(reversed(self._sent.items()), count))
        return dict(reversed(newest)) | self._unsent

    def add_lines(
        self, call_id: str, path: Path, document: Document, first: int, last: int, total: int
    ) -> None:
        """Record that a call read the lines `first` to `last` of a file that has `total` lines."""
        self._touched.add(path)
        read = self._unsent.get(path) or self._sent.get(path)
        is_complete = first == 1 and last >= total
        if read is None or is_complete or not is_same_text(read.text, document.text):
            read = ReadVersion(document.text)
        lines = max(read.lines, last) if first <= read.lines + 1 else read.lines
        whole = read.whole or lines >= total
        calls = (*read.calls, call_id) if lines > read.lines and not read.whole else read.calls
        self._unsent[path] = ReadVersion(document.text, lines, whole, document.stamp, calls=calls)

    def mark_sent(self, is_shown: Callable[[str], bool]) -> None:
        """Count the pending reads as sent. Any that a compaction has shortened becomes partial."""
        for path, read in self._unsent.items():
            self._sent.pop(path, None)
            self._sent[path] = read
        self._unsent.clear()
        for read in self._sent.values():
            if not all(map(is_shown, read.calls)):
                read.lines, read.whole, read.calls = 0, False, ()
        excess = sum(len(read.text) for read in self._sent.values()) - _MAX_CHARS
        while excess > 0 and len(self._sent) > 1:
            excess -= len(self._sent.pop(next(iter(self._sent))).text)

    def assume(self, path: Path, document: Document) -> None:
        """Use the document as the base if there is none, since the user is asked about it."""
        self._touched.add(path)
        self._sent.setdefault(path, ReadVersion(document.text, stamp=document.stamp))

    def follow_write(self, path: Path, draft: FileDraft, whole: bool) -> None:
        """Record the agent's write. Changes that were reported before it stay reported."""
        self._touched.add(path)
        self._unsent.pop(path, None)
        earlier, own = self._sent.get(path), draft.own_text
        read = ReadVersion(draft.text) if own is None else ReadVersion(own, whole=whole)
        if earlier:
            read.calls = earlier.calls
            if draft.before and earlier.reported == draft.before.text:
                read.reported = draft.text
        self._sent[path] = read

    def follow_move(self, source: Path, destination: Path | None) -> None:
        self._touched.update(filter(None, [source, destination]))
        for versions in (self._sent, self._unsent):
            for path in [path for path in versions if path.is_relative_to(source)]:
                read = versions.pop(path)
                if destination:
                    versions[destination / path.relative_to(source)] = read

    def forget(self, path: Path) -> None:
        self._sent.pop(path, None)
        self._unsent.pop(path, None)

    def rewind(self, restored: Iterable[Path]) -> None:
        """Forget the restored files and folders, and count all other reads as partial.

        Any read may have left the conversation, so none of them allows an overwrite any more.
        """
        self.mark_sent(lambda _: False)
        forgotten = set(restored)
        self._sent = {
            path: structs.replace(read, lines=0, whole=False)
            for path, read in self._sent.items()
            if forgotten.isdisjoint((path, *path.parents))
        }

    def versions_of(self, path: Path) -> list[ReadVersion]:
        return [versions[path] for versions in (self._sent, self._unsent) if path in versions]

    def below(self, folder: Path) -> list[Path]:
        return [path for path in self.versions if folder in path.parents]

    def base(self, path: Path) -> str | None:
        return self._sent[path].text if path in self._sent else None

    def is_stale(self, path: Path, text: str) -> bool:
        read = self._sent.get(path)
        return read is not None and normalised(text) not in (normalised(read.text), read.replaced)

    def has_unread_changes(self, path: Path, text: str) -> bool:
        """Return whether anyone but a formatter, even the agent's own command, changed the file."""
        if (read := self._sent.get(path)) is None:
            return False
        is_changed = self.is_stale(path, text) and not is_only_reformatted(read.text, text)
        return is_changed or read.is_unread

    def knows_whole(self, path: Path) -> bool:
        return path in self._sent and self._sent[path].whole
