"""The sorts of stored thing that the workbench lists."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from app.api.caller import Caller
from app.api.resources import remove
from app.catalog import job_kinds
from app.core.text import quote_all
from app.kinds import Step
from app.reports import words
from app.services.context import Context
from app.storage.owned import DATASETS, JOBS, Repository, Row, summary_of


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
    """`describe` gives a row's title where it has no name, a line about it, and its status."""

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

    def item(self, row: Row) -> Item:
        name, (title, about, status) = summary_of(row).get("name") or "", self.describe(row)
        return Item(f"{self.path}/{row.id}", name, name or title, about, row.created_at, status)


def _job(row: Row) -> tuple[str, str, str]:
    summary = summary_of(row)
    noun = job_kinds()[row.kind].question.noun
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
    delete=lambda caller, id_: remove(caller, DATASETS, id_),
)
