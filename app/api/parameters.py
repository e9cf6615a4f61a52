"""Refusing the query parameters that FastAPI would ignore, so that no filter is lost unseen."""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from app.core.errors import InvalidInput
from app.core.text import quote, quote_all


def check_query(request: Request) -> None:
    route: APIRoute = request.scope["route"]
    known, seen = _declared(route.path, route.endpoint), set()
    for name, _ in request.query_params.multi_items():
        if name not in known:
            offered = quote_all(known, len(known)) or "none"
            detail = f"There is no query parameter {quote(name)}. This route takes {offered}."
            raise InvalidInput(detail, pointer=name)
        if name in seen and not known[name]:
            raise InvalidInput(f"Give the query parameter {quote(name)} only once.", pointer=name)
        seen.add(name)


@cache
def _declared(path: str, endpoint: Callable[..., Any]) -> dict[str, bool]:
    """A route's query parameters, each with whether it takes several values."""
    # The route's own response model would take far longer to describe than its parameters.
    bare = APIRoute(path, endpoint, response_model=None)
    (operations,) = get_openapi(title="One route", version="1", routes=[bare])["paths"].values()
    return {
        each["name"]: _is_list(each["schema"])
        for operation in operations.values()
        for each in operation.get("parameters", ())
        if each["in"] == "query"
    }


def _is_list(schema: dict[str, Any]) -> bool:
    return any(each.get("type") == "array" for each in schema.get("anyOf", [schema]))
