import gzip
import json

import anyio
import httpx
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.lib.streaming.chat import ChatCompletionStreamState

from marline.agent.reply import ReplyBuilder
from marline.config.settings import Limits, ModelSettings
from marline.domain.errors import CompletionError
from marline.domain.messages import Headline, Reasoning
from marline.domain.usage import Usage
from marline.providers.endpoints.endpoint import Endpoint
from marline.providers.endpoints.presets import Preset
from marline.providers.wires.openai_chat.adapter import ChatCompletions
from marline.providers.wires.streaming import read_reply
from tests.support.programs import SHARED

DONE = b"data: [DONE]\n\n"


def event(chunk):
    return b"data: " + json.dumps(chunk, ensure_ascii=False).encode() + b"\n\n"


def delta(finish=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


def fragment(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def read(*chunks, headers=None, **options):
    """What the adapter makes of a response that arrives in these chunks."""

    async def body():
        for chunk in chunks:
            yield chunk

    async def ignore(event):
        pass

    async def chat():
        endpoint = Endpoint(provider="test", base_url="http://127.0.0.1", preset=Preset())
        builder = ReplyBuilder("test/m", ignore, lambda name, _: Headline(name, "other"))
        wire = ChatCompletions(endpoint, "m", ModelSettings(**options), Limits())
        response = httpx.Response(200, headers=headers, content=body())
        final = await read_reply(response, wire._reader(), wire._transport, builder.receive)
        return builder.reply(final.finish == "length"), final

    return anyio.run(chat)


def thought(reply):
    return "".join(part.text for part in reply.parts if isinstance(part, Reasoning))


def cut(data, places):
    places = sorted(place % (len(data) + 1) for place in places)
    return [data[start:end] for start, end in zip([0, *places], [*places, None], strict=True)]


def test_a_compressed_stream_is_decoded():
    packed = gzip.compress(delta(content="Hello") + DONE)
    reply, _ = read(*cut(packed, [5, 20]), headers={"Content-Encoding": "gzip"})
    assert reply.text == "Hello"


texts = st.text(st.sampled_from('ab é😀\u2028\x85\n\r"\\:'), min_size=1)
places = st.lists(st.integers(0, 10_000), max_size=30)


@given(texts, texts, texts, places, places, st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_any_chunk_boundary_gives_the_same_reply(reasoning, text, path, splits, cuts, end):
    arguments = json.dumps({"path": path})
    stream = b": keep-alive\n\n" + b"".join(delta(reasoning=p) for p in cut(reasoning, splits))
    stream += b"".join(delta(content=piece) for piece in cut(text, splits))
    stream += fragment("read_file", index=0, id="a")
    stream += b"".join(fragment(arguments=piece, index=0) for piece in cut(arguments, splits))
    reply, _ = read(*cut((stream + delta("tool_calls") + DONE).replace(b"\n", end), cuts))
    assert (thought(reply), reply.text) == (reasoning, text)
    assert [call.parsed_arguments() for call in reply.calls] == [{"path": path}]


@given(places, st.booleans())
def test_think_tags_cut_anywhere(splits, opened_by_template):
    text = ("" if opened_by_template else "\n<think>") + "a < b</think>\n\nSay <think> so"
    chunks = [delta(content=piece) for piece in cut(text, splits)]
    reply, _ = read(*chunks, DONE, starts_in_reasoning=opened_by_template)
    assert (thought(reply), reply.text) == ("a < b", "Say <think> so")


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment("f", '{"a":', id="1"), fragment(None, "1}"), fragment("g", "{}", id="2")],
        [fragment("f", '{"a":1}', id="1", index=0), fragment("g", "", id="2", index=0)],
        [fragment("f", '{"a":1}', id="", index=0), fragment("g", "{}", id="", index=1)],
        [fragment("f", '{"a":1}', id=""), fragment("g", "{}", id="")],
        [
            fragment("f", '{"a":', id="1", index=0),
            fragment("", "1}", id="", index=0),
            fragment("g", index=1),
        ],
        [
            fragment("f", '{"a":', id="1", index=0),
            fragment("f", "1}", id="1", index=0),
            fragment("g", index=1),
        ],
        [fragment("f", {"a": 1}, id="1", index=0), fragment("g", {}, id="1", index=1)],
        [fragment("f", {"a": 1}, id="1", index=0), fragment("g", {}, id="1", index=0)],
        [
            fragment("f", '{"a"', index=0),
            fragment("g", "{}", index=1),
            fragment(None, ":1}", index=0),
        ],
        [
            fragment(None, '{"a"', id="1", index=0),
            fragment("f", ":1}", index=0),
            fragment("g", index=1),
        ],
    ],
)
def test_every_way_to_stream_two_calls(fragments):
    reply, _ = read(
        event({"choices": []}), event({"choices": [{"delta": None}]}), *fragments, delta("stop")
    )
    assert [(c.name, c.arguments, c.fault) for c in reply.calls] == [
        ("f", '{"a":1}', None),
        ("g", "{}", None),
    ]


