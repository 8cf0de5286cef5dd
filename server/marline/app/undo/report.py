"""The report of an undo or a redo. It begins with whatever did not work."""

from functools import partial
from pathlib import Path

from msgspec import Struct, field

from marline.domain.entries import Rewind
from marline.domain.messages import UserMessage
from marline.formats.markdown import code_span, plain
from marline.formats.text import one_line
from marline.store.pruning import BACKUP_DAYS
from marline.workspace.roots import Roots

MAX_NAMED = 50


class RewindReport(Struct, kw_only=True):
    """What a rewind or a redo did. `problems` are sentences about what it left."""

    rewind: Rewind
    prompt: UserMessage
    is_redo: bool
    roots: Roots
    is_stopped: bool = False
    problems: list[str] = field(default_factory=list)
    conflicts: list[Path] = field(default_factory=list)
    restored: list[Path] = field(default_factory=list)
    by_commands: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    moved_away: list[Path] = field(default_factory=list)
    unsaved: list[Path] = field(default_factory=list)
    merges: list[str] = field(default_factory=list)  # These are the names of tasks.
    copies: dict[str, bool] = field(default_factory=dict)  # True means that the task has one now.
    backup: Path | None = None

    @property
    def text(self) -> str:
        left = self._rows({"Changed since, so what clashes was left as it is": self.conflicts})
        left += (f"- {problem}" for problem in dict.fromkeys(self.problems))
        done = self._rows(
            {
                "Restored": sorted(set(self.restored) - set(self.removed)),
                "Removed": self.removed,
                "Of those, these changed while a command ran": self.by_commands,
                "Restored in the editor, and not saved": self.unsaved,
            }
        )
        done += (f"- That includes what was merged from {plain(name)}." for name in self.merges)
        for name, has_copy in self.copies.items():
            kept = f"- Put back as it was: the unmerged work of {plain(name)}."
            done.append(kept if has_copy else f"- No unmerged work is left of {plain(name)}.")
        if self.rewind.files and not (left or done):
            done.append("No file had to change.")
        parts = self._headline(is_whole=not left), "\n".join(left + done), self._ways_back()
        return "\n\n".join(filter(None, parts))

    def _headline(self, is_whole: bool) -> str:
        what = "the files of " if self.rewind.files else "the conversation of "
        what = "" if self.rewind.files and self.rewind.conversation else what
        what += f"“{one_line(self.prompt.typed_text, 60)}”"
        if is_whole:
            return f"{'Redid' if self.is_redo else 'Undid'} {what}."
        return f"Could not {'redo' if self.is_redo else 'undo'} all of {what}."

    def _rows(self, rows: dict[str, list[Path]]) -> list[str]:
        listed = partial(self.roots.listed, most=MAX_NAMED, shown=plain)
        return [f"- {row}: {listed(paths)}" for row, paths in rows.items() if paths]

    def _ways_back(self) -> str:
        sentences = []
        if not self.is_redo and (self.restored or self.rewind.conversation):
            sentences.append("`/redo` brings back what was undone.")
        if self.backup:
            sentences.append(
                f"What was replaced or removed is kept for {BACKUP_DAYS} days in "
                f"{code_span(str(self.backup))}."
            )
        return " ".join(sentences)
