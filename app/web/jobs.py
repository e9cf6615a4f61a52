"""A job's page: its progress, and then its report with the next steps. Also the two examples."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import orjson
from fastapi import APIRouter, Response

from app import examples
from app.api import jobs as api
from app.api.browsers import attachment
from app.api.caller import Calling
from app.api.submissions import accept
from app.core.errors import Conflict, NotFound
from app.services.context import Context
from app.services.datasets import store_dataset
from app.services.results import read_result
from app.storage import jobs
from app.storage.owned import DATASETS, JOBS, Row, containing, summary_of
from app.web.pages import Step, address, as_code, embed, redirect, saved, show
from app.web.questions import QUESTIONS
from app.web.steps import next_steps
from app.web.stored import JOB_LIST
from app.web.wording import in_form_words

router = APIRouter(include_in_schema=False)

_EXAMPLES: dict[str, tuple[str, dict[str, Any]]] = {
    "applicants": (
        "optimization",
        {
            "name": "Example: admit 15 of 60 applicants",
            "id_column": "id",
            "group_columns": ["gender"],
            "utility": {"kind": "log_linear", "outcome_columns": ["math", "science", "language"]},
            "constraints": {"size": {"max": 15}, "parity": 0.05},
        },
    ),
    "loans": (
        "audit",
        {
            "name": "Example: loan approvals by gender",
            "group_columns": ["gender"],
            "score_column": "score",
            "threshold": 0.5,
            "favorable": "yes",
            "label_column": "repaid",
        },
    ),
}


@router.get("/jobs/{id}")
async def show_job(caller: Calling, id: str) -> Response:
    job = await caller.query(JOBS.get, id)
    question, problem = QUESTIONS[job.kind], orjson.loads(job.error or b"{}")
    report = None
    if job.status == "succeeded" or "relaxation" in problem:
        report = embed(await caller.runtime.reports.get(caller, id), question)
    body, steps = (None, []) if job.status in jobs.OPEN else await caller.in_thread(_ended, job)
    return show(
        caller,
        "job.html",
        collection=JOB_LIST,
        item=JOB_LIST.item(job),
        job=job,
        question=question,
        report=report,
        failure=in_form_words(problem.get("detail", ""), question.scopes),
        steps=steps,
        code=body and as_code(question, body),
    )


def _ended(context: Context, job: Row) -> tuple[bytes, list[Step]]:
    with context.database.transaction() as connection:
        body = jobs.request(connection, job.id)
    label = "Run it again with a change"
    if job.kind == "waiting_list" and job.status == "succeeded":
        # Another run of the same round may add other people.
        label = "Correct this list, if none of its new offers has gone out"
    again = Step(label, address(f"ask/{job.kind}", job=job.id))
    return body, [*(next_steps(context, job, body) if job.status == "succeeded" else ()), again]


@router.get("/jobs/{id}/report.html")
async def save_report(caller: Calling, id: str) -> Response:
    report = await caller.runtime.reports.get(caller, id)
    return saved(report, api.file_name(await caller.query(JOBS.get, id)))


@router.get("/jobs/{id}/letter.txt")
async def save_letter(caller: Calling, id: str) -> Response:
    """The letter alone, as the rest of its report names other people."""
    job = await caller.query(JOBS.get, id)
    found = (await caller.in_thread(read_result, id)).result if job.kind == "explanation" else {}
    if not found.get("letter"):
        raise NotFound("This job has no letter.")
    headers = attachment(f"Letter to {found['id']}", "txt")
    return Response(f"{found['letter']}\n".encode("utf-8-sig"), 200, headers, "text/plain")


@router.post("/jobs/{id}/cancel")
async def cancel(caller: Calling, id: str) -> Response:
    """A job that has ended meanwhile shows how it ended."""
    with suppress(Conflict):
        await caller.query(api.cancel, id)
    return redirect(caller, f"jobs/{id}")


@router.post("/examples/{name}")
async def run_example(caller: Calling, name: Literal["applicants", "loans"]) -> Response:
    kind, request = _EXAMPLES[name]
    path, called = (
        Path(examples.__file__).with_name(f"{name}.csv"),
        f"{name}.csv (synthetic example)",
    )
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    same, _ = await caller.query(
        DATASETS.page, cursor=None, limit=1, keep=containing(called, "name")
    )
    if same and summary_of(same[0])["sha256"] == sha256:
        dataset_id = same[0].id
    else:
        dataset_id = (await caller.in_process(store_dataset, path, called)).id
    body = orjson.dumps({"data": {"dataset_id": dataset_id}} | request)
    return redirect(caller, f"jobs/{(await accept(caller, kind, body, None)).id}")
