"""The guard against a rewrite that drops code which the request was not about."""

import re
import textwrap
from difflib import get_close_matches
from pathlib import PurePath

import anyio.to_thread
from msgspec import structs

from marline.domain.messages import ToolCall
from marline.domain.text import one_line, to_json
from marline.workspace.diffs import splices
from marline.workspace.lines import lines_of, to_lf
from marline.workspace.syntax import new_syntax_problem

from .declarations import declared, has_word, names_lost
from .excerpts import Project
from .intent import asks_to_format, asks_to_remove, asks_to_reshape

_PLACEHOLDER = re.compile(
    r"(?im)^[ \t]*(?:#|//|/\*|<!--|--|\.\.\.|…)[ .…(]*(?:(?:the )?rest of"
    r"|(?:existing|other|remaining|previous) (?:code|content|functions|methods)"
    r"|.*\b(?:unchanged|remains? the same))\b.*"
)
_RESPELLED = 0.75  # A new name that is this much like a lost one corrects its spelling.
_MOST_LINES_LOST = 2


async def vetted_rewrite(
    call: ToolCall, project: Project, request: str, is_constrained: bool
) -> ToolCall:
    """The call as it is to run, or with a fault.

    In a constrained turn an edit is a rewrite too, and no rewrite may break the file's syntax,
    since the model gets no further turn to mend it.
    """
    given = call.parsed_arguments()
    argument = "new_text" if is_constrained and call.name == "edit_file" else "content"
    path, new = given.get("path"), given.get(argument)
    if not (isinstance(path, str) and isinstance(new, str)):
        return call
    whole = to_lf(await project.text_of(path) or "")
    old = str(given.get("old_text", whole))
    if is_constrained and not asks_to_format(request):
        new = _spaced_like(old, _indented_like(old, new))
        call = structs.replace(call, arguments=to_json(given | {argument: new}).decode())
    why = await anyio.to_thread.run_sync(fault_in_rewrite, old, new, request)
    if is_constrained and not why:
        why = await anyio.to_thread.run_sync(_fault_in_outcome, path, whole, old, new)
    return structs.replace(call, fault=f"Nothing was written, since {why}.") if why else call


def _fault_in_outcome(path: str, whole: str, old: str, new: str) -> str | None:
    if old and is_same_code(old, new):
        return "that is the same code as before"
    if problem := new_syntax_problem(PurePath(path), whole, whole.replace(old, new, 1)):
        return f"it has a syntax error: {problem.cause.rstrip('.')}"
    return None


def is_same_code(old: str, new: str) -> bool:
    return lines_of(old.strip()) == lines_of(new.strip())


def fault_in_rewrite(old: str, new: str, request: str) -> str | None:
    """Why the new text must not replace the old, if it must not."""
    if found := next((m[0] for m in _PLACEHOLDER.finditer(new) if m[0].strip() not in old), None):
        return f'it has "{one_line(found, 60)}" in place of code'
    lost = [name for name in names_lost(old, new) if not has_word(request.lower(), name.lower())]
    unasked = [name for name in names_lost(new, old) if not has_word(request, name)]
    lost = [name for name in lost if not get_close_matches(name, unasked, 1, _RESPELLED)]
    is_renaming = asks_to_reshape(request) and len(declared(new)) >= len(declared(old))
    if lost and not is_renaming:
        return f"it leaves out {', '.join(lost[:8])}, which must stay"
    if not (asks_to_remove(request) or asks_to_reshape(request)) and (line := _first_cut(old, new)):
        return f'it leaves out the lines from "{one_line(line, 60)}", which must stay'
    return None


def _indented_like(old: str, new: str) -> str:
    """A model that is shown a method tends to write it back at the left margin."""
    indent = old[: len(old) - len(old.lstrip(" \t"))]
    return textwrap.indent(new, indent) if indent and not new[:1].isspace() else new


def _spaced_like(old: str, new: str) -> str:
    """A line that stays gets back the blank lines before it, which a small model tends to drop."""
    before, after = _with_gaps(old), _with_gaps(new)
    gaps: list[int] = []
    done = 0
    for first, last, changed in splices([x for _, x in before], [x for _, x in after]):
        gaps += [gap for gap, _ in before[done:first]] + [0] * len(changed)
        done = last
    gaps += [gap for gap, _ in before[done:]]
    lines = (
        "\n" * max(own, kept if number else 0) + line
        for number, ((own, line), kept) in enumerate(zip(after, gaps, strict=True))
    )
    return "\n".join(lines) + new[len(new.rstrip("\r\n")) :]


def _with_gaps(text: str) -> list[tuple[int, str]]:
    """Each line that is not blank, after the number of blank ones before it."""
    found, blanks = [], 0
    for line in lines_of(text):
        if line.strip():
            found.append((blanks, line))
        blanks = 0 if line.strip() else blanks + 1
    return found


def _first_cut(old: str, new: str) -> str | None:
    """Where the top level loses several lines that nothing replaces."""
    before, after = ([line for line in lines_of(text) if line.strip()] for text in (old, new))
    if before and not after:
        return before[0]
    for first, last, replacement in splices(before, after):
        gone = [line for line in before[first:last] if line.strip(" \t,") not in new]
        is_top_level = any(not line[0].isspace() for line in gone[len(replacement) :])
        if is_top_level and len(gone) - len(replacement) > (_MOST_LINES_LOST if replacement else 1):
            return gone[len(replacement)]
    return None
