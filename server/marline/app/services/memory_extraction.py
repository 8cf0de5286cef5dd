"""Turning the user's directives into memories, beside the turns. The queue outlasts the process."""

import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from marline.agent.meter import Meter
from marline.agent.model_calls import ModelCaller
from marline.app.session_config import SessionConfig
from marline.config.load import load_settings
from marline.config.settings import Settings
from marline.context.memory.validation import checked_text
from marline.domain.errors import ConfigError, MarlineError, SessionBusy, StoreLocked
from marline.domain.events import Emit, Notice, discard_event
from marline.domain.messages import UserMessage
from marline.formats.text import well_formed
from marline.providers.model import Model
from marline.providers.registry import Models
from marline.runtime.background import Background
from marline.runtime.signal import Signal
from marline.store.database import Database
from marline.store.ledger import Ledger
from marline.store.memories import Directive, DirectiveQueue, MemoryStore
from marline.store.ownership import Ownership

if TYPE_CHECKING:
    from marline.context.memory.extraction import MemoryUpdate

_MAX_ATTEMPTS = 3
_MAX_AT_ONCE = 5
_HEAD_START_SECONDS = 0.1  # The main request goes first, since a server may take only one.
_SENDING_SECONDS = 0.02  # By then the prompt's request is on its way.
_LOCK_RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class SessionMemory:
    """Finds the directives in one session's prompts, and queues them for the extractor."""

    def __init__(self, extractor: "MemoryExtractor", config: SessionConfig, meter: Meter) -> None:
        self.session_id, self.config, self.meter = config.log.session_id, config, meter
        self._extractor = extractor
        self._prompts: list[UserMessage] = []
        extractor.resume(config.emit)
        extractor.sessions[self.session_id] = self

    def consider(self, prompt: UserMessage, first_token: anyio.Event) -> None:
        """Look at a prompt after the first token, since the patterns are slow to compile."""

        async def find_soon() -> None:
            await first_token.wait()
            self.find_directives()

        self._prompts.append(prompt)
        self._extractor.background.start_later(_SENDING_SECONDS, find_soon)

    def find_directives(self) -> None:
        config = self.config
        while self._prompts:
            from marline.context.memory.directives import has_directive, own_words

            if has_directive(words := own_words(self._prompts.pop(0).typed_text)):
                words, project = config.redactor.mask(well_formed(words)), config.opening.project
                self._extractor.queue.add(self.session_id, project, config.model_id, words)
                self._extractor.start(config.emit)

    def close(self) -> None:
        del self._extractor.sessions[self.session_id]


