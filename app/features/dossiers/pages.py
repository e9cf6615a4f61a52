"""Dossiers in the workbench."""

from typing import Any

import orjson
from fastapi import APIRouter, Response

from app.api.caller import Calling
from app.api.documents import remove_document
from app.core.errors import InvalidInput
from app.features.dossiers import DOCUMENTS, copies
from app.features.dossiers.schemas import MAX_SUMMARY, MOST_REPORTS
from app.kinds import Step, address
from app.reports.html import split_report
from app.storage import documents
from app.storage.owned import JOBS, summary_of
from app.web.pages import read_posted, redirect, saved, show
from app.web.sections import Section
from app.web.stored import JOB_LIST, Collection, describe_document

router = APIRouter(include_in_schema=False)

DOSSIERS = Collection(
    path="dossiers",
    subject="dossier",
    title="Dossiers",
    about="A dossier puts several reports in one document, which others can check.",
    deletion="Its document and its bundle are removed for good. Its jobs stay.",
    add=Step("Make a dossier", "dossiers/new"),
    repository=documents.repository(DOCUMENTS.name),
    describe=describe_document,
    delete=lambda caller, id_: remove_document(caller, DOCUMENTS.name, id_),
)
SECTION = Section(
    router,
    collections=[DOSSIERS],
    keep_job=lambda id_: Step("Add it to a dossier", address("dossiers/new", job=id_)),
)


@router.get("/dossiers/new")
async def choose(caller: Calling, job: str = "", dossier: str = "") -> Response:
    """Offers the one `job` that the address names, or else the latest jobs."""
    latest: dict[str, Any] = {"cursor": None, "limit": MOST_REPORTS}
    if job:
        rows = [await caller.query(JOBS.get, job)]
    else:
        rows = list((await caller.query(JOBS.page, **latest, equal={"status": "succeeded"}))[0])
    if dossier:
        existing = [await caller.query(DOSSIERS.repository.get, dossier)]
    else:
        existing = list((await caller.query(DOSSIERS.repository.page, **latest))[0])
    return show(
        caller,
        "features/dossiers/choose.html",
        collection=DOSSIERS,
        jobs={row.id: JOB_LIST.item(row) for row in rows},
        dossiers={row.id: DOSSIERS.item(row) for row in existing},
        job=job,
        dossier=dossier,
        max_summary=MAX_SUMMARY,
    )


@router.post("/dossiers/new")
async def add(caller: Calling) -> Response:
    posted = await read_posted(caller)
    given = {name: values[0].strip() for name, values in posted.items() if values[0].strip()}
    # The form lists the newest first, and a dossier is read from the oldest.
    if not (job_ids := sorted(set(posted.get("job", ())))):
        raise InvalidInput("Choose at least one job.")
    if id_ := given.get("dossier"):
        await caller.in_process(copies.extend, id_, job_ids)
    elif "name" in given:
        request = {name: given.get(name) for name in ("name", "author", "summary")}
        id_, _ = await caller.in_process(
            copies.create, orjson.dumps(request | {"job_ids": job_ids})
        )
    else:
        raise InvalidInput("Give the new dossier a title.")
    return redirect(caller, f"dossiers/{id_}")


@router.get("/dossiers/{id}")
async def show_dossier(caller: Calling, id: str) -> Response:
    row = await caller.query(DOSSIERS.repository.get, id)
    return show(
        caller,
        "features/dossiers/dossier.html",
        collection=DOSSIERS,
        item=DOSSIERS.item(row),
        report=split_report(await caller.in_thread(copies.read_report, id)),
        steps=[Step("Add jobs", address("dossiers/new", dossier=id))],
    )


@router.get("/dossiers/{id}/report.html")
async def save_report(caller: Calling, id: str) -> Response:
    name = summary_of(await caller.query(DOSSIERS.repository.get, id))["name"]
    return saved(await caller.in_thread(copies.read_report, id), name)
