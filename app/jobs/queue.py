"""Putting jobs on the queue, and the schema that the queue needs."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple, Self

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from app.core.errors import InvalidInput, TooManyJobs
from app.settings import Settings
from app.storage import jobs
from app.storage.database import Database
from app.storage.owned import JOBS, Row, new_id
from app.storage.tables import metadata

APPLICATION = "evenhand"
# DBOS's default is a hash of the code, which would strand queued jobs at every upgrade.
APPLICATION_VERSION = "1"
QUEUE = "jobs"
WORKFLOW = "run_job"


def migrate(database: Database) -> None:
    """Bring our tables and those of DBOS up to date."""
    from app.storage.migrate import migration_lock, upgrade

    database.warn_if_exposed()
    with migration_lock(database):
        upgrade(database)
        DBOS.migrate(database.url.render_as_string(hide_password=False))


def create(database: Database) -> None:
    """Make the tables of a new SQLite database that will never be upgraded, without Alembic."""
    with database.transaction() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        metadata.create_all(connection)
    DBOS.migrate(database.url.render_as_string(hide_password=False))


class Entry(NamedTuple):
    """A job's entry in the queue, which is a DBOS workflow. It holds none of the job's data."""

    job_id: str
    number: int

    @classmethod
    def parse(cls, workflow_id: str) -> Self:
        job_id, _, number = workflow_id.partition("-")
        return cls(job_id, int(number))

    @property
    def workflow_id(self) -> str:
        return f"{self.job_id}-{self.number}"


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

    def _enqueue(self, connection: sa.Connection, owner: str, entry: Entry) -> None:
        options: EnqueueOptions = {
            "queue_name": QUEUE,
            "workflow_name": WORKFLOW,
            "workflow_id": entry.workflow_id,
            "app_version": APPLICATION_VERSION,
            "queue_partition_key": f"caller:{owner}",
            # A job that is handed back has waited already, and goes ahead of its owner's new ones.
            "priority": 1 if entry.number else 2,
        }
        self._client.enqueue_in_transaction(connection, options, entry.job_id)

    def hand_back(self, entry: Entry, *, started: bool) -> bool:
        """Queue the job again under a new entry. Returns False where `entry` is out of date."""
        with self._database.transaction() as connection:
            if job := jobs.requeue(connection, *entry, started=started):
                self._enqueue(connection, job.owner, Entry(job.id, job.entry))
        return job is not None

    def taken_by(self, worker_id: str) -> list[Entry]:
        workflows = self._client.list_workflows(
            status="PENDING", executor_id=worker_id, load_input=False, load_output=False
        )
        return [Entry.parse(workflow.workflow_id) for workflow in workflows]

    def remove(self, entry: Entry) -> None:
        self._client.delete_workflow(entry.workflow_id)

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

    def submit(
        self, owner: str, kind: str, body: bytes, summary: bytes, idempotency: Idempotency | None
    ) -> Row:
        """Store the job and its queue entry in one transaction."""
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
                    summary=summary,
                    idempotency_key=key,
                    fingerprint=fingerprint,
                )
                if jobs.count_open(connection, owner) > self._most_open:
                    raise TooManyJobs(
                        f"You have {self._most_open} unfinished jobs, which is the limit "
                        "(EVENHAND_MAX_QUEUED_JOBS). Wait for one to end, or cancel one."
                    )
                self._enqueue(connection, owner, Entry(job_id, 0))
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
