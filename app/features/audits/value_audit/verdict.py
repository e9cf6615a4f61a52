"""The verdict on a limit to the difference in amounts."""

from collections.abc import Callable

import numpy as np

from app.core.audits.amounts import Tested, people_for_skew
from app.core.types import Floats
from app.features.audits.shared.adjustment import Adjustment
from app.features.audits.shared.gates import Gate
from app.features.audits.shared.strata import Strata
from app.features.rates.questions import doubt
from app.features.rates.schemas import Verdict


def judge_amounts(
    gate: Gate, raw: Callable[..., Tested], adjustment: Adjustment | None, strata: Strata | None
) -> Verdict:
    """`raw` gives the differences from the reference at a `confidence`."""
    if gate.limits.adjusted:
        assert adjustment is not None
        verdict = gate.on_adjusted(adjustment)
    else:
        nobody = np.zeros(len(gate.groups), np.bool_)
        verdict = gate.on_comparisons(lambda at: (raw(confidence=at).intervals, None), nobody)
    ((name, bound),) = gate.limits.by_name().items()
    if strata and (worst := strata.widest_beyond(bound)):
        gate.fail_in(verdict, name, worst[1], strata.conditions(worst[0]))
    if adjustment:
        gate.heed_adjusted(verdict, adjustment)
    return verdict


def doubt_skewed_amounts(verdict: Verdict, gate: Gate, residuals: Floats, weights: Floats) -> None:
    """A small group seldom has its share of the rare large amounts, so it would pass too easily."""
    needed = people_for_skew(residuals, weights)
    if gate.sizes[gate.held].min() < needed:
        reason = f"amounts this skewed need about {needed:,.0f} people in each group"
        doubt(verdict, reason + ", or `scale=log`" * (verdict.scale == "linear"))
