"""The workspace of a simulation. Each text shows whether it is whole."""

import os
import re

SHARED = ("a.txt", "b.txt", "linked.txt")  # the user and the model both write in these
_WHOLE = re.compile(r"BEGIN\n(?:(?:(?:user|agent|line) [\w.]+|ANCHOR)\n)*END\n")


def text_of(lines):
    return "".join(f"{line}\n" for line in ("BEGIN", *lines, "END"))


def is_whole(text):
    return bool(_WHOLE.fullmatch(text))


def lay_out(workspace):
    lines = [f"line {number}" for number in range(2000)]
    for name in SHARED:
        (workspace / name).write_text(text_of([*lines[:3], "ANCHOR", *lines[3:6]]))
    (workspace / "long.txt").write_text(text_of(lines))
    os.link(workspace / "linked.txt", workspace.parent / "other-name")


def contents(workspace):
    return {file.name: file.read_text() for file in workspace.iterdir() if file.is_file()}


def without_typing(workspace):
    return {name: re.sub(r"user \d+\n", "", text) for name, text in contents(workspace).items()}


def type_line(file, line, chance):
    lines = file.read_text().splitlines(keepends=True)
    lines.insert(chance.randrange(1, len(lines)), f"{line}\n")
    file.write_text("".join(lines))
