from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from app.core.stats.counts import Counts
from app.core.stats.criteria import FAIRNESS_CRITERIA
from app.core.stats.disparities import has_uneven_labels
from app.core.stats.intervals import gap_interval
from app.core.stats.missing_labels import sway
from app.core.stats.rates import RATES


def filled(counts, yes, no):
    """With positive labels for `yes` of the unlabelled selected, and `no` of the rejected."""
    others = counts.unlabelled_selected - yes, counts.unlabelled_rejected - no
    return Counts(counts.tp + yes, counts.fp + others[0], counts.tn + others[1], counts.fn + no)


@pytest.mark.parametrize("rate", RATES.values(), ids=RATES)
def test_the_range_of_a_rate_is_that_over_every_way_to_fill_in_the_labels(rate):
    cells = np.array(list(product(range(3), repeat=6)), dtype=float).T
    counts = Counts(*cells, selective_labels=True)
    ways = [
        rate(filled(counts, np.minimum(yes, cells[4]), np.minimum(no, cells[5])))
        for yes, no in product(range(3), repeat=2)
    ]
    np.testing.assert_allclose(sway(rate, counts), [np.fmin.reduce(ways), np.fmax.reduce(ways)])


@pytest.mark.parametrize("groups", [2, 4])
@pytest.mark.parametrize("criterion", FAIRNESS_CRITERIA, ids=lambda each: each.name)
def test_a_gaps_bounds_hold_those_of_any_missing_labels(criterion, groups):
    rng = np.random.default_rng(groups)
    cells = rng.integers(20, 400, (6, groups)) * np.c_[[1, 1, 1, 1, 0.1, 1]]
    counts = Counts(*cells, selective_labels=True)
    gap = gap_interval(criterion, counts, confidence=0.95)
    for _ in range(20):
        known = filled(counts, *(rng.choice([0, 0.5, 1], (2, groups)) * cells[4:]))
        own = gap_interval(criterion, known, confidence=0.95)
        assert gap.low <= own.low + 1e-9 and own.high <= gap.high + 1e-9


def test_opposite_patterns_of_missing_labels_do_not_cancel():
    some = np.full(2, 100.0)
    even = Counts(some, some, some, some, some, some)
    assert not has_uneven_labels(even)
    first, second = np.array([[0.0, 100], [100, 0]])
    crossed = replace(even, unlabelled_selected=first, unlabelled_rejected=second)
    assert has_uneven_labels(crossed)
