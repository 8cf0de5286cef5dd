"""`/background` and `/tasks`. Starting a run or a merge is a turn, so that it can be undone."""

from functools import partial

from marline.agent.agent import AgentParts, Outcome
from marline.agent.own_round import own_reply, run_own_calls
from marline.agent.tasks.tasks import Tasks
from marline.agent.tasks.tools import ManageTask, TaskTool
from marline.agent.user_turn import OwnRound
from marline.domain.errors import ToolError
from marline.domain.events import TextDelta
from marline.domain.messages import Reply, Text, ToolResult, UserMessage
from marline.formats.json import Json
from marline.formats.markdown import code_span
from marline.formats.text import one_line

_NO_SUBAGENTS = "That takes a subagent, and `subagent_depth` is 0."
_HOW = "`/tasks N` opens one. To act: `/tasks stop N`, `continue N [TEXT]`, `merge N`, `discard N`."
_DESCRIPTION_CHARS = 40
_SHOWN_STEPS = 200


def start_in_background(agent: AgentParts, prompt: str) -> str | OwnRound:
    if not prompt:
        return "Say what the task is: `/background PROMPT`."
    if not isinstance(tool := agent.bridge.tools.get(TaskTool.name), TaskTool):
        return _NO_SUBAGENTS
    return partial(_start, tool, prompt)


async def answer_tasks_command(agent: AgentParts, tasks: Tasks, words: str) -> str | OwnRound:
    try:
        match words.split(maxsplit=2):
            case []:
                rows = [f"- {code_span(info.text)}" for info in tasks.infos()]
                none = "There are no tasks. `/background PROMPT` starts one."
                return "\n".join([*rows, "", _HOW]) if rows else none
            case [number] if _is_number(number):
                return task_markdown(agent, tasks, int(number))
            case ["stop", number] if _is_number(number):
                task = tasks.get(int(number))
                await tasks.stop(task)
                return f"Task {task.number} has ended."
            case ["discard", number] if _is_number(number):
                return await tasks.discard(tasks.get(int(number)))
            case ["continue" | "merge" as action, number, *text] if _is_number(number):
                if not isinstance(tool := agent.bridge.tools.get(ManageTask.name), ManageTask):
                    return _NO_SUBAGENTS
                given: Json = {"id": tasks.get(int(number)).number, "action": action}
                if action == "continue":
                    given |= {"action": "message", "text": text[0] if text else "Go on."}
                return partial(_call, tool.for_user(), given, None)
    except ToolError as error:
        return str(error)
    return _HOW


def task_markdown(agent: AgentParts, tasks: Tasks, number: int) -> str:
    """Return a task's prompts, steps and report."""
    task = tasks.get(number)
    info = next(info for info in tasks.infos() if info.number == number)
    rows, said, live = [], "", task.history.live
    for message in live.values():
        if isinstance(message, UserMessage) and message.is_prompt:
            rows.append(f"- Prompt: {code_span(one_line(message.typed_text, 300))}")
        elif isinstance(message, Reply):
            said = message.text
            for call in message.calls:
                title = agent.bridge.headline(call.name, call.parsed_arguments()).title
                has_failed = isinstance(result := live.get(call.id), ToolResult) and result.is_error
                rows.append(f"- {code_span(title)}{' (failed)' * has_failed}")
    ending = f"When it ended: {task.report.notice}" if task.report else ""
    parts = code_span(info.text), "\n".join(rows[-_SHOWN_STEPS:]), said
    return "\n\n".join(filter(None, [*parts, ending]))


async def _start(tool: TaskTool, prompt: str, agent: AgentParts) -> Outcome:
    message = agent.history.prompt()
    attached = (part for part in (message.parts if message else ()) if not isinstance(part, Text))
    tool = tool.attaching(*attached)
    description = one_line(prompt, _DESCRIPTION_CHARS)
    given = {"description": description, "prompt": prompt, "background": True, "isolated": True}
    return await _call(tool, given, "It works in a copy, and `/tasks` shows it.", agent)


async def _call(
    tool: TaskTool | ManageTask, given: Json, more: str | None, agent: AgentParts
) -> Outcome:
    [result] = await run_own_calls(agent, (tool.name, given), using=tool)
    text = result.text.partition("\n")[0]  # The other lines are for the model.
    reply = own_reply(text if result.is_error or not more else f"{text} {more}")
    agent.history.add(reply)
    await agent.emit(TextDelta(reply.id, reply.text))
    return Outcome("end_turn", reply.text)


def _is_number(word: str) -> bool:
    return word.isdecimal() and len(word) < 10
