"""Monitors and their events."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from app.api.caller import SMALL_BODY, Calling
from app.api.openapi import json_body, problems, tag_of
from app.api.pages import report_response
from app.api.resources import Paged, StoredId, add_renaming, json_response, list_page
from app.features.monitors import monitor_report, monitors
from app.features.monitors.events import record_events
from app.features.monitors.schemas import (
    EventsRequest,
    Monitor,
    MonitorRequest,
    MonitorSummary,
    Recorded,
)
from app.features.rates.schemas import Every
from app.schemas.jobs import Page
from app.schemas.parsing import parse
from app.schemas.records import to_json
from app.storage.monitors import MONITORS

PATH = monitors.PATH

router = APIRouter(tags=[tag_of(PATH)])

_EVENTS = {
    "data": {
        "rows": [
            {"id": "A-1", "gender": "F", "approved": 1},
            {"id": "A-2", "gender": "M", "approved": 0},
            {"id": "A-1", "repaid": 1},
        ]
    },
    "id_column": "id",
}


@router.post(
    PATH,
    summary="Create a monitor",
    status_code=201,
    response_model=Monitor,
    responses=problems(413),
    openapi_extra=json_body(MonitorRequest, monitors.EXAMPLE),
)
async def create_monitor(caller: Calling) -> Response:
    """It watches the decisions that are sent to it, and raises an alarm once a limit is really
    exceeded. A stream within its limits raises none, with the chance `confidence`."""
    monitor = await caller.in_thread(monitors.create_monitor, await caller.json_body())
    return json_response(to_json(monitor), 201, f"{PATH}/{monitor.id}")


@router.post(
    f"{PATH}/{{id}}/events",
    summary="Record decisions or labels",
    response_model=Recorded,
    responses=problems(404, 413),
    openapi_extra=json_body(EventsRequest, _EVENTS),
)
async def record_monitor_events(caller: Calling, id: StoredId) -> Response:
    """Answers once the rows are stored, and is safe to repeat. A row with a known id and a label
    needs no other column. If a row contradicts its event, no row of the call is stored. The rows
    of a call may be in any order, but calls count in the order in which they come."""
    body = await caller.json_body()
    light = len(body) <= SMALL_BODY and not parse(EventsRequest, body).data.dataset_id
    perform = caller.in_thread if light else caller.in_process
    return json_response(to_json(await perform(record_events, id, body)))


@router.get(PATH, summary="List monitors", response_model=Page[MonitorSummary])
async def list_monitors(caller: Calling, paging: Paged) -> Response:
    return await list_page(caller, MONITORS, paging, monitors.summarize)


@router.get(
    f"{PATH}/{{id}}", summary="Read one monitor", response_model=Monitor, responses=problems(404)
)
async def read_monitor(
    caller: Calling,
    id: StoredId,
    every: Annotated[
        Every | None, Query(description="The periods' length. By default there are at most 60.")
    ] = None,
) -> Response:
    return json_response(await caller.in_process(monitors.monitor_json, id, every))


@router.post(
    f"{PATH}/{{id}}/acknowledge",
    summary="Acknowledge a monitor's alarms",
    response_model=Monitor,
    responses=problems(404),
)
async def acknowledge_monitor(caller: Calling, id: StoredId) -> Response:
    """The alarms stay in the history, and watching starts afresh with the next decision. Without
    an open alarm, nothing changes."""
    await caller.in_thread(monitors.acknowledge, id)
    return json_response(await caller.in_process(monitors.monitor_json, id))


@router.delete(
    f"{PATH}/{{id}}", summary="Delete one monitor", status_code=204, responses=problems(404)
)
async def delete_monitor(caller: Calling, id: StoredId) -> None:
    """Its events are removed with it."""
    await caller.in_thread(monitors.delete_monitor, id)


@router.get(
    f"{PATH}/{{id}}/report",
    summary="Read a monitor's report",
    response_class=HTMLResponse,
    responses=problems(404),
)
async def read_monitor_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file with the monitor's alarms, and each group's rate over time."""
    report = await caller.in_process(monitor_report, id)
    return report_response(caller, report, {"Next steps": f"monitors/{id}"})


add_renaming(router, PATH, MONITORS)
