"""Replacing a piece of text, or saying why that cannot be done."""

from difflib import SequenceMatcher, get_close_matches

from marline.domain.errors import ToolError
from marline.domain.text import head_and_tail, well_formed

from .lines import carry_ends, join_ends, split_ends, terminated, usual_end

_MAX_COMPARED_LINES = 20_000
_COMPARED_CHARS = 200


def replace(text: str, old: str, new: str, replace_all: bool = False) -> tuple[str, int, int]:
    """The new text, the number of replacements, and the line of the first."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    flat, ends = split_ends(text)
    _check(flat, old, new, replace_all)
    between = flat.split(old)
    usual, spanned = usual_end(ends), old.count("\n")
    new_ends: list[str] = []
    taken = 0
    for piece in between[:-1]:
        start = taken + piece.count("\n")
        new_ends += ends[taken:start] + carry_ends(old, ends[start : start + spanned], new, usual)
        taken = start + spanned
    replaced = join_ends(new.join(between), new_ends + ends[taken:])
    return replaced, len(between) - 1, between[0].count("\n") + 1


def has_same_lines(base: str, text: str, old: str) -> bool:
    """Whether the whole lines of `base` that hold `old` are the one place in `text` that does."""
    base, text, old = "\n" + terminated(base), "\n" + terminated(text), old.replace("\r\n", "\n")
    start = base.find(old, 1)
    lines = base[base.rfind("\n", 0, start) : base.find("\n", start + len(old) - 1) + 1]
    return start > 0 and text.find(old, 1) == text.rfind(old, 1) and lines in text


def _check(flat: str, old: str, new: str, replace_all: bool) -> None:
    if not old:
        raise ToolError("old_text is empty. Give the text to replace, or use write_file.")
    if old == new:
        raise ToolError("old_text and new_text are the same, so there is nothing to change.")
    starts = [flat.find(old)]
    if starts[0] < 0:
        raise ToolError(f"old_text is not in the file. {_nearest(flat, old)}")
    while not replace_all and len(starts) < 10 and (at := flat.find(old, starts[-1] + 1)) >= 0:
        starts.append(at)
    if len(starts) > 1:
        lines = ", ".join(str(flat.count("\n", 0, start) + 1) for start in starts)
        raise ToolError(
            f"old_text is in the file {max(flat.count(old), len(starts))} times (lines {lines}). "
            "Add neighbouring lines to single one out, or set replace_all."
        )


def _nearest(flat: str, old: str) -> str:
    lines, wanted = flat.split("\n"), old.strip("\n").split("\n")
    start = _best_start([_gist(line) for line in lines], [_gist(line) for line in wanted])
    if start is None:
        return "Nothing in it is similar; read the file again."
    found = "\n".join(lines[start : start + len(wanted)])
    how = " It differs only in white space." if found.split() == old.split() else ""
    if well_formed(found) != found:
        how = " It has bytes that are not UTF-8, shown as \ufffd: leave those out of old_text."
    if len(found) > 2000 and len(wanted) == 1:
        match = SequenceMatcher(None, found[:200_000], old[:_COMPARED_CHARS]).find_longest_match()
        found = found[max(match.a - match.b - 100, 0) :][: len(old) + 200]
    return f"The nearest match is at line {start + 1}.{how} Copy it exactly:\n" + head_and_tail(
        found, 2000
    )


def _gist(line: str) -> str:
    return " ".join(line[: 4 * _COMPARED_CHARS].split())[:_COMPARED_CHARS]


def _best_start(lines: list[str], wanted: list[str]) -> int | None:
    """Anchor on the longest wanted lines, then take the place where the most lines agree."""
    known = set(lines)
    pool = list(dict.fromkeys(lines))[:_MAX_COMPARED_LINES]
    starts: list[int] = []
    for offset in sorted(range(len(wanted)), key=lambda n: -len(wanted[n]))[:3]:
        if anchor := wanted[offset]:
            like = [anchor] if anchor in known else get_close_matches(anchor, pool, 2, 0.5)
            starts += [max(n - offset, 0) for n, line in enumerate(lines) if line in like][:20]
    if not starts:
        return 0 if len(lines) <= 2 and lines[0] else None

    def agreement(start: int) -> float:
        pairs = zip(lines[start : start + 20], wanted, strict=False)
        return sum(SequenceMatcher(None, *pair).quick_ratio() for pair in pairs)

    return max(starts, key=agreement)
