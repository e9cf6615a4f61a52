"""What the reports of rules conclude."""

import pytest

from tests.features.audits.test_findings import AUDIT
from tests.features.rules.fit_requests import request as fit_request
from tests.reports.cases import report


def test_a_fit_speaks_of_the_fitted_rows_and_keeps_its_salt(run):
    page = report(run, "fit", AUDIT)
    # True positive rates of 210/300 and 265/300, and 235 mistakes among 1,000 people.
    assert page.lead == (
        "The rule decides 58.5% of people by lot to take the equalized odds gap from 18.3 to 0.0 "
        "percentage points on the rows it was fitted to."
    )
    assert "goes from 23.5%" in page.sections["finding"]
    assert "not been tested on other rows" in page.sections["finding"]
    assert {"Reachable", "Chosen"} <= set(page.labels)
    assert any(label.startswith("A no in “") for label in page.labels)
    assert page.result["rule"]["salt"] not in page.html


def test_a_fit_lists_its_thresholds_in_full_and_reports_its_validation(run):
    columns = {"g": ["a", "a", "b", "b"], "s": [0, 0.123456789, 5, 7], "y": [0, 1, 0, 1]}
    request = {"group_columns": ["g"], "score_column": "s", "label_column": "y"}
    other = {name: cells * 50 for name, cells in (columns | {"y": [0, 1, 1, 0]}).items()}
    data = {"data": {"columns": columns}, "validation_data": {"columns": other}}
    page = report(run, "fit", request | data)
    cut = page.result["rule"]["groups"][0]["steps"][1]["at_least"]
    assert ["a", f"Score at least {cut}"] in page.rows
    assert "the share of wrong decisions is 50.0%" in page.sections["finding"]
    assert page.lead.startswith("The rule does not hold on the validation rows")
    assert "exceeds the tolerance by more than chance" in page.lead


def test_a_frontier_takes_its_tightest_tolerance_in_any_order(run):
    page = report(run, "frontier", AUDIT | {"tolerances": [0.5, 0.01, 0.1]})
    assert "gap to 1 percentage points, which raises" in page.lead and "from 23.5%" in page.lead


def test_a_fit_gives_the_price_of_fairness_in_mistakes(run):
    # Equal selection rates cost 20 more mistakes among the 200 people, whichever group moves.
    columns = {"g": list("aabb"), "p": [1, 0] * 2, "n": [60, 40, 40, 60]}
    request = {"data": {"columns": columns}, "group_columns": ["g"], "weight_column": "n"}
    request |= {"prediction_column": "p", "label_column": "p", "criterion": "demographic_parity"}
    assert "costs 100 extra mistakes per 1,000 people" in report(run, "fit", request).lead
    page = report(run, "frontier", request)
    assert "raises the share of wrong decisions from 0.0% to 10.0%" in page.lead
    assert "costs 100 extra mistakes per 1,000 people" in page.sections["finding"]
    page = report(run, "fit", request | {"costs": {"false_negative": 5}})
    assert "adds 100 to the least cost of mistakes per 1,000 people" in page.lead
    assert "costs 100 extra mistakes per 1,000 people" in page.sections["finding"]
    assert "12 CFR 1002.6(b)(1)" in page.sections["finding"]


def test_a_rule_on_a_low_score_is_listed_by_its_thresholds(run):
    columns = {"g": ["a"] * 2, "s": [1, 2], "y": [1, 0]}
    request = {"data": {"columns": columns}, "group_columns": ["g"], "label_column": "y"}
    page = report(run, "fit", request | {"score_column": "s", "score_direction": "lower"})
    assert ["a", "Score at most 1.5"] in page.rows


def test_a_rule_that_selects_almost_nobody_says_so(run):
    # Closing the gap leaves only the 6 in 10,000 of group a whom the tolerance allows.
    columns = {"g": list("aab"), "s": [1, 0, 0], "y": [1, 0, 0], "n": [4_000, 6_000, 50_000]}
    names = {"score_column": "s", "label_column": "y", "weight_column": "n", "group_columns": ["g"]}
    goal = {"criterion": "demographic_parity", "tolerance": 0.0006, "uses_group": False}
    page = report(run, "fit", {"data": {"columns": columns}} | names | goal)
    assert "barely better than giving everyone" in page.lead and "selects <0.1% of" in page.lead
    assert "It selects 0.01% of people" in page.sections["finding"]
    assert ["This rule", "6.7%", "0.06"] in [row[:3] for row in page.rows]
    assert "Tolerance" in page.html and "Min selection rate" not in page.html


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["fit", "frontier"])
@pytest.mark.parametrize("guarantee", [None, 0.9])
@pytest.mark.parametrize("uses_group", [True, False])
def test_a_headline_with_every_limit_keeps_to_35_words(run, kind, guarantee, uses_group):
    limits = {"min_impact_ratio": 0.85, "tolerance": 0.15, "costs": {"false_positive": 1.5}}
    asked = fit_request(**limits, guarantee=guarantee, uses_group=uses_group)
    assert 15 < len(run(kind, asked)["finding"]["headline"].split()) <= 35


@pytest.mark.parametrize("kind", ["fit", "frontier"])
def test_one_group_is_not_said_to_be_treated_fairly_at_no_cost(run, kind):
    columns = {"group": ["a"] * 4, "score": [1, 2, 3, 4], "label": [0, 0, 1, 1]}
    headline = run(kind, fit_request(columns))["finding"]["headline"]
    assert headline.startswith("There is only one group")
