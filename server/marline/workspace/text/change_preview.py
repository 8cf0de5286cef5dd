"""A change to a file, as it is shown and stored."""

from pathlib import Path

from marline.domain.messages import FileChange
from marline.formats.text import head_and_tail, well_formed

from .diffs import common_characters

_WHOLE_CHARS = 200_000
_CONTEXT_LINES = 3


def file_change(path: Path, old: str | None, new: str | None) -> FileChange:
    """Return a change with both texts whole, or for a large file only the part that differs."""
    before, after = old or "", new or ""
    if max(len(before), len(after)) > _WHOLE_CHARS:
        before, after = _differing_part(before, after)
    return FileChange(
        "create" if old is None else "delete" if new is None else "edit",
        well_formed(str(path)),
        None if old is None else well_formed(before),
        well_formed(after),
    )


def _differing_part(before: str, after: str) -> tuple[str, str]:
    start, end = _equal_margins(before, after)
    old, new = (text[start : len(text) - end] for text in (before, after))
    return head_and_tail(old, _WHOLE_CHARS), head_and_tail(new, _WHOLE_CHARS)


def _equal_margins(before: str, after: str) -> tuple[int, int]:
    """Return how many characters lie before and after the changed lines with their context."""
    head, tail = common_characters(before, after)
    start, end = head + 1, len(before) - tail - 1
    for _ in range(_CONTEXT_LINES + 1):
        start = before.rfind("\n", 0, max(start - 1, 0)) + 1
        end = found if (found := before.find("\n", end + 1)) >= 0 else len(before)
    return start, len(before) - end
