"""The service's problems and warnings, as Python's own."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self


class EvenhandError(Exception):
    """A problem. `type` is its kind, such as /problems/invalid-input, and `detail` is its cause.

    `problem` is the whole document, which may also have `errors`, `job_id` or `relaxation`.
    """

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.type: str = problem["type"]
        self.detail: str = problem["detail"]

    @classmethod
    def of(cls, code: str, detail: str, **members: Any) -> Self:
        return cls({"type": f"/problems/{code}", "detail": detail} | members)

    def __str__(self) -> str:
        return self.detail


def invalid(detail: str) -> EvenhandError:
    return EvenhandError.of("invalid-input", detail)


class EvenhandWarning(UserWarning):
    """Something to know before relying on a result. Its text begins with its `code`."""

    @property
    def code(self) -> str:
        return str(self).partition(":")[0]


def warn(notices: Iterable[Mapping[str, str]]) -> None:
    """Each caution points at the line that called into this package. Notes stay in the result."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for notice in notices:
        # Earlier releases stored no severity.
        if notice.get("severity") != "note":
            text = f"{notice['code']}: {notice['message']}"
            warnings.warn(text, EvenhandWarning, stacklevel=level)
