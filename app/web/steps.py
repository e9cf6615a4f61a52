"""What to do after a job, and the request that the next form starts from."""

from typing import Annotated, Any

import orjson
from fastapi import Depends
from pydantic import BaseModel

from app.schemas.classifier.monitors import MonitorRequest
from app.services.context import Context
from app.services.results import read_result
from app.storage import jobs
from app.storage.monitors import MONITORS
from app.storage.owned import JOBS, Row, summary_of
from app.web.catalog import Catalog, serves_as_policy
from app.web.pages import Step, address
from app.web.questions import OUTPUT, Question


class Start(BaseModel):
    """What a form starts from, as the ids in its address."""

    job: str | None = None
    after: str | None = None
    """A waiting list to continue, where `job` would repeat it."""
    file: str | None = None
    rule: str | None = None
    model: str | None = None
    monitor: str | None = None


Starting = Annotated[Start, Depends()]


_NEXT = {
    "audit": {
        "fit": "Find a rule that closes the gap",
        "impact_ratios": "Make the four-fifths tables",
        "subgroup_search": "Search for who is treated worst",
        "monitor": "Keep watching these decisions",
    },
    "impact_ratios": {"audit": "Audit these decisions in depth", "fit": "Find a fairer rule"},
    "subgroup_search": {"audit": "Audit these decisions by group"},
    "model_comparison": {"fit": "Find the best fair rule"},
    "fit": {"frontier": "See what other tolerances cost"},
    "frontier": {"fit": "Make the rule for one tolerance"},
    "optimization": {
        "draw": "Draw the people",
        "waiting_list": "Make a waiting list",
        "explanation": "Write a letter to a candidate",
        "lottery": "Draw by lot under the same rules",
    },
    "lottery": {"draw": "Hold the draw"},
    "evaluation": {
        "optimization": "Find the best selection",
        "explanation": "Write a letter to a candidate",
    },
    "explanation": {"evaluation": "Measure everyone's merit"},
    "comparison": {"optimization": "Find the best selection"},
}

# These belong to one job, or mean something else in another kind.
_NOT_CARRIED = {"name", "seed", "time_limit", "stability", "tolerance", "salt_from", "declined"}
_ONLY_BETWEEN_RULES = {"feature_columns", "categorical_columns"}


def next_steps(context: Context, job: Row, body: bytes) -> list[Step]:
    """For a job that has succeeded."""
    following = dict(_NEXT.get(job.kind, {}))
    if job.kind == "optimization":
        # A fixed set leaves nothing to draw, and chances leave nobody with an offer to decline.
        del following[
            "draw" if orjson.loads(body).get("family", "set") == "set" else "waiting_list"
        ]
    rule = orjson.loads(body).get("rule_id") if job.kind == "audit" else None
    if rule:
        del following["monitor"]
    steps = [Step(label, address(f"ask/{kind}", job=job.id)) for kind, label in following.items()]
    if job.kind == "explanation" and read_result(context, job.id).result.get("letter"):
        steps.insert(0, Step("Save the letter", f"jobs/{job.id}/letter.txt"))
    if job.kind == "waiting_list":
        steps.append(Step("Someone else declined", address("ask/waiting_list", after=job.id)))
    if job.kind == "fit":
        rule = read_result(context, job.id).result["rule_id"]
        steps[:0] = [
            Step("Decide on a new file", address("ask/decisions", rule=rule)),
            Step("Read the rule in plain words", f"rules/{rule}"),
            Step("Audit the rule's decisions", address("ask/audit", job=job.id, rule=rule)),
        ]
    if rule:
        watch = address("ask/rule_monitor", job=job.id, rule=rule)
        steps.append(Step("Watch the rule's decisions", watch))
    if job.kind == "outcome_model":
        model = read_result(context, job.id).result["outcome_model_id"]
        steps.append(Step("Select with this model", address("ask/optimization", model=model)))
    return steps


def starting_request(
    context: Context, question: Question, start: Start
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The request to fill the form with, and the problem if that request has failed."""
    request: dict[str, Any] = {}
    problem = None
    if earlier := start.job or start.after:
        with context.database.transaction() as connection:
            job = JOBS.get(connection, context.owner, earlier)
            request = orjson.loads(jobs.request(connection, job.id))
        if job.kind != question.name or start.after:
            request = _carry(request, job, question)
        else:
            request["name"] = summary_of(job).get("name")
            problem = orjson.loads(job.error) if job.error else None
    if start.monitor:
        with context.database.transaction() as connection:
            settings = summary_of(MONITORS.get(connection, context.owner, start.monitor))
        request |= _as_asked(settings) | {"monitor_id": start.monitor}
    if start.file:
        where = (request.get("data") or {}).get("where")
        request |= {"data": {"dataset_id": start.file, "where": where}, "candidates": None}
    if start.file and not earlier:
        columns = Catalog(context).with_data(request["data"]).columns() or ()
        request["id_column"] = next((name for name in columns if name.lower() == "id"), None)
    if start.rule:
        request = {k: v for k, v in request.items() if k not in OUTPUT} | {"rule_id": start.rule}
    if start.model:
        request["utility"] = {"kind": "log_linear", "outcome_model_id": start.model}
    return request, problem


def _as_asked(settings: dict[str, Any]) -> dict[str, Any]:
    """A monitor's settings without its name and its defaults, but with the good outcome."""
    asked = MonitorRequest.model_validate(settings).model_dump(exclude_defaults=True)
    kept = {"favorable": settings["favorable"], "name": None}
    return asked | kept | ({"missing_labels": "keep"} if settings["label_column"] else {})


def _carry(request: dict[str, Any], job: Row, question: Question) -> dict[str, Any]:
    """The answers of an earlier job that hold for another question."""
    dropped = set(_NOT_CARRIED)
    if {job.kind, question.name} != {"fit", "frontier"}:
        dropped |= _ONLY_BETWEEN_RULES
        if question.name == "fit":
            dropped.add("threshold")  # A rule does better on the score than on which side it is.
    carried = {key: value for key, value in request.items() if key not in dropped}
    if serves_as_policy(job.kind, question.name) and "policy" in question.request.model_fields:
        # The policy brings its job's constraints with it.
        carried |= {"policy": {"kind": "optimized", "job_id": job.id}, "constraints": None}
    return carried
