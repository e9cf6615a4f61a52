"""Applicants to programs: the two shapes, reserves, the lot, refusals and the report."""

from hashlib import sha256
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.proportion import proportion_confint

import evenhand
from app.catalog import job_kinds
from app.core.errors import InvalidInput
from app.jobs.downloads import job_report, job_table
from app.web.asking import fill
from app.web.sections import forms
from tests.features.selection.programs import LONG, LOW, long, placed, programs, random_request
from tests.reports.cases import Page
from tests.service import ROOT

EXAMPLE = job_kinds()["assignment"].example
FILES = ROOT / "app/examples/applications.csv", ROOT / "app/examples/programs.csv"


def with_columns(**columns):
    return EXAMPLE | {"data": {"columns": EXAMPLE["data"]["columns"] | columns}}


def test_a_reserve_gives_a_lower_cutoff_and_the_result_says_what_it_changed(run):
    result = run("assignment", EXAMPLE)
    assert placed(result) == {"A": "Law", "B": "Music", "C": "Law", "D": "Music", "E": None}
    assert [row["rank"] for row in result["candidates"]] == [1, 2, 1, 1, None]
    law, music = result["programs"]
    assert (law["cutoff"], law["reserves"][0]["cutoff"], music["cutoff"]) == (95, 85, 80)
    assert (law["turned_away"], music["turned_away"]) == (2, 0)
    effect = result["reserve_effect"]
    assert [effect[key] for key in ("better", "gained_place", "worse", "lost_place")] == [
        1,
        0,
        1,
        0,
    ]
    without = placed(run("assignment", EXAMPLE | {"reserves": []}))
    assert {row["id"]: row["program_without_reserves"] for row in result["candidates"]} == without


def test_the_report_and_the_download_give_each_reserve_its_own_cutoff(run):
    run("assignment", EXAMPLE)
    page = Page(job_report(run.context(), run.job_id).decode())
    assert page.lead == (
        "Places went to 4 of 5 applicants, 3 got their first choice, and every place is filled."
    )
    assert ["B", "Law", "Music", "2"] in page.rows
    assert [row[-1] for row in page.rows if row[:1] == ["Law"]] == ["95", "85"]
    table = pl.read_csv(job_table(run.context(), run.job_id, "csv", "programs"))
    assert table.select("program", "reserved_for", "cutoff").rows() == [
        ("Law", None, 95),
        ("Law", "income: low", 85),
        ("Music", None, 80),
    ]


def test_reserved_places_that_are_left_go_to_anyone(run):
    rows = ("a", "X", 1, 9, "high"), ("b", "X", 1, 8, "high"), ("c", "X", 1, 7, "high")
    request = long(*rows, ("d", "X", 1, 1, "low"), X=3) | {"reserves": [LOW | {"share": 1}]}
    result = run("assignment", request)
    assert placed(result) == {"a": "X", "b": "X", "c": None, "d": "X"}
    assert result["programs"][0]["cutoff"] == 8
    assert result["programs"][0]["reserves"][0]["cutoff"] is None


def test_a_share_is_rounded_down_and_a_program_s_own_reserve_replaces_the_general_one(run):
    reserves = [LOW | {"share": 0.29}, LOW | {"places": 0, "program": "z"}]
    request = long(("a", "X", 1, 9, "low"), X=100, Y=6, Z=50) | {"reserves": reserves}
    found = run("assignment", request)["programs"]
    assert [[each["places"] for each in row["reserves"]] for row in found] == [[29], [1], []]
    assert [row["cutoff"] for row in found] == [None] * 3


@pytest.mark.parametrize("seed", range(8))
def test_everyone_has_the_best_program_whose_cutoff_they_pass_in_any_order_of_rows(run, seed):
    request = random_request(seed)
    result, rows = run("assignment", request), request["data"]["rows"]
    ranks = {row["id"]: row["rank"] or 99 for row in result["candidates"]}
    for row in rows:
        program = next(each for each in result["programs"] if each["program"] == row["program"])
        own = next((r for r in program["reserves"] if r["value"] == row["income"]), program)
        if row["rank"] == ranks[row["id"]]:
            assert row["score"] >= (own["cutoff"] or 0)
        elif row["rank"] < ranks[row["id"]] and own["cutoff"] is None:
            assert sum(each["places"] for each in program["reserves"]) == program["places"]
            assert own is program
        elif row["rank"] < ranks[row["id"]]:
            assert row["score"] < own["cutoff"] + (row["id"] in result["tied"])
    again = run("assignment", request | {"data": {"rows": rows[::-1]}})
    assert placed(again) == placed(result)
    assert again["applications_sha256"] == result["applications_sha256"]


