"""Later rounds of an assignment to programs, and its letters."""

import re

import numpy as np
import polars as pl
import pytest

from app.catalog import job_kinds
from app.core.errors import Conflict, InvalidInput
from app.jobs.downloads import job_report, job_table
from app.services.results import Finished
from app.web.asking import fill
from app.web.sections import forms
from tests.features.selection.programs import LOW, long, placed, random_request
from tests.features.selection.rounds import SCORE, after, delete, links
from tests.reports.cases import Page

EXAMPLE = job_kinds()["assignment"].example
DATA = {"data": EXAMPLE["data"]}


@pytest.fixture
def first(run):
    run("assignment", EXAMPLE)
    return run.job_id


def letters(run, request):
    run("assignment", request)
    rows = run("letters", {"data": request["data"]} | after(run.job_id))["letters"]
    return {row["id"]: row["letter"] for row in rows}


def test_one_refusal_moves_others_up_in_a_chain(run, first):
    result = run("waiting_list", DATA | after(first) | {"declined": ["A"]})
    assert placed(result) == {"A": None, "B": "Law", "C": "Law", "D": "Music", "E": None}
    assert (result["vacated"], result["assignment"]["moved"], result["unfilled"]) == (
        ["A"],
        ["B"],
        1,
    )
    assert result["assignment"]["programs"][0]["cutoff"] == 90
    assert result["assignment"]["overall"]["placed"]["value"] == 3 / 4
    page = Page(job_report(run.context(), run.job_id).decode())
    assert page.lead.startswith("1 declined, 1 moved up, 0 got a first offer")
    assert ["B", "Music", "Law", "1"] in page.rows
    table = pl.read_csv(job_table(run.context(), run.job_id))
    assert table.select("status", "previous_program", "program").row(1) == ("moved", "Music", "Law")
    assert pl.read_csv(job_table(run.context(), run.job_id, "csv", "programs"))["cutoff"][0] == 90


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_nobody_moves_down_in_any_sequence_and_earlier_rounds_can_be_deleted(run, seed):
    request, rng, gone = random_request(seed), np.random.default_rng(seed), set()
    result, rows = run("assignment", request), request["data"]["rows"]
    for _ in range(5):
        ranks, earlier = {row["id"]: row["rank"] or 99 for row in result["candidates"]}, run.job_id
        declined = rng.choice(list(ranks), rng.integers(4), replace=False).tolist()
        gone |= set(declined)
        shuffled = {"data": {"rows": [rows[k] for k in rng.permutation(len(rows))]}}
        source = shuffled if rng.integers(2) else {"candidates": list(ranks)}
        result = run("waiting_list", source | after(earlier) | {"declined": declined})
        delete(run, earlier)
        for row in result["candidates"]:
            assert (row["status"] == "declined") == (row["id"] in gone)
            assert row["id"] in gone or (row["rank"] or 99) <= ranks[row["id"]]
    rest = {"data": {"rows": [row for row in rows if row["id"] not in gone]}}
    assert placed(result) == placed(run("assignment", request | rest)) | dict.fromkeys(gone)


def test_only_the_latest_round_goes_on_and_letters_follow_it(run, first):
    run("waiting_list", DATA | after(first) | {"declined": ["A"]})
    second = run.job_id
    assert (links(run, first), links(run, second)) == ((None, second), (first, None))
    with pytest.raises(Conflict) as refusal:
        run("waiting_list", DATA | after(first) | {"declined": ["C"]})
    assert refusal.value.members["latest_job_id"] == second
    told = run("explanation", DATA | after(first) | {"candidate": "B"})
    assert told["later_round"] == second
    assert told["letter"].startswith('You have a place in "Law"')
    written = run("letters", DATA | after(first))["letters"]
    assert (written[0]["status"], written[1]["letter"]) == ("declined", told["letter"])
    written_by = run.job_id
    over = run("waiting_list", DATA | after(first) | {"declined": ["C"], "start_over": True})
    assert placed(over)["A"] == "Law"
    assert links(run, written_by) == (second, run.job_id)


def test_a_round_refuses_what_could_move_someone_down(run, first):
    changed = {"columns": EXAMPLE["data"]["columns"] | {"score": [95, 90, 85, 80, 99]}}
    with pytest.raises(InvalidInput, match="are not those of the earlier job"):
        run("waiting_list", {"data": changed} | after(first))
    with pytest.raises(InvalidInput, match="takes no other rules"):
        run("waiting_list", DATA | after(first) | {"constraints": {"exclude": ["A"]}})
    result = run("waiting_list", DATA | after(first) | {"seed": 5})
    assert result["provenance"]["seed"] == 0
    assert [each["code"] for each in result["warnings"]] == ["unused_field"]


