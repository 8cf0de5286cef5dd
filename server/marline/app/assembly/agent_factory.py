"""Putting an agent together from its parts."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct, field, structs

from marline.agent.agent import AgentParts
from marline.agent.definitions import AgentDefinition, AgentIndex
from marline.agent.fallback import Fallbacks, ReplaceDefault
from marline.agent.meter import Meter
from marline.agent.model_calls import ModelCaller
from marline.agent.tasks.task import Placement
from marline.agent.tasks.tools import TaskTool
from marline.app.extensions import Extensions
from marline.config.settings import Settings
from marline.context.compaction.summary import Summariser
from marline.context.context import Context
from marline.context.conversation.history import History
from marline.context.prefix import prompts
from marline.context.prefix.environment import Environment
from marline.context.prefix.zones import Conditional, Static, Zones, ZoneTexts
from marline.context.tokens.counting import TokenCounter
from marline.domain.capabilities import CanChat
from marline.domain.chat import ChatRequest
from marline.domain.events import Emit, Event
from marline.domain.messages import Reply, new_id
from marline.domain.profile import Profile
from marline.permissions.gate import Gate
from marline.permissions.rules import Rule
from marline.providers.model import Model
from marline.providers.registry import Models
from marline.runtime.background import Background
from marline.runtime.hook_chain import HookChain
from marline.tools.bridge import ToolBridge
from marline.tools.files.code_search import AttachCode
from marline.tools.mcp.finder import FindTools
from marline.tools.workspace_access import WorkspaceAccess
from marline.workspace.files.read_versions import ReadVersions
from marline.workspace.workspace import Workspace

from .reminders import add_reminders
from .services import Services
from .toolset import Tools, built_in_tools, offered_tools, tools_of_child, toolset

_SUBAGENT_NOTE = (
    "You are a subagent. Another agent gave you the task below, and it will read only your last "
    "message: make that a complete report, with paths and exact findings. You cannot ask questions."
)


class Role(Struct, frozen=True, kw_only=True):
    """What sets one agent apart from the others of its session. A child has a narrower role."""

    workspace: Workspace | None
    read_versions: ReadVersions = field(default_factory=ReadVersions)
    zone_texts: ZoneTexts = field(default_factory=dict)  # An earlier agent has sent these.
    depth: int = 0
    instructions: str = ""
    tools: frozenset[str] | None = None
    read_only: bool = False
    command_limits: tuple[Sequence[Rule], ...] = ()
    max_rounds: int | None = None
    forbids_calls: bool = False
    adjust_request: Callable[[ChatRequest], ChatRequest] = lambda request: request
    after_reply: Callable[[Reply], None] = lambda _: None


class AgentFactory(Struct, kw_only=True):
    """Builds agents from what they share. Main agents, subagents and the library all use it."""

    settings: Settings
    models: Models
    counter_for: Callable[[Model], TokenCounter]
    meter: Meter
    emit: Emit
    gate: Gate | None  # Only an agent with a workspace needs one.
    background: Background
    services: Services
    extensions: Extensions
    hooks: HookChain = field(default_factory=HookChain)
    hooks_in: Callable[[Workspace], HookChain] | None = None  # It gives the hooks for a copy.
    fallbacks: Sequence[str | CanChat] = ()
    replace_default: ReplaceDefault | None = None
    warn: Callable[[str], None] = lambda _: None

    def build(self, history: History, model: Model, role: Role) -> AgentParts:
        """Build an agent. A few parts refer back to `agent`, but only once it is running."""
        settings, limits = self.settings, self.settings.limits
        emit, access = self._sink(history.agent), self._access(history, role)
        hooks, searcher = self.hooks, self.services.code_searcher
        if searcher and (count := settings.retrieval.attach):
            roots = searcher.workspace.roots
            hooks = hooks.plus(AttachCode(searcher.search, roots, count, lambda: context.window))
        hooks = hooks.plus(*self.extensions.hooks)

        def spawn(definition: AgentDefinition, placement: Placement | None) -> AgentParts:
            if placement:
                return self._for_task(placement)._child(definition, agent, role, placement)
            own = History(history.log, history.redactor, new_id())
            return self._child(definition, agent, role, Placement(history=own, emit=self.emit))

        def after_reply(reply: Reply) -> None:
            # A file counts as read only now, and `write_file` may overwrite only what was read.
            role.read_versions.mark_sent(history.shows_whole)
            role.after_reply(reply)
            if searcher:
                searcher.prepare()

        may_spawn = spawn if role.depth < limits.subagent_depth else None
        built_in = built_in_tools(access, history, self.services, may_spawn) if access else ()
        tools = toolset(built_in, self.extensions.tools, role.tools, history)
        caller = ModelCaller(history.agent, self.meter, limits, emit, self.background)
        summariser = Summariser(
            lambda: self.models.cheap_models(context.model, settings),
            partial(caller.complete_quietly, purpose="compaction"),
        )
        zones = self._zones(history, access, tools, role)
        context: Context = Context(
            history=history,
            model=model,
            zones=zones,
            counter_for=self.counter_for,
            strategy=self.extensions.strategy(summariser),
            limits=limits,
            emit=emit,
            hooks=hooks,
        )
        if zones.environment and not context.profile.is_short:
            zones.environment.ask_git()
        bridge = ToolBridge(
            tools=tools,
            access=access,
            context=context,
            limits=limits,
            emit=emit,
            hooks=hooks,
            read_only=role.read_only,
            command_limits=role.command_limits,
            forbids_calls=role.forbids_calls,
            on_failure=self.extensions.on_tool_error,
        )
        agent: AgentParts = AgentParts(
            history=history,
            context=context,
            bridge=bridge,
            caller=caller,
            fallbacks=Fallbacks(
                [*self.fallbacks],
                lambda m: self.models.get(m, settings),
                emit,
                self.replace_default,
            ),
            meter=self.meter,
            emit=emit,
            hooks=hooks,
            limits=limits,
            max_rounds=min(settings.max_rounds, role.max_rounds or settings.max_rounds),
            remind=lambda: add_reminders(agent, self.services),
            adjust_request=role.adjust_request,
            after_reply=after_reply,
            find_code=searcher.search_words if searcher else None,
        )
        return agent

    def _for_task(self, placement: Placement) -> "AgentFactory":
        """A task may outlast the turn, so a hook stops only the task. A copy has no code index."""
        hooks, services = self.hooks.detached(), self.services
        if placement.copy:
            hooks = self.hooks_in(placement.copy) if self.hooks_in else hooks
            services = structs.replace(services, code_searcher=None)
        return structs.replace(self, emit=placement.emit, hooks=hooks, services=services)

    def _child(
        self, definition: AgentDefinition, parent: AgentParts, role: Role, placement: Placement
    ) -> AgentParts:
        instructions = (_SUBAGENT_NOTE, placement.instructions, definition.instructions)
        commands, effort = definition.limits.commands, definition.effort
        role = Role(
            workspace=placement.copy or role.workspace,
            depth=role.depth + 1,
            instructions="\n\n".join(filter(None, instructions)),
            tools=tools_of_child(definition, set(parent.bridge.tools)),
            read_only=role.read_only or definition.limits.read_only,
            command_limits=role.command_limits + (() if commands is None else (commands,)),
            max_rounds=definition.max_rounds,
            adjust_request=lambda request: request.replace(reasoning_effort=effort),
        )
        model = parent.context.model
        if definition.model and definition.model != model.id:
            model = self.models.get(definition.model, self.settings)
        return self.build(placement.history, model, role)

    def _access(self, history: History, role: Role) -> WorkspaceAccess | None:
        if not (role.workspace and self.gate):
            return None
        return WorkspaceAccess(
            workspace=role.workspace,
            gate=self.gate,
            read_versions=role.read_versions,
            settings=self.settings,
            redactor=history.redactor,
            agent=history.agent,
            read_only=role.read_only,
        )

    def _zones(
        self, history: History, access: WorkspaceAccess | None, tools: Tools, role: Role
    ) -> Zones:
        host = self.extensions.host_prompt

        def static(profile: Profile) -> Static:
            own = prompts.system_prompt(profile)
            parts = ["" if host and host.mode == "override" else own, host.text if host else ""]
            specs = offered_tools(tools.values(), profile)
            return Static("\n\n".join(filter(None, [*parts, role.instructions])), specs)

        environment = Environment(access.policy, history, self.background) if access else None
        conditional: list[Conditional] = [environment] if environment else []
        if access and TaskTool.name in tools:
            conditional.append(AgentIndex(self.services.definitions))
        if knowledge := self.services.knowledge:
            conditional += knowledge.conditional_parts(self.settings.memory)
        finder = tools.get(FindTools.name)
        return Zones(
            static=static,
            conditional=[*conditional, *self.extensions.conditional],
            catalog=finder.catalog() if isinstance(finder, FindTools) else None,
            warn=self.warn,
            redactor=history.redactor,
            texts=role.zone_texts,
            environment=environment,
        )

    def _sink(self, agent: str | None) -> Emit:
        """Return the event sink of an agent, which marks a subagent's events with its id."""

        async def emit(event: Event) -> None:
            event.agent = agent
            await self.emit(event)

        return emit if agent else self.emit
