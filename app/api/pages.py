"""What a browser opens: reports, the interactive reference, and the example files."""

from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

from app import examples
from app.api.browsers import page, root, wants_page
from app.api.caller import Caller, Calling
from app.api.openapi import problems, tag_of
from app.api.resources import StoredId
from app.reports.decisions import monitor_report, rule_report
from app.reports.html import REPORT_POLICY, STATIC, render, with_links

router = APIRouter()
static_files = StaticFiles(
    directory=STATIC, packages=[("app.web", "static"), ("fastapi_offline", "static")]
)


def _report(caller: Caller, report: bytes, links: dict[str, str]) -> Response:
    """A browser gets links from the home page's address too. A program gets a file to keep."""
    if wants_page(scope := caller.request.scope):
        links = {label: root(scope) + path for label, path in ({"Home": ""} | links).items()}
        report = with_links(report, links)
    return page(report, REPORT_POLICY)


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
    links = {
        "Next steps": f"jobs/{id}",
        "Table for Excel": f"v1/jobs/{id}/table.xlsx",
        "Request": f"v1/jobs/{id}/request",
    }
    return _report(caller, await caller.runtime.reports.get(caller, id), links)


@router.get(
    "/v1/classifier/rules/{id}/report",
    tags=[tag_of("/v1/classifier/rules")],
    summary="Read a rule in plain words",
    response_class=HTMLResponse,
    responses=problems(404),
)
async def read_rule_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file that says whom the rule selects, and from what. It never shows the salt."""
    return _report(caller, await caller.in_process(rule_report, id), {"Next steps": f"rules/{id}"})


@router.get(
    "/v1/classifier/monitors/{id}/report",
    tags=[tag_of("/v1/classifier/monitors")],
    summary="Read a monitor's report",
    response_class=HTMLResponse,
    responses=problems(404),
)
async def read_monitor_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file with the monitor's alarms, and each group's rate over time."""
    report = await caller.in_process(monitor_report, id)
    return _report(caller, report, {"Next steps": f"monitors/{id}"})


@router.get("/docs", include_in_schema=False)
async def docs() -> Response:
    return page(render("docs.html"))


@router.get("/examples/{name}.csv", include_in_schema=False)
async def example_file(name: Literal["applicants", "loans"]) -> Response:
    return FileResponse(Path(examples.__file__).with_name(f"{name}.csv"), media_type="text/csv")
