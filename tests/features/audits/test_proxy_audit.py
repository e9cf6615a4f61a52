"""Audits of groups that are known only as probabilities."""

import numpy as np
import pytest

from app.core.errors import InvalidInput
from tests.features.audits.cases import assert_has_a_table, assert_reported, data
from tests.reports.cases import report
from tests.reports.test_report import assert_sound


def estimated(rows=4000):
    rng = np.random.default_rng(0)
    chance = rng.beta(0.6, 1.4, rows).round(3)
    second = rng.random(rows) < chance
    selected = rng.random(rows) < np.where(second, 0.39, 0.6)
    columns = data(a=1 - chance, b=chance, p=selected, y=rng.random(rows) < 0.5, c=rng.random(rows))
    columns["data"]["columns"]["day"] = ["2024-01-05", "2024-02-05"] * (rows // 2)
    return columns | {"group_probabilities": {"A": "a", "B": "b"}, "prediction_column": "p"}


@pytest.mark.slow
def test_least_squares_recovers_the_disparity_that_weighting_hides(run):
    questions = {"control_columns": ["c"], "period": {"column": "day", "every": "month"}}
    limits = {"min_impact_ratio": 0.8, "max_gap": {"equalized_odds": 0.05}}
    page = report(
        run, "proxy_audit", estimated() | questions | {"label_column": "y", "limits": limits}
    )
    a, b = page.result["groups"]
    assert b["impact_ratio"]["low"] < 0.65 < b["impact_ratio"]["high"] < 0.8
    assert b["weighted_selection_rate"] / a["weighted_selection_rate"] > 0.85
    errors, adjusted = b["rates"]["true_positive_rate"], b["adjusted"]["difference"]
    assert errors["low"] < 0.39 < errors["high"] and adjusted["low"] < -0.21 < adjusted["high"]
    assert [check["status"] for check in page.result["verdict"]["checks"]] == ["fail", "fail"]
    assert [period["size"] for period in page.result["periods"]] == [2000, 2000]
    assert "calibrated" in page.sections["finding"]
    assert_sound(page)
    harm = run("proxy_audit", estimated() | {"favorable": "no", "reference_group": "a"})
    assert harm["groups"][1]["impact_ratio"]["low"] > 1


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ([0.5, 0.7], [0.5, 0.1], 'In row 2, the probabilities in "a", "b" sum to 0.8'),
        ([50, 70], [50, 30], "divide them by 100"),
        ([0.5, 0.5], [0.5, 0.5], "cannot tell the groups apart"),
    ],
)
def test_probabilities_that_cannot_serve_are_named(run, a, b, cause):
    with pytest.raises(InvalidInput, match=cause):
        run("proxy_audit", estimated(2) | data(a=a, b=b, p=[0, 1]))


def test_the_example_has_a_table(run):
    assert_has_a_table(run, "proxy_audit")


PROXIES = {
    "group_probabilities": {"A": "a", "B": "b"},
    "prediction_column": "p",
    "label_column": "p",
}
LIMITS = {"limits": {"min_impact_ratio": 0.8, "max_gap": {"test_fairness": 0.1}}}
AWKWARD = {
    "two rows": (data(a=[1, 0], b=[0, 1], p=[1, 0]) | PROXIES | LIMITS),
    "nobody favored": (data(a=[1, 0.5, 0], b=[0, 0.5, 1], p=[0] * 3) | PROXIES | LIMITS),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_has_a_result_and_a_report(run, case):
    assert_reported(run, "proxy_audit", AWKWARD[case])
