"""What may set a headline. The promise about chance is tested by simulation."""

import numpy as np
import pytest

from app.core.stats.counts import Counts
from app.core.stats.disparities import large_enough, leading_disparities, uneven_missing
from app.core.stats.rates import SELECTION_RATE


def leading(selected, sizes):
    selected, nobody = np.array(selected, dtype=float), np.zeros(len(sizes))
    counts = Counts(nobody, selected, sizes - selected, nobody)
    return [
        (d.higher, d.lower) for d in leading_disparities(counts, [SELECTION_RATE], confidence=0.95)
    ]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([500, 30, 29], [1, 1, 0]), ([1000, 25], [1, 1]), ([1000, 5], [1, 0]), ([4, 4, 1], [1, 1, 0])],
)
def test_which_groups_are_large_enough(sizes, expected):
    assert large_enough(np.array(sizes, dtype=float)).tolist() == expected


def test_many_people_lead_unless_their_gap_is_far_smaller():
    assert leading([3000, 1500, 10], np.array([5000, 5000, 100])) == [(0, 1)]
    assert leading([510_000, 500_000, 10], np.array([10**6, 10**6, 100])) == [(0, 2)]


def test_a_tiny_group_never_leads_however_sure_its_gap():
    assert leading([950, 950, 0], np.array([1000, 1000, 20])) == []


def test_a_fair_classifier_rarely_has_a_headline():
    rng, sizes = np.random.default_rng(0), np.array([2000, 900, 200, 60, 31, 8])
    assert np.mean([bool(leading(rng.binomial(sizes, 0.3), sizes)) for _ in range(500)]) <= 0.05


def test_labels_that_are_missing_at_random_are_rarely_called_selective():
    rng, sizes = np.random.default_rng(1), np.array([400, 150, 40, 3])
    found = [uneven_missing(rng.binomial(sizes, 0.2) * 1.0, sizes * 1.0) for _ in range(500)]
    assert np.mean([pair is not None for pair in found]) <= 0.05
    assert uneven_missing(np.array([40.0, 60]), np.array([400.0, 150])) == (1, 0)
