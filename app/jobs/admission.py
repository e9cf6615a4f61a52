"""Holds a worker to its own capacity, on a queue whose limit is the same for all workers.

DBOS gives a worker up to `limit` entries of each caller at a time, and it stores one limit for the
whole cluster. That limit is the size of the largest worker, so a smaller worker, or one that is
busy with other callers, can be given a job that it has no room for. It then queues the job again
for any worker to take, and keeps the old entry open. DBOS counts that entry against the limit, and
so it offers this worker no more until the entry is let go.
"""

import threading
from collections import Counter

from app.jobs.capacity import Capacity


class Admission:
    def __init__(self, processes: int, spare: int) -> None:
        self._capacity = Capacity(processes, spare)
        self._limit = processes
        self._held: Counter[str] = Counter()
        self._changed = threading.Condition()

    def set_limit(self, limit: int) -> None:
        with self._changed:
            self._limit = limit
            self._changed.notify_all()

    def enter(self, owner: str) -> bool:
        """Take a place for a job of `owner`, and return whether there was one."""
        with self._changed:
            if not self._capacity.has_room(owner):
                return False
            self._capacity.running[owner] += 1
            self._changed.notify_all()
            return True

    def leave(self, owner: str) -> None:
        with self._changed:
            self._capacity.running[owner] -= 1
            self._changed.notify_all()

    def hold(self, owner: str) -> None:
        """Keep an entry open until it is all that stops this worker from taking `owner`'s jobs."""

        def is_in_the_way() -> bool:
            entries = self._capacity.running[owner] + self._held[owner]
            return self._capacity.has_room(owner) and entries >= self._limit

        with self._changed:
            self._held[owner] += 1
            self._changed.notify_all()
            self._changed.wait_for(is_in_the_way)
            self._held[owner] -= 1
