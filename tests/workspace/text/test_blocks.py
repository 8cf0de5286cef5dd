"""Huge texts are worked on in blocks, whose borders must not show."""

import pytest

from marline.workspace.edits.replace import replace
from marline.workspace.text.blocks import BLOCK_CHARS
from marline.workspace.text.encoding import Encoding


@pytest.mark.parametrize("before_border", range(8))
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_across_a_border(before_border, end):
    head, tail = "a\n" * 1000 + "b" * (BLOCK_CHARS - 2000 - before_border), "c\n" * BLOCK_CHARS
    edited = replace(f"{head}needle{tail}".replace("\n", end), "needle", "pin")
    assert (edited.text == f"{head}pin{tail}".replace("\n", end), edited.line) == (True, 1001)


@pytest.mark.parametrize("name", ["utf-8", "utf-16-le"])
def test_a_huge_text_is_encoded_as_a_small_one_is(name):
    text = "é😀\n" * BLOCK_CHARS
    is_same = Encoding(name, b"BOM").encode(text) == b"BOM" + text.encode(name)
    assert is_same
