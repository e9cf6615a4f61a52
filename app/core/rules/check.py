"""The check that a rule is what it claims to be, apart from the method that found it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.core.errors import VerificationFailed
from app.core.rules.goal import Goal, is_predictive
from app.core.rules.guarantee import Bands, excess
from app.core.rules.rule import Outcome, Steps, apply_rule
from app.core.stats.counts import ScoreCounts
from app.core.stats.rates import SELECTION_RATE

CHECK_SLACK = 1e-7
"""How far rounding may take a rule's gap past the tolerance, or its loss from the solver's."""


@dataclass(frozen=True)
class Fit:
    """A rule, and what it does, recomputed from its steps. No rule's loss is below the bound."""

    rule: list[Steps]
    outcome: Outcome
    loss: float
    gap: float
    lower_bound: float


def check_steps(
    rule: list[Steps],
    tallies: Sequence[ScoreCounts],
    goal: Goal,
    solver_loss: float,
    bands: Bands | None = None,
) -> Fit:
    """Apply the steps to the counts. `VerificationFailed` unless all is as promised."""
    outcome = apply_rule(rule, tallies)
    counts = outcome.counts
    loss = float(counts.loss(*goal.costs))
    # An undefined rate must fail the check, so NaN is not left out here as it is in an audit.
    gap = float(np.max([np.ptp(rate(counts)) for rate in goal.criterion.rates], initial=0.0))
    if not gap <= goal.tolerance + CHECK_SLACK:
        raise VerificationFailed(f"The rule's gap is {gap}, above the tolerance {goal.tolerance}.")
    if not abs(loss - solver_loss) <= CHECK_SLACK * sum(goal.costs):
        raise VerificationFailed(f"The rule's loss is {loss}, and the solver's {solver_loss}.")
    rarer = np.minimum(counts.selected, counts.rejected) / counts.size
    if is_predictive(goal.criterion) and rarer.min() < goal.min_selection_rate - CHECK_SLACK:
        raise VerificationFailed("The rule takes a selection rate past `min_selection_rate`.")
    share, good = float(SELECTION_RATE(counts.pooled())[0]), goal.impact.values(counts)
    if not goal.capacity[0] - CHECK_SLACK <= share <= goal.capacity[1] + CHECK_SLACK:
        raise VerificationFailed(f"The rule selects a share of {share}, outside `selection_rate`.")
    if not good.min() >= goal.min_impact_ratio * good.max() - CHECK_SLACK:
        raise VerificationFailed("The rule has an impact ratio below `min_impact_ratio`.")
    if not goal.randomize and not all(np.isin(own.probabilities, (0, 1)).all() for own in rule):
        raise VerificationFailed("The rule leaves some decisions to chance.")
    if bands is not None and not excess(rule, goal, bands) <= CHECK_SLACK:
        raise VerificationFailed("The rule's confidence bounds do not give the guarantee.")
    return Fit(rule, outcome, loss, gap, lower_bound=0.0)
