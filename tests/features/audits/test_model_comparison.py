"""Comparisons of models."""

import pytest

from app.core.errors import InvalidInput
from tests.features.audits.cases import assert_has_a_table, assert_reported, data
from tests.features.rules.fit_requests import cohort, request
from tests.reports.cases import report


def models(*others, **fields):
    columns = cohort(8000)
    columns["fair"] = [
        s - 0.3 * (g == "Male") for s, g in zip(columns["score"], columns["group"], strict=True)
    ]
    columns["low"] = [-score for score in columns["fair"]]
    first = {"name": "in use", "score_column": "score", "threshold": 1}
    asked = request(columns, models=[first, *others], **fields)
    del asked["score_column"]
    return asked


def test_each_model_has_the_figures_of_its_own_audit(run):
    rule = run("fit", request(cohort(8000), criterion="demographic_parity"))
    worse = {"name": "worse", "score_column": "score", "threshold": 0}
    page = report(
        run, "model_comparison", models({"name": "rule", "rule_id": rule["rule_id"]}, worse)
    )
    first, ruled, _ = page.result["models"]
    audit = run("audit", request(cohort(8000), threshold=1))
    assert first["gaps"] == audit["gaps"] and first["versus_first"] is None
    assert first["loss"] == pytest.approx(1 - audit["overall"]["rates"]["accuracy"]["value"])
    assert first["min_impact_ratio"] == min(each["impact_ratio"] for each in audit["groups"])
    assert (ruled["loss"], ruled["min_impact_ratio"]) == pytest.approx((rule["expected_loss"], 1))
    assert ruled["versus_first"]["loss"]["value"] == pytest.approx(ruled["loss"] - first["loss"])
    assert [each["dominated"] for each in page.result["models"]][1:] == [False, True]
    assert page.lead.startswith("“rule” is less discriminatory than “in use”")
    assert page.titles == ["Loss against disparity"]


def test_alternatives_can_be_held_to_the_first_models_selection_rate(run):
    low = {"name": "low", "score_column": "low", "score_direction": "lower"}
    result = run(
        "model_comparison",
        models({"name": "fair", "score_column": "fair"}, low, same_selection_rate=True),
    )
    first, fair, mirrored = result["models"]
    assert fair["selection_rate"] == pytest.approx(first["selection_rate"], abs=0.01)
    assert (mirrored["loss"], mirrored["threshold"]) == (fair["loss"], -fair["threshold"])
    with pytest.raises(InvalidInput, match="models/1 a threshold, or set same_selection_rate"):
        run("model_comparison", models(low))


def test_the_example_has_a_table(run):
    assert_has_a_table(run, "model_comparison")


ALIKE = [{"name": name, "prediction_column": "p"} for name in ("one", "two")]
TWO = {"group_columns": ["g"], "label_column": "p", "models": ALIKE}
AWKWARD = {
    "one group": (data(g=[1, 1], p=[0, 1]) | TWO),
    "nobody selected": (data(g=[1, 2], p=[0, 0]) | TWO),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_has_a_result_and_a_report(run, case):
    assert_reported(run, "model_comparison", AWKWARD[case])
