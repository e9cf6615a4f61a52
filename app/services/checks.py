"""Checks a job's request before it is queued: its form, and that its ids and columns exist."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from app.schemas.common import Data, JobRequest
from app.schemas.parsing import parse
from app.services.catalog import job_kinds
from app.services.context import Context, referred_to
from app.services.data import check_size
from app.storage import documents
from app.storage.owned import JOBS
from app.tabular.names import resolve

_REPOSITORIES = {
    "job_id": JOBS,
    "outcome_model_id": documents.repository("outcome_model"),
    "rule_id": documents.repository("rule"),
    "salt_from": documents.repository("rule"),
}
# Lists longer than this hold data, such as the sets of a table, and never name columns.
_LONGEST_LIST_OF_OPTIONS = 1_000


def check_request(context: Context, kind: str, body: bytes) -> None:
    check_references(parse(job_kinds()[kind].request, body), context)


def check_references(request: JobRequest, context: Context) -> None:
    fields = list(_fields(request, ""))
    names = None
    for pointer, name, value in fields:
        if isinstance(value, Data):
            source = context.source(value, pointer)
            check_size(source, context.limits, pointer)
            for column in value.where or ():
                resolve(column, source.names, f"{pointer}/where")
            names = source.names if pointer == "/data" else names
        elif name in _REPOSITORIES:
            with referred_to(pointer), context.database.transaction() as connection:
                _REPOSITORIES[name].get(connection, context.owner, value)
    if names is None:
        return
    for pointer, name, value in fields:
        if name == "column" or name.endswith("_column"):
            resolve(value, names, pointer)
        elif name.endswith("_columns"):
            for position, column in enumerate(value):
                resolve(column, names, f"{pointer}/{position}")


def _fields(model: BaseModel, pointer: str) -> Iterator[tuple[str, str, Any]]:
    """The pointer, name and value of every field that is set, at any depth outside `data`."""
    for name, value in model:
        if value is None:
            continue
        here = f"{pointer}/{name}"
        yield here, name, value
        if isinstance(value, BaseModel) and not isinstance(value, Data):
            yield from _fields(value, here)
        elif isinstance(value, list) and len(value) <= _LONGEST_LIST_OF_OPTIONS:
            for position, item in enumerate(value):
                if isinstance(item, BaseModel):
                    yield from _fields(item, f"{here}/{position}")
