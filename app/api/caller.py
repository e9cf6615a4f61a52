"""The parts of the running service, and how a route uses them on behalf of one caller."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from anyio import to_thread
from fastapi import Depends, Request
from starlette.types import Message

from app.api.access import AccessControl, is_open
from app.api.metrics import Metrics
from app.api.parameters import check_query
from app.api.report_cache import ReportCache
from app.core.errors import EvenhandError, TooLarge
from app.jobs.queue import Queue
from app.jobs.request_pool import RequestPool
from app.jobs.waiting import Waiters
from app.services.context import Context
from app.services.document_cache import DocumentCache
from app.settings import Settings
from app.storage.database import Database

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

SMALL_BODY = 256 * 1024
"""Larger bodies are parsed in another process, because parsing holds the interpreter's lock."""


class Stalled(EvenhandError):
    """The client stopped sending its body."""

    code = "request-timeout"


@dataclass(frozen=True)
class Runtime:
    """The parts that all requests share."""

    settings: Settings
    access: AccessControl
    database: Database
    queue: Queue
    waiters: Waiters
    request_pool: RequestPool
    documents: DocumentCache
    reports: ReportCache
    metrics: Metrics


class Caller:
    """The caller of one request. Every query made through it sees only what that caller stored."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.runtime: Runtime = request.scope["app"].state.runtime
        self.owner: str = request.scope["owner"]

    def context(self) -> Context:
        return Context(self.runtime.database, self.runtime.settings, self.owner)

    async def query(
        self,
        action: Callable[Concatenate[sa.Connection, str, Arguments], Value],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Value:
        """Run `action(connection, owner, ...)` in one transaction, on a thread."""

        def transact() -> Value:
            with self.runtime.database.transaction() as connection:
                return action(connection, self.owner, *arguments, **options)

        return await to_thread.run_sync(transact)

    async def in_thread(
        self,
        task: Callable[Concatenate[Context, Arguments], Value],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Value:
        """Run `task(context, ...)` on a thread, which suits light work."""
        return await to_thread.run_sync(partial(task, self.context(), *arguments, **options))

    async def in_process(
        self,
        task: Callable[Concatenate[Context, Arguments], Value],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Value:
        """Run `task(context, ...)` in a process of the `RequestPool`, which suits heavy work."""
        request_id = self.request.scope["request_id"]
        return await self.runtime.request_pool.run(
            self.owner, request_id, task, *arguments, **options
        )

    async def report(self, job_id: str) -> bytes:
        return await self.runtime.reports.get(self.owner, job_id, self.query, self.in_process)

    async def json_body(self) -> bytes:
        return b"".join([chunk async for chunk in self.stream("max_json_bytes")])

    async def stream(self, setting: str) -> AsyncGenerator[bytes, None]:
        """The body, refused as soon as it is known to exceed the limit that `setting` holds."""
        limit = getattr(self.runtime.settings, setting)
        size = int(self.request.headers.get("content-length", 0))
        if size <= limit:
            size = 0
            async for chunk in Request(self.request.scope, self._receive_in_time).stream():
                if (size := size + len(chunk)) > limit:
                    break
                yield chunk
        if size > limit:
            raise TooLarge(f"The body exceeds {limit:,} bytes (EVENHAND_{setting.upper()}).")

    async def _receive_in_time(self) -> Message:
        seconds = self.runtime.settings.max_stall_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self.request.receive()
        except TimeoutError:
            raise Stalled(
                f"No more of the body arrived for {seconds:g} s (EVENHAND_MAX_STALL_SECONDS)."
            ) from None


async def _caller(request: Request) -> Caller:
    scope = request.scope
    # A load balancer may add to a probe's address, and refusing that would take the service down.
    if scope["query_string"] and scope["route"].include_in_schema and not is_open(scope["path"]):
        check_query(request)
    return Caller(request)


Calling = Annotated[Caller, Depends(_caller)]
