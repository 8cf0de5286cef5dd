"""`marline doctor`: check the installation. Its output is fit for a bug report."""

import platform
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import anyio
from msgspec import structs

from marline.app.application import Application, running_application
from marline.app.opening import Opening
from marline.app.services.sign_in import signed_in_names
from marline.config import paths
from marline.config.settings import Settings
from marline.context.tokens.tokenizers import ENCODINGS, has_ranks
from marline.domain.errors import (
    CompletionError,
    ConfigError,
    ErrorKind,
    MarlineError,
    StoreDamaged,
    StoreError,
)
from marline.providers.endpoints.endpoint import Endpoint, configured_providers, has_plan
from marline.providers.endpoints.presets import CHATGPT, EMBEDDED
from marline.providers.lookup import find_endpoint
from marline.providers.registry import chat_models
from marline.store import tokens
from marline.store.ledger import Ledger
from marline.store.network_disks import network_type
from marline.store.verification import damaged_checkpoints
from marline.tools.mcp.logins import load_login, login_command, login_names
from marline.version import __version__
from marline.workspace.changes.snapshot_check import damaged_snapshots
from marline.workspace.execution.programs import find_program
from marline.workspace.execution.sandbox.sandbox import Sandbox
from marline.workspace.roots import Roots

from .agent_files import list_agent_files
from .printing import write

_Listings = dict[Endpoint, list[str]]


def doctor(arguments: Namespace) -> int:
    return anyio.run(_run_checks, arguments.live)


async def _run_checks(is_live: bool) -> int:
    write(f"marline {__version__}, Python {platform.python_version()}, {platform.platform()}\n")
    settings = Settings()
    listings: _Listings = {}

    async def check_settings() -> str:
        nonlocal settings
        settings, warnings = Opening(cwd=Path.cwd()).load_settings()
        return " ".join([str(paths.user_config_file()), *warnings])

    async with running_application() as app:
        status = await _check("settings", check_settings)
        if has_settings := not status:
            status = await _check("model", lambda: _check_model(app, settings, listings))
            for name in settings.fallback_models:
                check = partial(_check_model, app, structs.replace(settings, model=name), listings)
                status = max(status, await _check("fallback", check))
            for name in configured_providers(settings):
                check = partial(_check_provider, name, settings, listings)
                status = max(status, await _check(f"provider {name}", check))
        status = max(status, await _check("store", lambda: _check_store(app)))
        if tokens.is_damaged() or signed_in_names():
            status = max(status, await _check("sign-ins", _check_tokens))
        status = max(status, await _check("undo", _check_undo))
        status = max(status, await _check_sandbox(settings))
        with suppress(StoreError):  # The check of the store has reported it.
            await list_agent_files(app, settings)
        _print_notes()
        if is_live and has_settings:
            status = max(status, await _check_live(app, settings))
    return status


def _print_notes() -> None:
    exact = any(map(has_ranks, ENCODINGS))
    notes = {
        "shell": find_program("bash") or "bash is missing, so commands run in /bin/sh",
        "ripgrep": find_program("rg") or "not on PATH, so grep is slower in large projects",
        "tokens": "counted" if exact else "estimated; `marline setup` fetches the tokenizer",
        "log": str(paths.log_file()),
    }
    for name, note in notes.items():
        write(f"      {name}: {note}\n")


async def _check_live(app: Application, settings: Settings) -> int:
    from .live_check import LiveCheck

    try:
        model = app.models.for_session(await app.usable_model(settings), settings)
        return await LiveCheck(model, settings, Ledger(app.database), app.background).run()
    except MarlineError as error:
        write(f"FAIL  live check: {error}\n")
        return 1


async def _check(name: str, check: Callable[[], Awaitable[str]]) -> int:
    try:
        write(f"ok    {name}: {await check()}\n")
    except MarlineError as error:
        write(f"FAIL  {name}: {error}\n")
        return 2 if isinstance(error, ConfigError) else 1
    return 0


async def _check_sandbox(settings: Settings) -> int:
    here = Path.cwd()
    with closing(Sandbox(Roots(here), paths.project_root(here), settings)) as sandbox:
        why = "it is turned off" if settings.sandbox == "off" else sandbox.why_missing()
    if not why:
        modes = "every" if settings.sandbox == "required" else "auto"
        write(f"ok    sandbox: commands are confined in {modes} mode\n")
    elif settings.sandbox == "required":
        write(f"FAIL  sandbox: it is required, so no command will run: {why}\n")
        return 1
    else:
        write(f"      sandbox: none, so commands run with your rights: {why}\n")
    return 0


async def _check_model(app: Application, settings: Settings, listings: _Listings) -> str:
    model_id = await app.usable_model(settings, warn=lambda text: write(f"      {text}\n"))
    provider, _, name = model_id.partition("/")
    if provider == EMBEDDED:
        return f"{model_id} is on disk (this check does not load it)"
    endpoint = find_endpoint(provider, settings)
    if not endpoint.preset.lists_models:
        return f"{model_id} at {endpoint.shown_url}, which has no list; `--live` tries it"
    names = await _model_names(endpoint, listings)
    model = app.models.for_session(model_id, settings)
    if name not in names and (found := await app.models.replace_default(model, settings)):
        return found[1]
    listed = "lists it" if name in names else f"does not list it among its {len(names)} models"
    return f"{model_id}; {endpoint.shown_url} answers and {listed}"


async def _check_provider(provider: str, settings: Settings, listings: _Listings) -> str:
    endpoint = find_endpoint(provider, settings)
    if not endpoint.preset.lists_models:
        return f"{endpoint.shown_url} was not asked, since it has no list of models"
    count = len(await _model_names(endpoint, listings))
    if not count and provider != "azure":
        raise CompletionError(
            ErrorKind.MODEL_NOT_FOUND,
            f"{endpoint.shown_url} lists no chat model; check the address, if it has a list.",
        )
    return f"{endpoint.shown_url} answers; wire: {endpoint.preset.wire}; chat models: {count}"


async def _model_names(endpoint: Endpoint, listings: _Listings) -> list[str]:
    if endpoint not in listings:
        listings[endpoint] = [model.name for model in await chat_models(endpoint)]
    return listings[endpoint]


async def _check_store(app: Application) -> str:
    app.database.verify()
    with app.database.transaction():
        app.database.query("DELETE FROM rules WHERE 0")  # This fails if the store is read-only.
    if not (kind := network_type(app.database.file.parent)):
        return str(app.database.file)
    return (
        f"{app.database.file} is on a network disk ({kind}), where SQLite's write-ahead log is "
        "unsafe, so it uses the slower rollback journal; MARLINE_HOME can name a local folder"
    )


async def _check_tokens() -> str:
    if tokens.is_damaged():
        raise StoreDamaged(f"{paths.token_file()} is damaged or unreadable; sign in again.")
    states = [CHATGPT] if has_plan() else []
    for name in login_names():
        is_due = not (login := load_login(name)) or login.is_due
        states.append(f"{name} waits for `{login_command(name)}`" if is_due else name)
    return f"{'; '.join(states)} (in {paths.token_file()})"


async def _check_undo() -> str:
    if faults := [*damaged_checkpoints(), *await damaged_snapshots()]:
        raise StoreDamaged(" ".join(faults))
    return "the checkpoints and snapshots are sound"
