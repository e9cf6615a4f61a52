"""A job's page: its progress, and then its report with the next steps. Also the examples."""

import hashlib
from contextlib import suppress
from typing import NamedTuple

import orjson
from fastapi import APIRouter, Response

from app.api import jobs as api
from app.api.caller import Calling
from app.api.pages import example_path
from app.api.submissions import accept
from app.catalog import job_kinds
from app.core.errors import Conflict, NotFound
from app.core.text import first_few
from app.reports.html import split_report
from app.reports.table import Listing
from app.reports.wording import in_form_words
from app.services.context import Context
from app.services.datasets import store_dataset
from app.services.results import Finished
from app.storage import jobs, rounds
from app.storage.owned import DATASETS, JOBS, Row, summary_of
from app.web.pages import as_code, redirect, saved, show
from app.web.sections import forms, sections
from app.web.steps import Offer, offer
from app.web.stored import JOB_LIST, Item

router = APIRouter(include_in_schema=False)

_MOST_OFFERS = 500


@router.get("/jobs/{id}")
async def show_job(caller: Calling, id: str) -> Response:
    job = await caller.query(JOBS.get, id)
    kind, form, problem = job_kinds()[job.kind], forms()[job.kind], orjson.loads(job.error or b"{}")
    report = None
    if job.status == "succeeded" or kind.describe_failure(problem):
        report = split_report(await caller.report(id))
    is_open = job.status in jobs.OPEN
    body, (steps, deleted) = (None, Offer()) if is_open else await caller.in_thread(_ended, job)
    history = await caller.in_thread(_history, job) if job.series else None
    return show(
        caller,
        "job.html",
        collection=JOB_LIST,
        item=JOB_LIST.item(job),
        job=job,
        question=kind.question,
        listings=await caller.in_thread(_listings, id) if job.status == "succeeded" else {},
        workbook=kind.workbook,
        report=report,
        failure=in_form_words(problem.get("detail", ""), form.scopes),
        steps=steps,
        deleted=deleted,
        history=history,
        keeping=[each.keep_job(id) for each in sections().values() if each.keep_job],
        amendable="amendment" in problem and not deleted,
        code=body and as_code(form, body),
    )


def _listings(context: Context, job_id: str) -> dict[str, Listing]:
    job = Finished(context, job_id)
    listings = job_kinds()[job.kind].listings().items()
    return {name: each for name, each in listings if not each.applies or each.applies(job.result)}


def _ended(context: Context, row: Row) -> tuple[bytes, Offer]:
    job = Finished(context, row.id)
    return job.body, offer(job, row)


class _History(NamedTuple):
    """A selection's rounds. `latest` is None where the one whose `offers` hold has been deleted."""

    rounds: list[Item]
    latest: Item | None
    offers: str


def _history(context: Context, row: Row) -> _History:
    with context.database.transaction() as connection:
        found, latest = rounds.series(connection, row), rounds.latest(connection, row)
    items = {each.id: JOB_LIST.item(each) for each in found}
    current = [each for each in found if each.continued_by is None]
    if not current:
        return _History(list(items.values()), None, "")
    names = job_kinds()[current[-1].kind].offers(Finished(context, current[-1].id))
    offers = first_few(names, _MOST_OFFERS, "; ", of=len(names))
    return _History(list(items.values()), items.get(latest.id), offers)


@router.post("/jobs/{id}/amend")
async def amend(caller: Calling, id: str) -> Response:
    """Runs a failed job again with the change that its problem advises."""
    job = await caller.in_thread(Finished, id)
    if "amendment" not in job.problem:
        raise Conflict("This job has no advice to follow.", job_id=id)
    body = orjson.dumps(job.asked | job.problem["amendment"])
    # With the key, a second click finds the job of the first.
    return redirect(caller, f"jobs/{(await accept(caller, job.kind, body, f'amend {id}')).id}")


@router.get("/jobs/{id}/report.html")
async def save_report(caller: Calling, id: str) -> Response:
    report = await caller.report(id)
    return saved(report, api.file_name(await caller.query(JOBS.get, id)))


@router.get("/jobs/{id}/table.csv")
async def save_table(caller: Calling, id: str, of: str = "main") -> Response:
    return await api.table_response(caller, id, "csv", of, for_readers=True)


@router.post("/jobs/{id}/cancel")
async def cancel(caller: Calling, id: str) -> Response:
    """A job that has ended meanwhile shows how it ended."""
    with suppress(Conflict):
        await caller.query(api.cancel, id)
    return redirect(caller, f"jobs/{id}")


@router.post("/examples/{name}")
async def run_example(caller: Calling, name: str) -> Response:
    kind = job_kinds().get(name)
    if kind is None or kind.showcase is None:
        raise NotFound("There is no such example.")
    path = example_path(kind.showcase.file)
    called = f"{path.name} (synthetic example)"
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    same, _ = await caller.query(DATASETS.page, cursor=None, limit=1, name=called)
    if same and summary_of(same[0])["sha256"] == sha256:
        dataset_id = same[0].id
    else:
        dataset_id = (await caller.in_process(store_dataset, path, called)).id
    body = orjson.dumps({"data": {"dataset_id": dataset_id}} | kind.showcase.request)
    return redirect(caller, f"jobs/{(await accept(caller, name, body, None)).id}")
