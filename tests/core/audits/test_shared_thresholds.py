import numpy as np
import pytest

from app.core.audits.shared_thresholds import sweep_thresholds
from app.core.stats.counts import count_scores


def rows(size, decimals):
    rng = np.random.default_rng(0)
    groups, labels = rng.integers(3, size=size), rng.random(size) < 0.4
    return groups, labels, rng.normal(1.5 * labels + 0.3 * groups).round(decimals)


def sweep(groups, labels, scores, limit=200):
    counted = count_scores(groups, labels, scores, None, group_count=groups.max() + 1)
    return sweep_thresholds(counted, max_thresholds=limit)


def test_few_scores_are_all_tried_and_match_the_rows():
    groups, labels, scores = rows(600, 1)
    got = sweep(groups, labels, scores)

    assert got.exhaustive
    assert got.thresholds.tolist() == sorted(set(scores))
    selected = scores >= got.thresholds[:, None]
    loss = (selected != labels).mean(axis=1)
    gap = np.ptp([selected[:, labels & (groups == g)].mean(axis=1) for g in range(3)], axis=0)
    assert got.loss == pytest.approx(loss)
    assert got.gaps["equal_opportunity"] == pytest.approx(gap)
    assert got.constant_loss == pytest.approx(labels.mean())
    useful = loss <= (loss.min() + labels.mean()) / 2
    assert gap[got.fairest("equal_opportunity")] == pytest.approx(gap[useful].min())


def test_many_scores_are_tried_at_even_steps():
    groups, labels, scores = rows(5000, 9)
    got = sweep(groups, labels, scores)

    assert not got.exhaustive
    assert len(got.thresholds) <= 200
    assert -np.diff(got.selection_rate, append=0).min() <= 3 / 200
    least = min(np.mean((scores >= t) != labels) for t in scores)
    assert least <= got.loss[got.most_accurate()] <= least + 1 / 200
    assert got.selection_rate[got.spaced(10)] == pytest.approx(np.linspace(1, 0.1, 10), abs=0.015)


def test_a_threshold_can_fall_just_above_a_heavy_tie():
    scores = np.concatenate((np.zeros(9001), np.arange(1.0, 1000)))
    got = sweep(np.arange(10_000) % 2, scores > 0, scores, limit=20)
    assert got.loss.min() == 0


def test_a_useless_score_has_no_fairest_threshold():
    got = sweep(np.array([0, 0, 1, 1]), np.array([True, False] * 2), np.ones(4))
    assert got.fairest("equalized_odds") is None


def test_a_gap_is_not_closed_by_selecting_nobody_from_a_group():
    groups = np.repeat([0, 1, 2], 4)
    labels = np.array([0, 0, 1, 1] * 2 + [0, 0, 0, 1], dtype=bool)
    got = sweep(groups, labels, np.array([1, 1, 3, 3] * 2 + [1, 1, 2, 2], dtype=float))
    assert got.gaps["predictive_parity"][-1] == 0
    assert got.thresholds[got.fairest("predictive_parity")] == 2
