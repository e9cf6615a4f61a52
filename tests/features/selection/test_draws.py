"""Draws as jobs."""

import pytest

from app.core.errors import InvalidInput
from app.features.selection.shared.examples import FOUR_PEOPLE

LOTTERY = {
    "data": {"columns": {"team": ["a", "b", "b", "c"] * 25, "price": list(range(100))}},
    "group_columns": ["team"],
    "policy": {"kind": "linear", "probabilities": 0.2},
}


@pytest.mark.parametrize("method", ["balanced", "independent"])
def test_a_draw_without_a_seed_is_unpredictable_and_its_seed_repeats_it(run, method):
    first, second = (run("draw", {**LOTTERY, "method": method}) for _ in range(2))
    again = run("draw", {**LOTTERY, "method": method, "seed": first["provenance"]["seed"]})
    assert again["selected"] == first["selected"] != second["selected"]


def test_a_balanced_draw_meets_each_groups_expected_count(run):
    result = run("draw", {**LOTTERY, "seed": 0})
    assert [group["selected"] for group in result["groups"]] == [5, 10, 5]
    assert result["provenance"]["seed"] == 0


def test_a_missed_budget_is_reported_and_does_not_change_the_draw(run):
    judged = {
        "utility": {"kind": "additive", "value_column": "price"},
        "constraints": {"budget": {"column": "price", "max": 100}, "size": {"max": 20}},
    }
    result = run("draw", {**LOTTERY, **judged, "seed": 1})
    assert result["selected"] == run("draw", {**LOTTERY, "seed": 1})["selected"]
    assert result["selected_utility"] == sum(int(id_) - 1 for id_ in result["selected"])
    assert result["expected_utility"] == pytest.approx(0.2 * 4950)
    assert [violation["constraint"] for violation in result["violations"]] == ["budget"]
    assert [warning["code"] for warning in result["warnings"]] == ["draw_misses_constraint"]


def test_a_distribution_draws_only_its_own_sets(run):
    sets = [{"members": list(ids), "probability": 0.5} for ids in ("AB", "CD")]
    request = {**FOUR_PEOPLE, "policy": {"kind": "distribution", "sets": sets}}
    drawn = {"".join(run("draw", {**request, "seed": seed})["selected"]) for seed in range(12)}
    assert drawn == {"AB", "CD"}


def test_the_egalitarian_policy_is_refused(run):
    with pytest.raises(InvalidInput, match="gives nobody a chance"):
        run("draw", {**FOUR_PEOPLE, "policy": {"kind": "egalitarian"}})
