"""A short way to one route, past FastAPI's routing and dependencies, which cost more than it."""

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from app.api import problems


class Express:
    """`route` must be a POST whose endpoint takes the request alone and returns a response."""

    def __init__(self, app: FastAPI, route: APIRoute) -> None:
        self._app = app
        self._route = route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope["method"] == "POST" and self._route.path_regex.match(scope["path"])
        if not match:
            await self._app(scope, receive, send)
            return
        scope.update(app=self._app, route=self._route, path_params=match.groupdict())
        request = Request(scope, receive)
        try:
            response = await self._route.endpoint(request)
        except problems.HANDLED as error:
            response = problems.to_response(request, error)
        await response(scope, receive, send)
