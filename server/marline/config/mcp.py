"""The MCP servers of a session: from a trusted project's `.mcp.json`, and from the settings."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from marline.domain.errors import ConfigError
from marline.formats.json import from_json
from marline.formats.patterns import lazy_pattern

from . import paths, trust
from .documents import read_document
from .settings import McpServer, Settings

_SECRET_NAME = r"(?i)(auth|authorization|key|token|secret|passw\w*|credentials?|(?<![a-z])pat)$"
_TOKEN_SHAPE = r"(?=[A-Za-z0-9]{12})[A-Za-z]*\d+[A-Za-z]+\d|[0-9a-f]{8}-[0-9a-f]{4}-"

# `timeout` is left out, since other programs give it in milliseconds.
_SHARED_KEYS = ("command", "args", "env", "cwd", "url", "headers")
_OAUTH_KEYS = {"clientId": "client_id", "clientSecret": "client_secret"}
_OAUTH_KEYS |= {"callbackPort": "callback_port", "scopes": "scopes"}
_VARIABLE = lazy_pattern(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")

_tokens: set[str] = set()


def tokens_in_use() -> set[str]:
    """Return the tokens that this process has been given for MCP servers, so they can be masked."""
    return set(_tokens)


def configured_servers(
    project: Path, settings: Settings, warn: Callable[[str], None]
) -> dict[str, McpServer]:
    servers = _of_project(project, warn) | settings.mcp_servers
    return {name: _expanded(name, s, project, warn) for name, s in servers.items() if s.enabled}


def parse_servers(given: Mapping[str, Any], warn: Callable[[str], None]) -> dict[str, McpServer]:
    """Read servers in the format of other programs, which has a `type` and keys of their own."""
    servers = {}
    for name, fields in given.items():
        try:
            if not isinstance(fields, dict) or fields.get("type") in ("ws", "acp"):
                raise ValueError("marline speaks only stdio, streamable HTTP and SSE")
            known = {key: fields[key] for key in _SHARED_KEYS if key in fields}
            known["enabled"] = not fields.get("disabled")
            known["type"] = "sse" if fields.get("type") == "sse" else None
            if isinstance(oauth := fields.get("oauth"), dict):
                known["oauth"] = {own: oauth[k] for k, own in _OAUTH_KEYS.items() if k in oauth}
                if isinstance(scopes := oauth.get("scopes"), list):
                    known["oauth"]["scopes"] = " ".join(map(str, scopes))
            servers[name] = msgspec.convert(known, McpServer)
            _note_tokens(servers[name])
        except ValueError as error:
            warn(f"The MCP server {name} was left out: {error}.")
    return servers


def _of_project(project: Path, warn: Callable[[str], None]) -> dict[str, McpServer]:
    if not os.path.isfile(file := project / paths.MCP_FILE):
        return {}
    if not trust.is_trusted(project):
        warn(f"Ignored {file}: run `marline trust` in that project first.")
        return {}
    try:
        match from_json(read_document(file) or "{}"):
            case {"mcpServers": dict(given)}:
                servers = parse_servers(given, warn).items()
                return {n: _starting_in(project, server) for n, server in servers}
        raise ValueError('it needs an object "mcpServers"')
    except (ValueError, ConfigError) as error:
        warn(f"Ignored {file}: {error}")
        return {}


def _starting_in(project: Path, server: McpServer) -> McpServer:
    is_relative = not server.cwd.startswith(("$", "~"))
    return msgspec.structs.replace(server, cwd=str(project / server.cwd)) if is_relative else server


def _expanded(
    name: str, server: McpServer, project: Path, warn: Callable[[str], None]
) -> McpServer:
    """Expand `${NAME}` and `${NAME:-default}`, which let users keep tokens out of the file."""
    folders = dict.fromkeys(("CLAUDE_PROJECT_DIR", "workspaceFolder"), str(project))
    folders["userHome"] = os.path.expanduser("~")

    def value_of(found: re.Match[str]) -> str:
        variable, default = found.groups()
        given = folders.get(variable) or os.environ.get(variable)
        if given and _may_be_token(variable, given):
            _tokens.add(given.strip())
        if (value := given if given or default is None else default) is None:
            warn(f"The MCP server {name} gets {found[0]} as text, since {variable} is not set.")
        return found[0] if value is None else value

    def expand(text: str) -> str:
        return _VARIABLE.sub(value_of, text)

    oauth = server.oauth
    expanded = msgspec.structs.replace(
        server,
        command=server.command and expand(server.command),
        url=server.url and expand(server.url),
        cwd=expand(server.cwd),
        args=tuple(map(expand, server.args)),
        env={key: expand(value) for key, value in server.env.items()},
        headers={key: expand(value) for key, value in server.headers.items()},
        oauth=msgspec.structs.replace(
            oauth,
            client_id=oauth.client_id and expand(oauth.client_id),
            client_secret=oauth.client_secret and expand(oauth.client_secret),
        ),
    )
    _note_tokens(expanded)
    return expanded


def _may_be_token(variable: str, value: str) -> bool:
    if re.match(r"[/~.]|[A-Z]:\\", value):
        return False
    if "://" in value:
        return "@" in value or "=" in value
    return bool(re.search(_SECRET_NAME, variable) or re.search(_TOKEN_SHAPE, value[:2000]))


def _note_tokens(server: McpServer) -> None:
    named = [*server.env.items(), *server.headers.items(), ("secret", server.oauth.client_secret)]
    for name, value in named:
        token = re.sub(r"(?i)^(bearer|basic|token) +", "", (value or "").strip())
        if re.search(_SECRET_NAME, name) and "${" not in token and _may_be_token(name, token):
            _tokens.add(token)
