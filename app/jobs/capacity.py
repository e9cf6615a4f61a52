"""How many jobs this worker takes, and from whom.

The engine stores one concurrency per queue, for all workers alike, and reloads it at every poll.
Workers differ in size, so each sets its own in place of that reload. This is the one place that
reaches into the engine's private parts, and the reason that its version is pinned exactly.
"""

from collections.abc import Callable
from typing import Any

from dbos import DBOS

from app.jobs.queue import QUEUE


class Capacity:
    """`processes` jobs of anyone's. When those are taken, `spare` more, and only for callers with
    nothing running here, so that one caller's long jobs cannot hold up another's short one."""

    def __init__(self, processes: int, spare: int) -> None:
        self.processes = processes
        self.spare = spare
        self.accepting = True

    def impose(self, engine: DBOS, on_room: Callable[[], None]) -> None:
        """Call between the engine's launch and the queue's first poll.

        `on_room` is called as soon as the engine has freed a job's place. The engine uses that hook
        only for external stores, and we have none.
        """
        engine._active_workflows_set.on_idle = lambda workflow_id: on_room()
        system: Any = engine._sys_db
        poll = system.poll_queue

        def poll_within_capacity(queue: Any, has_room: Callable[[Any], bool]) -> Any:
            if queue.name != QUEUE:
                return poll(queue, has_room=has_room)
            # [None] tells the engine to go on and claim what it can. Its own poll would first
            # reload the queue and look for work, which claiming does again.
            return queue, [None] if self._find_room(queue, has_room) else []

        system.poll_queue = poll_within_capacity

    def _find_room(self, queue: Any, has_room: Callable[[Any], bool]) -> bool:
        for total, per_caller in (
            (self.processes, self.processes),
            (self.processes + self.spare, 1),
        ):
            queue._worker_concurrency, queue._partition_worker_concurrency = total, per_caller
            if self.accepting and has_room(queue):
                return True
        return False
