"""Who has which program, and what the reserves changed."""

from app.features.selection.shared.assignments.schemas import GroupShares, Placement
from app.schemas.common import Carried, Group, Result, Schema
from app.schemas.records import Records


class Applicant(Schema):
    id: str
    """The applicant."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    program: str | None
    """Where they have a place. Null if they have none."""
    rank: int | None
    """Where they ranked that program."""
    program_without_reserves: str | None
    """Where they would have a place if nothing were reserved. Null for all without `reserves`."""
    group: Group | None
    """Their group. Null without `group_columns`."""


class ReserveEffect(Schema):
    """The assignment beside the one with the same lot and no reserves."""

    better: int
    """How many have a program that they want more than what they would have had."""
    gained_place: int
    """How many of those would have had no place."""
    worse: int
    """How many would have had a program that they want more."""
    lost_place: int
    """How many of those have no place."""
    groups_without: list[GroupShares]
    """The groups without reserves."""


class AssignmentResult(Result, Placement):
    """The stable assignment that is best for every applicant."""

    reserve_effect: ReserveEffect | None
    """What the reserves changed. Null where no place is reserved."""
    candidates: Records[Applicant]
    """Everyone, in the order of their first rows."""
