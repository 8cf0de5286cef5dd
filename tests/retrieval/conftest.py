import re

import pytest

from tests.support.model_server import call
from tests.support.programs import until


@pytest.fixture
def env(env):
    """No test may download a model."""
    env["HF_HUB_OFFLINE"] = "1"
    return env


@pytest.fixture
def files(workspace):
    def write(texts):
        for name, text in texts.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


@pytest.fixture
def retrieval(env, configure):
    """Sets the [retrieval] table."""

    def set_up(embedding_model="none", more=""):
        named = f'embedding_model = "{embedding_model}"' if embedding_model else ""
        configure(f"[retrieval]\n{named}\n{more}")

    set_up()
    return set_up


@pytest.fixture
def search(model, retrieval):
    """A result that is `wanted`. Unless told, that is one from a whole index."""

    def once(daemon, query):
        model.replies(call("search_code", query=query))
        daemon.prompt()
        return model.last.results[-1]

    def search(daemon, query, wanted=lambda result: not re.search(r"(?m)^\[.*\]$", result)):
        # The builder has the lowest priority, so searches without a pause would starve it.
        return until(lambda: wanted(result := once(daemon, query)) and result, pause=0.5)

    search.once = once
    return search
