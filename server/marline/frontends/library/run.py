"""One call of the library, which builds an agent from a recipe and stores nothing."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from msgspec import structs

from marline.agent.agent import AgentParts, Outcome
from marline.agent.definitions import load_definitions
from marline.agent.delegation import delegate
from marline.agent.meter import Meter
from marline.agent.next_reply import is_empty, next_reply
from marline.agent.refusal import refused
from marline.agent.tasks.tasks import Tasks
from marline.agent.user_turn import FollowUp, UserTurn
from marline.app.assembly.agent_factory import AgentFactory, Role
from marline.app.assembly.reminders import remind_of_mode
from marline.app.assembly.services import Services
from marline.app.extensions import Extensions
from marline.config.settings import Settings
from marline.context.conversation.history import History
from marline.context.project.user_files import UserFiles
from marline.context.tokens.counting import TokenCounter
from marline.domain.chat import TOOL_MODES, ChatRequest
from marline.domain.entries import Delegation
from marline.domain.errors import CompletionError, ConfigError, ErrorKind, PromptError, ToolError
from marline.domain.events import Emit, Event, Notice
from marline.domain.messages import Headline, Reply, Text, ToolResult, UserMessage, new_id
from marline.domain.tools import Invocation, ToolOutput
from marline.permissions.gate import Gate
from marline.providers.endpoints.endpoint import known_keys
from marline.providers.registry import Models
from marline.runtime.hook_chain import HookChain
from marline.runtime.redaction import Redactor
from marline.store.database import Database
from marline.store.ledger import Ledger
from marline.store.rules import RuleStore
from marline.tools.base import Arguments, BuiltInTool
from marline.workspace.roots import Roots
from marline.workspace.workspace import Workspace, open_workspace

from .conversation import messages_of
from .dynamic import add_retrieved
from .recipe import AgentTool, Recipe
from .request_options import RequestOptions
from .result import Result

_FORMAT_OF_TOOL = {"edit_file": "replace", "write_file": "replace", "apply_patch": "patch"}

log = logging.getLogger("marline")


async def log_warnings(event: Event) -> None:
    if isinstance(event, Notice) and event.severity == "warning":
        log.warning("%s", event.text)


class LibraryRun:
    """One call of the library: the agent that a recipe describes, and the workspaces it opened."""

    def __init__(
        self, recipe: Recipe, history: History, *, models: Models, database: Database, emit: Emit
    ) -> None:
        self._history = history
        self._models = models
        self._database = database
        self._emit = emit
        self._given_entries = sum(1 for _ in history.log.read())
        self._tool_errors: list[ToolError] = []
        self._workspaces: list[Workspace] = []
        self._tasks: Tasks | None = None
        settings = recipe.settings()
        self.meter = Meter(Ledger(database), new_id())
        self.meter.max_cost_usd = settings.max_cost_usd
        self._agent = self._build(recipe, settings, history, HookChain((), history.redactor))

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            if self._tasks:
                await self._tasks.close()
                self._warn_of_unmerged(self._tasks)
            for workspace in self._workspaces:
                await workspace.close()

    def request(self, prompt: UserMessage | None) -> ChatRequest:
        """Return what `reply` would send, before any hook or compaction."""
        if prompt:
            self._history.add(prompt)
        remind_of_mode(self._agent)
        return self._agent.adjust_request(self._agent.context.request())

    async def turn(self, prompt: UserMessage, follow_up: FollowUp | None = None) -> Result:
        try:
            turn = UserTurn(agent=self._agent, follow_up=follow_up, awaited=self._tasks)
            return await self._result(await turn.run(prompt))
        finally:
            if warning := self.meter.warning:
                log.warning("%s", warning)

    async def reply(self, prompt: UserMessage | None) -> Result:
        """Call the model once, and leave its tool calls to the program."""
        agent = self._agent
        with agent.hooks.stoppable():
            if prompt:
                self._history.add(await agent.hooks.prompt(prompt))
            done = await next_reply(agent)
        if done.finish == "refusal" and (asked := self._history.prompt()):
            return await self._result(refused(agent, asked, "The model refused to answer."))
        is_cut = done.finish == "length"
        if is_empty(done.reply) and not is_cut:
            raise CompletionError(ErrorKind.SERVER, f"{done.reply.model} gave an empty reply.")
        for call in (call for call in done.reply.calls if call.fault):
            self._history.add(ToolResult(call.id, str(call.fault), is_error=True))
            self._tool_errors.append(ToolError(str(call.fault), call.name))
        return await self._result(Outcome("max_tokens" if is_cut else "end_turn", done.reply.text))

    async def _result(self, outcome: Outcome) -> Result:
        if outcome.stop_reason not in ("end_turn", "max_tokens"):
            why = f"{outcome.pause_cause}. To go on, give this error's history to `chat`."
            text = why if outcome.guard else str(outcome.message)
            raise PromptError(text, outcome.guard or "refusal")
        await self.meter.settle()
        added = list(self._history.log.read())[self._given_entries :]
        replies = [entry for agent, entry in added if isinstance(entry, Reply) and agent is None]
        return Result(
            text=outcome.text,
            messages=messages_of(self._history),
            usage=self.meter.turn_totals(),
            stop_reason=outcome.stop_reason,
            reasoning=replies[-1].reasoning if replies else "",
            tool_calls=[call for reply in replies for call in reply.calls if not call.fault],
            tool_errors=list(self._tool_errors),
        )

    def _build(
        self, recipe: Recipe, settings: Settings, history: History, outer_hooks: HookChain
    ) -> AgentParts:
        history.redactor.keys = partial(known_keys, settings)
        hooks = outer_hooks.plus(*recipe.hooks)

        def spawn(child: Recipe) -> AgentParts:
            child_history = History(history.log, Redactor(), new_id())
            return self._build(child, child.settings(), child_history, hooks)

        tools = [_AgentAsTool(t, spawn) if isinstance(t, AgentTool) else t for t in recipe.tools]
        workspace, gate, services = None, None, Services()
        if recipe.workspace is not None:
            workspace, gate, services = self._open(Path(recipe.workspace), settings)
        if workspace and history.agent is None:
            self._tasks = Tasks(
                session_id=new_id(),
                workspace=workspace,
                background=self._models.background,
                meter=self.meter,
                emit=self._emit,
            )
            services = structs.replace(services, tasks=self._tasks)
        factory = AgentFactory(
            settings=settings,
            models=self._models,
            counter_for=lambda _: TokenCounter(),
            meter=self.meter,
            emit=self._emit,
            gate=gate,
            background=self._models.background,
            services=services,
            extensions=Extensions(
                host_prompt=recipe.host_prompt(),
                tools=tools,
                on_tool_error=self._tool_errors.append,
            ),
            hooks=hooks,
            fallbacks=recipe.fallback_models,
        )
        model = self._models.for_session(recipe.model, settings)
        if recipe.extra:  # These may restrict where the data goes, so no other model summarises.
            model = structs.replace(model, extra=recipe.extra, cheap_id=None)
        if edit_format := _FORMAT_OF_TOOL.get(recipe.tool_choice or ""):  # Offer the chosen tool.
            profile = structs.replace(model.profile, edit_format=edit_format)
            model = structs.replace(model, profile=profile)
        options = RequestOptions(recipe, history)
        role = Role(
            workspace=workspace,
            depth=int(history.agent is not None),
            forbids_calls=recipe.tool_choice == "none",
            adjust_request=options.apply,
            after_reply=options.after_reply,
        )
        agent = factory.build(history, model, role)
        offered = agent.bridge.tools if workspace else [tool.name for tool in tools]
        if recipe.tool_choice not in (None, *TOOL_MODES, *offered):
            raise ConfigError(
                f"tool_choice is one of {TOOL_MODES} or the name of a tool that is offered; got "
                f"{recipe.tool_choice!r}."
            )
        return agent

    def _warn_of_unmerged(self, tasks: Tasks) -> None:
        for task in filter(tasks.has_copy, tasks.all.values()):
            tree = tasks.copies.layout(task.id).tree
            log.warning("%s has changes that are not merged. They are in %s.", task.name, tree)

    def _open(self, folder: Path, settings: Settings) -> tuple[Workspace, Gate, Services]:
        if not os.path.isdir(path := folder.expanduser().absolute()):
            raise ConfigError(f"The workspace {path} is not a folder.")
        roots, background = Roots(path), self._models.background
        configured, stored = settings.permissions, RuleStore(self._database, path)
        gate = Gate(mode=settings.mode, configured=configured, stored=stored, ask_user=None)
        workspace = open_workspace(roots, settings, may_show=gate.may_show, background=background)
        self._workspaces.append(workspace)
        may_attach = partial(gate.may_attach, workspace)
        files = UserFiles(roots, workspace.project, may_attach, log.warning)
        return workspace, gate, Services(definitions=load_definitions(files))


class _AgentToolArguments(Arguments):
    prompt: str


class _AgentAsTool(BuiltInTool[_AgentToolArguments]):
    arguments = _AgentToolArguments
    lane = "subagent"

    def __init__(self, tool: AgentTool, spawn: Callable[[Recipe], AgentParts]) -> None:
        self.name = tool.name
        self.description = self.brief = tool.description
        self._recipe = tool.recipe
        self._spawn = spawn

    def headline(self, given: dict[str, Any]) -> Headline:
        return Headline(self.name, "think")

    async def run(self, arguments: _AgentToolArguments, invocation: Invocation) -> ToolOutput:
        recipe, prompt = await add_retrieved(self._recipe, UserMessage((Text(arguments.prompt),)))
        prompt = await HookChain(recipe.hooks).prompt(prompt)  # Only its own hooks run.
        task = Delegation(invocation.call_id, self.name, self.description, arguments.prompt)
        return await delegate(self._spawn(recipe), task, prompt)
