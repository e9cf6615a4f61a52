"""How a sort of stored document declares itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from app.schemas.common import Schema

Body = TypeVar("Body", bound=Schema)


@dataclass(frozen=True, kw_only=True)
class DocumentKind(Generic[Body]):
    """The `DOCUMENTS` of a folder in the catalog. They get routes to list, read and delete."""

    name: str
    """Stored with each one, such as "rule" or "outcome_model". It never changes."""
    path: str
    """The collection's route, such as "/v1/classifier/rules"."""
    id_fields: tuple[str, ...]
    """The fields of requests that name one. They are checked before a job is queued."""
    schema: type[Body]
    """What reading one returns. It has `id` and `format_version` fields."""
    describe: Callable[[Body], str]
    """One line for lists."""
