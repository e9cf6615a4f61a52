import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app.core.errors import InvalidInput
from app.core.selection import stability
from app.features.selection.shared.examples import FOUR_PEOPLE
from tests.core.selection import brute_force as brute

APART = [
    {"members": list(members), "probability": 1 / 12}
    for size in range(4)
    for members in itertools.combinations("ABCD", size)
    if not {"A", "D"} <= set(members)
]


def column(result, field):
    return [candidate[field] for candidate in result["candidates"]]


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize(
    ("policy", "utility", "emc", "swap", "local"),
    [
        ({"kind": "egalitarian"}, None, [1 / 12, 0, 0, -1 / 12], 0, 1 / 12),
        ({"kind": "linear", "probabilities": 0.5}, 1 / 8, [1 / 16, 0, 0, -1 / 16], 0, 1 / 16),
        ({"kind": "distribution", "sets": APART}, 1 / 6, [1 / 12, 0, 0, -1 / 12], 5 / 72, 1 / 12),
        ({"kind": "set", "members": ["C", "D"]}, 1 / 2, [-1 / 2, -1 / 2, 0, 0], 0, 0),
        ({"kind": "set", "members": ["A", "C"]}, 1 / 2, [0, -1 / 2, 0, -1 / 2], 1 / 2, 0),
        ({"kind": "set", "members": ["A", "B"]}, 1, [0, 0, -1, -1], 0, 0),
    ],
)
def test_the_slides_four_people(run, policy, utility, emc, swap, local):
    result = run("evaluation", {**FOUR_PEOPLE, "policy": policy})
    found = result["stability"]

    assert result["method"] == "exact"
    assert result["expected_utility"] == pytest.approx(utility)
    assert column(result, "emc") == pytest.approx(emc)
    assert (found["swap_deviation"], found["local_deviation"]) == pytest.approx((swap, local))
    assert (found["swap_stable"], found["locally_stable"]) == (swap == 0, local == 0)


def test_the_worst_swap_is_named(run):
    result = run("evaluation", {**FOUR_PEOPLE, "policy": {"kind": "set", "members": ["A", "C"]}})

    assert result["stability"]["worst_swaps"] == [
        {"remove": "C", "add": "B", "gain": 0.5, "probability_gap": 1}
    ]


def test_hsb2_reference_values(run, shared_data):
    result = run(
        "evaluation",
        {
            "data": run.upload(shared_data("hsb2.csv")),
            "id_column": "id",
            "utility": {
                "kind": "log_linear",
                "outcome_columns": ["math", "science", "socst"],
                "cost": 0.05,
            },
            "policy": {"kind": "linear", "probabilities": 0.25},
        },
    )
    lowest, *_, highest = sorted(result["candidates"], key=lambda candidate: candidate["emc"])

    assert result["expected_utility"] == pytest.approx(21.0844509, abs=1e-7)
    assert (highest["id"], highest["emc"]) == ("143", pytest.approx(0.0241133, abs=1e-7))
    assert (lowest["id"], lowest["emc"]) == ("45", pytest.approx(-0.0096456, abs=1e-7))
    assert result["stability"]["local_deviation"] == pytest.approx(1.6911749, abs=1e-7)


IDS = ["007", "b", "NA", "4", "e"]
SETS = brute.all_sets(5)
X, Y, P = np.random.default_rng(0).random((3, 5))
PEOPLE = {
    "data": {
        "columns": {
            "id": IDS,
            "x": X.tolist(),
            "y": Y.tolist(),
            "p": P.tolist(),
            "hired": ["Yes", " no", "TRUE", 0, 1.0],
            "sex": ["F", "M", "F", "M", "M"],
        }
    },
    "id_column": "id",
}
COSTS = 0.2 * SETS.sum(axis=1)
RANDOM_TABLE = np.random.default_rng(1).normal(size=32)


def members(index):
    return [id_ for id_, inside in zip(IDS, SETS[index], strict=True) if inside]


def certainly(index):
    return np.eye(32)[index]


