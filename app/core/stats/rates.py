"""Each rate, declared once as a share of confusion counts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.core.stats.counts import Counts
from app.core.types import Floats


@dataclass(frozen=True)
class Rate:
    """numerator / denominator, both linear in the counts.

    `undefined_when` says in words what a denominator of zero means for a group.
    """

    name: str
    numerator: Callable[[Counts], Floats]
    denominator: Callable[[Counts], Floats]
    undefined_when: str

    def __call__(self, counts: Counts) -> Floats:
        """The rate, in the shape of the counts. Where it is undefined it is NaN, never 0."""
        return share(self.numerator(counts), self.denominator(counts))

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")


def share(part: Floats, whole: Floats) -> Floats:
    """part / whole, and NaN where the whole is zero."""
    shares = np.full(np.shape(whole), np.nan)
    np.divide(part, whole, out=shares, where=whole > 0)
    return shares


_EMPTY = "there are no rows"
_NO_LABELS = "nobody has a known outcome"
_NO_POSITIVES = "nobody's outcome is yes"
_NO_NEGATIVES = "nobody's outcome is no"
_NONE_SELECTED = "nobody with a known outcome is selected"
_NONE_REJECTED = "everybody with a known outcome is selected"

SELECTION_RATE = Rate("selection_rate", lambda c: c.all_selected, lambda c: c.everyone, _EMPTY)
BASE_RATE = Rate("base_rate", lambda c: c.positives, lambda c: c.size, _NO_LABELS)
ACCURACY = Rate("accuracy", lambda c: c.tp + c.tn, lambda c: c.size, _NO_LABELS)
TRUE_POSITIVE_RATE = Rate(
    "true_positive_rate", lambda c: c.tp, lambda c: c.positives, _NO_POSITIVES
)
FALSE_POSITIVE_RATE = Rate(
    "false_positive_rate", lambda c: c.fp, lambda c: c.negatives, _NO_NEGATIVES
)
FALSE_NEGATIVE_RATE = Rate(
    "false_negative_rate", lambda c: c.fn, lambda c: c.positives, _NO_POSITIVES
)
TRUE_NEGATIVE_RATE = Rate(
    "true_negative_rate", lambda c: c.tn, lambda c: c.negatives, _NO_NEGATIVES
)
PRECISION = Rate("precision", lambda c: c.tp, lambda c: c.selected, _NONE_SELECTED)
FALSE_OMISSION_RATE = Rate(
    "false_omission_rate", lambda c: c.fn, lambda c: c.rejected, _NONE_REJECTED
)


def lower_is_worse(rate: Rate, *, yes_is_good: bool) -> bool:
    """Whether people are harmed where the rate is low, and not where it is high.

    Where a yes is good, a high precision means that people had to be better to get one.
    """
    higher_harms = (FALSE_NEGATIVE_RATE, TRUE_NEGATIVE_RATE, PRECISION, FALSE_OMISSION_RATE)
    return rate is ACCURACY or (rate in higher_harms) != yes_is_good


RATES = {
    rate.name: rate
    for rate in (
        SELECTION_RATE,
        BASE_RATE,
        ACCURACY,
        TRUE_POSITIVE_RATE,
        FALSE_POSITIVE_RATE,
        FALSE_NEGATIVE_RATE,
        TRUE_NEGATIVE_RATE,
        PRECISION,
        FALSE_OMISSION_RATE,
    )
}
