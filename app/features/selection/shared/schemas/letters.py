"""What decided one person's case, and the letter that says so."""

from typing import Literal

from pydantic import Field

from app.features.selection.shared.assignments.schemas import Choice
from app.schemas.common import Schema

Status = Literal["selected", "not selected", "declined", "undecided"]
Cause = Literal[
    "merit",
    "rules",
    "lot",
    "tie",
    "adds nothing",
    "draw",
    "earlier offers",
    "name",
    "own choice",
    "unexplained",
    "unknown",
]


class Enough(Schema):
    column: str
    """A column of the candidate's own."""
    value: float
    """With this there, and all else the same, they would have been selected. It is rounded up."""
    own: float
    """What they have."""


class Decision(Schema):
    status: Status
    """Where they stand in the latest round. It is undecided before a draw."""
    decided_by: Cause
    """A `lot` is a tie that the service's lot settled, and `name` is `include` or `exclude`. It is
    `unexplained` where a better set treats them otherwise, or the set breaks its constraints."""
    proven: bool = True
    """False where the search ended before it had ruled out an equally good set."""
    chance: float | None = None
    """Their chance, where a draw decides. After a refill, that in their last draw."""
    chances: list[float] = Field(default=[])
    """Their chance in each draw, from the first to the one that they won or else the latest."""
    rules: list[list[str]] = Field(default=[])
    """The paths of the constraints that stood in the way. Each inner list does so on its own."""
    capped_by: list[str] = Field(default=[])
    """The constraints that equal chances would exceed, and toward which they count."""
    lifted_by: list[str] = Field(default=[])
    """Likewise those that equal chances would fall short of."""
    values: dict[str, float] = Field(default={})
    """Their own values in the columns of a ranking or a formula."""
    enough: list[Enough] = Field(default=[])
    """Up to five values, each within its column's range, of which any one would have done."""
    choices: list[Choice] = Field(default=[])
    """In an assignment to programs, their applications down to the one that succeeded."""
