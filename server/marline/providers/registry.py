"""From a model's name to a `Model`, and which model to use when none is set."""

import contextlib
import logging
from collections.abc import Callable, Hashable
from functools import partial

import anyio
from msgspec import structs

from marline.config.settings import Limits, ModelSettings, Prices, Settings
from marline.domain.capabilities import CanChat, CanConstrainGeneration, ListedModel
from marline.domain.chat import Effort
from marline.domain.errors import (
    CompletionError,
    ConfigError,
    ErrorKind,
    MarlineError,
    SetupRequired,
)
from marline.domain.profile import Profile
from marline.formats.json import to_json
from marline.runtime.background import Background

from .cached_fact import CachedFact
from .catalog import CatalogEntry, cost_at
from .default_model import closest_model
from .endpoints.endpoint import Endpoint, has_only_shared_key, split_id
from .endpoints.presets import EMBEDDED, LOCAL_SERVERS
from .families import profile_of
from .lookup import configured_endpoints, find_endpoint, open_adapter
from .model import Model
from .window import LearnedWindow, Window
from .wires.adapter import Adapter

Known = dict[Hashable, Model]

_FREE = Prices(0, 0)
_EMBEDDED_WINDOW = 8192
_EMBEDDED_ANSWER = 2048  # Small models ramble, at a few tokens a second.

log = logging.getLogger(__name__)


