"""Rounds of offers, through the workbench and the API."""

import pytest

from tests.features.selection.rounds import SCORE, after
from tests.web.forms import visit

WAIT = {"Prefer": "wait=60"}
LISTS = "/v1/selection/waiting-lists"
RULES = {"size": {"min": 40, "max": 40}, "budget": {"column": "fee", "max": 400}}


@pytest.fixture
def selection(client, tmp_path):
    """Forty of fifty are selected. The other ten cost twice as much, and the budget is spent."""
    # Each test has a file of its own, or its selection would repeat that of another.
    rows = [f"p{k},{100 - k},{10 if k < 40 else 20},{tmp_path.name}" for k in range(50)]
    file = client.post("/v1/datasets", content="\n".join(["id,score,fee,test", *rows])).json()["id"]
    people = {"data": {"dataset_id": file}, "id_column": "id", "utility": SCORE}
    request = people | {"constraints": RULES}
    return people, client.post("/v1/selection/optimizations", json=request, headers=WAIT).json()


def ended(page):
    """The job that a form has started, and its page."""
    job = page.client.get(page.job, headers=WAIT).json()
    return job, visit(page.client, f"/jobs/{job['id']}")


def test_a_refill_that_needs_a_larger_budget_keeps_the_other_rules(client, selection):
    _, first = selection
    form = visit(client, f"/jobs/{first['id']}").follow("Make a waiting list")
    failed, page = ended(form.send({"/declined": ["p0", "p1"]}))
    (advice,) = failed["error"]["relaxation"]
    assert (advice["constraint"], advice["to"]) == ("size", 39)
    again = page.follow("Run it again with a change")
    job, page = ended(again.send({"/constraints/budget/max": "420"}))
    assert job["result"]["added"] == ["p40", "p41"] and len(job["result"]["selected"]) == 40

    start = visit(client, f"/jobs/{first['id']}")
    assert "this page is out of date" in start.text
    offers = start.text.partition("Who holds an offer now")[2].partition(".")[0]
    assert "p41" in offers and "p0" not in offers
    assert start.follow("Someone else declined").values["/policy/optimized/job_id"] == [job["id"]]
    letters, page = ended(start.follow("Write all the letters").send())
    table = client.get(page.links["All the letters as CSV"]).text
    assert table.startswith("\ufeffCandidate,Status,What decided,Letter\np0,declined,")
    assert letters["based_on"] == job["id"]


def test_a_stale_start_is_refused_until_it_is_told_to_start_over(client, selection):
    people, first = selection
    request = (
        people | after(first["id"]) | {"constraints": {"budget": {"column": "fee", "max": 420}}}
    )
    letter = request | {"candidate": "p40"}
    letter = client.post("/v1/selection/explanations", json=letter, headers=WAIT).json()
    second = client.post(LISTS, json=request | {"declined": ["p0"]}, headers=WAIT).json()
    assert client.get(f"/v1/jobs/{first['id']}").json()["continued_by"] == second["id"]
    assert client.get(f"/jobs/{letter['id']}/letter.txt").status_code == 409

    refusal = client.post(LISTS, json=request, headers={"Prefer": "respond-async"})
    assert (refusal.status_code, refusal.json()["latest_job_id"]) == (409, second["id"])
    form = visit(client, f"/ask/waiting_list?job={second['id']}").send({"/declined": "p1"})
    assert "“Start over” ticked" in form.errors["start_over"]
    third, _ = ended(form.send({"/start_over": "on"}))
    assert third["result"]["vacated"] == ["p1"]
    assert visit(client, f"/ask/waiting_list?job={third['id']}").values["/start_over"] == []


def test_a_ranking_that_is_entered_again_does_not_forget_the_round_since(client, selection):
    def decline(*ids):
        form = visit(client, f"/ask/waiting_list?file={selection[0]['data']['dataset_id']}")
        answers = {"/policy/ranking/column": "score", "/policy/ranking/size": "3"}
        return form.choose({"/policy/kind": "ranking"}).send(answers | {"/declined": list(ids)})

    assert ended(decline("p0"))[0]["result"]["added"] == ["p3"]
    assert "A later round has changed these offers" in decline("p1").errors["start_over"]
