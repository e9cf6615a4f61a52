"""A finished job's report, summary and tables, as its kind lays them out."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, get_args, get_origin

import orjson

from app.catalog import job_kinds
from app.core.errors import InvalidInput, NotFound
from app.core.text import first_few, quote_all
from app.reports import words
from app.reports.html import report_page
from app.reports.parts import Report
from app.reports.table import WRITERS
from app.reports.wording import scopes_of
from app.schemas.common import Data, Finding, JobRequest, Result
from app.schemas.jobs import ReportSummary, SummaryCell, SummaryTable
from app.schemas.records import Records
from app.services.context import Context
from app.services.results import Finished
from app.storage.owned import DATASETS

_MOST_LISTED = 12


def job_report(context: Context, job_id: str) -> bytes:
    job = Finished(context, job_id)
    request, result, finding, report = _describe(job)
    kept_name = job.result.get("dataset_name") if result else None
    return report_page(
        report,
        finding,
        result.warnings if result else [],
        name=job.name,
        date=job.finished_at,
        source=_source(context, getattr(request, "data", None), kept_name),
        settings=list(settings_of(request)),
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
    return schema.model_validate(stored)


def _source(context: Context, data: Data | None, kept_name: str | None) -> str:
    if data is None or data.dataset_id is None:
        return "Data given in the request"
    try:
        with context.database.transaction() as connection:
            dataset = DATASETS.get(connection, context.owner, data.dataset_id)
    except NotFound:
        return f"{words.name(kept_name)}, since deleted" if kept_name else "Data since deleted"
    return words.name(orjson.loads(dataset.summary)["name"])


def settings_of(request: JobRequest) -> Iterator[tuple[str, str]]:
    """What was asked, with the defaults that have an effect, and without inline rows."""
    rows = {name: {"rows", "columns"} for name, value in request if isinstance(value, Data)}
    fields = type(request).model_fields
    idle = [n for n in request.without_effect() if getattr(request, n) == fields[n].default]
    for name, value in request.model_dump(exclude=rows, exclude_none=True).items():
        if name not in ("name", "seed", *idle) and value not in ([], {}):
            yield name.replace("_", " ").capitalize(), _in_brief(value)


def _in_brief(value: Any, *, nested: bool = False) -> str:
    if isinstance(value, dict):
        given = [(key, inner) for key, inner in value.items() if inner not in ([], {})]
        parts = [f"{words.name(k)}: {_in_brief(v, nested=True)}" for k, v in given[:_MOST_LISTED]]
        text = first_few(parts, _MOST_LISTED, "; ", of=len(given))
        return f"({text})" if nested else text
    if isinstance(value, list):
        parts = [_in_brief(item, nested=True) for item in value[:_MOST_LISTED]]
        return first_few(parts, _MOST_LISTED, of=len(value))
    if isinstance(value, bool):
        return words.yes_no(value)
    if isinstance(value, float):
        return words.exact(value)
    return "none" if value is None else words.name(str(value))


def provenance_of(
    job_id: str, finished_at: datetime, result: Result | None
) -> list[tuple[str, str]]:
    facts = [("Job", job_id), ("Finished", f"{finished_at:%Y-%m-%d %H:%M:%S} UTC")]
    if result is None:
        return facts
    return [
        *facts,
        ("Data SHA-256", result.provenance.data_sha256),
        ("Request SHA-256", result.provenance.request_sha256),
        ("Seed", str(result.provenance.seed)),
        ("Computed by", f"Evenhand {result.provenance.version}"),
    ]
