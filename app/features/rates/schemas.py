"""The questions that follow an audit, which several jobs answer: controls, periods and limits."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.inputs.schemas import (
    Confidence,
    ConfusionCounts,
    Count,
    Estimate,
    Gaps,
    Output,
    Rates,
)
from app.schemas.common import Group, Schema

GapName = Literal[
    "equalized_odds",
    "equal_opportunity",
    "predictive_equality",
    "demographic_parity",
    "predictive_parity",
    "test_fairness",
]
Status = Literal["pass", "fail", "inconclusive"]
Every = Literal["day", "week", "month", "quarter", "year"]
DateOrder = Literal["day_first", "month_first", "year_first"]


class Controls(Schema):
    control_columns: list[str] = Field(default=[], max_length=20)
    """Columns in which people must be alike to be compared, such as the job applied for. A control
    that itself carries bias hides that bias."""
    categorical_columns: list[str] = Field(default=[], max_length=20)
    """Those controls whose numbers are codes, such as a branch's number, and not amounts."""
    confidence: Confidence = 0.95
    """The confidence level of every interval."""


class PeriodSpec(Schema):
    column: str
    """Each row's date, written in any usual way."""
    every: Every
    """The length of a period."""
    date_order: DateOrder | None = None
    """How to read a date such as 01/02/2024. It is needed only where the dates leave a doubt."""


class Limits(Schema):
    min_impact_ratio: Annotated[float, Field(gt=0, le=1)] | None = None
    """The least ratio of any group's favorable rate to the reference group's."""
    max_gap: dict[GapName, Annotated[float, Field(ge=0, le=1)]] = Field(default={})
    """The widest gap for each criterion named. 0.05 is 5 percentage points."""

    @model_validator(mode="after")
    def _some_limit(self) -> Self:
        if self.min_impact_ratio is None and not self.max_gap:
            raise ValueError("give `min_impact_ratio`, `max_gap` or both")
        return self

    def by_name(self) -> dict[str, float]:
        """`min_impact_ratio` if it is set, and then each criterion under `max_gap`."""
        ratio = [("min_impact_ratio", self.min_impact_ratio)] if self.min_impact_ratio else []
        return dict([*ratio, *self.max_gap.items()])

    def bound(self, name: str) -> float:
        return self.by_name()[name]

    def require_labels(self, *, labelled: bool) -> None:
        """For validators: refuse a limit that needs labels, where there are none."""
        for name in () if labelled else self.max_gap:
            if name != "demographic_parity":
                raise ValueError(f"a limit on {name.replace('_', ' ')} needs `label_column`")


class Policy(Schema):
    """To which groups and figures an audit's limits apply."""

    min_group_size: int | None = Field(default=None, ge=1, le=10**12)
    """A group with fewer people can still fail a limit, but need not be proven within it. The
    reference is never let off, and by default it is a group of at least this size."""
    adjusted: bool = False
    """The limits apply among people who are alike in `control_columns`."""

    def require_controls(self, controls: Controls) -> None:
        if self.adjusted and not controls.control_columns:
            raise ValueError("`adjusted` needs `control_columns`")


class AuditLimits(Policy, Limits):
    @model_validator(mode="after")
    def _can_be_adjusted(self) -> Self:
        for name in self.max_gap if self.adjusted else ():
            if name != "demographic_parity":
                raise ValueError(
                    f"{name.replace('_', ' ')} has no adjusted figure, so limit it in an audit "
                    "with `adjusted=false`"
                )
        return self


class ValueLimits(Policy):
    max_difference: float = Field(ge=0, le=1e100)
    """The widest difference between two groups' means, in the amount's own units and not in
    percent. With `scale` log it is a difference of logarithms, where 0.05 is about 5%."""

    def by_name(self) -> dict[str, float]:
        return {"max_difference": self.max_difference}


