"""A JSON body as a request, or an error that points at each wrong field."""

import re
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, from_json

from app.core.errors import InvalidInput

Model = TypeVar("Model", bound=BaseModel)

MOST_ERRORS = 20

# Pydantic's messages that a form can bring about, in words for whoever fills it in.
_PLAINER = {
    r"^Field required": "This is needed",
    r"^(?:List|Dictionary) should have (at \w+ \d+) items? after validation": r"Give \1",
    r"^String should have": "It must have",
    r"^String should match .*0-9a-f.*\{(\d+)}.*": r"It must be \1 digits and letters from a to f",
    r"^Input should": "It must",
    r"greater than or equal to": "at least",
    r"less than or equal to": "at most",
}


def parse(model: type[Model], body: bytes) -> Model:
    """Strict, so that true is never taken for 1, nor "5" for a count."""
    try:
        return model.model_validate_json(body, strict=True)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False, include_context=False)
    if faults[0]["type"] == "json_invalid":
        reason = faults[0]["msg"].removeprefix("Invalid JSON: ")
        raise InvalidInput(f"The body is not valid JSON: {reason}.", pointer="")
    document = from_json(body)
    errors = [_describe(fault, document) for fault in faults[:MOST_ERRORS]]
    detail = " ".join(
        f"{error['pointer'] or 'The body'}: {error['detail']}" for error in errors[:3]
    )
    more = f" There are {len(faults):,} errors in all." if len(faults) > 3 else ""
    raise InvalidInput(detail + more, errors=errors)


def _describe(fault: ErrorDetails, document: Any) -> dict[str, str]:
    """Follows the fault's location through the body, leaving out the names of union members."""
    path = []
    for step in fault["loc"]:
        in_list = isinstance(document, list) and isinstance(step, int) and step < len(document)
        if in_list or (isinstance(document, dict) and step in document):
            document = document[step]
            path.append(step)
    message = _plainer(fault)
    if fault["type"] == "missing":
        path.append(fault["loc"][-1])
    elif fault["type"] == "extra_forbidden":
        message = "There is no such field"
    elif fault["type"] == "list_type" and isinstance(document, str):
        message = (
            f"This takes a list, even of one item: write {orjson.dumps([document[:60]]).decode()}"
        )
    elif not isinstance(document, dict | list):
        shown = str(document) if type(document) in (int, float) else orjson.dumps(document).decode()
        message += f" (got {shown[:60]})"
    pointer = "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
    return {"pointer": pointer, "detail": f"{message}."}


def _plainer(fault: ErrorDetails) -> str:
    message = fault["msg"].removesuffix(".")
    if fault["type"] == "value_error":
        return message.removeprefix("Value error, ")
    for pattern, plainer in _PLAINER.items():
        message = re.sub(pattern, plainer, message)
    return message
