"""What is shown of a change to a large file."""

import random
from pathlib import Path

from marline.workspace.text.change_preview import file_change
from marline.workspace.text.diffs import common_characters, common_ends

LINES = [f"line {number}" for number in range(30_000)]


def shown(new_lines):
    change = file_change(Path("a"), "\n".join(LINES), "\n".join(new_lines))
    return change.old_text.split("\n"), change.new_text.split("\n")


def test_a_changed_line_has_three_lines_of_context():
    new = [*LINES[:9000], "line 9000!", *LINES[9001:]]
    assert shown(new) == (LINES[8997:9004], new[8997:9004])


def test_the_context_ends_with_the_file():
    assert shown(["first", *LINES[1:]]) == (LINES[:4], ["first", *LINES[1:4]])
    assert shown([*LINES[:-1], "last"]) == (LINES[-4:], [*LINES[-4:-1], "last"])


def test_comparing_in_blocks_agrees_with_comparing_each_character():
    chance = random.Random(0)
    for _ in range(200):
        before = "".join(chance.choices("ab", [50, 1], k=chance.randrange(900)))
        start, end = sorted(chance.randrange(len(before) + 1) for _ in range(2))
        after = before[:start] + chance.choice(["", "a", "b" * 300]) + before[end:]
        assert common_characters(before, after) == common_ends(before, after)
