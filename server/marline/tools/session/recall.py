"""`recall`, which searches and reads what has left the model's context."""

from collections.abc import Callable
from typing import Any

from marline.context.conversation import recall
from marline.domain.entries import Log
from marline.domain.errors import ToolError
from marline.domain.messages import Headline
from marline.domain.tools import Invocation, ToolOutput, given_text
from marline.formats.patterns import lazy_pattern
from marline.formats.text import one_line
from marline.runtime.threads import run_abandonable
from marline.tools.base import Arguments, BuiltInTool

_REFERENCE = lazy_pattern(r"""["']?(#?)([a-z2-7]{9})(?:[:\s]+(\d{1,10}))?["']?""")
_PAGE_CHARS = 20_000
_MAX_HITS = 6


class RecallArguments(Arguments):
    query: str


class Recall(BuiltInTool[RecallArguments]):
    name = recall.TOOL_NAME
    description = (
        "Get back anything from this session that was cut or removed from your context. The "
        'query is words to search for, "#id" to read that item, or "#id:offset" to read on.'
    )
    brief = "Find text that was removed from this chat."
    arguments = RecallArguments
    lane = "read"

    def __init__(self, log: Log) -> None:
        self._log = log

    def headline(self, given: dict[str, Any]) -> Headline:
        return Headline(one_line(f"Recall {given_text(given, 'query')}", 200), "search")

    async def run(self, arguments: RecallArguments, invocation: Invocation) -> ToolOutput:
        if not (query := arguments.query.strip()):
            raise ToolError("The query is empty.")
        text = await run_abandonable(self._answer, query, invocation.room_for)
        return ToolOutput(text)

    def _answer(self, query: str, room_for: Callable[[str], int]) -> str:
        if reference := _REFERENCE.fullmatch(query):
            if item := recall.find_item(self._log, reference[2]):
                return _page(item, int(reference[3] or 0), room_for)
            if reference[1]:
                raise ToolError(f"There is no item {query}. Search for it by words.")
        hits = recall.search(self._log, query, _MAX_HITS)
        found = "\n\n".join(f'["#{h.item_id}:{h.offset}", {h.source}]\n{h.snippet}' for h in hits)
        return found[: room_for(found)] or "Nothing in this session matches."


def _page(item: recall.Item, start: int, room_for: Callable[[str], int]) -> str:
    size = len(item.text)
    if start >= size:
        raise ToolError(f"That item has only {size} characters.")
    end = start + max(room_for(item.text[start : start + _PAGE_CHARS]), 1)
    more = f'\n[More: recall "#{item.id}:{end}"]' if end < size else ""
    return f"[{item.source}, characters {start}-{end} of {size}]\n{item.text[start:end]}{more}"
