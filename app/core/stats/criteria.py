"""Each fairness criterion, declared once by the rates that it wants equal across groups."""

from dataclasses import dataclass

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.rates import (
    FALSE_OMISSION_RATE,
    FALSE_POSITIVE_RATE,
    PRECISION,
    SELECTION_RATE,
    TRUE_POSITIVE_RATE,
    Rate,
)
from app.core.types import Floats


@dataclass(frozen=True)
class Criterion:
    name: str
    rates: tuple[Rate, ...]

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")

    def gap(self, counts: Counts) -> Floats:
        """The widest spread among the criterion's rates; 0 if it has none.

        The group axis is reduced away. NaN where any of the rates cannot be compared.
        """
        widest = np.zeros(counts.tp.shape[1:])
        for rate in self.rates:
            widest = np.maximum(widest, spread(rate(counts)))
        return widest


def spread(rates: Floats) -> Floats:
    """Largest − smallest along the first axis, without the NaNs. NaN unless two are left."""
    comparable = np.count_nonzero(~np.isnan(rates), axis=0) >= 2
    return np.where(comparable, np.fmax.reduce(rates) - np.fmin.reduce(rates), np.nan)


CRITERIA = {
    criterion.name: criterion
    for criterion in (
        Criterion("none", ()),
        Criterion("equalized_odds", (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE)),
        Criterion("equal_opportunity", (TRUE_POSITIVE_RATE,)),
        Criterion("predictive_equality", (FALSE_POSITIVE_RATE,)),
        Criterion("demographic_parity", (SELECTION_RATE,)),
        Criterion("predictive_parity", (PRECISION,)),
        Criterion("test_fairness", (PRECISION, FALSE_OMISSION_RATE)),
    )
}

FAIRNESS_CRITERIA = tuple(criterion for criterion in CRITERIA.values() if criterion.rates)
"""Those that have a gap: all but `none`."""
