"""A finished job as a page of HTML that needs nothing else."""

import importlib
from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args, get_origin

import orjson

from app.core.errors import NotFound
from app.reports import words
from app.reports.html import render
from app.reports.parts import Report
from app.reports.selection import infeasible
from app.schemas.common import MAX_NAME, Data, JobRequest, Notice, Result
from app.schemas.records import Records
from app.services.catalog import job_kinds
from app.services.context import Context
from app.services.results import Finished, read_infeasible, read_result
from app.storage.owned import DATASETS

_MOST_LISTED = 12
_MOST_BESIDE = 3
"""How many warnings of one code stand beside the finding."""
_ROUTINE = (
    "case_variants",
    "probabilities_rescaled",
    "weights_are_frequencies",
    "worst_swaps_partial",
)


def job_report(context: Context, job_id: str) -> bytes:
    failed = read_infeasible(context, job_id)
    job = failed or read_result(context, job_id)
    kind = job_kinds()[job.kind]
    request = kind.request.model_validate_json(job.request, strict=True)
    result = None if failed else _typed(kind.result, job.result)
    report = describe(job.kind, request, result) if result else infeasible.describe(job.result)
    beside, below = _place_warnings(result.warnings if result else [], report)
    return render(
        "report.html",
        report=report,
        name=job.name and words.name(job.name, MAX_NAME),
        date=f"{job.finished_at.day} {job.finished_at:%B %Y}",
        source=_source(context, getattr(request, "data", None), job.result.get("dataset_name")),
        warnings_beside=beside,
        warnings_below=below,
        settings=list(_settings(request)),
        provenance=_provenance(job, result),
    ).encode()


def describe(kind: str, request: JobRequest, result: Result) -> Report:
    """Calls `describe` in the module named after the kind, in the half that its route is in.

    The module is imported only now, so that matplotlib stays out of every process's start-up.
    """
    half = job_kinds()[kind].path.split("/")[2]
    report: Report = importlib.import_module(f"app.reports.{half}.{kind}").describe(request, result)
    return report


def _place_warnings(warnings: list[Notice], report: Report) -> tuple[list[Notice], list[Notice]]:
    """Those that stand beside the finding, and the rest."""
    beside: list[Notice] = []
    below: list[Notice] = []
    seen: Counter[str] = Counter()
    for notice in warnings:
        seen[notice.code] += 1
        minor = notice.code in _ROUTINE + report.minor_warnings or seen[notice.code] > _MOST_BESIDE
        shown = Notice(code=notice.code, message=words.visible(notice.message))
        (below if minor else beside).append(shown)
    return beside, below


def _typed(schema: type[Result], stored: dict[str, Any]) -> Result:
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


def _settings(request: JobRequest) -> Iterator[tuple[str, str]]:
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
        text = "; ".join(parts + _more(len(given)))
        return f"({text})" if nested else text
    if isinstance(value, list):
        parts = [_in_brief(item, nested=True) for item in value[:_MOST_LISTED]]
        return ", ".join(parts + _more(len(value)))
    if isinstance(value, bool):
        return words.yes_no(value)
    if isinstance(value, float):
        return words.exact(value)
    return "none" if value is None else words.name(str(value))


def _more(length: int) -> list[str]:
    return [f"and {length - _MOST_LISTED:,} more"] if length > _MOST_LISTED else []


def _provenance(job: Finished, result: Result | None) -> list[tuple[str, str]]:
    facts = [("Job", job.id), ("Finished", f"{job.finished_at:%Y-%m-%d %H:%M:%S} UTC")]
    if result is None:
        return facts
    return [
        *facts,
        ("Data SHA-256", result.provenance.data_sha256),
        ("Request SHA-256", result.provenance.request_sha256),
        ("Seed", str(result.provenance.seed)),
        ("Computed by", f"Evenhand {result.provenance.version}"),
    ]
