"""Inputs on which the default settings could lead an audit to a wrong conclusion."""

import numpy as np
import pytest

from app.core.errors import InvalidInput
from tests.features.audits.test_audits import by_name, from_counts, warnings
from tests.reports.cases import NAMES, report

GATE = {"min_impact_ratio": 0.8}


def hired(groups, **options):
    """Each group's number hired, and its size."""
    tables = {name: {"tp": yes, "tn": size - yes} for name, (yes, size) in groups.items()}
    return from_counts(tables, label_column=None, weights_are="counts") | options


def ratios(result):
    return {name: each["impact_ratio"] for name, each in by_name(result).items()}


def lent(**options):
    """Only the approved have labels. With all of them, the true positive rates are 80% and 40%."""
    columns = {"g": list("AAABBB"), "p": [1, 1, 0] * 2, "y": [1, 0, None] * 2}
    columns["w"] = [400, 100, 500, 200, 50, 750]
    fields = {"prediction_column": "p", "label_column": "y", "weight_column": "w"}
    return {"data": {"columns": columns}, "group_columns": ["g"]} | fields | options


def test_labels_of_the_approved_alone_show_no_error_rate_and_pass_no_limit_on_one(run):
    result = run("audit", lent(missing_labels="keep", limits={"max_gap": {"equalized_odds": 0.05}}))
    rates = by_name(result)["A"]["rates"]
    assert rates["true_positive_rate"]["value"] is None
    assert "from 44.4% to 100.0%" in rates["true_positive_rate"]["reason"]
    assert rates["precision"]["value"] == 0.8
    assert result["gaps"]["equalized_odds"]["value"] is None
    versus = by_name(result)["B"]["versus_reference"]["false_positive_rate"]
    assert versus["difference"]["value"] is versus["p_value"] is None
    (check,) = result["verdict"]["checks"]
    assert (check["status"], check["value"], check["rows_needed"]) == ("inconclusive", None, None)
    assert check["low"] <= 0.4 <= check["high"]
    assert "not a pass" in result["finding"]["headline"]


def test_a_limit_that_no_missing_label_can_break_still_passes(run):
    asked = lent(missing_labels="keep", limits={"max_gap": {"predictive_parity": 0.1}})
    assert run("audit", asked)["verdict"]["status"] == "pass"


@pytest.mark.parametrize("field", ["missing", "missing_labels"])
def test_dropping_the_refused_for_lack_of_a_label_does_not_pass_a_gate(run, field):
    result = run("audit", lent(limits=GATE, **{field: "drop"}))
    assert (result["verdict"]["status"], ratios(result)["B"]) == ("fail", 0.5)
    assert result["dropped_rows"] == 0


def test_equal_selection_with_selective_labels_is_no_clean_bill(run):
    asked = lent(missing="drop")
    asked["data"]["columns"]["w"] = [400, 100, 500] * 2
    assert "cannot show whether mistakes" in run("audit", asked)["finding"]["headline"]


def test_a_score_is_not_judged_on_the_approved_alone(run):
    score = np.linspace(0, 1, 400)
    labels = [k % 3 > 0 if s >= 0.5 else None for k, s in enumerate(score)]
    columns = {"g": ["a", "b"] * 200, "s": score.tolist(), "y": labels}
    fields = {"score_column": "s", "label_column": "y", "missing": "drop"}
    page = report(run, "audit", {"data": {"columns": columns}, "group_columns": ["g"]} | fields)
    assert page.result["threshold_summary"] is page.result["groups"][0]["auc"] is None
    assert "cannot show how well the score ranks" in page.lead


def test_one_person_is_not_the_reference(run):
    page = report(run, "audit", hired({"F": (100, 200), "M": (100, 200), "X": (1, 1)}, limits=GATE))
    assert ratios(page.result) == {"F": 1, "M": 1, "X": 2}
    assert page.result["reference_group"] == page.result["verdict"]["reference_group"] == {"g": "F"}
    assert "has g “F” as its reference" in page.sections["finding"]


def test_a_verdict_names_the_group_that_keeps_it_from_passing(run):
    result = run("audit", hired({"F": (1000, 2000), "M": (990, 2000), "X": (1, 1)}, limits=GATE))
    assert 'because g "X" has few people' in result["finding"]["notes"][0]
    assert "“M”" not in result["finding"]["headline"]


def test_one_person_does_not_turn_an_adjusted_gap_of_15_points_into_another(run):
    asked = hired({"F": (350, 1000), "M": (500, 1000), "X": (1, 1)}, control_columns=["job"])
    asked["data"]["rows"] = [row | {"job": "clerk"} for row in asked["data"]["rows"]]
    adjusted = by_name(run("audit", asked))["F"]["adjusted"]
    assert adjusted["difference"]["value"] == pytest.approx(-0.15)


