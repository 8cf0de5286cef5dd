"""One agent's context: it builds each request, and sees to it that the request fits."""

from collections.abc import Callable

import anyio
from msgspec import structs

from marline.config.settings import Limits
from marline.domain.chat import ChatRequest
from marline.domain.entries import Compaction, ImageRemoval
from marline.domain.errors import (
    BodyTooLarge,
    ContextExceeded,
    ContextFull,
    SuspectedOverflow,
    TooManyImages,
)
from marline.domain.events import (
    CompactionFinished,
    CompactionStarted,
    ContextLimitReached,
    ContextStatus,
    Emit,
    Notice,
)
from marline.domain.messages import new_id
from marline.domain.profile import Profile
from marline.providers.model import Model
from marline.runtime.hook_chain import HookChain

from .compaction.finished_work import prune_finished_work
from .compaction.images import MAX_IMAGE_BYTES, UNLIMITED, ImageLoad, oldest_images
from .compaction.selection import Budget
from .compaction.strategy import CompactionStrategy
from .compaction.warnings import losses
from .conversation.history import History
from .prefix.zones import Zones, ZoneTexts, share
from .tokens.counting import TokenCounter
from .tokens.estimate import TokenEstimate
from .tokens.thresholds import Thresholds

_FITS_ANY_WINDOW = 2800
_RECAP_TOKENS = 200


