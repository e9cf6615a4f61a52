"""Moving everything that one owner has stored to another."""

import sqlalchemy as sa

from app.core.errors import Conflict
from app.storage import jobs, tables


def transfer(connection: sa.Connection, old: str, new: str) -> dict[str, int]:
    """Returns how many rows of each table have moved."""
    for owner in (old, new):
        jobs.lock_owner(connection, owner)
    # On SQLite this first write is the lock, so it comes before the look at the jobs.
    _settle_duplicates(connection, old, new)
    if unfinished := jobs.count_open(connection, old):
        # A job reads its data and stores its rule as the owner that it began with.
        raise Conflict(
            f"Nothing was changed, because some of these jobs are unfinished ({unfinished:,}). "
            "Let a worker end them, and then run this again."
        )
    moved = {}
    for table in tables.metadata.sorted_tables:
        if "owner" in table.c:
            if "ordinal" in table.c:
                _number_on(connection, table, old, new)
            change = sa.update(table).where(table.c.owner == old).values(owner=new)
            moved[table.name] = connection.execute(change).rowcount
    return moved


def _settle_duplicates(connection: sa.Connection, old: str, new: str) -> None:
    """The new owner's idempotency keys keep their meaning, and offers their latest change."""
    job, offers, other = tables.jobs.c, tables.offers.c, tables.offers.alias().c
    taken = sa.select(job.idempotency_key).where(job.owner == new).correlate(None)
    retried = sa.update(tables.jobs).where(job.owner == old, job.idempotency_key.in_(taken))
    connection.execute(retried.values(idempotency_key=None, fingerprint=None))
    for loser, winner in ((old, new), (new, old)):
        later = sa.exists().where(
            other.owner == winner,
            other.sha256 == offers.sha256,
            other.changed_at >= offers.changed_at,
        )
        connection.execute(sa.delete(tables.offers).where(offers.owner == loser, later))


def _number_on(connection: sa.Connection, table: sa.Table, old: str, new: str) -> None:
    """Number the old owner's things after the new one's, so that no two get one title."""
    columns = table.c
    highest = sa.select(columns.kind, sa.func.max(columns.ordinal)).where(columns.owner == new)
    for kind, last in connection.execute(highest.group_by(columns.kind)).all():
        alike = sa.update(table).where(columns.owner == old, columns.kind == kind)
        connection.execute(alike.values(ordinal=columns.ordinal + (last or 0)))
