"""What a fit is asked for."""

from dataclasses import dataclass

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.criteria import Criterion
from app.core.stats.rates import FALSE_OMISSION_RATE, PRECISION, SELECTION_RATE, Rate
from app.core.types import Floats

ANY_SHARE = (0.0, 1.0)

# What selecting one more positive, negative or unlabelled person does to the counts.
_ONE_MORE = Counts(*np.kron(np.eye(3), [[1], [-1]])[[0, 2, 3, 1, 4, 5]])


def is_predictive(criterion: Criterion) -> bool:
    """Whether the rule itself moves the denominators of the criterion's rates."""
    return PRECISION in criterion.rates or FALSE_OMISSION_RATE in criterion.rates


@dataclass(frozen=True)
class Limit:
    """ratio × one group's rate − another group's rate ≤ tolerance, for every two groups.

    With `complement`, 1 − rate stands in for the rate.
    """

    rate: Rate
    tolerance: float = 0.0
    ratio: float = 1.0
    complement: bool = False

    def oriented(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Bounds on what is compared, from bounds on the rate."""
        return (1 - high, 1 - low) if self.complement else (low, high)

    def values(self, counts: Counts) -> Floats:
        rates = self.rate(counts)
        return 1 - rates if self.complement else rates

    def slopes(self, counts: Counts) -> Floats:
        """Each group's rise in `values` per positive, negative and unlabelled person: (G, 3).

        The rule must not move the rate's denominator. They are 0 where the rate is undefined.
        """
        among = self.rate.denominator(counts)
        slopes = self.rate.numerator(_ONE_MORE) / np.where(among > 0, among, np.inf)[:, None]
        return -slopes if self.complement else slopes


@dataclass(frozen=True)
class Goal:
    """The least mean cost among rules whose gap under `criterion` is at most `tolerance`.

    The share of all people who are selected lies within `capacity`. Each group's share of good
    decisions is at least `min_impact_ratio` times the highest. Unless it may `randomize`, every
    probability of the rule is 0 or 1.
    """

    criterion: Criterion
    tolerance: float = 0.0
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    min_selection_rate: float = 0.01
    capacity: tuple[float, float] = ANY_SHARE
    min_impact_ratio: float = 0.0
    yes_is_good: bool = True
    randomize: bool = True

    @property
    def costs(self) -> tuple[float, float]:
        return self.false_positive_cost, self.false_negative_cost

    @property
    def break_even(self) -> float:
        """The chance of a positive label at which selecting someone costs as much as not."""
        return self.false_positive_cost / sum(self.costs)

    @property
    def good_sign(self) -> int:
        """What selecting one more person does to the number of good outcomes."""
        return 1 if self.yes_is_good else -1

    @property
    def limits_selection(self) -> bool:
        return self.capacity != ANY_SHARE or self.min_impact_ratio > 0

    @property
    def impact(self) -> Limit:
        return Limit(SELECTION_RATE, ratio=self.min_impact_ratio, complement=not self.yes_is_good)

    @property
    def limits(self) -> list[Limit]:
        """Everything that compares groups: the criterion's rates, and then any impact ratio."""
        gaps = [Limit(rate, self.tolerance) for rate in self.criterion.rates]
        return [*gaps, self.impact] if self.min_impact_ratio else gaps

    @property
    def regrets(self) -> Floats:
        """The `regret` of selecting one positive, one negative and one unlabelled person."""
        return np.array([self.break_even - 1, self.break_even, 0.0])

    def outside_capacity(self, shares: Floats) -> Floats:
        """How far each share of people selected is from the capacity."""
        return np.abs(shares - np.clip(shares, *self.capacity))

    def regret(self, selected: Floats, tp: Floats) -> Floats:
        """The cost of a point less that of selecting nobody, in units of the two costs' sum."""
        return self.break_even * selected - tp

    def constant_regret(self, counts: Counts) -> float:
        """The least `regret` of one chance of selection for everyone, within the capacity."""
        everybody = float(self.regret(counts.size, counts.positives).sum())
        return min(share * everybody for share in self.capacity)
