"""The proxy's own connection to a host: direct, or through the user's proxy."""

import base64
import contextlib
import ssl
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import anyio
import anyio.to_thread
from anyio.abc import ByteStream

from marline.runtime.addresses import addresses_of
from marline.runtime.proxies import proxy_for

_CONNECT_SECONDS = 30
_LOOKUP_SECONDS = 2  # Behind a proxy, a lookup of a public name may never be answered.
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Route(NamedTuple):
    """How a host is reached. `addresses` may be empty if the user's proxy looks the name up."""

    addresses: list[str]
    proxy: SplitResult | None = None
    takes_requests: bool = False  # The user's proxy gets the request itself, and not a tunnel.

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        if not (self.proxy and self.takes_requests and self.proxy.username):
            return []
        login = unquote(f"{self.proxy.username}:{self.proxy.password or ''}").encode()
        return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(login))]


async def route_to(host: str, port: int, is_tunnel: bool) -> Route:
    bracketed = f"[{host}]" if ":" in host else host
    if not (address := proxy_for(f"{'https' if is_tunnel else 'http'}://{bracketed}:{port}")):
        return Route(await addresses_of(host))
    addresses, proxy = [], urlsplit(address)
    with anyio.move_on_after(_LOOKUP_SECONDS), contextlib.suppress(OSError):
        addresses = await addresses_of(host)
    return Route(addresses, proxy, not is_tunnel and proxy.scheme in _DEFAULT_PORTS)


async def connect(route: Route, host: str, port: int) -> ByteStream:
    """Connect to a checked address. The name is not looked up again, except by the user's proxy."""
    if route.proxy:
        return await _through(route.proxy, route.takes_requests, host, port)
    for address in route.addresses[:-1]:
        with contextlib.suppress(OSError), anyio.move_on_after(_CONNECT_SECONDS / 6):
            return await anyio.connect_tcp(address, port)
    with anyio.fail_after(_CONNECT_SECONDS):
        return await anyio.connect_tcp(route.addresses[-1], port)


async def _through(proxy: SplitResult, takes_requests: bool, host: str, port: int) -> ByteStream:
    from python_socks import ProxyError, ProxyType
    from python_socks.async_.anyio.v2 import Proxy

    place = proxy.hostname or "", proxy.port or _DEFAULT_PORTS.get(proxy.scheme, 1080)
    is_secure = proxy.scheme == "https"
    tls = await anyio.to_thread.run_sync(ssl.create_default_context) if is_secure else None
    if takes_requests:
        if tls:
            return await anyio.connect_tcp(*place, ssl_context=tls, tls_standard_compatible=False)
        return await anyio.connect_tcp(*place)
    kind = ProxyType.HTTP if proxy.scheme in _DEFAULT_PORTS else ProxyType.SOCKS5
    user, password = (part and unquote(part) for part in (proxy.username, proxy.password))
    try:
        client = Proxy(kind, *place, user, password, rdns=True, proxy_ssl=tls)
        return (await client.connect(host, port, timeout=_CONNECT_SECONDS)).anyio_stream
    except ProxyError as error:
        raise OSError(f"your proxy answered: {error}") from None
