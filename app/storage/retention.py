"""Deleting data that has been kept for long enough.

Rules, outcome models, dossiers and monitors stay: others depend on them, and only their owner
removes them. A monitor loses its old events and keeps their counts.
"""

import sqlalchemy as sa

from app.storage import monitors
from app.storage.tables import datasets, jobs, monitor_events, offers

# Small batches keep each transaction short. On SQLite, every other writer waits for it.
BATCH = 50


def delete_older(connection: sa.Connection, cutoff: float) -> int:
    """Delete some datasets, ended jobs and events from before `cutoff`. Returns how many."""
    deleted = monitors.delete_events(connection, monitor_events.c.recorded_at < cutoff)
    connection.execute(sa.delete(offers).where(offers.c.changed_at < cutoff))
    for table, moment in ((datasets, datasets.c.created_at), (jobs, jobs.c.finished_at)):
        expired = connection.scalars(sa.select(table.c.id).where(moment < cutoff).limit(BATCH))
        if ids := expired.all():
            deleted += connection.execute(sa.delete(table).where(table.c.id.in_(ids))).rowcount
    return deleted
