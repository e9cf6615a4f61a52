"""Queries for everything that a caller stores.

Each query takes the owner, so one caller can never reach another's rows. Frequent statements are
built once, because building one takes longer than running it.
"""

import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import orjson
import sqlalchemy as sa

from app.core.errors import NotFound
from app.core.text import quote
from app.storage import contents, search, tables

ID_PATTERN = "^[0-9a-f]{32}$"
Row = sa.Row[*tuple[Any, ...]]


def new_id() -> str:
    """Microseconds since 1970 and 72 random bits, so that ids sort by age and cannot be guessed."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def summary_of(row: Row) -> dict[str, Any]:
    """What lists show of a stored thing, such as its `name`. Jobs of release 0.1.0 have none."""
    return dict(orjson.loads(row.summary or b"{}"))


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

    @cached_property
    def _insert(self) -> sa.Executable:
        insert, columns = sa.insert(self.table), self.table.c
        if "ordinal" not in columns:
            return insert
        alike = columns.owner == sa.bindparam("whose"), columns.kind == sa.bindparam("of_kind")
        highest = sa.select(sa.func.coalesce(sa.func.max(columns.ordinal), 0)).where(*alike)
        return insert.values(ordinal=highest.scalar_subquery() + 1)

    def not_found(self, id_: str) -> NotFound:
        return NotFound(f"There is no such {self.noun} (id {quote(id_)}).")

    def get(self, connection: sa.Connection, owner: str, id_: str) -> Row:
        keys = {"owner": owner, "id": id_}
        row = connection.execute(self._one, keys).first() if re.fullmatch(ID_PATTERN, id_) else None
        if row is None:
            raise self.not_found(id_)
        return row

    def page(
        self,
        connection: sa.Connection,
        owner: str,
        *,
        cursor: str | None,
        limit: int,
        equal: Mapping[str, str | bool | None] | None = None,
        name: str | None = None,
        where: search.Condition | None = None,
        keep: Callable[[Row], bool] | None = None,
    ) -> tuple[Sequence[Row], str | None]:
        """The newest rows older than `cursor`, and the cursor of the next page.

        Rows must have the values that `equal` gives, have `name` in their name, meet `where` and
        pass `keep`. Only that last test reads rows that are not returned.
        """
        query = self._all.order_by(self.table.c.id.desc())
        if cursor is not None:
            query = query.where(self.table.c.id < cursor)
        for column, value in (equal or {}).items():
            if value is not None:
                query = query.where(self.table.c[column] == value)
        if name:
            query = query.where(search.contains(connection, self.table.c.search_name, name))
        if where is not None:
            query = query.where(where)
        query = query.execution_options(yield_per=500) if keep else query.limit(limit + 1)
        with connection.execute(query, {"owner": owner}) as found:
            rows = list(islice(filter(keep, found), limit + 1))
        return rows[:limit], rows[limit - 1].id if len(rows) > limit else None

    def add(self, connection: sa.Connection, owner: str, id_: str, **values: Any) -> None:
        kind = {} if self.kind is None else {"kind": self.kind}
        row = {"id": id_, "owner": owner, "created_at": time.time(), **kind, **values}
        row |= search.columns_for(orjson.loads(row.get("summary") or b"{}"), row["created_at"])
        connection.execute(self._insert, row | {"whose": owner, "of_kind": row.get("kind")})

    def rename(self, connection: sa.Connection, owner: str, id_: str, name: str) -> None:
        summary = orjson.dumps(summary_of(self.get(connection, owner, id_)) | {"name": name})
        change = {"summary": summary, "search_name": search.folded(name)}
        connection.execute(sa.update(self.table).where(self.table.c.id == id_), change)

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
