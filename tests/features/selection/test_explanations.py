import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.features.selection.explanation import KIND
from app.features.selection.shared.examples import FOUR_PEOPLE
from tests.core.selection import brute_force as brute

PEOPLE = {
    "id": ["a", "b", "c", "d", "e"],
    "x": [9, 8, 7, 2, 1],
    "y": [5, 9, 6, 3, 1],
    "fee": [1, 1, 5, 1, 1],
    "sex": ["M", "M", "M", "F", "F"],
}
REQUEST = {
    "data": {"columns": PEOPLE},
    "id_column": "id",
    "group_columns": ["sex"],
    "utility": {"kind": "log_linear", "outcome_columns": ["x", "y"], "cost": 0.1},
}
SETS = brute.all_sets(5)
BY_OUTCOME = np.log1p(SETS @ np.array([PEOPLE["x"], PEOPLE["y"]]).T).T
TABLE = BY_OUTCOME.sum(axis=0) - 0.1 * SETS.sum(axis=1)


def chosen(*members):
    return {"policy": {"kind": "set", "members": list(members)}}


def obstacles(change):
    return [obstacle["constraint"] for obstacle in change["forbidden_by"]]


def people(swap):
    return swap["remove"], swap["add"]


def test_the_table_lists_the_person_and_everyone_named_under_any_utility(run):
    request = {**FOUR_PEOPLE, **chosen("A", "C")}
    rows = run("explanation", {**request, "candidate": "B"})[KIND.table]
    merits = {row["id"]: row for row in run("evaluation", request)["candidates"]}
    interactions = [(row["id"], row["interaction"]) for row in rows]
    assert interactions == [("B", None), ("D", 0.5), ("C", -1.5), ("A", -0.5)]
    for row in rows:
        assert row["contribution"] == merits[row["id"]]["contribution"]
        assert row["emc"] == merits[row["id"]]["emc"]


def test_the_slides_bob(run):
    result = run("explanation", {**FOUR_PEOPLE, **chosen("A", "C"), "candidate": "B"})

    assert (result["emc"], result["rank"], result["tied_with"]) == (-0.5, 3, 1)
    assert [partner["id"] for partner in result["substitutes"]] == ["C", "A"]
    assert (people(result["best_swap"]), result["best_swap"]["gain"]) == (("C", "B"), 0.5)
    assert result["best_allowed_swap"] == result["best_swap"]
    assert (result["adding"]["gain"], result["dropping"]) == (-0.5, None)
    assert '"B" in place of "C", would gain 0.5' in result["summary"]


def test_complements_under_the_egalitarian_policy(run):
    request = {**FOUR_PEOPLE, "policy": {"kind": "egalitarian"}, "candidate": "A"}

    result = run("explanation", request)

    assert (result["shapley"], result["rank"]) == (pytest.approx(1 / 12), 1)
    assert result["complements"][0]["id"] == "B"
    assert result["best_swap"] is result["adding"] is result["probability"] is None


def test_every_figure_equals_its_definition(run):
    p = np.array([0.9, 0.2, 0.5, 1.0, 0.0])
    chances = brute.set_probabilities(p)
    policy = {"kind": "linear", "probabilities": p.tolist()}
    gains = brute.swap_gains(TABLE, chances)

    result = run("explanation", {**REQUEST, "policy": policy, "candidate": "c", "shapley": True})

    assert result["group"] == {"sex": "M"}
    assert result["shapley"] == pytest.approx(brute.shapley(TABLE)[2])
    assert [part["emc"] for part in result["by_outcome"]] == pytest.approx(
        [brute.emc(table, chances)[2] for table in BY_OUTCOME]
    )
    parts = sum(part["contribution"] for part in result["by_outcome"])
    assert result["contribution"] == pytest.approx(parts - result["cost"])
    assert result["complements"] == []
    assert [partner["interaction"] for partner in result["substitutes"]] == pytest.approx(
        np.sort(brute.interactions(TABLE, chances)[2])[:4]
    )
    assert people(result["best_swap"]) == ("d", "c")
    assert result["best_swap"]["gain"] == pytest.approx(gains[3, 2])
    assert result["dropping"]["gain"] == pytest.approx(
        brute.forced(TABLE, chances, drop=[2]) - chances @ TABLE
    )


@pytest.mark.parametrize(
    ("constraints", "name", "allowed"),
    [
        ({"parity": 0.2}, "parity", ("a", "c")),
        ({"quotas": [{"column": "sex", "value": "F", "min": 1}]}, "quotas/0", ("a", "c")),
        ({"include": ["d"]}, "include", ("a", "c")),
        ({"exclude": ["c"]}, "exclude", None),
        ({"budget": {"column": "fee", "max": 4}}, "budget", None),
    ],
)
def test_the_constraint_that_forbids_the_best_swap_is_named(run, constraints, name, allowed):
    request = {**REQUEST, **chosen("a", "b", "d"), "candidate": "c", "constraints": constraints}

    result = run("explanation", request)

    assert (people(result["best_swap"]), obstacles(result["best_swap"])) == (("d", "c"), [name])
    assert (result["best_allowed_swap"] and people(result["best_allowed_swap"])) == allowed
    assert f"forbidden: {result['best_swap']['forbidden_by'][0]['message']}" in result["summary"]


