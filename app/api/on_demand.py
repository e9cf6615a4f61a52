"""Routes that are added when they are first asked for, so that a service starts without them."""

from collections.abc import Callable, Iterable

from fastapi import APIRouter
from starlette.routing import Match
from starlette.types import ASGIApp, Receive, Scope, Send

from app import startup
from app.api import submissions
from app.catalog import kind_at


class RoutesOnDemand:
    """A request that no route takes brings in its kind of job, or else all the `rest`."""

    def __init__(self, app: ASGIApp, rest: Callable[[], Iterable[APIRouter]]) -> None:
        self._app = app
        self._rest = [rest]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = scope["app"]
        if not any(route.matches(dict(scope))[0] == Match.FULL for route in app.routes):
            with startup.importing():
                for router in self._missing(scope):
                    app.include_router(router)
        await self._app(scope, receive, send)

    def _missing(self, scope: Scope) -> Iterable[APIRouter]:
        if scope["method"] == "POST" and (kind := kind_at(scope["path"])):
            return [submissions.router_for(kind)]
        return self._rest.pop()() if self._rest else []
