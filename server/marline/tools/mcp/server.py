"""Starting, calling and restarting an MCP server. Its failure costs only its own tools."""

import contextlib
import logging
import math
import os
import re
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from importlib import import_module
from typing import IO, TYPE_CHECKING, TypeVar

import anyio
from msgspec import Struct, field, structs

from marline.config.settings import McpServer
from marline.domain.elicitation import Elicited
from marline.domain.errors import ToolError
from marline.domain.tools import ToolOutput
from marline.formats.json import Json
from marline.formats.text import one_line
from marline.runtime.background import Background
from marline.runtime.redaction import Redactor
from marline.runtime.signal import Signal
from marline.runtime.threads import run_abandonable
from marline.store import tokens

from .listing import ListedResource, McpListing, Place, SessionLost, SignInNeeded

if TYPE_CHECKING:
    from .connection import Ask, McpConnection

T = TypeVar("T")
Send = Callable[["McpConnection"], Awaitable[T]]
Listener = Callable[[str | None], None]  # A listener gets a warning, or None for a changed listing.

_MAX_STARTS = 3
_RELIST_SECONDS = 0.05
_STDERR_TAIL_BYTES = 300
_MAX_STDERR_BYTES = 2**20

log = logging.getLogger(__name__)


class _Request(Struct, eq=False):
    """A request under way: the scope of its timeout, and the way to ask its user."""

    ask: "Ask | None" = None
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    questions: set[anyio.CancelScope] = field(default_factory=set)


_own_request: ContextVar[_Request] = ContextVar("marline_mcp_request")


