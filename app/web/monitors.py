"""A monitor's page, and creating one, recording a file in it and acknowledging its alarms."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Response

from app.api.caller import Caller, Calling
from app.reports import words
from app.reports.decisions import monitor_report
from app.schemas.classifier.monitors import MonitorRequest
from app.schemas.parsing import parse
from app.services.classifier import monitors
from app.services.classifier.monitor_events import record_events
from app.services.context import Context
from app.web.pages import Outcome, Step, address, embed, redirect, saved, show
from app.web.questions import MONITOR
from app.web.steps import Start
from app.web.stored import MONITORS

router = APIRouter(include_in_schema=False)


@router.get("/monitors/{id}")
async def show_monitor(caller: Calling, id: str) -> Response:
    # Read before the report, so that no alarm can be acknowledged which the report lacks.
    monitor = await caller.in_thread(monitors.read_monitor, id)
    return show(
        caller,
        "monitor.html",
        collection=MONITORS,
        item=MONITORS.item(await caller.query(MONITORS.repository.get, id)),
        monitor=monitor,
        report=embed(await caller.in_process(monitor_report, id), MONITOR),
        steps=[
            Step("Record decisions or outcomes", address("ask/events", monitor=id)),
            Step("Audit a file in depth", address("ask/audit", monitor=id)),
            Step("Make another with a change", address("ask/monitor", monitor=id)),
        ],
    )


@router.get("/monitors/{id}/report.html")
async def save_report(caller: Calling, id: str) -> Response:
    item = MONITORS.item(await caller.query(MONITORS.repository.get, id))
    return saved(await caller.in_process(monitor_report, id), item.title)


@router.post("/monitors/{id}/acknowledge")
async def acknowledge(caller: Calling, id: str, seen: Annotated[int, Query()]) -> Response:
    await caller.in_thread(monitors.acknowledge, id, seen)
    return redirect(caller, f"monitors/{id}")


async def create(caller: Caller, start: Start, request: dict[str, Any], pressed: str) -> Response:
    id_ = await caller.in_thread(_create, orjson.dumps(request))
    if start.rule:
        return redirect(caller, address("ask/decisions", rule=start.rule, monitor=id_))
    return redirect(caller, f"monitors/{id_}")


def _create(context: Context, body: bytes) -> str:
    """A form that is sent again gives the monitor that it made, while that is still empty."""
    request = parse(MonitorRequest, body)
    with context.database.transaction() as connection:
        newest, _ = MONITORS.repository.page(connection, context.owner, cursor=None, limit=5)
    for row in newest:
        if not row.events and MonitorRequest.model_validate_json(row.summary) == request:
            return str(row.id)
    return monitors.create_monitor(context, body).id


async def record(caller: Caller, start: Start, request: dict[str, Any], pressed: str) -> Outcome:
    done = await caller.in_process(record_events, id_ := start.monitor or "", orjson.dumps(request))
    rows = {
        "Gave an earlier decision its outcome": done.labelled,
        "Said nothing new": done.repeated,
        "Left out for an empty cell": done.dropped,
    }
    return Outcome(
        finding=f"The monitor has recorded {words.counted(done.added, 'new decision')}"
        + (", and is in alarm." if done.status == "alarm" else "."),
        details=" ".join(f"{what}: {words.counted(n, 'row')}." for what, n in rows.items() if n),
        warnings=done.warnings,
        steps=[Step("See the monitor", f"monitors/{id_}")],
    )
