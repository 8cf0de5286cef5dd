from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from marline.workspace.text import line_endings


@given(st.text("ab\r\n", max_size=40), st.integers(0, 12), st.integers(1, 12), st.integers(0, 6))
def test_a_window_is_a_slice_of_all_lines(text, skipped, count, block):
    every = line_endings.lines_of(text)
    with mock.patch.object(line_endings, "BLOCK_CHARS", block):
        assert line_endings.line_window(text, skipped, count) == (
            every[skipped:][:count],
            len(every),
        )
