"""What every team must meet. Each rule bounds some totals over a team's members."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from app.core.errors import VerificationFailed
from app.core.selection.constraints import SET_TOLERANCE
from app.core.selection.limits import Limit, Totals
from app.core.types import Bools, Floats, Ints


class Rule(NamedTuple):
    """In every team, each total of `limit` is within its bounds, and is 0 or at least `fewest`."""

    limit: Limit
    words: str
    fewest: int = 0


def together(name: str, words: str, people: Ints) -> Rule:
    return Rule(Limit(name, "", np.ones(len(people)), members=people), words, len(people))


def apart(name: str, words: str, people: Ints) -> Rule:
    return Rule(Limit(name, "", np.ones(len(people)), high=1, members=people), words)


def never_alone(name: str, words: str, people: Ints, values: Ints, labels: Sequence[str]) -> Rule:
    """`values` gives each of `people` a position in `labels`."""
    limit = Limit(name, "", np.ones(len(people)), members=people, each=values, labels=labels)
    return Rule(limit, words, 2)


class Rules:
    """`count` people go into `teams` teams, whose sizes differ by at most one.

    Row 0 of `totals` is the size, and the rows of the `listed` rules follow.
    """

    def __init__(self, count: int, teams: int, listed: Sequence[Rule] = ()) -> None:
        self.count, self.teams, self.listed = count, teams, listed
        self.smallest, self.largest = count // teams, -(-count // teams)
        size = Limit("teams", "", np.ones(count), self.smallest, self.largest)
        self._every = [Rule(size, "the sizes must differ by at most one"), *listed]
        self.totals = Totals([rule.limit for rule in self._every], count)
        self.fewest = np.array([rule.fewest for rule in self._every])[self.totals.owners]
        self.units = np.array([rule.limit.unit for rule in self._every])[self.totals.owners]
        self.in_all = self.totals.of(np.ones(count))

    def only(self, names: Collection[str]) -> "Rules":
        return Rules(self.count, self.teams, [r for r in self.listed if r.limit.name in names])

    def rule_of(self, row: int) -> Rule:
        return self._every[int(self.totals.owners[row])]

    @cached_property
    def indivisible(self) -> Bools:
        """The rows whose people are too few for two teams, and so must all be in one."""
        return np.asarray((self.fewest <= self.in_all) & (self.in_all < 2 * self.fewest))

    @cached_property
    def bundle(self) -> Ints:
        """A code from 0 for each person, shared by those who must be in one team."""
        links = self.totals.matrix[np.flatnonzero(self.indivisible)]
        graph = sparse.block_array([[None, links.T], [links, None]], format="csr", dtype=np.float64)
        return connected_components(graph, directed=False)[1][: self.count].astype(np.intp)

    @cached_property
    def weights(self) -> Floats:
        """(bundles, rows): what each bundle adds. Rows that bundles meet by themselves have 0."""
        members = sparse.csr_array((np.ones(self.count), (self.bundle, np.arange(self.count))))
        return np.asarray((members @ self.totals.matrix.T).toarray() * ~self.indivisible)

    def misses(self, totals: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """How far each total is from one that is allowed, in people or typical amounts.

        The last axis runs over `rows`. It is 0 exactly where the total is allowed.
        """
        beyond = np.maximum(self.totals.low[rows] - totals, totals - self.totals.high[rows])
        beyond = np.where(self.totals.admits(totals, SET_TOLERANCE, rows), 0, beyond)
        too_few = np.maximum(np.minimum(totals, self.fewest[rows] - totals), 0)
        return np.asarray(beyond / self.units[rows] + too_few)

    def allows(self, sets: Bools) -> Bools:
        """Which rows of `sets` (S, N) may be a team."""
        return np.asarray(~self.misses((self.totals.matrix @ sets.T).T).any(axis=1))

    def broken(self, split: Ints) -> list[Rule]:
        totals = np.array([self.totals.of(team) for team in members(split, self.teams)])
        rows = self.misses(totals).any(axis=0)
        return [self._every[k] for k in np.unique(self.totals.owners[rows]).tolist()]

    def verify(self, split: Ints) -> None:
        """Withhold an answer that breaks a rule."""
        if broken := self.broken(split):
            raise VerificationFailed(f"The teams found break the rule that {broken[0].words}.")


def members(split: Ints, teams: int) -> Bools:
    """(teams, N): who is in each."""
    return np.asarray(split == np.arange(teams)[:, None])
