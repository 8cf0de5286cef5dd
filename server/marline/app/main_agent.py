"""A session's main agent, kept in step with its settings."""

import anyio
import anyio.to_thread
from msgspec import structs

from marline.agent.agent import AgentParts
from marline.agent.next_reply import report_usage
from marline.agent.tasks.tasks import Tasks
from marline.agent.tool_calls import close_open_calls
from marline.config.settings import Settings
from marline.context.conversation.history import History
from marline.context.prefix.zones import ZoneTexts
from marline.domain.errors import ConfigError
from marline.domain.events import Rewound
from marline.runtime.hook_chain import HookChain
from marline.workspace.files.read_versions import ReadVersions
from marline.workspace.workspace import Workspace

from .assembly.agent_factory import AgentFactory, Role
from .replay import RestoredSession, restore
from .services.command_hooks import HookRunner, command_hooks
from .services.mcp_servers import McpServers
from .session_config import SessionConfig
from .undo.report import RewindReport


class MainAgent:
    """The agent that the user talks to.

    Its parts are fixed for the length of a turn. Between turns they are built again if the
    settings, the model or the MCP tools have changed. The history, the versions of the files that
    it has read and the text of its prefix carry over.
    """

    def __init__(
        self,
        *,
        history: History,
        read_versions: ReadVersions,
        config: SessionConfig,
        workspace: Workspace,
        mcp: McpServers,
        factory: AgentFactory,
        tasks: Tasks,
    ) -> None:
        self.read_versions = read_versions
        self.tasks = tasks
        self._config = config
        self._workspace = workspace
        self._mcp = mcp
        self._factory = factory
        self.parts = self._build(config.settings, history, {})

    async def prepare(self, needs_tools: bool) -> None:
        """Get ready for a prompt. One that needs tools waits briefly for new MCP servers."""
        self.refresh()
        if needs_tools and await self._mcp.wait_for_new():
            self.refresh()

    def refresh(self) -> None:
        """Read the settings again, so that a raised limit or a new key needs no restart."""
        config, parts = self._config, self.parts
        settings, warnings = config.load_settings()
        for warning in warnings:
            self._factory.warn(warning)
        self._mcp.follow(settings)
        built_for = config.settings, parts.context.model.id, self._listings
        wanted = settings, config.model_id, self._mcp.listings()
        if parts.fallbacks.has_switched or built_for != wanted:
            previous = config.settings
            try:
                self.parts = self._build(settings, parts.history, parts.context.zone_texts())
            except ConfigError:
                config.use(previous)  # The next refresh then tries again.
                raise

    async def follow_rewind(self, report: RewindReport) -> RewindReport:
        """Continue from the conversation that the log holds after a rewind or a redo."""
        config = self._config
        with anyio.CancelScope(shield=True):
            if report.rewind.conversation:
                restored = await anyio.to_thread.run_sync(restore, config.log, config.redactor)
                close_open_calls(restored.history)
                self.read_versions.rewind([*report.restored, *report.moved_away])
                zone_texts = self.parts.context.zone_texts()
                self.parts = self._build(config.settings, restored.history, zone_texts)
                await config.emit(Rewound(report.rewind.prompt_id, report.is_redo))
                await report_usage(self.parts)
                await self._follow_with_tasks(restored)
        return report

    async def _follow_with_tasks(self, restored: RestoredSession) -> None:
        had_tasks = bool(self.tasks.all)
        self.tasks.restore(restored.tasks)
        if had_tasks or self.tasks.all:
            await self.tasks.announce()

    def close(self) -> None:
        self._mcp.close()

    def _build(self, settings: Settings, history: History, zone_texts: ZoneTexts) -> AgentParts:
        config, workspace, shared = self._config, self._workspace, self._factory
        model = config.models.for_session(config.model_id, settings)
        config.use(settings)
        workspace.use(settings)
        shared.meter.max_cost_usd = settings.max_cost_usd
        self._listings = self._mcp.listings()
        services = structs.replace(shared.services, mcp_listings=self._listings)
        if services.code_searcher and not services.code_searcher.is_enabled:
            services = structs.replace(services, code_searcher=None)

        def hooks_in(copy: Workspace | None) -> HookChain:
            runner = HookRunner(config.log.session_id, workspace, settings, config.emit, copy)
            return HookChain(command_hooks(runner), config.redactor)

        factory = structs.replace(
            shared,
            settings=settings,
            services=services,
            hooks=hooks_in(None),
            hooks_in=hooks_in,
            fallbacks=settings.fallback_models,
            replace_default=config.replace_default,
        )
        role = Role(
            workspace=workspace,
            read_versions=self.read_versions,
            zone_texts=zone_texts if history.messages else {},
        )
        return factory.build(history, model, role)
