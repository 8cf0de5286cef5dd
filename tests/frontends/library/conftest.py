import shutil

import pytest


@pytest.fixture(autouse=True)
def leaves_nothing_behind(env, home):
    shutil.rmtree(home / "catalog")
    yield
    assert {file.name for file in home.iterdir()} <= {"config.toml"}
