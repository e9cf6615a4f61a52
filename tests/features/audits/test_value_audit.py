"""Audits of amounts."""

import numpy as np
import pytest

from app.core.errors import InvalidInput
from tests.features.audits.cases import assert_has_a_table, assert_reported, data
from tests.features.rules.fit_requests import warnings
from tests.reports.cases import report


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
    with pytest.raises(InvalidInput, match=r'Column "v", row 2: "five" is not a number'):
        run("value_audit", amounts(["1", "five", "2", "3", "4", "5"]))


def test_the_example_has_a_table(run):
    assert_has_a_table(run, "value_audit")


EXTREME = [-1e100, 1e100, 5e-324, 0, 1, 1]
AWKWARD = {
    "one person": (amounts([1], "a")),
    "groups of one": (amounts([1, 2, 4], "abb", c=[1, 1, 1], control_columns=["c"])),
    "constant amounts": (amounts([0.1] * 3 + [0.3] * 3, y=[0] * 6, label_column="y")),
    "extreme amounts": (amounts(EXTREME, c=EXTREME[::-1], control_columns=["c"])),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_has_a_result_and_a_report(run, case):
    assert_reported(run, "value_audit", AWKWARD[case])
