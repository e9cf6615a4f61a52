"""A threshold or a rule that is on another scale than the scores never passes in silence."""

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.core.rules.scale import is_off_scale, is_rescaled, sizes_of
from tests.features.rules.fit_requests import request, warnings

PEOPLE = {
    "group": ["a", "b"] * 4,
    "score": [20, 30, 40, 50, 60, 70, 80, 95],
    "label": [0, 1, 1, 0] * 2,
}


@pytest.mark.parametrize(
    ("threshold", "direction", "whom"),
    [(0.65, "higher", "everyone"), (96, "higher", "nobody"), (95, "lower", "everyone")],
)
def test_a_threshold_that_divides_nobody_cannot_pass_a_limit(run, threshold, direction, whom):
    asked = request(PEOPLE, threshold=threshold, score_direction=direction)
    with pytest.raises(InvalidInput, match=f"{threshold} selects {whom}.* from 20 to 95") as caught:
        run("audit", asked | {"limits": {"min_impact_ratio": 0.8}})
    assert caught.value.pointer == "/threshold"


@pytest.mark.parametrize("kind", ["audit", "fit", "impact_ratios", "model_comparison"])
def test_without_a_limit_it_is_a_warning(run, kind):
    for threshold, idle in (0.65, True), (95, False):
        asked = request(PEOPLE, threshold=threshold)
        if kind == "impact_ratios":
            del asked["label_column"]
        if kind == "model_comparison":
            model = {name: asked.pop(name) for name in ("score_column", "threshold")}
            asked["models"] = [model | {"name": "x", "threshold": 50}, model | {"name": "y"}]
        assert ("idle_threshold" in warnings(run(kind, asked))) == idle


@pytest.mark.parametrize(
    ("low", "high", "rows", "thresholds", "off"),
    [
        (0, 1, 20, [2, 60, 65], True),
        (0, 100, 200, [0.6], True),
        (0, 100, 200, [650], True),
        (0, 1, 19, [60], False),
        (20, 40, 200, [60], False),
        (0, 0.001, 200, [0.5], False),
        (-300, 300, 200, [0.01], False),
        (0, 100, 200, [], False),
    ],
)
def test_which_scores_are_off_scale(low, high, rows, thresholds, off):
    assert is_off_scale(np.linspace(low, high, rows), np.array(thresholds)) == off


def test_the_sizes_of_scores_follow_their_weights():
    scores, weights = np.array([-7.0, 1, 3, 50]), np.array([10.0, 80, 5, 5])
    assert sizes_of(scores, weights) == (
        np.quantile(np.abs(scores).repeat([10, 80, 5, 5]), 0.9),
        50,
    )


def test_neither_a_wild_score_nor_the_riskiest_people_are_another_unit():
    def sizes(scores):
        return sizes_of(scores, np.ones(len(scores)))

    scores = 1 / (1 + np.exp(5 - 2 * np.random.default_rng(0).normal(size=2000)))
    for other in np.append(scores, 9999), scores[scores > 0.4]:
        assert not is_rescaled(sizes(scores), sizes(other))
    assert is_rescaled(sizes(scores), sizes(10 * scores))
