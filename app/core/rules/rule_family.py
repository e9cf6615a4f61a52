"""Rules of one sort for the same rows, whatever the goal: by group or blind, guaranteed or not."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from app.core.rules.best_steps import beside_unknown, fit_mixture, fit_rule, without_fairness
from app.core.rules.blind_index import FeatureRows, Index, IndexSearch
from app.core.rules.check import Fit
from app.core.rules.cutoff_fit import NeedsChance, nearest_cut
from app.core.rules.cuts import Cuts
from app.core.rules.goal import Goal
from app.core.rules.guarantee import Bands, band_risk
from app.core.rules.hull import Region
from app.core.rules.rule import Steps
from app.core.rules.ties import first_least
from app.core.stats.counts import ScoreCounts
from app.core.stats.holdout import halve
from app.core.types import Progress, no_progress

_ROOM_KEPT = (1.0, 0.8, 0.5, 0.0)
"""An index only about meets the limits that it was made for. A mixture of cuts makes up for that,
but one cut may not, so a rule without chance also tries indexes for these shares of the room."""


@dataclass(frozen=True)
class Solution:
    """A fit whose steps are on the `index`, or on the score where there is none.

    `tallies` count the fitted rows by whichever that is. `bands` back a guarantee.
    `unknown_steps` are for people of no known group, if the rule is blind or had to count them.
    """

    fit: Fit
    tallies: Sequence[ScoreCounts]
    index: Index | None = None
    bands: Bands | None = None
    unknown_steps: Steps | None = None

    @property
    def uses_features(self) -> bool:
        return self.index is not None and len(self.fit.rule[0].thresholds) > 0


class RuleFamily:
    """With `blind`, all groups share their steps. With `people` too, features may be used.

    `unknown` tallies the people of no known group, who take places but are in no loss or rate.
    Where there are features, `unknown_people` has theirs.
    """

    def __init__(
        self,
        regions: Sequence[Region],
        *,
        blind: bool = False,
        people: FeatureRows | None = None,
        unknown: ScoreCounts | None = None,
        unknown_people: FeatureRows | None = None,
        seed: int = 0,
    ) -> None:
        self._regions, self._blind, self._people, self._seed = regions, blind, people, seed
        self._unknown, self._unknown_people = unknown, unknown_people
        self._tallies = [region.tally for region in regions]
        self._yes_no = len(regions[0].curves) > 1
        self._search = None if people is None else IndexSearch(people)
        self._half_search: IndexSearch | None = None

    def common_steps(self, goal: Goal) -> Steps:
        """The steps on the score that cost least where everyone shares them, with no criterion."""
        if not goal.randomize:
            everyone = Cuts(self._tallies, range(len(self._tallies)), unknown=self._unknown)
            return nearest_cut(everyone, goal)
        return self._shared(self._tallies, without_fairness(goal)).fit.rule[0]

    def best(self, goal: Goal, progress: Progress = no_progress) -> Solution:
        """The rule of least loss that meets the goal on these rows."""
        if not self._blind:
            goal, steps = self._beside_unknown(goal)
            fit = fit_rule(self._regions, goal, progress)
            return Solution(fit, self._tallies, unknown_steps=steps)
        if self._people is None or self._search is None:
            return self._shared(self._tallies, goal)
        found = []
        with suppress(NeedsChance):
            found.append(self._shared(self._tallies, goal))
        for kept in _ROOM_KEPT if goal.limits and not goal.randomize else (1.0,):
            index = self._search.index(_tightened(goal, kept))
            tallies = self._people.tallies(self._search.scores(index))
            with suppress(NeedsChance):
                found.append(self._shared(tallies, goal, index))
        if not found:
            raise NeedsChance(proven=False)
        return found[first_least([each.fit.loss for each in found], 1e-9 * sum(goal.costs))]

    def solve(self, goal: Goal, confidence: float | None) -> Solution:
        """The `best` rule, or the `guaranteed` one where there is something to guarantee."""
        best = self.best(goal)
        if confidence is None or not goal.limits or len(self._tallies) < 2:
            return best
        return self.guaranteed(goal, confidence, best)

    def guaranteed(self, goal: Goal, confidence: float, best: Solution) -> Solution:
        """A rule that meets the goal's limits in the population, with this probability.

        The goal must have limits, the rows two groups or more, and weights must count people.
        Since `best` meets the limits on these rows, its bound on the loss stands.
        """
        bands = Bands(self._tallies, band_risk(goal, len(self._tallies), confidence), self._yes_no)
        index, tallies = None, self._tallies
        if (people := self._people) is not None:
            # Bands hold for every threshold, but only of an index that is fixed beforehand.
            held = halve(people.weights, rng=np.random.default_rng([self._seed, 1]))
            if 0 < held.sum() < people.weights.sum():
                if self._half_search is None:
                    self._half_search = IndexSearch(people.weighted(people.weights - held))
                bands = replace(bands, yes_no=False)
                index = self._half_search.index(goal, bands)
                scores = index(people.features)
                tallies = people.tallies(scores)
                bands = replace(bands, tallies=people.tallies(scores, held))
        if self._blind:
            found = self._shared(tallies, goal, index, bands)
        else:
            goal, steps = self._beside_unknown(goal)
            yes_no = self._yes_no
            fit = fit_mixture(tallies, goal, shared=False, yes_no=yes_no, bands=bands, narrow=True)
            found = Solution(fit, tallies, bands=bands, unknown_steps=steps)
        bound = min(best.fit.lower_bound if index is None else 0.0, found.fit.loss)
        return replace(found, fit=replace(found.fit, lower_bound=bound))

    def _shared(
        self,
        tallies: Sequence[ScoreCounts],
        goal: Goal,
        index: Index | None = None,
        bands: Bands | None = None,
    ) -> Solution:
        """The best steps for everyone alike, on the `index` by which `tallies` count."""
        unknown, narrow = self._unknown, index is not None or bands is not None
        if index is not None and (people := self._unknown_people) is not None:
            (unknown,) = people.tallies(index(people.features))
        try:
            fit = fit_mixture(
                tallies, goal, shared=True, bands=bands, narrow=narrow, unknown=unknown
            )
        except NeedsChance:
            # Another index might have a cut that works.
            raise NeedsChance(proven=index is None) from None
        return Solution(fit, tallies, index, bands, fit.rule[0])

    def _beside_unknown(self, goal: Goal) -> tuple[Goal, Steps | None]:
        """The goal of the known groups, and the steps of the others.

        The common steps keep everyone within the capacity, so they leave the groups a share of it
        that can be met, at least with chance.
        """
        if self._unknown is None:
            return goal, None
        steps = self.common_steps(goal)
        return beside_unknown(goal, self._tallies, self._unknown, steps), steps


def _tightened(goal: Goal, kept: float) -> Goal:
    """The goal with this share of the room that its tolerance and impact ratio leave."""
    ratio = goal.min_impact_ratio
    ratio += (1 - kept) * (1 - ratio) if ratio else 0.0
    return replace(goal, tolerance=kept * goal.tolerance, min_impact_ratio=ratio)
