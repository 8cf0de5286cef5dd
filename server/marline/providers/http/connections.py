"""The HTTP clients of an event loop. They stay open for as long as anyone holds them."""

import os
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, cached_property

import anyio
import httpx
from anyio.lowlevel import RunVar

from marline.domain.errors import ConfigError
from marline.runtime.proxies import proxy_for

# A model may be silent for minutes. These probes tell that from a connection that has died.
_KEEPALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), value)
    for name, value in (("TCP_KEEPIDLE", 60), ("TCP_KEEPINTVL", 15), ("TCP_KEEPCNT", 4))
    if hasattr(socket, name)
]
# The pool polls every idle connection at each request, so many of them would slow all sessions.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=60)


class Connections:
    """The HTTP clients of one event loop, with a count of those who hold them open."""

    def __init__(self) -> None:
        self.holders = 0
        self.clients: dict[object, httpx.AsyncClient] = {}

    def client(self, url: str) -> httpx.AsyncClient:
        if url not in self.clients:
            route = url.startswith("https"), proxy_for(url)
            self.clients[url] = self.clients.get(route) or _new_client(*route)
            self.clients[route] = self.clients[url]
        return self.clients[url]


_of_loop: RunVar[Connections] = RunVar("marline_connections")


@asynccontextmanager
async def holding_connections() -> AsyncIterator[Connections]:
    """Keep this event loop's connections open for the block. The last holder closes them."""
    if (connections := _of_loop.get(None)) is None:
        _of_loop.set(connections := Connections())
    connections.holders += 1
    try:
        yield connections
    finally:
        connections.holders -= 1
        if not connections.holders:
            clients, connections.clients = connections.clients, {}
            with anyio.CancelScope(shield=True):
                for client in set(clients.values()):
                    await client.aclose()


def _new_client(is_secure: bool, proxy: str | None) -> httpx.AsyncClient:
    trusted = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    try:
        transport = httpx.AsyncHTTPTransport(
            # Loading the certificates is slow, and plain HTTP has no use for them.
            verify=_certificates(trusted) if is_secure else False,
            proxy=proxy,
            limits=_LIMITS,
            socket_options=_KEEPALIVE,
        )
    except (OSError, ValueError, httpx.InvalidURL) as error:
        raise ConfigError(
            f"Cannot set up HTTP ({error}); check SSL_CERT_FILE and the proxy variables."
        ) from None
    return _Client(transport=transport, trust_env=False)


class _Cookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        if "set-cookie" in response.headers:  # Without this, each round would pay for the search.
            super().extract_cookies(response)


class _Client(httpx.AsyncClient):
    @cached_property
    def cookies(self) -> httpx.Cookies:
        return _Cookies()


@cache
def _certificates(_variables: object) -> ssl.SSLContext:
    """Load the trusted certificates. The argument is only the key of the cache."""
    return httpx.create_ssl_context()
