"""Searches for the subgroups that are treated worst."""

import numpy as np
import pytest

from tests.features.audits.cases import assert_has_a_table, assert_reported, data
from tests.reports.cases import report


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


def test_the_example_has_a_table(run):
    assert_has_a_table(run, "subgroup_search")


SEARCH = {"feature_columns": ["f"], "prediction_column": "p", "min_size": 1}
AWKWARD = {
    "one row to search": (data(f=[1], p=[1]) | SEARCH),
    "an empty feature": (data(f=[None] * 8, p=[0, 1] * 4) | SEARCH),
    "gaps in a feature": (data(f=[None, 1, 2, 2] * 9, p=[0, 1, 1, 1] * 9) | SEARCH),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_has_a_result_and_a_report(run, case):
    assert_reported(run, "subgroup_search", AWKWARD[case])
