"""Limits, relaxations, targets and sums as jobs."""

import copy

import numpy as np
import pytest

from app.core.errors import Infeasible, InvalidInput
from app.features.selection.shared.schemas.constraints import Constraints
from tests.features.selection.rounds import after

PROJECTS = {
    "data": {
        "columns": {
            "votes": [10, 9, 8, 3],
            "cost": [5, 5, 5, 5],
            "theme": ["parks", "parks", "Parks", "schools"],
            "gaps": [1, None, "x", 2],
        }
    },
    "utility": {"kind": "additive", "value_column": "votes"},
}
PARKS = {"sum": "cost", "where": {"theme": ["parks"]}, "max": 10}
BUDGET = {"budget": {"column": "cost", "max": 15}}
REGIONS = {
    "data": {"columns": {"region": ["north", "south"] * 4, "score": [3, 1, 4, 1, 5, 9, 2, 6]}},
    "utility": {"kind": "additive", "value_column": "score"},
    "constraints": {
        "size": {"min": 5, "max": 5},
        "quotas": [{"column": "region", "value": side, "min": 3} for side in ("north", "south")],
    },
}


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize("family", ["set", "linear", "softmax", "threshold"])
def test_a_budget_with_a_cap_per_theme(run, family):
    request = PROJECTS | {"family": family, "constraints": BUDGET | {"limits": [PARKS]}}
    result = run(
        "optimization",
        request | {"feature_columns": ["votes"]} if family == "threshold" else request,
    )
    p = [row["probability"] for row in result["candidates"]]
    assert sum(p[:3]) <= 2 + 1e-8
    assert result["upper_bound"] == pytest.approx(22)
    if family != "threshold":
        assert (result["selected"], result["expected_utility"]) == (
            ["1", "2", "4"],
            pytest.approx(22),
        )


@pytest.mark.slow
def test_one_limit_for_each_club_equals_a_thousand_quotas_or_limits(run):
    score = np.random.default_rng(0).permutation(3000)
    request = {
        "data": {"columns": {"club": [f"c{i // 3}" for i in range(3000)], "score": score.tolist()}},
        "utility": {"kind": "additive", "value_column": "score"},
        "stability": False,
    }
    best = np.sort(score.reshape(-1, 3).max(axis=1))[-400:].sum()
    for rules in (
        {"limits": [{"each": "club", "max": 1}]},
        {"limits": [{"where": {"club": [f"C{k}"]}, "max": 1} for k in range(1000)]},
        {"quotas": [{"column": "club", "value": f"c{k}", "max": 1} for k in range(1000)]},
    ):
        result = run("optimization", request | {"constraints": rules | {"size": {"max": 400}}})
        assert (result["expected_utility"], result["upper_bound"]) == (best, best)


