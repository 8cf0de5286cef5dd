"""A few seeds of the simulation. `FAULT_SEEDS=0-999` runs others, and `FAULT_SEEDS=7` one."""

import os
import sys
from collections import Counter

import pytest

from tests.support.programs import TOOLS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

first, _, last = os.environ.get("FAULT_SEEDS", "0-7").partition("-")


@pytest.fixture(scope="module")
def counts():
    yield (counts := Counter())
    print(f"\ncounts: {dict(sorted(counts.items()))}")


@pytest.mark.parametrize("seed", range(int(first), int(last or first) + 1))
def test_the_invariants_hold(seed, model, env, home, workspace, counts):
    from .simulation import Simulation

    env["PATH"] += f":{TOOLS / 'hosts/bin'}"  # for bubblewrap
    simulation = Simulation(seed, model, env, home, workspace)
    try:
        simulation.run()
    finally:
        counts.update(simulation.counts)