def test_reasoning_in_two_fields_or_in_parts_counts_once():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "b"}]},
        {"type": "text", "text": "c"},
    ]
    reply, _ = read(delta(reasoning_content="a", reasoning="a"), delta(content=parts), DONE)
    assert (thought(reply), reply.text) == ("ab", "c")


COUNTS = {"prompt_tokens": 10, "completion_tokens": 2}


@pytest.mark.parametrize(
    ("chunk", "usage"),
    [
        ({"choices": [], "usage": COUNTS}, Usage(10, 2)),
        ({"choices": [{"usage": COUNTS}]}, Usage(10, 2)),
        ({"x_groq": {"usage": COUNTS}}, Usage(10, 2)),
        ({"usage": {**COUNTS, "prompt_cache_hit_tokens": 4, "cost": 0.5}}, Usage(10, 2, 4, 0, 0.5)),
        (
            {
                "usage": {
                    **COUNTS,
                    "prompt_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 3},
                }
            },
            Usage(10, 2, 4, 3),
        ),
    ],
)
def test_usage_wherever_it_comes(chunk, usage):
    assert read(delta("stop", content="a"), event(chunk), DONE)[1].usage == usage


def test_either_end_marker_is_enough_and_a_whole_message_is_taken_too():
    whole = json.dumps(
        {"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}]}, indent=1
    )
    for chunks in (
        [delta(content="a"), DONE.strip()],
        [delta("stop", content="a")],
        [whole.encode()],
    ):
        assert read(*chunks)[0].text == "a"


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        (b"", "network"),
        (b'data: {"choices": [{"del', "network"),
        (
            b'event: error\ndata: {"error": {"message": "Bad call", "status_code": 400}}\n\n',
            "bad_request",
        ),
        (
            event(
                {"choices": [{"delta": {"content": ""}}], "error": {"code": 429, "message": "Wait"}}
            ),
            "rate_limit",
        ),
        (
            event({"error": {"code": "context_length_exceeded", "message": "Too much"}}),
            "context_overflow",
        ),
    ],
)
def test_a_stream_that_fails(last, kind):
    with pytest.raises(CompletionError) as failure:
        read(delta(content="a"), last)
    assert failure.value.kind == kind


@pytest.mark.parametrize("name", ["chat", "reasoning", "tool-call"])
def test_real_captures_read_as_the_official_sdk_reads_them(name):
    if not (file := SHARED / f"data/captures/llama-{name}-stream.sse").exists():
        pytest.skip("the captures are not here")
    state = ChatCompletionStreamState()
    for line in file.read_bytes().splitlines():
        if line.startswith(b"data: {"):
            state.handle_chunk(openai.types.chat.ChatCompletionChunk.model_validate_json(line[6:]))
    expected = state.current_completion_snapshot
    message = expected.choices[0].message
    reply, final = read(file.read_bytes())
    assert reply.text == (message.content or "")
    assert final.usage.input_tokens == expected.usage.prompt_tokens
    assert thought(reply) == getattr(message, "reasoning_content", "")
    calls = [json.loads(call.function.arguments) for call in message.tool_calls or []]
    assert [call.parsed_arguments() for call in reply.calls] == calls
