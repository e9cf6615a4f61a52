"""Datasets: a JSON summary, and each column's parts."""

from collections.abc import Iterable

import sqlalchemy as sa

from app.storage.owned import DATASETS
from app.storage.tables import dataset_parts, datasets

_wanted = [dataset_parts.c[key] == sa.bindparam(key) for key in ("id", "position", "part")]
_PART = (
    sa.select(dataset_parts.c.content)
    .select_from(datasets.outerjoin(dataset_parts, sa.and_(*_wanted)))
    .where(datasets.c.id == sa.bindparam("id"))
)


def add(
    connection: sa.Connection,
    owner: str,
    id_: str,
    summary: bytes,
    columns: Iterable[dict[str, bytes]],
) -> None:
    DATASETS.add(connection, owner, id_, summary=summary)
    for position, parts in enumerate(columns):
        for part, content in parts.items():
            row = {"id": id_, "position": position, "part": part, "content": content}
            connection.execute(sa.insert(dataset_parts), row)


def part(connection: sa.Connection, id_: str, position: int, name: str) -> bytes | None:
    """A column's part, or None where it has no such part. A deleted dataset is an error."""
    row = connection.execute(_PART, {"id": id_, "position": position, "part": name}).first()
    if row is None:
        raise DATASETS.not_found(id_)
    content: bytes | None = row.content
    return content
