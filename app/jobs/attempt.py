"""A worker's attempt at a job: start the computation, again if its process dies, and end it."""

import time
from contextlib import suppress

import orjson

from app import logs
from app.core.errors import Crashed, EvenhandError
from app.jobs.compute import compute
from app.jobs.pool import Died, Pool
from app.storage import jobs
from app.storage.database import Database
from app.storage.errors import DatabaseRefused, DatabaseUnavailable
from app.storage.owned import Row

CHECK_INTERVAL = 0.25
MAX_TRIES = 3


class Overtaken(Exception):
    """The job was cancelled, deleted, handed back or taken over by another worker."""


class Attempt:
    def __init__(self, database: Database, pool: Pool, job: Row) -> None:
        self._database = database
        self._pool = pool
        self._job = job
        self._tags = {"job_id": job.id, "kind": job.kind}
        self._shown = 0.0
        self._next_check = time.monotonic() + CHECK_INTERVAL

    def run(self) -> bool:
        """Returns True once it has ended the job, or False once the job is no longer its own."""
        started = time.monotonic()
        logs.event("job_started", **self._tags, attempt=self._job.attempt)
        try:
            outcome = "succeeded" if self._compute() else "overtaken"
        except Overtaken:
            outcome = "overtaken"
        except EvenhandError as error:
            record = orjson.dumps(error.record(), option=orjson.OPT_SERIALIZE_NUMPY)
            outcome = (
                error.code if self._database.retry(lambda: self._fail(record)) else "overtaken"
            )
        seconds = round(time.monotonic() - started, 3)
        logs.event("job_ended", **self._tags, outcome=outcome, seconds=seconds)
        return outcome != "overtaken"

    def _compute(self) -> bool:
        if self._job.tries > MAX_TRIES:
            raise Crashed(f"The worker died each of the {MAX_TRIES} times that this job was tried.")
        while True:
            try:
                return self._database.retry(self._try_once)
            except Died as death:
                if self._job.tries == MAX_TRIES:
                    raise
                self._database.retry(self._start_again)
                logs.event("job_restarted", level="WARNING", **self._tags, cause=death.detail)

    def _try_once(self) -> bool:
        self._watch(None)
        arguments = (self._job.id, self._job.attempt, self._job.owner, self._job.kind)
        return self._pool.run(compute, *arguments, tags=self._tags, watch=self._watch)

    def _start_again(self) -> None:
        job = self._job
        with self._database.transaction() as connection:
            held = jobs.is_held(connection, job.id, job.attempt)
            started = jobs.start(connection, job.id, job.entry) if held else None
        if started is None:
            raise Overtaken
        self._job, self._shown = started, 0.0

    def _watch(self, share: float | None) -> None:
        if time.monotonic() < self._next_check:
            return
        job, held = self._job, True
        # A database outage does not stop the computation, whose result can be stored later.
        with (
            suppress(DatabaseUnavailable, DatabaseRefused),
            self._database.transaction() as connection,
        ):
            if share is not None and share > self._shown:
                self._shown = min(share, 0.99)
                jobs.set_progress(connection, job.id, job.attempt, self._shown)
            held = jobs.is_held(connection, job.id, job.attempt)
        self._next_check = time.monotonic() + CHECK_INTERVAL
        if not held:
            raise Overtaken

    def _fail(self, record: bytes) -> bool:
        job = self._job
        with self._database.transaction() as connection:
            return jobs.end(connection, job.id, "failed", attempt=job.attempt, error=record)
