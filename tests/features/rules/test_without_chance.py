"""Fits and frontiers with `randomize` false, and deciding without ids."""

import json

import numpy as np
import pytest

from app.core.errors import Infeasible, InvalidInput
from app.features.rules.shared.decider import Decider
from app.features.rules.shared.rules import EXAMPLE
from app.features.rules.shared.schemas.rules import DecisionsRequest, Rule
from tests.features.rules.fit_requests import applicants, blind, cohort, request, warnings
from tests.reports.cases import report

SURE = {"randomize": False}
PARITY = SURE | {"criterion": "demographic_parity"}


def decide(run, rule, columns, **fields):
    decider = Decider.from_json(json.dumps(rule).encode())
    people = DecisionsRequest(data={"columns": columns}, **fields)
    rows = [row for part in decider.decide(people, run.context()) for row in part.to_dicts()]
    assert decider.decide_few(people) in (None, rows)
    return rows


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"selection_rate": {"min": 0.2, "max": 0.3}, "min_impact_ratio": 0.8, "favorable": "no"},
        {"selection_rate": {"max": 0.3}, "uses_group": False, "tolerance": 0.15},
        {"selection_rate": {"max": 0.3}, "uses_group": False, "feature_columns": ["income"]},
        {"guarantee": 0.9, "tolerance": 0.2},
        {"guarantee": 0.9, "tolerance": 0.3, "uses_group": False, "feature_columns": ["income"]},
        {"threshold": 1, "tolerance": 0.2},
    ],
)
def test_the_decisions_need_no_ids_and_have_the_figures_of_the_fit(run, fields):
    columns = applicants()
    columns["group"][:100] = ["declined"] * 100
    asked = request(
        columns, **PARITY | {"tolerance": 0.05, "unknown_values": ["declined"]} | fields
    )
    result = run("fit", asked)
    rows = decide(run, result["rule"], columns)
    assert not Rule(**result["rule"]).draws
    assert [row["id"] for row in rows[:2]] == ["1", "2"]
    yes, group = np.array([row["decision"] for row in rows]), np.array(columns["group"])
    assert np.abs(yes - columns["label"])[100:].mean() == pytest.approx(result["expected_loss"])
    assert abs(yes[group == "Male"].mean() - yes[group == "Female"].mean()) <= asked["tolerance"]
    capacity = fields.get("selection_rate", {})
    assert capacity.get("min", 0.01) <= yes.mean() <= capacity.get("max", 0.99)
    drawing = run("fit", asked | {"randomize": True})
    extra = max(result["expected_loss"] - drawing["expected_loss"], 0)
    assert result["without_chance"]["cost"] == pytest.approx(extra)
    assert drawing["without_chance"] is None


def test_a_blind_rule_with_features_loses_little_by_doing_without_chance(run):
    for criterion in ("demographic_parity", "equalized_odds"):
        result = run("fit", blind(**SURE, criterion=criterion))
        assert result["without_chance"]["gain_lost"] < 0.1


def test_a_rule_that_selects_nobody_says_so_and_names_a_tolerance_that_does_better(run):
    page = report(run, "fit", request(**PARITY))
    better = page.result["without_chance"]["better_tolerance"]
    assert page.lead.startswith("The rule selects nobody, since nothing better was found")
    assert f"a tolerance of {100 * better:g} point" in page.lead
    assert "costly_without_chance" in warnings(page.result)
    followed = report(run, "fit", request(**PARITY, tolerance=better))
    assert followed.lead.startswith("On the rows it was fitted to, the rule holds")
    assert followed.result["expected_loss"] < 0.7 * page.result["expected_loss"]
    assert "The cut-offs" in followed.html and "Score at least" in followed.html


def test_a_frontier_does_not_lead_with_a_rule_that_selects_nobody_as_if_it_were_sound(run):
    page = report(run, "frontier", request(**PARITY))
    assert "selects nobody" in page.lead and "more accurate one exists" in page.lead
    losses = [point["expected_loss"] for point in page.result["points"]]
    assert losses == sorted(losses, reverse=True)
    assert {point["randomized_share"] for point in page.result["points"]} == {0}


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"uses_group": False},
        {"guarantee": 0.9},
        {"uses_group": False, "feature_columns": ["region"]},
    ],
)
def test_the_smallest_tolerance_works(run, fields):
    limits = {"selection_rate": {"min": 0.3, "max": 0.4}, "tolerance": 1e-5}
    asked = request(applicants(), **SURE | limits | fields)
    with pytest.raises(Infeasible) as refused:
        run("fit", asked)
    smallest = refused.value.members["smallest_tolerance"]
    assert run("fit", asked | refused.value.members["amendment"])["gap"] <= smallest
    if "feature_columns" not in fields:
        frontier = run("frontier", asked | {"tolerances": [smallest - 1e-7, smallest]})
        assert [point["gap"] is None for point in frontier["points"]] == [True, False]
        assert frontier["smallest_tolerance"] == smallest


def test_a_capacity_that_splits_tied_people_is_refused_for_what_it_is(run):
    columns = {"group": ["a", "b"] * 4, "label": [0, 0, 1, 1] * 2, "score": [0, 0, 1, 1] * 2}
    for limits in (
        {"selection_rate": {"min": 0.3, "max": 0.4}},
        {"selection_rate": {"min": 0.2, "max": 0.3}, "min_impact_ratio": 0.8},
    ):
        with pytest.raises(Infeasible, match="at any tolerance") as refused:
            run("fit", request(columns, **PARITY | limits))
        assert refused.value.pointer == "/selection_rate"
        assert refused.value.members["smallest_tolerance"] is None


def test_a_predictive_criterion_needs_chance(run):
    with pytest.raises(InvalidInput, match="cannot be combined with `randomize=false`"):
        run("fit", request(**SURE, criterion="predictive_parity"))


def test_ids_are_needed_by_a_rule_that_draws_and_by_a_monitor(run):
    with pytest.raises(InvalidInput, match="leaves some decisions to chance"):
        decide(run, EXAMPLE, {"gender": ["F"], "score": [0.1]})
    rule = run("fit", request(**PARITY, tolerance=0.05))["rule"]
    people = {"group": ["Male", "Female"], "score": [3, -3]}
    assert [(row["id"], row["decision"]) for row in decide(run, rule, people)] == [
        ("1", 1),
        ("2", 0),
    ]
    with pytest.raises(InvalidInput, match="A monitor needs"):
        decide(run, rule, people, monitor_id="mon_0")


def test_an_audit_of_the_rule_is_the_same_with_and_without_ids(run):
    rule_id = run("fit", request(**PARITY, tolerance=0.05))["rule_id"]
    asked = request(cohort(seed=1), rule_id=rule_id)
    without, with_ids = run("audit", asked), run("audit", asked | {"id_column": "id"})
    assert without["groups"] == with_ids["groups"]
    assert without["warnings"] == with_ids["warnings"]
