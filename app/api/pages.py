"""What a browser opens: reports, the interactive reference, and the example files."""

from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

from app import examples
from app.api.browsers import page, root, wants_page
from app.api.caller import Caller, Calling
from app.api.openapi import problems
from app.api.resources import StoredId
from app.catalog import job_kinds
from app.core.errors import NotFound
from app.reports.html import REPORT_POLICY, STATIC, render, with_links

router = APIRouter()
static_files = StaticFiles(
    directory=STATIC, packages=[("app.web", "static"), ("fastapi_offline", "static")]
)


def report_response(caller: Caller, report: bytes, links: dict[str, str]) -> Response:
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
    return report_response(caller, await caller.report(id), links)


def example_path(name: str) -> Path:
    """One of the synthetic files that the home page offers."""
    if name not in (kind.showcase.file for kind in job_kinds().values() if kind.showcase):
        raise NotFound("There is no such example.")
    return Path(examples.__file__).with_name(f"{name}.csv")


@router.get("/docs", include_in_schema=False)
async def docs() -> Response:
    return page(render("docs.html"))


@router.get("/examples/{name}.csv", include_in_schema=False)
async def example_file(name: str) -> Response:
    return FileResponse(example_path(name), media_type="text/csv")
