"""Looking up the addresses of a host, so that they can be checked before a connection."""

import socket

import anyio


async def addresses_of(host: str) -> list[str]:
    found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]
