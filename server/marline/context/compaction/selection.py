"""Choosing what stays in the context. A reply and its results are one unit, kept or cut whole."""

from collections.abc import Container

from msgspec import Struct, structs

from marline.context.conversation.history import History
from marline.context.conversation.recap import PLAN_CLIP, plan_text
from marline.context.conversation.shortening import shortened
from marline.context.tokens.counting import TokenCounter, chars_that_fit
from marline.domain.entries import Compaction
from marline.domain.messages import Message, Reply, ToolResult, UserMessage, new_id

from .summary import SAFE_SUMMARY_TOKENS

Unit = list[Message]

_SUMMARY_SHARE = 0.04  # A summary may take this much of the size at which compaction starts.
_MAX_SUMMARY_TOKENS = 16_000
_MIN_PROMPT_CHARS = 200
_PER_QUOTE = 8


class Budget(Struct, frozen=True):
    """The tokens that the messages may take, after the prompt prefix has been subtracted."""

    trigger: int  # Compaction starts again at this size, so it aims for half of it.
    ceiling: int  # No larger request is ever sent.
    counter: TokenCounter
    manual: bool = False  # The user asked for it between turns, so as little as possible is kept.


class Cut(Struct, frozen=True):
    """A planned compaction that drops messages, and the room that their summary may take.

    `compaction` is complete except for the new summary.
    """

    compaction: Compaction
    dropped: list[Message]
    summary_tokens: int


