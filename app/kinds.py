"""How a kind of job declares itself. It is all that the API, the queue and the workbench know."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from app.reports.parts import Report
from app.reports.table import Listing, to_frame
from app.schemas.common import Finding, JobRequest, Result
from app.services.context import Context
from app.services.results import Finished

Request = TypeVar("Request", bound=JobRequest)
Answer = TypeVar("Answer", bound=Result)


AGAIN = "Run it again with a change"


class Topic(StrEnum):
    """The headings of the workbench's home page."""

    CHECK = "Check decisions that were made"
    MEND = "Make decisions fairer, and keep them so"
    CHOOSE = "Choose a cohort, a team or a panel"
    ACCOUNT = "Account for a choice"


@dataclass(frozen=True, kw_only=True)
class Question:
    """What a person may want to know. The home page lists those that have a `topic`.

    `noun` names the answer in lists, and `button` sends the form.
    """

    topic: Topic | None = None
    title: str
    about: str
    noun: str
    button: str


class Step(NamedTuple):
    """Something to do next, with its address from the workbench's home page."""

    label: str
    address: str


def address(path: str, **query: str | None) -> str:
    """A path from the home page, with the parts of a query that have a value."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def ask(question: str, label: str, **start: str | None) -> Step:
    """The step to a question's form, filled in from the stored things whose ids are `start`."""
    return Step(label, address(f"ask/{question}", **start))


class Showcase(NamedTuple):
    """A request on one of the example files, which a button on the home page runs."""

    file: str
    label: str
    request: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class JobKind(Generic[Request, Answer]):
    """The `KIND` of a folder in the catalog. It gets its route, queueing, form and client method.

    The folder's `run.py`, `finding.py` and `report.py` are imported when they are first used.
    """

    package: str
    name: str
    """The job's `kind`. It never changes."""
    path: str
    """The route."""
    method: str = ""
    """The client's method, where a verb says it better than `name`."""
    summary: str
    description: str
    request: type[Request]
    result: type[Answer]
    example: dict[str, Any]
    """A request that succeeds as it is."""
    example_on_an_upload: dict[str, Any] | None = None
    """A second example for the reference, on the columns of the example of an upload."""
    showcase: Showcase | None = None
    check: Callable[[Request, Context], None] = lambda _request, _context: None
    """Raises what can be refused before the job is queued."""

    table: str
    """The list in the result that is its main table."""
    tables: Mapping[str, Listing] = field(default_factory=dict)
    """Further tables by name. One named "main" replaces the plain form of the main table."""
    workbook: str = "main"
    """The table whose address gives the whole workbook. The others give their own sheet."""
    describe_failure: Callable[[dict[str, Any]], tuple[Finding, Report] | None] = lambda _: None
    """The report of a job that failed with this problem, where there is one."""

    question: Question
    next_steps: Callable[[Finished], Sequence[Step]] = lambda _: ()
    hands_on: Callable[[Finished], Mapping[str, Any]] = lambda job: job.asked
    """The fields that the form of another question starts from."""
    repeat: str = AGAIN
    """The step that opens the form with the job's own request."""
    is_policy: bool | tuple[str, ...] = False
    """Whether a later job can take it as its `optimized` policy, or the only kinds that can."""
    offers: Callable[[Finished], Sequence[str]] = lambda _: ()
    """Who holds an offer after it, for a kind whose jobs are rounds."""

    def module(self, name: str) -> Any:
        return importlib.import_module(f"{self.package}.{name}")

    def run(self, request: Request, context: Context) -> Answer:
        """Computes in a child process, and may be run again after a crash."""
        result: Answer = self.module("run").run(request, context)
        result.finding = self.find(request, result)
        result.finding.notes[:0] = context.scope
        result.finding.cautions += len(context.scope)
        return result

    def find(self, request: Request, result: Answer) -> Finding:
        """What the result says. A result of a release that stored no finding gets one here too."""
        finding: Finding = self.module("finding").find(request, result)
        return finding

    def describe(self, request: Request, result: Answer) -> Report:
        report: Report = self.module("report").describe(request, result)
        return report

    def listings(self) -> dict[str, Listing]:
        plain = Listing("Table", lambda result: to_frame(result[self.table], self.table))
        return {"main": plain, **self.tables}

    def is_policy_for(self, later_kind: str) -> bool:
        return self.is_policy if isinstance(self.is_policy, bool) else later_kind in self.is_policy
