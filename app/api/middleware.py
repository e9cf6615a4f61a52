"""What every request passes through: its id, access control, the log line and the metrics."""

import os
import re
import time

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.caller import Runtime
from app.api.problems import problem, respond
from app.storage.errors import DatabaseRefused, DatabaseUnavailable

_is_request_id = re.compile(rb"[\w.-]{1,64}").fullmatch
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_NOT_STARTED = "The application has not been started. Run it on a server with ASGI lifespan events."


class RequestMiddleware:
    """Puts `owner` and `request_id` into the scope, and answers 500 where a route has a bug."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif (runtime := scope["app"].state.runtime) is None:
            await respond(problem("unavailable", _NOT_STARTED))(scope, receive, send)
        else:
            await self._handle(runtime, scope, receive, send)

    async def _handle(self, runtime: Runtime, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        if (method := scope["method"]) == "HEAD":
            # The server keeps the original scope, and so it leaves the body out.
            scope = {**scope, "method": "GET"}
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _is_request_id(request_id):
            request_id = os.urandom(8).hex().encode()
        scope["request_id"] = request_id.decode()
        status = 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id), *_HEADERS]
            await send(message)

        try:
            caller = await _identify(runtime, scope, headers)
            if isinstance(caller, str):
                scope["owner"] = caller
                await self._app(scope, receive, send_with_headers)
            else:
                await caller(scope, receive, send_with_headers)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            fault = logs.describe(error)
            logs.event("request_crashed", level="ERROR", request_id=scope["request_id"], **fault)
            if not status:
                detail = f"A fault in the service was logged as request {scope['request_id']}."
                response = respond(problem("internal-error", detail), scope=scope)
                await response(scope, receive, send_with_headers)
        _record(runtime, scope, method, status, time.perf_counter() - started)


async def _identify(runtime: Runtime, scope: Scope, headers: dict[bytes, bytes]) -> str | Response:
    """Sessions are in the database, and out here no handler turns its faults into a 503."""
    try:
        return await runtime.access.identify(scope, headers)
    except (DatabaseUnavailable, DatabaseRefused) as error:
        return respond(problem(**error.record()), scope=scope)


def _record(runtime: Runtime, scope: Scope, method: str, status: int, seconds: float) -> None:
    """Log and count a request by its route's template, as a real path may hold personal data."""
    route = getattr(scope.get("route"), "path", "unmatched")
    runtime.metrics.observe(method, route, status, seconds)
    logs.event(
        "request",
        request_id=scope["request_id"],
        caller=scope.get("owner"),
        method=method,
        route=route,
        status=status,
        seconds=round(seconds, 4),
        job_id=scope.get("job_id"),
    )