class Questions(Controls):
    period: PeriodSpec | None = None
    """Repeats the audit for each period, to show whether it is getting worse."""
    limits: Limits | None = None
    """Limits for a `verdict`, such as a release gate needs."""

    def require_answers(self, output: Output, *, labelled: bool) -> None:
        """For validators: refuse a question that this output cannot answer."""
        for name in ("control_columns", "period", "limits"):
            if getattr(self, name) and not output.decides:
                raise ValueError(f"`{name}` needs decisions, so give `threshold`")
        if self.limits:
            self.limits.require_labels(labelled=labelled)


class Values(Schema):
    column: str
    """The column."""
    values: list[str | None]
    """It holds one of these. Null is a missing value."""


class Band(Schema):
    column: str
    """The column."""
    min: float
    """It holds a number that is at least this."""
    max: float
    """It holds a number that is at most this."""


Condition = Values | Band


class Comparison(Schema):
    """A group's rate against the reference group's."""

    difference: Estimate
    """The group's rate less the reference's."""
    ratio: Estimate
    """The group's rate over the reference's."""
    p_value: float | None
    """The chance of a difference at least this large, if the two rates were really equal."""
    p_value_adjusted: float | None
    """The same, allowing by Holm's method for having compared every group with the reference."""
    p_value_all_pairs: float | None
    """The same, allowing for every pair of groups. Use it where the reference was picked for being
    the highest, as it is by default, since that makes the others look low by chance."""


class Trend(Schema):
    change: Estimate
    """How much the group's rate less the reference's changes per period, on a straight line."""
    p_value: float | None
    """The chance of a change at least this large, if there were really none."""


class LimitCheck(Estimate):
    """One limit, with the figure that it limits. The checks' intervals hold together."""

    limit: str
    """`min_impact_ratio`, `max_difference`, or a criterion under `max_gap`."""
    bound: float
    """The limit's value."""
    status: Status
    """Pass if the interval is within the limit, and fail if it is wholly beyond."""
    groups: list[Group]
    """The groups that make the figure: the lower one, then the higher."""
    stratum: list[Condition] | None = None
    """Set where the figure is that of one stratum of the controls, which is beyond the limit."""
    adjusted: bool = False
    """Whether the figure is that among people who are alike, though the limits are on raw ones."""
    rows_needed: int | None
    """If it is inconclusive: about how many people in all would settle it, at these rates. Null if
    no number would, as when the figure is at its limit."""


class Verdict(Schema):
    status: Status
    """Pass if every check passes and there is no `reason`, fail if any fails, and otherwise
    inconclusive. A ratio that fails only against a group other than the named reference makes it
    inconclusive."""
    reason: str | None = None
    """Set where every check passes and it is still inconclusive."""
    checks: list[LimitCheck]
    """One for each limit, and then any other figure that is proven beyond one, as in a stratum."""
    reference_group: Group | None = None
    """The group that `min_impact_ratio` divides by. Gaps have none, as they compare all pairs."""
    adjusted: bool = False
    """Whether the figures are those among people who are alike."""
    scale: Literal["linear", "log"] = "linear"
    """With log, `max_difference` and its figures are differences of logarithms."""
    min_group_size: int | None = None
    """As in the request's limits."""
    small_groups: list[Group] = Field(default=[])
    """The groups that were let off for being smaller. A pass does not show that they are within
    the limits."""
    rows_needed: int | None
    """If it is inconclusive: about how many people in all would settle it, at these rates."""


class Tally(Schema):
    """What is null here needs a yes/no prediction, or a score with a `threshold`."""

    size: Count
    """The number of rows, or their weight."""
    selected: Count | None = None
    """How many are predicted yes."""
    counts: ConfusionCounts | None = None
    """The confusion counts of those who have a label. Null without labels too."""
    rates: Rates | None = None
    """Each rate with its interval."""
    favorable_rate: Estimate | None = None
    """The share who got the `favorable` prediction."""


class GroupTally(Tally):
    group: Group
    """The group."""


class Period(Schema):
    period: str
    """Such as 2024-05-31, 2024-W22, 2024-05, 2024-Q2 or 2024. Weeks are those of ISO 8601."""
    elapsed: int
    """How many periods it is after the first."""
    size: Count
    """The people in it."""
    groups: list[GroupTally]
    """The groups that have someone in it."""
    gaps: Gaps
    """Each criterion's gap in it."""
