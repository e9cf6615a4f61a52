"""Lets requests wait for jobs to end. They use no thread each, and one query polls for all."""

import asyncio
from contextlib import suppress
from itertools import islice

from anyio import to_thread

from app.storage import jobs
from app.storage.database import Database
from app.storage.errors import DatabaseRefused, DatabaseUnavailable

POLL_INTERVAL = 0.05
_IDS_PER_QUERY = 5_000


class Waiters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self._poller: asyncio.Task[None] | None = None
        self._closed = False

    async def wait(self, job_id: str, seconds: float) -> None:
        """Returns when the job has ended or is gone, the time is up, or the service stops."""
        if seconds <= 0 or self._closed:
            return
        ended = asyncio.Event()
        self._waiting.setdefault(job_id, set()).add(ended)
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await ended.wait()
        finally:
            self._waiting[job_id].discard(ended)
            if not self._waiting[job_id]:
                del self._waiting[job_id]

    def notify(self, job_id: str) -> None:
        """Release those who wait for a job that has ended in this process. Any thread may call."""
        if self._poller is not None and not self._closed:
            self._poller.get_loop().call_soon_threadsafe(self._release, job_id)

    def close(self) -> None:
        self._closed = True
        for job_id in self._waiting:
            self._release(job_id)

    def _release(self, job_id: str) -> None:
        for ended in self._waiting.get(job_id, ()):
            ended.set()

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_INTERVAL)
            if not self._waiting:
                return
            with suppress(DatabaseUnavailable, DatabaseRefused):
                for job_id in await to_thread.run_sync(self._ended, list(self._waiting)):
                    self._release(job_id)

    def _ended(self, ids: list[str]) -> set[str]:
        ended, remaining = set(ids), iter(ids)
        with self._database.transaction() as connection:
            while batch := list(islice(remaining, _IDS_PER_QUERY)):
                ended -= jobs.still_open(connection, batch)
        return ended