GAMBLE = [{"probability": 0.25, "value": 8}, {"probability": 0.75, "value": -4}]
UTILITIES = {
    "dense": ({"kind": "table", "values": RANDOM_TABLE.tolist()}, RANDOM_TABLE),
    "listed": (
        {
            "kind": "table",
            "default": 0.5,
            "sets": [{"members": [], "value": 2}, {"members": [4, "007"], "outcomes": GAMBLE}],
        },
        0.5 + 1.5 * certainly(0) - 1.5 * certainly(0b01001),
    ),
    "additive": ({"kind": "additive", "value_column": "x", "cost": 0.2}, SETS @ X - COSTS),
    "pairwise": (
        {
            "kind": "pairwise",
            "value_column": "x",
            "pairs": [{"members": ["e", "b"], "value": 2}, {"members": ["b", "NA"], "value": -1}],
            "cost": 0.2,
        },
        SETS @ X + SETS[:, 1] * (2 * SETS[:, 4] - SETS[:, 2]) - COSTS,
    ),
    "log_linear": (
        {
            "kind": "log_linear",
            "outcome_columns": ["x", "y"],
            "weights": [2, 0.5],
            "offset": 0.1,
            "cost": 0.2,
        },
        2 * np.log(0.1 + SETS @ X) + 0.5 * np.log(0.1 + SETS @ Y) - COSTS,
    ),
    "coverage": (
        {"kind": "coverage", "skill_columns": ["x", "y"], "weights": [2, 0.5], "cost": 0.2},
        2.5 - 2 * (1 - SETS * X).prod(axis=1) - 0.5 * (1 - SETS * Y).prod(axis=1) - COSTS,
    ),
}
POLICIES = {
    "set": ({"kind": "set", "column": "hired"}, certainly(0b10101)),
    "ranking": (
        {"kind": "ranking", "column": "y", "size": 2},
        brute.set_probabilities(1.0 * (np.sort(Y)[-2] <= Y)),
    ),
    "linear": ({"kind": "linear", "column": "p"}, brute.set_probabilities(P)),
    "softmax": (
        {"kind": "softmax", "theta": [-900, 0, 1, -2, 900], "beta": 2},
        brute.set_probabilities(expit(2.0 * np.array([-900, 0, 1, -2, 900]))),
    ),
    "threshold": (
        {"kind": "threshold", "coefficients": {"x": 3, "Y": -2}, "intercept": 0.5},
        brute.set_probabilities(expit(3 * X - 2 * Y + 0.5)),
    ),
    "distribution": (
        {
            "kind": "distribution",
            "sets": [
                {"members": members(index), "probability": chance}
                for index, chance in [(0, 0.1), (7, 0.6), (30, 0.3), (1, 0)]
            ],
        },
        0.1 * certainly(0) + 0.6 * certainly(7) + 0.3 * certainly(30),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("utility", UTILITIES)
def test_every_utility_under_every_policy(run, utility, policy):
    (utility, table), (policy, chances) = UTILITIES[utility], POLICIES[policy]
    request = {**PEOPLE, "utility": utility, "policy": policy, "group_columns": ["sex"]}
    p = chances @ SETS
    rates = [p[[0, 2]].mean(), p[[1, 3, 4]].mean()]

    result = run("evaluation", request | {"shapley": True})

    assert column(result, "id") == IDS
    for found, expected in [
        (result["expected_utility"], chances @ table),
        (result["expected_size"], p.sum()),
        (column(result, "probability"), p),
        (column(result, "emc"), brute.emc(table, chances)),
        (column(result, "contribution"), brute.contributions(table, chances)),
        (column(result, "shapley"), brute.shapley(table)),
        (result["stability"]["swap_deviation"], brute.swap_deviation(table, chances)),
        ([group["selection_rate"] for group in result["groups"]], rates),
        (result["parity_gap"], np.ptp(rates)),
    ]:
        assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("utility", UTILITIES)
def test_every_utility_under_the_egalitarian_policy(run, utility):
    utility, table = UTILITIES[utility]
    request = {**PEOPLE, "utility": utility, "policy": {"kind": "egalitarian"}}

    result = run("evaluation", request | {"group_columns": ["sex"]})

    assert_allclose(column(result, "emc"), brute.shapley(table), rtol=0, atol=1e-10)
    assert column(result, "probability") == [None] * 5
    assert result["expected_size"] is result["parity_gap"] is None


def test_a_listed_table_among_1100_candidates(run):
    utility = {"kind": "table", "sets": [{"members": [1], "value": 1100}], "default": 0}
    request = {"candidates": list(range(1, 1101)), "utility": utility}

    result = run("evaluation", request | {"policy": {"kind": "egalitarian"}})

    assert column(result, "emc") == pytest.approx([1] + [-1 / 1099] * 1099)


def test_five_identical_candidates_and_room_for_three(run):
    result = run(
        "evaluation",
        {
            "data": {"columns": {"x": [2] * 5}},
            "utility": {"kind": "log_linear", "outcome_columns": ["x"]},
            "policy": {"kind": "ranking", "column": "x", "size": 3},
        },
    )

    assert sorted(column(result, "probability")) == [0, 0, 1, 1, 1]
    assert result["tied"] == ["1", "2", "3", "4", "5"]
    assert codes(result) == ["tie"]
    assert result["stability"]["swap_stable"]


def test_ids_are_the_original_row_numbers_after_where(run):
    data = PEOPLE["data"] | {"where": {"sex": ["M"]}}
    request = {"data": data, "utility": UTILITIES["additive"][0], "group_columns": ["sex"]}

    result = run("evaluation", request | {"policy": {"kind": "set", "members": [4]}})

    assert column(result, "id") == ["2", "4", "5"]
    assert result["expected_utility"] == pytest.approx(X[3] - 0.2)
    assert codes(result) == ["one_group"]


def test_offset_zero_is_the_slides_utility(run):
    utility = {"kind": "log_linear", "outcome_columns": ["x"], "offset": 0}

    result = run("evaluation", {**PEOPLE, "utility": utility, "policy": POLICIES["set"][0]})

    assert result["expected_utility"] == pytest.approx(math.log(X[[0, 2, 4]].sum()))


def test_a_sampled_deviation_says_so(run, monkeypatch):
    x, p = np.random.default_rng(2).random((2, 6000))
    request = {
        "data": {"columns": {"x": x.tolist()}},
        "utility": {"kind": "additive", "value_column": "x"},
        "policy": {"kind": "linear", "probabilities": p.tolist()},
    }
    exact = run("evaluation", request)
    monkeypatch.setattr(stability, "EXACT_PAIRS", 0)
    monkeypatch.setattr(stability, "ALWAYS_EXACT_PAIRS", 0)

    sampled = run("evaluation", request)

    miss = sampled["stability"]["swap_deviation"] - exact["stability"]["swap_deviation"]
    assert (exact["method"], sampled["method"]) == ("exact", "sampled")
    assert 0 < abs(miss) < 4 * sampled["stability"]["swap_deviation_error"]
    assert "swap_deviation_sampled" in codes(sampled)


def test_rounded_probabilities_are_rescaled_with_a_warning(run):
    sets = [{"members": [id_], "probability": 0.333} for id_ in "ABC"]

    result = run("evaluation", {**FOUR_PEOPLE, "policy": {"kind": "distribution", "sets": sets}})

    assert result["expected_size"] == pytest.approx(1)
    assert codes(result) == ["probabilities_rescaled"]


def table(*sets):
    return {"utility": {"kind": "table", "sets": [{"members": s, "value": 1} for s in sets]}}


def pairs(*listed):
    return {"utility": {"kind": "pairwise", "pairs": [{"members": s, "value": 1} for s in listed]}}


def outcomes(*values, **options):
    utility = {"kind": "log_linear", "outcome_columns": ["x"], **options}
    return {"data": {"columns": {"id": IDS[: len(values)], "x": list(values)}}, "utility": utility}


def second_part(request):
    parts = [{"kind": "additive", "value_column": "x"}, request["utility"]]
    return request | {"utility": {"kind": "sum", "parts": [{"utility": part} for part in parts]}}


def policy(kind, **fields):
    return {"policy": {"kind": kind, **fields}}


BARE = {"data": None, "id_column": None}
HALF = [{"members": ["b"], "probability": 0.5}]


@pytest.mark.parametrize(
    ("change", "pointer", "words"),
    [
        (BARE | {"candidates": [7, "a", "7"]}, "/candidates/2", '"7" is listed twice'),
        ({"id_column": "sex"}, "/id_column", 'row 3: "F" is already the id of row 1'),
        (BARE | {"candidates": ["a"]}, "/utility/value_column", "as `data`"),
        (table(["b"], ["b", "zed"]), "/utility/sets/1/members/1", '"zed" is not one of'),
        (table(["b", "e"], ["e", "b"]), "/utility/sets/1/members", '{"e", "b"} is listed twice'),
        (table(["b", "b"]), "/utility/sets/0/members/1", "listed twice"),
        (pairs(["b", "e"], ["e", "b"]), "/utility/pairs/1/members", "listed twice"),
        (pairs(["b", "b"]), "/utility/pairs/0/members/1", "listed twice"),
        ({"utility": {"kind": "table", "values": [1, 2]}}, "/utility/values", "need 32 values"),
        (outcomes(1, -2), "/utility/outcome_columns/0", '"x", row 2: "-2" is negative'),
        (outcomes(1, 2, None), "/utility/outcome_columns/0", '"x", row 3: the value is missing'),
        (outcomes(1, weights=[1, 2]), "/utility/weights", "2 weights for 1"),
        (outcomes(1, 2, offset=0), "/utility/offset", "the worth is −∞"),
        (second_part(outcomes(1, 2, offset=0)), "/utility/parts/1/utility/offset", "is −∞"),
        (outcomes(1, outcome_columns=["x", "X"]), "/utility/outcome_columns/1", "listed twice"),
        (
            outcomes(1, 1.5) | {"utility": {"kind": "coverage", "skill_columns": ["x"]}},
            "/utility/skill_columns/0",
            'row 2: "1.5" is not between 0 and 1',
        ),
        (policy("set", members=["7"]), "/policy/members/0", '"7" is not one of'),
        (policy("set", column="p"), "/policy/column", "`policy=linear`"),
        (policy("ranking", column="x", size=6), "/policy/size", "only 5 candidates"),
        (policy("linear", probabilities=[0.5]), "/policy/probabilities", "5 candidates"),
        (policy("softmax", theta=[]), "/policy/theta", "5 candidates"),
        (policy("threshold", coefficients={"z": 1}), "/policy/coefficients", 'no column "z"'),
        (policy("distribution", sets=HALF), "/policy/sets", "sum to 0.5"),
        (policy("distribution", sets=HALF * 2), "/policy/sets/1/members", "listed twice"),
    ],
)
def test_bad_input_is_named(run, change, pointer, words):
    request = {**PEOPLE, "utility": UTILITIES["additive"][0], **policy("linear", probabilities=0.5)}

    with pytest.raises(InvalidInput) as caught:
        run("evaluation", request | change)

    assert words in caught.value.detail
    assert caught.value.pointer == pointer


@pytest.mark.parametrize(
    "change",
    [
        {"candidates": None},
        {"candidates": []},
        {"group_columns": ["sex"]},
        {"utility": {"kind": "table"}},
        {"utility": {"kind": "table", "values": [1e308] * 16}},
        {"utility": {"kind": "table", "sets": [{"members": []}]}},
        {"utility": {"kind": "log_linear", "outcome_columns": ["x"], "weights": [-1]}},
        policy("set"),
        policy("linear", probabilities=1.5),
    ],
)
def test_malformed_requests_are_refused(run, change):
    with pytest.raises(InvalidInput):
        run("evaluation", {**FOUR_PEOPLE, **policy("egalitarian"), **change})


@pytest.mark.slow
@pytest.mark.parametrize("values", [[1e100, 1e-320, 0], [0, 0, 0], [1e100] * 3, [5e-324] * 3, [3]])
@pytest.mark.parametrize("offset", [1e-100, 1, 1e100])
@pytest.mark.parametrize("chances", [[1, 0, 1], [1, 0.5, 1e-300]])
def test_extreme_outcomes_stay_accurate(run, values, offset, chances):
    p = np.array(chances[: len(values)], dtype=float)
    request = outcomes(*values, offset=offset) | policy("linear", probabilities=p.tolist())
    worth = np.log(offset + brute.all_sets(len(values)) @ np.array(values, dtype=float))
    weights = brute.set_probabilities(p)

    result = run("evaluation", request | {"shapley": True})

    assert_allclose(column(result, "contribution"), brute.contributions(worth, weights), atol=1e-9)
    assert_allclose(column(result, "shapley"), brute.shapley(worth), atol=1e-9)
    assert result["stability"]["swap_deviation"] == pytest.approx(
        brute.swap_deviation(worth, weights), abs=1e-9
    )


@pytest.mark.parametrize("fields", [{"weights": [1e-320]}, {"offset": 1e-100}])
def test_numbers_near_underflow_are_nothing_and_no_failure(run, fields):
    data = {"columns": {"x": [1 if "weights" in fields else 5e-324] * 120}}
    utility = {"kind": "log_linear", "outcome_columns": ["x"], **fields}
    request = {"data": data, "utility": utility, **policy("linear", probabilities=0.5)}

    result = run("evaluation", request | {"shapley": True})

    assert column(result, "shapley") == pytest.approx([0] * 120, abs=1e-200)
