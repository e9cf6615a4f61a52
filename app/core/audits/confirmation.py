"""Subgroups are searched for in half of the people, and confirmed on the other half.

The test sees nobody whom the search saw, so it need only allow for the few finalists.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.core.stats.comparisons import difference_interval, fisher_p_values, holm
from app.core.stats.holdout import hold_out_people, hold_out_rows
from app.core.stats.intervals import Intervals, wilson
from app.core.stats.rates import share
from app.core.types import Bools, Floats


@dataclass(frozen=True)
class Confirmation:
    """Each of K subgroups against everyone else, among those held out. Shapes are (K,).

    `order` lists the confirmed first, and within each kind the largest difference first.
    """

    tested: Floats
    rate: Intervals
    rest: Intervals
    difference: Intervals
    p_value: Floats
    confirmed: Bools
    order: list[int]


def hold_out_half(weights: Floats, *, sampled: bool, rng: np.random.Generator) -> Floats:
    """The part of each row's weight that the search must not see. Nobody is in both halves.

    A row with a sampling weight is one person, and stays whole. A count is divided person by
    person, and a fraction that is left over goes as one.
    """
    one_stratum = np.zeros(len(weights), dtype=np.intp)
    if sampled or weights.max() <= 1:
        return weights * hold_out_rows(one_stratum, 0.5, rng=rng)
    fractions, people = np.modf(weights)
    held = hold_out_people(one_stratum, people, 0.5, rng=rng)
    return np.asarray(held + fractions * hold_out_rows(one_stratum, 0.5, rng=rng))


def confirm(
    insides: Sequence[Bools],
    part: Floats,
    whole: Floats,
    *,
    higher: bool,
    sampled: bool,
    confidence: float,
) -> Confirmation:
    """Whether Σ part / Σ whole is `higher`, or else lower, inside each subgroup than outside it.

    `part` and `whole` are the rows' weighted shares in the rate, and 0 unless held out. The test
    is Fisher's, with Holm's adjustment. A rate among nobody is NaN, and confirms nothing.
    """
    x, n = _totals(insides, part, whole, sampled=sampled)
    y, m = _totals([~inside for inside in insides], part, whole, sampled=sampled)
    difference = difference_interval(x, n, y, m, confidence=confidence)
    harm = np.nan_to_num(difference.value if higher else -difference.value, nan=-1)
    p_value = holm(fisher_p_values(x, n, y, m))
    confirmed = (p_value <= 1 - confidence) & (harm > 0)
    return Confirmation(
        tested=n,
        rate=wilson(x, n, confidence=confidence),
        rest=wilson(y, m, confidence=confidence),
        difference=difference,
        p_value=p_value,
        confirmed=confirmed,
        order=np.lexsort((-harm, ~confirmed)).tolist(),
    )


def _totals(
    sets: Sequence[Bools], part: Floats, whole: Floats, *, sampled: bool
) -> tuple[Floats, Floats]:
    """Each set's x of n. Under sampling weights, n is the set's own effective size (Σw)² / Σw²."""
    x, n = (np.array([values @ rows for rows in sets]) for values in (part, whole))
    if not sampled:
        return x, n
    scale = np.nan_to_num(share(n, np.array([whole**2 @ rows for rows in sets])))
    return x * scale, n * scale
