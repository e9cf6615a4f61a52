"""Heavy work that a request waits for and that is not a job, such as reading an upload.

It runs in a process of its own, under a job's time and memory limits, so that it can neither stall
other requests nor take the API down.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread

from app.jobs.child import Workspace
from app.jobs.pool import Pool
from app.services.context import Context
from app.settings import Settings

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

AT_ONCE = 4


class RequestPool:
    def __init__(self, settings: Settings) -> None:
        self.pool = Pool(settings, warm=1)
        self._limiter = CapacityLimiter(AT_ONCE)

    async def run(
        self,
        owner: str,
        request_id: str,
        task: Callable[Concatenate[Context, Arguments], Value],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Value:
        """`task(context, ...)`, where `task` is a module's own function and the rest pickles."""
        tags = {"request_id": request_id}
        call = partial(self.pool.run, _in_context, owner, task, arguments, options, tags=tags)
        value: Value = await to_thread.run_sync(call, limiter=self._limiter)
        return value


def _in_context(
    workspace: Workspace,
    owner: str,
    task: Callable[..., Any],
    arguments: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    return task(Context(workspace.database, workspace.settings, owner), *arguments, **options)
