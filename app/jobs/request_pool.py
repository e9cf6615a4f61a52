"""Heavy work that a request waits for and that is not a job, such as reading an upload.

It runs in a process of its own, under a job's time and memory limits, so that it can neither stall
other requests nor take the API down.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, Event, to_thread

from app.jobs.capacity import Capacity
from app.jobs.child import Workspace
from app.jobs.pool import Pool
from app.services.context import Context
from app.settings import Settings

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

AT_ONCE = 4
LONGEST_TURN = 2.0
"""In seconds. It is about what starting another process would take."""


class RequestPool:
    """Runs `AT_ONCE` tasks of anyone's, and beyond those one task for each further caller."""

    def __init__(
        self, settings: Settings, preload: Sequence[str], pool: Pool | None = None
    ) -> None:
        several_callers = len({name for name, _ in settings.keys}) > 1
        self.pool = pool or Pool(settings, 1, preload, reserve=several_callers)
        self._capacity = Capacity(AT_ONCE, settings.spare_workers)
        self._task_ended = Event()
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        # Threads of its own, so that long tasks do not use up those that run queries.
        self._threads = CapacityLimiter(AT_ONCE + settings.spare_workers)

    async def in_turn(self, owner: str, work: Callable[[], Coroutine[Any, Any, Value]]) -> Value:
        """Start `work` once the caller's earlier work has ended, or has had its `LONGEST_TURN`.

        A stream of short downloads then keeps to one process and one core. Side by side, they
        would start more processes, and another caller's task would have to compete with them all.
        """
        async with self._turns[owner]:
            running = asyncio.create_task(work())
            await asyncio.wait([running], timeout=LONGEST_TURN)
        return await running

    async def run(
        self,
        owner: str,
        request_id: str,
        task: Callable[Concatenate[Context, Arguments], Value],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Value:
        """Run `task(context, ...)`. The task and its arguments must be picklable."""
        while not self._capacity.has_room(owner):
            await self._task_ended.wait()
        call = partial(self.pool.run, _in_context, owner, task, arguments, options)
        # A caller's first task gets the reserved process, and so never waits for one to start.
        urgent = not self._capacity.running[owner]
        self._capacity.running[owner] += 1
        try:
            value: Value = await to_thread.run_sync(
                partial(call, tags={"request_id": request_id}, urgent=urgent), limiter=self._threads
            )
        finally:
            self._capacity.running[owner] -= 1
            self._task_ended.set()
            self._task_ended = Event()
        return value


def _in_context(
    workspace: Workspace,
    owner: str,
    task: Callable[..., Any],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    return task(Context(workspace.database, workspace.settings, owner), *arguments, **options)
