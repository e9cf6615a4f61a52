"""What the workbench offers: a form for each kind of job, and the sections that features add."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from fastapi import APIRouter, Response

from app.api.caller import Caller
from app.catalog import FOLDERS, declared
from app.kinds import JobKind, Question, Step, Topic
from app.reports.wording import scopes_of
from app.schemas.common import Data, Notice, Schema
from app.services.context import Context
from app.web.stored import FILES, JOB_LIST, Collection

Start = Mapping[str, str]
"""What a form starts from: the ids in its address, each under its collection's `subject`."""


class Outcome(NamedTuple):
    """What a form that starts no job shows above itself, with the first `rows` of any table."""

    finding: str
    details: str
    warnings: Sequence[Notice]
    steps: Sequence[Step] = ()
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


Action = Callable[[Caller, Start, dict[str, Any], str], Awaitable[Response | Outcome]]
"""Takes a request and the button that was pressed. Gives a response, or an outcome to show."""


@dataclass(frozen=True, kw_only=True)
class Form:
    """A question, and the request to the route at `path` that answers it.

    `python` is the client's call that does the same. Both may hold the id of the `subject`, which
    is the sort of stored thing that the question is about. The form does not ask what is `settled`.
    Without an `action`, it starts a job of the kind `name`.
    """

    name: str
    question: Question
    request: type[Schema]
    path: str
    python: str
    action: Action | None = None
    subject: str = ""
    settled: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The request's JSON schema. Where it has no data, the form asks for a sample."""
        schema = self.request.model_json_schema()
        schema["properties"].setdefault("data", {"title": Data.__name__, "properties": {}})
        for name in self.settled:
            del schema["properties"][name]
        return schema

    @property
    def scopes(self) -> list[str]:
        return scopes_of(self.request)


Pick = Callable[[Context, Start, dict[str, Any]], dict[Any, str] | None]
"""A field's values with their words, given the answers before it. None where it is typed."""


class Section(NamedTuple):
    """What a feature's `pages.py` adds to the workbench."""

    router: APIRouter = APIRouter()
    forms: Sequence[Form] = ()
    collections: Sequence[Collection] = ()
    keep_job: Callable[[str], Step] | None = None
    """A way to keep a job that has succeeded, given its id. The job's page offers it."""
    picks: Mapping[str, Pick] = {}
    """Lists of choices that a wording's `pick` can name."""


def _job_form(kind: JobKind[Any, Any]) -> Form:
    python = f'run("{kind.path.removeprefix("/v1/")}", **request)'
    return Form(
        name=kind.name, question=kind.question, request=kind.request, path=kind.path, python=python
    )


@cache
def sections() -> dict[str, Section]:
    return declared("SECTION", "pages")


@cache
def forms() -> dict[str, Form]:
    """Every form by name, in the catalog's order."""
    kinds, found = declared("KIND"), []
    for folder in FOLDERS:
        found += [_job_form(kinds[folder])] if folder in kinds else []
        found += sections()[folder].forms if folder in sections() else ()
    return {form.name: form for form in found}


@cache
def picks() -> dict[str, Pick]:
    return {name: pick for each in sections().values() for name, pick in each.picks.items()}


def topics() -> dict[Topic, list[Form]]:
    return {topic: [f for f in forms().values() if f.question.topic == topic] for topic in Topic}


@cache
def collections() -> dict[str, Collection]:
    """Every sort of stored thing, by its `subject`."""
    added = [each for section in sections().values() for each in section.collections]
    return {each.subject: each for each in (JOB_LIST, FILES, *added)}
