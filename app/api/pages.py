"""What a browser opens: a job's report, the list of jobs, and the interactive reference."""

from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

from app import examples
from app.api.caller import Calling
from app.api.openapi import problems, tag_of
from app.api.resources import StoredId
from app.reports.decisions import monitor_report, rule_report
from app.reports.html import REPORT_POLICY, STATIC, render

router = APIRouter()
static_files = StaticFiles(directory=STATIC, packages=[("fastapi_offline", "static")])

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'"
)


def _page(content: str | bytes, policy: str = _PAGE_POLICY) -> Response:
    headers = {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
        "Referrer-Policy": "no-referrer",
    }
    return HTMLResponse(content, headers=headers)


@router.get(
    "/v1/jobs/{id}/report",
    tags=["Jobs"],
    summary="Read a job's report",
    response_class=HTMLResponse,
    responses=problems(404, 409),
)
async def read_job_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file with the finding, charts, tables, warnings, method and provenance.

    Open its address in a browser to read or print it. The job must have succeeded, or have failed
    because its constraints cannot be met.
    """
    return _page(await caller.runtime.reports.get(caller, id), REPORT_POLICY)


@router.get(
    "/v1/classifier/rules/{id}/report",
    tags=[tag_of("/v1/classifier/rules")],
    summary="Read a rule in plain words",
    response_class=HTMLResponse,
    responses=problems(404),
)
async def read_rule_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file that says whom the rule selects, and from what. It never shows the salt."""
    return _page(await caller.in_process(rule_report, id), REPORT_POLICY)


@router.get(
    "/v1/classifier/monitors/{id}/report",
    tags=[tag_of("/v1/classifier/monitors")],
    summary="Read a monitor's report",
    response_class=HTMLResponse,
    responses=problems(404),
)
async def read_monitor_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file with the monitor's alarms, and each group's rate over time."""
    return _page(await caller.in_process(monitor_report, id), REPORT_POLICY)


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return _page(render("home.html"))


@router.get("/docs", include_in_schema=False)
async def docs() -> Response:
    return _page(render("docs.html"))


@router.get("/examples/{name}.csv", include_in_schema=False)
async def example_file(name: Literal["applicants", "loans"]) -> Response:
    return FileResponse(Path(examples.__file__).with_name(f"{name}.csv"), media_type="text/csv")
