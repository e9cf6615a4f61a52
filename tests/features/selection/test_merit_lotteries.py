"""A lottery on merit, through its draw, its letters and a later round."""

import pytest

from app.core.errors import InvalidInput
from app.jobs.downloads import job_report
from app.web.asking import fill
from app.web.sections import forms
from tests.features.selection.test_ratings import EXAMPLE, LONG
from tests.reports.cases import Page

COLUMNS = {
    "id": list("ABCDEFGH"),
    "merit": [9, 6.1, 6, 6, 5.9, 2, 1, 8],
    "error": [0.3] * 8,
    "cost": [1] * 7 + [20],
    "site": ["north"] * 5 + ["south"] * 3,
}
POOL = {"data": {"columns": COLUMNS}, "id_column": "id"}
RULES = {"size": {"min": 3, "max": 3}, "budget": {"column": "cost", "max": 10}}
MERIT = {"merit": {"column": "merit", "error_column": "error"}}


def last_job(run):
    return {"kind": "optimized", "job_id": run.job_id}


def letters(run, policy):
    return {each["id"]: each for each in run("letters", POOL | {"policy": policy})["letters"]}


@pytest.fixture(scope="module")
def drawn(run):
    lottery, policy = run("lottery", POOL | MERIT | {"constraints": RULES}), last_job(run)
    public = {"commitment": lottery["commitment"], "seed_text": "4 8 15"}
    return lottery, policy, run("draw", POOL | public | {"policy": policy}), last_job(run)


def test_the_finding_says_who_is_sure_who_is_out_and_what_it_costs(run, drawn):
    lottery, policy, *_ = drawn
    chances = {each["id"]: each["probability"] for each in lottery["candidates"]}
    assert chances["A"] == 1 > chances["B"] > chances["C"] == chances["D"] > chances["E"] > 0
    assert lottery["impossible"] == ["H"] and chances["F"] == chances["G"] == 0
    assert lottery["best_merit"] == pytest.approx(21.1)
    assert 20.9 < lottery["expected_merit"] < 21.1
    page = Page(job_report(run.context(), policy["job_id"]).decode())
    assert page.lead == (
        "Of 8 candidates, 1 is all but sure of a place, 3 are all but out, and 4 are in the "
        "lottery for about 2 places."
    )


def test_the_order_of_rows_does_not_change_the_commitment(run, drawn):
    data = {"data": {"columns": {name: cells[::-1] for name, cells in COLUMNS.items()}}}
    again = run("lottery", POOL | data | MERIT | {"constraints": RULES})
    assert again["commitment"] == drawn[0]["commitment"]
    assert again["merits"] == COLUMNS["merit"][::-1]


def test_the_published_list_gives_the_same_draw(run, drawn):
    lottery, _, draw, _ = drawn
    public = {
        "policy": lottery["policy"],
        "commitment": lottery["commitment"],
        "seed_text": "4 8 15",
    }
    assert run("draw", POOL | public)["selected"] == draw["selected"]


def test_each_letter_says_whether_the_score_the_draw_or_the_rules_decided(run, drawn):
    sent = letters(run, drawn[3])
    causes = [sent[id_]["decided_by"] for id_ in "ACFH"]
    assert causes == ["merit", "draw", "merit", "rules"]
    assert "yours is 2." in sent["F"]["letter"]
    assert "Your score decided your case: it is too low" in sent["F"]["letter"]
    assert not any("equal" in each["letter"] for each in sent.values())


def test_someone_whom_a_quota_keeps_out_is_told_so(run):
    rules = {"size": RULES["size"], "quotas": [{"column": "site", "value": "south", "min": 2}]}
    run("lottery", POOL | MERIT | {"constraints": rules})
    sent = letters(run, last_job(run))
    assert (
        "Your score and the rules" in sent["B"]["letter"]
        and 'quota by "site"' in sent["B"]["letter"]
    )
    assert "too low" not in sent["B"]["letter"]


@pytest.mark.slow
def test_a_freed_place_is_drawn_on_merit_too(run):
    pool = POOL | {"data": {"columns": COLUMNS | {"id": list("abcdefgh")}}}
    run("lottery", pool | MERIT | {"constraints": RULES})
    run("draw", pool | {"policy": last_job(run), "seed": 1})
    later = run("waiting_list", pool | {"policy": last_job(run), "declined": ["a"], "seed": 1})
    listed = {id_ for each in later["redraw"]["policy"]["sets"] for id_ in each["members"]}
    assert listed == set("bcde")
    assert "followed merit" in " ".join(later["finding"]["notes"])


def test_a_negative_error_is_refused_with_its_row(run):
    data = {"data": {"columns": COLUMNS | {"error": [0.3] * 7 + [-1]}}}
    with pytest.raises(InvalidInput, match='row 8: "-1" is negative'):
        run("lottery", POOL | data | MERIT | {"constraints": RULES})


@pytest.mark.slow
def test_ratings_fill_in_the_form_of_such_a_lottery(run):
    rated = run("ratings", {"data": run.upload(EXAMPLE), "places": 12} | LONG)
    form, _ = fill(run.context(), forms()["lottery"], {"job": run.job_id}, {})
    found = run("lottery", form.value)
    chances = {each["id"]: each["probability"] for each in found["candidates"]}
    assert found["expected_size"] == 12
    assert (
        chances[rated["candidates"][0]["id"]] == 1 and chances[rated["candidates"][-1]["id"]] == 0
    )
