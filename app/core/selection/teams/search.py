"""Better splits, by giving two teams at a time the best of their resplits.

The pairs are tried in the order of what their best single exchange promises. Replacing i by j in
a team T gains D_j − D_i, where D is the utility's gradient at T − i.
"""

from collections.abc import Sequence

import numpy as np

from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.teams import worth
from app.core.selection.teams.resplits import resplits
from app.core.selection.teams.rules import Rules, members
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats, Ints, Progress

# A step is one pair of teams. Effort is counted in steps and not in seconds, so answers repeat.
_FEWEST_STEPS, _STEPS_PER_TEAM, _MOST_STEPS_TIMES_PEOPLE = 2_000, 100, 10_000_000
_PASSES = 3
"""How often two large teams' exchanges are sampled, on average, before the pair is left alone."""
_LARGE = 8
"""In a larger team, the gradient at T stands in for that at each T − i."""


class Search:
    """It keeps the rules, which `split` meets. The other objective breaks ties in `objective`."""

    def __init__(
        self,
        utility: Utility,
        rules: Rules,
        objective: worth.Objective,
        split: Ints,
        rng: np.random.Generator,
    ) -> None:
        self._utility, self._guide = utility, utility.with_finite_gains()
        self._rules, self._objective, self._rng = rules, objective, rng
        bundles, teams = len(rules.weights), rules.teams
        self._placed = np.empty(bundles, dtype=np.intp)
        self._placed[rules.bundle] = split
        self._worths = worth.finite(utility, worth.values(utility, members(split, teams)))
        # [u, v] is what u's team gains by taking the bundle v in the place of u.
        self._gains = np.empty((bundles, bundles))
        self._promise, self._tried = np.empty((2, teams, teams))
        self._refresh(range(teams))

    def run(self, bound: float, deadline: Deadline, progress: Progress) -> Ints:
        """The best split found. Where no pair gains and `bound` is unmet, it shakes some teams."""
        rules = self._rules
        most = max(_FEWEST_STEPS, _STEPS_PER_TEAM * rules.teams)
        most, steps = min(most, _MOST_STEPS_TIMES_PEOPLE // rules.count), 0
        best, best_worths = self._placed.copy(), self._worths.copy()
        while steps < most and not deadline.stops():
            if pair := self._next_pair():
                self._resplit(pair)
                if self._best_of(np.array([self._worths, best_worths])) == 0:
                    best, best_worths = self._placed.copy(), self._worths.copy()
            else:
                value = float(worth.COMBINE[self._objective].reduce(best_worths))
                if value >= bound - worth.rounding(self._utility, value):
                    break
                changed = np.unique(np.c_[best, self._placed][best != self._placed]).tolist()
                self._placed, self._worths = best.copy(), best_worths.copy()
                self._refresh(changed)
                self._shake()
            steps += 1
            progress(steps / most)
        return best[rules.bundle]

    def _best_of(self, worths: Floats) -> int:
        """The first of the best rows of `worths`, which has a column for each team."""
        total, weakest = worths.sum(axis=1), worths.min(axis=1)
        level = np.ones(len(worths), dtype=np.bool_)
        for key in (total, weakest) if self._objective == "total" else (weakest, total):
            top = float(key[level].max())
            level &= key >= top - worth.rounding(self._utility, top) / 10
        return int(level.argmax())

    def _next_pair(self) -> tuple[int, int] | None:
        """Of the pairs that were not tried since one of the two changed, the most promising."""
        most = self._promise.max(axis=1)
        if self._objective == "weakest":
            most = np.where(most > -np.inf, -self._worths, most)
        team = int(most.argmax())
        return (team, int(self._promise[team].argmax())) if most[team] > -np.inf else None

    def _shake(self) -> None:
        """Resplit the weakest team and two others at random."""
        weakest = int(self._worths.argmin())
        others = [team for team in self._rng.permutation(self._rules.teams) if team != weakest]
        for pair in zip([weakest, *others], others[:2], strict=False):
            self._resplit(pair, at_random=True)

    def _resplit(self, pair: tuple[int, int], *, at_random: bool = False) -> None:
        first, second = (np.flatnonzero(self._placed == team) for team in pair)
        exchanges, keen = self._exchanges(first, second), np.zeros(len(self._placed))
        keen[first], keen[second] = exchanges.max(axis=1), exchanges.max(axis=0)
        found = resplits(self._rules, self._placed, pair, keen, self._rng)
        ways = found.to_first[found.misses == 0]
        if at_random:
            ways = self._rng.permutation(ways)[:1]
        worths = np.vstack([self._worths[[*pair]], self._worths_of(pair, found.pool, ways)])
        if way := len(ways) if at_random else self._best_of(worths):
            self._placed[found.pool] = np.where(ways[way - 1], *pair)
            self._worths[[*pair]] = worths[way]
            self._refresh(pair)
        both_ways = pair, pair[::-1]
        if not at_random:
            self._tried[both_ways] += _PASSES if found.share == 1 else found.share
        if self._tried[pair] >= _PASSES:
            self._promise[both_ways] = -np.inf

    def _worths_of(self, pair: tuple[int, int], pool: Ints, ways: Bools) -> Floats:
        """(ways, 2): what the two teams would be worth."""
        bundle = self._rules.bundle
        sets = np.repeat(self._placed[bundle] == np.array(pair)[:, None, None], len(ways), axis=1)
        moving, place = np.nonzero(bundle[:, None] == pool)
        sets[0][:, moving], sets[1][:, moving] = ways[:, place], ~ways[:, place]
        worths = worth.values(self._utility, sets.reshape(-1, len(bundle)))
        return worth.finite(self._utility, worths).reshape(2, -1).T

    def _exchanges(self, some: Ints, others: Ints) -> Floats:
        """What the objective of their two teams gains if some[i] and others[j] change places."""
        own, other = self._gains[some][:, others], self._gains[others[:, None], some].T
        here, there = self._worths[self._placed[some], None], self._worths[self._placed[others]]
        weakest = np.minimum(here + own, there + other) - np.minimum(here, there)
        return np.asarray(weakest if self._objective == "weakest" else own + other + 1e-6 * weakest)

    def _refresh(self, teams: Sequence[int]) -> None:
        """Work out the gains and promises of teams that have changed."""
        bundle, everyone = self._rules.bundle, np.arange(len(self._placed))
        held = {team: np.flatnonzero(self._placed == team) for team in teams}
        for team, own in held.items():
            inside, large = self._placed[bundle] == team, len(own) > _LARGE
            for leaving in own[None] if large else own[:, None]:
                rest = inside if large else inside & (bundle != leaving)
                slopes = np.bincount(bundle, self._guide.gradient(rest.astype(np.float64))[1])
                self._gains[leaving] = slopes - slopes[leaving, None]
        for team, own in held.items():
            promise = np.full(self._rules.teams, -np.inf)
            np.maximum.at(promise, self._placed, self._exchanges(own, everyone).max(axis=0))
            promise[team] = -np.inf
            self._promise[team] = self._promise[:, team] = promise
            self._tried[team] = self._tried[:, team] = 0
