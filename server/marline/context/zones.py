"""What comes before the history in each request: the static zone, then the conditional one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from marline.domain.chat import SystemBlock, ToolSpec

from .counting import PER_MESSAGE, PER_REPLY, Counter

_MAX_SHARE_OF_WINDOW = 0.1


class Conditional(Protocol):
    """A part of the conditional zone. It is read at session start and at each compaction."""

    name: str
    budget: int  # tokens

    def text(self, compact: bool) -> str:
        """Empty to stay out. `compact` is set for a small model."""


@dataclass(frozen=True)
class Static:
    prompt: str
    tools: Sequence[ToolSpec]


@dataclass(frozen=True)
class Prefix:
    compact: bool
    system: list[SystemBlock]
    tools: Sequence[ToolSpec]
    sizes: dict[str, int]

    @property
    def tokens(self) -> int:
        return sum(self.sizes.values())


@dataclass(frozen=True)
class Zones:
    static: Callable[[bool], Static]
    conditional: Sequence[Conditional] = ()

    def assemble(self, compact: bool, window: int, counter: Counter) -> Prefix:
        static = self.static(compact)
        sizes = {
            "system prompt": counter.text(static.prompt) + PER_MESSAGE + PER_REPLY,
            "tools": counter.tools(static.tools),
        }
        texts = []
        for provider in self.conditional:
            budget = min(provider.budget, int(window * _MAX_SHARE_OF_WINDOW))
            if text := provider.text(compact):
                texts.append(text := counter.clip(text, budget))
                sizes[provider.name] = counter.text(text)
        system = [SystemBlock(static.prompt, ends_cached_prefix=True)] if static.prompt else []
        system += [SystemBlock(text, n == len(texts)) for n, text in enumerate(texts, 1)]
        return Prefix(compact, system, static.tools, sizes)
