"""Searches for the subgroups that are treated worst."""

import numpy as np
import pytest

from app.core.errors import InvalidInput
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


def tallied(rows, **fields):
    """Each row is a region, a decision, a label and a count."""
    columns = dict(zip(("region", "p", "y", "n"), zip(*rows, strict=True), strict=True))
    names = {"feature_columns": ["region"], "prediction_column": "p", "weight_column": "n"}
    return data(**columns) | names | fields


LABELS = {"label_column": "y", "missing_labels": "keep"}


def test_a_few_refusals_without_labels_do_not_show_that_nobody_is_missed(run):
    rows = [("north", 1, 1, 5000), ("south", 1, 1, 200), ("south", 0, None, 100)]
    with pytest.raises(InvalidInput, match="cannot show the false negative rate"):
        run("subgroup_search", tallied(rows, rate="false_negative_rate", **LABELS))


def test_a_subgroup_that_only_lacks_labels_is_not_confirmed(run):
    rows = [(region, 1, y, 1000) for region in ("north", "south") for y in (0, 1)]
    rows += [("west", 1, 1, 500), ("west", 1, None, 500)]
    page = report(run, "subgroup_search", tallied(rows, rate="precision", **LABELS))
    (west,) = page.result["subgroups"]
    assert not west["confirmed"] and "missing unevenly" in west["rate"]["reason"]
    assert "“west”, the precision stood out" in page.sections["finding"]


def test_fractional_counts_are_divided_between_the_search_and_the_test(run):
    rows = [("north", 1, 1, 600.5), ("north", 0, 1, 400), ("west", 1, 1, 300), ("west", 0, 1, 700)]
    (west,) = run("subgroup_search", tallied(rows, weights_are="counts"))["subgroups"]
    assert west["confirmed"] and west["tested"] == pytest.approx(500, rel=0.1)


def test_conditions_that_are_too_long_for_the_headline_are_in_the_first_note(run):
    far = [f"the far side of the river number {k}" for k in range(3)]
    rows = [(name, 0, 1, 500) for name in far] + [("north", 1, 1, 2000)]
    finding = run("subgroup_search", tallied(rows))["finding"]
    assert finding["headline"].startswith("In a subgroup that is marked out by “region”, the")
    assert all(name in finding["notes"][0] for name in far)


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