class MemoryExtractor:
    """Asks a cheap model to turn each queued directive into memories, one at a time."""

    def __init__(self, database: Database, models: Models, background: Background) -> None:
        self.queue = DirectiveQueue(database)
        self.background = background
        self.sessions: dict[str, SessionMemory] = {}
        self.has_leftovers = False
        self._database = database
        self._models = models
        self._tried = 0  # A directive that fails is left for the next start.
        self._workers = 0
        self._ended = Signal()
        self._one_worker = anyio.Lock()

    async def finish(self) -> None:
        await self._ended.until(lambda: not self._workers)

    def resume(self, emit: Emit) -> None:
        """Take up the directives that an earlier process left in the queue."""
        if not self._workers and self.queue.next_after(self._tried):
            self.has_leftovers = True
            self.start(emit)

    def start(self, emit: Emit) -> None:
        """Work through the queue. `emit` gets the notices of a session that is no longer open."""
        self._workers += 1
        self.background.start(self._work, emit)

    async def _work(self, emit: Emit) -> None:
        try:
            await anyio.sleep(_HEAD_START_SECONDS)
            await self._database.writes.flush()
            async with self._one_worker, self._process_lock():
                while directive := self.queue.next_after(self._tried):
                    self._tried = directive.id
                    origin = self.sessions.get(directive.session_id)
                    for notice in await self._attempt(directive):
                        await (origin.config.emit if origin else emit)(notice)
        except StoreLocked as error:
            log.info("The directives are left for the next start: %s", error)
        finally:
            self._workers -= 1
            self._ended.fire()

    @contextlib.asynccontextmanager
    async def _process_lock(self) -> AsyncIterator[None]:
        """Hold a cross-process lock while extracting memories.

        Without it, two daemons could pay for the same directive, or apply an older one last.
        """
        while True:
            try:
                ownership = Ownership(self._database.file.parent / "locks", "memory")
                break
            except SessionBusy:
                await anyio.sleep(_LOCK_RETRY_SECONDS)
        try:
            yield
        finally:
            ownership.release()

    async def _attempt(self, directive: Directive) -> list[Notice]:
        store = MemoryStore(self._database, Path(directive.project))
        try:
            settings = self._settings_for(directive)
            update = await self._extract(directive, store, settings) if settings.memory else None
            settings = self._settings_for(directive)
        except (MarlineError, ValueError) as error:
            log.info("A directive was not extracted: %s", error)
            is_last = directive.attempts + 1 >= _MAX_ATTEMPTS
            (self.queue.remove if is_last else self.queue.count_failure)(directive.id)
            advice = "Use `/memory add`." if is_last else "It is tried again at the next start."
            why = str(error).rstrip(".")
            return [Notice("warning", f"Something you said was not remembered: {why}. {advice}")]
        wanted = update if settings.memory else None

        def finish() -> list[Notice]:
            with self._database.transaction():
                self.queue.remove(directive.id)
                return _apply(wanted, directive, store, settings) if wanted else []

        return await self._database.writes.when_free(finish)

    def _settings_for(self, directive: Directive) -> Settings:
        session = self.sessions.get(directive.session_id)
        return (
            session.config.settings if session else load_settings(Path(directive.project)).settings
        )

    async def _extract(
        self, directive: Directive, store: MemoryStore, settings: Settings
    ) -> "MemoryUpdate":
        from marline.context.memory.extraction import parse_update, request_for

        models, session = self._models, self.sessions.get(directive.session_id)
        meter = session.meter if session else Meter(Ledger(self._database), directive.session_id)
        caller = ModelCaller(None, meter, settings.limits, discard_event, self.background)
        request = request_for(directive.words, store.all())
        *cheap, own = models.cheap_models(models.get(directive.model, settings), settings)

        async def ask(model: Model) -> "MemoryUpdate":
            answer = await caller.complete_quietly(model, request, purpose="memory")
            return parse_update(answer[0], directive.words)

        try:
            for model in cheap:
                with contextlib.suppress(MarlineError, ValueError):
                    return await ask(model)
            return await ask(own)
        finally:
            await meter.settle()


def _apply(
    update: "MemoryUpdate", directive: Directive, store: MemoryStore, settings: Settings
) -> list[Notice]:
    try:
        drafts = [(d.scope, checked_text(d.text, settings)) for d in update.remember[:_MAX_AT_ONCE]]
    except ConfigError as error:
        return [Notice("warning", f"Something you said was not remembered. {error}")]
    replaced = [memory for memory in store.all() if memory.id in update.forget[:_MAX_AT_ONCE]]
    if any(memory.updated_at > directive.said_at for memory in replaced):
        return []  # The user has changed that memory since.
    # A project's rule overrides the user's own only there, so it must not remove it.
    spares_own = bool(drafts) and all(scope == "project" for scope, _ in drafts)
    notices = []
    for memory in replaced:
        if not (spares_own and memory.scope == "user"):
            store.forget(memory.id)
            notices.append(Notice("info", f"Forgot: {memory.text}"))
    for scope, text in drafts:
        if not any((memory.scope, memory.text) == (scope, text) for memory in store.all()):
            where = " for this project" if scope == "project" else ""
            number = store.add(scope, text, directive.said_at)
            notices.append(
                Notice("info", f"Remembered{where}: {text} (`/memory forget {number}` undoes it.)")
            )
    return notices
