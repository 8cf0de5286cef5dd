"""What the runs of one agent share, in whichever event loop each is made."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, nullcontext
from typing import Any

import anyio

from marline.context.history import History
from marline.domain.background import Background, task_group
from marline.domain.chat import ChatRequest
from marline.domain.errors import ConfigError, MarlineError
from marline.domain.events import Emit
from marline.domain.messages import UserMessage
from marline.providers.connections import holding_connections
from marline.providers.registry import Known, Models
from marline.store.database import Database

from .recipe import Recipe
from .run import Run, log_warnings, messages_of


class Engine:
    def __init__(self) -> None:
        self._known: Known = {}
        self._held: dict[object, tuple[Models, AsyncExitStack]] = {}  # by event loop

    async def hold(self) -> None:
        """Connections, and the process of an embedded model, last until `release`."""
        if (loop := anyio.lowlevel.current_token()) in self._held:
            raise ConfigError("This agent is already in an `async with` block.")
        stack = AsyncExitStack()
        self._held[loop] = await stack.enter_async_context(self._models()), stack

    async def release(self, *failure: Any) -> bool | None:
        return await self._held.pop(anyio.lowlevel.current_token())[1].__aexit__(*failure)

    @asynccontextmanager
    async def run(
        self, recipe: Recipe, history: History, emit: Emit = log_warnings
    ) -> AsyncIterator[Run]:
        held = self._held.get(anyio.lowlevel.current_token())
        try:
            with closing(Database.in_memory()) as database:
                async with nullcontext(held[0]) if held else self._models() as models:
                    yield Run(recipe, history, models, database, emit)
        except MarlineError as error:
            vars(error).setdefault("history", messages_of(history))
            raise
        except anyio.get_cancelled_exc_class() as cancellation:
            # It must stay what it is, or timeouts would break.
            vars(cancellation)["history"] = messages_of(history)
            raise

    def request(self, recipe: Recipe, history: History, prompt: UserMessage | None) -> ChatRequest:
        with closing(Database.in_memory()) as database:
            models = Models(Background(None), dict(self._known))
            return Run(recipe, history, models, database, log_warnings).request(prompt)

    @asynccontextmanager
    async def _models(self) -> AsyncIterator[Models]:
        async with holding_connections(), task_group() as tasks:
            yield Models(Background(tasks), self._known)
