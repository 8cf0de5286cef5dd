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

COST = """
import anyio, sys
from marline.domain.usage import Usage
from marline.providers.catalog import CatalogEntry
cost = anyio.run(CatalogEntry("openai", sys.argv[1]).cost, Usage(1000, 10))
print(cost, "genai_prices" in sys.modules)
"""


def test_every_listed_model_costs_what_the_package_says(env):
    chance, compared = random.Random(0), 0

    async def compare(provider, model):
        entry = CatalogEntry(provider, model)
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


@pytest.mark.parametrize("name", ["gpt-4o", "not-listed"])
def test_a_second_start_does_without_the_package(env, name):
    first, second = (
        subprocess.check_output([sys.executable, "-c", COST, name], text=True).split()
        for _ in range(2)
    )
    assert (first[0] == "None") == (name == "not-listed")
    assert (first[1], second) == ("True", [first[0], "False"])


def test_a_listing_is_looked_up_again_on_the_next_day(env, monkeypatch):
    entry, tomorrow = CatalogEntry("openai", "gpt-4o"), time.time() + 86_400
    assert anyio.run(entry.window) == 128_000
    monkeypatch.setattr(catalog, "_look_up", lambda *_: catalog.Listing(tomorrow + 1, window=7))
    assert anyio.run(entry.window) == 128_000
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert anyio.run(entry.window) == 7
