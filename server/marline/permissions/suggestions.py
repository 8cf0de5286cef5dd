"""The rules that a question offers: the narrowest that the same kind of call will meet again."""

import itertools
import os
import re
import shlex
from pathlib import Path

from marline.formats.patterns import lazy_pattern

from .denials import WITH_SUBCOMMANDS, WRAPPERS
from .rules import Rule

# For these only the exact command is offered, since other arguments could do anything.
_OPEN_ENDED = lazy_pattern(
    r"(ba|z|da|fi|k)?sh|python[\d.]*|node|deno|perl|ruby|php|lua|g?awk|sed|eval|source|\.|rm|rmdir"
    r"|mv|cp|dd|ln|tee|chmod|chown|kill|pkill|killall|curl|wget|scp|rsync|tar|zip|unzip|sort|rg|grep"
    r"|uniq|truncate|shred|export|sqlite3|psql|mysql|java|tsx|ts-node|exec|dlx|x"
)
# These take files and options, and have no subcommands.
_FLAT = lazy_pattern(
    r"pytest|mypy|pyright|pylint|flake8|black|isort|tox|jest|mocha|eslint|prettier|tsc|rspec"
    r"|phpunit|mkdir|touch|gcc|g\+\+|cc|clang|unittest"
)
_SAFE_GIT_SUBCOMMANDS = {"add", "commit", "fetch", "pull", "merge", "cherry-pick"}
_GROUPS = {"run", "compose", "pip", "mod", "state", "image", "container", "volume", "config"}
_SUBCOMMAND = lazy_pattern(r"[a-zA-Z][\w:-]*")
_MAX_SUBCOMMANDS = 3


def rule_for_command(argv: list[str]) -> Rule:
    length = _prefix_length(argv)
    return Rule("shell", f"{shlex.join(argv[:length])} *" if length else shlex.join(argv))


def rule_for_path(action: str, path: Path, cwd: Path) -> Rule | None:
    """Return the rule for one path, or None if it would cover far more than it seems to."""
    is_wide = cwd.is_relative_to(path) or Path(os.path.expanduser("~")).is_relative_to(path)
    return None if is_wide or re.search(r"[*?\[{\\]", str(path)) else Rule(action, str(path))


def _prefix_length(argv: list[str]) -> int:
    """Return how many words say what a command does, or 0 if only all of them do."""
    name, rest = os.path.basename(argv[0]), argv[1:]
    runs_module = re.fullmatch(r"python[\d.]*", name) and rest[:1] == ["-m"]
    if runs_module or (name in ("uv", "poetry", "pipenv", "pdm") and rest[:1] == ["run"]):
        return _after(2, argv)
    if name in ("npx", "bunx", "uvx") or (name in ("pnpm", "bundle") and rest[:1] == ["exec"]):
        return _after(1 if name.endswith("x") else 2, argv)
    if name in WRAPPERS or "=" in argv[0] or name[:1] == "-" or _OPEN_ENDED.fullmatch(name):
        return 0
    if name == "git":
        return 2 if rest[:1] and rest[0] in _SAFE_GIT_SUBCOMMANDS else 0
    if _FLAT.fullmatch(name):
        return 1
    words = list(itertools.takewhile(_SUBCOMMAND.fullmatch, rest))[:_MAX_SUBCOMMANDS]
    is_known = WITH_SUBCOMMANDS.fullmatch(name) or name in ("ruff", "vitest", "coverage")
    if is_known and name != "gh" and words:
        depth = 2 if words[0] in _GROUPS else 1
        is_whole = len(words) >= depth and not _OPEN_ENDED.fullmatch(words[depth - 1])
        return 1 + depth if is_whole else 0
    if words:
        return 1 + len(words)
    # A subcommand may follow the options, or be missing.
    may_have_one = is_known or not rest or any(map(_SUBCOMMAND.fullmatch, rest))
    return 0 if may_have_one or all(word.startswith("-") for word in rest) else 1


def _after(skipped: int, argv: list[str]) -> int:
    inner = _prefix_length(argv[skipped:]) if argv[skipped:] else 0
    return skipped + inner if inner else 0
