"""Titles, searches and query parameters, and deleting what unfinished jobs need."""

import html
import re
from urllib.parse import urlencode

import pytest

from app.catalog import job_kinds
from app.features.monitors.monitors import EXAMPLE as MONITOR
from app.features.rules.shared.rules import EXAMPLE as RULE
from tests.props.jobs import ASYNC
from tests.web.forms import AS_A_BROWSER, Page, visit

AUDIT, FIT = job_kinds()["audit"], job_kinds()["fit"]
CSV = "Größe,p\na,1\nb,0\n"


@pytest.fixture(scope="module")
def idle(new_database, start_for_module):
    """With no worker, every job stays unfinished. Each test has a name of its own."""
    keys = ",".join(f"{name}:{name}" for name in ("searcher", "deleter", "program", "stranger"))
    return start_for_module(new_database(), workers=0, api_keys=keys).ready()


def upload(client):
    return client.post("/v1/datasets?name=Été.csv", content=CSV).json()["id"]


def audit(client, file, **more):
    request = {"data": {"dataset_id": file}, "group_columns": ["Größe"], "prediction_column": "p"}
    return client.post(AUDIT.path, json=request | more, headers=ASYNC).json()["id"]


def listed(page):
    return [title for title, to in page.links.items() if re.search("/[0-9a-f]{32}$", to.path)]


def test_titles_differ_and_a_search_finds_whatever_a_list_shows(idle):
    client = idle.client("searcher")

    def found(sort, text):
        return listed(visit(client, f"/{sort}?{urlencode({'search': text})}"))

    file = upload(client)
    first, *_ = [audit(client, file, name=name) for name in (None, None, "Spring 100%")]
    client.post(FIT.path, json=FIT.example, headers=ASYNC)
    client.post(f"/v1/jobs/{first}/cancel")
    audits = ["Spring 100%", "Audit 2", "Audit 1"]
    assert found("jobs", "") == ["Fair rule 1", *audits]
    assert found("jobs", "Audit") == found("jobs", "ÉTÉ.CSV  grösse") == audits
    assert found("jobs", "audit 2") == ["Audit 2"]
    assert found("jobs", "cancelled audit") == ["Audit 1"]
    assert found("jobs", "%") == found("jobs", "spring 100") == ["Spring 100%"]
    assert found("jobs", "_") == found("jobs", "\x00") == found("jobs", "audit winter") == []
    client.post(f"/jobs/{first}/rename", data={"name": "Winter"})
    assert found("jobs", "audit winter") == ["Winter"]

    for sort, example in (("rules", RULE), ("rules", RULE), ("monitors", MONITOR)):
        client.post(f"/v1/classifier/{sort}", json=example).raise_for_status()
    assert found("rules", "") == ["Rule 2", "Rule 1"]
    for sort in ("jobs", "files", "rules", "monitors"):
        page = visit(client, f"/{sort}")
        row = re.search(r"(?s)<li id=.*?</li>", page.response.text)[0]
        shown = html.unescape(re.sub("<.*?>", " ", row))
        assert listed(page)[0] in found(sort, shown), shown
        assert listed(visit(idle.client("stranger"), f"/{sort}?search=utc")) == []


def test_deleting_a_file_first_shows_the_jobs_that_need_it(idle):
    client = idle.client("deleter")
    file, other = upload(client), upload(client)
    jobs = [audit(client, file), audit(client, other)]

    def delete(cancel=()):
        answer = client.post(f"/files/{file}/delete", data={"cancel": cancel}, headers=AS_A_BROWSER)
        return Page(client, answer)

    def statuses():
        return [client.get(f"/v1/jobs/{id_}").json()["status"] for id_ in jobs]

    warning = delete()
    assert "1 unfinished job would fail" in warning.text and "Audit 1" in warning.links
    jobs.append(audit(client, file))
    again = delete(warning.values["cancel"])
    assert "2 unfinished jobs" in again.text and statuses() == ["queued"] * 3
    assert again.follow("Keep it for now").response.status_code == 200
    assert delete(again.values["cancel"]).response.status_code == 303
    assert statuses() == ["cancelled", "queued", "cancelled"]
    assert client.get(f"/v1/datasets/{file}").status_code == 404


def test_a_programs_deletion_ends_those_jobs_at_once_and_says_why(idle):
    client = idle.client("program")
    job, other = audit(client, file := upload(client)), audit(client, upload(client))
    assert idle.client("stranger").delete(f"/v1/datasets/{file}").status_code == 404
    assert client.get(f"/v1/jobs/{job}").json()["status"] == "queued"
    assert client.delete(f"/v1/datasets/{file}").status_code == 204
    ended = client.get(f"/v1/jobs/{job}").json()
    assert ended["status"] == "failed" and "was deleted before" in ended["error"]["detail"]
    assert client.get(f"/v1/jobs/{other}").json()["status"] == "queued"
    page = visit(client, f"/jobs/{job}")
    assert "Go back to the form" not in page.links
    assert page.links["Run it again with a change"].path == "/files/new"


def test_every_route_refuses_a_query_parameter_that_it_does_not_take(client):
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method in operations:
            answer = client.request(method, path.replace("{id}", "0" * 32), params={"limt": 5})
            if path.startswith("/health/"):
                assert answer.status_code == 200
            else:
                assert answer.status_code == 422, (method, path)
                assert '"limt"' in answer.json()["detail"]
    assert '"limit"' in client.get("/v1/jobs?limt=5").json()["detail"]
    assert (
        '"status" only once' in client.get("/v1/jobs?status=failed&status=queued").json()["detail"]
    )
    several = client.post("/v1/datasets?missing_values=a&missing_values=b", content=CSV)
    assert several.status_code == 201
    page = visit(client, "/jobs?serach=x")
    assert page.response.status_code == 422 and "serach" in page.text
