"""The short questions that a small model is asked, each with its answer held to a schema."""

import re
from collections.abc import Iterable, Mapping, Sequence

from marline.domain.chat import ChatRequest
from marline.formats.json import Json, to_json

from ..agent import AgentParts
from ..next_reply import stream_reply
from .declarations import has_word
from .intent import FILE_NAME
from .transcript import as_plain_chat

_MAX_FILES = 12
_ANSWER_TOKENS = 200


class Chooser:
    """Asks the model multiple-choice questions about a request, outside the history."""

    def __init__(self, agent: AgentParts, request: ChatRequest) -> None:
        self._agent = agent
        self._request = request

    async def action(self, meanings: Mapping[str, str]) -> str | None:
        lines = (f'"{name}": {meaning}' for name, meaning in meanings.items())
        question = "\n".join(["What does this need? Reply with one of:", *lines])
        answer = await self._ask(question, _one_of(meanings))
        return next(iter(_options_in(answer, meanings)), None)

    async def file(self, options: Sequence[str]) -> list[str]:
        """Ask which one file to change. The list is empty if the answer names none."""
        question = 'Which file has the code to change? Reply as {"file": "..."}.'
        answer = await self._ask(question, _object("file", _one_of(options)))
        return _options_in(answer, options)[:1]

    async def files(self, question: str, options: Sequence[str], least: int) -> list[str]:
        counts = {"minItems": least, "maxItems": min(len(options), _MAX_FILES)}
        schema = _object("files", {"type": "array", "items": _one_of(options), **counts})
        answer = await self._ask(f'{question} Reply as {{"files": [...]}}.', schema)
        return _options_in(answer, options)[:_MAX_FILES]

    async def new_file(self) -> list[str]:
        path = {"type": "string", "pattern": r"^[A-Za-z0-9_./-]{1,80}$"}
        question = 'Name the new file. Reply as {"file": "..."}.'
        return re.findall(FILE_NAME, await self._ask(question, _object("file", path)))[:1]

    async def _ask(self, question: str, schema: Json) -> str:
        asking = as_plain_chat(self._request, question)
        asking = asking.replace(output_schema=schema, max_tokens=_ANSWER_TOKENS)
        return (await stream_reply(self._agent, asking, is_shown=False)).reply.text


def _one_of(options: Iterable[str]) -> Json:
    return {"type": "string", "enum": list(options)}


def _object(name: str, schema: Json) -> Json:
    return {
        "type": "object",
        "properties": {name: schema},
        "required": [name],
        "additionalProperties": False,
    }


def _options_in(answer: str, options: Iterable[str]) -> list[str]:
    """Return the options that an answer names, in order, even if it ignores the schema."""
    quoted = {to_json(option).decode(): option for option in options}
    exact = [option for form, option in quoted.items() if form in answer]
    return sorted(exact or (o for o in quoted.values() if has_word(answer, o)), key=answer.find)
