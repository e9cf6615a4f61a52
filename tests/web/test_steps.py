"""What a page offers once something has been deleted, and what a rule's page says of a yes."""

import pytest

from app.catalog import job_kinds
from tests.features.selection.rounds import SCORE, after
from tests.service import ROOT
from tests.web.forms import Page, visit

LOANS_FILE = ROOT / "app/examples/loans.csv"
WAIT = {"Prefer": "wait=100"}
LOANS = {"group_columns": ["gender"], "label_column": "repaid"}
FIT = LOANS | {"score_column": "score", "criterion": "equal_opportunity"}
AGAIN = "Run it again with a change"


def run(client, name, request):
    return client.post(job_kinds()[name].path, json=request, headers=WAIT).raise_for_status().json()


def upload(client, content):
    return {"dataset_id": client.post("/v1/datasets", content=content).json()["id"]}


def steps(client, job, *deleted):
    """The labels of the job's steps. Each opens, and shows nothing that has been deleted."""
    page = visit(client, f"/jobs/{job['id']}")
    assert ("Deleted since" in page.text) == bool(deleted)
    offered = page.response.text.partition("<h2>What next</h2>")[2].partition("</ul>")[0]
    labels = [label for label in page.links if f">{label}<" in offered.replace("&#39;", "'")]
    for label in labels:
        form = page.follow(label)
        assert form.response.status_code == 200 and not form.errors, label
        assert not any(id_ in form.response.text for id_ in deleted), label
    return labels


def test_a_fit_offers_no_step_on_its_deleted_rule_or_file(client):
    data = upload(client, LOANS_FILE.read_bytes())
    fit, other = (run(client, "fit", FIT | {"data": data}) for _ in range(2))
    rule = fit["result"]["rule_id"]
    audit = run(client, "audit", LOANS | {"data": data, "rule_id": rule, "id_column": "id"})
    assert "Decide on a new file" in steps(client, fit)

    client.post(f"/rules/{rule}/delete")
    assert steps(client, fit, rule) == ["See what other tolerances cost", AGAIN]
    assert not {AGAIN, "Watch the rule's decisions"} & set(steps(client, audit, rule))
    client.post(f"/files/{data['dataset_id']}/delete")
    assert {"Decide on a new file", AGAIN} <= set(steps(client, other, data["dataset_id"]))
    upload_page = visit(client, f"/jobs/{other['id']}").follow(AGAIN)
    sent = client.post(
        upload_page.url, files={"file": LOANS_FILE.read_bytes()}, follow_redirects=True
    )
    form = Page(client, sent).follow("Continue with this file")
    assert form.values["/label_column"] == ["repaid"] and not form.errors


def test_a_model_that_is_deleted_cannot_be_selected_with(client):
    job = run(client, "outcome_model", job_kinds()["outcome_model"].example)
    assert "Select with this model" in steps(client, job)
    client.post(f"/models/{(model := job['result']['outcome_model_id'])}/delete")
    assert steps(client, job, model) == [AGAIN]


def test_a_round_goes_on_without_the_one_before(client, tmp_path):
    rows = [f"p{k},{k},{tmp_path.name}" for k in range(6)]
    data = upload(client, "\n".join(["id,score,test", *rows]))
    people = {"data": data, "id_column": "id", "utility": SCORE}
    first = run(client, "optimization", people | {"constraints": {"size": {"min": 2, "max": 2}}})
    second = run(client, "waiting_list", people | after(first["id"]) | {"declined": ["p5"]})
    everything = steps(client, second)
    client.post(f"/jobs/{first['id']}/delete")
    assert steps(client, second, first["id"]) == everything[:-1]


@pytest.mark.parametrize(("favorable", "word", "version"), [("yes", "good", 1), ("no", "bad", 2)])
def test_a_rules_page_says_what_the_fit_was_told_of_a_yes(client, favorable, word, version):
    fit = run(client, "fit", job_kinds()["fit"].example | {"favorable": favorable})
    rule = client.get(f"/v1/classifier/rules/{fit['result']['rule_id']}").json()
    assert rule["format_version"] == version
    copy = client.post("/v1/classifier/rules", json=rule).json()
    for each in (rule, copy):
        assert f"{word} for the person" in visit(client, f"/rules/{each['id']}").text
