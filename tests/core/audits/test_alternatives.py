from itertools import product

import numpy as np
import pytest

from app.core.audits.alternatives import (
    dominated,
    group_ratio_changes,
    loss_bounds,
    paired_table,
    threshold_selecting,
)


def test_a_threshold_comes_as_near_to_its_target_as_ties_allow():
    scores, weights = np.array([3.0, 1, 2, 2]), np.ones(4)
    assert [threshold_selecting(scores, weights, n) for n in (4, 3, 1.4)] == [1, 2, 3]
    assert threshold_selecting(scores, weights, 0) > 3


def test_loss_bounds_are_the_extremes_over_every_way_to_fill_in_the_labels():
    before, after = np.array([[1, 1, 0, 0, 0, 1, 0, 1], [1, 0, 1, 1, 0.3, 0, 0, 1]])
    known, weights = np.array([1.0, 0, 1]), np.arange(1, 9) * 1e12

    def changes(labels):
        return (after - before) * np.where(labels, -5, 2)

    filled = [np.append(known, rest) for rest in product((0, 1), repeat=5)]
    totals = [np.average(changes(labels), weights=weights) for labels in filled]
    missing = np.arange(8) >= 3
    given = changes(filled[0]) * ~missing
    found = loss_bounds(given, (after - before) * missing, weights, (2, 5), confidence=0.95)
    assert np.isnan(found.value[0])
    assert [*found.low, *found.high] == pytest.approx([min(totals), max(totals)], abs=1e-5)
    agreed = loss_bounds(given, np.zeros(8), weights, (2, 5), confidence=0.95)
    assert agreed.value[0] == pytest.approx(np.average(given, weights=weights))


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(2000, 1000), (300, 10), (40, 400)])
def test_the_change_in_a_groups_ratio_is_covered(sizes):
    rng, cells = np.random.default_rng(0), [[0.4, 0.1, 0.15, 0.35], [0.25, 0.05, 0.2, 0.5]]
    truth, covered = 0.45 / 0.55 - 0.3 / 0.5, 0
    for _ in range(1000):
        found = group_ratio_changes(1.0 * rng.multinomial(sizes, cells).T, 0, confidence=0.95)
        covered += found.low[1] <= truth <= found.high[1]
    assert 0.93 <= covered / 1000 <= (0.97 if min(sizes) > 100 else 1)


def test_a_ratio_against_a_reference_that_is_never_favored_has_no_change():
    groups, first, other = np.array([0, 1]), np.array([1.0, 1]), np.array([0.0, 1])
    found = group_ratio_changes(paired_table(groups, first, other, np.ones(2)), 0, confidence=0.95)
    assert np.isnan(found.value).all()


def test_a_model_is_dominated_only_by_one_that_is_no_worse_in_either_respect():
    losses = np.array([0.2, 0.2, 0.1, 0.1 + 1e-17, 0.3, np.nan, 0])
    ratios = np.array([0.9, 0.8, 0.5, 0.5, 0.9, 0.1, np.nan])
    assert np.flatnonzero(dominated(losses, ratios)).tolist() == [1, 4]