def test_a_lottery_exchanges_probabilities_within_its_constraints(run):
    policy = {"kind": "linear", "probabilities": [0.5, 0.5, 0.2, 0.6, 0.3]}
    request = {**REQUEST, "policy": policy, "candidate": "c"}

    # The fees total 2.9. Taking d's 0.6 makes that 4.5, and e's 0.3 makes it 3.3.
    result = run(
        "explanation", request | {"constraints": {"budget": {"column": "fee", "max": 3.5}}}
    )

    assert (people(result["best_swap"]), obstacles(result["best_swap"])) == (("d", "c"), ["budget"])
    assert people(result["best_allowed_swap"]) == ("e", "c")


def test_a_policy_that_already_breaks_its_constraints_warns(run):
    request = {**REQUEST, **chosen("a", "b"), "candidate": "c"}

    result = run("explanation", request | {"constraints": {"size": {"max": 1}}})

    assert [warning["code"] for warning in result["warnings"]] == ["constraints_broken"]


def test_an_infinite_interaction_is_never_given_a_number(run):
    utility = REQUEST["utility"] | {"offset": 0}

    result = run(
        "explanation", {**REQUEST, **chosen("a", "b"), "utility": utility, "candidate": "a"}
    )

    assert [partner["id"] for partner in result["substitutes"]] == ["c", "d", "e"]
    assert [warning["code"] for warning in result["warnings"]] == ["infinite_interaction"]


def test_a_stranger_is_refused(run):
    with pytest.raises(InvalidInput, match='"z" is not one of the candidates'):
        run("explanation", {**REQUEST, **chosen(), "candidate": "z"})


class TestOptimizedPolicy:
    @staticmethod
    def optimize(run, **changes):
        constraints = {"parity": 0.2, "size": {"max": 3}}
        result = run("optimization", {**REQUEST, "constraints": constraints, **changes})
        return result, {"policy": {"kind": "optimized", "job_id": run.job_id}}

    @staticmethod
    def rows(*order, **changes):
        columns = {name: [values[i] for i in order] for name, values in (PEOPLE | changes).items()}
        return {"data": {"columns": columns}}

    def test_brings_its_jobs_constraints_and_groups(self, run):
        _, policy = self.optimize(run)
        request = {**REQUEST, **policy, "candidate": "c", "group_columns": []}

        inherited = run("explanation", request)
        unconstrained = run("explanation", request | {"constraints": {}})

        assert obstacles(inherited["best_swap"]) == ["parity"]
        assert "size" in obstacles(inherited["adding"])
        assert obstacles(unconstrained["best_swap"]) == []

    @pytest.mark.parametrize("family", ["set", "linear", "softmax"])
    def test_follows_ids_in_any_order(self, run, family):
        found, policy = self.optimize(run, family=family)

        result = run("evaluation", {**REQUEST, **self.rows(4, 2, 0, 3, 1), **policy})

        assert result["expected_utility"] == pytest.approx(found["expected_utility"], abs=1e-12)

    @pytest.mark.parametrize(
        ("order", "ids", "words"),
        [([0, 1, 2, 3], "abcde", 'also had "e"'), ([0, 1, 2, 3, 4], "abcdz", 'not have "z"')],
    )
    def test_refuses_other_people(self, run, order, ids, words):
        _, policy = self.optimize(run)

        with pytest.raises(InvalidInput, match=words):
            run("evaluation", {**REQUEST, **self.rows(*order, id=ids), **policy})

    def test_row_numbers_name_the_same_people_only_in_the_same_rows(self, run):
        found, policy = self.optimize(run, id_column=None)
        request = {**REQUEST, **policy, "id_column": None}

        wider = run("evaluation", request | self.rows(*range(5), later=[1, 2, 3, 4, 5]))

        assert wider["expected_utility"] == found["expected_utility"]
        with pytest.raises(InvalidInput, match="row numbers stand for ids"):
            run("evaluation", request | self.rows(4, 3, 2, 1, 0))

    def test_a_threshold_policy_applies_to_new_people_with_a_warning(self, run):
        found, policy = self.optimize(run, family="threshold", feature_columns=["x", "y"])

        result = run("evaluation", {**REQUEST, **self.rows(3, 0, id="vwxyz"), **policy})

        assert [c["probability"] for c in result["candidates"]] == pytest.approx(
            [found["candidates"][i]["probability"] for i in (3, 0)]
        )
        assert [warning["code"] for warning in result["warnings"]] == ["other_population"]
