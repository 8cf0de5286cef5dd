"""The catalog's answers, which are kept in the cache."""

import random
import subprocess
import sys
import time

import anyio
import genai_prices
import pytest
from genai_prices.data import providers

from marline.domain.usage import Usage
from marline.providers import catalog
from marline.providers.catalog import CatalogEntry


def test_every_listed_model_costs_what_the_package_says(env):
    chance, compared = random.Random(0), 0

    async def compare(provider, model):
        entry = CatalogEntry(provider, model, is_cached=False)
        for size in (1, 3000, 200_000, 200_001, 900_000):
            read = chance.randrange(size)
            counts = {
                "input_tokens": size,
                "output_tokens": chance.randrange(5000),
                "cache_read_tokens": read,
                "cache_write_tokens": chance.randrange(size - read),
            }
            price = genai_prices.calc_price(
                genai_prices.Usage(**counts), model, provider_id=provider
            )
            assert await entry.cost(Usage(**counts)) == pytest.approx(float(price.total_price))
        assert await entry.window() == price.model.context_window

    for provider in providers:
        for model in provider.models:
            is_usual = "Tier" not in repr(model.prices) and "requests" not in repr(model.prices)
            is_steady = "TimeOfDate" not in repr(model.prices)
            if is_steady and model.is_match(model.id) and (not is_usual or chance.random() < 0.1):
                anyio.run(compare, provider.id, model.id)
                compared += 1
    assert compared > 50


def test_the_daemon_never_imports_the_package_and_keeps_what_it_says(env):
    code = "import anyio, sys; from marline.providers.catalog import CatalogEntry\n"
    code += "print(anyio.run(CatalogEntry('openai', 'gpt-4o').window), 'pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "128000 False\n"
    assert CatalogEntry("openai", "gpt-4o").cached.read().window == 128_000


@pytest.mark.parametrize(("seconds", "window"), [(600, 7), (-1, 128_000)])
def test_a_listing_is_used_until_it_expires(env, seconds, window):
    entry = CatalogEntry("openai", "gpt-4o")
    entry.cached.write(catalog.Listing(time.time() + seconds, window=7))
    assert anyio.run(entry.window) == window


def test_a_failed_look_up_gives_no_price_and_is_tried_again(env, monkeypatch):
    entry = CatalogEntry("openai", "gpt-4o")
    with monkeypatch.context() as broken:
        broken.setattr(sys, "executable", "/nowhere/python")
        assert anyio.run(entry.cost, Usage(10**6, 0)) is None
    assert anyio.run(entry.cost, Usage(10**6, 0)) == 2.5
