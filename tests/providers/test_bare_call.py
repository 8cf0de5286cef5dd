import pytest

from tests.support.model_server import say

CALL = '{"name": "read_file", "arguments": {"path": "a"}}'
TAGGED = '[models."openai/scripted"]\nextra_body = { stop = ["</tool_call>"] }'


def test_a_small_models_bare_call_runs_and_reads_without_numbers(
    configure, spawn, model, workspace
):
    configure(f"context_window = 8192\n{TAGGED}")
    (workspace / "a").write_text("ebb\nflow\n")
    model.replies(say("\n", *CALL))
    assert (spawn().say("Go."), model.last.results) == ("Done.", ["ebb\nflow"])


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ("", CALL),
        (TAGGED, f"Like this: {CALL}"),
        (TAGGED, f"{CALL} reads it."),
        (TAGGED, CALL.replace("read_file", "other")),
        (TAGGED, CALL[:-2]),
    ],
)
def test_anything_else_stays_text(configure, spawn, model, settings, text):
    configure(settings)
    model.replies(say(*text))
    assert (spawn().say("Go."), len(model.requests)) == (text, 1)
