"""A few seeded samples of each world that is at its limit."""

import pytest

from studies.worlds.gates import WORLDS


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS, ids=lambda world: world.name)
def test_a_figure_at_its_limit_is_seldom_settled(run, world):
    found = [run(world.truth["kind"], world.request(seed))["verdict"] for seed in range(12)]
    assert sum(verdict["status"] in world.truth["wrong"] for verdict in found) <= 2