def test_unknown_is_set_aside_counted_and_named(run):
    columns = {"g": ["F"] * 200 + ["M"] * 200 + ["Unknown"] * 100}
    columns["p"] = [1, 0] * 200 + [1, 1, 1, 0] * 25
    asked = {"data": {"columns": columns}, "group_columns": ["g"], "prediction_column": "p"}
    result = run("audit", asked)
    assert (ratios(result), result["unknown_rows"]) == ({"F": 1, "M": 1}, 100)
    assert '"Unknown"' in warnings(result, "placeholder_group")
    assert "100 rows whose group is not known (“Unknown”)" in " ".join(result["finding"]["notes"])
    assert run("audit", asked | {"unknown_values": [None]})["unknown_rows"] == 100
    kept = run("audit", asked | {"unknown_values": []})
    assert (kept["unknown_rows"], kept["reference_group"]) == (0, {"g": "Unknown"})
    with pytest.raises(InvalidInput, match="was set aside"):
        run("audit", asked | {"reference_group": {"g": "Unknown"}})


@pytest.mark.parametrize("third", [{"NA": (900, 1000)}, {"X": (29, 29)}])
def test_a_group_that_cannot_be_the_reference_does_not_hide_a_proven_gap(run, third):
    asked = hired({"F": (1000, 2000), "M": (1000, 2000)} | third, limits=GATE)
    result = run("audit", asked)
    assert (result["reference_group"], result["verdict"]["status"]) == ({"g": "F"}, "inconclusive")
    (name,) = third
    assert f'would fail against g "{name}"' in result["verdict"]["checks"][0]["reason"]
    assert run("audit", asked | {"reference_group": {"g": name}})["verdict"]["status"] == "fail"


def survey(seed, scale=1):
    rng = np.random.default_rng(seed)
    columns = {"g": ["a", "b"] * 200, "p": rng.integers(2, size=400).tolist()}
    columns["w"] = (scale * rng.integers(50, 151, 400)).tolist()
    fields = {"prediction_column": "p", "weight_column": "w"}
    return {"data": {"columns": columns}, "group_columns": ["g"]} | fields


def test_whole_weights_on_many_rows_are_refused_until_their_meaning_is_given(run):
    asked = survey(0)
    with pytest.raises(InvalidInput, match="counts or a survey's weights") as caught:
        run("audit", asked)
    assert caught.value.pointer == "/weights_are"
    asked["data"]["where"] = {"g": ["a"]}
    with pytest.raises(InvalidInput, match="counts or a survey's weights"):
        run("audit", asked)


@pytest.mark.slow
def test_survey_weights_on_fair_decisions_seldom_show_a_gap(run):
    results = [run("audit", survey(seed) | {"weights_are": "sampling"}) for seed in range(20)]
    assert sum(each["gaps"]["demographic_parity"]["low"] > 0 for each in results) <= 2
    unsaid = run("audit", survey(0, scale=0.001))
    assert unsaid["weights_are"] == "sampling"
    assert unsaid["groups"][0]["size"] == pytest.approx(results[0]["groups"][0]["size"])


def test_sampling_weights_keep_each_groups_share_of_overall_figures(run):
    columns = {"g": list("aabb"), "p": [1, 1, 1, 0], "s": [1, 1, 1, 0], "w": [4.5, 4.5, 0.25, 0.75]}
    asked = {"data": {"columns": columns}, "group_columns": ["g"], "weight_column": "w"}
    result = run("audit", asked | {"score_column": "s", "threshold": 1})
    assert [each["size"] for each in result["groups"]] == pytest.approx([2, 1.6])
    assert result["groups"][1]["favorable_rate"]["value"] == pytest.approx(0.25)
    assert result["overall"]["favorable_rate"]["value"] == pytest.approx(0.925)
    assert result["shared_thresholds"][-1]["selection_rate"] == pytest.approx(0.925)


def test_one_comparison_has_one_interval_everywhere(run):
    page = report(run, "audit", hired({"F": (30, 100), "M": (66, 110)}, limits=GATE))
    versus = by_name(page.result)["F"]["versus_reference"]["favorable_rate"]
    gap, (check,) = page.result["gaps"]["demographic_parity"], page.result["verdict"]["checks"]
    difference, ends = versus["difference"], ("value", "low", "high")
    assert (gap["low"], gap["high"]) == pytest.approx((-difference["high"], -difference["low"]))
    assert [check[end] for end in ends] == pytest.approx([versus["ratio"][end] for end in ends])
    span = f"{check['low']:.3f} to {check['high']:.3f}"
    assert span in page.lead and page.sections["tables"].count(span) == 2
    assert f"{100 * gap['low']:.1f} to {100 * gap['high']:.1f}" in page.sections["finding"]


def test_a_threshold_that_selects_nobody_is_not_called_even_handed(run):
    columns = {"g": ["a", "b"] * 500, "s": [0.9, 0.1] * 500}
    asked = {"data": {"columns": columns}, "group_columns": ["g"], "score_column": "s"}
    assert run("audit", asked | {"threshold": 50})["finding"]["headline"].startswith(
        "Nobody scored"
    )


@pytest.mark.parametrize("name", ["Not Hispanic or Latino " * 2, "of " * 25, NAMES[-1]])
@pytest.mark.parametrize("limits", [None, GATE, {"min_impact_ratio": 0.5}])
def test_a_headline_fits_and_cuts_no_name(run, name, limits):
    asked = hired({name + "a": (300, 1000), name + "b": (600, 1000)}, limits=limits)
    headline = run("audit", asked)["finding"]["headline"]
    assert len(headline.split()) <= 35 and "…" not in headline
    assert ("0.500" if limits else "30.0%") in headline
