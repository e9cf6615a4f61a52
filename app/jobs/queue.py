"""Putting jobs on the queue, and the schema that the queue needs."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from app.core.errors import InvalidInput, TooManyJobs
from app.settings import Settings
from app.storage import jobs
from app.storage.database import Database
from app.storage.migrate import migration_lock, upgrade
from app.storage.owned import JOBS, Row, new_id

APPLICATION = "evenhand"
# The engine's default is a hash of the code, which would strand queued jobs at every upgrade.
APPLICATION_VERSION = "1"
QUEUE = "jobs"
WORKFLOW = "run_job"


def migrate(database: Database) -> None:
    """Bring our tables and the engine's up to date."""
    with migration_lock(database):
        upgrade(database)
        DBOS.migrate(database.url.render_as_string(hide_password=False))


def job_of(workflow_id: str) -> str:
    return workflow_id.partition("-")[0]


class Idempotency(NamedTuple):
    """An Idempotency-Key, and a hash of the request that came with it."""

    key: str
    fingerprint: str


class Queue:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._most_open = settings.max_queued_jobs
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )
        self.on_submit: Callable[[], None] = lambda: None

    def enqueue(self, connection: sa.Connection, owner: str, job_id: str, attempt: int = 0) -> None:
        """Queue the job in the caller's transaction. The entry holds the job's id and no data."""
        options: EnqueueOptions = {
            "queue_name": QUEUE,
            "workflow_name": WORKFLOW,
            "workflow_id": f"{job_id}-{attempt}",
            "app_version": APPLICATION_VERSION,
            "queue_partition_key": f"caller:{owner}",
        }
        self._client.enqueue_in_transaction(connection, options, job_id)

    def earlier(self, owner: str, idempotency: Idempotency | None) -> Row | None:
        """The job that the same Idempotency-Key made."""
        if idempotency is None:
            return None
        with self._database.transaction() as connection:
            row = jobs.with_key(connection, owner, _digest(idempotency.key))
        if row is not None and row.fingerprint != idempotency.fingerprint:
            raise InvalidInput(
                f"This Idempotency-Key was used for a different request, job {row.id}."
            )
        return row

    def submit(self, owner: str, kind: str, body: bytes, idempotency: Idempotency | None) -> Row:
        """Store the job and its queue entry, both or neither."""
        job_id = new_id()
        key, fingerprint = (
            (_digest(idempotency.key), idempotency.fingerprint) if idempotency else (None, None)
        )
        try:
            with self._database.transaction() as connection:
                jobs.lock_owner(connection, owner)
                jobs.add(
                    connection,
                    owner,
                    job_id,
                    kind,
                    body,
                    idempotency_key=key,
                    fingerprint=fingerprint,
                )
                if jobs.count_open(connection, owner) > self._most_open:
                    raise TooManyJobs(
                        f"You have {self._most_open} unfinished jobs, which is the limit "
                        "(EVENHAND_MAX_QUEUED_JOBS). Wait for one to end, or cancel one."
                    )
                self.enqueue(connection, owner, job_id)
                row = JOBS.get(connection, owner, job_id)
        except sa.exc.IntegrityError:
            # A concurrent retry with the same key got there first.
            if (first := self.earlier(owner, idempotency)) is None:
                raise
            return first
        self.on_submit()
        return row


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