class Models:
    """Turns names into models, which all sessions share, along with what is learned about them.

    `known` passes the models on to a later `Models`, which may run in another event loop.
    """

    def __init__(
        self, background: Background, known: Known | None = None, *, caches_catalog: bool = True
    ) -> None:
        self.background = background
        self._caches_catalog = caches_catalog
        self._known = {} if known is None else known
        self._models: Known = {}
        self._lists: dict[Endpoint, list[ListedModel]] = {}
        self._defaults: set[str] = set()
        self._lost_defaults: set[Endpoint] = set()
        self._list_locks: dict[Endpoint, anyio.Lock] = {}

    def for_session(self, model: str | CanChat, settings: Settings) -> Model:
        """Return a session's main model, the only one to get the window and effort settings."""
        return self.get(model, settings, settings.context_window, settings.reasoning_effort)

    def get(
        self,
        model: str | CanChat,
        settings: Settings,
        window: int | None = None,
        effort: Effort | None = None,
    ) -> Model:
        if not isinstance(model, str):
            return self._from_wire(model, settings, window)
        provider, name = split_id(model)
        options = settings.models.get(model, ModelSettings())
        options = structs.replace(
            options,
            context_window=window or options.context_window,
            reasoning_effort=effort or options.reasoning_effort,
        )
        if provider == EMBEDDED:
            return self._embedded(name, options)
        return self._at_endpoint(find_endpoint(provider, settings), name, options, settings.limits)

    def cheap_models(self, model: Model, settings: Settings) -> list[Model]:
        """Return the models to try for summaries and memories: the cheap one, then `model`."""
        cheap = settings.compaction_model or model.cheap_id
        if cheap and cheap != model.id:
            with contextlib.suppress(ConfigError):
                return [self.get(cheap, settings), model]
        return [model]

    async def default_id(self, settings: Settings, warn: Callable[[str], None]) -> str:
        """Choose a provider with a key, else a running local server, else the embedded model."""
        endpoints = configured_endpoints(settings)
        doubtful = [endpoint for endpoint in endpoints if has_only_shared_key(endpoint, settings)]
        for endpoint in endpoints:
            if endpoint.provider not in LOCAL_SERVERS and endpoint not in doubtful:
                return await self._default_at(endpoint, warn)
        for provider in LOCAL_SERVERS:
            if listed := await self.listed(find_endpoint(provider, settings)):
                return f"{provider}/{listed[0].name}"
        if doubtful:
            provider, variable = doubtful[0].provider, doubtful[0].preset.key_variable
            warn(
                f"marline uses {provider}, since {variable} is set; `marline setup` saves a choice."
            )
            return await self._default_at(doubtful[0], warn)
        from .local.weights import DEFAULT_NAME

        return f"{EMBEDDED}/{DEFAULT_NAME}"

    async def replace_default(self, gone: Model, settings: Settings) -> tuple[Model, str] | None:
        """Return a model in place of one that is not found, with a notice for the user.

        Only a default is replaced. A model that the user has set is theirs to change.
        """
        if settings.model or gone.id not in self._defaults or not isinstance(gone.wire, Adapter):
            return None
        endpoint, usual = gone.wire.endpoint, gone.wire.model
        if not (others := [each for each in await self.listed(endpoint) if each.name != usual]):
            return None
        self._lost_defaults.add(endpoint)
        name = closest_model(usual, others)
        model = self.for_session(f"{endpoint.provider}/{name}", settings)
        return model, _replacement_notice(endpoint.provider, usual, name)

    async def choices(self, settings: Settings, current_id: str) -> list[str]:
        """Return the models of the current provider, and of others that are set up."""
        endpoints = dict.fromkeys(configured_endpoints(settings))
        with contextlib.suppress(ConfigError):
            endpoints[find_endpoint(current_id.partition("/")[0], settings)] = None
        async with anyio.create_task_group() as lookups:
            for endpoint in endpoints:
                lookups.start_soon(self.listed, endpoint)
        choices = [f"{e.provider}/{m.name}" for e in endpoints for m in self._lists.get(e, [])]
        # Nothing lists an Azure deployment, or a file of weights, but the user may have named it.
        unlisted = tuple(f"{name}/" for name in ("azure", EMBEDDED))
        return choices + [name for name in settings.models if name.startswith(unlisted)]

    async def listed(self, endpoint: Endpoint) -> list[ListedModel]:
        """Return the endpoint's chat models from the cache, or none if it cannot list them."""
        async with self._list_locks.setdefault(endpoint, anyio.Lock()):
            if not self._lists.get(endpoint):
                with contextlib.suppress(MarlineError):
                    self._lists[endpoint] = await chat_models(endpoint)
        return self._lists.get(endpoint, [])

    async def _default_at(self, endpoint: Endpoint, warn: Callable[[str], None]) -> str:
        usual, is_lost = endpoint.preset.default_model, endpoint in self._lost_defaults
        # Asking a known service first would delay every start, so a refusal is awaited instead.
        if usual and not (endpoint.is_custom or is_lost):
            self._defaults.add(usual_id := f"{endpoint.provider}/{usual}")
            return usual_id
        listed = [each for each in await self.listed(endpoint) if not is_lost or each.name != usual]
        if not listed:
            raise SetupRequired(
                f"{endpoint.shown_url} lists no model; set MARLINE_MODEL to "
                f"{endpoint.provider}/NAME or run `marline setup`."
            )
        name = closest_model(usual, listed)
        if usual and name != usual:
            warn(_replacement_notice(endpoint.provider, usual, name))
        return f"{endpoint.provider}/{name}"

    def _from_wire(self, wire: CanChat, settings: Settings, window: int | None) -> Model:
        if isinstance(wire, Adapter):
            size = window or wire.options.context_window
            options = structs.replace(wire.options, context_window=size)
            model = self._at_endpoint(wire.endpoint, wire.model, options, wire.limits)
            model.cheap_id = None  # A look-up by name could reach another address or account.
            return model
        if (key := (id(wire), window)) not in self._known:  # A cached wire's id cannot be reused.
            settled = Window(settings.limits.default_window, window)
            settled.report(None, final=True)  # No server or catalog can be asked.
            name = getattr(wire, "name", type(wire).__name__)
            self._known[key] = Model(
                id=f"custom/{name}",
                wire=wire,
                window=settled,
                price=partial(cost_at, None),
                profile=Profile(),
            )
        return self._known[key]

    def _at_endpoint(
        self, endpoint: Endpoint, name: str, options: ModelSettings, limits: Limits
    ) -> Model:
        if (key := to_json([name, endpoint, options, limits])) not in self._models:
            model = self._known.get(key)
            if model is None or not isinstance(model.wire, Adapter):
                model = self._from_adapter(open_adapter(endpoint, name, options, limits))
            elif not model.window.is_settled:  # The look-up runs in another `Models`.
                model = self._from_adapter(model.wire)
            self._models[key] = self._known[key] = model
        return self._models[key]

    def _from_adapter(self, adapter: Adapter) -> Model:
        endpoint, options = adapter.endpoint, adapter.options
        is_free = endpoint.preset.is_local or endpoint.signs_in  # A plan is paid for already.
        # Behind a custom address, such as a gateway, the model's name alone identifies its maker.
        catalog_id = None if endpoint.is_custom else endpoint.preset.catalog_id or endpoint.provider
        catalog = CatalogEntry(catalog_id, adapter.model, self._caches_catalog)
        prices = options.prices or (_FREE if is_free else None)
        cheap = None if endpoint.is_custom else endpoint.preset.cheap_model
        profile = profile_of(adapter.model, options)
        if not isinstance(adapter, CanConstrainGeneration):
            profile = structs.replace(profile, constrain_calls=False)
        identity = endpoint.base_url, adapter.id, options.context_window
        learned = CachedFact(LearnedWindow, "windows", *identity)
        model = Model(
            id=adapter.id,
            wire=adapter,
            window=Window(adapter.limits.default_window, options.context_window, learned),
            price=partial(cost_at, prices) if prices else catalog.cost,
            profile=profile,
            max_tokens=options.max_output_tokens,
            cheap_id=cheap and f"{endpoint.provider}/{cheap}",
            is_remote=not endpoint.is_loopback,
        )
        self.background.start(self._find_window, model, adapter, catalog)
        return model

    def _embedded(self, name: str, options: ModelSettings) -> Model:
        """Return an embedded model. It is not passed on, since its process ends with `self`."""
        from .local.embedded import Embedded
        from .local.weights import require_weights

        if (key := to_json([name, options])) not in self._models:
            size, file = options.context_window or _EMBEDDED_WINDOW, require_weights(name)
            profile = profile_of(file.name, options, file.stat().st_size)
            self._models[key] = Model(
                id=f"{EMBEDDED}/{name}",
                wire=Embedded(name, size, options, self.background),
                window=Window(size, size),
                price=partial(cost_at, options.prices or _FREE),
                # The server runs without the projector that images would need.
                profile=structs.replace(profile, image_pixels=0),
                max_tokens=options.max_output_tokens or min(_EMBEDDED_ANSWER, size // 4),
            )
        return self._models[key]

    async def _find_window(self, model: Model, adapter: Adapter, catalog: CatalogEntry) -> None:
        """Ask the server for the window, and after the first token the slower catalog."""
        window = model.window
        try:
            if not window.is_stated:
                served = await adapter.served_window(await self.listed(adapter.endpoint))
                window.report(served, final=False)
            if not window.is_stated:
                await model.first_token.wait()
                window.report(await catalog.window(), final=True)
        except Exception as error:  # The first request will name the cause.
            log.info("No window for %s: %r", model.id, error)
        window.report(None, final=True)


def _replacement_notice(provider: str, usual: str, chosen: str) -> str:
    return (
        f"{provider} does not offer {usual}, which is marline's default, so {provider}/{chosen} "
        "was chosen from its list; `marline setup` lets you choose."
    )


async def chat_models(endpoint: Endpoint) -> list[ListedModel]:
    """Ask the endpoint for its chat models. Raises CompletionError if it does not answer."""
    try:
        listed = await open_adapter(endpoint, "", ModelSettings(), Limits()).list_models()
    except CompletionError as error:
        if error.kind is ErrorKind.MODEL_NOT_FOUND:
            return []  # Not every server lists its models.
        raise
    # Azure lists the models that could be deployed, and not the deployments, which take requests.
    return [] if endpoint.provider == "azure" else [model for model in listed if model.chats]
