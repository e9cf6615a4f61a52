"""Checks a job's request before it is queued: its form, and that its ids and columns exist."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson
from pydantic import BaseModel

from app.catalog import document_kind_of, job_kind
from app.core.text import quote_all
from app.schemas.common import Data, JobRequest, in_words
from app.schemas.parsing import parse
from app.services.context import Context, referred_to
from app.services.data import check_size
from app.storage import documents
from app.storage.owned import JOBS
from app.tabular.names import resolve

# Lists longer than this hold data, such as the sets of a table, and never name columns.
_LONGEST_LIST_OF_OPTIONS = 1_000


def check_request(context: Context, kind: str, body: bytes) -> bytes:
    """Returns the job's summary for lists."""
    request = parse(job_kind(kind).request, body)
    check_references(request, context)
    job_kind(kind).check(request, context)
    return orjson.dumps({"name": request.name, "description": _describe(request, context)})


def _describe(request: JobRequest, context: Context) -> str:
    """The data and the columns that a job reads, which tell it from others of its kind."""
    if (data := getattr(request, "data", None)) is None:
        return "Candidates given in the request"
    text = (data.dataset_id and context.source(data).name) or "Data given in the request"
    if data.where:
        text += f", only where {' and '.join(in_words(*each) for each in data.where.items())}"
    named = dict.fromkeys(c for at, c in _columns(fields_of(request, "")) if at != "/id_column")
    return f"{text}: {quote_all(named, 6)}" if named else text


def check_references(request: JobRequest, context: Context) -> None:
    fields = list(fields_of(request, ""))
    main = None
    for pointer, name, value in fields:
        if isinstance(value, Data):
            source = context.source(value, pointer)
            check_size(source, context.limits, pointer)
            for column in value.where or ():
                resolve(column, source.names, f"{pointer}/where", source.left_out)
            main = source if pointer == "/data" else main
        elif (kind := document_kind_of(name)) or name == "job_id":
            repository = documents.repository(kind.name) if kind else JOBS
            with referred_to(pointer), context.database.transaction() as connection:
                repository.get(connection, context.owner, value)
    if main is None:
        return
    for pointer, column in _columns(fields):
        resolve(column, main.names, pointer, main.left_out)


def _columns(fields: Iterable[tuple[str, str, Any]]) -> Iterator[tuple[str, str]]:
    """The pointer and name of every column that the fields name."""
    for pointer, name, value in fields:
        if name == "column" or name.endswith("_column"):
            yield pointer, value
        elif name.endswith("_columns"):
            for position, column in enumerate(value):
                yield f"{pointer}/{position}", column


def fields_of(model: BaseModel, pointer: str) -> Iterator[tuple[str, str, Any]]:
    """The pointer, name and value of every field that is set, at any depth outside `data`."""
    for name, value in model:
        if value is None:
            continue
        here = f"{pointer}/{name}"
        yield here, name, value
        if isinstance(value, BaseModel) and not isinstance(value, Data):
            yield from fields_of(value, here)
        elif isinstance(value, list) and len(value) <= _LONGEST_LIST_OF_OPTIONS:
            for position, item in enumerate(value):
                if isinstance(item, BaseModel):
                    yield from fields_of(item, f"{here}/{position}")
