"""The HTTP proxy through which a sandboxed command reaches the hosts that it may."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple, cast
from urllib.parse import urlsplit

import h11
from anyio.abc import ByteStream

from marline.domain.errors import MarlineError, NotPermitted
from marline.formats.text import one_line
from marline.runtime.background import task_group
from marline.runtime.proxies import is_loopback

from .streams import BROKEN, NewSocket, connect_inside, copy, splice
from .upstream import Route, connect, route_to

_OF_THIS_HOP = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")


class HostFilter(NamedTuple):
    """The checks of a connection. Each raises NotPermitted if it may not be made."""

    check_host: Callable[[str, int], Awaitable[None]]
    check_addresses: Callable[[str, int, list[str]], Awaitable[None]]


async def serve_client(client: ByteStream, new_socket: NewSocket, allowed: HostFilter) -> None:
    """Answer one request. The connection is not used again, so no second one can go unchecked."""
    reader = h11.Connection(h11.SERVER)
    try:
        if not isinstance(request := await _next_event(reader, client), h11.Request):
            return
        is_tunnel, target = request.method == b"CONNECT", request.target.decode()
        url = urlsplit(f"//{target}" if is_tunnel else target)
        host, port = (url.hostname or "").rstrip("."), url.port or (443 if is_tunnel else 80)
        if not re.fullmatch(r"[\w.:-]{1,253}", host) or not (is_tunnel or url.scheme == "http"):
            raise ValueError("it names no host")
    except (h11.ProtocolError, ValueError) as error:
        return await _refuse(client, 400, f"This is no request for a proxy: {error}.")
    try:
        server, route = await _open(host, port, is_tunnel, new_socket, allowed)
    except NotPermitted as error:
        return await _refuse(client, 403, f"marline's sandbox blocked {host}. {error}")
    except (MarlineError, OSError, UnicodeError) as error:
        return await _refuse(client, 502, f"marline's sandbox cannot reach {host}: {error}")
    async with server:
        if is_tunnel:
            await client.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
            if early := reader.trailing_data[0]:
                await server.send(early)
            return await splice(client, server)
        async with task_group() as tasks:
            tasks.start_soon(_forward, request, reader, client, server, route)
            await copy(server, client)


async def _open(
    host: str, port: int, is_tunnel: bool, new_socket: NewSocket, allowed: HostFilter
) -> tuple[ByteStream, Route]:
    if is_loopback(host) and (own := await connect_inside(new_socket, port)):
        return own, Route([])
    await allowed.check_host(host, port)  # This comes first, since a lookup can carry data too.
    route = await route_to(host, port, is_tunnel)
    await allowed.check_addresses(host, port, route.addresses)
    return await connect(route, host, port), route


async def _forward(
    request: h11.Request,
    reader: h11.Connection,
    client: ByteStream,
    server: ByteStream,
    route: Route,
) -> None:
    url, writer = urlsplit(request.target), h11.Connection(h11.CLIENT)
    place = url.netloc.rpartition(b"@")[2]
    path = (url.path or b"/") + (b"?" + url.query if url.query else b"")
    headers = [pair for pair in request.headers.raw_items() if pair[0].lower() not in _OF_THIS_HOP]
    headers += [(b"Host", place), (b"Connection", b"close"), *route.headers]
    target = b"http://" + place + path if route.takes_requests else path
    event: object = h11.Request(method=request.method, target=target, headers=headers)
    with contextlib.suppress(*BROKEN, h11.ProtocolError):
        while isinstance(event, h11.Request | h11.Data | h11.EndOfMessage):
            if data := writer.send(cast(h11.Event, event)):
                await server.send(data)
            is_last = isinstance(event, h11.EndOfMessage)
            event = None if is_last else await _next_event(reader, client)


async def _next_event(reader: h11.Connection, client: ByteStream) -> object:
    while (event := reader.next_event()) is h11.NEED_DATA:
        reader.receive_data(await client.receive())
    return event


async def _refuse(client: ByteStream, status: int, reason: str) -> None:
    """Answer with an error. Its status line has the reason too, as most tools print only that."""
    text = one_line(reason.partition("\n")[0], 300).encode("ascii", "replace")
    head = b"HTTP/1.1 %d %b\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
    await client.send(head % (status, text, len(text) + 1) + text + b"\n")
