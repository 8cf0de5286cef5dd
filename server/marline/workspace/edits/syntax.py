"""Whether a change has broken a file's syntax. These calls block, for a bounded time."""

import json
import re
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from marline.formats.patterns import lazy_pattern
from marline.formats.text import one_line, well_formed
from marline.workspace.text.line_endings import terminated

from .grammars import grammar_of, parse_tree

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_CHARS = 1_000_000
_MAX_PYTHON_CHARS = 400_000  # Python's compiler blocks every other thread.
_YAML_SECONDS = 2
_PYTHON_NAME = "<edited>"

_JSON_WITH_COMMENTS = lazy_pattern(
    r".*(\.jsonc|/([jt]sconfig[^/]*|\.?devcontainer|\.eslintrc|deno|tslint|typedoc|turbo)\.json"
    r"|/\.(vscode|zed)/[^/]*)"
)
_JSON_COMMENT = r'(?s)("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)'
_JSON_LAST_COMMA = r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[}\]])'
_YAML_TEMPLATE = r"(?m)^[ \t]*\{[{%]|\{\{(-| *\.| *include )"
_WITH_MACROS = ("c.language", "cpp.language")
_MACRO = r"(?m)^[ \t]*#[ \t]*(if|define)"
_FALLIBLE = "(says tree-sitter, which does not know all valid code)"

# These patterns match syntax newer than Python 3.11, and give an older stand-in.
_BRACKETS = r"\[(?:[^][]|\[(?:[^][]|\[(?:[^][]|\[[^][]*+\])*+\])*+\])*+\]"
_NEWER_PYTHON = {
    rf"(?m)^([ \t]*(?:async +)?(?:def|class|type) +\w+) *{_BRACKETS}": r"\1",
    r"(?m)^([ \t]*)type +(?=\w+[ \\\n]*=)": r"\1",
    r"(?m)^([ \t]*except\b\*? *[\w.]+)(?: *, *[\w.]+)+(?= *:)": r"\1",
    r"(?m)^([ \t]*)lazy +(?=import |from )": r"\1",
}


class SyntaxProblem(NamedTuple):
    line: int  # Lines are counted from 1.
    cause: str


class _Undecided(Exception):
    """The text is too large or too odd to be judged."""


_Check = Callable[[str], SyntaxProblem | None]


def new_syntax_problem(path: PurePath, before: str | None, after: str) -> SyntaxProblem | None:
    """Return the first error in `after`, unless `before` had one too.

    `before` is None for a new file.
    """
    if max(len(before or ""), len(after)) > _MAX_CHARS:
        return None
    old, new = (terminated(well_formed(t).removeprefix("\ufeff")) for t in (before or "", after))
    if not old.strip() and grammar_of(path) in _WITH_MACROS and re.search(_MACRO, new):
        return None  # Tree-sitter misreads many macros, and no old text shows it knows these.
    try:
        for check in _checks(path):
            if not (problem := check(new)):
                return None
            if not (old.strip() and check(old)):
                return SyntaxProblem(min(problem.line, max(new.count("\n"), 1)), problem.cause)
    except (_Undecided, RecursionError, MemoryError):
        pass
    return None


def _checks(path: PurePath) -> list[_Check]:
    """Return a file's checks, the strictest first. It must pass the first that it passed before."""
    match path.suffix.lower():
        case ".py" | ".pyi":
            return [_check_python]
        case ".json" | ".jsonc" if _JSON_WITH_COMMENTS.fullmatch(f"/{path.as_posix()}"):
            return [_check_json_with_comments]
        case ".json":
            return [_check_json, _check_json_with_comments]
        case ".ipynb":
            return [_check_json]
        case ".toml":
            return [_check_toml]
        case ".yaml" | ".yml":
            return [_check_yaml]
    grammar = grammar_of(path)
    return [partial(_check_tree, grammar)] if grammar else []


def _check_python(text: str) -> SyntaxProblem | None:
    """Check Python source, allowing for a newer Python than the one that runs marline."""
    if len(text) > _MAX_PYTHON_CHARS:
        raise _Undecided
    return _compile_problem(text) and _compile_problem(_as_older_python(text))


