"""A small vector index in memory."""

import asyncio
import heapq
import inspect
import math
import operator
from array import array
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread

from marline.domain.capabilities import CanEmbed
from marline.domain.errors import CompletionError, ConfigError, ErrorKind

from .connect import embedder
from .dynamic import text_of
from .recipe import AgentTool

T = TypeVar("T")


class VectorIndex(Generic[T]):
    """Items by the likeness of their text to a query. They are embedded at the next search.

    An item is a string, an object with `text`, or a tool, whose text is its name and description.
    """

    def __init__(self, model: str | CanEmbed, items: Iterable[T] = ()) -> None:
        if not isinstance(model, str | CanEmbed):
            name = getattr(model, "id", type(model).__name__)
            raise ConfigError(f"{name} cannot embed; an index needs a model with `embed_batch`.")
        self._model = embedder(model) if isinstance(model, str) else model
        self._items: list[T] = []
        self._vectors: list[Sequence[float]] = []
        self._locks: WeakValueDictionary[object, anyio.Lock] = WeakValueDictionary()
        self.add(*([items] if isinstance(items, str) else items))

    def __len__(self) -> int:
        return len(self._items)

    def add(self, *items: T) -> None:
        if blank := [item for item in items if not _description(item).strip()]:
            raise ConfigError(f"An item of an index needs some text; got {blank[0]!r}.")
        self._items += items

    async def search(self, query: str, k: int = 3) -> list[T]:
        # Each loop has its own lock, and what two threads both embed lands in the same place.
        async with self._locks.setdefault(asyncio.get_running_loop(), anyio.Lock()):
            start = len(self._vectors)
            vectors = await self._embed(list(map(_description, self._items[start:])))
            self._vectors[start : start + len(vectors)] = vectors
        if not self._vectors:
            return []
        [wanted] = await self._embed([query])
        best = await anyio.to_thread.run_sync(_nearest, wanted, self._vectors.copy(), k)
        return [self._items[number] for number in best]

    async def _embed(self, texts: list[str]) -> list[Sequence[float]]:
        vectors = await self._model.embed_batch(texts) if texts else []
        sizes = {len(vector) for vector in (*self._vectors[:1], *vectors)}
        if len(vectors) != len(texts) or len(sizes) > 1:
            raise CompletionError(
                ErrorKind.BAD_REQUEST,
                f"The model gave {len(vectors)} vectors for {len(texts)} texts, of sizes {sizes}.",
            )
        return [_unit(vector) for vector in vectors]


def _description(item: object) -> str:
    if isinstance(item, AgentTool):
        return f"{item.name.replace('_', ' ')}: {item.description}"
    if callable(item) and not hasattr(item, "text"):
        function = getattr(item, "func", item)
        name = getattr(function, "__name__", type(function).__name__)
        return f"{name.replace('_', ' ')}: {inspect.getdoc(function) or ''}"
    return text_of(item)


def _unit(vector: Sequence[float]) -> Sequence[float]:
    length = math.hypot(*vector) or 1.0
    return array("f", (number / length for number in vector))


def _nearest(wanted: Sequence[float], vectors: list[Sequence[float]], k: int) -> list[int]:
    def likeness(number: int) -> float:
        return float(sum(map(operator.mul, wanted, vectors[number])))

    return heapq.nlargest(k, range(len(vectors)), key=likeness)
