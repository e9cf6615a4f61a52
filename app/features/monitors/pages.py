"""A monitor's page, and creating one, recording a file in it and acknowledging its alarms."""

from dataclasses import replace
from typing import Annotated, Any

import orjson
import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from app.api.caller import Caller, Calling
from app.core.text import quote_all
from app.features.monitors import monitor_report, monitors
from app.features.monitors.events import record_events
from app.features.monitors.schemas import EventsRequest, MonitorRequest
from app.inputs.schemas import OUTPUT_FIELDS
from app.kinds import Question, Step, Topic, address, ask
from app.reports import words
from app.reports.html import split_report
from app.schemas.parsing import parse
from app.services.context import Context
from app.storage import monitors as storage
from app.storage.owned import Row, summary_of
from app.web.pages import redirect, saved, show
from app.web.sections import Form, Outcome, Section, Start
from app.web.stored import Collection

router = APIRouter(include_in_schema=False)


def _describe(row: Row) -> tuple[str, str, str]:
    groups = quote_all(summary_of(row)["group_columns"], 6)
    about = f"{words.counted(row.events, 'decision')}, by {groups}"
    return "Monitor", about, "alarm" if row.in_alarm else "watching"


def _using(context: Context, id_: str, request: dict[str, Any]) -> dict[str, Any]:
    """A monitor's settings without its name and its defaults, but with the good outcome."""
    with context.database.transaction() as connection:
        settings = summary_of(storage.MONITORS.get(connection, context.owner, id_))
    asked = MonitorRequest.model_validate(settings).model_dump(exclude_defaults=True)
    kept = {"favorable": settings["favorable"], "name": None, "monitor_id": id_}
    return request | asked | kept | ({"missing_labels": "keep"} if settings["label_column"] else {})


MONITORS = Collection(
    path="monitors",
    subject="monitor",
    add=ask("monitor", "Make a monitor"),
    title="Monitors",
    about="A monitor watches decisions as they are made, and raises an alarm if they turn unfair.",
    deletion="Its decisions and alarms are removed for good. Programs that send to it will fail.",
    repository=storage.MONITORS,
    describe=_describe,
    state=sa.cast(storage.MONITORS.table.c.events, sa.String)
    + " decisions by "
    + sa.case((storage.MONITORS.table.c.in_alarm, "alarm"), else_="watching"),
    delete=lambda caller, id_: caller.in_thread(monitors.delete_monitor, id_),
    start=_using,
    in_alarm={"in_alarm": True},
)


@router.get("/monitors/{id}")
async def show_monitor(caller: Calling, id: str) -> Response:
    # Read before the report, so that no alarm can be acknowledged which the report lacks.
    monitor = await caller.in_thread(monitors.read_state, id)
    return show(
        caller,
        "features/monitors/monitor.html",
        collection=MONITORS,
        item=MONITORS.item(await caller.query(MONITORS.repository.get, id)),
        monitor=monitor,
        report=split_report(await caller.in_process(monitor_report, id)),
        steps=[
            ask("events", "Record decisions or outcomes", monitor=id),
            ask("audit", "Audit a file in depth", monitor=id),
            ask("monitor", "Make another with a change", monitor=id),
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
    if "rule" in start:
        return redirect(caller, address("ask/decisions", rule=start["rule"], monitor=id_))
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
    done = await caller.in_process(
        record_events, id_ := start.get("monitor", ""), orjson.dumps(request)
    )
    rows = {
        "Gave an earlier decision its outcome": done.labelled,
        "Corrected an outcome": done.corrected,
        "Said nothing new": done.repeated,
        "Left out for an empty cell": done.dropped,
        "Left out for a decision that is neither yes nor no": done.left_out,
    }
    return Outcome(
        finding=f"The monitor has recorded {words.counted(done.added, 'new decision')}"
        + (", and is in alarm." if done.status == "alarm" else "."),
        details=" ".join(f"{what}: {words.counted(n, 'row')}." for what, n in rows.items() if n),
        warnings=done.warnings,
        steps=[Step("See the monitor", f"monitors/{id_}")],
    )


MONITOR = Form(
    name="monitor",
    question=Question(
        topic=Topic.MEND,
        title="Are our decisions still fair?",
        about="Watch decisions as they are made, and get an alarm once a limit is really exceeded.",
        noun="Monitor",
        button="Start watching",
    ),
    request=MonitorRequest,
    path=monitors.PATH,
    python="monitors.create(**request)",
    action=create,
)
_OF_A_RULE = replace(
    MONITOR,
    name="rule_monitor",
    question=replace(
        MONITOR.question,
        topic=None,
        title="Does the rule stay fair?",
        about="Choose this monitor whenever the rule decides, and it will watch those decisions.",
    ),
    subject="rule",
    settled=dict.fromkeys(OUTPUT_FIELDS) | {"prediction_column": "decision"},
)
_EVENTS = Form(
    name="events",
    question=Question(
        title="What was decided, and what happened?",
        about="Give new decisions with the monitor's columns. To add what really happened to "
        "earlier ones, a file needs only their ids and outcomes.",
        noun="Record",
        button="Record them",
    ),
    request=EventsRequest,
    path=f"{monitors.PATH}/{{monitor}}/events",
    python='monitors.get("{monitor}").record(**request)',
    action=record,
    subject="monitor",
)
SECTION = Section(router, [MONITOR, _OF_A_RULE, _EVENTS], [MONITORS])
