"""How a job kind declares itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from app.schemas.common import JobRequest, Result
from app.services.context import Context

Request = TypeVar("Request", bound=JobRequest)
Answer = TypeVar("Answer", bound=Result)


@dataclass(frozen=True, kw_only=True)
class JobKind(Generic[Request, Answer]):
    """A kind that is listed in `catalog.JOB_KINDS` gets its route, queueing and storage."""

    name: str
    """The job's `kind`, such as "evaluation" or "audit". It never changes."""
    path: str
    """The route, such as "/v1/selection/evaluations"."""
    summary: str
    description: str
    request: type[Request]
    result: type[Answer]
    run: Callable[[Request, Context], Answer]
    """Computes in a child process, and may be run again after a crash."""
    table: str
    """The list in the result that table.csv gives, such as "candidates"."""
    example: dict[str, Any]
    """A request that succeeds as it is."""
