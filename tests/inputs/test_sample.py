"""Classifier data as people really send it."""

import numpy as np
import pytest
from pydantic import ValidationError

from app.core.errors import InvalidInput
from app.inputs.sample import read_more, read_sample
from app.inputs.schemas import ClassifierRequest
from app.schemas.common import Data

COLUMNS = {"g": ["a", "a", "b", "b"], "y": [0, 1, 0, 1], "p": [0, 1, 1, 0]}


def request(columns=None, **options):
    fields = {"group_columns": ["g"], "label_column": "y", "prediction_column": "p"}
    return {"data": {"columns": COLUMNS | (columns or {})}} | fields | options


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize(
    ("columns", "message", "pointer"),
    [
        ({"g": ["a", "a", None, "b"]}, '"g", row 3.*missing=drop', "/group_columns/0"),
        ({"p": [0, " ", 1, 0]}, '"p", row 2.*missing', "/prediction_column"),
        ({"y": [0, 1, 0, None]}, '"y", row 4.*missing', "/label_column"),
        ({"p": [0.9, 0.1, 0.4, 0.9]}, "score_column", "/prediction_column"),
        ({"p": [0.9, 0.1, 0.1, 0.9]}, "score_column", "/prediction_column"),
        ({"p": ["hire", "pass"] * 2}, "positive_prediction", "/prediction_column"),
        ({"y": ["good", "bad"] * 2}, '"bad", "good".*positive_label', "/label_column"),
        ({"y": [1, 2] * 2}, '"1", "2".*positive_label', "/label_column"),
        ({"y": [">50K", "<=50K"] * 2}, '"<=50K", ">50K".*positive_label', "/label_column"),
        ({"y": [0, 1, 2, 1]}, 'row 3: "2" is a third value', "/label_column"),
    ],
)
def test_unreadable_values_are_named(run, columns, message, pointer):
    with pytest.raises(InvalidInput, match=message) as caught:
        run("audit", request(columns))
    assert caught.value.pointer == pointer


def test_missing_values_can_be_dropped_and_are_counted(run):
    columns = {"g": ["a", "a", None, "b"], "p": [0, None, 1, 0]}
    result = run("audit", request(columns, missing="drop"))
    assert (result["rows"], result["dropped_rows"]) == (2, 2)
    assert [group["size"] for group in result["groups"]] == [1, 1]
    assert "dropped_rows" in codes(result)


def test_dropping_every_row_is_refused(run):
    with pytest.raises(InvalidInput, match=r'No row is left.*"p"'):
        run("audit", request({"p": [None] * 4}, missing="drop"))


def test_errors_keep_their_row_number_after_dropping(run):
    columns = {"g": [None, "a", "b", "b"], "w": [1, 1, -2, 1]}
    with pytest.raises(InvalidInput, match='row 3: "-2" is a negative weight'):
        run("audit", request(columns, missing="drop", weight_column="w"))


def test_groups_that_look_missing_stay_as_written(run):
    result = run("audit", request({"g": ["NA", "None", "007", "7"]}))
    assert {group["group"]["g"] for group in result["groups"]} == {"NA", "None", "007", "7"}


def test_padding_and_case_do_not_split_a_group(run):
    result = run("audit", request({"g": ["Female", "female ", "Female", "Male"]}))
    assert [(g["group"]["g"], g["size"]) for g in result["groups"]] == [("Female", 3), ("Male", 1)]
    assert "case_variants" in codes(result)


def test_commas_do_not_merge_intersections(run):
    columns = {"g": ["a,b", "a,b", "a", "a"], "h": ["c", "c", "b,c", "b,c"]}
    result = run("audit", request(columns, group_columns=["g", "h"]))
    assert [g["group"] for g in result["groups"]] == [
        {"g": "a", "h": "b,c"},
        {"g": "a,b", "h": "c"},
    ]


def test_every_spelling_of_yes(run):
    result = run("audit", request({"y": ["Yes", " yes", "TRUE", "1.0"]}))
    assert result["overall"]["rates"]["base_rate"]["value"] == 1


def test_named_positives_give_the_plain_audit(run):
    columns = {"y": ["bad", "good", "bad", "good"], "p": [1, 2, 2, 1]}
    result = run("audit", request(columns, positive_label="good", positive_prediction=2))
    assert result["groups"] == run("audit", request())["groups"]


def test_reversing_only_the_label_is_pointed_out(run):
    assert "opposite_codings" in codes(run("audit", request(positive_label=0)))
    both = request(positive_label=0, positive_prediction=0)
    assert "opposite_codings" not in codes(run("audit", both))


def test_weighted_rows_and_repeated_rows_give_one_audit(run):
    columns = {
        "g": [*"aaaabbbb", "nobody"],
        "y": [0, 0, 1, 1, 0, 0, 1, 1, 1],
        "p": [0.1, 0.6, 0.3, 0.8, 0.2, 0.7, 0.2, 0.9, 0.5],
    }
    weights = [40, 7, 11, 35, 20, 19, 3, 52, 0]
    options = {"prediction_column": None, "score_column": "p", "threshold": 0.5}
    weighted = run("audit", request(columns | {"w": weights}, weight_column="w", **options))
    repeated = {name: np.repeat(values, weights).tolist() for name, values in columns.items()}
    plain = run("audit", request(repeated, **options))

    assert codes(weighted) == ["weights_are_frequencies", *codes(plain)]
    for field in set(plain) - {"rows", "weights_are", "warnings", "provenance"}:
        assert weighted[field] == plain[field]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([0, 0, 0, 0], "add up to 0"),
        ([1e15, 1e15, 1, 1], "at most 1e"),
        ([1, 1e-200, 1, 1], "row 2"),
        ([1, 1, "heavy", 1], 'row 3: "heavy" is not a number'),
    ],
)
def test_unusable_weights_are_refused(run, weights, message):
    with pytest.raises(InvalidInput, match=message):
        run("audit", request({"w": weights}, weight_column="w"))


@pytest.mark.parametrize(
    "options",
    [
        {"score_column": "p"},
        {"prediction_column": None},
        {"threshold": 0.5},
        {"prediction_column": None, "score_column": "p", "positive_prediction": 1},
        {"label_column": None, "positive_label": 1},
        {"group_columns": []},
    ],
)
def test_options_that_would_be_ignored_are_refused(options):
    with pytest.raises(ValidationError):
        ClassifierRequest.model_validate(request(**options))


def test_an_error_in_other_data_says_which(run):
    other = Data(columns=COLUMNS | {"y": [0, None, 0, 1]})
    parsed = ClassifierRequest.model_validate(request())
    with pytest.raises(InvalidInput, match='In `validation_data`: Column "y", row 2') as caught:
        read_more(
            parsed, other, "validation_data", read_sample(parsed, run.context()), run.context()
        )
    assert caught.value.pointer == "/validation_data"
