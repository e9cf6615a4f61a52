import numpy as np
import pytest

from app.core.selection.constraints import Constraints, Parity
from app.core.selection.explanation import best_swaps, selection_after
from app.core.selection.limits import Limit
from app.core.selection.merit import measure
from app.core.selection.policies import Independent
from app.core.selection.swaps import SwapGains
from tests.core.selection import brute_force as brute


@pytest.mark.slow
@pytest.mark.parametrize("whole_people", [True, False])
def test_best_swaps_equal_trying_every_partner(whole_people):
    found = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        utility, table = brute.random_case("dense", 7, rng)
        p = rng.uniform(-0.3, 1.3, 7).clip(0, 1).round(0 if whole_people else 6)
        fees, named = rng.random(7), rng.permutation(7)
        constraints = Constraints(
            7,
            parity=Parity(np.arange(7) % 3, rng.uniform(0.3, 1)),
            sums=(Limit("budget", "fees", fees, high=p @ fees + 0.1),),
            include=named[: seed % 2],
            exclude=named[1 : 1 + (seed % 3 == 0)],
        )
        gain = brute.swap_gains(table, brute.set_probabilities(p))[0] * np.sign(p[0] - p)
        worth = np.where(gain > 0, gain * np.abs(p[0] - p), gain)
        partners = [j for j in np.argsort(-worth) if p[j] != p[0]]
        allowed = [
            j
            for j in partners
            if not constraints.violations(selection_after(p, {0: p[j], j: p[0]}))
        ]
        policy = Independent(p)
        gains = SwapGains(utility, policy, measure(utility, policy).contribution)

        swaps = best_swaps(gains, 0, constraints, noise=0)

        assert [swap and max(swap.removed, swap.added) for swap in swaps] == [
            next(iter(options), None) for options in (partners, allowed)
        ]
        found.append(swaps[1] not in (None, swaps[0]))
    assert sum(found) > 10
