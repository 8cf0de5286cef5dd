"""Getting a reply from a small model in steps: a choice held to a schema, then the text of it.

The outcome is an ordinary reply with ordinary calls, so the rest of the loop is as for any model.
"""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from marline.domain.chat import ChatRequest, TextPiece, ToolPiece, ToolSpec, ToolStart
from marline.domain.messages import Reply, ToolCall, ToolResult
from marline.domain.text import Json, one_line, to_json
from marline.retrieval.scoring import is_test_file

from ..agent import Agent
from ..caller import Completion
from ..rounds import own_reply, stream_reply
from .briefing import Briefing, Excerpt, Project
from .declarations import has_word, names_lost
from .filters import ArgumentsCall, CodeBlockCall
from .intent import (
    FILE_NAME,
    Intent,
    asks_for_tests,
    asks_to_create,
    asks_to_run,
    reports_failing_test,
    spans_files,
)
from .rewrites import is_same_code
from .transcript import instruction_for, transcript

_FILE_TOOLS = ("read_file", "write_file", "edit_file", "apply_patch", "grep", "recall")
_NEW_FILE = "a new file"
_MOST_FILES_CHOSEN = 3
_MOST_FILES_CHANGED = 12
_CHOICE_TOKENS = 100
_SPARE_TOKENS = 500  # for new code, beyond the length of the old


