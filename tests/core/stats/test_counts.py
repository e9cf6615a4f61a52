from collections import Counter

import numpy as np
import pytest

from app.core.stats.counts import count_at_thresholds, count_predictions, count_scores

AWKWARD_SCORES = [-1.7e308, -2.5, -5e-324, -0.0, 0.0, 5e-324, 0.3, 0.1 + 0.2, 2.5, 1.7e308]


def random_rows(seed, group_count, weighted):
    rng = np.random.default_rng(seed)
    size = 400
    scores = rng.choice(AWKWARD_SCORES, size) if seed % 2 else rng.normal(size=size)
    weights = rng.integers(0, 4, size) / 4 if weighted else None
    return rng.integers(group_count, size=size), rng.random(size) < 0.4, scores, weights


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("group_count", [1, 3, 64, 128, 129, 256, 300])
@pytest.mark.parametrize("seed", [0, 1])
def test_score_counts_match_a_plain_tally(seed, group_count, weighted):
    groups, labels, scores, weights = random_rows(seed, group_count, weighted)
    tally = Counter()
    for row, key in enumerate(zip(groups, scores, labels, strict=True)):
        tally[key] += weights[row] if weighted else 1

    counted = count_scores(groups, labels, scores, weights, group_count=group_count)

    assert len(counted) == group_count
    for g, group in enumerate(counted):
        distinct = sorted({score for (h, score, _), w in tally.items() if h == g and w > 0})
        assert group.scores.tolist() == distinct
        assert group.positive.tolist() == [tally[g, score, True] for score in distinct]
        assert group.negative.tolist() == [tally[g, score, False] for score in distinct]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("group_count", [2, 64, 65, 300])
def test_confusion_counts_match_masks_by_either_route(group_count, weighted):
    groups, labels, scores, weights = random_rows(1, group_count, weighted)
    thresholds = np.array([-1.79e308, -2.5, 0.0, 0.1, 0.2, 2.5, 1.79e308])
    by_score = count_scores(groups, labels, scores, weights, group_count=group_count)
    swept = count_at_thresholds(by_score, thresholds)
    mass = (groups == np.arange(group_count)[:, None]) * (weights if weighted else 1.0)

    for t, threshold in enumerate(thresholds):
        yes = scores >= threshold
        direct = count_predictions(groups, labels, yes, weights, group_count=group_count)
        cells = {"tp": yes & labels, "fp": yes & ~labels, "tn": ~yes & ~labels, "fn": ~yes & labels}
        for name, mask in cells.items():
            assert getattr(direct, name).tolist() == (mass @ mask).tolist()
            assert getattr(swept, name)[:, t].tolist() == (mass @ mask).tolist()


def test_counting_leaves_its_input_alone():
    groups, labels, scores, _ = random_rows(0, 1, False)
    before = scores.copy()
    count_scores(groups, labels, scores, None, group_count=1)
    assert np.array_equal(scores, before)
