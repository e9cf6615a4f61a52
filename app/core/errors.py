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


class VerificationFailed(EvenhandError):
    """An answer failed its own check, and is withheld rather than returned wrong."""

    code = "verification-failed"
