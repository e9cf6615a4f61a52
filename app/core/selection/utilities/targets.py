"""U(a) = Σ_t weight_t × min(members who count toward t, count_t) − cost × |a|."""

import numpy as np

from app.core.selection.utilities.base import Curvature, Utility, clear_diagonal, positive_scale
from app.core.selection.utilities.majorant import Majorant
from app.core.selection.utilities.poisson_binomial import PoissonBinomial
from app.core.types import Bools, Floats, Ints, Progress, no_progress


class Targets(Utility):
    """`holders` is (T, N), and says who counts toward each target.

    `counts` are whole and `weights` are any numbers, both of shape (T,) and none negative.
    """

    def __init__(
        self,
        holders: Bools,
        counts: Ints,
        weights: Floats,
        *,
        cost: float = 0.0,
        names: list[str] | None = None,
    ) -> None:
        self.holders, self.weights, self.cost = holders, weights, cost
        self.counts = np.minimum(counts, holders.sum(axis=1))
        self.names = names or [str(t + 1) for t in range(len(weights))]
        self.size = holders.shape[1]
        self._used = np.flatnonzero((self.counts > 0) & (weights > 0))
        self._targets = [
            (np.flatnonzero(holders[t]), int(self.counts[t]), float(weights[t])) for t in self._used
        ]
        most = np.zeros(self.size)
        for people, _, weight in self._targets:
            most[people] += weight
        self.scale = positive_scale(most.max() + abs(cost))

    def values(self, sets: Bools) -> Floats:
        values = -self.cost * sets.sum(axis=1, dtype=np.float64)
        for people, count, weight in self._targets:
            values += weight * np.minimum(sets[:, people].sum(axis=1), count)
        return np.asarray(values)

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        """D_i = Σ_t weight_t P(the others fall short of count_t) − cost, over i's targets."""
        expected, slopes = -self.cost * p.sum(), np.full(self.size, -self.cost, dtype=np.float64)
        for people, count, weight in self._targets:
            selected = PoissonBinomial(own := p[people])
            expected += weight * selected.expected_up_to(count)
            slopes[people] += weight * selected.below_without(count, own)
        return float(expected), slopes

    def curvature(self, p: Floats) -> Curvature:
        """H_ij = −Σ_t weight_t P(the others are one short of count_t), over shared targets."""
        return _Curvature(self.holders[self._used], self._targets, p)

    def shapley(self, progress: Progress = no_progress) -> Floats:
        """Those who count toward a target share its worth equally."""
        values = np.full(self.size, -self.cost, dtype=np.float64)
        for people, count, weight in self._targets:
            values[people] += weight * count / len(people)
        return values

    def shapley_interactions(self, candidate: int) -> Floats:
        """Over all s, each number from 0 to n − 2 of the others is equally likely."""
        row = np.zeros(self.size)
        for people, count, weight in self._targets:
            if count < len(people) and candidate in people:
                row[people] -= weight / (len(people) - 1)
        row[candidate] = 0.0
        return row

    def parts(self) -> dict[str, Utility]:
        return {
            name: Targets(self.holders[[t]], self.counts[[t]], self.weights[[t]])
            for t, name in enumerate(self.names)
        }

    def majorant(self, near: Floats | None = None) -> Majorant:
        """The same formula on expected counts, which is exact for a set."""
        used, costs = self._used, np.full(self.size, -self.cost, dtype=np.float64)
        totals, caps = self.holders[used].astype(np.float64), self.counts[used].astype(np.float64)
        return Majorant(0.0, costs, totals, self.weights[used], caps=caps)

    def has_whole_values(self) -> bool:
        return not ((self.weights % 1).any() or self.cost % 1)


class _Curvature(Curvature):
    def __init__(self, holders: Bools, targets: list[tuple[Ints, int, float]], p: Floats) -> None:
        self._p, self._terms, squares = p, [], np.zeros(len(p))
        for holds, (people, count, weight) in zip(holders, targets, strict=True):
            selected = PoissonBinomial(p[people])
            # If all but two are one short, then with those two the count is within one.
            if count < len(people) and (most := selected.between(count - 1, count + 1)) > 0:
                squares[people] += weight * most
                self._terms.append((holds, count, weight, selected))
        self.reach = np.sqrt(squares)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        block = np.zeros((len(rows), len(columns)))
        for holds, count, weight, selected in self._terms:
            i, j = np.flatnonzero(holds[rows]), np.flatnonzero(holds[columns])
            short = selected.equal_without(count - 1, self._p[rows[i]], self._p[columns[j]])
            block[np.ix_(i, j)] -= weight * short
        return clear_diagonal(block, rows, columns)
