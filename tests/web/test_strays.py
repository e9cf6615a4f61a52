"""No page shows a field's name, a warning's code or an id to someone who does not code."""

import copy
import re

import pytest

from app.catalog import job_kinds
from app.features.monitors.monitors import EXAMPLE as MONITOR
from tests.service import ROOT
from tests.web.forms import AS_A_BROWSER, Page, visit
from tests.web.strays import strays

WAIT = {"Prefer": "wait=100"}
FILES = {path.stem: path.read_text() for path in (ROOT / "app/examples").glob("*.csv")}


def tables_in(request):
    """The inline data of a request, at any depth."""
    if isinstance(request, dict):
        if request.keys() & {"rows", "columns"}:
            yield request
        for part in request.values():
            yield from tables_in(part)


OWN = {
    word
    for text in [
        "merit_error",  # A column of the file that a job of ratings makes.
        *FILES,
        *FILES.values(),
        *(str(table) for kind in job_kinds().values() for table in tables_in(kind.example)),
    ]
    for word in re.findall(r"\w+_\w+", text)
}


class Reader:
    """Follows every link, and reads each page once."""

    def __init__(self, client):
        self.client, self.seen, self.found = client, set(), set()

    def read(self, page):
        self.found |= strays(page.response.text, OWN)
        return page

    def browse(self, address, depth=1):
        page = self.read(visit(self.client, address))
        for link in page.links.values() if depth else ():
            is_page = not re.search(r"^/(v1|docs)|\.", link.path) and link.host == page.url.host
            if is_page and (link.path, link.query) not in self.seen:
                self.seen.add((link.path, link.query))
                self.browse(link, depth - 1)
        return page

    def run(self, kind, request):
        answer = self.client.post(kind.path, json=request, headers=WAIT).json()
        return answer.get("id") or answer.get("job_id")


@pytest.fixture(scope="module")
def seen():
    return set()


@pytest.fixture
def reader(keyed_service, seen):
    with keyed_service("sqlite").client("key-reader") as client:
        reader = Reader(client)
        reader.seen = seen
        yield reader


def assert_plain(reader):
    assert not reader.found, "\n".join(sorted(reader.found))


@pytest.mark.parametrize(
    "text",
    ["label_column", "`x`", "0" * 32, "quotas/1", "At /limits:", "4.4e-16", "It is null"],
)
def test_a_stray_is_seen(text):
    assert strays(f"<section id=provenance><section></section></section><p>{text}</p>")


@pytest.mark.parametrize("kind", job_kinds().values(), ids=job_kinds())
def test_a_job_and_all_that_it_leads_to(reader, kind):
    assert "Keep it" in reader.browse(f"/jobs/{reader.run(kind, kind.example)}").text
    if kind.showcase:
        job = Page(reader.client, reader.client.post(f"/examples/{kind.name}")).job
        assert reader.client.get(job, headers=WAIT).json()["status"] == "succeeded"
        reader.browse(job.removeprefix("/v1"))
    assert_plain(reader)


@pytest.mark.parametrize("kind", job_kinds().values(), ids=job_kinds())
def test_a_failed_job_and_its_refused_form(reader, kind):
    """Its data is all empty or, where it has none, a candidate goes by another name."""
    request = copy.deepcopy(kind.example)
    for table in tables_in(request):
        if "rows" in table:
            table["rows"] = [dict.fromkeys(row) for row in table["rows"]]
        else:
            table["columns"] = {k: [None] * len(cells) for k, cells in table["columns"].items()}
    if "candidates" in request:
        request["candidates"][0] = "Z"
        request |= {"constraints": {"include": ["A"]}} if kind.name == "draw" else {}
    job = reader.run(kind, request)
    assert "could not be done" in reader.browse(f"/jobs/{job}", depth=0).text
    form = reader.browse(f"/ask/{kind.name}?job={job}", depth=0)
    assert form.errors
    reader.read(form.send())
    reader.read(form.send({name: [] for name in form.values if name and "column" in name}))
    assert_plain(reader)


def test_what_is_kept(reader):
    client, kinds = reader.client, job_kinds()
    jobs = [reader.run(kinds[name], kinds[name].example) for name in ("fit", "outcome_model")]
    dossier = client.post("/v1/dossiers", json={"name": "For the board", "job_ids": jobs}).json()
    monitor = client.post("/v1/classifier/monitors", json=MONITOR).json()
    odd = "Title\n\na,a,,b\n1,x,,#N/A\n2,X,,3\nTotal,,,\n"
    file = client.post("/v1/datasets?name=odd.csv", content=odd).json()
    for path, stored in {"dossiers": dossier, "monitors": monitor, "files": file}.items():
        assert reader.browse(f"/{path}/{stored['id']}").response.status_code == 200
    assert reader.browse(f"/dossiers/{dossier['id']}/report.html", depth=0).response.is_success
    for path in ("/", "/jobs", "/rules", "/models", "/monitors", "/dossiers", "/files"):
        assert reader.browse(path, depth=int(path != "/jobs")).response.status_code == 200
    assert_plain(reader)


def test_a_report_follows_the_name_of_its_rule(reader):
    client, fit, audit = reader.client, job_kinds()["fit"], job_kinds()["audit"]
    rule = client.post(fit.path, json=fit.example, headers=WAIT).json()["result"]["rule_id"]
    request = {name: fit.example[name] for name in ("data", "group_columns", "weight_column")}
    job = reader.run(audit, request | {"rule_id": rule})
    assert "equalized odds within 2 points" in reader.browse(f"/jobs/{job}", depth=0).text
    client.patch(f"/v1/classifier/rules/{rule}", json={"name": "Loans 2025"}).raise_for_status()
    assert "Loans 2025" in reader.browse(f"/jobs/{job}", depth=0).text
    client.delete(f"/v1/classifier/rules/{rule}").raise_for_status()
    assert "since been deleted" in reader.browse(f"/jobs/{job}", depth=0).text
    reader.read(visit(client, f"/ask/audit?job={job}").send())
    assert_plain(reader)


def test_problem_pages(reader):
    gone = "f" * 32
    for path in ("nowhere", f"jobs/{gone}", f"rules/{gone}", f"ask/audit?job={gone}", "ask/x"):
        assert reader.browse(f"/{path}", depth=0).response.status_code == 404
    refused = reader.client.post("/rules", files={"file": b"{}"}, headers=AS_A_BROWSER)
    assert reader.read(Page(reader.client, refused)).response.status_code == 422
    assert_plain(reader)
