"""Naming, searching, paging, downloading and deleting, in the API and on the pages."""

import io
import uuid

import openpyxl
import pytest

from app.catalog import job_kinds
from app.features.monitors.monitors import EXAMPLE as MONITOR
from app.features.rules.shared.rules import EXAMPLE as RULE
from app.web.lists import PAGE
from tests.reports.cases import MARKUP
from tests.web.forms import AS_A_BROWSER, visit

AUDIT, FIT = job_kinds()["audit"], job_kinds()["fit"]


def submit(client, kind=AUDIT, **changes):
    body, wait = kind.example | changes, {"Prefer": "wait=100"}
    return client.post(kind.path, json=body, headers=wait).raise_for_status().json()


def test_jobs_are_found_by_name_kind_and_status(engine, keyed_service):
    with keyed_service(engine).client("key-ben") as client:
        names = ["ÉTÉ 100%\x00", "Winter", "Bel été", None]
        ids = [submit(client, name=name)["id"] for name in names]
        fit = submit(client, FIT, name="été")["id"]

        def found(**query):
            page = client.get("/v1/jobs", params=query).json()
            return [job["id"] for job in page["items"]], page["next_cursor"]

        assert found(name="été") == ([fit, ids[2], ids[0]], None)
        assert found(name="été", kind="audit", limit=1) == ([ids[2]], ids[2])
        assert found(name="été", kind="audit", cursor=ids[2]) == ([ids[0]], None)
        assert found(name="%", status="succeeded") == ([ids[0]], None)
        assert found(name="été", status="failed") == ([], None)
        assert client.get("/v1/classifier/rules?name=ÉT").json()["items"][0]["name"] == "été"


def test_a_new_name_reaches_the_report_and_the_downloads(client):
    rows = "g,p\nJosé,1\n=1+1,0\n007,1\nbell\x07,0\n"
    file = client.post("/v1/datasets?name=first", content=rows).json()["id"]
    request = {"data": {"dataset_id": file}, "group_columns": ["g"], "prediction_column": "p"}
    job = client.post(AUDIT.path, json=request | {"name": "Draft"}).json()
    assert job["description"] == 'first: "g", "p"'
    assert "Draft" in client.get(job["links"]["report"]).text
    client.patch(job["links"]["self"], json={"name": 'Prêts/"24"'}).raise_for_status()
    assert "Prêts/&#34;24" in client.get(job["links"]["report"]).text
    client.patch(f"/v1/datasets/{file}", json={"name": "renamed.csv"}).raise_for_status()
    assert "renamed.csv" in client.get(job["links"]["report"]).text

    workbook = client.get(f"{job['links']['self']}/table.xlsx")
    assert workbook.headers["Content-Disposition"] == (
        "attachment; filename=\"Pr_ts 24.xlsx\"; filename*=UTF-8''Pr%C3%AAts%2024.xlsx"
    )
    sheets = openpyxl.load_workbook(io.BytesIO(workbook.content))
    groups = sheets["Selection by group"]["A"][-4:]
    assert {cell.value for cell in groups} == {"José", "=1+1", "007", "bell\\x07"}
    assert {cell.data_type for cell in groups} == {"s"}
    assert "Pr_ts 24.csv" in client.get(job["links"]["table"]).headers["Content-Disposition"]
    for_programs = client.get(job["links"]["table"]).content
    assert for_programs.startswith(b"group.g,")
    for_readers = client.get(f"/jobs/{job['id']}/table.csv").content
    assert for_readers.startswith(b"\xef\xbb\xbf")
    assert {"José", "'=1+1"} <= {line.split(",")[0] for line in for_readers.decode().splitlines()}


def test_a_list_pages_and_keeps_its_search(client):
    mark = uuid.uuid4().hex
    for number in range(PAGE + 1):
        client.post(
            "/v1/classifier/rules", json=RULE | {"format_version": 2, "name": f"{mark} {number}"}
        )
    first = visit(client, f"/rules?search={mark.upper()}")
    assert [name for name in first.follow("Older").links if mark in name] == [f"{mark} 0"]
    assert sum(mark in name for name in first.links) == PAGE


@pytest.mark.parametrize("sort", ["jobs", "files", "rules", "monitors"])
def test_everything_is_renamed_and_deleted_from_its_page(client, sort):
    if sort == "jobs":
        id_ = submit(client)["id"]
    elif sort == "files":
        id_ = client.post("/v1/datasets", content="a,b\n1,2\n").json()["id"]
    else:
        example = RULE if sort == "rules" else MONITOR
        id_ = client.post(f"/v1/classifier/{sort}", json=example).json()["id"]
    name = f"{MARKUP} {id_}"
    assert client.post(f"/{sort}/{id_}/rename", data={"name": " "}).status_code == 422
    assert client.post(f"/{sort}/{id_}/rename", data={"name": name}).status_code == 303
    listing = visit(client, f"/{sort}?search={id_}")
    page = listing.follow(name)
    assert page.values["name"] == [name] and "img" not in page.tags | listing.tags
    assert client.post(f"/{sort}/{id_}/delete").status_code == 303
    gone = visit(client, page.url)
    assert gone.response.status_code == 404 and "may have been deleted" in gone.text


def test_an_exported_rule_can_be_imported(client):
    rule = client.post("/v1/classifier/rules", json=RULE).json()
    exported = client.get(visit(client, f"/rules/{rule['id']}").links["Export the rule"])
    copy = client.post("/rules", files={"file": exported.content}).headers["Location"]
    assert client.get(f"/v1/classifier/{copy}").json() | {"id": rule["id"]} == rule
    refusal = client.post("/rules", files={"file": b"a,b"}, headers=AS_A_BROWSER)
    assert refusal.status_code == 422 and "not an exported rule" in refusal.text


def test_only_a_browser_gets_links_in_a_report_and_problems_as_pages(client):
    job = submit(client)
    page = visit(client, job["links"]["report"])
    assert page.links["Home"].path == "/"
    for link in ("Next steps", "Table for Excel", "Request"):
        assert client.get(page.links[link]).status_code == 200
    saved = client.get(page.follow("Next steps").links["Save the report"], headers=AS_A_BROWSER)
    assert saved.content == client.get(job["links"]["report"]).content
    assert "<nav" not in saved.text
    client.delete(job["links"]["self"])
    assert "Go to the home page" in visit(client, job["links"]["report"]).links
    assert client.get(job["links"]["report"]).json()["status"] == 404
    assert client.get(job["links"]["self"], headers=AS_A_BROWSER).json()["status"] == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:8000", "Host": "localhost:8000"}, 404),
        ({"Origin": "http://proxy.example", "X-Forwarded-Host": "proxy.example"}, 404),
    ],
)
def test_a_form_is_taken_only_from_this_site(client, headers, status):
    assert client.post("/jobs/absent/delete", headers=headers).status_code == status


def test_a_job_that_failed_has_no_report_and_leads_back_to_its_form(client):
    kind = job_kinds()["evaluation"]
    request = kind.example | {"policy": {"kind": "set", "members": ["nobody"]}}
    job_id = client.post(kind.path, json=request).json()["job_id"]
    assert client.get(f"/v1/jobs/{job_id}/report").status_code == 409
    form = visit(client, f"/jobs/{job_id}").follow("Go back to the form")
    assert '"nobody"' in form.errors["policy-set-members"]