def test_a_draw_keeps_the_limits_of_its_optimization_and_names_those_it_is_judged_by(run):
    data = {"columns": {"club": list("aaabbbccc"), "v": [1] * 9}}
    request = {"data": data, "utility": {"kind": "additive", "value_column": "v"}}
    run(
        "optimization",
        request | {"family": "linear", "constraints": {"limits": [{"each": "club", "max": 2}]}},
    )
    policy = {"kind": "optimized", "job_id": run.job_id}
    for seed in range(5):
        judged = {"seed": seed, "constraints": {"limits": [{"each": "club", "max": 1}]}}
        result = run("draw", {"data": data, "policy": policy} | judged)
        assert sorted((int(id_) - 1) // 3 for id_ in result["selected"]) == [0, 0, 1, 1, 2, 2]
    assert [v["message"] for v in result["violations"]] == [
        'the number selected must be at most 1 for each "club", but it is 2 for "a", 2 for "b", '
        '2 for "c"'
    ]


@pytest.mark.parametrize(
    ("limit", "field", "words"),
    [
        ({"sum": "gaps", "max": 1}, "sum", 'Column "gaps", row 2: the value is missing'),
        ({"sum": "gaps", "where": {"votes": [8]}, "max": 1}, "sum", 'row 3: "x" is not a number'),
        ({"each": "gaps", "max": 1}, "each", 'Column "gaps", row 2'),
        ({"each": "them", "max": 1}, "each", '"them"'),
        ({"where": {"theme": ["zoo"]}, "min": 1}, "where", 'No row has "zoo"'),
        ({"where": {"theme": ["zoo"]}, "max": 0}, "where", "Correct the limit"),
        ({"where": {"theme": ["zoo", "schools"]}, "max": 0}, "where", 'No row has "zoo" in'),
        ({"where": {"theme": ["parks"], "votes": [3]}, "min": 1}, "where", "No row meets"),
    ],
)
def test_bad_input_names_the_limit_column_and_row(run, limit, field, words):
    with pytest.raises(InvalidInput, match=f"In limit 2: .*{words}") as caught:
        run("optimization", PROJECTS | {"constraints": {"limits": [PARKS, limit]}})
    assert caught.value.pointer == f"/constraints/limits/1/{field}"


@pytest.mark.parametrize(
    ("limit", "code", "selected"),
    [
        ({"where": {"theme": ["parks"], "votes": [3]}, "max": 0}, "absent_value", "1234"),
        ({"sum": "gaps", "where": {"gaps": [1, 2]}, "max": 1}, "missing_value", "123"),
        ({"each": "votes", "where": {"theme": ["parks"]}, "min": 1}, "absent_value", "1234"),
    ],
)
def test_a_limit_that_may_not_mean_what_was_intended_warns(run, limit, code, selected):
    result = run("optimization", PROJECTS | {"constraints": {"limits": [limit]}})
    assert (codes(result), "".join(result["selected"])) == ([code], selected)


def themes(**bounds):
    quotas = [{"column": "theme", "value": value} | ends for value, ends in bounds.items()]
    return {"constraints": {"quotas": quotas}}


@pytest.mark.parametrize("others", [{}, {"parks": {"min": 1}, "schools": {"min": 1, "max": 1}}])
def test_a_maximum_on_a_mistyped_value_is_refused(run, others):
    with pytest.raises(InvalidInput, match=r'No row has "praks".*Correct the quota') as caught:
        run("optimization", PROJECTS | themes(praks={"max": 1}, **others))
    assert caught.value.pointer == "/constraints/quotas/0/value"


def test_a_mistyped_value_in_a_quota_table_is_refused_with_its_row(run):
    table = {"feature": ["theme"] * 2, "value": ["schools", "praks"], "min": [0, 0], "max": [1, 1]}
    with pytest.raises(InvalidInput, match=r'row 2 of .*No row has "praks"'):
        run("optimization", PROJECTS | {"constraints": {"quota_table": {"columns": table}}})


def test_a_value_that_nobody_has_is_taken_where_it_cannot_be_mistyped(run):
    one = {"max": 1}
    complete = run("optimization", PROJECTS | themes(parks=one, schools=one, zoo=one))
    assert (complete["selected"], codes(complete)) == (["1", "4"], [])
    only_parks = {"data": PROJECTS["data"] | {"where": {"theme": ["parks"]}}}
    assert run("optimization", PROJECTS | only_parks | themes(schools=one))["selected"] == [*"123"]
    span = {"constraints": {"quotas": [{"column": "votes", "value": "60+", "max": 0}]}}
    assert run("optimization", PROJECTS | span)["selected"] == [*"1234"]


def test_a_later_round_keeps_a_quota_whose_value_its_rows_lack(run):
    columns = PROJECTS["data"]["columns"] | {"id": [*"abcd"]}
    people = PROJECTS | {"data": {"columns": columns}, "id_column": "id"}
    run("optimization", people | themes(parks={"max": 1}))
    later = people | after(run.job_id) | {"declined": ["a"], "constraints": {"size": {"max": 3}}}
    later["data"] = {"columns": columns | {"theme": [*"PPPS"]}}
    assert run("waiting_list", later)["selected"] == ["b", "d"]


def test_a_formula_is_drawn_for_other_people_of_whom_none_counts_toward_its_quota(run):
    formula = {"family": "threshold", "feature_columns": ["votes"]}
    run("optimization", PROJECTS | formula | themes(schools={"max": 0.5}))
    others = {"data": {"columns": {"votes": [9, 2], "theme": ["parks"] * 2}}}
    assert "absent_value" in codes(run("draw", others | after(run.job_id)))


def relaxed(run, kind, request):
    """The relaxation of an infeasible request, after checking that it succeeds once applied."""
    with pytest.raises(Infeasible) as caught:
        run(kind, request)
    request, changes = copy.deepcopy(request), caught.value.members["relaxation"]
    for change in changes:
        *path, last = [*change["constraint"].split("/"), change["bound"]]
        place = request["constraints"]
        for step in path if path != ["parity"] else []:
            place = place[int(step) if step.isdigit() else step]
        key = "parity" if path == ["parity"] else last
        assert place[key] == change["from"]
        place[key] = change["to"]
    run(kind, request)
    amended = caught.value.members["amendment"]["constraints"]
    assert Constraints(**amended) == Constraints(**request["constraints"])
    return changes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "more"),
    [
        ("optimization", {}),
        ("optimization", {"family": "softmax"}),
        ("optimization", {"family": "threshold", "feature_columns": ["score"]}),
        ("comparison", {"policies": [{"name": f, "family": f} for f in ("linear", "set")]}),
        ("waiting_list", {"policy": {"kind": "set", "members": [1, 2]}}),
        ("lottery", {"utility": None}),
    ],
)
def test_three_and_three_in_five_places_needs_one_bound_changed_by_one(run, kind, more):
    request = {name: value for name, value in (REGIONS | more).items() if value is not None}
    changes = relaxed(run, kind, request)
    if "feature_columns" not in more:
        assert [abs(change["to"] - change["from"]) for change in changes] == [1]


