"""Queries for everything that a caller stores.

Each query takes the owner, so one caller can never reach another's rows. Frequent statements are
built once, because building one takes longer than running it.
"""

import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from app.core.errors import NotFound
from app.core.text import quote
from app.storage import contents, tables

ID_PATTERN = "^[0-9a-f]{32}$"
Row = sa.Row[*tuple[Any, ...]]


def new_id() -> str:
    """Microseconds since 1970 and 72 random bits, so that ids sort by age and cannot be guessed."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


@dataclass(frozen=True)
class Repository:
    """Reads and writes one sort of stored thing: a table, or the rows of one `kind` in it."""

    table: sa.Table
    noun: str
    kind: str | None = None

    @cached_property
    def _all(self) -> sa.Select[*tuple[Any, ...]]:
        query = sa.select(self.table).where(self.table.c.owner == sa.bindparam("owner"))
        return query if self.kind is None else query.where(self.table.c.kind == self.kind)

    @cached_property
    def _one(self) -> sa.Executable:
        return self._all.where(self.table.c.id == sa.bindparam("id"))

    def not_found(self, id_: str) -> NotFound:
        return NotFound(f"There is no {self.noun} with the id {quote(id_)}.")

    def get(self, connection: sa.Connection, owner: str, id_: str) -> Row:
        keys = {"owner": owner, "id": id_}
        row = connection.execute(self._one, keys).first() if re.fullmatch(ID_PATTERN, id_) else None
        if row is None:
            raise self.not_found(id_)
        return row

    def page(
        self, connection: sa.Connection, owner: str, *, cursor: str | None, limit: int
    ) -> tuple[Sequence[Row], str | None]:
        """The newest rows older than `cursor`, and the cursor of the next page."""
        query = self._all.order_by(self.table.c.id.desc())
        if cursor is not None:
            query = query.where(self.table.c.id < cursor)
        rows = connection.execute(query.limit(limit + 1), {"owner": owner}).all()
        return rows[:limit], rows[limit - 1].id if len(rows) > limit else None

    def add(self, connection: sa.Connection, owner: str, id_: str, **values: Any) -> None:
        kind = {} if self.kind is None else {"kind": self.kind}
        row = {"id": id_, "owner": owner, "created_at": time.time(), **kind, **values}
        connection.execute(sa.insert(self.table), row)

    def delete(self, connection: sa.Connection, owner: str, id_: str) -> None:
        self.get(connection, owner, id_)
        connection.execute(sa.delete(self.table).where(self.table.c.id == id_))

    def pieces(self, connection: sa.Connection, table: sa.Table, id_: str) -> Sequence[bytes]:
        """The large content of a row that `get` has shown to be the caller's."""
        if pieces := contents.read(connection, table, id=id_):
            return pieces
        raise self.not_found(id_)


DATASETS = Repository(tables.datasets, "dataset")
JOBS = Repository(tables.jobs, "job")
