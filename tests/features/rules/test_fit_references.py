"""Least losses on public data, from plain linear programs and many-start searches."""

import pytest

from app.core.errors import Infeasible
from tests.features.rules.fit_requests import warnings

TWO_RACES = {"where": {"race": ["African-American", "Caucasian"]}}


@pytest.fixture(scope="module")
def compas(run, shared_data):
    data = run.upload(shared_data("compas.csv"))

    def fit(where=None, kind="fit", **fields):
        columns = {"label_column": "two_year_recid", "score_column": "decile_score"}
        body = {"data": data | (where or {}), "group_columns": ["race"]}
        return run(kind, body | columns | fields)

    return fit


@pytest.mark.slow
@pytest.mark.parametrize(
    ("criterion", "yes_no", "score", "tolerant"),
    [
        ("none", 0.3491057, 0.3439024, None),
        ("equalized_odds", 0.3838554, 0.3568159, 0.3516499),
        ("equal_opportunity", 0.3742402, 0.3539221, 0.3506154),
        ("predictive_equality", 0.3799159, 0.3556735, 0.3516499),
        ("demographic_parity", 0.3865555, 0.3575733, 0.3535752),
        ("predictive_parity", 0.3659903, 0.3449948, None),
        ("test_fairness", 0.3780612, 0.3563320, None),
    ],
)
def test_compas_on_two_races(compas, criterion, yes_no, score, tolerant):
    for fields, loss, unconstrained in (
        ({"threshold": 5}, yes_no, 0.3491057),
        ({}, score, 0.3439024),
    ):
        result = compas(TWO_RACES, criterion=criterion, **fields)
        assert result["expected_loss"] == pytest.approx(loss, abs=1e-6)
        assert result["loss_lower_bound"] == pytest.approx(loss, abs=1e-6)
        assert result["unconstrained_loss"] == pytest.approx(unconstrained, abs=1e-6)
        assert result["gap"] < 1e-9
    if tolerant is not None:
        points = compas(TWO_RACES, "frontier", criterion=criterion, tolerances=[0, 0.05])["points"]
        assert [p["expected_loss"] for p in points] == pytest.approx([score, tolerant], abs=1e-6)


def test_compas_on_six_races(compas):
    assert compas(threshold=5)["expected_loss"] == pytest.approx(0.4063898, abs=1e-6)
    assert compas()["expected_loss"] == pytest.approx(0.3685860, abs=1e-6)


@pytest.mark.slow
def test_compas_has_no_test_fair_rule_for_six_races(compas):
    with pytest.raises(Infeasible) as raised:
        compas(threshold=5, criterion="test_fairness")
    # The base rate of one, 0.556, is above the best precision of the other, 0.542.
    assert 'race "Hispanic" with race "Native American"' in raised.value.detail
    tolerance = raised.value.members["smallest_tolerance"]
    result = compas(threshold=5, criterion="test_fairness", tolerance=tolerance)
    assert result["gap"] == pytest.approx(tolerance, abs=1e-6)


def test_compas_by_race_and_sex_is_ruined_by_a_group_of_two(compas):
    result = compas(threshold=5, group_columns=["race", "sex"])
    assert result["expected_loss"] == pytest.approx(0.4506515, abs=1e-6)
    assert "selecting nobody" in warnings(result)["no_better_than_constant"]
    assert 'without race "Asian" × sex "Female"' in warnings(result)["small_group_drives_fit"]


@pytest.mark.parametrize(
    ("criterion", "loss", "share_of_profit"),
    [
        ("none", 0.0496301, 1),
        ("equal_opportunity", 0.0550593, 0.9290),
        ("equalized_odds", 0.0645969, 0.8042),
        ("demographic_parity", 0.0722023, 0.7047),
    ],
)
def test_fico(run, shared_data, criterion, loss, share_of_profit):
    result = run(
        "fit",
        {
            "data": run.upload(shared_data("fico.csv")),
            "label_column": "repaid",
            "score_column": "score",
            "group_columns": ["race"],
            "weight_column": "weight",
            "costs": {"false_positive": 0.82, "false_negative": 0.18},
            "criterion": criterion,
        },
    )
    assert result["expected_loss"] == pytest.approx(loss, abs=1e-6)
    profit, best = 0.12608 - result["expected_loss"], 0.12608 - result["unconstrained_loss"]
    assert profit / best == pytest.approx(share_of_profit, abs=5e-5)
