"""Jobs, lists and problems, as callers see them."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import ConfigDict, Field

from app.schemas.common import Finding, Name, Schema

Item = TypeVar("Item")
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class FieldError(Schema):
    pointer: str
    """A JSON pointer into the request's body, or the name of a parameter."""
    detail: str
    """What is wrong there."""


class Problem(Schema):
    """An RFC 9457 problem. Some types carry further members, such as `row` and `column`."""

    model_config = ConfigDict(extra="allow", json_schema_serialization_defaults_required=False)

    type: str
    """The kind of problem, such as /problems/invalid-input or /problems/infeasible."""
    title: str
    """The kind in words."""
    status: int
    """The HTTP status."""
    detail: str
    """The cause, with the column, row and value where there are any."""
    errors: list[FieldError] = Field(default_factory=list)
    """The fields at fault."""
    job_id: str | None = None
    """The job that failed or was cancelled."""
    latest_job_id: str | None = None
    """The round to continue from, where a request started from an earlier one."""


class Links(Schema):
    self: str
    """The job."""
    request: str
    """The request that made it."""
    report: str
    """Its HTML report, once it has succeeded or its constraints have proved infeasible."""
    table: str
    """Its main list as CSV, once it has succeeded."""


class JobSummary(Schema):
    id: str
    """The job's id."""
    name: str | None
    """The request's `name`, unless it has been renamed."""
    description: str | None
    """The data and the columns that it reads, in one line."""
    kind: str
    """What it computes, such as evaluation or audit."""
    status: Status
    """Queued or running until it ends."""
    progress: float
    """The share of the work that is done, from 0 to 1."""
    error: Problem | None
    """Why it failed."""
    created_at: datetime
    """When it was accepted."""
    finished_at: datetime | None
    """When it ended."""
    based_on: str | None = None
    """The earlier job whose offers it continues or explains. That job may have been deleted."""
    continued_by: str | None = None
    """The next round that changed the offers. While it is null, this job's offers hold."""
    links: Links
    """Where to find more."""


class Job(JobSummary, Generic[Item]):
    result: Item | None
    """Null until the job has succeeded."""


class SummaryCell(Schema):
    text: str
    """The value, as the report writes it."""
    note: str
    """What stands beneath it, such as its interval."""


class SummaryTable(Schema):
    title: str
    """The table's heading."""
    caption: str
    """How to read it."""
    headers: list[str]
    """The heading of each column."""
    text_columns: int
    """How many of the first columns hold words. The rest hold numbers."""
    rows: list[list[SummaryCell]]
    """Up to 300 rows."""


class ReportSummary(Schema):
    title: str
    """The report's title."""
    finding: Finding
    """The job's conclusion."""
    tables: list[SummaryTable]
    """The tables that the finding rests on."""


class Page(Schema, Generic[Item]):
    items: list[Item]
    """Newest first."""
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


# Job[X] and Page[X] inherit their descriptions. Pydantic would search the whole call stack for the
# source of each one, which has none, and that slows every start.
for _generic in (Job, Page):
    _generic.model_config["use_attribute_docstrings"] = False


class DocumentSummary(Schema):
    id: str
    """Read or delete it under this id."""
    name: str | None
    """The name that it was stored with, unless it has been renamed."""
    description: str
    """What it is, in one line."""
    created_at: datetime
    """When it was stored."""


class Renaming(Schema):
    name: Name
    """What to call it in lists, reports and downloads."""


class Health(Schema):
    status: Literal["ok"]
    """Anything else is a 503."""
