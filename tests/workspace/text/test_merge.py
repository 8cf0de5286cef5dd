import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from marline.workspace.text.diffs import edits, paragraph_splices
from marline.workspace.text.merge import merge
from tests.support.daemon import choose
from tests.support.engine import take_turn
from tests.support.model_server import after, call, edit, read, say, write

texts = st.lists(st.sampled_from(["a\n", "b\r\n", "c c\n", "\n", "d😀", "e", "\r", "f\n"])).map(
    "".join
)


@given(texts, texts)
def test_edits_give_the_other_text_and_part_no_line_end(before, wanted):
    text = before
    for start, end, new, _ in reversed(edits(before, wanted)):
        assert all(before[max(at - 1, 0) : at + 1] != "\r\n" or at == 0 for at in (start, end))
        text = text[:start] + new + text[end:]
    assert text == wanted


@given(st.text("ab ", max_size=12), st.text("ab ", max_size=12))
def test_splices_that_were_moved_to_blank_lines_stay_apart_and_give_the_other_text(old, new):
    lines, done = list(old), len(old) + 1
    for first, last, added in reversed(paragraph_splices(old, new)):
        assert last < done
        lines[first:last], done = added, first
    assert lines == list(new)


@pytest.mark.parametrize(
    ("base", "users", "ours", "merged"),
    [
        ("a|b|", "A|b|", "a|B|", "A|B|"),
        ("f(a, b)|", "f(a, b)  # why|", "g(a, b)|", "g(a, b)  # why|"),
        ("a|", "a|u|", "a|o|", "a|u|o|"),
        ("a|b|", "a|u|b|", "a|u|B|", "a|u|B|"),
        ("a|b|", "a|u|b|", "a|", "a|u|"),
        ("a", "a|", "b", "b|"),
        ("a|b", "u|a|b", "a|B", "u|a|B"),
        ("a|b|", "u\r|a\r|b\r|", "a|b|c|", "u\r|a\r|b\r|c\r|"),
        ("x = 1|", "x = 10|", "x = 2|", None),
        ("a|b|c|", "a|b!|c|", "a|c|", None),
        ("a|b|c|", "a|b|u|c|", "a|", None),
        ("a|b|", "a|", "a|B|", None),
        ("a|", "a|def f():|  1|", "a|def f():|  2|", None),
    ],
)
def test_what_merges_and_what_does_not(base, users, ours, merged):
    result = merge(*(text.replace("|", "\n") for text in (base, users, ours)))
    assert result == (merged and merged.replace("|", "\n"))


def test_a_large_file_with_changes_all_over_merges():
    def text(user, agent):
        return "".join(
            f"{n} {user * (n % 7 == 0)}\n}}\n{agent * (n % 5 == 0)}x{n}\n" for n in range(20_000)
        )

    assert merge(text("", ""), text("u", ""), text("", "o")) == text("u", "o")


@pytest.fixture
def file(workspace, env):
    (workspace / "a").write_text("one\ntwo = 1\nthree\n")
    return workspace / "a"


@pytest.mark.parametrize(
    "change",
    [
        write("a", "one\ntwo = 1\nTHREE\n"),
        edit("a", "one\ntwo = 1\nthree", "one\ntwo = 1\nTHREE"),
        edit("a", "three", "THREE", replace_all=True),
    ],
)
def test_what_was_saved_after_the_read_is_kept_by_this_change_and_the_next(file, model, change):
    typed = after(lambda: file.write_text("three!\none\ntwo = 10\nthree\n"), change)
    model.replies(read("a"), typed, write("a", "one\ntwo = 1\nTHREE\nfour\n"))
    take_turn(file.parent, mode="edit")
    assert file.read_text() == "three!\none\ntwo = 10\nTHREE\nfour\n"


@pytest.mark.parametrize(
    "change", [write("a", "one\ntwo = 2\nthree\n"), edit("a", "two = 1", "two = 2")]
)
def test_in_a_conflict_the_users_text_stays_and_the_model_sees_it(file, model, change):
    typed = after(lambda: file.write_text("one\ntwo = 10\nthree\n"), change)
    model.replies(read("a"), typed, change, edit("a", "two = 10", "two = 11"))
    take_turn(file.parent, mode="edit")
    assert all(
        "nothing was written" in r and "-two = 1\n+two = 10" in r for r in model.last.results[1:3]
    )
    assert file.read_text() == "one\ntwo = 11\nthree\n"


def test_what_is_saved_during_a_question_is_merged_even_if_the_file_was_never_read(
    file, model, daemon
):
    def save_then_allow(params):
        file.write_text(file.read_text().replace("one", "ONE"))
        return choose("allow_once")(params)

    daemon.serves["session/request_permission"] = save_then_allow
    model.replies(edit("a", "one\ntwo = 1\nthree", "one\ntwo = 1\n3"))
    daemon.prompt()
    assert file.read_text() == "ONE\ntwo = 1\n3\n"


def test_parallel_subagents_that_rewrite_one_file_keep_each_others_work(file, model):
    both_have_read = threading.Barrier(2, timeout=60)

    def script(request):
        if not request.is_subagent or len(request.results) == 2:
            return say("Done.")
        if not request.results:
            return read("a")
        both_have_read.wait()
        word = request.messages[1]["content"]
        return write("a", "one\ntwo = 1\nthree\n".replace(word, word.upper()))

    model.script = script
    model.replies(
        [step for word in ("one", "three") for step in call("task", description="d", prompt=word)]
    )
    take_turn(file.parent, mode="edit")
    assert file.read_text() == "ONE\ntwo = 1\nTHREE\n"
