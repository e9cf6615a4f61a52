"""Takes jobs from the queue and computes them. A process has at most one."""

import time
from collections.abc import Callable
from contextlib import suppress

from dbos import DBOS, DBOSPortableJSONSerializer

from app import logs
from app.jobs.attempt import Attempt
from app.jobs.capacity import Capacity
from app.jobs.maintenance import MAX_RECOVERIES, Maintenance
from app.jobs.pool import Pool
from app.jobs.queue import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW, Queue
from app.settings import Settings
from app.storage import jobs, workers
from app.storage.database import UNAVAILABLE, Database, retry_while_unavailable
from app.storage.owned import Row, new_id

POLL_INTERVAL = 0.05
STOP_TIMEOUT = 5.0


class Worker:
    def __init__(self, settings: Settings, processes: int) -> None:
        self._id = new_id()
        # Connections of its own, so that a flood of requests cannot delay a heartbeat.
        self._database = Database(settings, connections=6)
        self._queue = Queue(self._database, settings)
        self._pool = Pool(settings, processes)
        self._capacity = Capacity(processes, settings.spare_workers)
        self._maintenance = Maintenance(self._database, settings, self._id, processes)
        self._running: dict[tuple[str, int], Row] = {}
        self.on_end: Callable[[str], None] = lambda job_id: None

    def start(self) -> None:
        self._pool.wait_until_ready()
        engine = DBOS(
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

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MAX_RECOVERIES)
        def run_job(job_id: str) -> None:
            self._run(job_id)

        self._maintenance.beat()
        DBOS.launch()
        self._capacity.impose(engine, self.wake)
        DBOS.register_queue(
            QUEUE,
            # What a poll would take that came before `impose`.
            worker_concurrency=1,
            partition_worker_concurrency=1,
            polling_interval_sec=POLL_INTERVAL,
            on_conflict="always_update",
        )
        self._maintenance.start()
        logs.event("worker_started", worker_id=self._id, processes=self._capacity.processes)

    def wake(self) -> None:
        """Look at the queue now, not at the next poll."""
        if self._capacity.accepting:
            DBOS.wake_queue(QUEUE)

    def _run(self, job_id: str) -> None:
        job = retry_while_unavailable(lambda: self._begin(job_id))
        if job is not None:
            self._running[job.id, job.attempt] = job
            try:
                if Attempt(self._database, self._pool, job).run():
                    self.on_end(job_id)
            finally:
                del self._running[job.id, job.attempt]

    def _begin(self, job_id: str) -> Row | None:
        with self._database.transaction() as connection:
            return jobs.start(connection, job_id)

    def stop(self) -> None:
        """Take no more jobs, and hand the running ones back at no cost to their attempts.

        Whatever cannot be handed back, with the database down, is recovered as after a crash.
        """
        self._capacity.accepting = False
        time.sleep(2 * POLL_INTERVAL)
        deadline = time.monotonic() + STOP_TIMEOUT
        with suppress(*UNAVAILABLE):
            while self._running and time.monotonic() < deadline:
                for job in list(self._running.values()):
                    self._hand_back(job)
                time.sleep(POLL_INTERVAL)
            self._maintenance.stop()
            # Lets the engine record the returns of the attempts that were just stopped.
            time.sleep(2 * POLL_INTERVAL)
            with self._database.transaction() as connection:
                workers.leave(connection, self._id)
        logs.event("worker_stopped", worker_id=self._id)

    def _hand_back(self, job: Row) -> None:
        """A new queue entry has a fresh count of attempts, so deploys never fail a healthy job."""
        with self._database.transaction() as connection:
            if jobs.update(connection, job.id, job.attempt, status="queued", progress=0):
                self._queue.enqueue(connection, job.owner, job.id, job.attempt)
                logs.event("job_handed_back", job_id=job.id)
