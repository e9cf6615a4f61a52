"""Bounds that try only the contenders, against trying every pair."""

from operator import itemgetter

import numpy as np
import pytest

from app.core.stats import intervals, verdicts
from app.core.stats.counts import Counts
from app.core.stats.criteria import FAIRNESS_CRITERIA
from app.core.stats.dominance import contenders


def world(seed, shape):
    """Tiny groups tie and lack rates. In every third world, some labels are selective."""
    rng = np.random.default_rng(seed)
    sizes = rng.lognormal(seed % 6, 1.5, shape)
    cells = rng.poisson(sizes * rng.uniform(0.1, 1, (6, *shape))).astype(float)
    cells[4:] *= rng.random(shape) < 0.3
    return Counts(*cells, selective_labels=seed % 3 == 0)


def everyone(first, second):
    return np.arange(len(first))


@pytest.mark.parametrize("seed", range(8))
def test_contenders_are_those_that_fewer_than_two_others_match_or_beat(seed):
    first, second = np.random.default_rng(seed).random((2, 200))
    beaten = ((first[:, None] > first) & (second[:, None] > second)).sum(axis=0)
    assert contenders(first, second).tolist() == np.flatnonzero(beaten < 2).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_gaps_and_ratios_are_those_of_all_pairs(seed, monkeypatch):
    counts = world(seed, (120,))
    favored, people = counts.all_selected, counts.everyone + 1

    def figures():
        gaps = [intervals.gap_interval(c, counts, confidence=0.95) for c in FAIRNESS_CRITERIA]
        ratios = [verdicts.lowest_ratio(favored, people, g, risk=0.05) for g in (None, 0, 119)]
        return repr([gaps, ratios])

    found = figures()
    for module in (intervals, verdicts):
        monkeypatch.setattr(module, "contenders", everyone)
    assert found == figures()


@pytest.mark.parametrize("groups", [1, 2, 3, 40])
@pytest.mark.parametrize("seed", range(3))
def test_parts_together_have_the_gaps_of_each_alone(seed, groups):
    counts = world(seed, (groups, 6))
    parts = [counts.map(itemgetter((slice(None), k))) for k in range(6)]
    for criterion in FAIRNESS_CRITERIA:
        alone = [intervals.gap_interval(criterion, part, confidence=0.9) for part in parts]
        assert repr(intervals.gap_intervals(criterion, counts, confidence=0.9)) == repr(alone)
