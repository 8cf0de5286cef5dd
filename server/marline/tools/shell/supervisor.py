"""Attending to a sandboxed command: its way out to the network, and the ports that it opens."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import AsyncIterator

import anyio
from anyio.abc import SocketStream

from marline.domain.errors import NotPermitted
from marline.domain.events import Notice
from marline.domain.messages import Headline, new_id
from marline.domain.permissions import Connect, PermissionQuestion, RefusedCall
from marline.domain.tools import Invocation
from marline.formats.markdown import fenced
from marline.formats.text import one_line
from marline.runtime.background import task_group
from marline.tools.workspace_access import WorkspaceAccess
from marline.workspace.execution.sandbox.confinement import Confinement
from marline.workspace.execution.sandbox.network.ports import PortForwarder
from marline.workspace.execution.sandbox.network.streams import serve

_MAX_NOTES = 8  # A test suite may open a port, or try a host, for each of its tests.


class SandboxSupervisor:
    """Serves one sandboxed command. An answer about a host holds for the whole command."""

    def __init__(
        self, confinement: Confinement, access: WorkspaceAccess, line: str, invocation: Invocation
    ) -> None:
        self._confinement = confinement
        self._access = access
        self._line = line
        self._invocation = invocation
        self._job: int | None = None
        self._ports: PortForwarder | None = None
        self._announced = 0
        self._notes: list[str] = []
        self._allowed: set[str] = set()
        self._refused: dict[tuple[str, int], str] = {}
        self._deciding: dict[str, anyio.Lock] = defaultdict(anyio.Lock)

    @contextlib.asynccontextmanager
    async def supervising(self, job: int | None) -> AsyncIterator[None]:
        self._job = job
        async with self._confinement.watched(), task_group() as tasks:
            if proxy := self._confinement.proxy:
                tasks.start_soon(serve, proxy, self._serve_client)
            if proxy and job and sys.platform == "linux":
                self._ports = PortForwarder(self._confinement.keeper, self._announce)
                tasks.start_soon(self._ports.run)
            try:
                yield
            finally:
                self._ports = None
            if not job:
                await self._await_answers()

    def on_start(self, pid: int) -> None:
        if self._ports:
            self._ports.pid = pid

    async def take_notes(self) -> list[str]:
        if self._ports:
            await self._ports.refresh()
        notes, self._notes = self._notes[:_MAX_NOTES], []
        return notes

    async def _await_answers(self) -> None:
        """Let the user answer a question that the command has stopped waiting for."""
        for host, lock in list(self._deciding.items()):
            if lock.locked():
                async with lock:
                    if host in self._allowed:
                        self._notes.append(f"The user allowed {host} only after it had ended.")

    async def _serve_client(self, client: SocketStream) -> None:
        from marline.workspace.execution.sandbox.network.proxy import HostFilter, serve_client

        allowed = HostFilter(self._check_host, self._check_addresses)
        await serve_client(client, self._confinement.keeper.socket, allowed)

    async def _check_host(self, host: str, port: int) -> None:
        async with self._deciding[host]:
            objections = self._access.policy().objections([Connect(host, port)])
            is_asked = all(objection.effect == "ask" for objection in objections)
            if not objections or (is_asked and host in self._allowed):
                return
            if reason := self._refused.get((host, port)):
                raise NotPermitted(reason)
            try:
                await self._authorize(host, port)
            except NotPermitted as error:
                self._note_refusal(host, port, error)
                raise
            self._allowed.add(host)

    async def _authorize(self, host: str, port: int) -> None:
        who = f"Job {self._job}" if self._job else "The command"
        question = PermissionQuestion(
            agent=None if self._job else self._access.agent,  # A job may outlive its subagent.
            call_id=new_id(),  # The command's own call is running, or has ended.
            headline=Headline(f"Connect to {host}:{port}", "fetch"),
            input={"host": host, "port": port, "command": self._line},
            detail=f"{fenced(self._line, 'sh')}\n{who} is waiting. ",
        )
        await self._access.gate.authorize(
            [Connect(host, port)], question, policy=self._access.policy
        )

    async def _check_addresses(self, host: str, port: int, addresses: list[str]) -> None:
        denial = self._access.policy().for_port(port).address_denial
        if why := next(filter(None, map(denial, addresses)), None):
            is_new = (host, port) not in self._refused
            self._note_refusal(host, port, error := NotPermitted(f"Not allowed: {why}."))
            if is_new and host in self._allowed:  # The user would think that the answer held.
                text = f"The sandbox still blocked a connection to {host}:{port}. {error}"
                await self._invocation.emit(Notice("warning", text))
            raise error

    def _note_refusal(self, host: str, port: int, error: NotPermitted) -> None:
        if (host, port) not in self._refused:
            self._refused[host, port] = str(error)
            whose = f"job {self._job}'s" if self._job else "a"
            said = one_line(str(error), 2000)
            self._notes.append(f"The sandbox blocked {whose} connection to {host}:{port}. {said}")
            call = RefusedCall.of(
                self._invocation.call_id, "shell", f"Connect to {host}:{port}", error
            )
            self._access.gate.refused.append(call)

    async def _announce(self, port: int, address: str) -> None:
        self._announced += 1
        if self._announced <= _MAX_NOTES:
            self._notes.append(f"Job {self._job} listens on port {port}. The user opens {address}")
            await self._invocation.emit(Notice("info", f"Job {self._job} is serving at {address}"))
