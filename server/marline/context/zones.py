"""What comes before the history in each request: the static zone, then the conditional one."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct, field

from marline.domain.chat import SystemBlock, ToolSpec

from .counting import PER_MESSAGE, PER_REPLY, Counter

_MAX_SHARE_OF_WINDOW = 0.1
_MAX_TOOLS = 128  # OpenAI takes no more


Sections = dict[str, str]  # texts that share a budget, by where each comes from


class Conditional(Protocol):
    """A part of the conditional zone. It is read at session start and at each compaction."""

    name: str
    budget: int  # tokens

    def text(self, compact: bool) -> str | Sections:
        """Empty to stay out. `compact` is set for a small model."""


class Static(Struct, frozen=True):
    prompt: str
    tools: Sequence[ToolSpec]


class Catalog(Struct, frozen=True):
    """Tools that are offered while there is room, and else found through another."""

    name: str
    tools: Sequence[ToolSpec]
    about: str
    finder: ToolSpec


class Prefix(Struct, frozen=True):
    compact: bool
    system: list[SystemBlock]
    tools: Sequence[ToolSpec]
    sizes: dict[str, int]
    texts: dict[str, str | Sections]  # of the conditional zone, before any was cut
    least_window: int = 0  # in a smaller one, the catalog would take too much

    @property
    def tokens(self) -> int:
        return sum(self.sizes.values())


def share(budget: int, window: int) -> int:
    return min(budget, int(window * _MAX_SHARE_OF_WINDOW))


class Zones(Struct, frozen=True):
    static: Callable[[bool], Static]
    conditional: Sequence[Conditional] = ()
    catalog: Catalog | None = None
    warn: Callable[[str], None] = lambda _: None
    mask: Callable[[str], str] = str
    # As first read, for a whole or a compact prompt. Zones that replace these can take it over.
    kept: dict[bool, dict[str, str | Sections]] = field(default_factory=dict)

    def assemble(self, compact: bool, window: int, counter: Counter) -> Prefix:
        static = self.static(compact)
        prompt, tools, least_window = static.prompt, static.tools, 0
        sizes = {
            "system prompt": counter.text(prompt) + PER_MESSAGE + PER_REPLY,
            "tools": counter.tools(tools),
        }
        if catalog := self.catalog:
            size = math.inf
            if len(tools) + len(catalog.tools) <= _MAX_TOOLS:
                size = counter.tools(catalog.tools) + counter.text(catalog.about)
            if size <= window * _MAX_SHARE_OF_WINDOW:
                prompt, tools = f"{prompt}\n\n{catalog.about}".strip(), [*tools, *catalog.tools]
                sizes[catalog.name], least_window = int(size), int(size / _MAX_SHARE_OF_WINDOW)
            else:
                tools, sizes[catalog.name] = (
                    [*tools, catalog.finder],
                    counter.tools([catalog.finder]),
                )
        if compact not in self.kept:
            self.kept[compact] = {part.name: part.text(compact) for part in self.conditional}
        whole, texts = self.kept[compact], []
        for part in (part for part in self.conditional if whole.get(part.name)):
            given, tokens = whole[part.name], share(part.budget, window)
            sections = {f"The {part.name} part": given} if isinstance(given, str) else given
            texts.append(self._fitted(sections, tokens, counter))
            sizes[part.name] = counter.text(texts[-1])
        system = [SystemBlock(prompt, ends_cached_prefix=True)] if prompt else []
        system += [SystemBlock(text, n == len(texts)) for n, text in enumerate(texts, 1)]
        return Prefix(compact, system, tools, sizes, whole, least_window)

    def _fitted(self, sections: Sections, tokens: int, counter: Counter) -> str:
        """The short stay whole, and the long share what is left."""
        texts = {name: self.mask(text) for name, text in sections.items()}
        for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
            most = tokens // (len(texts) - done)
            if (text := counter.clip(texts[name], most)) != texts[name]:
                self.warn(f"{name} is too long for the prompt, and was cut to {most:,} tokens.")
            texts[name], tokens = text, tokens - counter.text(text)
        return "\n\n".join(texts.values())
