"""Prices and context windows from the genai-prices package, and the cost of a call.

The package takes a fifth of a second and 15 MiB to import. So a child process reads it, and what it
says of a model is kept in the cache for as long as that holds.
"""

import logging
import os
import time
from importlib.util import find_spec

from msgspec import Struct

from marline.config.settings import Prices
from marline.domain.errors import MarlineError
from marline.domain.usage import Usage
from marline.runtime.loop_lock import LoopLock
from marline.runtime.threads import run_abandonable

from .cached_fact import CachedFact

_DAY_SECONDS = 86_400  # A new price starts at midnight, UTC.
_OFF_PEAK_SECONDS = 1800  # An off-peak price starts at a full or half hour.

_looking_up = LoopLock("marline_catalog")


class Tier(Struct):
    """The prices of a call with more input tokens than `start`."""

    start: int
    prices: Prices
    per_call: float


class Listing(Struct):
    """What the catalog says of a model until a time. A model that is not listed has no tiers."""

    until: float
    window: int | None = None
    tiers: tuple[Tier, ...] = ()

    @property
    def is_current(self) -> bool:
        return time.time() < self.until


class CatalogEntry:
    """What the catalog says of one model. Both answers are None if the model is not listed.

    Unless it `is_cached`, it uses neither the disk nor a child process, as suits the library.
    """

    def __init__(self, provider: str | None, name: str, is_cached: bool = True) -> None:
        self._is_cached = is_cached
        self._provider = provider
        self._name = name
        self._listing = Listing(until=0)

    async def cost(self, usage: Usage) -> float | None:
        for tier in reversed((await self._current()).tiers):
            if usage.input_tokens > tier.start or not tier.start:
                return tier.per_call + _cost(tier.prices, usage)
        return None

    async def window(self) -> int | None:
        return (await self._current()).window

    @property
    def cached(self) -> CachedFact[Listing]:
        package = find_spec("genai_prices")
        assert package and package.origin
        installed_at = os.stat(package.origin).st_mtime_ns
        return CachedFact(Listing, "catalog", self._provider, self._name, installed_at)

    async def _current(self) -> Listing:
        if not self._listing.is_current:
            if self._is_cached:
                self._listing = await self._from_cache()
            else:
                self._listing = await run_abandonable(_listing_of, self._provider, self._name)
        return self._listing

    async def _from_cache(self) -> Listing:
        async with _looking_up.get():
            if not ((listing := self.cached.read()) and listing.is_current):
                from marline.runtime.child_call import run_in_child

                try:
                    listing = await run_in_child(_listing_of, self._provider, self._name)
                except (MarlineError, OSError) as error:  # A turn must not fail for its price.
                    logging.getLogger(__name__).warning("The catalog was not read: %s", error)
                    return Listing(until=0)
                self.cached.write(listing)
        return listing


async def cost_at(prices: Prices | None, usage: Usage) -> float | None:
    """Return the cost in US dollars at the given prices, or None if there are none."""
    return None if prices is None else _cost(prices, usage)


def _cost(prices: Prices, usage: Usage) -> float:
    read, write = usage.cache_read_tokens, usage.cache_write_tokens
    return (
        max(usage.input_tokens - read - write, 0) * prices.input
        + read * (prices.input if prices.cache_read is None else prices.cache_read)
        + write * (prices.input if prices.cache_write is None else prices.cache_write)
        + usage.output_tokens * prices.output
    ) / 1e6


def _listing_of(provider: str | None, name: str) -> Listing:
    from decimal import Decimal

    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices, TimeOfDateConstraint

    def tier(start: int) -> Tier:
        """Find the rates from what one more token of each kind adds to a call's price."""
        size = start + 1

        def price(more: int = 0, **kinds: int) -> Decimal:
            usage = Usage(input_tokens=size + more, **{"output_tokens": 0} | kinds)
            return found.model_price.calc_price(usage)["total_price"]

        base, rate = price(), price(1) - price()
        output = price(output_tokens=1) - base
        read, write = price(1, cache_read_tokens=1) - base, price(1, cache_write_tokens=1) - base
        rates = (float(each * 10**6) for each in (rate, output, read, write))
        return Tier(start, Prices(*rates), float(base - size * rate))

    now = time.time()
    try:
        found = calc_price(Usage(input_tokens=0, output_tokens=0), name, provider_id=provider)
        tiered = (each for each in vars(found.model_price).values() if type(each) is TieredPrices)
        starts = {0, *(step.start for each in tiered for step in each.tiers)}
        tiers = tuple(map(tier, sorted(starts)))
    except (LookupError, ValueError):
        return Listing(_next_multiple(now, _DAY_SECONDS))
    variants = found.model.prices if isinstance(found.model.prices, list) else []
    has_off_peak = any(isinstance(each.constraint, TimeOfDateConstraint) for each in variants)
    until = _next_multiple(now, _OFF_PEAK_SECONDS if has_off_peak else _DAY_SECONDS)
    return Listing(until, found.model.context_window, tiers)


def _next_multiple(now: float, seconds: int) -> float:
    return (now // seconds + 1) * seconds
