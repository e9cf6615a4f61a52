"""A finished job's report, summary and tables, as its kind lays them out."""

from datetime import datetime
from typing import Any, Literal, get_args, get_origin

import polars as pl

from app.catalog import job_kind
from app.core.errors import InvalidInput
from app.core.text import quote_all
from app.jobs.names import names_of, stored_in
from app.reports import words
from app.reports.asked import Names, what_was_asked
from app.reports.html import report_page
from app.reports.parts import Report
from app.reports.readers_csv import list_csv, table_csv
from app.reports.table import Listing, write_csv
from app.reports.wording import as_written_today, reworded, scopes_of
from app.reports.workbook.sheets import finding_sheet, list_sheet, table_sheet, texts_sheet
from app.reports.workbook.writing import Sheet, require_room, write_workbook
from app.schemas.common import Data, Finding, JobRequest, Result
from app.schemas.jobs import ReportSummary, SummaryCell, SummaryTable
from app.schemas.records import Records
from app.services.context import Context
from app.services.results import Finished, StoredResult


def job_report(context: Context, job_id: str) -> bytes:
    job = Finished(context, job_id)
    request, result, finding, report = _describe(job)
    kept_name = getattr(result, "dataset_name", None)
    names = _names(context, request)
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
    context: Context,
    job_id: str,
    extension: Literal["csv", "xlsx"] = "csv",
    of: str = "main",
    *,
    for_readers: bool = False,
) -> bytes:
    job = Finished(context, job_id)
    kind = job_kind(job.kind)
    if (listing := kind.listings().get(of)) is None:
        raise InvalidInput(
            f"A job of the kind {job.kind} has no table of {of}. "
            f"It has {quote_all(kind.listings())}.",
            pointer="of",
        )
    if listing.applies and not listing.applies(job.result):
        raise InvalidInput(f"This job's result has no {of}.", pointer="of")
    if extension == "csv":
        return _readers_csv(job, listing) if for_readers else write_csv(listing.frame(job.result))
    if of in ("main", kind.workbook):
        # Counting rows is far quicker than reading them, and a sheet has at least three columns.
        require_room(3 * job.result.count(kind.table))
    return write_workbook(_workbook(job) if of == kind.workbook else [_sheet(job, listing)])


def _readers_csv(job: Finished, listing: Listing) -> bytes:
    """A listing without headings is the report's last leading table, which follows any verdict."""
    if listing.headings:
        return list_csv(_laid_out(job, listing), listing.headings)
    request, _, _, report = _describe(job)
    wholes = [table.whole for table in report.tables[: report.leading_tables] if table.whole]
    if not wholes:
        return list_csv(pl.DataFrame(), {})
    return table_csv(reworded(wholes[-1](), scopes_of(type(request))))


def _laid_out(job: Finished, listing: Listing) -> pl.DataFrame:
    laid_out = listing.laid_out
    return laid_out(job.asked, job.result) if laid_out else listing.frame(job.result)


def _sheet(job: Finished, listing: Listing) -> Sheet:
    frame = _laid_out(job, listing)
    return list_sheet(listing.label, frame, listing.headings, listing.caption(job.result))


def _workbook(job: Finished) -> list[Sheet]:
    """The finding, the report's tables and the result's lists, each with all its rows."""
    lists = {
        name: _sheet(job, each)
        for name, each in job_kind(job.kind).listings().items()
        if each.headings and not each.apart and (not each.applies or each.applies(job.result))
    }
    require_room(sum(sheet.cells for sheet in lists.values()))
    request, result, finding, report = _describe(job)
    assert result is not None
    tables = [table.whole() for table in report.tables if table.whole]
    report, finding, warnings, tables = reworded(
        (report, finding, result.warnings, tables), scopes_of(type(request))
    )
    main = [lists.pop("main")] if "main" in lists else []
    sheets = [*main, *map(table_sheet, tables), *lists.values()]
    about = texts_sheet(
        "About",
        [("Method", text) for text in report.method],
        settings_of(request, result, _names(job.context, request)),
        provenance_of(job.id, job.finished_at, result),
    )
    first = finding_sheet(report, finding, warnings, job.name)
    return [first, *(sheet for sheet in sheets if sheet.height), about]


def _describe(job: Finished) -> tuple[JobRequest, Result | None, Finding, Report]:
    kind = job_kind(job.kind)
    request = kind.request.model_validate_json(job.body, strict=True)
    if failure := kind.describe_failure(job.problem):
        return request, None, *failure
    result = typed_result(kind.result, job.result)
    del job.result  # Its JSON may be large, and charts need the room.
    finding = result.finding or kind.find(request, result)
    return request, result, finding, kind.describe(request, result)


def typed_result(schema: type[Result], stored: StoredResult | dict[str, Any]) -> Result:
    """A stored result in today's schema. A field that was added since takes its default."""
    fields: dict[str, Any] = {}
    for name in stored:
        annotation = (field := schema.model_fields.get(name)) and field.annotation
        if get_origin(annotation) is Records:
            rows = stored.frame(name) if isinstance(stored, StoredResult) else stored[name]
            fields[name] = Records.from_rows(get_args(annotation)[0], rows)
        else:
            fields[name] = stored[name]
    # Only the releases that stored no finding left fields bare.
    if "finding" not in fields:
        _mark_fields(fields)
    return schema.model_validate(fields)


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


def _names(context: Context, request: JobRequest) -> Names:
    with context.database.transaction() as connection:
        return names_of(connection, context.owner, stored_in(request))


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
