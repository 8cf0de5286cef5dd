"""The commands that run another one: `timeout`, `env`, `sh -c`, `xargs` and `find -exec`."""

import itertools
import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from .options import parse_options

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL | re.ASCII)
SHELLS = ("sh", "bash", "zsh", "dash", "ksh")

# Each of these runs the rest of the line as it is.
_PREFIX = re.compile(
    r"(timeout( -k [\d.]+[smh]?| -s \w+| --(foreground|preserve-status|signal=\w+))* [\d.]+[smh]?"
    r"|time( -p)?|nice( -n -?\d+)?|stdbuf( -[oe][0L])+|env|command) (?!-)"
)
_SYSTEM_FOLDERS = ("/bin", "/usr/bin")
_PROJECT_PROGRAMS = re.compile(r"(.*/)?((\.?venv[\w.-]*|env)/bin|node_modules/\.bin)")
_PYTHON_TOOLS = ("pytest", "mypy", "ruff", "black", "isort", "flake8", "pylint", "tox", "coverage")


def without_prefix(argv: Sequence[str]) -> list[str] | None:
    """Return the command after an assignment or a prefix such as `timeout 60`, if it has one."""
    if ASSIGNMENT.fullmatch(argv[0]):
        return list(argv[1:]) or None
    if found := _PREFIX.match(" ".join(word.replace(" ", "_") for word in argv[:12])):
        rest = list(argv[found[0].count(" ") :])
        # To the other prefixes, `a=/b` is the path of a program.
        takes_variable = argv[0] == "env" or (argv[0] == "time" and "/" not in rest[0])
        return rest if takes_variable or "=" not in rest[0] else None
    folder, name = os.path.split(argv[0])
    return [name, *argv[1:]] if folder in _SYSTEM_FOLDERS else None


def layers(argv: Sequence[str]) -> list[list[str]]:
    """Return a command, and what is left of it as each of its prefixes is taken off."""
    found = [list(argv)]
    while rest := without_prefix(found[-1]):
        found.append(rest)
    return found


def unwrapped(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return a command without any of its prefixes, and the assignments among those."""
    *outer, inner = layers(argv)
    return inner, [layer[0] for layer in outer if ASSIGNMENT.fullmatch(layer[0])]


def plainer_spelling(argv: Sequence[str], folder: Path, project: Path) -> list[str] | None:
    """Return `pytest` for `.venv/bin/pytest` or `python -m pytest`, and the like."""
    if is_project_program(argv[0], folder, project):
        return [os.path.basename(argv[0]), *argv[1:]]
    if argv[:3] == ["npm", "run", "test"]:
        return ["npm", *argv[2:]]
    is_module = re.fullmatch(r"python[\d.]*", argv[0]) and argv[1:2] == ["-m"]
    return list(argv[2:]) if is_module and argv[2:] and argv[2] in _PYTHON_TOOLS else None


def is_project_program(path: str, folder: Path, project: Path) -> bool:
    """Whether a path leads into the project's virtual environment or its npm programs."""
    place = Path(os.path.normpath(folder / path)).parent
    is_inside = "/" in path and place.is_relative_to(project)
    return is_inside and bool(_PROJECT_PROGRAMS.fullmatch(place.relative_to(project).as_posix()))


def inner_lines(argv: Sequence[str]) -> list[str]:
    """Return the command lines that this command runs through `eval`, `trap` or `sh -c`."""
    if argv[0] == "eval":
        return [" ".join(argv[1:])]
    if argv[0] == "trap":
        return parse_options(argv[1:]).operands[:1]
    parsed = parse_options(_from_shell(argv)[1:], "-o -O", stops_at_operand=True)
    return parsed.operands[:1] if parsed.values("-c") else []


def only_runs_line(argv: Sequence[str]) -> bool:
    """Whether this is a plain `sh -c LINE`, and the shell reads the line as bash would."""
    if len(argv) != 3 or argv[0] not in SHELLS or argv[1] not in ("-c", "-lc", "-ec"):
        return False
    unquoted = re.sub(r"'[^']*'|(\"(?:\\.|[^\"\\])*\"|\\.)", r"\1", argv[2])
    return argv[0] == "bash" or not re.search(r"\$[\w({]|\*\*/|\[\[|<<<|(^|\s)=\w", unquoted)


def runs_its_input(argv: Sequence[str]) -> bool:
    """Whether a command takes its commands from its input, as `| sh` does."""
    shell = list(argv) if argv[0] in ("source", ".") else _from_shell(argv)
    parsed = parse_options(shell[1:], "-o -O", stops_at_operand=True)
    has_file = parsed.operands and not re.fullmatch(r"-|/dev/(stdin|fd/\d+)", parsed.operands[0])
    return bool(shell and not parsed.values("-c") and (parsed.values("-s") or not has_file))


def xargs_commands(
    argv: Sequence[str], read_input: Callable[[], str | None]
) -> list[list[str]] | None:
    """Return the commands that `xargs` would run, or None if they cannot be told."""
    parsed = parse_options(argv[1:], "-I -n -P -d", stops_at_operand=True)
    marks, sizes, ends = parsed.values("-I"), parsed.values("-n"), parsed.values("-d")
    is_plain = parsed.has_only("-0 -r -t -I -n -P -d --null --no-run-if-empty")
    if (
        not is_plain
        or not all(re.fullmatch(r"[0-9]{1,6}", n) for n in sizes)
        or set(ends) - {"\n", "\\n"}
    ):
        return None
    if (marks and sizes) or (text := read_input()) is None:
        return None
    command, is_null = parsed.operands or ["echo"], parsed.values("-0", "--null")
    if not (is_null or ends) and re.search(r"""['"\\\0]""", text):
        return None
    separator = (
        "\0" if is_null else "\n" if ends else r"\s*\n[ \t]*|^[ \t]+" if marks else r"[ \t\n]"
    )
    items = re.split(separator, text)
    is_exact = is_null or ends  # With such a separator, an empty item counts.
    items = items[: -1 if items[-1] == "" else None] if is_exact else list(filter(None, items))
    if marks:
        return [[word.replace(marks[-1], item) for word in command] for item in items] or [command]
    size = max(int(sizes[-1]) if sizes else len(items), 1)
    return [command + items[n : n + size] for n in range(0, len(items), size)] or [command]


def find_commands(
    argv: Sequence[str], output_of: Callable[[str], str | None]
) -> list[list[str]] | None:
    """Return a `find` that only lists, and what its final `-exec` would run on the files."""
    argv = [*argv[:-1], "-exec", "rm", "{}", "+"] if argv[-1] == "-delete" else argv
    if "-exec" not in argv or argv[-1] not in (";", "+"):
        return None
    start = argv.index("-exec")
    listing, command = [*argv[:start], "-print0"], list(argv[start + 1 : -1])
    if not command or ";" in command or "+" in command:
        return None
    if (text := output_of(shlex.join(listing))) is None:
        return None
    names = text.split("\0")[:-1] or [os.devnull]
    if argv[-1] == "+":
        return [listing, command[:-1] + names]
    return [listing, *([word.replace("{}", name) for word in command] for name in names)]


def _from_shell(argv: Sequence[str]) -> list[str]:
    return list(itertools.dropwhile(lambda word: os.path.basename(word) not in SHELLS, argv))
