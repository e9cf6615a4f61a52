"""Takes jobs from the queue and computes them. A process has at most one worker."""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from dbos import DBOS, DBOSPortableJSONSerializer

from app import logs
from app.jobs.admission import Admission
from app.jobs.attempt import Attempt
from app.jobs.maintenance import Maintenance
from app.jobs.pool import Pool
from app.jobs.queue import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW, Entry, Queue
from app.settings import Settings
from app.storage import jobs, workers
from app.storage.database import Database
from app.storage.errors import DatabaseRefused, DatabaseUnavailable
from app.storage.owned import Row, new_id

STOP_TIMEOUT = 5.0
_LOOKS_AFTER_A_JOB = (0.05, 0.25)


class Worker:
    def __init__(self, settings: Settings, processes: int, pool: Pool | None = None) -> None:
        self._id = new_id()
        self._processes = processes
        self._poll_seconds = settings.poll_seconds
        # Connections of its own, so that a flood of requests cannot delay a heartbeat.
        self._database = Database(settings, connections=6)
        self._queue = Queue(self._database, settings)
        self._pool = pool or Pool(settings, processes, preload=["app.jobs.warm_up"])
        self._admission = Admission(processes, settings.spare_workers)
        self._maintenance = Maintenance(self._database, settings, self._id, processes)
        self._started: set[Entry] = set()
        self._stopping = False
        self.on_end: Callable[[str], None] = lambda job_id: None

    def start(self) -> None:
        self._database.start_checkpoints()
        self._pool.wait_until_ready()
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self._id,
                "system_database_engine": self._database.engine,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=WORKFLOW)
        def run_job(job_id: str) -> None:
            if not self._stopping:
                self._take(Entry.parse(str(DBOS.workflow_id)))
                self._wake_soon()
            if self._stopping:
                # DBOS can no longer record a return, and `stop` deals with the entry.
                threading.Event().wait()

        # The database may have gone down while the processes started, or be read-only.
        self._database.retry(self._maintenance.beat)
        DBOS.launch()
        self._database.retry(lambda: self._set_queue_limit(starting=True))
        self._maintenance.start(self._set_queue_limit)
        logs.event("worker_started", worker_id=self._id, processes=self._processes)

    def wake(self) -> None:
        """Look at the queue now, instead of at the next poll."""
        if not self._stopping:
            DBOS.wake_queue(QUEUE)

    def _wake_soon(self) -> None:
        """DBOS frees a job's place only after its workflow returns, and then waits for a poll."""
        for seconds in _LOOKS_AFTER_A_JOB:
            if seconds < self._poll_seconds:
                threading.Timer(seconds, self.wake).start()

    def _set_queue_limit(self, *, starting: bool = False) -> None:
        """Let the queue fill the largest living worker. `Admission` holds back the smaller ones."""
        with self._database.transaction() as connection:
            limit = max([self._processes, *workers.living(connection).values()])
        queue = None if starting else DBOS.retrieve_queue(QUEUE)
        if not queue or queue.worker_concurrency or queue.partition_worker_concurrency != limit:
            DBOS.register_queue(
                QUEUE,
                partition_worker_concurrency=limit,
                polling_interval_sec=self._poll_seconds,
                on_conflict="always_update",
            )
        self._admission.set_limit(limit)

    def _take(self, entry: Entry) -> None:
        owner = self._database.retry(lambda: self._owner(entry))
        if owner is None:
            return
        if self._admission.enter(owner):
            try:
                self._run(entry)
            finally:
                self._admission.leave(owner)
        elif DBOS.run_step(None, self._decline, entry):
            self._admission.hold(owner)

    def _decline(self, entry: Entry) -> bool:
        """Queue the job again. DBOS allows that only in a step, not in a workflow's own body."""
        return self._database.retry(lambda: self._queue.hand_back(entry, started=False))

    def _owner(self, entry: Entry) -> str | None:
        with self._database.transaction() as connection:
            return jobs.owner_if_due(connection, *entry)

    def _run(self, entry: Entry) -> None:
        if (job := self._database.retry(lambda: self._begin(entry))) is None:
            return
        self._started.add(entry)
        try:
            if Attempt(self._database, self._pool, job).run():
                self.on_end(job.id)
        finally:
            self._started.discard(entry)

    def _begin(self, entry: Entry) -> Row | None:
        with self._database.transaction() as connection:
            return jobs.start(connection, *entry)

    def stop(self) -> None:
        """Take no more jobs, and queue the running ones again without using up one of their tries.

        While the database is down that cannot be done, and they are recovered as after a crash.
        """
        self._stopping = True
        self._maintenance.stop()
        leaving = threading.Thread(target=self._leave, daemon=True)
        leaving.start()
        leaving.join(STOP_TIMEOUT)
        logs.event("worker_stopped", worker_id=self._id)

    def _leave(self) -> None:
        DBOS.destroy()
        with suppress(DatabaseUnavailable, DatabaseRefused):
            for entry in self._queue.taken_by(self._id):
                if self._queue.hand_back(entry, started=entry in self._started):
                    logs.event("job_handed_back", job_id=entry.job_id)
                self._queue.remove(entry)
            with self._database.transaction() as connection:
                workers.leave(connection, self._id)


def work(settings: Settings, processes: int) -> None:
    """Run a worker without an API, until a signal comes."""
    stop = stop_signal()
    worker = Worker(settings, processes)
    worker.start()
    stop.wait()
    worker.stop()


def stop_signal() -> threading.Event:
    """An event that SIGINT and SIGTERM set from now on, instead of ending the process."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