def _compile_problem(text: str) -> SyntaxProblem | None:
    from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT

    warnings.filterwarnings("ignore", module=_PYTHON_NAME)
    try:
        compile(text, _PYTHON_NAME, "exec", PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        if "unpacking cannot be used in" in error.msg:  # Python 3.15 allows it in comprehensions.
            raise _Undecided from None
        return SyntaxProblem(error.lineno or 1, error.msg)
    except ValueError as error:
        return SyntaxProblem(text.count("\n", 0, text.find("\0")) + 1, str(error))
    return None


def _as_older_python(text: str) -> str:
    """Return the source with newer syntax replaced by older. Every line keeps its number."""
    source, pieces, done = text.encode(), list[bytes](), 0
    for string in _format_strings(_whole_tree(source, "python.language")):
        breaks = b"\n" * source.count(b"\n", string.start_byte, string.end_byte)
        pieces += source[done : string.start_byte], b'"""' + breaks + b'""" '
        done = string.end_byte
    text = b"".join([*pieces, source[done:]]).decode()

    def stand_in(template: str, found: re.Match[str]) -> str:
        return found.expand(template) + "\\\n" * found[0].count("\n")

    for pattern, template in _NEWER_PYTHON.items():
        text = re.sub(pattern, partial(stand_in, template), text)
    return text


def _format_strings(root: "Node") -> Iterator["Node"]:
    """Yield the f-strings and t-strings that have no syntax error, in order."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type != "string":
            pending += reversed(node.children)
        elif not node.has_error and re.match(rb"(?i)r?[ft]", node.children[0].text or b""):
            yield node


def _check_json(text: str) -> SyntaxProblem | None:
    try:
        json.loads(text, parse_int=str)  # `int` refuses very long numbers.
    except json.JSONDecodeError as error:
        return SyntaxProblem(error.lineno, error.msg.removesuffix(" at"))
    return None


def _check_json_with_comments(text: str) -> SyntaxProblem | None:
    for pattern in (_JSON_COMMENT, _JSON_LAST_COMMA):
        text = re.sub(pattern, lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    return _check_json(text) if text.strip() else None


def _check_toml(text: str) -> SyntaxProblem | None:
    import tomllib

    try:
        tomllib.loads(text)
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return SyntaxProblem(int(line[1]) if line else text.count("\n"), cause)
    return None


def _check_yaml(text: str) -> SyntaxProblem | None:
    """Check YAML by parsing without loading, so any tag is fine and no alias is expanded."""
    import yaml

    if re.search(_YAML_TEMPLATE, text):
        raise _Undecided
    deadline = time.thread_time() + _YAML_SECONDS
    try:
        for _ in yaml.parse(text, yaml.SafeLoader):
            if time.thread_time() > deadline:
                raise _Undecided
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        return SyntaxProblem(line, ", ".join(filter(None, [error.context, error.problem])))
    except yaml.reader.ReaderError as error:
        return SyntaxProblem(text.count("\n", 0, error.position) + 1, error.reason)
    return None


def _check_tree(grammar: str, text: str) -> SyntaxProblem | None:
    source = text.encode()
    node = _whole_tree(source, grammar)
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    if node.is_missing:
        return SyntaxProblem(node.start_point[0] + 1, f"`{node.type}` is missing {_FALLIBLE}")
    # An error may start with whole statements that are sound.
    sound = ("statement", "declaration", "definition", "item", "comment", "clause", "include")
    first = next((child for child in node.children if not child.type.endswith(sound)), node)
    shown = one_line(source[first.start_byte : node.end_byte].decode(errors="replace"), 60)
    return SyntaxProblem(first.start_point[0] + 1, f"`{shown}` does not parse {_FALLIBLE}")


def _whole_tree(source: bytes, grammar: str) -> "Node":
    tree = parse_tree(source, grammar)
    if not tree.is_whole:
        raise _Undecided
    return tree.root
