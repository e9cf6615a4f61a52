import itertools
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app.core.errors import InvalidInput
from app.features.selection.outcome_model.forecast import forecast
from app.features.selection.outcome_model.schemas import ForecastRequest
from app.features.selection.shared.stored_models import DOCUMENTS
from tests.core.selection import brute_force as brute


def cohort(rows=200):
    rng = np.random.default_rng(0)
    exam, course = rng.uniform(0, 100, rows), rng.choice([9500, 33, 171], rows)
    sex = rng.choice(["F", "M"], rows)
    grade = 4 + exam / 10 + 3 * (course == 171) + (sex == "F") + rng.normal(0, 0.5, rows)
    columns = {"exam": exam, "course": course, "sex": sex, "grade": grade, "luck": rng.random(rows)}
    return {name: values.tolist() for name, values in columns.items()}


def learn(run, columns, **changes):
    request = {
        "data": {"columns": columns},
        "feature_columns": ["exam", "course"],
        "categorical_columns": ["course"],
        "outcome_columns": ["grade"],
    }
    return run("outcome_model", request | changes)


def evaluate(run, model, columns, probabilities=0):
    return run(
        "evaluation",
        {
            "data": {"columns": columns},
            "utility": {"kind": "log_linear", "outcome_model_id": model["outcome_model_id"]},
            "policy": {"kind": "linear", "probabilities": probabilities},
        },
    )


