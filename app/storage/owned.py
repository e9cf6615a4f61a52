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
from app.core.text import as_text, fold, quote
from app.storage import contents, tables

ID_PATTERN = "^[0-9a-f]{32}$"
Row = sa.Row[*tuple[Any, ...]]


def new_id() -> str:
    """Microseconds since 1970 and 72 random bits, so that ids sort by age and cannot be guessed."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def summary_of(row: Row) -> dict[str, Any]:
    """What lists show of a stored thing, such as its `name`. Jobs of release 0.1.0 have none."""
    return dict(orjson.loads(row.summary or b"{}"))


def containing(part: str, *fields: str) -> Callable[[Row], bool]:
    """A test of whether one of a summary's `fields` has `part` in it, ignoring case."""
    wanted = fold(as_text(part))

    def test(row: Row) -> bool:
        summary = summary_of(row)
        return any(wanted in fold(as_text(summary.get(field))) for field in fields)

    return test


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
        self,
        connection: sa.Connection,
        owner: str,
        *,
        cursor: str | None,
        limit: int,
        equal: Mapping[str, str | bool | None] | None = None,
        keep: Callable[[Row], bool] | None = None,
    ) -> tuple[Sequence[Row], str | None]:
        """The newest rows older than `cursor`, and the cursor of the next page.

        Rows must have the values that `equal` gives, and pass `keep`. That test runs here and not
        in SQL, because names are kept inside JSON and the databases differ on case.
        """
        query = self._all.order_by(self.table.c.id.desc())
        if cursor is not None:
            query = query.where(self.table.c.id < cursor)
        for column, value in (equal or {}).items():
            if value is not None:
                query = query.where(self.table.c[column] == value)
        query = query.execution_options(yield_per=500) if keep else query.limit(limit + 1)
        with connection.execute(query, {"owner": owner}) as found:
            rows = list(islice(filter(keep, found), limit + 1))
        return rows[:limit], rows[limit - 1].id if len(rows) > limit else None

    def add(self, connection: sa.Connection, owner: str, id_: str, **values: Any) -> None:
        kind = {} if self.kind is None else {"kind": self.kind}
        row = {"id": id_, "owner": owner, "created_at": time.time(), **kind, **values}
        connection.execute(sa.insert(self.table), row)

    def rename(self, connection: sa.Connection, owner: str, id_: str, name: str) -> None:
        summary = orjson.dumps(summary_of(self.get(connection, owner, id_)) | {"name": name})
        connection.execute(
            sa.update(self.table).where(self.table.c.id == id_), {"summary": summary}
        )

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