class MessageSelection:
    """Chooses which messages to keep, shorten or drop, so that a history fits a budget."""

    def __init__(self, history: History, budget: Budget) -> None:
        self._history = history
        self._budget = budget
        self._counter = budget.counter
        self._units = _units(list(history.live.values()))
        self._prompt = None if budget.manual else history.prompt()
        previous = history.compaction
        self._summary = history.summary
        self._quoted = previous.quoted if previous else ()
        self._quote_sizes: dict[tuple[str, int | None], int] = {}
        self._clips = dict(previous.clips) if previous else {}
        self._clip_plan()
        # Pinned tokens stay in any case. Half of the room beside them is free for other messages.
        self._pinned = self._pin_prompt(overhead=self._recap_overhead())
        crowded = self._pinned > 0.6 * budget.trigger
        self._free = max((budget.ceiling if crowded else budget.trigger) - self._pinned, 0) // 2

    def prune(
        self, recent_tokens: int | None = None, spared: Container[str] = ()
    ) -> Compaction | None:
        """Replace old tool results with references. Return None if that frees too little."""
        clips = dict(self._clips)
        recent = self._tail(recent_tokens or self._free // 2) or self._units[-1:]
        for unit in self._units[: len(self._units) - len(recent)]:
            clips |= {m.id: 0 for m in unit if isinstance(m, ToolResult) and m.id not in spared}
        pruned = self._compaction(tuple(self._history.live), self._quoted, clips, self._summary)
        size = self._counter.messages(self._history.preview(pruned))
        return pruned if size <= self._pinned + 1.1 * self._free else None

    def cut(self) -> Cut:
        """Keep the prompt, the newest units, and as many earlier prompts as fit."""
        free = self._free
        prompts = [p for p in self._history.prompts.values() if p is not self._prompt]
        for prompt in prompts:
            self._clips.pop(prompt.id, None)  # Text cut for a smaller window may fit now.
        quote_tokens = min(sum(map(self._quote_size, prompts)), free)
        share = max(int(_SUMMARY_SHARE * self._budget.trigger), SAFE_SUMMARY_TOKENS)
        summary_tokens = min(share, _MAX_SUMMARY_TOKENS, int(0.3 * free - 0.1 * quote_tokens))
        tail = self._recent(max(free - summary_tokens - quote_tokens, 0))
        kept = {message.id for unit in tail for message in unit}
        kept |= {self._prompt.id} if self._prompt else set()
        quoted = self._quote([p for p in prompts if p.id not in kept], quote_tokens)
        dropped = [m for m in self._history.live.values() if m.id not in kept]
        order = tuple(key for key in self._history.live if key in kept)
        summary = self._summary
        if dropped or summary is not None:
            summary = self._counter.clip(summary or "", summary_tokens)
        compaction = self._compaction(order, quoted, self._clips, summary)
        covers = (dropped[0].id, dropped[-1].id) if dropped else ()
        return Cut(structs.replace(compaction, covers=covers), dropped, summary_tokens)

    def _recent(self, tokens: int) -> list[Unit]:
        if self._budget.manual:
            replies = [unit for unit in self._units if isinstance(unit[0], Reply)]
            return self._tail(tokens)[-1:] if len(replies) > 1 else []
        newest = self._units[-1]
        if tail := self._tail(tokens):
            return tail
        # The model has not seen the newest results yet, so they may take more than their share.
        return [newest] if self._clip_results(newest, tokens + int(0.4 * self._free)) else []

    def _tail(self, tokens: int) -> list[Unit]:
        """Return the newest units that fit whole in `tokens`."""
        for count, unit in enumerate(reversed(self._units)):
            tokens -= 0 if unit[0] is self._prompt else sum(map(self._size, unit))
            if tokens < 0:
                return self._units[len(self._units) - count :]
        return self._units

    def _clip_results(self, unit: Unit, tokens: int) -> bool:
        """Shorten a unit's results to share `tokens`, and return whether the unit then fits."""
        head, *results = unit
        tokens -= self._size(head)
        for done, result in enumerate(sorted(results, key=self._size)):
            self._clip(result, tokens // (len(results) - done))
            tokens -= self._size(result)
        return tokens >= 0

    def _quote(self, prompts: list[UserMessage], tokens: int) -> tuple[str, ...]:
        """Choose the earlier prompts to quote: the first one, then from the newest back."""
        ranked = prompts[:1] + prompts[:0:-1]
        chosen: set[str] = set()
        if sum(map(self._quote_size, ranked[:2])) > tokens:
            # The first and newest prompts always stay, and a long one leaves room for the rest.
            short = sum(size for size in map(self._quote_size, ranked) if size <= tokens // 4)
            room = tokens - min(short, tokens // 2)
            long = [p for p in ranked[:2] if self._quote_size(p) > tokens // 4]
            for done, prompt in enumerate(sorted(long, key=self._quote_size)):
                self._clip(prompt, room // (len(long) - done) - _PER_QUOTE)
                room -= self._quote_size(prompt)
        for prompt in ranked:
            if self._quote_size(prompt) <= tokens:
                chosen.add(prompt.id)
                tokens -= self._quote_size(prompt)
        return tuple(prompt.id for prompt in prompts if prompt.id in chosen)

    def _pin_prompt(self, overhead: int) -> int:
        if self._prompt is None:
            return overhead
        if overhead + self._size(self._prompt) > 0.85 * self._budget.ceiling:
            self._clip(self._prompt, (self._budget.trigger - overhead) // 2, _MIN_PROMPT_CHARS)
        return overhead + self._size(self._prompt)

    def _recap_overhead(self) -> int:
        """Return the tokens that the recap takes without its quotes and summary."""
        empty = self._compaction((), (), self._clips, "")
        return self._counter.messages(self._history.preview(empty)) + 2 * _PER_QUOTE

    def _clip_plan(self) -> None:
        plan = plan_text(self._history.plan)
        chars = chars_that_fit(
            len(plan), self._budget.trigger // 4, lambda chars: self._counter.text(plan[:chars])
        )
        self._clips.pop(PLAN_CLIP, None)
        if chars < len(plan):
            self._clips[PLAN_CLIP] = chars

    def _clip(self, message: Message, tokens: int, least: int = 0) -> None:
        def size(chars: int) -> int:
            return self._counter.message(self._history.shown(message, {message.id: chars}, False))

        if self._size(message) > tokens:
            chars = self._clips.get(message.id, len(message.text))
            chars = max(chars_that_fit(chars, tokens, size), least)
            if size(chars) < self._size(message):
                self._clips[message.id] = chars

    def _size(self, message: Message) -> int:
        return self._counter.message(self._history.shown(message, self._clips, standing=False))

    def _quote_size(self, prompt: UserMessage) -> int:
        key = prompt.id, self._clips.get(prompt.id)
        if key not in self._quote_sizes:
            self._quote_sizes[key] = self._counter.text(shortened(prompt, key[1]).text) + _PER_QUOTE
        return self._quote_sizes[key]

    def _compaction(
        self,
        kept: tuple[str, ...],
        quoted: tuple[str, ...],
        clips: dict[str, int],
        summary: str | None,
    ) -> Compaction:
        wanted = {*kept, *quoted, PLAN_CLIP}
        clips = {key: chars for key, chars in clips.items() if key in wanted}
        return Compaction(new_id(), "prune", kept, quoted, clips, summary)


def _units(messages: list[Message]) -> list[Unit]:
    units: list[Unit] = []
    for message in messages:
        if isinstance(message, ToolResult):
            units[-1].append(message)
        else:
            units.append([message])
    return units
