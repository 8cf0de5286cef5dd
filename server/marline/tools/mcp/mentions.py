"""Attaching the MCP resources that a prompt mentions as `@server:uri`, or has a link to."""

import re
from collections.abc import Awaitable, Callable, Sequence

from marline.domain.errors import ToolError
from marline.domain.messages import Resource, UserMessage, UserPart
from marline.formats.patterns import lazy_pattern
from marline.formats.text import head_and_tail, well_formed

from .server import McpServerHandle

Warn = Callable[[str], Awaitable[None]]

_MENTION = lazy_pattern(r"(?<![\w@/])@([\w.-]+):(\S+)")
_NOT_FROM_SERVERS = ("file", "untitled", "http", "https")
_MAX_CHARS = 100_000


async def mentioned_resources(
    message: UserMessage,
    servers: Sequence[McpServerHandle],
    warn: Warn,
) -> list[UserPart]:
    by_name = {server.name: server for server in servers}
    wanted = [
        ([by_name[name]], uri.rstrip(".,;:!?)'\"`"))
        for name, uri in dict.fromkeys(_MENTION.findall(message.typed_text))
        if name in by_name
    ]
    if with_resources := [server for server in servers if server.listing.has_resources]:
        links = (p.uri for p in message.parts if isinstance(p, Resource) and p.text is None)
        wanted += [
            (with_resources, uri) for uri in links if _scheme(uri) not in ("", *_NOT_FROM_SERVERS)
        ]
    parts: list[UserPart] = []
    for candidates, uri in wanted:
        try:
            parts += await _fetch(candidates, uri, warn)
        except ToolError as error:
            await warn(f"{uri} was not attached: {error}")
    return parts


async def _fetch(servers: Sequence[McpServerHandle], wanted: str, warn: Warn) -> list[UserPart]:
    """Read a resource, by its name or URI, from the first server that has its kind."""
    is_named = len(servers) == 1 and _scheme(wanted)
    for server in servers:
        listed = [] if is_named else await server.resources()
        uri = next((each.uri for each in listed if each.name == wanted), wanted)
        if is_named or any(_scheme(each.uri) == _scheme(uri) for each in listed):
            output = await server.read(uri)
            if len(output.text) > _MAX_CHARS:
                await warn(f"{uri} is too long: the model gets its start and its end.")
            text = head_and_tail(well_formed(output.text), _MAX_CHARS)
            return [Resource(uri, f"{server.name}:{uri}", text), *output.images]
    raise ToolError("no MCP server lists such a resource.")


def _scheme(uri: str) -> str:
    return found[1] if (found := re.match(r"([\w+.-]+):", uri)) else ""
