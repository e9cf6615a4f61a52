"""The sorts of stored thing that the workbench lists."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.api.caller import Caller
from app.api.resources import remove
from app.catalog import job_kinds
from app.core.text import quote_all
from app.kinds import Step
from app.reports import words
from app.services.context import Context
from app.storage import search, tables
from app.storage.owned import DATASETS, JOBS, Repository, Row, summary_of

JOB_NOUNS = {name: kind.question.noun for name, kind in job_kinds().items()}


class Item(NamedTuple):
    """A stored thing as the pages show it. `name` is empty where nobody has named it."""

    address: str
    name: str
    title: str
    about: str
    created_at: float
    status: str


@dataclass(frozen=True, kw_only=True)
class Collection:
    """`describe` gives what a row is called, a line about it, and its status."""

    path: str
    subject: str
    """What the id of one is called in a form's address, and in a wording's `pick`."""
    title: str
    about: str
    deletion: str
    add: Step
    repository: Repository
    describe: Callable[[Row], tuple[str, str, str]]
    delete: Callable[[Caller, str], Awaitable[None]]
    template: str = "list.html"
    start: Callable[[Context, str, dict[str, Any]], dict[str, Any]] | None = None
    """A form's starting request, changed so that it uses the thing with this id."""
    in_alarm: Mapping[str, Any] | None = None
    """The values of the rows that the home page calls attention to."""

    noun: sa.ColumnElement[str] | None = None
    """For a search: what `describe` calls a row, where that is not the repository's noun."""
    state: sa.ColumnElement[str] | None = None
    """For a search: what `describe` says of a row that can change, such as its status."""

    def item(self, row: Row) -> Item:
        name, (noun, about, status) = summary_of(row).get("name") or "", self.describe(row)
        title = name or f"{noun} {getattr(row, 'ordinal', None) or ''}".strip()
        return Item(f"{self.path}/{row.id}", name, title, about, row.created_at, status)

    def search(
        self, connection: sa.Connection, owner: str, /, text: str, **paging: Any
    ) -> tuple[Sequence[Row], str | None]:
        """A page of the rows for which a list shows each word of `text`, or that it names."""
        table, page = self.repository.table, partial(self.repository.page, connection, owner)
        title = sa.literal(self.repository.noun) if self.noun is None else self.noun
        if "ordinal" in table.c:
            title = title + " " + sa.func.coalesce(sa.cast(table.c.ordinal, sa.String), "")
        label = title if self.state is None else title + " " + self.state
        where = search.has_words(connection, table, text, label)
        # Word by word, "Audit 2" would find every audit that has a 2 in its date.
        if re.fullmatch(r"[A-Za-z' -]+ [0-9]+", text):
            titled = (sa.func.lower(title) == text.lower()) & (table.c.search_name == b"")
            if page(cursor=None, limit=1, where=titled)[0]:
                where = titled | search.contains(connection, table.c.search_name, text)
        return page(where=where, **paging)


def _job(row: Row) -> tuple[str, str, str]:
    summary = summary_of(row)
    noun = JOB_NOUNS[row.kind]
    parts = [summary.get("name") and noun, summary.get("description")]
    return noun, " · ".join(filter(None, parts)), row.status


def _file(row: Row) -> tuple[str, str, str]:
    summary = summary_of(row)
    columns = quote_all([column["name"] for column in summary["columns"]], 6)
    return "File", f"{words.counted(summary['rows'], 'row')}: {columns}", ""


def describe_document(row: Row) -> tuple[str, str, str]:
    head, space, rest = summary_of(row)["description"].partition(" ")
    noun = row.kind.replace("_", " ").capitalize()
    return noun, head.replace("_", " ").capitalize() + space + rest, ""


JOB_LIST = Collection(
    path="jobs",
    subject="job",
    add=Step("Ask a question", ""),
    title="Jobs",
    about="Every question that you have asked, with its report.",
    deletion="Its result and report are removed for good. A rule or a model that it made stays.",
    repository=JOBS,
    describe=_job,
    noun=sa.case(JOB_NOUNS, value=tables.jobs.c.kind),
    state=tables.jobs.c.status,
    delete=lambda caller, id_: remove(caller, JOBS, id_),
)
FILES = Collection(
    path="files",
    subject="file",
    add=Step("Upload a file", "files/new"),
    title="Files",
    about="The data that you have uploaded.",
    deletion="Its rows are removed for good. Reports, rules and models made from it stay.",
    repository=DATASETS,
    describe=_file,
    noun=sa.literal("File"),
    delete=lambda caller, id_: remove(caller, DATASETS, id_),
)