def warnings(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def test_declaring_codes_as_categories_lets_the_model_see_them(run):
    declared, undeclared = learn(run, cohort()), learn(run, cohort(), categorical_columns=[])

    assert declared["features"][1]["categories"] == ["171", "33", "9500"]
    assert declared["scores"][0]["rmse"] == pytest.approx(0.5**0.5, rel=0.1)
    assert undeclared["scores"][0]["rmse"] > 1.2
    assert declared["warnings"] == []


def test_the_utility_equals_enumeration_over_the_stored_residuals(run):
    past = {"exam": [1, 2, 3, 4, 5, 6], "grade": [0, 2.5, 1, 4, 3.5, 7]}
    model = learn(run, past, feature_columns=["exam"], categorical_columns=[])
    (stored,) = run.context().document(DOCUMENTS, model["outcome_model_id"], "").regressions
    exams, p = np.array([0.5, 3, 6]), np.array([0.3, 1, 0.6])
    predictions = stored.intercept + stored.terms[0].effects[0] * (exams - stored.terms[0].center)
    worlds = predictions + np.array(list(itertools.product(stored.residuals, repeat=3)))
    table = np.log1p(brute.all_sets(3) @ worlds.clip(0).T).mean(axis=1)
    chances = brute.set_probabilities(p)

    result = evaluate(run, model, {"exam": exams.tolist()}, p.tolist())

    assert (worlds < 0).any()
    assert result["expected_utility"] == pytest.approx(chances @ table, abs=1e-11)
    assert_allclose([c["emc"] for c in result["candidates"]], brute.emc(table, chances), atol=1e-11)
    assert result["stability"]["swap_deviation"] == pytest.approx(
        brute.swap_deviation(table, chances), abs=1e-11
    )


def test_errors_by_group_show_who_is_underrated(run):
    result = learn(run, cohort(), group_columns=["sex"])
    women, men = result["group_scores"]

    assert (women["group"], women["rows"] + men["rows"]) == ({"sex": "F"}, 200)
    assert (women["bias"], men["bias"]) == pytest.approx((-0.5, 0.5), abs=0.15)
    assert "group_bias" in warnings(result)


def test_a_model_no_better_than_the_mean_warns_when_fitted_and_when_used(run):
    model = learn(run, cohort(), outcome_columns=["grade", "luck"])

    assert [score["beats_the_mean"] for score in model["scores"]] == [True, False]
    for result in model, evaluate(run, model, cohort(3)):
        assert '"luck"' in warnings(result)["no_better_than_mean"]


def test_rows_without_outcomes_are_dropped_and_counted(run):
    columns = cohort()
    columns["grade"][:10] = [None] * 10
    columns["luck"][:4] = [""] * 4
    columns["sex"][0] = None

    result = learn(run, columns, outcome_columns=["grade", "luck"], group_columns=["sex"])

    assert (result["rows"], result["dropped_rows"]) == (196, 4)
    assert [score["rows"] for score in result["scores"]] == [190, 196]


def test_gaps_in_new_data_count_as_the_average_and_are_counted(run):
    past = cohort()
    mean = float(np.mean(past["exam"]))
    new = {"exam": [None, mean, mean, mean, mean], "course": [None, 5, 6, "171.0", 171]}

    result = evaluate(run, learn(run, past), new)

    blank, unseen, other, spelled, known = (c["emc"] for c in result["candidates"])
    assert blank == pytest.approx(unseen) == other
    assert spelled == known > unseen
    assert '2 of 5 rows: "5", "6"' in warnings(result)["unseen_category"]
    assert "1 of 5 rows" in warnings(result)["missing_feature"]


def test_a_feature_in_another_unit_warns(run):
    result = evaluate(run, learn(run, cohort()), {"exam": [650, 70], "course": [33, 33]})

    assert "1 of 2 rows" in warnings(result)["extrapolation"]


@pytest.mark.parametrize(
    ("new", "words"),
    [({"exam": [1]}, 'no column "course"'), ({"exam": ["high"], "course": [33]}, "not a number")],
)
def test_new_data_must_have_the_features(run, new, words):
    with pytest.raises(InvalidInput, match=words):
        evaluate(run, learn(run, cohort()), new)


@pytest.mark.parametrize(
    ("columns", "changes", "words"),
    [
        ({"exam": [1, 2, "#N/A", 4, 5, 6]}, {}, 'row 3: "#N/A" is not a number'),
        ({"exam": [None] * 6}, {}, "empty in every row"),
        ({"grade": [1, -1, 1, 1, 1, 1]}, {}, 'row 2: "-1" is negative'),
        ({"grade": [1, 2, 3, 4, None, None]}, {}, "at least 5"),
        ({}, {"outcome_columns": ["exam"]}, "is an outcome, so it cannot be"),
        ({}, {"categorical_columns": ["sex"]}, "must also be in `feature_columns`"),
    ],
)
def test_bad_training_data_is_named(run, columns, changes, words):
    with pytest.raises(InvalidInput, match=words):
        learn(run, cohort(6) | columns, **changes)


def test_ids_and_too_many_categories_are_no_features(run):
    with pytest.raises(InvalidInput, match='"course" alone has 1,001 categories'):
        learn(run, cohort(2002) | {"course": list(range(1001)) * 2})
    with pytest.raises(InvalidInput, match='"course" looks like an id'):
        learn(run, cohort(1001) | {"course": list(range(1001))})


def predict(run, model, columns):
    request = ForecastRequest.model_validate({"data": {"columns": columns}})
    answer = json.loads(forecast(run.context(), model["outcome_model_id"], request))
    return [each["outcomes"] for each in answer["predictions"]]


def test_codes_are_found_without_being_declared_and_a_bent_amount_stays_one(run):
    columns, age = cohort(600), np.arange(600) % 20 + 18
    columns |= {"age": age.tolist(), "grade": (columns["grade"] + (age - 28) ** 2 / 40).tolist()}
    features = {"feature_columns": ["exam", "course", "age"], "categorical_columns": None}

    result = learn(run, columns, **features)

    assert result["found_codes"] == ["course"]
    assert [feature["kind"] for feature in result["features"]] == [
        "numeric",
        "categorical",
        "numeric",
    ]
    assert "“course” were read as codes" in " ".join(result["finding"]["notes"])


def test_the_range_of_a_prediction_holds_most_new_outcomes(run):
    everyone = cohort(1200)
    past, new = (
        {k: v[rows] for k, v in everyone.items()} for rows in (slice(600), slice(600, None))
    )
    found = [each["grade"] for each in predict(run, learn(run, past), new)]
    inside = [
        each["low"] <= grade <= each["high"]
        for each, grade in zip(found, new["grade"], strict=True)
    ]
    assert 0.92 <= np.mean(inside) <= 0.98


def graduates(rows=3000):
    rng = np.random.default_rng(0)
    exam = rng.normal(60, 15, rows)
    status = np.where(rng.random(rows) < expit((exam - 55) / 8), "Graduate", "Dropout")
    return {"exam": exam.tolist(), "status": status.tolist()}


STATUS = {"feature_columns": ["exam"], "categorical_columns": None, "outcome_columns": ["status"]}


def test_a_yes_no_outcome_gives_its_true_chance_and_feeds_additive(run):
    model, exams = (
        learn(run, graduates(), **STATUS, positive_label="graduate"),
        [20, 55, 70, 95, 110],
    )
    chances = [each["status"]["value"] for each in predict(run, model, {"exam": exams})]
    utility = {
        "kind": "additive",
        "outcome_model_id": model["outcome_model_id"],
        "outcome": "status",
    }
    request = {"data": {"columns": {"exam": exams}}, "constraints": {"size": {"max": 1}}}

    best = run("optimization", request | {"utility": utility})

    assert chances == pytest.approx(expit((np.array(exams) - 55) / 8), abs=0.03)
    assert (best["selected"], best["expected_utility"]) == (["5"], pytest.approx(chances[-1]))
    assert "(against “Dropout”)" in model["finding"]["notes"][-1]


@pytest.mark.parametrize(
    ("label", "words"), [(None, "Say in `positive_label`"), ("Graduated", 'No row has "Graduated"')]
)
def test_which_word_is_the_good_outcome_is_never_guessed(run, label, words):
    with pytest.raises(InvalidInput, match=words):
        learn(run, graduates(40), **STATUS, positive_label=label)


def test_additive_must_say_which_of_several_outcomes(run):
    model = learn(run, cohort(), outcome_columns=["grade", "luck"])
    utility = {"kind": "additive", "outcome_model_id": model["outcome_model_id"]}
    request = {"data": {"columns": cohort(3)}}
    with pytest.raises(InvalidInput, match='predicts "grade", "luck"'):
        run("evaluation", request | {"utility": utility})
    result = run("evaluation", request | {"utility": utility | {"outcome": "grade"}})
    expected = [each["grade"]["value"] for each in predict(run, model, cohort(3))]
    assert [each["shapley"] for each in result["candidates"]] == pytest.approx(expected)
    assert result["warnings"] == []


def test_real_course_codes_are_not_fitted_as_amounts(run, shared_data):
    request = {
        "data": run.upload(shared_data("dropout.csv")),
        "feature_columns": ["Course", "Admission grade", "Age at enrollment", "Application order"],
        "outcome_columns": ["Target"],
        "positive_label": "Graduate",
    }
    result = run("outcome_model", request)
    assert result["found_codes"] == ["Course"]
    assert result["yes_no_outcomes"][0]["no"] == ["Dropout", "Enrolled"]
