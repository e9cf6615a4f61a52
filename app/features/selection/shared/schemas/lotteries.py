"""A lottery in which every set meets the constraints, with chances as equal as those allow."""

from typing import Literal

from app.features.selection.shared.schemas.constraints import Constrained
from app.features.selection.shared.schemas.merit import GroupSelection
from app.features.selection.shared.schemas.policies import DistributionPolicy
from app.schemas.common import Carried, Group, Schema
from app.schemas.records import Records

ALL_BUT = 0.025
"""A chance within this of 0 or 1 is put down to merit, and not to the draw."""


class Merit(Schema):
    column: str
    """Each candidate's merit. More is better."""
    error_column: str | None = None
    """Its standard error. Without one, merits are exact and only ties are left to chance."""


class Chance(Schema):
    id: str
    """The candidate."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    probability: float
    """Their chance of being selected."""
    group: Group | None
    """Their group. Null without `group_columns`."""


class LimitEffect(Schema):
    constraint: str
    """Its path under `constraints`. A limit with `each` has one entry for each value."""
    name: str | None = None
    """The name that the request gave it."""
    subject: str
    """What it totals, in words."""
    candidates: int
    """How many candidates count toward the total."""
    min: float | None
    """Its lower bound."""
    max: float | None
    """Its upper bound."""
    expected: float
    """The mean total over this lottery's sets."""
    if_equal: float
    """What the mean total would be if chances were equal."""
    mean_probability: float | None
    """The mean chance of those who count toward it. Null if nobody does."""
    binding: Literal["min", "max"] | None
    """The bound that equal chances would break, if any."""


class FoundLottery(Constrained):
    """Everyone's chance, and the sets that give it."""

    min_probability: float
    """The lowest chance of any candidate. It is 0 if someone is excluded or `impossible`."""
    min_probability_bound: float
    """No lottery over valid sets has a higher lowest chance than this."""
    converged: bool
    """Whether the chances are proven to be leximin, to within about 1e-6. With `merit`, whether
    the simulations ended within the time limit."""
    expected_size: float
    """The mean number selected."""
    equal_chance: float | None = None
    """The chance of each of those who are neither included nor excluded, if they shared the other
    places equally."""
    never_together: float | None = None
    """The share of pairs, among people with a chance, that no listed set holds. In a pool of over
    500 it comes from a sample. Null where there are no pairs."""
    expected_merit: float | None = None
    """The mean total merit of the set drawn. This and the next four are null without `merit`."""
    best_merit: float | None = None
    """The highest total merit of any valid set."""
    simulations: int | None = None
    """How many times the merits were drawn from their errors."""
    simulation_error: float | None = None
    """How far that may put a chance from the exact probability, at 95%. It is mostly far nearer."""
    merits: list[float] | None = None
    """Each candidate's merit, in the order of `candidates`."""
    impossible: list[str]
    """Those who are in no valid set, though `exclude` does not name them."""
    commitment: str
    """The SHA-256 of `policy` in its canonical form. Publish it before the draw."""
    limits: Records[LimitEffect]
    """What the size, each quota, the budget and each limit do to the chances."""
    groups: list[GroupSelection]
    """Selection by group. Empty without `group_columns`."""
    parity_gap: float | None
    """The highest mean chance of a group minus the lowest. Null without groups."""
    candidates: Records[Chance]
    """Everyone, in the population's order."""
    policy: DistributionPolicy
    """The sets and their probabilities, as a request's `policy` takes them."""
