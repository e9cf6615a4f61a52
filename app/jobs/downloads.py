"""A finished job's report, summary and tables, as its kind lays them out."""

from datetime import datetime
from typing import Any, Literal, get_args, get_origin

from app.catalog import job_kinds
from app.core.errors import InvalidInput
from app.core.text import quote_all
from app.jobs.names import names_of, stored_in
from app.reports import words
from app.reports.asked import Names, what_was_asked
from app.reports.html import report_page
from app.reports.parts import Report
from app.reports.table import WRITERS
from app.reports.wording import as_written_today, scopes_of
from app.schemas.common import Data, Finding, JobRequest, Result
from app.schemas.jobs import ReportSummary, SummaryCell, SummaryTable
from app.schemas.records import Records
from app.services.context import Context
from app.services.results import Finished


def job_report(context: Context, job_id: str) -> bytes:
    job = Finished(context, job_id)
    request, result, finding, report = _describe(job)
    kept_name = job.result.get("dataset_name") if result else None
    with context.database.transaction() as connection:
        names = names_of(connection, context.owner, stored_in(request))
    return report_page(
        report,
        finding,
        result.warnings if result else [],
        name=job.name,
        date=job.finished_at,
        source=_source(getattr(request, "data", None), names, kept_name),
        settings=settings_of(request, result, names),
        provenance=provenance_of(job.id, job.finished_at, result),
        scopes=scopes_of(type(request)),
    )


def job_summary(context: Context, job_id: str) -> ReportSummary:
    _, _, finding, report = _describe(Finished(context, job_id))
    tables = [
        SummaryTable(
            title=table.title,
            caption=table.caption,
            headers=table.headers,
            text_columns=table.text_columns,
            rows=[[SummaryCell(text=c.text, note=c.note) for c in row] for row in table.rows],
        )
        for table in report.tables[: report.leading_tables]
    ]
    return ReportSummary(title=report.title, finding=finding, tables=tables)


def job_table(
    context: Context, job_id: str, extension: Literal["csv", "xlsx"] = "csv", of: str = "main"
) -> bytes:
    job = Finished(context, job_id)
    listings = job_kinds()[job.kind].listings()
    if of not in listings:
        raise InvalidInput(
            f"A job of the kind {job.kind} has no table of {of}. It has {quote_all(listings)}.",
            pointer="of",
        )
    listing = listings[of]
    if extension == "xlsx" and listing.workbook:
        return WRITERS[extension](listing.workbook(job.asked, job.result))
    return WRITERS[extension](listing.frame(job.result))


def _describe(job: Finished) -> tuple[JobRequest, Result | None, Finding, Report]:
    kind = job_kinds()[job.kind]
    request = kind.request.model_validate_json(job.body, strict=True)
    if failure := kind.describe_failure(job.problem):
        return request, None, *failure
    result = typed_result(kind.result, job.result)
    finding = result.finding or kind.find(request, result)
    return request, result, finding, kind.describe(request, result)


def typed_result(schema: type[Result], stored: dict[str, Any]) -> Result:
    """A stored result in today's schema. A field that was added since takes its default."""
    for name, field in schema.model_fields.items():
        if get_origin(field.annotation) is Records and name in stored:
            stored[name] = Records.from_rows(get_args(field.annotation)[0], stored[name])
    # Only the releases that stored no finding left fields bare.
    if "finding" not in stored:
        _mark_fields(stored)
    return schema.model_validate(stored)


def _mark_fields(stored: Any) -> None:
    """Brings the warnings and reasons of a result up to date, in place."""
    if isinstance(stored, list):
        for each in stored:
            _mark_fields(each)
    elif isinstance(stored, dict):
        for name, each in stored.items():
            if name in ("message", "reason") and isinstance(each, str):
                stored[name] = as_written_today(each)
            elif name not in ("group", "carried"):
                _mark_fields(each)


def _source(data: Data | None, names: Names, kept_name: str | None) -> str:
    if data is None or data.dataset_id is None:
        return "Data given in the request"
    gone = f"{words.name(kept_name)}, since deleted" if kept_name else "Data since deleted"
    return names.get(data.dataset_id, gone)


def settings_of(request: JobRequest, result: Result | None, names: Names) -> list[tuple[str, str]]:
    """Where the request left it to a stored rule whether a yes is good, the result says."""
    if favorable := getattr(result, "favorable", None):
        request = request.model_copy(update={"favorable": favorable})
    return what_was_asked(request, names)


def provenance_of(
    job_id: str, finished_at: datetime, result: Result | None
) -> list[tuple[str, str]]:
    facts = [("The job's id", job_id), ("Finished", f"{finished_at:%Y-%m-%d %H:%M:%S} UTC")]
    if result is None:
        return facts
    return [
        *facts,
        ("Data SHA-256", result.provenance.data_sha256),
        ("Request SHA-256", result.provenance.request_sha256),
        ("Seed", str(result.provenance.seed)),
        ("Computed by", f"Evenhand {result.provenance.version}"),
    ]
