"""Wires the parts into an API server, and runs it until a signal comes."""

import math
import socket
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import uvicorn
from anyio import to_thread
from fastapi import APIRouter, FastAPI, Request, Response

from app import __version__, logs, temporary
from app.api import datasets, documents, health, jobs, openapi, pages, problems, submissions
from app.api.access import AccessControl
from app.api.caller import Runtime
from app.api.metrics import Metrics
from app.api.middleware import RequestMiddleware
from app.api.on_demand import RoutesOnDemand
from app.api.report_cache import ReportCache
from app.catalog import declared, document_kinds, job_kinds
from app.jobs.pool import Pool
from app.jobs.queue import Queue, create, migrate
from app.jobs.request_pool import RequestPool
from app.jobs.waiting import Waiters
from app.jobs.worker import Worker, stop_signal
from app.services.document_cache import DocumentCache
from app.settings import Settings
from app.storage.database import Database

DESCRIPTION = """Decisions about people that can be defended.

**Selection** measures each candidate's merit and finds the best policy under constraints.
**Classifiers** audits predictions for group fairness, fits the least costly fair rule, and serves
its decisions. A job's route waits up to 30 s for its result, and otherwise answers 202."""

_LAST = (jobs.router, health.router, pages.router)

# What heavy requests need, imported before the first one comes.
_REQUEST_MODULES = (
    "app.api.report_cache",
    "app.core.stats.disparities",
    "app.reports.charts.plots",
    "app.reports.charts.rows",
    "app.services.datasets",
)


def create_app(runtime: Runtime | None = None) -> FastAPI:
    """The ASGI application.

    Without a `runtime` it reads the settings and migrates the database when its server starts it.
    It then serves the API alone, and `evenhand worker` computes the jobs.
    """
    from app.web import routes

    app = _without_routes(runtime)
    kinds = map(submissions.router_for, job_kinds().values())
    # Routes are tried in order, and a rule's decisions are by far the most frequent requests.
    for router in [
        *_of_features(),
        datasets.router,
        *kinds,
        *_of_documents(),
        *_LAST,
        *routes.routers(),
    ]:
        app.include_router(router)
    app.mount("/static", pages.static_files)
    app.openapi = partial(openapi.complete, app)  # type: ignore[method-assign]
    return app


def _create_private_app(runtime: Runtime) -> FastAPI:
    """The API without the workbench. A feature is loaded by the first request that needs it."""
    app = _without_routes(runtime)
    for router in (datasets.router, *_LAST):
        app.include_router(router)
    app.add_middleware(RoutesOnDemand, rest=lambda: [*_of_features(), *_of_documents()])
    return app


def _of_features() -> Iterable[APIRouter]:
    return declared("router", "routes").values()


def _of_documents() -> Iterable[APIRouter]:
    return map(documents.router_for, document_kinds().values())


def _without_routes(runtime: Runtime | None) -> FastAPI:
    app = FastAPI(
        title="Evenhand",
        version=__version__,
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=_open_runtime if runtime is None else None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.runtime = runtime
    app.add_middleware(RequestMiddleware)
    problems.install(app)
    return app


def _ask_for_key(request: Request) -> Response:
    from app.web import sign_in

    return sign_in.ask_for_key(request)


def _build_runtime(settings: Settings, database: Database, pool: Pool | None = None) -> Runtime:
    database.start_checkpoints()
    return Runtime(
        settings=settings,
        access=AccessControl(settings, database, _ask_for_key),
        database=database,
        queue=Queue(database, settings),
        waiters=Waiters(database),
        request_pool=RequestPool(settings, _REQUEST_MODULES, pool),
        documents=DocumentCache(database),
        reports=ReportCache(settings.report_cache_bytes),
        metrics=Metrics(database),
    )


@asynccontextmanager
async def _open_runtime(app: FastAPI) -> AsyncIterator[None]:
    settings = Settings()
    logs.configure(settings.log_level)
    database = Database(settings)
    await to_thread.run_sync(migrate, database)
    with temporary.own_folder():
        app.state.runtime = runtime = _build_runtime(settings, database)
        try:
            yield
        finally:
            app.state.runtime = None
            runtime.request_pool.pool.close()
            database.close()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, waiters: Waiters, worker: Worker | None) -> None:
        super().__init__(config)
        self._waiters = waiters
        self._worker = worker

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        logs.event("listening", url=f"http://{self.config.host}:{self.config.port}")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Callers who are waiting get their 202 now, so that they do not delay the stop.
        self._waiters.close()
        if self._worker is not None:
            await to_thread.run_sync(self._worker.stop)
        await super().shutdown(sockets)


def serve(settings: Settings, database: Database, *, host: str, port: int, processes: int) -> None:
    runtime = _build_runtime(settings, database)
    worker = Worker(settings, processes) if processes else None
    config = _configure(create_app(runtime), host=host, port=port)
    # Bound first, so that a port in use stops the service before it takes a job.
    listener = config.bind_socket()
    if sys.platform == "linux":
        # The kernel then closes any connection whose client has stopped reading for this long.
        milliseconds = math.ceil(1000 * settings.max_stall_seconds)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    _run(config, listener, runtime, worker)


def serve_privately(settings: Settings, pool: Pool, descriptor: int) -> None:
    """Serve one client, on a Unix socket that already listens. Jobs and requests share `pool`."""
    create(database := Database(settings))
    runtime = _build_runtime(settings, database, pool)
    worker = Worker(settings, 1, pool)
    _run(
        _configure(_create_private_app(runtime)), socket.socket(fileno=descriptor), runtime, worker
    )


def _configure(app: FastAPI, **address: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
        **address,
    )


def _run(
    config: uvicorn.Config, listener: socket.socket, runtime: Runtime, worker: Worker | None
) -> None:
    if worker is not None:
        runtime.queue.on_submit, worker.on_end = worker.wake, runtime.waiters.notify
        worker.start()
    runtime.request_pool.pool.wait_until_ready()
    # Uvicorn raises the signal again once it has stopped, which must not look like a crash.
    stop_signal()
    _Server(config, runtime.waiters, worker).run([listener])