class ConstrainedTurn:
    """One turn's steps: choose what to do and where, rewrite each place, and report."""

    def __init__(
        self,
        agent: Agent,
        project: Project,
        briefing: Briefing,
        request: str,
        intent: Intent | None,
    ) -> None:
        self._agent = agent
        self._project = project
        self._listed = briefing.listed
        self._shown = {excerpt.label: excerpt for excerpt in briefing.excerpts}
        self._request = request
        self._intent = intent
        self._used_tools: set[str] = set()
        self._has_browsed = False
        self._queue: list[Excerpt] | None = None  # the places to rewrite, once they are chosen
        self._last_write: str | None = None  # the id of the reply that rewrote the first of them
        self._retried: set[str] = set()
        self._done: list[str] = []
        self._changed: list[str] = []
        self._failures: list[str] = []

    @property
    def is_changing(self) -> bool:
        return self._queue is not None

    @property
    def has_reported(self) -> bool:
        return self._queue == []

    async def complete(self, request: ChatRequest) -> Completion:
        await self._follow_last_write()
        if self._queue is None:
            tools = {t.name: t for t in request.tools if self._may_choose(t.name)}
            action = await self._choose_action(request, list(tools.values()))
            if action in tools:
                return await self._call(request, tools[action])
            if action != "edit":
                return await self._answer(request)
            self._queue = await self._choose_places(request)
        if not self._queue:
            return await own_reply(self._agent, [TextPiece(self._report())])
        if (place := self._queue[0]).label not in self._shown and self._project.exists(place.path):
            return await self._read([place])
        return await self._rewrite(request, place)

    def _may_choose(self, tool: str) -> bool:
        """Files are read and written by the steps here. Another tool is called once a turn."""
        is_out_of_place = tool == "submit_plan" and self._agent.bridge.may_change_files
        return not (tool in _FILE_TOOLS or tool in self._used_tools or is_out_of_place)

    async def _choose_action(self, request: ChatRequest, tools: Sequence[ToolSpec]) -> str:
        """It is offered only what the request's wording leaves open, since it chooses poorly."""
        actions = {tool.name: one_line(tool.description, 120) for tool in tools}
        if "shell" in actions and asks_to_run(self._request):
            return "shell"
        if self._intent:
            actions.pop("shell", None)
        may_edit = self._intent in (None, "change") and self._agent.bridge.may_change_files
        if may_edit:
            actions = {"edit": "something in the files must change"} | actions
        if not (may_edit and self._intent == "change"):
            actions = {"answer": "it is a question"} | actions
        if len(actions) == 1:
            return next(iter(actions))
        lines = (f'"{name}": {meaning}' for name, meaning in actions.items())
        question = "\n".join(["What does this need? Reply with one of:", *lines])
        answer = await self._ask(request, question, _one_of(actions))
        return next(iter(_options_in(answer, actions)), "answer")

    async def _choose_places(self, request: ChatRequest) -> list[Excerpt]:
        chosen = options = [o for o in self._places_on_offer() if o not in self._done]
        if len(options) > 1 and spans_files(self._request):
            chosen = await self._choose_files(request, "Which files must change?", options, 1)
        elif len(options) > 1:  # Given a list to fill, it would name every file.
            question = 'Which file has the code to change? Reply as {"file": "..."}.'
            answer = await self._ask(request, question, _object("file", _one_of(options)))
            chosen = _options_in(answer, options)[:1]
        if _NEW_FILE in chosen:
            chosen = [*(c for c in chosen if c != _NEW_FILE), *await self._name_new_file(request)]
        return [place for label in chosen for place in await self._places_for(label)]

    def _places_on_offer(self) -> list[str]:
        """What it has been shown, or else listed, and the new files that the request may mean."""
        options = list(self._shown) or self._listed
        known = [*self._shown, *self._listed]
        names = dict.fromkeys(re.findall(FILE_NAME, self._request))
        # `json.loads` looks like a file's name, and is in the code.
        texts = [*known, *(excerpt.text for excerpt in self._shown.values())]
        new = [name for name in names if not any(has_word(text, name) for text in texts)]
        if reports_failing_test(
            self._request
        ):  # A failing test is not mended by changing the test.
            return [o for o in options if not is_test_file(o.partition(":")[0])] or options or new
        if asks_for_tests(self._request) and not names:
            return [*(o for o in options if is_test_file(o.partition(":")[0])), _NEW_FILE]
        if not names and (not self._shown or asks_to_create(self._request)):
            new = [_NEW_FILE]
        return options + new

    async def _places_for(self, label: str) -> list[Excerpt]:
        if label in self._shown:
            return [self._shown[label]]
        if self._project.exists(label):
            return await self._project.excerpts([label], self._request)
        return [Excerpt(label, None, "")]

    async def _name_new_file(self, request: ChatRequest) -> list[str]:
        path = {"type": "string", "pattern": r"^[A-Za-z0-9_./-]{1,80}$"}
        question = 'Name the new file. Reply as {"file": "..."}.'
        return re.findall(FILE_NAME, await self._ask(request, question, _object("file", path)))[:1]

    async def _choose_files(
        self, request: ChatRequest, question: str, options: list[str], least: int
    ) -> list[str]:
        counts = {"minItems": least, "maxItems": _MOST_FILES_CHOSEN}
        schema = _object("files", {"type": "array", "items": _one_of(options), **counts})
        answer = await self._ask(request, f'{question} Reply as {{"files": [...]}}.', schema)
        return _options_in(answer, options)[:_MOST_FILES_CHOSEN]

    async def _ask(self, request: ChatRequest, question: str, schema: Json) -> str:
        asking = _plain(request, question).replace(output_schema=schema, max_tokens=_CHOICE_TOKENS)
        return (await stream_reply(self._agent, asking, is_shown=False)).reply.text

    async def _answer(self, request: ChatRequest) -> Completion:
        if self._listed and not (self._shown or self._has_browsed or self._used_tools):
            self._has_browsed = True
            question = "Which files, if any, do you need to see?"
            paths = await self._choose_files(request, question, self._listed, 0)
            if excerpts := await self._project.excerpts(paths, self._request):
                return await self._read(excerpts)
        return await stream_reply(self._agent, _plain(request, ""))

    async def _read(self, excerpts: list[Excerpt]) -> Completion:
        self._shown |= {excerpt.label: excerpt for excerpt in excerpts}
        pieces = (
            piece
            for number, excerpt in enumerate(excerpts)
            for piece in (
                ToolStart("read_file"),
                ToolPiece(number, to_json(excerpt.read_arguments).decode()),
            )
        )
        return await own_reply(self._agent, pieces)

    async def _call(self, request: ChatRequest, tool: ToolSpec) -> Completion:
        self._used_tools.add(tool.name)
        asking = _plain(request, instruction_for(tool.name, {}))
        asking = asking.replace(output_schema=tool.parameters)
        return await stream_reply(self._agent, asking, partial(ArgumentsCall, tool.name))

    async def _rewrite(self, request: ChatRequest, place: Excerpt) -> Completion:
        old = self._agent.history.mask(place.text)
        if place.line is None:
            tool, given, argument = "write_file", {"path": place.path}, "content"
            ending = "" if old and not old.endswith("\n") else "\n"
        else:
            tool, given, argument = "edit_file", {"path": place.path, "old_text": old}, "new_text"
            ending = ""
        most = len(old) // 2 + _SPARE_TOKENS if old else None
        asking = _plain(request, instruction_for(tool, given)).replace(
            max_tokens=min(filter(None, (most, request.max_tokens)), default=None),
            # What follows the code block is an explanation that nobody would see.
            stop=() if "```" in old or place.path.endswith(".md") else ("\n```\n",),
        )
        new_filter = partial(CodeBlockCall, tool, given, argument, ending)
        done = await stream_reply(self._agent, asking, new_filter)
        self._last_write = done.reply.id
        return done

    async def _follow_last_write(self) -> None:
        """Take the result of the last rewrite: go on to the next place, or try this one again."""
        live = self._agent.history.live
        reply, self._last_write = live.get(self._last_write or ""), None
        if not (isinstance(reply, Reply) and reply.calls and self._queue):
            return
        call, place = reply.calls[0], self._queue[0]
        result = live.get(call.id)
        if isinstance(result, ToolResult) and not result.is_error:
            self._changed.append(place.path)
            self._done.append(self._queue.pop(0).label)
            await self._queue_users(place, call)
        elif is_same_code(place.text, _code_in(call)) and self._has_other_places(place):
            self._done.append(self._queue.pop(0).label)
            if not (
                self._changed or self._queue
            ):  # It chose the wrong place, and may choose again.
                self._queue, self._intent = None, "change"
        elif call.fault and place.label not in self._retried:
            self._retried.add(place.label)
        else:
            why = one_line(result.text.partition("\n")[0], 300) if result else ""
            self._failures.append(f"{place.path} was not changed. {why}")
            # After a refusal by the user or a rule, the other places would be half a change.
            del self._queue[: 1 if call.fault else None]

    def _has_other_places(self, place: Excerpt) -> bool:
        if self._changed or (self._queue and self._queue[1:]):
            return True
        return not self._done and any(label != place.label for label in self._places_on_offer())

    async def _queue_users(self, place: Excerpt, call: ToolCall) -> None:
        """Code that uses a name which the request had renamed or removed must follow."""
        assert self._queue is not None
        for name in names_lost(place.text, _code_in(call)):
            if not has_word(self._request, name):
                continue
            shown = [e for e in self._shown.values() if has_word(e.text, name)]
            for user in (*shown, *await self._project.users_of(name)):
                taken = [*self._done, *(queued.label for queued in self._queue)]
                if user.label not in taken and len(taken) < _MOST_FILES_CHANGED:
                    self._queue.append(user)

    def _report(self) -> str:
        """marline writes it, from the results. A small model would claim what it did not do."""
        changed = ", ".join(dict.fromkeys(self._changed))
        lines = [*self._failures, f"Changed {changed}." if changed else ""]
        return "\n\n".join(filter(None, lines)) or "Nothing was changed. Name the file to change."


def _plain(request: ChatRequest, instruction: str) -> ChatRequest:
    return request.replace(messages=transcript(request.messages, instruction), tools=())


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
    """The options that it names, in its order. A server may have ignored or refused the schema."""
    quoted = {to_json(option).decode(): option for option in options}
    exact = [option for form, option in quoted.items() if form in answer]
    return sorted(exact or (o for o in quoted.values() if has_word(answer, o)), key=answer.find)


def _code_in(call: ToolCall) -> str:
    given = call.parsed_arguments()
    return str(given.get("content", given.get("new_text", "")))
