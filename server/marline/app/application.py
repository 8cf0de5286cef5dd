"""The parts that a process's sessions share, and how a session is put together from them."""

import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, nullcontext
from functools import cached_property, partial
from typing import TypeVar

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from marline.agent.definitions import load_definitions
from marline.agent.meter import Meter
from marline.agent.tasks.tasks import Tasks
from marline.config import paths
from marline.config.settings import Settings
from marline.context.conversation.history import History
from marline.context.project.user_files import UserFiles
from marline.context.tokens.tokenizers import Tokenizers
from marline.domain.entries import Choice
from marline.domain.errors import ConfigError, SessionBusy, SessionNotFound, StoreError
from marline.domain.events import CommandsChanged
from marline.domain.permissions import Mode
from marline.permissions.gate import Gate
from marline.providers.endpoints.endpoint import known_keys
from marline.providers.http.connections import holding_connections
from marline.providers.registry import Models
from marline.runtime.background import Background, task_group
from marline.runtime.idle import IdleTimers
from marline.runtime.redaction import Redactor
from marline.store.database import Database
from marline.store.ledger import Ledger
from marline.store.memories import MemoryStore
from marline.store.rules import RuleStore
from marline.store.sessions import SessionLog, SessionStore
from marline.workspace.changes.journal import recover_after_kill
from marline.workspace.changes.open_hunks import SharedHunks
from marline.workspace.execution.sandbox.placeholders import remove_abandoned
from marline.workspace.files.editor_state import EditorState
from marline.workspace.files.read_versions import ReadVersions
from marline.workspace.roots import Roots
from marline.workspace.workspace import open_workspace

from .activity import IDLE_SECONDS, MAX_AWAKE, Activity
from .assembly.agent_factory import AgentFactory
from .assembly.services import Services
from .commands.table import Commands
from .loading import prepare_stored
from .main_agent import MainAgent
from .opening import Client, Opening
from .replay import close_what_was_open, restore
from .services.code_index import CodeIndexes, CodeSearcher
from .services.housekeeping import Housekeeping
from .services.knowledge import ProjectKnowledge
from .services.mcp_servers import McpPool, McpServers
from .services.memory_extraction import MemoryExtractor, SessionMemory
from .session import Session
from .session_config import SessionConfig
from .undo.rewind import Rewinder
from .warnings import Warnings

T = TypeVar("T")
Connect = Callable[[str], Client]  # It is given the session's id.


