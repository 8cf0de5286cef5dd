"""`task`, which starts a subagent, and `manage_task`, which deals with a numbered one."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal

import anyio
from msgspec import Meta, structs

from marline.agent.delegation import delegate
from marline.context.conversation.history import History
from marline.domain.entries import Delegation, Steering
from marline.domain.errors import ToolError
from marline.domain.messages import Headline, Text, UserMessage, UserPart, new_id
from marline.domain.tools import Invocation, ToolOutput, given_text
from marline.formats.text import one_line
from marline.tools.base import Arguments, BuiltInTool

from .running import Parent
from .task import Task
from .tasks import Tasks

_STARTED = "Task {} is running.\nIts report comes by itself; do not guess what it will say."
_ENDED = "Task {} has ended. Its report follows."
_LOOK_SECONDS = 0.2  # A wait notices the user's next message within this time.


class TaskArguments(Arguments):
    description: str
    prompt: str
    agent: str = "general"
    background: Annotated[bool, Meta(description="Return at once")] = False
    isolated: Annotated[bool, Meta(description="In a copy, merged when it ends")] = False


class TaskTool(BuiltInTool[TaskArguments]):
    """Runs a subagent on a prompt. Only the main agent has `tasks`."""

    name = "task"
    description = (
        "Hand a self-contained job to a subagent and get its report, which keeps a long search "
        "out of your context. It sees only the prompt, so give it all it needs and say what to "
        "report. The description is a few words for the user. Calls in one reply run in parallel; "
        "keep them to different files."
    )
    arguments = TaskArguments
    lane = "subagent"

    def __init__(
        self,
        parent: Parent,
        history: History,
        tasks: Tasks | None,
        attached: Sequence[UserPart] = (),
    ) -> None:
        self._parent = parent
        self._history = history
        self._tasks = tasks
        self._attached = attached

    def attaching(self, *parts: UserPart) -> "TaskTool":
        """Return a copy of this tool whose subagent gets these parts with its prompt."""
        return TaskTool(self._parent, self._history, self._tasks, parts)

    def choices(self) -> dict[str, Collection[str]]:
        return {"agent": self._parent.definitions}

    def headline(self, given: dict[str, Any]) -> Headline:
        return Headline(one_line(given_text(given, "description"), 200) or "Subagent", "think")

    async def run(self, arguments: TaskArguments, invocation: Invocation) -> ToolOutput:
        parent, tasks, own = self._parent, self._tasks, self._history
        if not (definition := parent.definitions.get(arguments.agent or "general")):
            known = ", ".join(parent.definitions)
            raise ToolError(f"There is no agent {arguments.agent!r}. The agents are: {known}.")
        run = Delegation(
            invocation.call_id,
            definition.name,
            arguments.description,
            arguments.prompt,
            is_background=arguments.background,
            is_isolated=arguments.isolated or bool(definition.acp_command),
        )
        prompt = UserMessage((Text(arguments.prompt), *self._attached))
        if not (run.is_background or run.is_isolated):
            return await delegate(parent.spawn(definition, None), run, prompt)
        if not tasks:
            raise ToolError("Only the main agent has background, isolated and outside subagents.")
        task = await tasks.start(History(own.log, own.redactor, new_id()), run, prompt, parent)
        if run.is_background:
            return ToolOutput(_STARTED.format(task.number))
        try:
            await tasks.wait(task)
        finally:
            await tasks.stop(task)
        return ToolOutput(_ENDED.format(task.number), is_error=task.state != "finished")


class ManageTaskArguments(Arguments):
    id: int
    action: Literal["wait", "message", "stop", "merge", "discard"]
    text: str = ""


class ManageTask(BuiltInTool[ManageTaskArguments]):
    name = "manage_task"
    description = (
        "Deal with a background or isolated task. A message to one that has ended continues it. "
        "merge and discard settle a kept copy."
    )
    arguments = ManageTaskArguments

    def __init__(
        self, parent: Parent, history: History, tasks: Tasks, is_ordered: bool = False
    ) -> None:
        self._parent = parent
        self._history = history
        self._tasks = tasks
        self._is_ordered = is_ordered

    def for_user(self) -> "ManageTask":
        """Return a copy of this tool for a call that the user has ordered."""
        return ManageTask(self._parent, self._history, self._tasks, is_ordered=True)

    def headline(self, given: dict[str, Any]) -> Headline:
        action = given_text(given, "action").replace("wait", "wait for").capitalize() or "Manage"
        return Headline(one_line(f"{action} task {given.get('id', '')}", 200), "think")

    async def run(self, arguments: ManageTaskArguments, invocation: Invocation) -> ToolOutput:
        task = self._tasks.get(arguments.id)
        match arguments.action:
            case "wait":
                while task.is_running and not self._history.waiting:
                    with anyio.move_on_after(_LOOK_SECONDS):
                        await self._tasks.wait(task)
                return ToolOutput(self._status(task))
            case "stop":
                await self._tasks.stop(task)
                return ToolOutput(self._status(task))
            case "message":
                return ToolOutput(await self._send(task, arguments.text, invocation.call_id))
        await self._tasks.keep_for_undo(task, self._parent.access.settings)
        if arguments.action == "discard":
            return ToolOutput(await self._tasks.discard(task))
        merged = await self._tasks.merge(task, self._parent, self._is_ordered)
        return ToolOutput(merged.for_parent(), is_error=not merged.is_settled)

    def _status(self, task: Task) -> str:
        if task.is_running:
            return f"Task {task.number} is still running, and the user has sent a message."
        if self._tasks.is_due(task, self._history):
            return _ENDED.format(task.number)
        return f"Task {task.number} has ended. You have its report already."

    async def _send(self, task: Task, text: str, call_id: str) -> str:
        if not text.strip():
            raise ToolError("A message needs a text.")
        message = UserMessage((Text(text),))
        if task.takes_messages:
            task.history.add(Steering(message))
            return f"Task {task.number} gets the message after its current step."
        await self._tasks.wait(task)
        await self._tasks.keep_for_undo(task, self._parent.access.settings)
        run = structs.replace(task.run, call_id=call_id, prompt=text, is_background=True)
        await self._tasks.start(task.history, run, message, self._parent)
        return _STARTED.format(task.number)
