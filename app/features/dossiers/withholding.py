"""Takes rows of data and salts out of requests, results and documents.

It goes by their schemas and knows no kind of job, so it holds for kinds yet to come. A record with
an `id` is taken to be about a person. It keeps that id and what was computed for them, and loses
what was copied from their row: whatever is kept by column, and the fields in `_PERSONAL`.
"""

from typing import Any, get_args

import orjson
from pydantic import BaseModel

from app.schemas.common import Data

LEFT_OUT = "Left out of this dossier."
ROWS = ("rows", "columns")
"""The fields of `Data` that hold cells."""
STAND_IN_SALT = "0" * 64

_PERSONAL = {"letter", "summary", "own", "score"}


class _NothingLeft(Exception):
    """A record cannot do without a field that is withheld."""


def withhold(model: BaseModel, document: dict[str, Any]) -> dict[str, Any]:
    """What may be handed on of `document`, which is the JSON that `model` was read from."""
    return _record(model, document, personal=False)


def handed_on(schema: type[BaseModel], stored: bytes) -> dict[str, Any]:
    """What may be handed on of a stored result, rule or model."""
    return withhold(schema.model_validate_json(stored), orjson.loads(stored))


def with_salt(value: Any, salt: str = STAND_IN_SALT) -> Any:
    """A rule, or a result that holds one, with a salt where the real one was taken out."""
    if not isinstance(value, dict):
        return value
    missing = {"salt": salt} if value.get("salt", "") is None else {}
    return {name: with_salt(inner, salt) for name, inner in value.items()} | missing


def _record(model: BaseModel, document: dict[str, Any], *, personal: bool) -> dict[str, Any]:
    if isinstance(model, Data):
        return _without_rows(document)
    fields = type(model).model_fields
    # A stored rule or model has an id too.
    is_person = "id" in fields and "format_version" not in fields
    personal = personal or is_person
    shown: dict[str, Any] = {}
    for name, value in document.items():
        typed = getattr(model, name)
        copied = isinstance(typed, dict) or name in _PERSONAL or (is_person and name == "value")
        try:
            if name == "salt":
                shown[name] = None
            elif personal and copied:
                raise _NothingLeft
            elif isinstance(value, dict | list) and _allows_anything(fields[name].annotation):
                shown[name] = _untyped(value)
            else:
                shown[name] = _part(typed, value, personal=personal)
        except _NothingLeft:
            shown[name] = _blank(fields[name].annotation, typed)
    return shown


def _blank(annotation: Any, typed: Any) -> Any:
    if type(None) in get_args(annotation):
        return None
    if isinstance(typed, dict | list):
        return type(typed)()
    if isinstance(typed, str):
        return LEFT_OUT
    raise _NothingLeft


def _part(typed: Any, value: Any, *, personal: bool) -> Any:
    if isinstance(typed, BaseModel):
        return _record(typed, value, personal=personal)
    if isinstance(typed, list) and isinstance(value, list):
        return [_part(t, v, personal=personal) for t, v in zip(typed, value, strict=True)]
    if isinstance(typed, dict):
        return {name: _part(typed[name], v, personal=personal) for name, v in value.items()}
    return value


def _allows_anything(annotation: Any) -> bool:
    return annotation is Any or any(map(_allows_anything, get_args(annotation)))


def _without_rows(data: dict[str, Any]) -> dict[str, Any]:
    return data | {n: type(data[n])() for n in ROWS if isinstance(data.get(n), dict | list)}


def _untyped(value: Any) -> Any:
    """Where a schema allows any JSON, it may hold a copy of a request, with its data."""
    if isinstance(value, list):
        return list(map(_untyped, value))
    if not isinstance(value, dict):
        return value
    return {name: _untyped(inner) for name, inner in _without_rows(value).items()}
