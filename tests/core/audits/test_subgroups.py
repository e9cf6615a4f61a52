import numpy as np
import pytest

from app.core.audits.subgroups import Feature, find_subgroups
from studies import audit_promises as promises


def test_the_best_single_range_is_found_by_trying_every_one():
    rng = np.random.default_rng(6)
    codes = rng.integers(0, 8, 3000)
    part = 1.0 * (rng.random(3000) < 0.3 + 0.3 * np.isin(codes, [2, 3, 4]))
    ranges = [tuple(range(a, b)) for a in range(8) for b in range(a + 1, 9) if b - a < 8]
    best = max(ranges, key=lambda levels: np.corrcoef(np.isin(codes, levels), part)[0, 1])
    (found,) = find_subgroups(
        [Feature(codes, 8, 8)], part, np.ones(3000), max_conditions=1, min_size=1
    )
    assert found.conditions[0].levels == best == (2, 3, 4)


@pytest.mark.slow
def test_searches_confirm_what_was_planted_and_little_else():
    assert promises.searches(60, people=1_000, worse=0)["confirmed"] <= 0.05
    assert promises.searches(10, people=20_000, worse=0.15)["found"] >= 0.9
