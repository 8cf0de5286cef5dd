"""Prices and windows from genai-prices. It is slow to import, so call these in a thread first."""

from marline.config.settings import Prices
from marline.domain.usage import Usage

_is_listed: dict[tuple[str | None, str], bool] = {}


def has_looked_up(provider: str | None, name: str) -> bool:
    """If so, the next look-up is quick."""
    return (provider, name) in _is_listed


def catalog_window(provider: str | None, name: str) -> int | None:
    found = _look_up(provider, name, Usage())
    return found[1] if found else None


def catalog_cost(provider: str | None, name: str, usage: Usage) -> float | None:
    found = _look_up(provider, name, usage)
    return found[0] if found else None


def cost_at(prices: Prices, usage: Usage) -> float:
    read, write = usage.cache_read_tokens, usage.cache_write_tokens
    return (
        max(usage.input_tokens - read - write, 0) * prices.input
        + read * (prices.input if prices.cache_read is None else prices.cache_read)
        + write * (prices.input if prices.cache_write is None else prices.cache_write)
        + usage.output_tokens * prices.output
    ) / 1e6


def _look_up(
    provider: str | None, name: str, usage: Usage
) -> tuple[float | None, int | None] | None:
    if _is_listed.get((provider, name)) is False:
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        price = genai_prices.calc_price(tokens, name, provider_id=provider)
    except LookupError:
        _is_listed[provider, name] = False
        return None
    except ValueError:
        return None
    _is_listed[provider, name] = True
    return float(price.total_price), price.model.context_window
