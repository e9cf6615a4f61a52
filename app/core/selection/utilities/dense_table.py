"""A utility that lists all 2^N values: bit i of an index says whether candidate i is in the set."""

import numpy as np
from scipy import sparse
from scipy.special import comb

from app.core.selection.utilities.base import Curvature, MatrixCurvature, Utility, positive_scale
from app.core.types import Bools, Floats, Progress, no_progress

MAX_CANDIDATES = 20


class DenseTable(Utility):
    """`table` has shape (2^N,)."""

    enumerable = True

    def __init__(self, table: Floats) -> None:
        self.table = table
        self.size = len(table).bit_length() - 1
        self.scale = positive_scale(np.ptp(table))
        self._bits = 1 << np.arange(self.size)
        # Differences between sets would lose digits to a large constant that they all share.
        self._above_empty = table - table[0]

    def values(self, sets: Bools) -> Floats:
        return np.asarray(self.table[sets @ self._bits])

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        index = self._index_of(p)
        if index is not None:
            slopes = self.table[index | self._bits] - self.table[index & ~self._bits]
            return float(self.table[index]), slopes
        expected, differences = _fold(self._above_empty, p)
        return float(self.table[0] + expected), _averages(differences, p)

    def curvature(self, p: Floats) -> Curvature:
        index = self._index_of(p)
        if index is not None:
            i, j = self._bits[:, None], self._bits
            rest = index & ~(i | j)
            table = self.table
            lower = np.tril(
                (table[rest | i | j] - table[rest | j]) - (table[rest | i] - table[rest]), -1
            )
        else:
            lower = np.zeros((self.size, self.size))
            for k, difference in enumerate(_fold(self._above_empty, p)[1]):
                lower[k, :k] = _averages(_fold(difference, p[:k])[1], p)
        return MatrixCurvature(sparse.csr_array(lower + lower.T))

    def shapley(self, progress: Progress = no_progress) -> Floats:
        """Σ_{a∋i} (w_{|a|−1} + w_{|a|}) U(a) − Σ_a w_{|a|} U(a), for w_k = 1 / (N C(N−1, k))."""
        by_size = 1 / (self.size * comb(self.size - 1, np.arange(self.size)))
        as_outsider, as_member = np.append(by_size, 0), np.append(0, by_size)
        sizes = np.bitwise_count(np.arange(len(self.table), dtype=np.uint32))
        weighted = (as_member + as_outsider)[sizes] * self._above_empty
        holding = np.empty(self.size)
        for i in reversed(range(self.size)):
            without, within = weighted.reshape(2, -1)
            holding[i] = within.sum()
            weighted = without + within
        return np.asarray(holding - (as_outsider[sizes] * self._above_empty).sum())

    def _index_of(self, p: Floats) -> int | None:
        """The table's index of `p`, if it is a set."""
        return int(p @ self._bits) if ((p == 0) | (p == 1)).all() else None


def _fold(table: Floats, p: Floats) -> tuple[float, list[Floats]]:
    """Average out the candidates, last first. Gives the mean, and one table per candidate k.

    That table holds what k adds to each set of the candidates before k, averaged over those after.
    """
    differences = []
    for chance in p[::-1]:
        without, within = table.reshape(2, -1)
        differences.append(within - without)
        table = (1 - chance) * without + chance * within
    return float(table[0]), differences[::-1]


def _averages(tables: list[Floats], p: Floats) -> Floats:
    """The mean under `p` of each table, where table k is over the first k candidates."""
    means = np.empty(len(tables))
    weights = np.ones(1)
    for k, table in enumerate(tables):
        if k:
            weights = np.concatenate([(1 - p[k - 1]) * weights, p[k - 1] * weights])
        means[k] = table @ weights
    return means
