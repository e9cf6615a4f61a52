"""Making, keeping and showing dossiers."""

import io
import json
import time

import pandas as pd
import polars as pl
import pytest

import evenhand
from app.catalog import job_kinds
from app.core.errors import InvalidInput, NotFound, TooLarge
from app.features.dossiers import bundle, copies
from app.services.context import Context
from app.settings import Settings
from app.storage import jobs, retention
from app.storage.owned import new_id
from tests.conftest import Runner
from tests.features.dossiers.bundles import job, make, verify
from tests.reports.cases import MARKUP, Page, hostile
from tests.service import ROOT

AUDIT = job_kinds()["audit"]


def create(context, *job_ids):
    return copies.create(context, json.dumps({"name": "Review", "job_ids": job_ids}).encode())[0]


@pytest.mark.slow
def test_the_document_has_its_parts_in_order_and_each_method_once(run):
    ids = [job(run, "audit", hostile("audit") | {"name": MARKUP}), job(run, "audit", AUDIT.example)]
    made = make(run, *ids, name=MARKUP, author=MARKUP, summary=f"{MARKUP}\nSecond paragraph")
    page = Page(made.files["report.html"].decode())
    order = ["findings", "data", "report-1-finding", "report-2-finding", "methods"]
    assert [name for name in page.sections if name in order] == order
    assert not page.tags & {"img", "script"} and MARKUP in page.sections["findings"]
    anchors = {value for name, value in page.attributes if name == "id"}
    links = {value[1:] for name, value in page.attributes if name == "href" and value[0] == "#"}
    assert "report-2" in links and links <= anchors
    paragraphs = [line for line in page.sections["methods"].splitlines() if len(line) > 60]
    assert len(set(paragraphs)) == len(paragraphs) > 0
    assert "Reports 1 and 2" in page.sections["methods"]


@pytest.mark.slow
def test_the_first_page_says_where_a_finding_is_about_some_rows_only(run):
    data = run.upload(ROOT / "app/examples/loans.csv") | {"where": {"age_band": ["18-29"]}}
    request = {"data": data, "group_columns": ["gender"], "prediction_column": "approved"}
    page = Page(make(run, job(run, "audit", request)).files["report.html"].decode())
    assert 'rows in which "age_band" is "18-29"' in page.sections["findings"]


@pytest.mark.slow
def test_it_belongs_to_its_key_and_outlives_retention(tmp_path):
    own = Runner(Settings(database_url=f"sqlite:///{tmp_path}/own.db"))
    job_id = job(own, "audit", AUDIT.example)
    stranger = Context(own.database, own.settings, "stranger")
    with pytest.raises(InvalidInput, match="There is no such job"):
        create(stranger, job_id)
    id_ = create(own.context(), job_id)
    with pytest.raises(NotFound):
        copies.read_bundle(stranger, id_)
    before = copies.read_bundle(own.context(), id_)
    with own.database.transaction() as connection:
        assert retention.delete_older(connection, time.time() + 1) == 1
    copies.extend(own.context(), id_, [later := job(own, "audit", AUDIT.example)])
    after = copies.read_bundle(own.context(), id_)
    own.database.close()
    assert after.manifest.job_ids == [job_id, later] and after.sha256 != before.sha256
    assert after.json(bundle.result_file(job_id)) == before.json(bundle.result_file(job_id))


def test_what_cannot_be_copied_is_refused(run, monkeypatch):
    done, queued = job(run, "audit", AUDIT.example), new_id()
    with run.database.transaction() as connection:
        jobs.add(connection, "", queued, "audit", b"{}")
    with pytest.raises(InvalidInput, match="its status is queued") as refusal:
        create(run.context(), done, queued)
    assert refusal.value.pointer == "/job_ids/1"
    with pytest.raises(InvalidInput, match="twice"):
        create(run.context(), done, done)
    with pytest.raises(InvalidInput, match="at most 50"):
        create(run.context(), *map(str, range(51)))
    monkeypatch.setattr(copies, "MOST_RESULT_BYTES", 100)
    with pytest.raises(TooLarge, match="takes up to 100"):
        create(run.context(), done)


@pytest.mark.filterwarnings("ignore::evenhand.EvenhandWarning")
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_the_client_saves_what_verifies_jobs_on_a_frame(service, tmp_path, library):
    frame = library.read_csv(ROOT / "app/examples/loans.csv")
    with evenhand.connect(service.url) as client:
        audits = [
            client.audit(frame, group_columns=[column], prediction_column="approved")
            for column in ("gender", "age_band")
        ]
        dossier = client.dossiers.create("Loans", audits, author="Compliance")
        packed = dossier.save_bundle(tmp_path / "saved.zip").read_bytes()
        files = dossier.save_data(frame, tmp_path / "data")
        with pytest.raises(evenhand.EvenhandError, match="as it is now"):
            dossier.save_data(frame[1:], tmp_path / "data")
        client.dossiers.rename(dossier.id, f"Sent {dossier.id}")
        [listed] = client.dossiers.list(name=dossier.id)
        assert listed.description == "2 reports by Compliance"
        report = client.dossiers.get(dossier.id).report()
        client.dossiers.delete(dossier.id)
        assert client.dossiers.list(name=dossier.id) == []
    assert report.encode() == bundle.unpack(io.BytesIO(packed)).files["report.html"]
    status, output = verify(tmp_path, packed, *files, options=["--sha256", dossier.sha256])
    assert status == 0, output


def test_a_job_is_added_from_its_own_page(client):
    first, second = (client.post(AUDIT.path, json=AUDIT.example).json()["id"] for _ in range(2))
    assert f"dossiers/new?job={first}" in client.get(f"/jobs/{first}").text
    assert f'value="{first}" checked' in client.get(f"/dossiers/new?job={first}").text
    assert "a title" in client.post("/dossiers/new", data={"job": first, "name": " "}).text
    made = client.post("/dossiers/new", data={"job": first, "name": "Review", "author": ""})
    id_ = made.headers["location"].rpartition("/")[2]
    assert f'value="{id_}"' in client.get(f"/dossiers/new?job={second}").text
    client.post("/dossiers/new", data={"job": [first, second], "dossier": id_})
    dossier = client.get(f"/v1/dossiers/{id_}").json()
    assert dossier["job_ids"] == [first, second]
    assert dossier["sha256"] in client.get(f"/dossiers/{id_}").text
    assert "attachment" in client.get(f"/dossiers/{id_}/report.html").headers["content-disposition"]
    assert f"dossiers/{id_}" in client.get("/dossiers").text
