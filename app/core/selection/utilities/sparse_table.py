"""A utility that lists some sets' values, and gives every other set a default.

F(p) = default + Σ_s (value_s − default) P(s), where P(s) = Π_{i∈s} p_i Π_{i∉s} (1 − p_i).
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import comb

from app.core.selection.utilities.base import (
    Curvature,
    ListedSets,
    Utility,
    clear_diagonal,
    positive_scale,
)
from app.core.types import Bools, Floats, Ints, Progress, no_progress

# A set that lacks this many of the likeliest set's members has a probability under 2^−130.
OUT_OF_REACH = 130
# Smaller odds count as zero, so that dividing by two of them cannot overflow.
LEAST_ODDS = 1e-60


class SparseTable(Utility):
    """`sets` is a (K, N) matrix of ones, a distinct set per row; `set_values` is (K,)."""

    def __init__(self, sets: sparse.csr_array, set_values: Floats, *, default: float = 0.0) -> None:
        self.sets = sparse.csr_array(sets.astype(np.float64).sorted_indices())
        self.set_values = set_values
        self.default = default
        self.excess = set_values - default
        self.set_sizes = np.diff(self.sets.indptr).astype(np.intp)
        self.size = sets.shape[1]
        self.scale = positive_scale(np.abs(self.excess).max(initial=0))

    @cached_property
    def _listed(self) -> dict[bytes, float]:
        members = np.split(self.sets.indices.astype(np.intp), self.sets.indptr[1:-1])
        return {m.tobytes(): v for m, v in zip(members, self.set_values, strict=False)}

    def values(self, sets: Bools) -> Floats:
        found = np.full(len(sets), self.default, dtype=np.float64)
        for row in np.flatnonzero(np.isin(sets.sum(axis=1), self.set_sizes)):
            found[row] = self._listed.get(sets[row].nonzero()[0].tobytes(), self.default)
        return found

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        expansion = _Expansion(self, p)
        return self.default + expansion.total, expansion.slopes()

    def curvature(self, p: Floats) -> Curvature:
        return _Expansion(self, p)

    def shapley(self, progress: Progress = no_progress) -> Floats:
        """A set of k gives each member 1 / (N C(N−1, k−1)) of its excess over the default.

        It takes 1 / (N C(N−1, k)) of it from everyone else.
        """
        return _shapley(self.sets, self.excess, self.set_sizes, self.size)

    def shapley_interactions(self, candidate: int) -> Floats:
        """The others' Shapley values in the table of what the candidate adds."""
        holds = self.sets[:, [candidate]].toarray().ravel() > 0
        added = np.where(holds, self.excess, -self.excess)
        values = _shapley(self.sets, added, self.set_sizes - holds, self.size - 1)
        values[candidate] = 0
        return values

    def listed_sets(self) -> ListedSets:
        return ListedSets(self.sets, self.set_values, self.default)


def _shapley(sets: sparse.csr_array, excess: Floats, sizes: Ints, players: int) -> Floats:
    ways = comb(players - 1, np.stack([sizes - 1, sizes]))
    given, taken = np.divide(excess, ways, out=np.zeros_like(ways), where=ways > 0)
    return np.asarray((sets.T @ (given + taken) - taken.sum()) / max(players, 1))


class _Expansion(Curvature):
    """The table as a polynomial around the likeliest set, where no step divides by a small number.

    Let q_i = min(p_i, 1 − p_i) be the chance that i departs from that set, u_i = 1 / (1 − q_i) and
    o_i = q_i u_i. Then F − default = W = Π(1 − q) Σ_s excess_s Π_{i departs in s} o_i. With W_i and
    W_ij its derivatives in o, and up to the sign of each departure,

        D_i = u_i (u_i W_i − W)        H_ij = u_i u_j (W − u_i W_i − u_j W_j + u_i u_j W_ij)

    Odds of zero are left out of the products and counted: a term survives only when the derivative
    removes every one of its zeros.
    """

    def __init__(self, table: SparseTable, p: Floats) -> None:
        likeliest = p > 0.5
        q = np.where(likeliest, 1 - p, p)
        near = np.flatnonzero(table.set_sizes + OUT_OF_REACH > likeliest.sum())
        departures = _departures(table.sets[near], np.flatnonzero(likeliest))
        u = 1 / (1 - q)
        self._zero = (q < LEAST_ODDS).astype(np.intp)
        odds = np.where(self._zero, 1.0, q * u)
        terms = table.excess[near] * (1 - q).prod() * _row_products(departures, odds)
        zeros = departures @ self._zero
        self._terms = [np.where(zeros == count, terms, 0.0) for count in range(3)]
        self._by_candidate = departures.T
        self._signed = np.where(likeliest, -u, u)
        self._removal = u / odds
        self.total = float(self._terms[0].sum())
        plain, with_zero = (self._by_candidate @ terms for terms in self._terms[:2])
        self._first = self._removal * np.where(self._zero, with_zero, plain)
        self._largest = np.abs(table.excess[near]).max(initial=0)

    def slopes(self) -> Floats:
        return np.asarray(self._signed * (self._first - self.total))

    @cached_property
    def reach(self) -> Floats:  # type: ignore[override]
        """The roots of a bound on each row of H. |H_ij| is at most the smaller of two bounds."""
        size = np.abs(self._terms).sum(axis=0)
        departs = self._by_candidate @ size > 0
        shared = abs(self.total) + np.abs(self._first).max()
        bounds: Floats = np.where(departs, self._largest, min(shared, self._largest))
        return 2 * np.sqrt(bounds)

    @cached_property
    def _rows(self) -> sparse.csr_array:
        return sparse.csr_array(self._by_candidate)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        block = self.total - self._first[rows, None] - self._first[columns]
        left, right = self._rows[rows], self._rows[columns].T
        if left.nnz and right.nnz:
            removed = self._zero[rows, None] + self._zero[columns]
            removal = np.outer(self._removal[rows], self._removal[columns])
            for count, terms in enumerate(self._terms):
                if terms.any():
                    block += (removed == count) * removal * ((left * terms) @ right).toarray()
        block *= np.outer(self._signed[rows], self._signed[columns])
        return clear_diagonal(block, rows, columns)


def _departures(sets: sparse.csr_array, members: Ints) -> sparse.csr_array:
    """Each row's symmetric difference with the set of `members`."""
    count = sets.shape[0]
    starts = np.arange(count + 1) * len(members)
    repeated = sparse.csr_array(
        (np.ones(starts[-1]), np.tile(members, count), starts), shape=sets.shape
    )
    return sparse.csr_array(abs(sets - repeated))


def _row_products(matrix: sparse.csr_array, factors: Floats) -> Floats:
    """For each row, the product of `factors` over its entries."""
    products = np.ones(matrix.shape[0])
    filled = np.diff(matrix.indptr) > 0
    products[filled] = np.multiply.reduceat(factors[matrix.indices], matrix.indptr[:-1][filled])
    return products
