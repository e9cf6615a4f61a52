"""From a sheet of reviews to merits, and on to the next question."""

from pathlib import Path

import polars as pl
import pytest

from app.core.errors import InvalidInput
from app.examples.reviews import reviews
from app.services.datasets import describe_dataset
from app.web.asking import fill
from app.web.sections import forms
from studies.worlds.reviews import WORLDS

EXAMPLE = Path("app/examples/reviews.csv")
LONG = {"id_column": "proposal", "reviewer_column": "reviewer", "score_column": "score"}
SHEET = reviews().head(36)


def rate(run, frame, **fields):
    return run("ratings", {"data": {"columns": frame.to_dict(as_series=False)}} | LONG | fields)


def merits(result):
    return {each["id"]: each["merit"]["value"] for each in result["candidates"]}


def test_the_example_file_is_what_its_generator_writes():
    assert pl.read_csv(EXAMPLE).equals(reviews())


@pytest.mark.slow
def test_the_swiss_panel_has_its_reference_values(run, shared_data):
    data = run.upload(shared_data("snsf.csv")) | {"where": {"section": ["one"]}}
    columns = {"id_column": "proposal", "reviewer_column": "assessor", "score_column": "num_grade"}
    result = run("ratings", {"data": data} | columns)
    assert result["deviations"].pop("reviewers") < 0.01
    assert result["deviations"] == pytest.approx({"candidates": 0.994, "noise": 0.467}, abs=6e-4)
    found = [merits(result)[id_] for id_ in ("proposal1_1", "proposal2_1")]
    assert found == pytest.approx([5.942, 5.795], abs=6e-4)
    stored = describe_dataset(run.context(), result["dataset_id"])
    assert [c.name for c in stored.columns] == [
        "proposal",
        "merit",
        "merit_error",
        "Fund",
        "section",
    ]
    assert stored.rows == 87


@pytest.mark.slow
def test_neither_the_layout_nor_the_order_of_rows_changes_a_merit(run):
    wide = SHEET.pivot("reviewer", index="proposal", values="score")
    layout = {"reviewer_column": None, "score_column": None, "score_columns": wide.columns[1:]}
    expected = rate(run, SHEET)["candidates"]
    assert rate(run, SHEET.reverse())["candidates"] == expected
    assert merits(rate(run, wide, **layout)) == pytest.approx(
        merits({"candidates": expected}), 1e-5
    )


def test_the_same_total_from_the_same_reviewers_is_exactly_the_same_merit(run):
    columns = {
        "id": list("ABCDE"),
        "x": [7, 5, 9, 2, 4],
        "y": [4, 6, 8, 1, 3],
        "z": [6, 6, 8, 3, 2],
    }
    request = {"data": {"columns": columns}, "id_column": "id", "score_columns": list("xyz")}
    result = run("ratings", request | {"places": 2})
    assert merits(result)["A"] == merits(result)["B"] == result["line"]
    assert [c["standing"] for c in result["candidates"]] == [
        "above",
        "close",
        "close",
        "below",
        "below",
    ]
    assert result["finding"]["headline"] == (
        "Of 5 candidates for 2 places, 1 is clearly above the line, 2 are too close to call, and 2 "
        "are clearly below it."
    )


def with_score(row, value):
    scores = SHEET["score"].cast(pl.String).scatter(row, value)
    return SHEET.with_columns(scores)


@pytest.mark.parametrize(
    ("frame", "fields", "message"),
    [
        (SHEET.vstack(SHEET[4]), {}, r'row 37: "R\d\d" has already scored "P02", in row 5'),
        (with_score(2, "B+"), {}, r'"score", row 3: "B\+" is not a number. Write each grade'),
        (with_score([3, 4, 5], None), {}, 'row 4: "P02" has no score'),
        (SHEET.gather_every(3), {}, "needs at least 15 scores"),
        (SHEET.with_columns(score=3), {}, "All the scores are the same"),
        (SHEET, {"places": 12}, "leave none of the 12 candidates out"),
        (SHEET, {"carry_columns": ["reviewer"]}, "row 2: .* cannot be carried"),
        (SHEET, {"reviewer_column": "proposal"}, "named twice"),
    ],
)
def test_a_sheet_that_cannot_be_rated_is_refused_with_the_reason(run, frame, fields, message):
    with pytest.raises(InvalidInput, match=message):
        rate(run, frame, **fields)


@pytest.mark.slow
def test_an_empty_score_is_a_review_that_was_not_given(run):
    result = rate(run, with_score(0, None))
    assert merits(result) == merits(rate(run, SHEET[1:]))
    assert [warning["code"] for warning in result["warnings"]] == ["dropped_rows"]


def test_the_headline_says_when_panels_share_no_candidate(run):
    (world,) = (each for each in WORLDS if "share nobody" in each.name)
    result = run("ratings", world.request(0, places=30))
    assert result["finding"]["headline"].startswith("The reviewers form 4 panels")
    assert [warning["code"] for warning in result["warnings"]] == ["separate_reviewers"]
    panels = {(int(each["id"][1:]) // 5, each["panel"]) for each in result["reviewers"]}
    assert len(panels) == 4


def test_scores_that_are_all_disagreement_single_out_nobody(run):
    columns = {"id": list("ABCD"), "x": [1, 9, 2, 8], "y": [9, 2, 8, 3]}
    request = {"data": {"columns": columns}, "id_column": "id", "score_columns": ["x", "y"]}
    result = run("ratings", request | {"places": 1})
    assert result["finding"]["headline"].startswith(
        "The reviews do not tell the 4 candidates apart"
    )
    assert all(c["standing"] == "close" and c["merit_error"] > 1 for c in result["candidates"])


def test_a_column_that_is_already_called_merit_is_kept_apart(run):
    result = rate(run, SHEET.rename({"field": "Merit"}))
    stored = describe_dataset(run.context(), result["dataset_id"])
    assert [c.name for c in stored.columns][1:] == ["merit", "merit_error", "Merit (original)"]


@pytest.mark.slow
def test_the_next_step_s_form_selects_the_highest_merits_as_it_stands(run):
    rated = run("ratings", {"data": run.upload(EXAMPLE), "places": 12} | LONG)
    form, _ = fill(run.context(), forms()["optimization"], {"job": run.job_id}, {})
    best = [each["id"] for each in rated["candidates"][:12]]
    assert sorted(run("optimization", form.value)["selected"]) == sorted(best)
