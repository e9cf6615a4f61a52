"""A field that is added with a default does not break the reports of jobs stored without it."""

import gzip
import json
from dataclasses import replace

import pytest
from pydantic import create_model

from app.catalog import job_kinds
from app.jobs.downloads import job_report
from app.reports.wording import entries
from app.schemas.records import Records
from app.services.context import Context
from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import upgrade
from tests.promises.freeze import KEYS, RELEASES
from tests.promises.test_stored import restore


def extended(model):
    """The model with one more field, and likewise the rows of its long lists."""
    fields = {
        name: (Records[extended(field.annotation.__args__[0])], field)
        for name, field in model.model_fields.items()
        if getattr(field.annotation, "__origin__", None) is Records
    }
    return create_model(model.__name__, __base__=model, added_later=(int, 7), **fields)


@pytest.mark.slow
@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def test_stored_jobs_have_reports_after_every_schema_gains_a_field(release, tmp_path, monkeypatch):
    settings = Settings(database_url=(url := f"sqlite:///{tmp_path}/release.db"))
    restore(release, url, tmp_path)
    upgrade(database := Database(settings))
    for name, kind in job_kinds().items():
        grown = replace(kind, request=extended(kind.request), result=extended(kind.result))
        monkeypatch.setitem(job_kinds(), name, grown)
    monkeypatch.setitem(entries(), "added_later", {"label": "Added later", "section": ""})
    reads = json.loads(gzip.decompress((release / "answers.json.gz").read_bytes()))["reads"]
    jobs = [job for job in reads.values() if job.get("status") == "succeeded"]
    assert {"evaluation", "draw", "audit"} <= {job["kind"] for job in jobs}
    for job in jobs:
        page = job_report(Context(database, settings, KEYS.partition(":")[0]), job["id"])
        assert b"<dt>Added later</dt><dd>7</dd>" in page
    database.close()