def test_parity_a_budget_and_a_limit_for_each_value_can_each_give_way(run):
    def change(**constraints):
        request = PROJECTS | {"group_columns": ["theme"], "constraints": constraints}
        (found,) = relaxed(run, "optimization", request)
        return tuple(found[key] for key in ("constraint", "bound", "from", "to"))

    assert change(parity=0.1, include=[1], exclude=[4]) == ("parity", "max", 0.1, 0.334)
    assert change(budget={"column": "cost", "max": 9.5}, size={"min": 2}) == (
        "budget",
        "max",
        9.5,
        10,
    )
    assert change(limits=[{"each": "theme", "min": 3}]) == ("limits/0", "min", 3, 1)


def test_one_more_place_is_offered_before_a_lower_minimum_for_every_region(run):
    constraints = {"size": {"max": 5}, "limits": [{"each": "region", "min": 3}]}
    changes = relaxed(run, "optimization", REGIONS | {"constraints": constraints})
    assert changes == [
        {"constraint": "size", "subject": "the number selected", "bound": "max", "from": 5, "to": 6}
    ]


def test_no_bound_can_mend_including_and_excluding_one_person(run):
    with pytest.raises(Infeasible) as caught:
        run("optimization", PROJECTS | {"constraints": {"include": [1], "exclude": [1]}})
    assert caught.value.members["relaxation"] is None


def target(value, count, weight=1):
    return {"column": "theme", "value": value, "count": count, "weight": weight}


def balanced(*targets):
    parts = [PROJECTS["utility"], {"kind": "targets", "targets": list(targets)}]
    return {"kind": "sum", "parts": [{"weight": 1, "utility": part} for part in parts]}


def test_three_people_for_a_target_of_two(run):
    utility = {"kind": "targets", "targets": [target("parks", 2)]}
    policy = {"kind": "linear", "probabilities": 0.5}
    result = run("evaluation", PROJECTS | {"utility": utility, "policy": policy, "shapley": True})
    for row in result["candidates"][:3]:
        assert (row["contribution"], row["emc"], row["shapley"]) == pytest.approx(
            (3 / 4, 3 / 8, 2 / 3)
        )


def test_merit_plus_a_balanced_cohort_is_optimized_and_judged_on_true_outcomes(run):
    request = PROJECTS | {
        "utility": balanced(target("schools", 1, 7)),
        "constraints": {"size": {"max": 2}},
    }
    result = run("optimization", request)
    assert (result["selected"], result["upper_bound"]) == (["1", "4"], 10 + 3 + 7)
    more = {"policies": [{"name": "best", "family": "set"}], "true_outcome_columns": ["cost"]}
    assert run("comparison", request | more)["policies"][0]["true"]["expected_utility"] == 5 + 5 + 7


def test_a_fault_in_a_part_points_into_it(run):
    with pytest.raises(InvalidInput, match="row 2") as caught:
        run("optimization", PROJECTS | {"utility": balanced(target(1, 1) | {"column": "gaps"})})
    assert caught.value.pointer == "/utility/parts/1/utility/targets/0/column"
    with pytest.raises(InvalidInput, match="Correct the target") as caught:
        run("optimization", PROJECTS | {"utility": balanced(target("zoo", 1))})
    assert caught.value.pointer == "/utility/parts/1/utility/targets/0/value"
