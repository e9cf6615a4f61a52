"""Labels and predictions in the caller's own words, across the fit, its validation and its rule."""

import pytest

from app.core.errors import InvalidInput
from tests.features.rules.fit_requests import request, with_rows

COLUMNS = {"group": list("aabb"), "label": ["good", "bad"] * 2, "said": ["accept", "deny"] * 2}
FIELDS = {"prediction_column": "said", "positive_label": "good", "positive_prediction": "accept"}


def validated(**changes):
    return request(COLUMNS, validation_data={"columns": COLUMNS | changes}, **FIELDS)


@pytest.mark.parametrize(("column", "yes"), [("label", "good"), ("said", "accept")])
def test_validation_refuses_a_value_that_the_fit_never_saw(run, column, yes):
    with pytest.raises(InvalidInput, match=f'`validation_data`: Column "{column}", row 2: "open"'):
        run("fit", validated(**{column: [yes, "open"] * 2}))


def test_validation_needs_no_row_that_says_yes(run):
    result = run("fit", validated(label=["BAD"] * 4, said=["deny"] * 4))
    assert result["validation"]["expected_loss"]["value"] == 0


def test_dropped_rows_do_not_say_what_means_no(run):
    columns = with_rows(COLUMNS, group=[None] * 3, label=["good"] * 3, said=["pending"] * 3)
    rule = run("fit", request(columns, missing="drop", **FIELDS))["rule"]
    assert rule["negative_prediction"] == "deny"