@pytest.mark.parametrize("kind", ["evaluation", "draw"])
def test_an_assignment_is_not_taken_for_one_set(run, first, kind):
    utility = {"utility": SCORE} if kind == "evaluation" else {}
    with pytest.raises(InvalidInput, match="assigned applicants to programs"):
        run(kind, DATA | {"id_column": "id"} | utility | after(first))


def test_the_forms_of_the_next_steps_need_only_who_declined(run, first):
    posted = {"/declined~": [""], "/declined": ["A"]}
    form, _ = fill(run.context(), forms()["waiting_list"], {"job": first}, posted)
    assert not form.errors
    assert not run("waiting_list", form.value)["warnings"]
    assert job_kinds()["waiting_list"].offers(Finished(run.context(), run.job_id))[0] == "B: Law"
    form, _ = fill(run.context(), forms()["letters"], {"job": first}, {})
    assert run("letters", form.value)["letters"][0]["status"] == "declined"


def test_a_letter_gives_the_cutoff_that_applies_to_its_reader(run):
    rows = [("a", 90, "high"), ("b", 80, "high"), ("c", 60, "low"), ("d", 50, "low")]
    request = long(*[(id_, "X", 1, *own) for id_, *own in rows], X=2)
    told = letters(run, request | {"reserves": [LOW | {"places": 1}]})
    assert "the cut-off was 90, and you had 80. Of its 2 places, 1 went to a reserve" in told["b"]
    assert 'the cut-off was 60, and you had 50. You count for its reserve by "income"' in told["d"]
    told = letters(run, request | {"reserves": [LOW | {"places": 2}]})
    assert "all of its places went to reserves" in told["a"]


def test_a_letter_does_not_round_a_near_miss_into_a_tie(run):
    told = letters(run, long(("a", "X", 1, 1.00000002), ("b", "X", 1, 1.00000001), X=1))
    assert "the cut-off was 1.00000002, and you had 1.00000001." in told["b"]


@pytest.mark.parametrize("seed", range(6))
def test_every_letter_covers_each_preferred_program_and_is_true(run, seed):
    request = random_request(seed)
    result, rows = run("assignment", request), request["data"]["rows"]
    places = placed(result)
    for who, letter in letters(run, request).items():
        assert not re.search(r"p\d", letter)
        own = sorted((row for row in rows if row["id"] == who), key=lambda row: row["rank"])
        cases = re.findall(r'Choice \d, "(\w)": (.*)', letter)
        names = [row["program"] for row in own]
        assert [name for name, _ in cases] == names[: [*names, None].index(places[who]) + 1]
        for (name, text), row in zip(cases, own, strict=False):
            if not (said := re.match(r"the cut-off was (\d), and you had (\d)", text)):
                assert ("had room" in text) == (name == places[who])
                continue
            cutoff, score = map(int, said.groups())
            inside = [r for r in rows if r["program"] == name == places[r["id"]]]
            assert score == row["score"] and cutoff in [r["score"] for r in inside]
            assert all(r["score"] >= cutoff for r in inside if r["income"] == row["income"])
            if name != places[who]:
                assert score <= cutoff and ("you lost" in text) == (score == cutoff)
                assert "went to a reserve" in text or all(r["score"] >= cutoff for r in inside)


def test_an_explanation_says_where_the_applicant_stands(run, first):
    run("explanation", DATA | after(first) | {"candidate": "B"})
    page = Page(job_report(run.context(), run.job_id).decode())
    assert page.lead == "Candidate “B” has a place in “Music”, their choice 2."


def test_it_holds_where_nobody_has_a_place_or_everyone_has_declined(run):
    request = long(("a", "X", 1, 5, "low"), X=0) | {"group_columns": ["income"]}
    assert "it had no places" in letters(run, request)["a"]
    run("assignment", request)
    assert Page(job_report(run.context(), run.job_id).decode()).lead.startswith("Places went to 0")
    result = run("waiting_list", {"candidates": ["a"], "declined": ["a"]} | after(run.job_id))
    assert result["assignment"]["groups"][0]["placed"]["value"] is None
    assert ["a"] in Page(job_report(run.context(), run.job_id).decode()).rows
    assert pl.read_csv(job_table(run.context(), run.job_id))["status"].to_list() == ["declined"]
