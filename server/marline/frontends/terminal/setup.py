"""`marline setup`: choose a model, check that it answers, and save the choice."""

import getpass
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import anyio
from msgspec import structs

from marline.app.services.sign_in import MCP_PREFIX, remote_servers
from marline.config import paths
from marline.config.load import load_settings
from marline.config.saving import save_user_settings
from marline.config.settings import ProviderSettings, Settings
from marline.context.tokens.tokenizers import ENCODINGS, has_ranks, load_encoding
from marline.domain.capabilities import ListedModel
from marline.domain.errors import CompletionError, ConfigError, ErrorKind, SetupRequired
from marline.providers.default_model import closest_model
from marline.providers.endpoints.endpoint import Endpoint, has_plan
from marline.providers.endpoints.presets import CHATGPT, EMBEDDED, OWN_IF_ADDRESSED, PRESETS
from marline.providers.local.weights import DEFAULT_NAME, WEAK, require_weights
from marline.providers.lookup import find_endpoint
from marline.providers.registry import chat_models

from .downloading import ensure_downloaded
from .login import log_in
from .printing import write

_CUSTOM = "custom"
_MAX_LISTED = 30


def setup(arguments: Namespace) -> int:
    settings = load_settings(None).settings
    provider, _, name = (arguments.model or _choose_provider()).partition("/")
    if provider.startswith(MCP_PREFIX):
        log_in(provider.removeprefix(MCP_PREFIX))
        return 0
    changes: dict[str, Any] = {}
    is_remote = False
    if provider == EMBEDDED:
        name = name or DEFAULT_NAME
        ensure_downloaded(name)
        require_weights(name)
        write(WEAK + "\n")
    else:
        endpoint, models, entered = _connect(provider, settings)
        name = _choose_model(endpoint, models, name)
        changes = {"providers": {provider: entered}} if entered else {}
        is_remote = not endpoint.is_loopback
    save_user_settings({"model": f"{provider}/{name}", **changes})
    write(f"marline now uses {provider}/{name}. This is saved in {paths.user_config_file()}.\n")
    if is_remote or not arguments.model:
        _fetch_ranks()
    return 0


def _choose_provider() -> str:
    write("Where should the model run? Hosted models make by far the best agents.\n")
    labels = {
        name: f"your server, {preset.base_url}" if preset.is_local else "hosted, with an API key"
        for name, preset in PRESETS.items()
    }
    labels |= {
        name: "hosted, with gcloud's sign-in" for name, p in PRESETS.items() if p.key_command
    }
    labels[CHATGPT] = "Continue with ChatGPT: your Plus or Pro plan, and no key"
    labels[_CUSTOM] = "any other OpenAI-compatible server"
    labels[EMBEDDED] = "embedded: no key, a download of 2 GB or more, and a weak agent"
    # A number that a release has printed keeps its meaning, since scripts may answer with it.
    labels |= {name: labels.pop(name) for name in OWN_IF_ADDRESSED}
    labels |= {
        MCP_PREFIX + name: "sign in to this MCP server" for name in remote_servers(Path.cwd())
    }
    for number, (name, label) in enumerate(labels.items(), 1):
        write(f"{number:3}. {name:16} {label}\n")
    while (answer := _pick(_ask("Provider: "), list(labels))) not in labels:
        write(f"Give a number from 1 to {len(labels)}, or a name.\n")
    return answer


def _connect(
    provider: str, settings: Settings
) -> tuple[Endpoint, list[ListedModel], dict[str, str | None]]:
    """The endpoint, its models, and what the user had to type for it."""
    entered: dict[str, str | None] = {}

    def find() -> Endpoint:
        changed = structs.replace(settings.providers.get(provider, ProviderSettings()), **entered)
        return find_endpoint(provider, structs.replace(settings, providers={provider: changed}))

    if provider == _CUSTOM:
        entered["base_url"] = _ask_address("Base URL, such as http://127.0.0.1:8000/v1: ")
        entered["api_key"] = _ask("API key, or nothing: ", secret=True) or None
        entered["api_key_env"] = None  # The last server's key must not go to this one.
    elif provider == "azure" and not (
        provider in settings.providers or os.environ.get(PRESETS[provider].url_variable or "")
    ):
        entered["base_url"] = _ask_address("Endpoint, such as https://NAME.openai.azure.com: ")
    elif provider == CHATGPT and not (has_plan() or provider in settings.providers):
        log_in(CHATGPT)
    for _ in range(2):
        try:
            endpoint = find()
            return endpoint, anyio.run(chat_models, endpoint), entered
        except (SetupRequired, CompletionError) as error:
            needs_key = isinstance(error, SetupRequired) or error.kind is ErrorKind.AUTH
            has_no_key = provider in OWN_IF_ADDRESSED and not PRESETS[provider].key_variable
            if not needs_key or has_no_key or entered.get("api_key"):
                raise
            entered["api_key"] = _ask(f"API key for {provider}: ", secret=True)
    raise ConfigError(f"{provider} needs an API key; nothing was saved.")


def _choose_model(endpoint: Endpoint, models: list[ListedModel], name: str) -> str:
    names = [model.name for model in models]
    if not name:
        usual = endpoint.preset.default_model
        default = closest_model(usual, models) if models else usual
        for number, listed in enumerate(names[:_MAX_LISTED], 1):
            write(f"{number:3}. {listed}\n")
        name = _pick(_ask(f"Model, by number or name [{default or ''}]: "), names) or default or ""
    if not name:
        raise ConfigError(f"{endpoint.shown_url} has no model; load one and try again.")
    if not names:
        write(f"Note: {endpoint.shown_url} lists no models, so nothing was checked.\n")
    elif name not in names:
        write(f"Note: {endpoint.provider} does not list {name}.\n")
    return name


def _fetch_ranks() -> None:
    if missing := [name for name in ENCODINGS if not has_ranks(name)]:
        write("Fetching the tokenizer (5 MB).\n")
        if not all(map(load_encoding, missing)):
            write("That failed, so tokens are estimated. All else works.\n")


def _pick(answer: str, names: list[str]) -> str:
    return {str(number): name for number, name in enumerate(names, 1)}.get(answer, answer)


def _ask_address(prompt: str) -> str:
    while not (address := _ask(prompt)).lower().startswith(("http://", "https://")):
        write("Give the whole address, which starts with http:// or https://.\n")
    return address


def _ask(prompt: str, secret: bool = False) -> str:
    try:
        return (getpass.getpass(prompt) if secret and sys.stdin.isatty() else input(prompt)).strip()
    except EOFError:
        raise ConfigError(
            "Setup got no answer and saved nothing; run it in a terminal, or set the provider's "
            "key variable and give --model."
        ) from None
