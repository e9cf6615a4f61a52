"""Rules, models and dossiers: JSON documents that outlive the jobs and the data they came from."""

from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from app.storage import contents, jobs
from app.storage.owned import Repository
from app.storage.tables import document_attachments, document_bodies, documents


class Document(NamedTuple):
    kind: str
    id: str
    summary: bytes
    body: bytes
    attachment: bytes | None = None
    """A file that is kept and deleted with it."""


@cache
def repository(kind: str) -> Repository:
    return Repository(documents, kind.replace("_", " "), kind)


def add(connection: sa.Connection, owner: str, document: Document) -> None:
    jobs.lock_owner(connection, owner)  # Two fits that end together must not get one number.
    repository(document.kind).add(connection, owner, document.id, summary=document.summary)
    contents.write(connection, document_bodies, [document.body], id=document.id)
    if document.attachment is not None:
        contents.write(connection, document_attachments, [document.attachment], id=document.id)


def body(connection: sa.Connection, owner: str, kind: str, id_: str) -> bytes:
    repository(kind).get(connection, owner, id_)
    return b"".join(repository(kind).pieces(connection, document_bodies, id_))


def attachment(connection: sa.Connection, owner: str, kind: str, id_: str) -> bytes:
    repository(kind).get(connection, owner, id_)
    return b"".join(repository(kind).pieces(connection, document_attachments, id_))