def test_ties_go_by_the_lot_that_anyone_can_repeat(run):
    request = long(*[(id_, "X", 1, 5) for id_ in "abcd"], ("e", "X", 1, 6), ("f", "X", 1, 4), X=2)
    for seed in range(5):
        result = run("assignment", request | {"seed": seed})
        winner = min("abcd", key=lambda id_: sha256(f"{seed}:{id_}".encode()).digest())
        assert {id_ for id_, program in placed(result).items() if program} == {winner, "e"}
        assert result["tied"] == list("abcd")
    assert run("assignment", request | programs(X=5))["tied"] == []


def test_both_shapes_give_the_same(run):
    frame = pl.DataFrame(EXAMPLE["data"]["columns"]).rename({"first": "1", "second": "2"})
    rows = frame.unpivot(["1", "2"], index=["id", "score", "income"], variable_name="rank")
    data = {"rows": rows.rename({"value": "program"}).drop_nulls().to_dicts()}
    wide = EXAMPLE | {"carry_columns": ["income"]}
    one = run("assignment", wide)
    other = run("assignment", wide | LONG | {"data": data, "choice_columns": None})
    assert one | {"provenance": None} == other | {"provenance": None}
    assert one["candidates"][2]["carried"] == {"income": "low"}


def test_shares_by_group_have_wilson_s_intervals(run):
    result = run("assignment", random_request(0, 60) | {"group_columns": ["income"]})
    for group in result["groups"]:
        ranks = [row["rank"] for row in result["candidates"] if row["group"] == group["group"]]
        for name, count in ("placed", 20 - ranks.count(None)), ("first_choice", ranks.count(1)):
            expected = [count / 20, *proportion_confint(count, 20, method="wilson")]
            assert [group[name][k] for k in ("value", "low", "high")] == pytest.approx(expected)


def test_scores_may_come_from_a_table_of_ratings(run):
    ratings = {"columns": {"id": list("FEDCBA"), "merit": [None, 5, 4, 3, 2, 1]}}
    request = EXAMPLE | {"score_column": None, "ratings": ratings, "reserves": []}
    expected = {"A": None, "B": "Music", "C": "Law", "D": "Music", "E": "Law"}
    assert placed(run("assignment", request)) == expected
    with pytest.raises(InvalidInput, match='row 1: "A" is not in `ratings`'):
        run("assignment", request | {"ratings": ratings | {"where": {"id": list("BCDE")}}})


def test_scores_may_come_from_an_outcome_model(run):
    score = np.linspace(50, 100, 40)
    past = {"score": score.tolist(), "up": score.tolist(), "down": (200 - score).tolist()}
    learning = {"feature_columns": ["score"], "outcome_columns": ["up", "down"]}
    model = run("outcome_model", {"data": {"columns": past}} | learning)["outcome_model_id"]
    request = EXAMPLE | {"score_column": None, "outcome_model_id": model}
    for outcome, scores in ("up", [5, 4, 3, 2, 1]), ("down", [1, 2, 3, 4, 5]):
        expected = placed(run("assignment", with_columns(score=scores)))
        assert placed(run("assignment", request | {"outcome": outcome})) == expected
    with pytest.raises(InvalidInput, match='"up", "down"'):
        run("assignment", request)


