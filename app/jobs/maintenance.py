"""A worker's periodic tasks: its heartbeat, failover, clearing the queue, and retention."""

import threading
import time
from collections.abc import Callable

import orjson
from dbos import DBOS

from app import logs
from app.core.errors import Crashed
from app.jobs.queue import Entry
from app.settings import Settings
from app.storage import jobs, monitors, retention, workers
from app.storage.database import Database

INTERVAL = 2.0
_BATCH = 1_000


class Maintenance:
    def __init__(self, database: Database, settings: Settings, id_: str, processes: int) -> None:
        self._database = database
        self._retention_days = settings.retention_days
        self._id = id_
        self._processes = processes
        self._stopped = threading.Event()
        self._last_beat = self._beating_since = time.monotonic()

    def start(self, *more: Callable[[], None]) -> None:
        """Repeat the tasks of this class, and any `more`, every `INTERVAL` seconds."""
        others = [*more, self._recover_jobs, self._clear_ended_entries, self._delete_expired]
        # The heartbeat has a thread of its own, so that a slow deletion cannot look like a death.
        for tasks in ([self.beat], others, [self._clear_deleted_monitors]):
            threading.Thread(target=self._repeat, args=(tasks,), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _repeat(self, tasks: list[Callable[[], None]]) -> None:
        while not self._stopped.wait(INTERVAL):
            for task in tasks:
                try:
                    task()
                except Exception as error:
                    name, cause = task.__name__, type(error).__name__
                    logs.event("maintenance_failed", level="WARNING", task=name, error=cause)

    def beat(self) -> None:
        with self._database.transaction() as connection:
            workers.beat(connection, self._id, self._processes)
        now = time.monotonic()
        if now - self._last_beat > 2 * INTERVAL:
            self._beating_since = now
        self._last_beat = now

    def _recover_jobs(self) -> None:
        """Requeue the jobs of dead workers, which DBOS's open-source core does not do."""
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        with self._database.transaction() as connection:
            living = workers.living(connection)
        # After a database outage every heartbeat is stale. So this worker judges the others only
        # once its own heartbeats have been arriving for as long as it takes one to expire.
        steady = time.monotonic() - self._last_beat < 2 * INTERVAL
        if not steady or self._last_beat - self._beating_since < workers.EXPIRY:
            return
        owners = {workflow.executor_id for workflow in running if workflow.executor_id}
        if dead := sorted(owners - living.keys() - {self._id}):
            for handle in DBOS.recover_workflows(dead):
                job_id = Entry.parse(handle.workflow_id).job_id
                logs.event("job_recovered", level="WARNING", job_id=job_id)

    def _clear_ended_entries(self) -> None:
        """Delete the queue's ended entries, and fail any job whose entry ended in an error."""
        ended = DBOS.list_workflows(
            status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            limit=_BATCH,
            load_input=False,
            load_output=False,
        )
        for workflow in ended:
            if workflow.status != "SUCCESS":
                self._fail(Entry.parse(workflow.workflow_id))
        if ended:
            DBOS.delete_workflows([workflow.workflow_id for workflow in ended])

    def _fail(self, entry: Entry) -> None:
        error = Crashed("The worker hit a fault while running this job. It has been logged.")
        with self._database.transaction() as connection:
            if jobs.owner_if_due(connection, *entry) is not None:
                jobs.end(connection, entry.job_id, "failed", error=orjson.dumps(error.record()))
                logs.event("job_ended", level="ERROR", job_id=entry.job_id, outcome="abandoned")

    def _clear_deleted_monitors(self) -> None:
        monitors.clear_disowned(self._database)

    def _delete_expired(self) -> None:
        if self._retention_days is None:
            return
        with self._database.transaction() as connection:
            cutoff = time.time() - self._retention_days * 86_400
            deleted = retention.delete_older(connection, cutoff)
        if deleted:
            self._database.erase_log()
            logs.event("retention", deleted=deleted)
