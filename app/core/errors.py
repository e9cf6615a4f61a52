"""Failures that a caller can understand and act on. Anything else that is raised is a bug."""

from typing import Any, ClassVar


class EvenhandError(Exception):
    """A refusal with a reason.

    `detail` names the field, column, row and value. `pointer` is a JSON pointer into the request,
    such as "/utility/cost". `members` are extra JSON values for programs to read.
    """

    code: ClassVar[str]

    def __init__(self, detail: str, *, pointer: str | None = None, **members: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.pointer = pointer
        self.members = members

    def record(self) -> dict[str, Any]:
        """The error as plain data, to store with a job or to turn into a response."""
        field = {"errors": [{"pointer": self.pointer, "detail": self.detail}]}
        members = self.members if self.pointer is None else field | self.members
        return {"code": self.code, "detail": self.detail, **members}


class InvalidInput(EvenhandError):
    """The request or its data cannot be used as it is."""

    code = "invalid-input"


class Infeasible(EvenhandError):
    """The request is well formed, and nothing satisfies it."""

    code = "infeasible"


class NotFound(EvenhandError):
    """Nothing of the caller's has that id."""

    code = "not-found"


class TooLarge(EvenhandError):
    """A body or file exceeds a limit in bytes."""

    code = "too-large"


class TooManyJobs(EvenhandError):
    """The caller already has as many unfinished jobs as one may have."""

    code = "too-many-jobs"


class Conflict(EvenhandError):
    """A job's status does not allow what was asked."""

    code = "conflict"


class OutOfTime(EvenhandError):
    """A computation was stopped at the time limit."""

    code = "time-limit"


class OutOfMemory(EvenhandError):
    """A computation was stopped at the memory limit, or the machine had no more."""

    code = "memory-limit"


class Crashed(EvenhandError):
    """A computation ended through a fault that is not the caller's."""

    code = "internal-error"


class VerificationFailed(EvenhandError):
    """An answer failed its own check, and is withheld rather than returned wrong."""

    code = "verification-failed"
