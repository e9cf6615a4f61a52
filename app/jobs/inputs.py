"""What a request refers to, and a hash of the request that is the same on every service."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from app.catalog import document_kind_of, job_kinds
from app.core.errors import InvalidInput
from app.jobs.checks import fields_of
from app.schemas.common import Data, JobRequest
from app.schemas.inputs import DataUsed
from app.services.context import Context, referred_to
from app.services.data import account_of
from app.services.documents import DocumentKind
from app.storage.owned import DATASETS, summary_of


class Reference(NamedTuple):
    """An id in a request. It names a document of this `kind`, or without one an earlier job."""

    pointer: str
    id: str
    kind: DocumentKind[Any] | None


def digest(value: Any) -> str:
    """SHA-256 of canonical JSON: sorted keys, no spaces, and escapes for all but ASCII."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def data_in(request: JobRequest) -> dict[str, Data]:
    """Every `Data` in a request, by its pointer."""
    return {at: value for at, _, value in fields_of(request, "") if isinstance(value, Data)}


def references_in(request: JobRequest) -> Iterator[Reference]:
    for pointer, name, value in fields_of(request, ""):
        if (kind := document_kind_of(name)) or name == "job_id":
            yield Reference(pointer, value, kind)


def locate(document: Any, pointer: str) -> Any:
    """The part of a request's JSON at a pointer."""
    for step in pointer.split("/")[1:]:
        document = document[int(step) if isinstance(document, list) else step]
    return document


def read_data(request: JobRequest, context: Context) -> list[DataUsed]:
    """A dataset that has been deleted is left out. A job that needs it refuses in its own words."""
    found = []
    for pointer, data in data_in(request).items():
        if data.dataset_id is None:
            sha256 = digest(data.columns if data.rows is None else data.rows)
            found.append(
                DataUsed(field=pointer, sha256=sha256, rows=context.source(data, pointer).rows)
            )
            continue
        with suppress(InvalidInput), referred_to(pointer):
            found.append(_dataset(data.dataset_id, pointer, context))
    return found


def _dataset(id_: str, pointer: str, context: Context) -> DataUsed:
    with context.database.transaction() as connection:
        summary = summary_of(DATASETS.get(connection, context.owner, id_))
        account = account_of(connection, id_)
    return DataUsed(
        field=pointer,
        sha256=summary["sha256"],
        rows=summary["rows"],
        dataset_id=id_,
        name=summary["name"],
        columns=[column["name"] for column in summary["columns"]],
        options=account.settings(),
    )


def request_sha256(request: JobRequest, data: list[DataUsed], context: Context) -> str:
    """The digest of the fields that were given, with what each id stands for in its place."""
    asked = request.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for used in data:
        part = locate(asked, used.field)
        for source in part.keys() - {"where"}:
            del part[source]
        part["sha256"] = used.sha256
        if used.options:
            part["options"] = used.options.model_dump(exclude_defaults=True)
    for reference in references_in(request):
        parent, _, name = reference.pointer.rpartition("/")
        with suppress(InvalidInput):
            locate(asked, parent)[name] = _content(reference, context)
    return digest(asked)


def _content(reference: Reference, context: Context) -> Any:
    """A rule's salt is left out, because the same fit draws another one each time."""
    if reference.kind:
        document = context.document(reference.kind, reference.id, reference.pointer)
        own = {"id", "name", "salt"}
        return document.model_dump(mode="json", exclude=own, exclude_defaults=True)
    job = context.job(reference.id, tuple(job_kinds()), reference.pointer)
    return {name: job.result["provenance"][name] for name in ("request_sha256", "seed")}
