"""Workers' heartbeats. They use the database's clock, so machines need not agree on the time."""

import sqlalchemy as sa

from app.storage.tables import workers

EXPIRY = 10.0


def _now(connection: sa.Connection) -> sa.ColumnElement[float]:
    if connection.dialect.name == "sqlite":
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
    return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


def beat(connection: sa.Connection, id_: str, processes: int) -> None:
    """Record that a worker is alive. A new worker also deletes the rows of expired ones."""
    now = _now(connection)
    seen = connection.execute(sa.update(workers).where(workers.c.id == id_).values(seen_at=now))
    if not seen.rowcount:
        connection.execute(sa.delete(workers).where(workers.c.seen_at <= now - EXPIRY))
        connection.execute(sa.insert(workers).values(id=id_, processes=processes, seen_at=now))


def living(connection: sa.Connection) -> dict[str, int]:
    """Each living worker's id and number of processes."""
    query = sa.select(workers.c.id, workers.c.processes)
    return dict(
        connection.execute(query.where(workers.c.seen_at > _now(connection) - EXPIRY)).all()
    )


def leave(connection: sa.Connection, id_: str) -> None:
    connection.execute(sa.delete(workers).where(workers.c.id == id_))
