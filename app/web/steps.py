"""The steps that an ended job's page offers, without those on anything that has been deleted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from app.catalog import document_kinds, job_kinds
from app.core.errors import NotFound
from app.kinds import AGAIN, Step, address, ask
from app.services.context import Context
from app.services.results import Finished
from app.storage.owned import Row
from app.web.sections import collections, forms
from app.web.starts import starting_request


class _Stored(NamedTuple):
    subject: str
    id: str


class Offer(NamedTuple):
    """`deleted` has the sorts of thing that the job used and that are gone, such as "file"."""

    steps: Sequence[Step] = ()
    deleted: Sequence[str] = ()


def offer(job: Finished, row: Row) -> Offer:
    job, steps = _steps(job, row)
    context = job.context
    handed_on = job_kinds()[job.kind].hands_on(job) if row.status == "succeeded" else {}
    gone = _deleted(context, {*_named(job.asked), *_named(handed_on)})
    lacking = _deleted(context, {each for step in steps for each in _in_address(step)})
    possible = []
    for step in steps:
        if lacking.isdisjoint(_in_address(step)):
            possible += _without(gone, step, context) if gone else [step]
    return Offer(possible, sorted({each.subject for each in gone | lacking}))


def _steps(job: Finished, row: Row) -> tuple[Finished, Sequence[Step]]:
    """The steps, and the job that they start from: after a later round, that round."""
    kind = job_kinds()[job.kind]
    if row.status != "succeeded":
        return job, [ask(kind.name, AGAIN, job=job.id)]
    if not row.continued_by:
        return job, [*kind.next_steps(job), ask(kind.name, kind.repeat, job=job.id)]
    if row.series is None:
        return job, [ask(kind.name, "Run it again for the latest round", job=job.id)]
    if not (latest := job.context.latest_round(job.id)).deleted:
        job = Finished(job.context, latest.id)
    return job, job_kinds()[job.kind].next_steps(job)


def _in_address(step: Step) -> Iterator[_Stored]:
    path, _, query = step.address.partition("?")
    folder, id_, *_ = f"{path}/".split("/")
    for subject, collection in collections().items():
        if folder == collection.path:
            yield _Stored(subject, id_)
    yield from (_Stored(*each) for each in parse_qsl(query) if each[0] in collections())


def _without(gone: set[_Stored], step: Step, context: Context) -> list[Step]:
    """The step, unless its form would name what is gone. A file can be uploaded again first."""
    path, _, query = step.address.partition("?")
    if (form := forms().get(path.removeprefix("ask/"))) is None:
        return [step]
    request, _ = starting_request(context, form, start := dict(parse_qsl(query)))
    others = {name: request.get(name) for name in form.schema["properties"] if name != "data"}
    if gone.intersection(_named(others)):
        return []
    if gone.intersection(_named(request.get("data"))):
        return [Step(step.label, address("files/new", ask=form.name, **start))]
    return [step]


def _named(request: Any) -> Iterator[_Stored]:
    """The stored things that a part of a request names. Cells of inline data name nothing."""
    if isinstance(request, Mapping):
        for name, value in request.items():
            if name in _subjects() and isinstance(value, str):
                yield _Stored(_subjects()[name], value)
            elif name not in ("rows", "columns", "where"):
                yield from _named(value)
    elif isinstance(request, list) and request and isinstance(request[0], Mapping):
        for each in request:
            yield from _named(each)


@cache
def _subjects() -> dict[str, str]:
    """What each field of a request that holds an id refers to."""
    of_kind = {each.repository.kind: subject for subject, each in collections().items()}
    documents = {
        field: of_kind[kind.name] for kind in document_kinds().values() for field in kind.id_fields
    }
    return {"dataset_id": "file", "job_id": "job", **documents}


def _deleted(context: Context, things: Iterable[_Stored]) -> set[_Stored]:
    gone = set()
    with context.database.transaction() as connection:
        for each in things:
            try:
                collections()[each.subject].repository.get(connection, context.owner, each.id)
            except NotFound:
                gone.add(each)
    return gone
