"""The home page, and the form of each question: shown, brought up to date, and sent."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import orjson
from fastapi import APIRouter, Response

from app.api.caller import Caller, Calling
from app.api.resources import remove
from app.api.submissions import accept
from app.core.errors import EvenhandError, InvalidInput, NotFound
from app.services.context import Context
from app.services.datasets import describe_dataset
from app.storage.owned import JOBS
from app.web import monitors, rules, stored
from app.web.catalog import Catalog
from app.web.controls import Posted
from app.web.fields import ABSENT, Field
from app.web.forms import build_form
from app.web.pages import Outcome, as_code, read_posted, redirect, show
from app.web.questions import QUESTIONS, TOPICS, Question
from app.web.steps import Start, Starting, starting_request

router = APIRouter(include_in_schema=False)

_SHORT_WAIT = 3
"""Seconds. Most faults in the data show within them, and then the form itself comes back."""

Action = Callable[[Caller, Start, dict[str, Any], str], Awaitable[Response | Outcome]]
"""Takes a request and the button that was pressed. Gives a response, or an outcome to show."""

_ACTIONS: dict[str, Action] = {
    "decisions": rules.decide,
    "monitor": monitors.create,
    "rule_monitor": monitors.create,
    "events": monitors.record,
}
_SUBJECTS = {"rule": stored.RULES, "monitor": stored.MONITORS}


@router.get("/")
async def home(caller: Calling) -> Response:
    recent, _ = await caller.query(JOBS.page, cursor=None, limit=5)
    alarms, _ = await caller.query(
        stored.MONITORS.repository.page, cursor=None, limit=5, equal={"in_alarm": True}
    )
    return show(
        caller,
        "home.html",
        topics=TOPICS,
        items=[stored.JOB_LIST.item(row) for row in recent],
        alarms=[stored.MONITORS.item(row) for row in alarms],
    )


@router.get("/ask/{name}")
async def show_form(caller: Calling, name: str, start: Starting) -> Response:
    question = _question(name)
    form, problem = await caller.in_thread(fill, question, start, {})
    if not start.job or not problem:
        form.clear_errors()
    else:
        form.place_problem(problem, question.scopes)
    return await _show(caller, question, start, form, secrets.token_hex(16))


@router.post("/ask/{name}")
async def send_form(caller: Calling, name: str, start: Starting) -> Response:
    question, posted = _question(name), await read_posted(caller)
    form, _ = await caller.in_thread(fill, question, start, posted)
    pressed, token = posted.get("do", ["run"])[0], posted.get("token", [""])[0]
    if pressed.startswith(("refresh", "add ", "remove ")):
        form.clear_errors()
        return await _show(caller, question, start, form, token)
    outcome: Response | Outcome | None = None
    try:
        if not form.errors and name in _ACTIONS:
            outcome = await _ACTIONS[name](caller, start, form.value, pressed)
        elif not form.errors:
            outcome = await _run_job(caller, question, form, token)
    except EvenhandError as error:
        form.place_problem(error.record(), question.scopes)
    if isinstance(outcome, Response):
        return outcome
    return await _show(caller, question, start, form, token, outcome)


def _question(name: str) -> Question:
    if name not in QUESTIONS:
        raise NotFound("There is no such question.")
    return QUESTIONS[name]


def fill(
    context: Context, question: Question, start: Start, posted: Posted
) -> tuple[Field, dict[str, Any] | None]:
    """A question's form, and the problem of the job that it starts from."""
    initial, problem = starting_request(context, question, start)
    catalog = Catalog(context, question.name)
    form = build_form(question.schema, question.scopes, catalog, initial, posted)
    if "data" not in question.request.model_fields:
        form.value.pop("data", None)
    form.value |= {name: value for name, value in question.settled.items() if value}
    return form, problem


async def _run_job(caller: Caller, question: Question, form: Field, token: str) -> Response:
    """The same answers in the same form give the same job, however often they are sent."""
    body = orjson.dumps(form.value)
    key = token and f"{token} {hashlib.sha256(body).hexdigest()}"
    job = await accept(caller, question.name, body, key)
    caller.request.scope["job_id"] = job.id
    await caller.runtime.waiters.wait(job.id, _SHORT_WAIT)
    job = await caller.query(JOBS.get, job.id)
    if job.error and (problem := orjson.loads(job.error))["code"] == InvalidInput.code:
        await remove(caller, JOBS, job.id)
        raise InvalidInput(problem["detail"], errors=problem.get("errors"))
    return redirect(caller, f"jobs/{job.id}")


async def _show(
    caller: Caller,
    question: Question,
    start: Start,
    form: Field,
    token: str,
    outcome: Outcome | None = None,
) -> Response:
    ids, subject = start.model_dump(), None
    if collection := _SUBJECTS.get(question.subject):
        if not (id_ := ids[question.subject]):
            return redirect(caller, collection.path)
        subject = collection.item(await caller.query(collection.repository.get, id_))
    values: dict[str, Any] = {"question": question, "ids": ids, "subject": subject}
    data = next(each for each in form.children if each.pointer == "/data")
    if data.required and data.value is ABSENT and caller.request.method == "GET":
        return show(caller, "choose.html", files=data.children[0].options, **values)
    code = as_code(question, orjson.dumps(form.value), **ids)
    dataset = None
    if data.value is not ABSENT and "dataset_id" in data.value:
        with suppress(NotFound):
            dataset = await caller.in_thread(describe_dataset, data.value["dataset_id"])
    values |= {"dataset": dataset}
    status = 422 if form.errors and caller.request.method == "POST" else 200
    return show(
        caller, "ask.html", status, form=form, token=token, code=code, outcome=outcome, **values
    )
