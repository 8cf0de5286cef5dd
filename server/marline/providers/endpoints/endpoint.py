"""Where a provider is and how to sign in."""

import os
import re
from urllib.parse import urlsplit

from msgspec import Struct

from marline.config.mcp import tokens_in_use
from marline.config.settings import Settings
from marline.domain.errors import ConfigError
from marline.runtime.proxies import is_loopback
from marline.store.tokens import stored, stored_secrets

from .keys import keys_in_use
from .presets import CHATGPT, PRESETS, Preset

_PRESET_VARIABLES = frozenset(name for preset in PRESETS.values() for name in preset.key_variables)


class Endpoint(Struct, frozen=True, kw_only=True):
    """The address of one provider, and the means to sign in there.

    `preset` includes the user's changes. `headers` are the user's own, with names in lower case.
    With `signs_in`, the key is the token of a stored sign-in.
    """

    provider: str
    base_url: str
    preset: Preset
    key: str | None = None
    headers: tuple[tuple[str, str], ...] = ()
    key_command: str | None = None
    signs_in: bool = False

    def __repr__(self) -> str:
        return f"Endpoint({self.provider}, {self.shown_url})"

    @property
    def shown_url(self) -> str:
        """The base URL without its credentials and query, which may be secret."""
        return re.sub(r"//[^/]*@", "//", self.base_url).partition("?")[0]

    @property
    def is_loopback(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname or "")

    @property
    def is_custom(self) -> bool:
        """Whether the address is not the provider's usual one."""
        return self.base_url != self.preset.base_url

    def url(self, path: str) -> str:
        """Return the URL of a path below the base URL or, if it starts with /, beside `/v1`."""
        base, mark, query = self.base_url.partition("?")
        root = base.removesuffix("/v1") if path.startswith("/") else base + "/"
        return root + path + ("&" if mark and "?" in path else mark) + query


def split_id(model_id: str) -> tuple[str, str]:
    provider, _, name = model_id.partition("/")
    if not name:
        raise ConfigError(
            f"The model {model_id!r} needs the form provider/name, such as openai/{model_id}."
        )
    return provider, name


def configured_providers(settings: Settings) -> list[str]:
    """Return the providers that are in the settings, have a variable set, or have a sign-in."""

    def is_set(variable: str | None) -> bool:
        return bool(os.environ.get(variable or "", "").strip())

    usual = [n for n, p in PRESETS.items() if is_set(p.key_variable) or is_set(p.url_variable)]
    other = [name for name, preset in PRESETS.items() if is_set(preset.other_key_variable)]
    signed_in = [CHATGPT] if has_plan() else []
    return list(dict.fromkeys([*settings.providers, *usual, *signed_in, *other]))


def has_only_shared_key(endpoint: Endpoint, settings: Settings) -> bool:
    """Whether all that is set for a provider is a variable that may be meant for other programs."""
    variable = endpoint.preset.key_variable
    is_shared = variable in ("GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
    return is_shared and not endpoint.is_custom and endpoint.provider not in settings.providers


def has_plan() -> bool:
    return '"access_token"' in (stored(CHATGPT) or "")


def known_keys(settings: Settings) -> set[str]:
    """Return every secret to mask: providers' keys, and the tokens of sign-ins and MCP servers."""
    return _configured_keys(settings) | stored_secrets() | tokens_in_use()


def _configured_keys(settings: Settings) -> set[str]:
    keys = {os.environ.get(name) for name in _usual_variables(settings)}
    keys |= {own.api_key for own in settings.providers.values()}
    tables = [p.headers for p in settings.providers.values()]
    tables += (table for s in settings.mcp_servers.values() for table in (s.headers, s.env))
    keys |= {
        value.removeprefix("Bearer ")
        for table in tables
        for name, value in table.items()
        if re.search("(?i)auth|key|token|secret|password", name) and "${" not in value
    }
    return {key.strip() for key in keys if key} | keys_in_use()


def key_variables(settings: Settings) -> set[str]:
    """The variables that hold a provider's key, under its usual name or any other."""
    keys = {key for key in _configured_keys(settings) if len(key) >= 16}
    return _usual_variables(settings) | {
        n for n, value in os.environ.items() if value.strip() in keys
    }


def _usual_variables(settings: Settings) -> set[str]:
    own = {provider.api_key_env for provider in settings.providers.values() if provider.api_key_env}
    return own | _PRESET_VARIABLES
