"""Monitors, their events and their counts by day.

Events, counts and state change in one transaction, which `changing` begins. So concurrent senders
take turns, and a call is stored whole or not at all.
"""

import fcntl
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.storage.database import Database
from app.storage.owned import ID_PATTERN, Repository, Row
from app.storage.tables import monitor_days as days
from app.storage.tables import monitor_events as events
from app.storage.tables import monitor_states as states
from app.storage.tables import monitors

MONITORS = Repository(monitors, "monitor")
SECONDS_PER_DAY = 86_400
ROWS_PER_PART = 5_000
"""The database hears from a long call this often, so it does not take the transaction for idle."""

# No key's name has brackets, so a monitor with this owner is nobody's.
_DELETED = "(deleted)"
_BATCH = 10_000


class Event(NamedTuple):
    """`number` counts the monitor's earlier events. `day` is None where no time was sent.

    `label_position` counts the labels that were watched before its own, where that is known.
    """

    key: bytes
    number: int
    group: int
    cell: int
    day: int | None
    recorded_at: float
    label_position: int | None

    @property
    def counted_day(self) -> int:
        """Days since 1970."""
        return int(self.recorded_at // SECONDS_PER_DAY) if self.day is None else self.day


_is_own = (monitors.c.id == sa.bindparam("monitor")) & (monitors.c.owner == sa.bindparam("caller"))
_LOCK = sa.update(monitors).where(_is_own).values(events=monitors.c.events)
_READ = sa.select(monitors, states.c.content).join(states).where(_is_own)
_SAVE_TOTALS = sa.update(monitors).where(
    monitors.c.id == sa.bindparam("monitor"), monitors.c.owner != _DELETED
)
_SAVE_STATE = sa.update(states).where(states.c.id == sa.bindparam("monitor"))
_EVENTS = sa.select(*events.c[Event._fields]).where(events.c.id == sa.bindparam("id"))

_Values = list[tuple[Any, ...]]
_Item = TypeVar("_Item")
_Insert = TypeVar("_Insert", postgresql.Insert, sqlite.Insert)


def _merging(insert: _Insert) -> _Insert:
    """A known event takes its new label, and a known count is added to."""
    table, new = insert.table, insert.excluded
    if table is events:
        changes: dict[str, Any] = {"cell": new.cell, "label_position": new.label_position}
    else:
        changes = {"events": days.c.events + new.events}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


class _SQLite:
    """Rows go to the driver as they are, which takes a fraction of the time."""

    def __init__(self) -> None:
        self._find = _EVENTS.where(events.c.key.in_(sa.bindparam("keys", expanding=True)))
        self._writes = {}
        for table in (events, days):
            insert = sqlite.insert(table)
            for merge, statement in ((False, insert), (True, _merging(insert))):
                self._writes[table, merge] = str(statement.compile(dialect=sqlite.dialect()))

    def find(self, connection: sa.Connection, id_: str, keys: Sequence[bytes]) -> Iterable[Row]:
        return connection.execute(self._find, {"id": id_, "keys": keys})

    def write(self, connection: sa.Connection, table: sa.Table, rows: _Values, merge: bool) -> None:
        connection.exec_driver_sql(self._writes[table, merge], rows)


class _PostgreSQL:
    """Many values go as one JSON text, because psycopg writes arrays item by item."""

    def __init__(self) -> None:
        json = sa.cast(sa.bindparam("json", type_=sa.Text), postgresql.JSON)
        # One look-up for each key. Given a list, and statistics that lag behind a growing monitor,
        # PostgreSQL compares each of the monitor's events with every key.
        wanted = sa.func.json_array_elements_text(json).table_valued("key").render_derived()
        is_wanted = events.c.key == sa.cast(wanted.c.key, sa.LargeBinary)
        found = _EVENTS.where(is_wanted).limit(1).lateral()
        self._find = sa.select(found).select_from(wanted.join(found, sa.true()))
        self._writes = {}
        for table in (events, days):
            # One statement: see `contents.write` for why a batch will not do.
            columns = (sa.column(column.name, column.type) for column in table.c)
            rows = sa.func.json_to_recordset(json).table_valued(*columns)
            source = sa.select(rows.render_derived(with_types=True))
            insert = postgresql.insert(table).from_select(table.c.keys(), source)
            self._writes[table, False], self._writes[table, True] = insert, _merging(insert)

    def find(self, connection: sa.Connection, id_: str, keys: Sequence[bytes]) -> Iterable[Row]:
        return connection.execute(self._find, {"id": id_, "json": self._json(keys)})

    def write(self, connection: sa.Connection, table: sa.Table, rows: _Values, merge: bool) -> None:
        names = list(map(str, table.c.keys()))
        records = [dict(zip(names, row, strict=True)) for row in rows]
        connection.execute(self._writes[table, merge], {"json": self._json(records)})

    @staticmethod
    def _json(values: Sequence[Any]) -> str:
        return orjson.dumps(values, default=lambda key: rf"\x{key.hex()}").decode()


@cache
def _in_bulk(dialect: str) -> _SQLite | _PostgreSQL:
    """How a database finds and writes many rows at once."""
    return _SQLite() if dialect == "sqlite" else _PostgreSQL()


def add(connection: sa.Connection, owner: str, id_: str, summary: bytes, state: bytes) -> None:
    MONITORS.add(connection, owner, id_, summary=summary, events=0, labelled=0, in_alarm=False)
    connection.execute(sa.insert(states), {"id": id_, "content": state})


def read(connection: sa.Connection, owner: str, id_: str) -> Row:
    """The monitor's row, with its state as `content`."""
    keys = {"monitor": id_, "caller": owner}
    row = connection.execute(_READ, keys).first() if re.fullmatch(ID_PATTERN, id_) else None
    if row is None:
        raise MONITORS.not_found(id_)
    return row


def lock(connection: sa.Connection, owner: str, id_: str) -> Row:
    """As `read`, once no other transaction has the monitor. An update locks on both databases."""
    if re.fullmatch(ID_PATTERN, id_):
        connection.execute(_LOCK, {"monitor": id_, "caller": owner})
    return read(connection, owner, id_)


@contextmanager
def changing(database: Database, owner: str, id_: str) -> Iterator[tuple[sa.Connection, Row]]:
    """A transaction, and the monitor as `read` gives it, which no other sender changes meanwhile.

    A lock in SQLite would stop every writer, heartbeats too, for as long as a call takes to work
    out. So senders lock one of sixteen files, and others wait only from the first write on.
    """
    if not database.is_sqlite:
        with database.transaction() as connection:
            yield connection, lock(connection, owner, id_)
        return
    if not re.fullmatch(ID_PATTERN, id_):
        raise MONITORS.not_found(id_)
    path = Path(f"{Path(str(database.url.database)).resolve()}-lock-{id_[-1]}")
    path.touch(0o600)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with database.transaction() as connection:
            yield connection, read(connection, owner, id_)


def keep_open(connection: sa.Connection) -> None:
    """PostgreSQL ends a transaction that it has not heard from for long."""
    connection.execute(sa.select(1))


def save(connection: sa.Connection, id_: str, state: bytes, **totals: int) -> None:
    """This must be the first write, because on SQLite the monitor may have been deleted."""
    if not connection.execute(_SAVE_TOTALS, {"monitor": id_, **totals}).rowcount:
        raise MONITORS.not_found(id_)
    connection.execute(_SAVE_STATE, {"monitor": id_, "content": state})


def known_events(connection: sa.Connection, id_: str, keys: Sequence[bytes]) -> dict[bytes, Event]:
    find = _in_bulk(connection.dialect.name).find
    parts = (find(connection, id_, part) for part in _in_parts(sorted(keys)))
    return {row[0]: Event(*row) for rows in parts for row in rows}


def write_events(
    connection: sa.Connection, id_: str, changed: Iterable[Event], *, new_from: int
) -> None:
    """Add the events numbered `new_from` and later, and give earlier ones their labels."""
    # In the order of the index, so that each of its pages is fetched and written once.
    ordered = sorted(changed, key=itemgetter(0))
    for merge in (False, True):
        rows = [(id_, *event) for event in ordered if (event.number < new_from) == merge]
        for part in _in_parts(rows):
            _in_bulk(connection.dialect.name).write(connection, events, part, merge)


def count(connection: sa.Connection, id_: str, more: Mapping[tuple[int, int, int], int]) -> None:
    """Add to the count of each day, group and cell."""
    for part in _in_parts([(id_, *place, change) for place, change in more.items() if change]):
        _in_bulk(connection.dialect.name).write(connection, days, part, merge=True)


def _in_parts(items: list[_Item]) -> Iterator[list[_Item]]:
    return (items[start : start + ROWS_PER_PART] for start in range(0, len(items), ROWS_PER_PART))


def daily_counts(connection: sa.Connection, id_: str) -> Sequence[Row]:
    """Rows of day, group, cell and events."""
    query = sa.select(*days.c["day", "group", "cell", "events"]).where(days.c.id == id_)
    return connection.execute(query).all()


def read_with_counts(connection: sa.Connection, owner: str, id_: str) -> tuple[Row, Sequence[Row]]:
    """The monitor, and `daily_counts` that agree with it."""
    before, counts = read(connection, owner, id_), daily_counts(connection, id_)
    # The lock is needed only if a call came between the two reads.
    if read(connection, owner, id_) == before:
        return before, counts
    return lock(connection, owner, id_), daily_counts(connection, id_)


def statuses(connection: sa.Connection, owner: str | None) -> Sequence[Row]:
    """The monitors of `owner`, or with None those of every caller, without their text."""
    query = sa.select(*monitors.c["id", "events", "labelled", "in_alarm", "untested"])
    whose = monitors.c.owner != _DELETED if owner is None else monitors.c.owner == owner
    return connection.execute(query.where(whose)).all()


def disown(connection: sa.Connection, owner: str, id_: str) -> None:
    """Delete a monitor as its owner sees it. `clear_disowned` then removes it."""
    lock(connection, owner, id_)
    connection.execute(sa.update(monitors).where(monitors.c.id == id_), {"owner": _DELETED})


def clear_disowned(database: Database) -> None:
    """Remove deleted monitors in parts, so that no transaction is long."""
    with database.transaction() as connection:
        ids = connection.scalars(sa.select(monitors.c.id).where(monitors.c.owner == _DELETED)).all()
    for id_ in ids:
        deleted = _BATCH
        while deleted == _BATCH:
            with database.transaction() as connection:
                deleted = delete_events(connection, events.c.id == id_)
        with database.transaction() as connection:
            connection.execute(sa.delete(monitors).where(monitors.c.id == id_))
        database.erase_log()


def delete_events(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> int:
    """Delete some of the events that meet `condition`. Returns how many."""
    keys = events.c["id", "key"]
    some = sa.select(*keys).where(condition).limit(_BATCH)
    if connection.execute(some.limit(1)).first() is None:
        return 0
    return connection.execute(sa.delete(events).where(sa.tuple_(*keys).in_(some))).rowcount
