"""Datasets: a JSON summary, and each column's parts."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from app.storage import contents
from app.storage.owned import DATASETS
from app.storage.tables import dataset_parts, datasets

_EXISTING = sa.select(datasets.c.id).where(datasets.c.id == sa.bindparam("id"))


class New(NamedTuple):
    """A dataset that is ready to be added."""

    id: str
    summary: bytes
    columns: Iterable[dict[str, bytes]]


def add(
    connection: sa.Connection,
    owner: str,
    id_: str,
    summary: bytes,
    columns: Iterable[dict[str, bytes]],
) -> None:
    DATASETS.add(connection, owner, id_, summary=summary)
    for position, parts in enumerate(columns):
        for name, content in parts.items():
            keys: dict[str, str | int] = {"id": id_, "position": position, "part": name}
            contents.write(connection, dataset_parts, [content], **keys)


def part(connection: sa.Connection, id_: str, position: int, name: str) -> bytes | None:
    """A column's part, or None where it has no such part. A deleted dataset is an error."""
    if pieces := contents.read(connection, dataset_parts, id=id_, position=position, part=name):
        return b"".join(pieces)
    if not exists(connection, id_):
        raise DATASETS.not_found(id_)
    return None


def exists(connection: sa.Connection, id_: str) -> bool:
    return connection.scalar(_EXISTING, {"id": id_}) is not None
