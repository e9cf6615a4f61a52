"""Rules of one sort for the same rows, whatever the goal: by group or blind, guaranteed or not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.core.rules.best_steps import fit_mixture, fit_rule
from app.core.rules.blind_index import FeatureRows, Index, IndexSearch
from app.core.rules.check import Fit
from app.core.rules.goal import Goal
from app.core.rules.guarantee import Bands, band_risk
from app.core.rules.hull import Region
from app.core.stats.counts import ScoreCounts
from app.core.stats.holdout import halve
from app.core.types import Progress, no_progress


@dataclass(frozen=True)
class Solution:
    """A fit whose steps are on the `index`, or on the score where there is none.

    `tallies` count the fitted rows by whichever that is. `bands` back a guarantee.
    """

    fit: Fit
    tallies: Sequence[ScoreCounts]
    index: Index | None = None
    bands: Bands | None = None


class RuleFamily:
    """With `blind`, all groups share their steps. With `people` too, features may be used."""

    def __init__(
        self,
        regions: Sequence[Region],
        *,
        blind: bool = False,
        people: FeatureRows | None = None,
        seed: int = 0,
    ) -> None:
        self._regions, self._blind, self._people, self._seed = regions, blind, people, seed
        self._tallies = [region.tally for region in regions]
        self._yes_no = len(regions[0].curves) > 1
        self._search = None if people is None else IndexSearch(people)
        self._half_search: IndexSearch | None = None

    def best(self, goal: Goal, progress: Progress = no_progress) -> Solution:
        """The rule of least loss that meets the goal on these rows."""
        if not self._blind:
            return Solution(fit_rule(self._regions, goal, progress), self._tallies)
        on_score = fit_mixture(self._tallies, goal, shared=True)
        if self._people is not None and self._search is not None:
            index = self._search.index(goal)
            tallies = self._people.tallies(self._search.scores(index))
            on_index = fit_mixture(tallies, goal, shared=True, narrow=True)
            if on_index.loss < on_score.loss - 1e-9 * sum(goal.costs):
                return Solution(on_index, tallies, index)
        return Solution(on_score, self._tallies)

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
        fit = fit_mixture(
            tallies, goal, shared=self._blind, yes_no=self._yes_no, bands=bands, narrow=True
        )
        bound = best.fit.lower_bound if index is None else 0.0
        return Solution(replace(fit, lower_bound=min(bound, fit.loss)), tallies, index, bands)