class Context:
    """Builds one agent's requests from its prefix and its history, and keeps them in the window.

    It compacts the history before a request that is estimated to be too large, and again, harder,
    after one that the provider has refused as too large.
    """

    def __init__(
        self,
        *,
        history: History,
        model: Model,
        zones: Zones,
        counter_for: Callable[[Model], TokenCounter],
        strategy: CompactionStrategy,
        limits: Limits,
        emit: Emit,
        hooks: HookChain,
    ) -> None:
        self.history = history
        self._zones = zones
        self._counter_for = counter_for
        self._strategy = strategy
        self._limits = limits
        self._emit = emit
        self._hooks = hooks
        self.use(model)

    def use(self, model: Model) -> None:
        """Switch to a model, and drop the token counts that were made for the previous one."""
        self.model = model
        self.counter = self._counter_for(model)
        self.estimate = TokenEstimate(self.history, self.counter)
        self.thresholds = Thresholds(model, self._limits)
        self._pinned: tuple[object, int] = (None, 0)
        self._is_first_request = True
        self._images = self._accepted_images = ImageLoad()
        self._assemble()

    @property
    def window(self) -> int:
        return self.model.window.size

    @property
    def profile(self) -> Profile:
        """The profile that the requests are built for."""
        return self.prefix.profile

    def zone_texts(self) -> ZoneTexts:
        """Return a copy of the conditional parts, with which a new agent keeps the same prefix."""
        return {profile: dict(texts) for profile, texts in self._zones.texts.items()}

    def share(self, budget: int) -> int:
        """Return a conditional part's budget, reduced to what this window allows."""
        return share(budget, self.window)

    def request(self) -> ChatRequest:
        self.estimate.mark_sent()
        messages = tuple(self.history.messages)
        prefix, model = self.prefix, self.model
        return ChatRequest(
            prefix.system, messages, prefix.tools, model.max_tokens, extra=model.extra
        )

    def begin_turn(self) -> None:
        self.thresholds.floor = 0
        self._follow_window()

    async def make_room(self) -> None:
        """Compact if it is time. Raises ContextFull if the next request cannot be sent."""
        if self._is_first_request:
            await self._wait_for_window()
        await self._update_environment()
        self._images = ImageLoad.in_messages(self.history.messages)
        if self._images.size > MAX_IMAGE_BYTES:
            await self._drop_images(ImageLoad(UNLIMITED, MAX_IMAGE_BYTES))
        if (tokens := self.estimate.tokens()) < self.thresholds.trigger:
            if tokens >= self._limits.prune_tokens:
                await self._prune_early()
            return
        await self.model.settle_window()
        if (tokens := self.estimate.tokens()) >= self.thresholds.trigger:
            await self._report_limit(tokens, self.thresholds.status(tokens))
            await self._shrink()

    async def heal(self, error: ContextExceeded) -> None:
        """After an overflow, make the next request strictly smaller, or raise ContextFull."""
        if isinstance(error, BodyTooLarge):
            # Without a stated limit, only what was accepted before is known to be within it.
            limit, self._accepted_images = self._accepted_images, ImageLoad()
            if isinstance(error, TooManyImages) and error.most:
                limit = ImageLoad(error.most, UNLIMITED)
            if await self._drop_images(limit) or await self._drop_images(ImageLoad()):
                return
        refused, size = self.estimate.tokens(), self.estimate.ours()
        if not isinstance(error, SuspectedOverflow):
            # A limit on bytes is often a proxy's, and says nothing lasting about the model.
            self.model.window.learn(error.limit, refused, not isinstance(error, BodyTooLarge))
        await self._report_limit(refused, "danger")
        self.begin_turn()
        if self.estimate.ours() >= size or self.estimate.tokens() >= self.thresholds.trigger:
            await self._shrink(below=size)

    def answered(self, reported_tokens: int | None) -> None:
        """Learn from a request that got a reply: it fitted, and the provider has counted it."""
        if reported_tokens:
            self.estimate.anchor(reported_tokens)
        self.model.window.accept(self.estimate.tokens())
        self._accepted_images = self._images

    def result_tokens(self) -> int:
        """Return the most tokens that one tool result may have."""
        messages, prompt = self.history.messages, self.history.prompt()
        key = (self.history.epoch, prompt and prompt.id)
        if self._pinned[0] != key:
            stays = [m for m in messages if m is messages[0] or (prompt and m.id == prompt.id)]
            self._pinned = (key, self.counter.messages(stays))
        return self.thresholds.for_result(self.prefix.tokens + self._pinned[1], self.estimate.scale)

    async def compact_now(self, focus: str) -> Compaction | None:
        return await self._compact(manual=True, focus=focus)

    def give_up(self) -> ContextFull:
        error = ContextFull(
            f"The request does not fit the context window of {self.model.id} ({self.window:,} "
            f"tokens, of which instructions and tools take {self.prefix.tokens:,}), even when "
            "shortened; give the model a larger window, or choose another model."
        )
        # The server may be restarted with a larger one, and the next prompt should find out.
        self.model.window.forget_learned()
        return error

    async def _wait_for_window(self) -> None:
        """Wait briefly for the window's size. A short request waits only for a local server."""
        self._is_first_request = False
        is_long = self.estimate.tokens() > _FITS_ANY_WINDOW
        await self.model.window.wait_for_server(
            2 if is_long else 0 if self.model.is_remote else 0.2
        )
        self._follow_window()

    async def _update_environment(self) -> None:
        if await self._zones.update_environment(self.prefix):
            self._assemble()

    async def _drop_images(self, limit: ImageLoad) -> bool:
        if dropped := oldest_images(self.history.messages, limit):
            self.history.add(ImageRemoval(tuple(dict.fromkeys(key for key, _ in dropped))))
            self._images = ImageLoad.in_messages(self.history.messages)
            text = (
                f"The request was too large with all its images, so the model no longer sees the "
                f"oldest {len(dropped)}. It still sees the newest {self._images.images}."
            )
            await self._emit(Notice("warning", text))
        return bool(dropped)

    async def _report_limit(self, tokens: int, status: ContextStatus) -> None:
        percent = round(100 * tokens / self.window, 1)
        await self._emit(ContextLimitReached(tokens, self.window, percent, status))

    async def _prune_early(self) -> None:
        size = self.estimate.ours() - self.prefix.tokens
        budget, recent = Budget(size, size, self.counter), self._limits.prune_tokens // 4
        if proposal := await prune_finished_work(self.history, budget, recent):
            await self._compact(proposal=proposal)
            await self._update_environment()

    async def _shrink(self, below: int | None = None) -> None:
        window = None
        while window is None or self.window < window:  # A summary request may reveal less.
            window = self.window
            await self._compact(below)
        await self._update_environment()
        if self.estimate.tokens() > self.thresholds.ceiling:
            # The provider's count is dropped. If it was right, the provider will refuse again.
            self.estimate.reset(self.prefix.tokens)
        self.thresholds.floor = self.estimate.tokens()
        if self.thresholds.floor > self.thresholds.ceiling or (
            below is not None and self.estimate.ours() >= below
        ):
            raise self.give_up()

    async def _compact(
        self,
        below: int | None = None,
        manual: bool = False,
        focus: str = "",
        proposal: Compaction | None = None,
    ) -> Compaction | None:
        before = self.estimate.tokens()
        ratio = before / self.estimate.ours()  # It puts both reported sizes in the same measure.
        scale = max(self.estimate.scale, ratio)
        self._follow_window()
        size = self.estimate.ours() - self.prefix.tokens
        budget = self._budget(scale, below, manual)
        if budget.ceiling <= 0:
            return None
        ended = CompactionFinished(new_id(), "failed")
        await self._emit(CompactionStarted(ended.id))
        try:
            proposal = proposal or await self._strategy(self.history, budget, focus)
            after = self.counter.messages(self.history.preview(proposal))
            if after > budget.ceiling or after >= size + (self._slack(proposal) if manual else 0):
                return None
            tokens_after = int((self.prefix.tokens + after) * ratio)
            entry = structs.replace(
                proposal, id=ended.id, tokens_before=before, tokens_after=tokens_after
            )
            warnings = list(losses(self.history, entry))
            self.history.add(entry)
            self._zones.texts.clear()
            self._assemble()
            ended = CompactionFinished.of(entry)
        except anyio.get_cancelled_exc_class():
            ended.status = "cancelled"
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await self._emit(ended)
        for warning in warnings:
            await self._emit(Notice("warning", warning))
        await self._hooks.notify("on_compaction", ended)
        return entry

    def _slack(self, proposal: Compaction) -> int:
        """Return how much a requested summary may grow the context, by its frame and quotes."""
        back = (key for key in proposal.quoted if not self.history.shows_whole(key))
        restored = sum(self.counter.message(self.history.prompts[key]) + 10 for key in back)
        return _RECAP_TOKENS + restored if proposal.method == "summary" else 0

    def _budget(self, scale: float, below: int | None, manual: bool) -> Budget:
        fixed = self.prefix.tokens
        # However much more the provider counts, some room must be left to plan with.
        scale = min(scale, max(self.estimate.scale, 0.5 * self.thresholds.warning / fixed))
        trigger, ceiling = self.thresholds.for_messages(fixed, scale, below)
        return Budget(trigger, ceiling, self.counter, manual)

    def _follow_window(self) -> None:
        if self.prefix.profile != self._wanted_profile() or self.window < self.prefix.least_window:
            self._assemble()

    def _wanted_profile(self) -> Profile:
        profile = self.model.profile
        return profile.in_small_window() if self.thresholds.is_small else profile

    def _assemble(self) -> None:
        self.prefix = self._zones.assemble(self._wanted_profile(), self.window, self.counter)
        self.estimate.reset(self.prefix.tokens)
