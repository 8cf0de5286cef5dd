"""What the runs of one agent share, in whichever event loop each is made."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, closing, contextmanager

import anyio

from marline.context.conversation.history import History
from marline.domain.chat import ChatRequest
from marline.domain.errors import MarlineError
from marline.domain.events import Emit
from marline.domain.messages import UserMessage
from marline.providers.http.connections import holding_connections
from marline.providers.registry import Known, Models
from marline.runtime.background import Background, task_group
from marline.store.database import Database

from .conversation import messages_of
from .recipe import Recipe
from .run import LibraryRun, log_warnings


class _LoopResources:
    """The connections, models and background tasks of one event loop.

    They belong to a task of their own, because the tasks that use them come and go.
    """

    def __init__(self, known: Known) -> None:
        self.users = 0
        self.models: asyncio.Future[Models] = asyncio.Future()
        self.unused = asyncio.Event()
        self.task = asyncio.create_task(self._run(known))

    async def _run(self, known: Known) -> None:
        async with holding_connections(), task_group() as tasks:
            self.models.set_result(Models(Background(tasks), known, caches_catalog=False))
            await self.unused.wait()


class Engine:
    """Starts the runs of one `Agent`, and holds what they share."""

    def __init__(self) -> None:
        self._known: Known = {}
        self._resources: dict[asyncio.AbstractEventLoop, _LoopResources] = {}
        self._project_facts: dict[object, str | None] = {}  # Keys are workspaces.

    def hold(self) -> _LoopResources:
        """Keep the connections and any embedded model alive until the matching `release`."""
        if (loop := asyncio.get_running_loop()) not in self._resources:
            self._resources[loop] = _LoopResources(self._known)
        self._resources[loop].users += 1
        return self._resources[loop]

    async def release(self) -> None:
        resources = self._resources[loop := asyncio.get_running_loop()]
        resources.users -= 1
        if not resources.users:
            del self._resources[loop]
            resources.unused.set()
            await wait_shielded(resources.task)

    @asynccontextmanager
    async def run(
        self, recipe: Recipe, history: History, emit: Emit = log_warnings
    ) -> AsyncIterator[LibraryRun]:
        resources = self.hold()
        try:
            models = await asyncio.shield(resources.models)
            with self._new_run(recipe, history, models, emit) as run:
                async with aclosing(run):
                    yield run
        finally:
            self._project_facts[recipe.workspace] = history.project_facts
            await self.release()

    def request(self, recipe: Recipe, history: History, prompt: UserMessage | None) -> ChatRequest:
        """Return the request that a run would send first, without starting any task."""
        models = Models(Background(None), dict(self._known))
        with self._new_run(recipe, history, models, log_warnings) as run:
            return run.request(prompt)

    @contextmanager
    def _new_run(
        self, recipe: Recipe, history: History, models: Models, emit: Emit
    ) -> Iterator[LibraryRun]:
        if history.messages:  # The same facts as before keep the provider's prompt cache valid.
            history.project_facts = self._project_facts.get(recipe.workspace)
        with closing(Database.in_memory()) as database:
            yield LibraryRun(recipe, history, models=models, database=database, emit=emit)


@contextmanager
def history_on_error(history: History) -> Iterator[History]:
    """Attach the conversation to an error or cancellation that ends the block.

    A cancellation is not converted to another error, because that would break timeouts.
    """
    try:
        yield history
    except (MarlineError, asyncio.CancelledError) as error:
        vars(error)["history"] = messages_of(history)
        raise


async def wait_shielded(task: asyncio.Task[None]) -> None:
    """Wait for a task to end, even if the caller is cancelled."""
    with anyio.CancelScope(shield=True):
        await asyncio.wait([task])
