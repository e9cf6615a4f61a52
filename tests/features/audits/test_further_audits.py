"""Audits of amounts and of estimated groups, subgroup searches, and comparisons of models."""

import numpy as np
import pytest

from app.catalog import job_kinds
from app.core.errors import InvalidInput
from app.jobs.downloads import job_table
from tests.features.rules.fit_requests import cohort, request, warnings
from tests.reports.cases import report
from tests.reports.test_report import assert_sound

KINDS = ["value_audit", "proxy_audit", "subgroup_search", "model_comparison"]


def data(**columns):
    return {
        "data": {"columns": {name: np.asarray(cells).tolist() for name, cells in columns.items()}}
    }


@pytest.mark.parametrize("kind", KINDS)
def test_each_has_a_table(run, kind):
    result = run(kind, job_kinds()[kind].example)
    lines = job_table(run.context(), run.job_id).decode().splitlines()
    assert len(lines) == 1 + len(result[job_kinds()[kind].table]) > 1


def amounts(values, groups="aaabbb", **more):
    columns = {name: more.pop(name) for name in ("y", "c") if name in more}
    return (
        data(g=list(groups), v=values, **columns)
        | {"group_columns": ["g"], "value_column": "v"}
        | more
    )


def test_a_price_is_compared_with_the_lowest_mean(run):
    asked = amounts([1, 2, 6, 4, 5, 9], y=[1, 2, 3, 4, 7, None], label_column="y")
    page = report(run, "value_audit", asked | {"favorable": "low", "missing_labels": "keep"})
    a, b = page.result["groups"]
    assert page.result["reference_group"] == {"g": "a"} and a["versus_reference"] is None
    assert (b["mean"]["value"], b["median"], b["versus_reference"]["difference"]["value"]) == (
        6,
        5,
        3,
    )
    assert b["versus_reference"]["standardized_difference"]["value"] == pytest.approx(3 / 7**0.5)
    assert (a["bias"]["value"], b["bias"]["value"], b["error"]["value"]) == (1, -1, 1)
    assert b["rmse"] == pytest.approx(2**0.5)
    assert "A low “v” is taken to be the good outcome" in page.sections["finding"]


def test_a_pay_gap_can_reverse_at_equal_experience(run):
    years = np.array([1, 2, 3, 4, 3, 4, 5, 6] * 5)
    pay = 10 * years + np.tile([2] * 4 + [0] * 4, 5)
    result = run("value_audit", amounts(pay, "aaaabbbb" * 5, c=years, control_columns=["c"]))
    first = result["groups"][0]
    assert first["versus_reference"]["difference"]["value"] == -18
    assert first["adjusted"]["difference"]["value"] == pytest.approx(2)
    assert "reversal" in warnings(result)


def test_an_amount_that_is_text_is_named(run):
    with pytest.raises(InvalidInput, match=r'Column "v", row 2: "\$5" is not a number'):
        run("value_audit", amounts(["1", "$5", "2", "3", "4", "5"]))


def estimated(rows=4000):
    rng = np.random.default_rng(0)
    chance = rng.beta(0.6, 1.4, rows).round(3)
    second = rng.random(rows) < chance
    selected = rng.random(rows) < np.where(second, 0.39, 0.6)
    columns = data(a=1 - chance, b=chance, p=selected, y=rng.random(rows) < 0.5, c=rng.random(rows))
    columns["data"]["columns"]["day"] = ["2024-01-05", "2024-02-05"] * (rows // 2)
    return columns | {"group_probabilities": {"A": "a", "B": "b"}, "prediction_column": "p"}


def test_least_squares_recovers_the_disparity_that_weighting_hides(run):
    questions = {"control_columns": ["c"], "period": {"column": "day", "every": "month"}}
    limits = {"min_impact_ratio": 0.8, "max_gap": {"equalized_odds": 0.05}}
    page = report(
        run, "proxy_audit", estimated() | questions | {"label_column": "y", "limits": limits}
    )
    a, b = page.result["groups"]
    assert b["impact_ratio"]["low"] < 0.65 < b["impact_ratio"]["high"] < 0.8
    assert b["weighted_selection_rate"] / a["weighted_selection_rate"] > 0.85
    errors, adjusted = b["rates"]["true_positive_rate"], b["adjusted"]["difference"]
    assert errors["low"] < 0.39 < errors["high"] and adjusted["low"] < -0.21 < adjusted["high"]
    assert [check["status"] for check in page.result["verdict"]["checks"]] == ["fail", "fail"]
    assert [period["size"] for period in page.result["periods"]] == [2000, 2000]
    assert "calibrated" in page.sections["finding"]
    assert_sound(page)
    harm = run("proxy_audit", estimated() | {"favorable": "no", "reference_group": "a"})
    assert harm["groups"][1]["impact_ratio"]["low"] > 1


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ([0.5, 0.7], [0.5, 0.1], 'In row 2, the probabilities in "a", "b" sum to 0.8'),
        ([50, 70], [50, 30], "divide them by 100"),
        ([0.5, 0.5], [0.5, 0.5], "cannot tell the groups apart"),
    ],
)
def test_probabilities_that_cannot_serve_are_named(run, a, b, cause):
    with pytest.raises(InvalidInput, match=cause):
        run("proxy_audit", estimated(2) | data(a=a, b=b, p=[0, 1]))


