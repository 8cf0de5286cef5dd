"""Getting a reply from a small model in steps: a choice held to a schema, then the text of it.

The outcome is an ordinary reply with ordinary calls, so the rest of the loop is as for any model.
"""

import re
from functools import partial

from msgspec import structs

from marline.agent.model_calls import Completion
from marline.domain.chat import ChatRequest, ToolSpec
from marline.domain.messages import Reply, ToolCall, ToolResult
from marline.formats.markdown import code_span
from marline.formats.text import one_line
from marline.retrieval.scoring import is_test_file

from ..agent import AgentParts
from ..next_reply import stream_reply
from ..own_round import as_completion, own_reply
from . import intent
from .briefing import Briefing
from .change import ChangeProgress
from .choices import Chooser
from .declarations import has_word
from .excerpts import Excerpt, Project
from .filters import ArgumentsCall, CodeBlockCall
from .transcript import as_plain_chat, instruction_for

# The model cannot choose these tools, since the briefing and the rewrites do their work.
_FILE_TOOLS = ("read_file", "write_file", "edit_file", "grep", "recall")
_NEW_FILE = "a new file"
_NO_CODE = "Nothing was written, since the reply had no code block."
_SPARE_TOKENS = 500  # New code may be this much longer than the old.


class ConstrainedTurn:
    """One turn of a small model, in steps: choose an action and places, rewrite, and report."""

    def __init__(
        self, agent: AgentParts, project: Project, briefing: Briefing, request: str
    ) -> None:
        self._agent = agent
        self._project = project
        self._listed = briefing.listed
        self._shown = {excerpt.label: excerpt for excerpt in briefing.excerpts}
        self._has_unshown = briefing.unlisted > 0 or not self._shown.keys() >= set(briefing.listed)
        self._request = request
        self._used_tools: set[str] = set()
        self._change: ChangeProgress | None = None  # This is set once files are known to change.
        self._last_write = ""  # The reply with this id rewrote the first place in the queue.

    async def complete(self, request: ChatRequest) -> Completion:
        if self._change is None:
            tools = {tool.name: tool for tool in request.tools if self._may_choose(tool.name)}
            action = await self._choose_action(request, tools)
            if action in tools:
                return await self._call(request, tools[action])
            if action != "edit":
                return await self._answer(request)
            self._change = ChangeProgress(self._project, self._request)
        change = self._change
        await self._follow_last_write(change)
        if not (change.queue or change.has_outcome):
            change.queue = await self._choose_places(request, change.visited)
        if not change.queue:
            return await self._finish(request, change)
        if (place := change.queue[0]).label not in self._shown and self._project.exists(place.path):
            return await self._read([place])
        return await self._rewrite(request, place)

    async def _finish(self, request: ChatRequest, change: ChangeProgress) -> Completion:
        """Run the command that was to follow the change, if any, and then report."""
        shell = next((tool for tool in request.tools if tool.name == "shell"), None)
        is_due = "command" in intent.steps_of(self._request) and change.is_complete
        if shell and is_due and self._may_choose(shell.name):
            return await self._call(request, shell)
        lines = [change.report()]
        if intent.spans_files(self._request) and self._has_unshown:
            lines.append("Only the files that matched best were looked at.")
        match list(self._agent.history.live.values())[-2:]:
            case [Reply(parts=[ToolCall(name="shell") as call]), ToolResult(text=output)]:
                command = code_span(one_line(str(call.parsed_arguments().get("command")), 200))
                status = output.rpartition("\n")[2]
                lines.append(f"{command}: {one_line(status, 200)}")
        return await as_completion(self._agent, own_reply("\n\n".join(lines)))

    def _may_choose(self, tool: str) -> bool:
        """Whether a tool is on offer. Each is used once, as a small model would not stop."""
        is_out_of_place = tool == "submit_plan" and self._agent.bridge.may_change_files
        return not (tool in _FILE_TOOLS or tool in self._used_tools or is_out_of_place)

    async def _choose_action(self, request: ChatRequest, tools: dict[str, ToolSpec]) -> str:
        """Choose an action.

        The model chooses poorly, so it is asked only what wording leaves open.
        """
        steps = [step for step in intent.steps_of(self._request) if step != "question"]
        if "shell" in tools and steps[:1] == ["command"]:
            return "shell"
        plain, actions = intent.intent_of(self._request), {}
        may_edit = plain in (None, "change") and self._agent.bridge.may_change_files
        if not (may_edit and plain == "change"):
            actions["answer"] = "it is a question"
        if may_edit:
            actions["edit"] = "something in the files must change"
        for name, tool in tools.items():
            if not (plain and name == "shell"):
                actions[name] = one_line(tool.description, 120)
        first, *others = actions
        return (await Chooser(self._agent, request).action(actions) if others else None) or first

    async def _choose_places(self, request: ChatRequest, visited: list[str]) -> list[Excerpt]:
        chooser = Chooser(self._agent, request)
        chosen = options = [label for label in self._candidate_labels() if label not in visited]
        if len(options) > 1 and intent.spans_files(self._request):
            chosen = await chooser.files("Which files must change?", options, 1)
        elif len(options) > 1:  # Asked for a list, the model would name every file.
            chosen = await chooser.file(options)
        if _NEW_FILE in chosen:
            chosen = [*(label for label in chosen if label != _NEW_FILE), *await chooser.new_file()]
        return [place for label in chosen for place in await self._places_for(label)]

    def _candidate_labels(self) -> list[str]:
        """Return the places that may be rewritten: those shown or listed, and likely new files."""
        request, options = self._request, list(self._shown) or self._listed
        tests = [label for label in options if is_test_file(label.partition(":")[0])]
        names = list(dict.fromkeys(re.findall(intent.FILE_NAME, request)))
        known = " ".join([*self._shown, *self._listed])
        new = [name for name in names if not has_word(known, name)]
        if new and new == names and all(intent.asks_for_file(request, name) for name in new):
            return new
        if intent.reports_failing_test(request):
            # A failing test must not be fixed by changing the test.
            return [label for label in options if label not in tests] or options or new
        if intent.asks_for_tests(request) and not any(map(is_test_file, names)):
            return [*tests, _NEW_FILE]
        if not names and (not self._shown or intent.asks_to_create(request)):
            return [*options, _NEW_FILE]
        return options + new

    async def _places_for(self, label: str) -> list[Excerpt]:
        if label in self._shown:
            return [self._shown[label]]
        if self._project.exists(label):
            return await self._project.excerpts([label], self._request)
        return [Excerpt(label, None, "")]

    async def _answer(self, request: ChatRequest) -> Completion:
        if self._listed and not (self._shown or self._used_tools):
            question = "Which files, if any, do you need to see?"
            paths = await Chooser(self._agent, request).files(question, self._listed, 0)
            if excerpts := await self._project.excerpts(paths, self._request):
                return await self._read(excerpts)
        return await stream_reply(self._agent, as_plain_chat(request, ""))

    async def _read(self, excerpts: list[Excerpt]) -> Completion:
        self._shown |= {excerpt.label: excerpt for excerpt in excerpts}
        reads = (("read_file", excerpt.read_arguments) for excerpt in excerpts)
        return await as_completion(self._agent, own_reply(*reads))

    async def _call(self, request: ChatRequest, tool: ToolSpec) -> Completion:
        self._used_tools.add(tool.name)
        asking = as_plain_chat(request, instruction_for(tool.name, {}))
        asking = asking.replace(output_schema=tool.parameters)
        return await stream_reply(self._agent, asking, partial(ArgumentsCall, tool.name))

    async def _rewrite(self, request: ChatRequest, place: Excerpt) -> Completion:
        old = self._agent.history.redactor.mask(place.text)
        if place.line is None and (not old or "write_file" in self._agent.bridge.tools):
            tool, given, argument = "write_file", {"path": place.path}, "content"
        else:
            tool, given, argument = "edit_file", {"path": place.path, "old_text": old}, "new_text"
        ending = "\n" if not old or old.endswith("\n") else ""
        nests = "```" in old or place.path.endswith(".md")
        max_tokens = len(old) // 2 + _SPARE_TOKENS if old else None
        asking = as_plain_chat(request, instruction_for(tool, given)).replace(
            max_tokens=min(filter(None, (max_tokens, request.max_tokens)), default=None),
            # What follows the code block is an explanation that nobody would see.
            stop=() if nests else ("\n```\n",),
        )
        new_filter = partial(
            CodeBlockCall, tool=tool, given=given, argument=argument, ending=ending, nests=nests
        )
        done = await stream_reply(self._agent, asking, new_filter)
        if not done.reply.calls and done.finish != "refusal":
            await as_completion(self._agent, reply := own_reply((tool, given)))
            failed = structs.replace(reply.calls[0], fault=_NO_CODE)
            done = done._replace(reply=structs.replace(reply, parts=(failed,)))
        self._last_write = done.reply.id
        return done

    async def _follow_last_write(self, change: ChangeProgress) -> None:
        live = self._agent.history.live
        reply, self._last_write = live.get(self._last_write), ""
        if not (isinstance(reply, Reply) and reply.calls):
            return
        if isinstance(result := live.get(reply.calls[0].id), ToolResult):
            # If the model's first choice needs no change, it may choose once more.
            may_move_on = not change.visited and len(self._candidate_labels()) > 1
            await change.take_result(reply.calls[0], result, self._shown.values(), may_move_on)
