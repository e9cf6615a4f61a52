"""The one place where errors become HTTP: RFC 9457 problem responses."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.types import Scope

from app.api import browsers
from app.core.errors import EvenhandError, InvalidInput
from app.reports.html import REPORT_POLICY, render
from app.reports.wording import in_form_words
from app.storage.errors import disk_full

MEDIA_TYPE = "application/problem+json"
_RETRY_AFTER = {"Retry-After": "2"}
_HEADERS = {408: {"Connection": "close"}, 429: _RETRY_AFTER, 503: _RETRY_AFTER}
HANDLED = (EvenhandError, RequestValidationError, HTTPException, OSError)

TYPES = {
    "unauthorized": (401, "A valid API key is needed"),
    "forbidden": (403, "The request comes from another site"),
    "not-found": (404, "Not found"),
    "request-timeout": (408, "The body stopped arriving"),
    "conflict": (409, "The job's status does not allow this"),
    "cancelled": (409, "The job was cancelled"),
    "too-large": (413, "The upload is too large"),
    "invalid-input": (422, "The request or its data cannot be used"),
    "infeasible": (422, "Nothing satisfies the request"),
    "time-limit": (422, "The computation took too long"),
    "memory-limit": (422, "The computation needed too much memory"),
    "too-many-jobs": (429, "Too many unfinished jobs"),
    "internal-error": (500, "The service failed"),
    "verification-failed": (500, "The answer failed its own check"),
    "database-refused": (503, "The database refused the work"),
    "disk-full": (503, "The service has no room for temporary files"),
    "unavailable": (503, "The database is unavailable"),
}


def problem(code: str, detail: str, **members: Any) -> dict[str, Any]:
    status, title = TYPES[code]
    return {
        "type": f"/problems/{code}",
        "title": title,
        "status": status,
        "detail": detail,
    } | members


def respond(
    body: dict[str, Any], headers: Mapping[str, str] | None = None, *, scope: Scope | None = None
) -> Response:
    """With the request's `scope`, a person in a browser gets the problem as a page."""
    status = body["status"]
    if scope is not None and browsers.wants_page(scope):
        shown = body | {"detail": in_form_words(body["detail"])}
        html = render("problem.html", problem=shown, root=browsers.root(scope))
        response = browsers.page(html, REPORT_POLICY, status)
        response.headers.update(_HEADERS.get(status, headers) or {})
        return response
    content = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, status, _HEADERS.get(status, headers), MEDIA_TYPE)


def to_response(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _parameter_error(error)
    error = disk_full(error) or error
    if isinstance(error, EvenhandError):
        return respond(problem(**error.record()), scope=request.scope)
    if not isinstance(error, HTTPException):
        raise error
    status = HTTPStatus(error.status_code)
    detail = f"{request.method} {request.url.path}: {error.detail}. /docs lists the routes."
    if browsers.wants_page(request.scope):
        detail = "There is no page to show at this address."
    body = {"type": "about:blank", "title": status.phrase, "status": status, "detail": detail}
    if status == HTTPStatus.METHOD_NOT_ALLOWED:
        return respond(body, {"Allow": _allowed_methods(request)}, scope=request.scope)
    return respond(body, error.headers, scope=request.scope)


def _allowed_methods(request: Request) -> str:
    """The methods of all routes at the request's path. FastAPI names only the first route's."""
    methods = {
        method
        for route in iter_route_contexts(request.app.routes)
        if route.methods and route.path_regex.match(request.scope["path"])
        for method in route.methods
    } or {"GET"}  # Static files have no route.
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def _parameter_error(error: RequestValidationError) -> InvalidInput:
    errors = [
        {"pointer": str(fault["loc"][1]), "detail": f"{fault['msg']} (got {fault['input']!r:.60})."}
        for fault in error.errors()
    ]
    detail = " ".join(f"Parameter {error['pointer']}: {error['detail']}" for error in errors)
    return InvalidInput(detail, errors=errors)


def install(app: FastAPI) -> None:
    for kind in HANDLED:
        app.add_exception_handler(kind, to_response)
