"""What the reports of audits conclude."""

import re

import pytest

from app.catalog import job_kinds
from tests.features.audits.cases import assert_reported, data
from tests.reports.cases import report, scored

AUDIT = job_kinds()["audit"].example


def selection_counts(selected, size):
    """Two groups of `size` people each."""
    people = [selected[0], size - selected[0], selected[1], size - selected[1]]
    columns = {"sex": ["F", "F", "M", "M"], "hired": [1, 0, 1, 0], "people": people}
    names = {"prediction_column": "hired", "weight_column": "people"}
    return {"data": {"columns": columns}, "group_columns": ["sex"]} | names


def test_the_same_rates_show_a_difference_only_with_enough_people(run):
    few = report(run, "audit", selection_counts((3, 6), 10))
    assert "does not show a difference" in few.lead and "does not rule out" in few.lead
    many = report(run, "audit", selection_counts((300, 600), 1000))
    assert many.lead.endswith("which is more than chance explains.")
    assert many.lead.startswith("People in the group sex “F” were “hired” less")
    assert "30.0% against 60.0%" in many.lead and "Gap30.0 points" in many.first_screen
    assert ["F", "1,000", "300", "30.0%", "0.500"] in many.rows


@pytest.mark.parametrize(("groups", "charts"), [("ab", 2), ("abcde", 3)])
def test_a_score_audit_has_curves_together_or_one_per_group(run, groups, charts):
    page = report(run, "audit", scored(list(groups)) | {"label_column": "label"})
    assert "audits no decisions" in page.sections["finding"]
    assert {*groups, "True positive rate", "score", "Equalized odds"} <= set(page.labels)
    assert len(page.titles) == charts


def test_one_person_does_not_make_every_other_group_fail(run):
    groups = [f"g{k}" for k in range(59) for _ in range(40)]
    columns = {"g": [*groups, "alone"], "p": [0, 1] * (len(groups) // 2) + [1]}
    request = {"data": {"columns": columns}, "group_columns": ["g"], "prediction_column": "p"}
    page = report(run, "audit", request)
    assert "alone" not in page.lead
    assert re.search("(No impact ratio .*|none) is below four fifths", page.sections["finding"])


def test_a_sure_difference_in_a_tiny_group_is_not_denied(run):
    request = selection_counts((950, 950), 1000)
    for name, cell in (("sex", "X"), ("hired", 0), ("people", 9)):
        request["data"]["columns"][name].append(cell)
    page = report(run, "audit", request)
    assert "beyond chance rest on very few people" in page.lead
    assert "0.0% of 9 for sex “X”" in page.sections["finding"]


def test_where_a_yes_is_a_harm_the_other_group_is_the_one_harmed(run):
    page = report(run, "audit", selection_counts((300, 600), 1000) | {"favorable": "no"})
    assert "the good outcome is not to be selected" in page.sections["finding"]
    assert ["M", "0.571"] in [[row[0], row[-1]] for row in page.rows if row]
    assert "0.571" in page.sections["finding"]


def test_every_question_of_one_row_has_a_result_and_a_report(run):
    asked = data(g=[1], p=[1], d=["2024-01-01"])
    asked |= {"group_columns": ["g"], "prediction_column": "p", "label_column": "p"}
    asked |= {"control_columns": ["d"], "period": {"column": "d", "every": "day"}}
    asked["limits"] = {"min_impact_ratio": 0.8, "max_gap": {"test_fairness": 0.1}}
    assert_reported(run, "audit", asked)
