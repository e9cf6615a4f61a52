"""Refilling the places of those who decline, and who is next in line."""

from pydantic import Field

from app.features.selection.shared.schemas.constraints import Constraints
from app.features.selection.shared.schemas.merit import GroupSelection
from app.features.selection.shared.schemas.policies import PolicySpec
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.search import Seconds
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import Group, Label, Result, Schema
from app.schemas.records import Records


class WaitingListRequest(PopulationRequest):
    utility: UtilitySpec
    """What a set is worth."""
    policy: PolicySpec
    """Who has an offer: a set, a ranking, or an optimization that found a set. Once a waiting
    list has added people, give that job as the `optimized` policy, so that their offers stand."""
    constraints: Constraints | None = None
    """What the new set must respect. For an `optimized` policy, by default those of its job."""
    declined: list[Label] = Field(default=[])
    """The ids of those who have declined or withdrawn. They get no further offer, and nor do
    those who declined in the waiting lists that `policy` continues."""
    length: int = Field(default=10, ge=0, le=1000)
    """The most people on the waiting list."""
    time_limit: Seconds = 300
    """Seconds of search, after which the best set so far is returned with its gap."""


class Waiting(Schema):
    id: str
    """The candidate."""
    can_replace: list[str]
    """The members of `selected` whose place they could take within the constraints."""
    contribution: float
    """The most that they would add in one of those places. The list is ordered by it."""


class PassedOver(Schema):
    id: str
    """The candidate."""
    contribution: float
    """The most that they would add in a member's place, if the constraints allowed it."""
    reason: str
    """The constraints that keep them from every single place, in words."""


class Standing(Schema):
    id: str
    """The candidate."""
    selected: bool
    """Whether they have a place now."""
    status: str
    """One of kept, added, declined, waiting and not selected."""
    waiting_place: int | None
    """Their place on the waiting list, from 1."""
    group: Group | None
    """Their group. Null where neither this job nor its optimization has `group_columns`."""


class WaitingListResult(Result):
    """The best set in which everyone who has not declined keeps their place."""

    selected: list[str]
    """Its members, in the population's order."""
    added: list[str]
    """Those of them who had no offer before."""
    vacated: list[str]
    """Those who had an offer and declined it."""
    waiting: list[Waiting]
    """Who is next, best first. Each entry is for one further vacancy."""
    passed_over: list[PassedOver] = Field(default=[])
    """Those who would be on that list if they could take anyone's place, best first and at most
    20. They can still be added once several places are free."""
    selected_utility: float | None
    """What `selected` is worth. Null where that is −∞."""
    previous_utility: float | None
    """What the set was worth before anyone declined. Null likewise."""
    upper_bound: float | None
    """No set that keeps the offers and meets the constraints beats this. Null if none is known."""
    optimality_gap: float | None
    """`upper_bound` minus `selected_utility`."""
    groups: list[GroupSelection]
    """Selection by group. Empty without groups."""
    parity_gap: float | None
    """The highest selection rate minus the lowest. Null without groups."""
    candidates: Records[Standing]
    """Everyone, in the population's order."""
