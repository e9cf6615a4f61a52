import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm

from app.core.stats.counts import count_scores
from app.core.stats.curves import Roc, auc_intervals, calibration, crossings, roc_curve


def tally(labels, scores):
    return count_scores(np.zeros(len(labels), int), labels, scores, None, group_count=1)[0]


def rows(size, decimals):
    rng = np.random.default_rng(size)
    labels = rng.random(size) < 0.3
    return labels, rng.normal(labels, 1).round(decimals)


def polyline(*points):
    fpr, tpr = np.array([(0, 0), *points, (1, 1)], dtype=float).T
    return Roc(np.array([np.nan, *range(len(points) + 1, 0, -1)]), fpr, tpr, 0.5, 1, 1)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_roc_points_and_auc_match_the_rows(decimals):
    labels, scores = rows(3000, decimals)
    roc = roc_curve(tally(labels, scores), max_points=40)

    pairs = labels.sum() * (~labels).sum()
    assert roc.auc == pytest.approx(mannwhitneyu(scores[labels], scores[~labels])[0] / pairs)
    selected = scores >= roc.thresholds[:, None]
    assert roc.true_positive_rate == pytest.approx(selected[:, labels].mean(axis=1))
    assert roc.false_positive_rate == pytest.approx(selected[:, ~labels].mean(axis=1))
    assert len(roc.thresholds) <= 40
    assert selected[-1].all()
    drawn = np.trapezoid(roc.true_positive_rate, roc.false_positive_rate)
    assert drawn == pytest.approx(roc.auc, abs=0.005)


def test_one_label_has_no_curve():
    assert roc_curve(tally(np.ones(3, bool), np.arange(3.0)), max_points=10) is None


@pytest.mark.parametrize(("m", "n", "shift"), [(5, 5, 1), (20, 200, 2), (200, 200, 0.5)])
def test_auc_interval_covers_the_true_area(m, n, shift):
    rng = np.random.default_rng(0)
    runs = 1000
    auc = mannwhitneyu(rng.normal(shift, 1, (m, runs)), rng.normal(0, 1, (n, runs)))[0] / (m * n)
    got = auc_intervals(auc, np.full(runs, m), np.full(runs, n), confidence=0.95)
    truth = norm.cdf(shift / np.sqrt(2))
    assert 0.935 <= np.mean((got.low <= truth) & (truth <= got.high)) <= 0.99


def test_two_separated_rows_prove_little():
    got = auc_intervals(np.ones(1), np.ones(1), np.ones(1), confidence=0.95)
    assert got.low[0] < 0.25
    assert got.high[0] == 1


def test_calibration_matches_masks_and_skips_empty_bins():
    labels, scores = rows(500, 1)
    got = calibration(tally(labels, scores), np.array([-50, -1, 0.01, 0.02, 1, 50]))
    bins = [np.digitize(scores, [-1, 0.01, 1]) == b for b in range(4)]
    assert got.size.tolist() == [inside.sum() for inside in bins]
    assert got.positives.tolist() == [labels[inside].sum() for inside in bins]
    assert got.mean_score == pytest.approx([scores[inside].mean() for inside in bins])
    assert got.min_score.tolist() == [scores[inside].min() for inside in bins]
    assert got.max_score.tolist() == [scores[inside].max() for inside in bins]


def test_curves_cross_where_their_segments_meet():
    # y = 0.5 + x/2 meets y = 2x at x = 1/3.
    (crossing,) = crossings(polyline((0, 0.5)), polyline((0.5, 1)), margin=0.01)
    assert crossing.false_positive_rate == pytest.approx(1 / 3)
    assert crossing.true_positive_rate == pytest.approx(2 / 3)
    assert crossing.thresholds == (2, 2)


def test_nested_or_nearly_equal_curves_do_not_cross():
    assert crossings(polyline((0.1, 0.9)), polyline((0.3, 0.6)), margin=0.01) == []
    assert crossings(polyline((0.3, 0.6)), polyline((0.302, 0.602)), margin=0.01) == []
