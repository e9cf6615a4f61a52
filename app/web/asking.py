"""The home page, and the form of each question: shown, brought up to date, and sent."""

import hashlib
import secrets
from contextlib import suppress
from typing import Any

import orjson
from fastapi import APIRouter, Response

from app.api.caller import Caller, Calling
from app.api.resources import remove
from app.api.submissions import accept
from app.catalog import job_kinds
from app.core.errors import Conflict, EvenhandError, InvalidInput, NotFound
from app.services.context import Context
from app.services.datasets import describe_dataset
from app.storage.owned import JOBS
from app.web.choices import Choices
from app.web.controls import Posted
from app.web.fields import ABSENT, Field
from app.web.forms import build_form
from app.web.pages import as_code, read_posted, redirect, show
from app.web.sections import Form, Outcome, Start, collections, forms, topics
from app.web.starts import Starting, starting_request
from app.web.stored import JOB_LIST

router = APIRouter(include_in_schema=False)

_SHORT_WAIT = 3
"""Seconds. Most faults in the data show within them, and then the form itself comes back."""
_FOR_THE_FORM = (InvalidInput.code, Conflict.code)


@router.get("/")
async def home(caller: Calling) -> Response:
    recent, _ = await caller.query(JOBS.page, cursor=None, limit=5)
    alarms = []
    for each in collections().values():
        if each.in_alarm:
            rows, _ = await caller.query(
                each.repository.page, cursor=None, limit=5, equal=each.in_alarm
            )
            alarms += [(each.repository.noun, each.item(row)) for row in rows]
    return show(
        caller,
        "home.html",
        topics=topics(),
        showcases={name: kind.showcase for name, kind in job_kinds().items() if kind.showcase},
        items=[JOB_LIST.item(row) for row in recent],
        alarms=alarms,
    )


@router.get("/ask/{name}")
async def show_form(caller: Calling, name: str, start: Starting) -> Response:
    form = _form(name)
    fields, problem = await caller.in_thread(fill, form, start, {})
    if "job" not in start or not problem:
        fields.clear_errors()
    else:
        fields.place_problem(problem, form.scopes)
    return await _show(caller, form, start, fields, secrets.token_hex(16))


@router.post("/ask/{name}")
async def send_form(caller: Calling, name: str, start: Starting) -> Response:
    form, posted = _form(name), await read_posted(caller)
    fields, _ = await caller.in_thread(fill, form, start, posted)
    pressed, token = posted.get("do", ["run"])[0], posted.get("token", [""])[0]
    if pressed.startswith(("refresh", "restore", "add ", "remove ")):
        fields.clear_errors(keep_lost=pressed == "restore")
        return await _show(caller, form, start, fields, token)
    outcome: Response | Outcome | None = None
    try:
        if not fields.errors and form.action:
            outcome = await form.action(caller, start, fields.value, pressed)
        elif not fields.errors:
            outcome = await _run_job(caller, form, fields, token)
    except EvenhandError as error:
        fields.place_problem(error.record(), form.scopes)
    if isinstance(outcome, Response):
        return outcome
    return await _show(caller, form, start, fields, token, outcome)


def _form(name: str) -> Form:
    if name not in forms():
        raise NotFound("There is no such question.")
    return forms()[name]


def fill(
    context: Context, form: Form, start: Start, posted: Posted
) -> tuple[Field, dict[str, Any] | None]:
    """A question's form, and the problem of the job that it starts from."""
    initial, problem = starting_request(context, form, start)
    choices = Choices(context, form.name, start)
    fields = build_form(form.schema, form.scopes, choices, initial, posted)
    if "data" not in form.request.model_fields:
        fields.value.pop("data", None)
    fields.value |= {name: value for name, value in form.settled.items() if value}
    return fields, problem


async def _run_job(caller: Caller, form: Form, fields: Field, token: str) -> Response:
    """The same answers in the same form give the same job, however often they are sent."""
    body = orjson.dumps(fields.value)
    key = token and f"{token} {hashlib.sha256(body).hexdigest()}"
    job = await accept(caller, form.name, body, key)
    caller.request.scope["job_id"] = job.id
    await caller.runtime.waiters.wait(job.id, _SHORT_WAIT)
    try:
        job = await caller.query(JOBS.get, job.id)
    except NotFound:
        # The page was reloaded, and its first request has taken the failed job away.
        return await _run_job(caller, form, fields, token)
    if job.error and (problem := orjson.loads(job.error))["code"] in _FOR_THE_FORM:
        with suppress(NotFound):
            await remove(caller, JOBS, job.id)
        raise InvalidInput(problem["detail"], errors=problem.get("errors"))
    return redirect(caller, f"jobs/{job.id}")


async def _show(
    caller: Caller,
    form: Form,
    start: Start,
    fields: Field,
    token: str,
    outcome: Outcome | None = None,
) -> Response:
    ids, subject = dict(start), None
    if collection := collections().get(form.subject):
        if not (id_ := ids.get(form.subject)):
            return redirect(caller, collection.path)
        subject = collection.item(await caller.query(collection.repository.get, id_))
    values: dict[str, Any] = {
        "question": form.question,
        "asking": form,
        "ids": ids,
        "subject": subject,
    }
    data = next(each for each in fields.children if each.pointer == "/data")
    if data.required and data.value is ABSENT and caller.request.method == "GET":
        return show(caller, "choose.html", files=data.children[0].options, **values)
    code = as_code(form, orjson.dumps(fields.value), **ids)
    dataset = None
    if data.value is not ABSENT and "dataset_id" in data.value:
        with suppress(NotFound):
            dataset = await caller.in_thread(describe_dataset, data.value["dataset_id"])
    values |= {"dataset": dataset}
    status = 422 if fields.errors and caller.request.method == "POST" else 200
    return show(
        caller, "ask.html", status, form=fields, token=token, code=code, outcome=outcome, **values
    )