A = "a", "X", 1, 5, "low"
TWO = [LOW | {"places": 1}, {"column": "first", "value": "law", "places": 1}]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (long(A, ("a", "Q", 2, 5), X=1), 'row 2: "Q" is not one of the programs'),
        (long(A, ("a", None, 2, 5), X=1), "row 2: the value is missing"),
        (long(A, ("b", "X", 1, 5), ("a", "x", 2, 5), X=1), "row 3: .* ranked twice.* row 1"),
        (long(A, ("a", "Y", 1, 5), X=1, Y=1), 'row 2: "1" is one applicant.s rank twice.* row 1'),
        (long(A, ("b", "X", 0, 5), X=1), 'row 2: "0" is not a whole number from 1'),
        (long(("a", "X", 10, 5), X=1), "No row has 1"),
        (long(A, ("b", "X", 1, None), X=1), '"score", row 2: the value is missing'),
        (long(A, X=1.5), 'In `programs`: Column "places", row 1'),
        (long(A, X=1, x=2), 'In `programs`: .* row 2: "x" is listed twice'),
        (with_columns(second=["Law"] + [None] * 4), 'row 1: "Law" is ranked twice.* "first"'),
        (with_columns(second=[None] * 4 + ["Art"]), 'row 5: "Art" is not one of the programs'),
        (with_columns(first=[None] * 5, second=[None] * 5), "Nobody has chosen"),
        (with_columns(id=list("ABCDA")), "row 5: .* already the id of row 1"),
        (EXAMPLE | {"reserves": TWO}, 'Row 3 counts for two reserves of "Law"'),
        (EXAMPLE | {"reserves": [LOW | {"places": 3}]}, '"Law" add up to 3'),
        (EXAMPLE | {"reserves": [LOW | {"share": 0.2}]}, "less than one place"),
        (EXAMPLE | {"reserves": [LOW | {"places": 1}] * 2}, "listed twice"),
        (EXAMPLE | {"reserves": [LOW | {"places": 1, "value": "poor"}]}, 'No row has "poor"'),
        (EXAMPLE | {"reserves": [LOW | {"places": 1, "program": "Art"}]}, '"Art" is not one'),
        (
            long(A, ("a", "Y", 2, 5), X=1, Y=1) | {"reserves": [LOW | {"places": 1}]},
            "row 2: the value is missing, and this applicant has one",
        ),
        (
            long(A, ("a", "Y", 2, 5, "high"), X=1, Y=1) | {"group_columns": ["income"]},
            'row 2: "high" is not what this applicant has in row 1',
        ),
    ],
)
def test_what_is_ambiguous_is_refused_by_row(run, request_, message):
    with pytest.raises(InvalidInput, match=message):
        run("assignment", request_)


def test_reserves_on_two_columns_are_taken_where_nobody_counts_for_both_in_one_program(run):
    reserves = [TWO[0] | {"program": "Law"}, TWO[1] | {"program": "Music"}]
    assert placed(run("assignment", EXAMPLE | {"reserves": reserves}))["C"] == "Law"


def test_the_form_takes_two_files_and_a_reserve(run):
    data, places = (run.upload(path)["dataset_id"] for path in FILES)
    answers = {f"/{field}": column for field, column in LONG.items()}
    answers |= {"/programs/dataset_id": places, "/reserves": "0", "/reserves/0/share": "30"}
    answers |= {f"/reserves/0/{key}": value for key, value in LOW.items()}
    posted = {name + end: [quote(value)] for name, value in answers.items() for end in ("", "~")}
    form, _ = fill(run.context(), forms()["assignment"], {"file": data}, posted)
    assert not form.errors
    assert run("assignment", form.value)["programs"][0]["reserves"][0]["places"] == 3


def test_the_form_keeps_the_order_of_choice_columns(run):
    run("assignment", EXAMPLE | {"choice_columns": ["second", "first"]})
    form, _ = fill(run.context(), forms()["assignment"], {"job": run.job_id}, {})
    assert not form.errors
    assert form.value["choice_columns"] == ["second", "first"]
    choice = next(each for each in form.walk() if each.pointer == "/choice_columns/0")
    assert (choice.widget, choice.texts) == ("select", ["second"])


@pytest.mark.filterwarnings("ignore::evenhand.EvenhandWarning")
def test_the_client_takes_paths_and_frames(service):
    with evenhand.connect(service.url) as client:
        by_path = client.assign(FILES[0], programs=FILES[1], **LONG)
        data, places = map(pl.read_csv, FILES)
        by_frame = client.assign(data, programs=places, **LONG)
        assert by_frame.table()["program"].to_list() == list(placed(by_path).values())
        marks = data.group_by("id").agg(low=pl.min("score"), high=pl.max("score"))
        ratings = client.rate(marks, id_column="id", score_columns=["low", "high"])
        by_merit = LONG | {"score_column": None, "ratings": ratings}
        rated = client.assign(data, programs=places, **by_merit)
        merits = [each.merit.value for each in ratings.candidates]
        assert min(abs(merit - rated.programs[0].cutoff) for merit in merits) < 1e-6
        later = client.waiting_list(data, policy=rated, declined=["S003"])
        assert "S003" not in later.selected
        assert client.explain(data, policy=later, candidate="S003").decision.status == "declined"
