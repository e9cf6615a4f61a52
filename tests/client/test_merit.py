"""Utilities as functions, predictions, and the step from ratings to a selection."""

import pandas as pd
import pytest

from evenhand import EvenhandError
from evenhand.set_functions import tabulate
from tests.service import ROOT


def gloves(members):
    return min(len(members & {7, 8}), len(members & {9}))


def test_a_function_gives_the_shapley_values_of_the_glove_game(connected):
    people = pd.DataFrame({"id": [8, 5, 9, 7], "site": ["a", "b", "a", "a"]})
    for pool in (
        {"candidates": [8, 9, 7]},
        {"data": people, "id_column": "id", "where": {"site": ["a"]}},
    ):
        found = connected.evaluate(**pool, utility=gloves)
        assert [each.shapley for each in found.candidates] == pytest.approx([1 / 6, 2 / 3, 1 / 6])


def test_a_function_s_faults_name_the_set(capsys):
    with pytest.raises(EvenhandError, match="gave None for the empty set"):
        tabulate(lambda members: None, ["A"], False)
    with pytest.raises(KeyError, match=r"called with \{'B'\}"):
        tabulate(lambda members: sum({"A": 1}[m] for m in members), ["A", "B"], False)
    with pytest.raises(EvenhandError, match="up to 20 candidates, not 21"):
        tabulate(len, range(21), False)
    assert tabulate(sum, [1, 2, 4], True)["values"] == list(range(8))
    assert "0/8" in capsys.readouterr().err


def test_a_model_predicts_for_a_frame_and_for_a_file(connected):
    past = pd.DataFrame({"exam": range(10, 70, 5), "grade": range(2, 14)})
    model = connected.fit_outcome_model(past, feature_columns=["exam"], outcome_columns=["grade"])
    new = pd.DataFrame({"id": [4, 2], "exam": [30, 60]}, index=["x", "y"])
    found = connected.outcome_models.predict(model.outcome_model_id, new, id_column="id")
    assert found["outcomes.grade.value"].to_dict() == pytest.approx({"x": 6, "y": 12}, abs=1e-3)
    assert found["id"].tolist() == [4, 2]
    stored = connected.datasets.upload(new)
    again = connected.outcome_models.predict(model.outcome_model_id, stored)
    assert again["outcomes.grade.value"].tolist() == found["outcomes.grade.value"].tolist()
    missing = connected.transport.http.post(
        "/v1/selection/outcome-models/none/predictions", json={}
    )
    assert missing.status_code == 404


def test_ratings_lead_on_to_a_selection(connected):
    columns = {"id_column": "proposal", "reviewer_column": "reviewer", "score_column": "score"}
    ratings = connected.rate(ROOT / "app/examples/reviews.csv", **columns, places=12)
    best = {each.id for each in ratings.candidates[:12]}
    assert set(connected.select_on_merit(ratings).selected) == best
    assert "selected" not in ratings.table()
    lottery = connected.lottery_on_merit(ratings, constraints={"size": {"min": 5, "max": 5}})
    assert lottery.expected_size == 5 and lottery.expected_merit < lottery.best_merit
