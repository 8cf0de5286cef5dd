"""What one turn did to the files, all told."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from marline.domain.text import head_and_tail, well_formed
from marline.store.checkpoints import Checkpoints, FileState
from marline.workspace.diffs import split_lines
from marline.workspace.reverting import text_of
from marline.workspace.roots import Roots

_DIFFED_BYTES = 2**19
_DIFF_CHARS = 200_000


class ChangedFile(Struct):
    path: str
    operation: Literal["create", "edit", "delete", "move"]
    diff: str  # unified; empty if it is binary or secret, or there is no room left


def changed_files(
    store: Checkpoints, turn: str, roots: Roots, may_show: Callable[[Path], bool]
) -> tuple[list[ChangedFile], list[str]]:
    """With what is known to be missing from the list. It blocks."""
    states: dict[Path, tuple[FileState | None, FileState | None]] = {}
    found, gaps, room = [], [], _DIFF_CHARS
    for change in (store.change(listed.id) for listed in store.in_force() if listed.turn == turn):
        if change.kind == "gap":
            gaps.append(change.detail)
        elif change.kind == "move":
            source = Path(change.detail)
            made = {path for path, (old, _) in states.items() if old is None}
            states = {
                change.path / path.relative_to(source)
                if path.is_relative_to(source)
                else path: both
                for path, both in states.items()
            }
            if source not in made:
                old, new = (well_formed(roots.short(path)) for path in (source, change.path))
                found.append(ChangedFile(new, "move", f"rename from {old}\nrename to {new}\n"))
        else:
            states[change.path] = states.get(change.path, (change.before,))[0], change.after
    for path, (before, after) in states.items():
        if before != after:
            name = well_formed(roots.short(path))
            diff = (
                head_and_tail(_diff(name, before, after), room) if room and may_show(path) else ""
            )
            room = max(room - len(diff), 0)
            found.append(
                ChangedFile(name, "create" if not before else "edit" if after else "delete", diff)
            )
    return found, gaps


def _diff(name: str, before: FileState | None, after: FileState | None) -> str:
    import difflib

    if any(state and len(state.data) > _DIFFED_BYTES for state in (before, after)):
        return ""
    old, new = (text_of(state) if state else "" for state in (before, after))
    if old is None or new is None:
        return ""
    names = f"a/{name}" if before else "/dev/null", f"b/{name}" if after else "/dev/null"
    lines = difflib.unified_diff(split_lines(old), split_lines(new), *names)
    return "".join(
        line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
