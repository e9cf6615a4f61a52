"""Everyone in exactly one team."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from app.features.selection.shared.schemas.constraints import Budget, ConstraintMet, Limit, Quota
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.search import Seconds
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import Carried, Data, Group, Label, Result, Schema
from app.schemas.records import Records

Objective = Literal["total", "weakest"]
People = Annotated[list[Label], Field(min_length=2)]

_IN_PLACE_OF = {
    "size": "`teams` sets the sizes",
    "parity": "everyone is placed. To spread a group over the teams, use `quotas` or `limits`",
    "include": "nobody can be in every team. To keep people in one team, use `together`",
    "exclude": "everyone is placed. To leave people out, use `where`",
}


class TeamConstraints(Schema):
    """Every team meets each of them."""

    budget: Budget | None = None
    """A limit on a team's total cost."""
    quotas: list[Quota] = Field(default=[])
    """How many of a team's members have some value."""
    limits: list[Limit] = Field(default=[])
    """Bounds on a team's counts or totals: for all, for some, or for each value of a column."""
    quota_table: Data | None = None
    """Further quotas, one in each row, as for an optimization."""

    @model_validator(mode="before")
    @classmethod
    def _hold_for_a_team(cls, given: Any) -> Any:
        for name, reason in _IN_PLACE_OF.items():
            if isinstance(given, dict) and name in given:
                raise ValueError(f"`{name}` has no meaning for every team, since {reason}")
        return given


class TeamsRequest(PopulationRequest):
    teams: int = Field(ge=2)
    """How many teams to form. Their sizes differ by at most one."""
    utility: UtilitySpec
    """What one team is worth."""
    objective: Objective | None = None
    """What to make as high as possible: the teams' total, or the worth of the weakest. The default
    is `total`, or `weakest` where every split has the same total, as under `additive`."""
    constraints: TeamConstraints | None = None
    """What every team must respect."""
    together: list[People] = Field(default=[], max_length=2_500)
    """Lists of ids. All in a list are in one team."""
    apart: list[People] = Field(default=[], max_length=2_500)
    """Lists of ids. No two in a list are in one team."""
    never_alone: list[str] = Field(default=[], max_length=20)
    """Columns in which nobody is the only one in their team with their value. An empty cell is no
    value."""
    time_limit: Seconds = 300
    """Seconds of search, after which the best teams so far are returned."""


class Team(Schema):
    team: int
    """Its number, from 1. The lot gives the numbers, so they say nothing of worth."""
    members: list[str]
    """Their ids, in ascending order."""
    value: float
    """What it is worth."""
    means: dict[str, float]
    """Its members' mean in each column of scores that the utility values."""


class Member(Schema):
    id: str
    """The person."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    group: Group | None
    """Their group, where there are `group_columns`."""
    team: int
    """Their team's number."""
    contribution: float | None
    """Their team's worth, less its worth without them. Null where that is infinite."""


class Place(Schema):
    team: int
    """The team's number."""
    id: str
    """One of its members."""
    carried: Carried | None = None
    """Their cells in those `carry_columns` that no utility, rule or group is made from."""


class TeamsResult(Result):
    """The teams, and a bound on what any other split could gain."""

    objective: Objective
    """What was made as high as possible."""
    objective_value: float
    """The teams' total, or the worth of the weakest."""
    upper_bound: float | None
    """No split that meets the rules beats this. Null where no bound is known."""
    optimality_gap: float | None
    """`upper_bound` minus `objective_value`. It is 0 where the split is proved best."""
    teams: list[Team]
    """The teams, by number."""
    candidates: Records[Member]
    """Everyone, in the order of the data."""
    roster: Records[Place]
    """The list to post, by team and id. It has no marks, contributions or groups."""
    random_values: list[float] | None
    """What the teams of a random split are worth on average, from weakest to strongest. Such
    splits heed no rule. Null where a team can be worth −∞."""
    constraints_met: list[ConstraintMet]
    """Each of `constraints`, with its lowest and highest total over the teams."""
