"""The parts of the OpenAPI document that FastAPI cannot see in a route's signature."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from app.api.access import is_open
from app.api.problems import MEDIA_TYPE
from app.catalog import job_kinds

_MEANINGS = {
    401: "No valid API key was sent.",
    403: "The request came from another site.",
    404: "Nothing of yours has that id.",
    408: "The body stopped arriving.",
    409: "The job was cancelled, or its status does not allow this.",
    413: "The body exceeds a limit.",
    422: "The request or its data cannot be used, or nothing satisfies it.",
    429: "You have too many unfinished jobs. See `Retry-After`.",
    503: "The database is unavailable, or it refused the work. See `Retry-After`.",
}
_HEADERS = {
    "Content-Disposition": "With a file, the name to save it under.",
    "Evenhand-Warnings": "With CSV, the codes of any warnings, separated by commas.",
    "Location": "The address of what was stored.",
    "Retry-After": "How many seconds to wait before trying again.",
    "WWW-Authenticate": "How to send a key.",
    "X-Request-Id": "The request's id in the logs: the one that was sent, or a new one.",
}
_HEADER_OF_STATUS = {
    "201": "Location",
    "202": "Location",
    "401": "WWW-Authenticate",
    "429": "Retry-After",
    "503": "Retry-After",
}
_TAGS = {"selection": "Selection", "classifier": "Classifiers", "dossiers": "Dossiers"}
# A model that is both sent and returned has two schemas, as defaults are optional only when sent.
_INPUT = "#/components/schemas/{model}-Input"
_bodies: dict[str, type[BaseModel]] = {}
_examples: dict[str, Any] = {}


def tag_of(path: str) -> str:
    return _TAGS[path.split("/")[2]]


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's problem responses, beyond the 401, 403, 422 and 503 that all have."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def headers(*names: str, required: bool = True) -> dict[str, Any]:
    """The `headers` of a response."""
    return {
        name: {"description": _HEADERS[name], "required": required, "schema": {"type": "string"}}
        for name in names
    }


def json_body(model: type[BaseModel], example: Any, on_an_upload: Any = None) -> dict[str, Any]:
    """`openapi_extra` for a route that parses its own body, with `schemas.parsing.parse`.

    `on_an_upload` is a second example, in which the reader puts the id of a dataset.
    """
    _bodies[model.__name__] = model
    reference = _INPUT.format(model=model.__name__)
    _examples[reference] = {"example": example}
    if on_an_upload is not None:
        both = {
            "inline": {"summary": "With the data in the request", "value": example},
            "dataset": {"summary": "With an uploaded file", "value": on_an_upload},
        }
        _examples[reference] = {"examples": both}
    media = {"schema": {"$ref": reference}}
    return {"requestBody": {"required": True, "content": {"application/json": media}}}


def _add_example(operation: dict[str, Any]) -> None:
    """Add the request's example now, because FastAPI would have dropped its nulls."""
    for media in operation.get("requestBody", {}).get("content", {}).values():
        if (reference := media["schema"].get("$ref")) in _examples:
            media |= _examples[reference]


def _say_where_ids_are(path: str, operation: dict[str, Any]) -> None:
    for parameter in operation.get("parameters", ()):
        if parameter["in"] == "path":
            listing = path.partition("/{")[0]
            parameter["description"] += f" `GET {listing}` lists yours, newest first."


def _add_headers(operation: dict[str, Any]) -> None:
    for status, response in operation["responses"].items():
        own = headers(_HEADER_OF_STATUS[status]) if status in _HEADER_OF_STATUS else {}
        response["headers"] = response.get("headers", {}) | own | headers("X-Request-Id")


def _place(item: tuple[str, Any]) -> bool:
    """A reader meets the routes that upload and run jobs before those that use what they made."""
    jobs = (kind.path for kind in job_kinds().values())
    return not item[0].startswith(("/v1/datasets", *jobs))


def complete(app: FastAPI) -> dict[str, Any]:
    """FastAPI's document, with request bodies, problems, headers and the API key added."""
    if app.openapi_schema is not None:
        return app.openapi_schema
    document = FastAPI.openapi(app)
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    _, bodies = models_json_schema(
        [(m, "validation") for m in _bodies.values()], ref_template=_INPUT
    )
    schemas |= {f"{name}-Input": schema for name, schema in bodies.get("$defs", {}).items()}
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["paths"] = dict(sorted(document["paths"].items(), key=_place))
    for path, operations in document["paths"].items():
        for operation in operations.values():
            _add_example(operation)
            _say_where_ids_are(path, operation)
            if not is_open(path):
                operation["security"] = [{"key": []}, {}]
                common = problems(401, 403, 422, 503)
                operation["responses"] |= {str(status): body for status, body in common.items()}
            if "requestBody" in operation:
                operation["responses"]["408"] = problems(408)[408]
            _add_headers(operation)
    return document
