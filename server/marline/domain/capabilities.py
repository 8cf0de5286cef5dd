"""What a provider can do. It has only the protocols that it can honour, each of one method."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from .chat import ChatRequest, Final, Receive


class ListedModel(Struct, frozen=True):
    name: str
    window: int | None = None
    chats: bool = True


class Provider:
    """The base of the adapters. Nothing requires it of a test double."""

    name: str = "custom"

    async def list_models(self) -> list[ListedModel]:
        return []

    async def health_check(self) -> None:
        """Raises CompletionError unless the provider answers and takes the key."""
        await self.list_models()


@runtime_checkable
class CanChat(Protocol):
    async def chat(self, request: ChatRequest, receive: Receive) -> Final:
        """Stream one reply into `receive`. Raises CompletionError."""


@runtime_checkable
class CanConstrainGeneration(Protocol):
    async def constrain(self, request: ChatRequest, receive: Receive) -> Final:
        """As `chat`, with an answer that is held to `request.output_schema`."""


@runtime_checkable
class CanEmbed(Protocol):
    async def embed_batch(self, texts: Sequence[str]) -> list[list[float]]:
        """A vector for each text, in their order. Raises CompletionError."""
