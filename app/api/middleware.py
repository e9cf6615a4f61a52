"""What surrounds every request: its id, access control, the log line, metrics, and last resort."""

import os
import re
import time

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.access import ANONYMOUS, AccessControl, is_open
from app.api.metrics import Metrics
from app.api.problems import crash_response

_is_request_id = re.compile(rb"[\w.-]{1,64}").fullmatch
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


class RequestMiddleware:
    """Puts `owner` and `request_id` into the scope. Plain ASGI, as each decision pays for it."""

    def __init__(self, app: ASGIApp, access: AccessControl, metrics: Metrics) -> None:
        self._app = app
        self._access = access
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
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

        caller = (
            ANONYMOUS if is_open(scope["path"]) else self._access.identify(scope["method"], headers)
        )
        try:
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
                await crash_response(Request(scope), error)(scope, receive, send_with_headers)
        self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Uses the route's template: a real path or query may hold what a caller typed."""
        route = getattr(scope.get("route"), "path", "unmatched")
        self._metrics.observe(scope["method"], route, status, seconds)
        logs.event(
            "request",
            request_id=scope["request_id"],
            caller=scope.get("owner"),
            method=scope["method"],
            route=route,
            status=status,
            seconds=round(seconds, 4),
            job_id=scope.get("job_id"),
        )
