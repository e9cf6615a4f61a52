"""Comparisons, against the single jobs that each row stands for."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from app.core.errors import Infeasible, InvalidInput
from app.core.selection.optimizers.optimizer import Optimizer
from app.examples import cohorts
from app.features.selection.comparison import KIND
from app.features.selection.comparison import run as comparisons
from tests.core.selection.brute_force import random_case, small_sets

EXAMPLES = Path(cohorts.__file__).parent
MARKS = ["math", "science", "language"]
LEVELS = [0.05, None, 0.005]
POLICIES = {
    "historical": {"kind": "set", "column": "admitted"},
    "egalitarian": {"kind": "egalitarian"},
    "lottery": {"kind": "linear", "probabilities": 0.25},
}
FAMILIES = ["set", "linear", "softmax", "threshold"]


@pytest.fixture(scope="module")
def problem(run):
    past = {"data": run.upload(EXAMPLES / "synthetic_past.csv"), "feature_columns": MARKS}
    model = run("outcome_model", {**past, "outcome_columns": cohorts.RESULTS})
    utility = {"kind": "log_linear", "outcome_model_id": model["outcome_model_id"], "cost": 0.025}
    present = run.upload(EXAMPLES / "synthetic_present.csv")
    return {"data": present, "group_columns": ["gender"], "utility": utility}


@pytest.fixture(scope="module")
def rows(run, problem):
    request = {
        **problem,
        "true_outcome_columns": cohorts.RESULTS,
        "constraints": {"size": {"max": 100}},
        "parity_levels": LEVELS,
        "policies": [
            *({"name": name, "policy": POLICIES[name]} for name in ("historical", "egalitarian")),
            *({"name": name, "baseline": name} for name in ("lottery", "greedy")),
            *({"name": name, "family": name} for name in FAMILIES[:3]),
            {"name": "threshold", "family": "threshold", "feature_columns": MARKS},
        ],
    }
    return {(row["name"], row["parity"]): row for row in run("comparison", request)["policies"]}


def test_the_shipped_cohorts_are_what_their_generator_writes():
    generated = cohorts.cohorts()
    assert {"synthetic_past.csv", "synthetic_present.csv"} <= generated.keys()
    for name, frame in generated.items():
        assert (EXAMPLES / name).read_text() == frame.write_csv()


@pytest.mark.slow
def test_families_run_once_per_level_in_the_order_asked(rows):
    fixed = [(name, None) for name in (*POLICIES, "greedy")]
    assert list(rows) == fixed + [(name, level) for name in FAMILIES for level in LEVELS]


@pytest.mark.slow
@pytest.mark.parametrize("name", POLICIES)
def test_a_row_equals_the_evaluations_on_predicted_and_true_outcomes(run, problem, rows, name):
    truth = {"kind": "log_linear", "outcome_columns": cohorts.RESULTS, "cost": 0.025}
    for side, utility in (("predicted", problem["utility"]), ("true", truth)):
        alone = run("evaluation", {**problem, "utility": utility, "policy": POLICIES[name]})
        row = rows[name, None]
        assert row["parity_gap"] == alone["parity_gap"]
        assert row[side]["expected_utility"] == alone["expected_utility"]
        for measure in ("swap_deviation", "local_deviation"):
            assert row[side][measure] == alone["stability"][measure]


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_tighter_parity_is_met_and_has_a_price(rows, family):
    ordered = [rows[family, level] for level in (None, 0.05, 0.005)]
    assert [row["converged"] for row in ordered] == [True] * 3
    for loose, tight in pairwise(ordered):
        assert tight["predicted"]["expected_utility"] <= loose["predicted"]["expected_utility"]
        assert tight["parity_gap"] <= tight["parity"] + 1e-9
        assert tight["predicted"]["expected_utility"] <= tight["upper_bound"]
    free, tightest = ordered[0]["predicted"], ordered[-1]["predicted"]
    price = tightest["price_of_parity"]
    assert price["expected_utility"] == free["expected_utility"] - tightest["expected_utility"] > 0
    assert price["swap_deviation"] == tightest["swap_deviation"] - free["swap_deviation"]


@pytest.mark.slow
def test_no_other_entry_beats_the_best_set(rows):
    best = rows["set", None]["predicted"]["expected_utility"]
    for name in ("historical", "lottery", "greedy", "threshold"):
        assert rows[name, None]["predicted"]["expected_utility"] <= best + 1e-9


def test_a_looser_level_inherits_a_better_answer_from_a_tighter_one(run, monkeypatch):
    optimize = Optimizer.optimize

    def poor_without_parity(optimizer, *arguments):
        found = optimize(optimizer, *arguments)
        if optimizer.problem.constraints.parity:
            return found
        return replace(found, p=found.p / 2, value=optimizer.problem.utility.expected(found.p / 2))

    request = {**KIND.example, "parity_levels": [None, 0]}
    request["policies"] = [{"name": "linear", "family": "linear"}]
    unhindered, _ = run("comparison", request)["policies"]
    monkeypatch.setattr(Optimizer, "optimize", poor_without_parity)

    loose, tight = run("comparison", request)["policies"]

    assert (loose["predicted"], loose["groups"]) == (tight["predicted"], tight["groups"])
    assert (loose["parity"], loose["converged"], tight["converged"]) == (None, False, True)
    assert loose["upper_bound"] == pytest.approx(unhindered["upper_bound"])
    assert loose["upper_bound"] > tight["upper_bound"]


def test_progress_only_moves_forward(run):
    shares = []
    KIND.run(KIND.request.model_validate(KIND.example), run.context(progress=shares.append))
    assert shares == sorted(shares)
    assert 0.9 < shares[-1] <= 1
    assert len(set(shares)) > 10


def test_true_values_serve_an_additive_utility_too(run):
    request = {
        "data": {"columns": {"guess": [3, 2, 1], "real": [1, 5, 2]}},
        "utility": {"kind": "additive", "value_column": "guess"},
        "true_outcome_columns": ["real"],
        "constraints": {"size": {"max": 1}},
        "policies": [
            {"name": "best", "family": "set"},
            {"name": "all", "policy": {"kind": "linear", "probabilities": 1}},
        ],
    }
    best, everyone = run("comparison", request)["policies"]
    assert (best["true"]["expected_utility"], best["true"]["swap_deviation"]) == (1, 4 + 1)
    assert [violation["constraint"] for violation in everyone["violations"]] == ["size"]


READERS = [
    {"kind": "additive", "value_column": "guess"},
    {"kind": "pairwise", "pairs": [{"members": ["1", "2"], "value": 3}]},
    {"kind": "coverage", "skill_columns": ["guess", "hunch"], "weights": [1, 2]},
    {"kind": "log_linear", "outcome_columns": ["guess", "hunch"], "weights": [1, 2]},
]


def both_selected(utility, true_columns):
    columns = {"guess": [0.1, 0.2], "hunch": [0.3, 0.4], "a": [0.5, 0.5], "b": [1, 0]}
    return {
        "data": {"columns": columns | {"words": ["x", "y"]}},
        "utility": utility,
        "true_outcome_columns": true_columns,
        "policies": [{"name": "all", "policy": {"kind": "linear", "probabilities": 1}}],
    }


@pytest.mark.parametrize(
    ("utility", "columns", "value"),
    list(
        zip(
            READERS,
            [["a"], ["a"], ["a", "b"], ["a", "b"]],
            [1, 4, 2.75, 3 * np.log(2)],
            strict=True,
        )
    ),
)
def test_true_columns_take_the_place_of_the_utilitys_own(run, utility, columns, value):
    (row,) = run("comparison", both_selected(utility, columns))["policies"]
    assert row["true"]["expected_utility"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("utility", "columns", "ending"),
    [
        *((utility, ["words"], "/0") for utility in READERS[:2]),
        *((utility, ["a", second], "/1") for utility in READERS[2:] for second in ("words", "a")),
        ({"kind": "table", "sets": []}, ["a"], ""),
    ],
)
def test_a_fault_in_a_true_column_is_pointed_at(run, utility, columns, ending):
    with pytest.raises(InvalidInput) as raised:
        run("comparison", both_selected(utility, columns))
    assert raised.value.pointer == f"/true_outcome_columns{ending}"


def test_a_utility_with_no_majorant_is_reported_without_a_bound(run, monkeypatch):
    utility, values = random_case("minimal", 40, np.random.default_rng(0), small_sets(40, 2))
    monkeypatch.setattr(comparisons, "build_utility", lambda *_: utility)
    # That utility has its own order of candidates, which the lot must then leave alone.
    monkeypatch.setattr(
        "app.features.selection.shared.population.lot_order", lambda *_: np.arange(40)
    )
    request = {
        "candidates": [f"c{k}" for k in range(40)],
        "utility": {"kind": "table", "sets": []},
        "constraints": {"size": {"max": 2}},
        "policies": [{"name": "best", "family": "set"}],
    }
    (row,) = run("comparison", request)["policies"]
    assert row["predicted"]["expected_utility"] == pytest.approx(values.max())
    assert (row["upper_bound"], row["optimality_gap"], row["converged"]) == (None, None, True)


def test_an_impossible_level_names_the_policy_and_the_level(run):
    request = {**KIND.example, "constraints": {"size": {"min": 3, "max": 3}}}
    with pytest.raises(Infeasible, match='"best set", with a gap of at most 0 points:') as raised:
        run("comparison", request)
    assert raised.value.members["conflict"] == ["parity", "size"]


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"constraints": {"parity": 0.1}}, "/constraints/parity"),
        ({"constraints": None}, "/policies/1/baseline"),
        ({"group_columns": []}, "/parity_levels/1"),
        ({"parity_levels": [0.1, 0.1]}, "/parity_levels/1"),
        ({"true_outcome_columns": ["math"]}, "/true_outcome_columns"),
        ({"policies": [{"name": "x", "family": "set"}] * 2}, "/policies/1"),
    ],
)
def test_a_fault_in_the_request_is_pointed_at(run, change, pointer):
    with pytest.raises(InvalidInput) as raised:
        run("comparison", {**KIND.example, **change})
    assert raised.value.pointer == pointer
