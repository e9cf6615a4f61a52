"""Deleting data that has been kept for long enough.

Rules and outcome models stay: other services depend on them, and only their owner removes them.
"""

import sqlalchemy as sa

from app.storage.tables import datasets, jobs

# Small batches keep each transaction short. On SQLite, every other writer waits for it.
BATCH = 50


def delete_older(connection: sa.Connection, cutoff: float) -> int:
    """Delete some datasets uploaded, and jobs ended, before `cutoff`. Returns how many."""
    deleted = 0
    for table, moment in ((datasets, datasets.c.created_at), (jobs, jobs.c.finished_at)):
        expired = connection.scalars(sa.select(table.c.id).where(moment < cutoff).limit(BATCH))
        if ids := expired.all():
            deleted += connection.execute(sa.delete(table).where(table.c.id.in_(ids))).rowcount
    return deleted
