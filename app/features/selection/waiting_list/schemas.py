"""Refilling the places of those who decline, and who is next in line."""

from pydantic import Field

from app.features.selection.shared.assignments.schemas import NextPlacement
from app.features.selection.shared.schemas.constraints import Constrained, Constraints
from app.features.selection.shared.schemas.merit import GroupSelection
from app.features.selection.shared.schemas.policies import DistributionPolicy, PolicySpec
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.rounds import Terms
from app.features.selection.shared.schemas.search import Seconds
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import Carried, Group, Label, Result, Schema
from app.schemas.records import Records

OF_MERIT = ("selected_utility", "previous_utility", "upper_bound", "optimality_gap")
"""The result's fields that are null where no set is valued."""


class WaitingListRequest(PopulationRequest):
    seed: int = Field(default=0, ge=0, lt=2**53)
    """Seeds the lot that breaks ties, which by default is that of the earlier job. Free seats of a
    drawn panel are drawn from it. Without it that draw is random, and `provenance` has its seed."""
    utility: UtilitySpec | None = None
    """What a set is worth. A drawn panel and an assignment need none, and a ranking's is by
    default its column."""
    policy: PolicySpec
    """Who has an offer: a set, a ranking, or as `optimized` an optimization that found a set, a
    draw, an assignment or the latest waiting list."""
    constraints: Constraints | None = None
    """What the new set must respect. Each field that is given replaces that of the earlier job,
    and the others stay. Null or an empty list removes one. Ids in `exclude` are added to the
    earlier ones, and naming someone in `include` lifts their exclusion."""
    drop_constraints: list[str] = Field(default=[])
    """Constraints of the `optimized` policy's job that no longer hold, here or in later rounds:
    "size", "parity", "budget", "quotas/0", "limits/0", "include/ID" or "exclude/ID"."""
    declined: list[Label] = Field(default=[])
    """The ids of those who have declined or withdrawn. They get no further offer, and nor do
    those who declined in the waiting lists that `policy` continues."""
    start_over: bool = False
    """Start from `policy` though a later round has changed its offers. The offers made since then
    no longer stand, and who declined since then is forgotten."""
    seed_text: str | None = Field(default=None, max_length=10_000, pattern=r"\S")
    """For a drawn panel: text that nobody could foresee, with which anyone can check the draw."""
    length: int = Field(default=10, ge=0, le=1000)
    """The most people on the waiting list."""
    time_limit: Seconds = 300
    """Seconds of search, after which the best set so far is returned with its gap."""


class Waiting(Schema):
    id: str
    """The candidate."""
    can_replace: list[str]
    """The members of `selected` whose place they could take within the constraints."""
    next_for: list[str] | None = None
    """The members whose place they would really get, if that member alone declined. Null where
    that takes a search for each member, and there are too many."""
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
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    selected: bool
    """Whether they have a place now."""
    status: str
    """One of kept, added, moved, declined, waiting and not selected."""
    program: str | None = None
    """In an assignment, where they have a place now."""
    rank: int | None = None
    """Where they ranked that program."""
    previous_program: str | None = None
    """Where they had a place before this round."""
    probability: float | None = None
    """For a drawn panel, their chance in the last draw that concerned them."""
    waiting_place: int | None
    """Their place on the waiting list, from 1."""
    group: Group | None
    """Their group. Null where neither this job nor its optimization has `group_columns`."""


class Redraw(Schema):
    """The lottery over a panel's free seats."""

    equal_chance: float
    """The free seats, divided by those who hold none, have not declined and are not excluded."""
    min_probability: float
    """The lowest chance among those people."""
    max_probability: float
    """The highest."""
    policy: DistributionPolicy
    """The panels that could have been drawn. Each holds everyone who stays."""
    commitment: str
    """The SHA-256 of `policy` in its canonical form."""
    ticket: int | None
    """The winning ticket that `commitment` and `seed_text` give. Null without that text."""


class WaitingListResult(Result, Constrained):
    """The best set in which everyone who has not declined keeps their place."""

    selected: list[str]
    """Its members, in the population's order."""
    added: list[str]
    """Those of them who had no offer before."""
    vacated: list[str]
    """Those who had an offer and declined it."""
    unfilled: int = 0
    """How many of the places that were offered at first, or that `size` allows, are empty."""
    tied: list[str] = Field(default=[])
    """Everyone among whom the lot decided in this round, whether they won or lost."""
    redraw: Redraw | None = None
    """How a drawn panel's free seats were filled. Null where none was drawn."""
    assignment: NextPlacement | None = None
    """The new cut-offs and shares, where the round continues an assignment to programs. Nobody is
    then listed as `waiting`, and `groups` is empty."""
    waiting: list[Waiting]
    """Who is next, best first. Each entry is for one further vacancy. A drawn panel has none."""
    passed_over: list[PassedOver] = Field(default=[])
    """Those who would be on that list if they could take anyone's place, best first and at most
    20. They can still be added once several places are free."""
    selected_utility: float | None
    """What `selected` is worth. Null where that is −∞, and for a drawn panel."""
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
    terms: Terms | None = None
    """What later rounds take from this one. Null in results stored before version 0.3.0."""
    candidates: Records[Standing]
    """Everyone, in the population's order."""
