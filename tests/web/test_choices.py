"""What a form offers in place of typing: a frontier's points, dates, and rules to drop."""

import pytest

from app.catalog import job_kinds
from tests.web.forms import visit
from tests.web.test_marks import WAIT, result_of, upload

pytestmark = pytest.mark.slow


def job_page(client, kind, request):
    job = client.post(job_kinds()[kind].path, json=request, headers=WAIT).json()
    return job, visit(client, f"/jobs/{job['id']}")


def after(sent):
    result_of(sent)
    return visit(sent.client, sent.job.removeprefix("/v1"))


@pytest.mark.parametrize(
    ("typed", "read", "error"),
    [
        ("03/31/2025", "2025-03-31", None),
        ("31.3.2025", "2025-03-31", None),
        ("March 4, 2025", "2025-03-04", None),
        ("04/04/2025", "2025-04-04", None),
        ("03/04/2025", None, "could be 4 March 2025 or 3 April 2025"),
        ("02/30/2025", None, "is not a date"),
        ("2025", None, "is not a date"),
    ],
)
def test_a_typed_date_is_read_and_never_guessed(client, typed, read, error):
    file = upload(client, "sex,hired\nF,1\nM,0")
    answers = {"/group_columns": "sex", "/prediction_column": "hired", "/favorable": "yes"}
    sent = visit(client, f"/ask/impact_ratios?file={file}").send(answers | {"/audit_date": typed})
    if error:
        assert error in sent.errors["audit_date"]
    else:
        assert client.get(f"{sent.job}/request").json()["audit_date"] == read


def test_a_point_of_a_frontier_is_chosen(client):
    answers = {"favorable": "yes", "uses_group": True, "randomize": True}
    job, page = job_page(client, "frontier", job_kinds()["frontier"].example | answers)
    form = page.follow("Make the rule for one tolerance")
    assert form.options["/tolerance"] == ["0", "5", "10", "20", "%20typed"]
    assert list(form.send().errors) == ["tolerance"]
    fit = result_of(form.send({"/tolerance": "5"}))
    assert fit["expected_loss"] == pytest.approx(job["result"]["points"][1]["expected_loss"])
    other = form.choose({"/tolerance": " typed"}).send({"/tolerance/typed": "7.5"})
    assert client.get(f"{other.job}/request").json()["tolerance"] == 0.075


def test_a_plain_unknown_can_be_kept_as_a_group(client):
    file = upload(client, "sex,hired\nF,1\nM,0\nUnknown,1")
    answers = {"/group_columns": "sex", "/prediction_column": "hired", "/favorable": "yes"}
    form = visit(client, f"/ask/audit?file={file}").choose(answers)
    assert list(form.send({"/unknown_values": [" none", "F"]}).errors) == ["unknown_values"]
    again = after(form.send({"/unknown_values": " none"})).follow("Run it again with a change")
    assert len(result_of(again.send())["groups"]) == 3


def test_people_are_offered_with_what_is_shown_beside_their_ids(client):
    file = upload(client, "id,club\n7,Chess\n8,Choir")
    form = visit(client, f"/ask/explanation?file={file}")
    assert "8 (Choir)" in form.choose({"/carry_columns": "club"}).text


def test_reviews_without_ids_are_known_by_their_rows(client):
    rows = [f"{k % 5 + 1},{k % 5 + k % 2},{k % 4 + 2}" for k in range(12)]
    file = upload(client, "\n".join(["A,B,C", *rows]))
    form = visit(client, f"/ask/ratings?file={file}").choose({"/source": "score_columns"})
    sent = form.send({"/id_column": " none", "/score_columns": list("ABC")})
    assert {int(row["id"]) for row in result_of(sent)["candidates"]} == set(range(1, 13))


@pytest.fixture
def committee(client, tmp_path):
    """C and E are from the north, and A, the best, is barred."""
    rows = zip("ABCDE", "SSNSN", (9, 8, 7, 6, 1), strict=True)
    lines = [f"{id_},{region},{score},{tmp_path.name}" for id_, region, score in rows]
    quotas = [{"column": "region", "value": "N", "min": 1}]
    quotas += [{"column": "region", "value": "S", "max": 2}]
    return {
        "data": {"dataset_id": upload(client, "\n".join(["id,region,score,test", *lines]))},
        "id_column": "id",
        "constraints": {"size": {"min": 2, "max": 2}, "quotas": quotas, "exclude": ["A"]},
    }


@pytest.mark.parametrize(
    ("dropped", "added"), [([], "E"), (["quotas/0"], "D"), (["quotas/0", "exclude/A"], "A")]
)
def test_a_round_drops_an_inherited_rule_for_good(client, committee, dropped, added):
    utility = {"utility": {"kind": "additive", "value_column": "score"}}
    form = job_page(client, "optimization", committee | utility)[1].follow("Make a waiting list")
    assert 'Quota: at least 1 whose "region" is "N"' in form.text
    sent = form.send({"/declined": "C", "/drop_constraints": dropped})
    assert result_of(sent)["added"] == [added]
    later = after(sent).follow("Someone else declined")
    assert len(later.options["/drop_constraints"]) == 4 - len(dropped)
    assert later.values["/drop_constraints"] == []


def test_a_draw_drops_an_inherited_rule_for_later_rounds_too(client, committee):
    lottery, page = job_page(client, "lottery", committee)
    sent = page.follow("Hold the draw").send({"/drop_constraints": ["quotas/0", "quotas/1"]})
    assert result_of(sent)["constraints"]["quotas"] == []
    later = after(sent).follow("Someone declined")
    assert later.options["/drop_constraints"] == ["size", "exclude%2FA"]
    request = committee | {"policy": {"kind": "optimized", "job_id": lottery["id"]}}
    request |= {"drop_constraints": ["budget"]}
    refused = client.post(job_kinds()["draw"].path, json=request, headers=WAIT).json()
    assert 'no constraint "budget"' in refused["detail"]
