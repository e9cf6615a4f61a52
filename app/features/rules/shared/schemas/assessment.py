"""What a fit sets beside its rule: other rules, a guarantee, and what the features give away."""

from app.inputs.schemas import Estimate
from app.schemas.common import Group, Schema

DEAR = 0.2
"""A guarantee, or doing without chance, is dear if it takes this share of a rule's gain."""


class Alternative(Schema):
    """Another rule, on the fitted rows."""

    expected_loss: float
    """Its mean cost per row, or per unit of weight."""
    gap: float | None
    """Its gap under the fit's criterion. 0 for `none`, and null where it is undefined."""
    min_impact_ratio: float | None
    """The lowest group's share of `favorable` decisions over the highest's. Null if that is 0."""
    selection_rate: float
    """The share of all people that it selects."""


class SingleThreshold(Alternative):
    """The cut-off of least loss: within the request's `selection_rate`, or else nearest to it."""

    threshold: float | None
    """It selects `score >= threshold`, or `score <= threshold` where `score_direction` is lower.
    Null where it is best to select nobody."""


class Guarantee(Schema):
    """What holds in the population, if the rows are independent draws from it."""

    confidence: float
    """The probability that both bounds hold."""
    gap_bound: float | None
    """The criterion's gap is at most this. Null for `none`."""
    impact_ratio_bound: float | None
    """Every impact ratio is at least this. Null without `min_impact_ratio`."""
    cost: float
    """The rule's loss on the fitted rows, less that of the same fit without a guarantee."""
    rows_needed: int | None
    """Where there were too few rows for a good rule: about how many would do. Otherwise null."""


class WithoutChance(Schema):
    """A rule that leaves nothing to chance, beside the best one that may, on the fitted rows."""

    cost: float
    """Its loss, less that of the same fit with `randomize` true."""
    gain_lost: float
    """`cost` as a share of what that other rule saves against `constant_loss`."""
    randomized_share: float
    """The share of people whom that other rule leaves to chance."""
    better_tolerance: float | None = None
    """In a fit whose `gain_lost` is over a fifth: a round tolerance that wins back all but a fifth
    of that gain, if there is one."""


class FeatureStrength(Schema):
    column: str
    """The feature."""
    auc: float
    """How well it tells the same group on its own."""


class ProxyStrength(Schema):
    """How well the features, without the score, tell a person's group."""

    group: Group
    """The group that they tell best."""
    auc: Estimate
    """The chance that a member looks more like one than an outsider does, on rows that were set
    aside. 0.5 is a guess, and 1 is as good as knowing."""
    features: list[FeatureStrength]
    """The strongest first."""
