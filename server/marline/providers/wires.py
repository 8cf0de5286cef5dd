"""The adapter for each wire. Only the one in use is imported."""

from importlib import import_module

from marline.config.settings import Limits, ModelSettings

from .adapter import Adapter
from .endpoint import Endpoint
from .transport import Transport

_ADAPTERS = {
    "chat": "FullChatCompletions",
    "responses": "Responses",
    "messages": "Messages",
    "gemini": "Gemini",
    "ollama": "Ollama",
}


def adapter_class(endpoint: Endpoint) -> type[Adapter]:
    wire = endpoint.preset.wire
    name = (wire == "chat" and endpoint.preset.chat_adapter) or _ADAPTERS[wire]
    found: type[Adapter] = getattr(import_module(f"{__package__}.{wire}.adapter"), name)
    return found


def open_adapter(
    endpoint: Endpoint,
    model: str = "",
    options: ModelSettings | None = None,
    limits: Limits | None = None,
) -> Adapter:
    """With no model, it can list and be checked."""
    kind = adapter_class(endpoint)
    return kind(Transport(endpoint), model, options or ModelSettings(), limits or Limits())
