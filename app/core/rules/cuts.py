"""The thresholds that one or several groups can share, and what each of them selects."""

from collections.abc import Sequence

import numpy as np

from app.core.rules.goal import Goal
from app.core.rules.hull import Curve
from app.core.rules.mixture import Mixture
from app.core.rules.rule import Steps
from app.core.rules.ties import ROUNDING
from app.core.stats.counts import Counts, ScoreCounts, count_at_thresholds, unlabelled_parts
from app.core.types import Bools, Floats, Ints


class Cuts:
    """Every cut of the S distinct scores of the groups `members`, labelled or not.

    Cut k selects the k highest scores, and `people[k]` is their weight. Where the scores are a
    yes/no prediction and `reversible` is set, a rule may also select those predicted no alone.
    `unknown` are people of no known group who share the cuts, and count only in `people`.
    """

    def __init__(
        self,
        tallies: Sequence[ScoreCounts],
        members: Sequence[int],
        *,
        reversible: bool = False,
        unknown: ScoreCounts | None = None,
    ) -> None:
        self.members = np.array(members, dtype=np.intp)
        self.tallies = [tallies[g] for g in members]
        self._parts = [*self.tallies, *unlabelled_parts(self.tallies), *filter(None, [unknown])]
        ascending, places = self._parts[0].scores, np.arange(len(self._parts[0].scores))
        if len(self._parts) > 1:
            together = np.concatenate([part.scores for part in self._parts])
            ascending, places = np.unique(together, return_inverse=True)
        self._places = np.split(places, np.cumsum([len(part.scores) for part in self._parts[:-1]]))
        self.scores = ascending[::-1]
        self.reversible = reversible and len(ascending) == 2
        self.people = self._sums(np.ones((len(self._parts), 2)))

    def totals(self, prices: Floats) -> Floats:
        """What each cut's people add up to, shape (S + 1,).

        `prices` has the price of a positive, a negative and an unlabelled person: one row for all
        members, or one for each.
        """
        prices = np.broadcast_to(prices, (len(self.members), 3))
        if not unlabelled_parts(self.tallies):
            return self._sums(prices[:, :2])
        return self._sums(np.concatenate((prices[:, :2], prices[:, [2, 2]])))

    def _sums(self, prices: Floats) -> Floats:
        sums = np.zeros(len(self.scores) + 1)
        for part, places, (yes, no) in zip(self._parts, self._places, prices, strict=False):
            sums[places] += yes * part.positive + no * part.negative
        return np.cumsum(sums[::-1])

    def unlabelled(self) -> Floats:
        """The weight of people without a label that each cut selects."""
        return self.totals(np.array([0.0, 0.0, 1.0]))

    def cheapest(self, goal: Goal, allowed: Bools | bool = True) -> int:
        """The allowed cut of least regret, with ties broken as ties.py says."""
        tied = np.flatnonzero(np.broadcast_to(allowed, self.people.shape))
        slack = ROUNDING * self.people[-1]
        regrets = self.totals(goal.regrets)[tied]
        tied = tied[regrets <= regrets.min() + slack]
        if len(tied) > 1 and unlabelled_parts(self.tallies):
            favored = goal.good_sign * self.unlabelled()[tied]
            tied = tied[favored <= favored.min() + slack]
        return int(tied[-1] if goal.yes_is_good else tied[0])

    def spaced(self, count: int, low: float = -np.inf, high: float = np.inf) -> Ints:
        """About `count` ascending cuts, evenly spread over those with low ≤ people ≤ high."""
        first, end = np.searchsorted(self.people, low), np.searchsorted(self.people, high, "right")
        if end - first <= count:
            return np.arange(first, end)
        marks = np.linspace(self.people[first], self.people[end - 1], count) * (1 - ROUNDING)
        return np.union1d(np.searchsorted(self.people, marks), [first, end - 1])

    def thresholds(self, cuts: Ints) -> Floats:
        """The lowest score that each cut selects: ∞ for nobody, and −∞ for everybody."""
        inner = np.where(cuts == len(self.scores), -np.inf, self.scores[cuts - 1])
        return np.where(cuts == 0, np.inf, inner)

    def counts(self, cuts: Ints) -> Counts:
        """The members' counts at K descending cuts, shape (members, K)."""
        return count_at_thresholds(self.tallies, self.thresholds(cuts))

    def steps(self, cuts: Ints, weights: Floats) -> Steps:
        """The mixture of descending cuts. A further weight is that of the reversed prediction."""
        if self.reversible:
            everybody, predicted, _, opposite = weights
            chances = (everybody + np.array([opposite, predicted])).round(12)
            if chances[0] == chances[1]:
                return Steps(np.empty(0), chances[:1])
            return Steps(self.scores[:1], chances)
        used = np.flatnonzero(weights)[::-1]
        # Steps depend on a curve's scores alone.
        curve = Curve(self.scores, self.people, self.people)
        return Mixture(curve, tuple(cuts[used].tolist()), tuple(weights[used].tolist())).steps()
