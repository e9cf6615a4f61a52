"""What a report calls the files, jobs, rules and models that its request names by their ids."""

from collections.abc import Iterable
from contextlib import suppress

import sqlalchemy as sa

from app.catalog import job_kind
from app.core.errors import NotFound
from app.jobs.inputs import data_in, references_in
from app.reports import words
from app.schemas.common import MAX_NAME, JobRequest
from app.storage import documents
from app.storage.owned import DATASETS, JOBS, summary_of

Stored = tuple[str, str]
"""The sort of a stored thing, which is "file", "job" or a kind of document, and its id."""


def stored_in(request: JobRequest) -> list[Stored]:
    files = [("file", data.dataset_id) for data in data_in(request).values() if data.dataset_id]
    others = [(each.kind.name if each.kind else "job", each.id) for each in references_in(request)]
    return list(dict.fromkeys(files + others))


def names_of(connection: sa.Connection, owner: str, things: Iterable[Stored]) -> dict[str, str]:
    """By id, for those that are still there. One that nobody has named is described."""
    names = {}
    for sort, id_ in things:
        repository = {"file": DATASETS, "job": JOBS}.get(sort) or documents.repository(sort)
        with suppress(NotFound):
            row = repository.get(connection, owner, id_)
            summary = summary_of(row)
            noun = job_kind(row.kind).question.noun if sort == "job" else repository.noun
            described = f"{noun.capitalize()} ({summary.get('description') or 'unnamed'})"
            names[id_] = words.name(summary.get("name") or described, MAX_NAME)
    return names
