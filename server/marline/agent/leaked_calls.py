"""Calls that arrive as text, because the server failed to parse the model's own format."""

import json
import re
from collections.abc import Collection, Iterator

from marline.domain.chat import Piece, Receive, TextPiece, ToolPiece, ToolStart
from marline.formats.json import to_json
from marline.tools.repair.names import tool_named

ASK_AGAIN = (
    "Your reply ended in a tool call written as text, so it did not run. If you meant to make it, "
    "make it as a real call. Otherwise, finish your answer."
)

# How the formats of Hermes and Qwen, Llama, Mistral, Claude, DeepSeek, Kimi and gpt-oss begin.
_TAGS = (
    "<tool_call>",
    "<function=",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    "<function_calls>",
    "<invoke name=",
    "<｜tool▁call",
    "<|tool_call",
    "<|channel|>commentary to=",
)
_BARE = ('{"name":', '[{"name":', '{"type":"function"', '```json{"name":', '```{"name":')
_PATCH = "*** Begin Patch"
_TAGGED = "|".join(map(re.escape, _TAGS))
# After its tag a call goes on with a bracket or a name, and an explanation as a sentence.
_GOES_ON_AS_PROSE = rf"(?:{_TAGGED})(?: +[^\W\d]\w* | *[.,:;`(])"
_FRAMING = (
    r"(?:</?(?:tool_call|function_calls)>|<\|(?:python_tag|eo[mt]_id)\|>|\[TOOL_CALLS\]"
    r"|```(?:json)?|[;,\s])*"
)
_XML_START = r"""<(?:function=|invoke name=")([\w.:-]+)"?>\s*|([\w.-]+)\s*(?=<arg_key>)"""
_XML_ARGUMENT = (
    r"""(?s)(?:<parameter(?:=| name=")([\w-]+)"?>|<arg_key>([\w-]+)</arg_key>\s*<arg_value>)"""
    r"\n?(.*?)\n?</(?:parameter|arg_value)>\s*"
)
_XML_END = r"\s*</(?:function|invoke|tool_call)>"
_NAME_THEN_JSON = r"([\w.-]+)(?:\[ARGS\]|\s*)(?=\{)"
_START_CHARS = 80

Call = tuple[str, str]  # A call is a name and its arguments as JSON text.


class LeakedCalls:
    """A filter that turns an answer that is nothing but calls written as text into real calls.

    It buffers the answer for as long as that is possible. Text that begins or continues as prose is
    passed on, so an example in it never runs.
    """

    def __init__(self, offered: Collection[str], receive: Receive) -> None:
        self._offered = offered
        self._receive = receive
        self._held: list[str] | None = []  # None once the answer cannot be a call
        self._start = ""

    async def receive(self, piece: Piece) -> None:
        if self._held is not None and isinstance(piece, TextPiece):
            self._held.append(piece.text)
            if len(self._start) < _START_CHARS:
                self._start = (self._start + piece.text).lstrip()
                if not _may_be_call(self._start):
                    await self._release()
            return
        if isinstance(piece, ToolStart):
            await self._release()
        await self._receive(piece)

    async def finish(self, is_cut_off: bool) -> None:
        calls = self._calls_in("".join(self._held or ()).strip())
        if not calls:
            await self._release()
        for number, (name, arguments) in enumerate(calls):
            await self._receive(ToolStart(name))
            await self._receive(ToolPiece(number, arguments))

    def _calls_in(self, text: str) -> list[Call]:
        if not text:
            return []
        if text.startswith(_PATCH):
            is_whole = text.endswith("*** End Patch") and "apply_patch" in self._offered
            return [("apply_patch", to_json({"patch": text}).decode())] if is_whole else []
        calls, rest = _read_calls(text)
        if not text.startswith(_TAGS):
            names = (tool_named(name, self._offered) for name, _ in calls)
            return calls if not rest and all(name in self._offered for name in names) else []
        if calls and not rest:
            return calls
        if _is_prose(rest, after_calls=bool(calls)):
            return []
        # No call runs. The text becomes one broken call, whose error asks the model to try again.
        named = re.search(r'(?:"name":\s*"|name="|function=|functions\.)([\w-]+)', rest)
        return [(named[1] if named else "", text)]

    async def _release(self) -> None:
        text, self._held = "".join(self._held or ()), None
        if text:
            await self._receive(TextPiece(text))


def ends_in_call(answer: str) -> bool:
    """Whether an answer ends in a call outside any code block, which may be just an example."""
    tail = answer.rpartition("```")[2]
    if answer.count("```") % 2 or not (start := re.search(rf"(?m)^(?:{_TAGGED})", tail)):
        return False
    calls, rest = _read_calls(tail[start.start() :].strip())
    return bool(calls) and not rest


def _may_be_call(start: str) -> bool:
    if any(tag.startswith(start[: len(tag)]) for tag in (*_TAGS, _PATCH)):
        return not re.match(_GOES_ON_AS_PROSE, start)
    dense = "".join(start.split())
    return any(opening.startswith(dense[: len(opening)]) for opening in _BARE)


def _is_prose(rest: str, after_calls: bool) -> bool:
    """Whether what could not be read as a call is an explanation, and not a broken call."""
    if after_calls and not rest.startswith((*_TAGS, '{"name"')):
        return True
    return re.search(r"</(?:tool_call|function|function_calls)>\s*[^\s<]", rest) is not None


def _read_calls(text: str) -> tuple[list[Call], str]:
    """Return the calls that the text begins with, and the rest of the text."""
    calls: list[Call] = []
    position = 0
    framing = re.compile(_FRAMING)
    while True:
        position = found.end() if (found := framing.match(text, position)) else position
        try:
            more, position = _read_call(text, position)
        except (ValueError, RecursionError):
            return calls, text[position:]
        calls += more


def _read_call(text: str, start: int) -> tuple[list[Call], int]:
    decoder = json.JSONDecoder(strict=False)
    if opening := re.compile(_XML_START).match(text, start):
        arguments: dict[str, object] = {}
        position = opening.end()
        if text.startswith("{", position):
            arguments, position = decoder.raw_decode(text, position)
        while found := re.compile(_XML_ARGUMENT).match(text, position):
            arguments[found[1] or found[2]], position = found[3], found.end()
        if not (closing := re.compile(_XML_END).match(text, position)):
            raise ValueError("the call is not closed")
        return [(opening[1] or opening[2], to_json(arguments).decode())], closing.end()
    if named := re.compile(_NAME_THEN_JSON).match(text, start):
        end = decoder.raw_decode(text, named.end())[1]
        return [(named[1], text[named.end() : end])], end
    value, end = decoder.raw_decode(text, start)
    return list(_calls_in_json(value)), end


def _calls_in_json(value: object) -> Iterator[Call]:
    match value:
        case [dict(), *_]:
            for item in value:
                yield from _calls_in_json(item)
        case {"type": "function", "function": dict(inner)}:
            yield from _calls_in_json(inner)
        case {"name": str(name), "arguments": given, **rest} if rest.keys() <= {"id", "type"}:
            yield name, to_json(given).decode()
        case {"name": str(name), "parameters": given, **rest} if rest.keys() <= {"id", "type"}:
            yield name, to_json(given).decode()
        case _:
            raise ValueError("it is no call")