class Application:
    """One marline process: its store, models and indexes, and the sessions that are open."""

    def __init__(self, tasks: TaskGroup) -> None:
        self.tasks = tasks
        self.background = Background(tasks)
        self.editor_state = EditorState(self.background)
        self.sessions: dict[str, Session] = {}
        self.models = Models(self.background)
        self._tokenizers = Tokenizers(self.background)
        self._indexes = CodeIndexes(self.background)
        self._shared_hunks = SharedHunks()
        self._mcp_pool = McpPool(self.background)
        self._idle_sessions = IdleTimers(self.background, IDLE_SECONDS, MAX_AWAKE)
        self._housekeeping = Housekeeping(self.background)
        # Without this lock, a load right after a close or a load would meet our own file lock.
        self._loading = anyio.Lock(fast_acquire=True)

    # The database opens on first use, so that a damaged one is an error response and not a crash.
    @cached_property
    def database(self) -> Database:
        return Database(paths.store_file(), background=self.background)

    @cached_property
    def store(self) -> SessionStore:
        return SessionStore(self.database)

    @cached_property
    def memory_extractor(self) -> MemoryExtractor:
        return MemoryExtractor(self.database, self.models, self.background)

    def session(self, session_id: str) -> Session:
        if session_id not in self.sessions:
            self.store.info(session_id)
            raise SessionNotFound(session_id, is_stored=True)
        return self.sessions[session_id]

    async def await_load(self, session_id: str) -> None:
        """Wait for a session that is being loaded again, as a plugin does after a redo."""
        if session_id not in self.sessions:
            async with self._loading:
                pass

    async def usable_model(
        self,
        settings: Settings,
        chosen: str | None = None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> str:
        """Return the id of a model that can be called. Raise SetupRequired if there is none."""
        if chosen:
            try:
                return self.models.for_session(chosen, settings).id
            except ConfigError:
                pass  # A session must open even if the model that it once used is gone.
        model_id = settings.model or await self.models.default_id(settings, warn)
        return self.models.for_session(model_id, settings).id

    async def open(
        self, opening: Opening, connect: Connect, session_id: str | None = None
    ) -> Session:
        """Start a session, or go on with a stored one."""
        async with self._loading if session_id else nullcontext():
            return await self._open(opening, connect, session_id)

    async def _open(self, opening: Opening, connect: Connect, session_id: str | None) -> Session:
        for folder in (opening.cwd, *opening.additional):
            if not (folder.is_absolute() and os.path.isdir(folder)):
                raise ConfigError(f"{folder} is not the absolute path of an existing folder.")
        settings = opening.load_settings().settings
        redactor, warnings = Redactor(partial(known_keys, settings)), Warnings()
        if session_id is None:
            model_id = await self.usable_model(settings, warn=warnings.add)
            create = partial(self.store.create, opening.cwd.resolve(), opening.is_inline)
            log = self.store.take(await self.database.writes.when_free(create))
        else:
            await self._close(session_id)
            log = await self._take(session_id)
        try:
            history, choice, task_histories = History(log, redactor), Choice(), list[History]()
            if session_id is not None:
                restored = await anyio.to_thread.run_sync(restore, log, redactor)
                close_what_was_open(restored)
                turns, cwd = list(restored.history.prompts), opening.cwd.resolve()
                await anyio.to_thread.run_sync(
                    prepare_stored,
                    self.database.file,
                    self.store.info(session_id),
                    cwd,
                    turns,
                    settings.limits.checkpoint_bytes,
                    warnings.add,
                )
                await anyio.to_thread.run_sync(recover_after_kill, session_id)
                remove_abandoned({opening.project, cwd, *opening.additional})
                history, choice, _, task_histories = restored
                chosen = None if opening.flags.get("model") else choice.model
                model_id = await self.usable_model(settings, chosen, warnings.add)
            if opening.is_inline and session_id is None and settings.mode is not Mode.AUTO:
                log.append(None, choice := Choice(mode=Mode.EDIT))  # The user reviews the edit.
            session = self.sessions[log.session_id] = self._assemble(
                opening=opening,
                settings=settings,
                choice=choice,
                model_id=model_id,
                log=log,
                history=history,
                client=connect(log.session_id),
                warnings=warnings,
            )
            if session_id is not None:
                await session.restore_tasks(task_histories)
        except BaseException:
            log.close()
            raise
        self._housekeeping.start(settings.limits.checkpoint_bytes)
        return session

    async def _take(self, session_id: str) -> SessionLog:
        try:
            return self.store.take(session_id)
        except SessionBusy:  # This process keeps a closed session until its entries are written.
            await self.database.writes.flush()
            return self.store.take(session_id)

    def _assemble(
        self,
        *,
        opening: Opening,
        settings: Settings,
        choice: Choice,
        model_id: str,
        log: SessionLog,
        history: History,
        client: Client,
        warnings: Warnings,
    ) -> Session:
        """Create a session's parts, give each what it uses, and start its background work."""
        ledger, read_versions = Ledger(self.database), ReadVersions()
        meter = Meter(ledger, log.session_id)
        workspace = open_workspace(
            Roots(opening.cwd, opening.additional),
            settings,
            may_show=lambda place, file: gate.may_show(place, file),
            background=self.background,
            editor=client.editor,
            editor_state=self.editor_state,
            record_id=log.session_id,
            shared_hunks=self._shared_hunks,
            read_versions=read_versions,
        )
        workspace.journal.store.on_damage = warnings.add
        announce_commands = partial(self.background.start, client.emit, CommandsChanged())
        mcp = McpServers(self._mcp_pool, opening, warnings.add, announce_commands)
        activity = Activity(workspace, mcp, self._idle_sessions)
        tasks = Tasks(
            session_id=log.session_id,
            workspace=workspace,
            background=self.background,
            meter=meter,
            emit=client.emit,
            keep_awake=activity.in_use,
        )
        gate: Gate = Gate(
            mode=settings.mode if opening.flags.get("mode") else choice.mode or settings.mode,
            configured=settings.permissions,
            stored=RuleStore(self.database, opening.project),
            ask_user=tasks.naming_tasks(client.ask) if client.ask else None,
            pending=tasks.asking if client.ask else nullcontext,
        )
        config = SessionConfig(
            opening=opening,
            settings=settings,
            model_id=model_id,
            gate=gate,
            redactor=history.redactor,
            models=self.models,
            log=log,
            emit=client.emit,
        )
        if choice.effort and not opening.flags.get("reasoning_effort"):
            config.effort = choice.effort
        roots, project = workspace.roots, workspace.project
        user_files = UserFiles(roots, project, partial(gate.may_attach, workspace), warnings.add)
        user_files.variables["CLAUDE_SESSION_ID"] = log.session_id
        definitions = load_definitions(user_files)
        knowledge = ProjectKnowledge(user_files, MemoryStore(self.database, project))
        services = Services(
            definitions=definitions,
            knowledge=knowledge,
            code_searcher=CodeSearcher(self._indexes, workspace, config, meter),
            set_mode=None if opening.is_delegated else config.set_mode,
            elicit=client.elicit,
            tasks=tasks,
        )
        factory = AgentFactory(
            settings=config.settings,
            models=self.models,
            counter_for=self._tokenizers.counter,
            meter=meter,
            emit=client.emit,
            gate=gate,
            background=self.background,
            services=services,
            extensions=opening.extensions,
            warn=warnings.add,
        )
        agent = MainAgent(
            history=history,
            read_versions=read_versions,
            config=config,
            workspace=workspace,
            mcp=mcp,
            factory=factory,
            tasks=tasks,
        )
        rewinder = Rewinder(config, workspace, tasks)
        commands = Commands(
            agent=agent,
            config=config,
            workspace=workspace,
            rewinder=rewinder,
            knowledge=knowledge,
            mcp=mcp,
            ledger=ledger,
        )
        memory = SessionMemory(self.memory_extractor, config, meter)
        mcp.follow(config.settings)  # This comes last, so that a failure leaves no server running.
        return Session(
            config=config,
            workspace=workspace,
            agent=agent,
            commands=commands,
            rewinder=rewinder,
            memory=memory,
            warnings=warnings,
            activity=activity,
        )

    async def fork(self, session_id: str, before: str | None) -> str:
        return await self._in_thread(lambda store: store.fork(session_id, before))

    async def delete(self, session_id: str) -> None:
        """Delete a session that is not open."""
        await self._in_thread(lambda store: store.delete(session_id))

    async def _in_thread(self, work: Callable[[SessionStore], T]) -> T:
        def run() -> T:
            with closing(Database(self.database.file)) as own:  # A thread needs its own.
                return work(SessionStore(own))

        await self.database.writes.flush()
        return await anyio.to_thread.run_sync(run)

    async def close(self, session_id: str) -> None:
        with anyio.CancelScope(shield=True):
            async with self._loading:
                await self._close(session_id)

    async def close_all(self) -> None:
        """Close the sessions side by side, so that a slow one keeps no other from a new process."""
        with anyio.CancelScope(shield=True):
            async with self._loading, task_group() as tasks:
                for session_id in list(self.sessions):
                    tasks.start_soon(self._close, session_id)  # A close ignores the cancel.

    async def _close(self, session_id: str) -> None:
        if session := self.sessions.pop(session_id, None):
            await session.close()

    async def flush(self) -> None:
        """Give the writes that wait for a locked store their last chance."""
        if "database" in vars(self):
            try:
                with anyio.CancelScope(shield=True):
                    await self.database.writes.flush()
            except StoreError as error:
                logging.getLogger(__name__).warning("The last entries were not stored: %s", error)

    def release(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def cancel_all(self) -> None:
        for session in self.sessions.values():
            session.cancel()


@asynccontextmanager
async def running_application() -> AsyncIterator[Application]:
    """Leaving the block ends every task and child process."""
    async with AsyncExitStack() as resources, holding_connections(), task_group() as tasks:
        app = Application(tasks)
        resources.callback(app.release)  # It runs last, when no task can use the database.
        try:
            yield app
        finally:
            await app.close_all()
            await app.flush()
