"""Carrying answers from tighter problems to looser ones, against a running maximum."""

from itertools import accumulate

import numpy as np
import pytest

from app.core.selection.optimizers.nested import at_least_as_good
from app.core.selection.optimizers.solution import Solution
from app.core.selection.utilities import Additive
from tests.core.selection import brute_force as brute


@pytest.mark.parametrize("seed", range(5))
def test_each_level_gets_the_best_policy_so_far_and_keeps_its_own_bound(seed):
    rng = np.random.default_rng(seed)
    utility, table = brute.random_case("dense", 4, rng)
    policies = rng.random((8, 4))
    values = np.array([brute.set_probabilities(p) @ table for p in policies])
    found = [
        Solution(p, value, True, [value], bound=10 + level, parameters=-p)
        for level, (p, value) in enumerate(zip(policies, values, strict=True))
    ]

    carried = accumulate(found, lambda tighter, own: at_least_as_good(utility, own, tighter))

    winners = [values[: level + 1].argmax() for level in range(8)]
    assert winners != list(range(8))
    for level, (answer, winner) in enumerate(zip(carried, winners, strict=True)):
        assert (answer.p == policies[winner]).all()
        assert (answer.parameters == -policies[winner]).all()
        assert answer.value == pytest.approx(values[winner], abs=1e-12)
        assert (answer.bound, answer.converged) == (10 + level, winner == level)


@pytest.mark.parametrize("converged", [True, False])
def test_a_gain_within_rounding_neither_passes_the_bound_nor_changes_convergence(converged):
    utility = Additive(np.array([1.0, 1 + 1e-12]))
    found = Solution(np.array([1.0, 0]), 1.0, converged, [1.0], bound=1.0)
    tighter = Solution(np.array([0, 1.0]), 1 + 1e-12, True, [1 + 1e-12])

    answer = at_least_as_good(utility, found, tighter)

    assert (answer.p.tolist(), answer.value, answer.converged) == ([0, 1], 1, converged)