def planted():
    rng = np.random.default_rng(1)
    age, region = rng.integers(20, 70, 6000), rng.choice(["north", "south", "west", None], 6000)
    inside = (age >= 55) & (region == "west")
    columns = data(
        age=age, region=region, noise=rng.random(6000), p=rng.random(6000) > 0.4 + 0.35 * inside
    )
    return columns | {"feature_columns": ["age", "region", "noise"], "prediction_column": "p"}


def test_a_search_names_the_planted_subgroup_by_conditions_that_give_its_size(run):
    page = report(run, "subgroup_search", asked := planted())
    first, *others = page.result["subgroups"]
    ages, region = first["conditions"]
    assert first["confirmed"] and not any(each["confirmed"] for each in others)
    assert region == {"column": "region", "values": ["west"]}
    assert abs(ages["min"] - 55) <= 2 and ages["max"] == 69
    pairs = zip(*(asked["data"]["columns"][name] for name in ("age", "region")), strict=True)
    assert first["size"] == sum(age >= ages["min"] and place == "west" for age, place in pairs)
    assert first["tested"] == pytest.approx(first["size"] / 2, rel=0.2)
    assert "“region” is “west”" in page.lead
    assert not any(
        each["size"] < 2000
        for each in run("subgroup_search", asked | {"min_size": 2000})["subgroups"]
    )


@pytest.mark.parametrize(
    ("rate", "favorable", "direction"),
    [
        ("selection_rate", "no", "higher"),
        ("false_negative_rate", "yes", "higher"),
        ("false_positive_rate", "no", "higher"),
        ("true_positive_rate", "yes", "lower"),
        ("accuracy", "no", "lower"),
    ],
)
def test_a_search_looks_in_the_direction_that_harms(run, rate, favorable, direction):
    asked = data(f=["x"] * 4 + ["z"] * 4, p=[0, 1] * 4, y=[0, 0, 1, 1] * 2) | {
        "feature_columns": ["f"]
    }
    asked |= {"prediction_column": "p", "label_column": "y", "rate": rate, "favorable": favorable}
    assert run("subgroup_search", asked)["direction"] == direction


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


EXTREME = [-1e100, 1e100, 5e-324, 0, 1, 1]
ALIKE = [{"name": name, "prediction_column": "p"} for name in ("one", "two")]
TWO = {"group_columns": ["g"], "label_column": "p", "models": ALIKE}
SEARCH = {"feature_columns": ["f"], "prediction_column": "p", "min_size": 1}
PROXIES = {
    "group_probabilities": {"A": "a", "B": "b"},
    "prediction_column": "p",
    "label_column": "p",
}
LIMITS = {"limits": {"min_impact_ratio": 0.8, "max_gap": {"test_fairness": 0.1}}}
AWKWARD = {
    "one person": ("value_audit", amounts([1], "a")),
    "groups of one": ("value_audit", amounts([1, 2, 4], "abb", c=[1, 1, 1], control_columns=["c"])),
    "constant amounts": (
        "value_audit",
        amounts([0.1] * 3 + [0.3] * 3, y=[0] * 6, label_column="y"),
    ),
    "extreme amounts": ("value_audit", amounts(EXTREME, c=EXTREME[::-1], control_columns=["c"])),
    "two rows": ("proxy_audit", data(a=[1, 0], b=[0, 1], p=[1, 0]) | PROXIES | LIMITS),
    "nobody favored": (
        "proxy_audit",
        data(a=[1, 0.5, 0], b=[0, 0.5, 1], p=[0] * 3) | PROXIES | LIMITS,
    ),
    "one row to search": ("subgroup_search", data(f=[1], p=[1]) | SEARCH),
    "an empty feature": ("subgroup_search", data(f=[None] * 8, p=[0, 1] * 4) | SEARCH),
    "gaps in a feature": (
        "subgroup_search",
        data(f=[None, 1, 2, 2] * 9, p=[0, 1, 1, 1] * 9) | SEARCH,
    ),
    "one group": ("model_comparison", data(g=[1, 1], p=[0, 1]) | TWO),
    "nobody selected": ("model_comparison", data(g=[1, 2], p=[0, 0]) | TWO),
    "every question of one row": (
        "audit",
        data(g=[1], p=[1], d=["2024-01-01"])
        | {"group_columns": ["g"], "prediction_column": "p", "label_column": "p"}
        | {"control_columns": ["d"], "period": {"column": "d", "every": "day"}}
        | LIMITS,
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_has_a_result_and_a_report(run, case):
    kind, asked = AWKWARD[case]
    page = report(run, kind, asked)
    assert page.lead.endswith(".") and "nan" not in page.html.lower().replace("provenance", "")