class McpServerHandle:
    """One MCP server, which sessions share. It connects in the background, and again on demand."""

    def __init__(
        self, name: str, settings: McpServer, place: Place, background: Background
    ) -> None:
        self.name = name
        self.settings = settings
        self.place = place
        self.listing = McpListing()  # With this kept, a call can restart a crashed server.
        self.listeners: set[Listener] = set()
        self.users: set[object] = set()  # These sessions are not idle.
        self.failure: str | None = None
        self._background = background
        self._connection: McpConnection | None = None
        self._running: anyio.CancelScope | None = None
        self._stderr: IO[str] | None = None
        self._requests: list[_Request] = []
        self._tokens_at_refusal: list[object] = []  # This is empty unless a sign-in is due.
        self._settled = Signal()
        self._starts = 0
        self._is_restarting = False  # It was started while it was still stopping.

    @property
    def is_starting(self) -> bool:
        return self._is_restarting or (self._running is not None and self._connection is None)

    def faults(self) -> list[str]:
        bad = (tool for tool in self.listing.tools if tool.fault)
        return [self._message(f"has a tool that was left out, {t.name}: {t.fault}") for t in bad]

    def start(self) -> None:
        if self._running is None:
            self._running, self.failure = anyio.CancelScope(), None
            self._tokens_at_refusal = []
            self._starts += 1
            self._background.start(self._run, self._running)
        elif self._running.cancel_called:
            self._is_restarting = True

    def retry(self) -> bool:
        """Start a failed server again if it never listed a tool, since no call could restart it.

        Return whether that is because the user may have signed in.
        """
        if not self.failure or self.listing.has_tools:
            return False
        is_signed_in = self._tokens_at_refusal not in ([], [tokens.stamp()])
        if is_signed_in or (self._starts < _MAX_STARTS and not self._tokens_at_refusal):
            self.start()
        return is_signed_in

    def stop(self) -> None:
        self._is_restarting = False
        if self._running:
            self._running.cancel()

    async def rest(self) -> None:
        self.stop()

    async def settle(self) -> None:
        await self._settled.until(lambda: not self.is_starting)

    async def call(
        self,
        tool: str,
        arguments: Json,
        on_progress: Callable[[str], Awaitable[None]],
        ask: "Ask | None",
    ) -> ToolOutput:
        async def report(text: str) -> None:
            self._renew_deadline(request)
            await on_progress(text)

        request = _Request(ask)
        return await self._perform(lambda to: to.call(tool, arguments, report), request)

    async def prompt(self, name: str, arguments: dict[str, str]) -> ToolOutput:
        return await self._perform(lambda to: to.prompt(name, arguments), _Request())

    async def resources(self) -> list[ListedResource]:
        return await self._perform(lambda to: to.resources(), _Request())

    async def read(self, uri: str) -> ToolOutput:
        return await self._perform(lambda to: to.read(uri), _Request())

    async def _ask(self, message: str, form: Json | str) -> Elicited:
        """Put a server's question to the user of the request that it is about.

        The protocol's older versions do not say which that is, so the newest is taken.
        """
        own = _own_request.get(None)
        request = own if own in self._requests else next(reversed(self._requests), None)
        if request and request.ask:
            with anyio.CancelScope() as question, contextlib.suppress(ToolError):
                request.questions.add(question)
                self._renew_deadline(request)
                try:
                    return await request.ask(message, form)
                finally:
                    request.questions.remove(question)
                    self._renew_deadline(request)
        return Elicited("cancel")

    def _renew_deadline(self, request: _Request) -> None:
        """Restart a request's timeout, which does not run while the user is being asked."""
        seconds = math.inf if request.questions else self.settings.timeout
        request.scope.deadline = anyio.current_time() + seconds

    async def _perform(self, send: Send[T], request: _Request, may_reconnect: bool = True) -> T:
        """Send a request over the connection. Any failure is raised as ToolError."""
        self.start()
        await self.settle()
        if connection := self._connection:
            try:
                return await self._perform_on(connection, send, request)
            except SessionLost as error:
                if self._connection is connection:
                    self.stop()
                    await self._settled.until(lambda: self._connection is not connection)
                if may_reconnect:
                    return await self._perform(send, request, may_reconnect=False)
                raise ToolError(self._message(f"failed: {error}")) from None
        raise ToolError(self.failure or self._message("was stopped"))

    async def _perform_on(self, connection: "McpConnection", send: Send[T], request: _Request) -> T:
        self._trim_stderr()
        with anyio.move_on_after(self.settings.timeout) as request.scope:
            self._requests.append(request)
            _own_request.set(request)
            try:
                return await send(connection)
            except SessionLost:
                raise
            except SignInNeeded as error:
                self._notify(warning := self._message(str(error)))
                raise ToolError(f"{warning} Only the user can do that.") from None
            except Exception as error:
                raise ToolError(self._message(f"failed: {_cause(error)}")) from error
            finally:
                self._requests.remove(request)
                for question in request.questions:
                    question.cancel()
        if self._connection is connection:
            warning = self._message(f"gave no answer in {self.settings.timeout:g} s")
            self._notify(warning)
            raise ToolError(f"{warning} The call may still take effect.")
        raise ToolError(self.failure or self._message("was stopped"))

    async def _run(self, running: anyio.CancelScope) -> None:
        import tempfile

        with tempfile.TemporaryFile("a+", errors="replace") as stderr:
            self._stderr = stderr
            try:
                with running:
                    await self._serve(stderr)
            except SignInNeeded as error:
                self.failure, self._tokens_at_refusal = self._message(str(error)), [tokens.stamp()]
                self._notify(self.failure)
            except Exception as error:
                log.info("The MCP server %s failed: %s", self.name, type(error).__name__)
                what = "stopped" if self._connection else "did not start"
                self.failure = self._message(f"{what}: {_cause(error)}{_stderr_tail(stderr)}")
                self._notify(self.failure)
            finally:
                self._connection = self._running = self._stderr = None
                for request in self._requests:
                    request.scope.cancel()
                if self._is_restarting:
                    self._is_restarting = False
                    self.start()
                self._settled.fire()

    async def _serve(self, stderr: IO[str]) -> None:
        module = await run_abandonable(import_module, f"{__package__}.connection")
        with anyio.move_on_after(self.settings.timeout) as startup:
            connection = module.McpConnection(self.name, self.settings, self.place, self._ask)
            async with connection.opened(stderr):
                while True:
                    count = connection.changed.count
                    self._take(await connection.fetch_listing())
                    self._connection = connection
                    startup.deadline = math.inf
                    self._settled.fire()
                    await connection.changed.after(count)
                    await anyio.sleep(_RELIST_SECONDS)  # Changes to the listing come in bursts.
        raise TimeoutError(f"it gave no answer in {self.settings.timeout:g} s")

    def _take(self, listing: McpListing) -> None:
        """Use a new listing. An equal tool stays as it was, since its keys may be reordered."""
        if listing != self.listing:
            known = {tool.name: tool for tool in self.listing.tools}
            tools = (known[t.name] if known.get(t.name) == t else t for t in listing.tools)
            self.listing = structs.replace(listing, tools=tuple(tools))
            self._notify(None)
            for warning in self.faults():
                self._notify(warning)

    def _message(self, what: str) -> str:
        """Return a sentence about this server, with the secrets in its settings masked."""
        secrets = [*self.settings.env.values(), *self.settings.headers.values()]
        secrets += (word for word in self.settings.args if re.fullmatch(r"[\w=-]*\d[\w=-]*", word))
        secrets += (self.settings.url or "").split("?")[1:]
        redactor = Redactor(lambda: secrets)
        return redactor.hide_keys(f"The MCP server {self.name} {what.rstrip('.')}.")

    def _notify(self, warning: str | None) -> None:
        for listener in self.listeners:
            listener(warning)

    def _trim_stderr(self) -> None:
        if self._stderr and os.fstat(self._stderr.fileno()).st_size > _MAX_STDERR_BYTES:
            self._stderr.truncate(0)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    # A server may refuse a call until the user has opened some addresses.
    match getattr(error, "data", None):
        case {"elicitations": [{"url": str(url)}, *_]}:
            return one_line(f"{error} (ask the user to open {url})", 2000)
    return one_line(str(error), 2000) or type(error).__name__


def _stderr_tail(stderr: IO[str]) -> str:
    stderr.seek(max(os.fstat(stderr.fileno()).st_size - _STDERR_TAIL_BYTES, 0))
    words = one_line(stderr.read(_STDERR_TAIL_BYTES), _STDERR_TAIL_BYTES)
    return words and f". It last wrote: {words}"
