"""The request that a form starts from: an earlier job's answers, a file, or other stored things."""

from typing import Annotated, Any

from fastapi import Depends, Request

from app.catalog import job_kinds
from app.reports.wording import wording
from app.services.context import Context
from app.services.results import Finished
from app.web.choices import Choices
from app.web.sections import Form, Start, collections


async def _start(request: Request) -> Start:
    """`after` names a job to continue, where `job` would repeat it. `answers` is the token of a
    form whose answers the browser has kept."""
    given = request.query_params
    return {name: given[name] for name in ("after", "answers", *collections()) if given.get(name)}


Starting = Annotated[Start, Depends(_start)]


def starting_request(
    context: Context, form: Form, start: Start
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The request to fill the form with, and the problem if that request has failed."""
    request: dict[str, Any] = {}
    problem = None
    if earlier := start.get("job") or start.get("after"):
        job = Finished(context, earlier)
        if job.kind != form.name or "after" in start:
            request = _carry(_latest(job, form), form)
        else:
            request, problem = job.asked | {"name": job.name}, job.problem or None
            request |= job.problem.get("in_force", {})
            # Leave to take offers back is given for one request.
            request.pop("start_over", None)
    if "file" in start:
        where = (request.get("data") or {}).get("where")
        request |= {"data": {"dataset_id": start["file"], "where": where}, "candidates": None}
    if "file" in start and not earlier:
        columns = Choices(context).with_data(request["data"]).columns() or ()
        request["id_column"] = next((name for name in columns if name.lower() == "id"), None)
    # A rule has the last word on how decisions are made, also over a monitor's columns.
    for subject, collection in reversed(collections().items()):
        if subject in start and collection.start:
            request = collection.start(context, start[subject], request)
    return request, problem


def _latest(job: Finished, form: Form) -> Finished:
    """The round whose offers hold now, where the form can take that in place of the job."""
    if not job.continued_by or not job_kinds()[job.kind].is_policy_for(form.name):
        return job
    latest = job.context.latest_round(job.id)
    current = job if latest.deleted else Finished(job.context, latest.id)
    return current if job_kinds()[current.kind].is_policy_for(form.name) else job


def _carry(job: Finished, form: Form) -> dict[str, Any]:
    """The answers of an earlier job that hold for another question."""
    carried = {}
    for key, value in job_kinds()[job.kind].hands_on(job).items():
        words = wording(key, form.scopes)
        if words is None or words.carried_from is None or job.kind in words.carried_from:
            carried[key] = value
    if job_kinds()[job.kind].is_policy_for(form.name) and "policy" in form.request.model_fields:
        # The policy brings its job's constraints with it.
        carried |= {"policy": {"kind": "optimized", "job_id": job.id}, "constraints": None}
    return carried
