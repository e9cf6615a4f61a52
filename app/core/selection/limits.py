"""Bounds on totals over those selected, such as the size, a quota, a budget or a floor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from app.core.text import quote
from app.core.types import Bools, Floats, Ints

Matrix: TypeAlias = "sparse.csr_array[np.float64]"

_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Limit:
    """low ≤ weights · p ≤ high. `subject` says in words what is totalled.

    With `members`, the weights are theirs and everyone else has 0. With `each`, which gives every
    weight a position in `labels`, the bounds hold for each label's total separately. The labels
    are the values of `each_columns`. `name` is its path in a request, and `title` is what its
    author calls it. No loosening takes the bounds beyond `widest`.
    """

    name: str
    subject: str
    weights: Floats
    low: float = -np.inf
    high: float = np.inf
    members: Ints | None = None
    each: Ints | None = None
    labels: Sequence[str] = ()
    each_columns: Sequence[str] = ()
    title: str | None = None
    widest: tuple[float, float] = (-np.inf, np.inf)

    @property
    def for_each(self) -> str:
        """The words that follow its subject or its bounds, where it has `each`."""
        return "" if self.each is None else f" for each {self._columns}"

    @property
    def _columns(self) -> str:
        return " × ".join(map(quote, self.each_columns))

    def called(self) -> str:
        return quote(self.title) if self.title else self.subject + self.for_each

    def describe(self) -> str:
        ends = [("at least", self.low), ("at most", self.high)]
        words = " and ".join(f"{side} {end:.15g}" for side, end in ends if np.isfinite(end))
        if self.low == self.high:
            words = f"exactly {self.low:.15g}"
        rule = f"{self.subject} must be {words}{self.for_each}"
        return f"under {quote(self.title)}, {rule}" if self.title else rule

    def subjects(self) -> list[str]:
        """Each of its totals in words."""
        if self.each is None:
            return [self.subject]
        where = f"{self.subject} where {self._columns} is"
        return [f"{where} {quote(label)}" for label in self.labels]

    def admits(self, totals: Floats, tolerance: float) -> Bools:
        return _within(totals, self.low, self.high, self.least, tolerance)

    @property
    def height(self) -> int:
        """How many totals it bounds."""
        return 1 if self.each is None else len(self.labels)

    @cached_property
    def typical(self) -> float:
        """The median size of the weights that are not 0."""
        sizes = np.abs(self.weights)
        return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0

    @cached_property
    def unit(self) -> float:
        """A typical weight, or the limit itself if that is smaller. Solvers count in these."""
        return min(self.typical, self.high) if self.high > 0 else self.typical

    @cached_property
    def least(self) -> float:
        """The smallest weight that counts, so that one huge cost does not loosen a small budget."""
        sizes = np.abs(self.weights)
        return float(sizes[sizes > 0].min()) if sizes.any() else 1.0


def _within(
    totals: Floats, low: Floats | float, high: Floats | float, least: Floats | float, share: float
) -> Bools:
    slack = share * np.maximum(np.abs(totals), least)
    return (totals >= low - slack) & (totals <= high + slack)


class Totals:
    """Limits on `count` candidates as low ≤ matrix @ p ≤ high, with one sparse row per total.

    Row r belongs to `limits[owners[r]]`, and limit k has the rows from `starts[k]` to the next.
    """

    def __init__(self, limits: Sequence[Limit], count: int) -> None:
        self.limits = limits
        heights = np.array([limit.height for limit in limits], dtype=np.intp)
        self.starts = np.r_[0, np.cumsum(heights)]
        self.owners = np.repeat(np.arange(len(limits)), heights)
        ends = np.array([(limit.low, limit.high, limit.least) for limit in limits], np.float64)
        self.low, self.high, self._least = ends.reshape(-1, 3)[self.owners].T
        none = np.empty(0, dtype=np.intp)
        weights, rows, columns = [np.empty(0)], [none], [none]
        for limit, start in zip(limits, self.starts, strict=False):
            used = np.flatnonzero(limit.weights)
            weights.append(limit.weights[used])
            rows.append(start + (0 * used if limit.each is None else limit.each[used]))
            columns.append(used if limit.members is None else limit.members[used])
        places = np.concatenate(rows), np.concatenate(columns)
        self.matrix: Matrix = sparse.csr_array(
            (np.concatenate(weights), places), shape=(len(self.owners), count)
        )

    def of(self, p: Floats | Bools) -> Floats:
        """Each row's total. Pairwise summation keeps a long row exact but for its last digit."""
        totals, filled = np.zeros(len(self.low)), np.diff(self.matrix.indptr) > 0
        terms = self.matrix.data * p[self.matrix.indices]
        totals[filled] = np.add.reduceat(terms, self.matrix.indptr[:-1][filled])
        return totals

    def extremes(self, sets: Matrix) -> Floats:
        """(2, rows): each row's lowest and highest total over `sets`, which is (S, N)."""
        totals = sparse.csc_array(sets @ self.matrix.T)
        return np.array([totals.min(axis=0).toarray(), totals.max(axis=0).toarray()])

    def admits(self, totals: Floats, tolerance: float, rows: Ints | slice = slice(None)) -> Bools:
        """Whether each total is within its bounds. The last axis runs over `rows`."""
        return _within(totals, self.low[rows], self.high[rows], self._least[rows], tolerance)

    def broken(self, p: Floats, tolerance: float, verb: str) -> Iterator[tuple[Limit, str]]:
        """Each limit that p breaks, with its total in words."""
        totals = self.of(p)
        rows = np.flatnonzero(~self.admits(totals, tolerance))
        for k, first, count in zip(
            *np.unique(self.owners[rows], return_index=True, return_counts=True), strict=True
        ):
            limit, named = self.limits[k], rows[first : first + min(count, 3)]
            facts = [f"{totals[row]:.12g}" for row in named]
            if limit.each is not None:
                labels = [quote(limit.labels[row - self.starts[k]]) for row in named]
                facts = [f"{fact} for {label}" for fact, label in zip(facts, labels, strict=True)]
            more = f", and out of bounds for {count - 3:,} more" if count > 3 else ""
            yield limit, f"it {verb} {', '.join(facts)}{more}"

    def allows_sets(self, sets: Bools, tolerance: float) -> Bools:
        """Which rows of `sets` (S, N) are within every limit."""
        allowed = np.ones(len(sets), dtype=np.bool_)
        step = max(_BLOCK_CELLS // max(len(sets), 1), 1)
        for start in range(0, len(self.low), step):
            rows = slice(start, start + step)
            totals = (self.matrix[rows] @ sets[allowed].T).T
            allowed[allowed] = self.admits(totals, tolerance, rows).all(axis=1)
        return allowed

    def allows_swaps(
        self, p: Floats, leaving: Ints, joining: Ints, amounts: Floats, tolerance: float
    ) -> Bools:
        """(L, J): whether every limit holds once `amounts` pass from leaving[l] to joining[j].

        The index −1 stands for nobody. A swap changes only the totals that one of its two people
        counts toward, so the work does not grow with the number of limits.
        """
        totals = self.of(p)
        left, joined = self._columns(leaving), self._columns(joining)
        allowed = self._allows_own(totals, joined, left, amounts.T, tolerance)
        allowed &= self._allows_own(totals, left, joined, -amounts, tolerance).T
        for row in np.flatnonzero(~self.admits(totals, tolerance)):
            if not allowed.any():
                break
            allowed &= (left[[row]].toarray().T != 0) | (joined[[row]].toarray() != 0)
        return allowed

    def _columns(self, people: Ints) -> Matrix:
        return sparse.csr_array(self._by_person[people].T)

    @cached_property
    def _by_person(self) -> Matrix:
        """(N + 1, rows), where the last is nobody."""
        nobody = sparse.csr_array((1, len(self.low)))
        return sparse.csr_array(sparse.vstack([self.matrix.T, nobody], format="csr"))

    def _allows_own(
        self, totals: Floats, own: Matrix, other: Matrix, amounts: Floats, tolerance: float
    ) -> Bools:
        """(others, own): whether the totals that `own` count toward hold when they gain amounts."""
        allowed = np.ones(amounts.shape, dtype=np.bool_)
        for people, rows, weights in entries_in_turn(own):
            change = amounts[people] * (weights[:, None] - other[rows].toarray())
            allowed[people] &= self.admits(totals[rows] + change.T, tolerance, rows).T
        return allowed.T


def entries_in_turn(matrix: Matrix) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Every column's first entry, then every column's second, and so on: columns, rows, values."""
    by_column = matrix.tocsc()
    lengths = np.diff(by_column.indptr)
    for turn in range(lengths.max(initial=0)):
        columns = np.flatnonzero(lengths > turn)
        places = by_column.indptr[columns] + turn
        yield columns, by_column.indices[places].astype(np.intp), by_column.data[places]


def split_by_columns(codes: Ints, matrix: Matrix) -> Ints:
    """Codes 0..C−1 that are equal where both `codes` and the columns of `matrix` are.

    They are ordered by `codes` and then by the columns, so the order of the candidates is
    immaterial.
    """
    height = matrix.shape[0]
    codes = _ranks(codes)
    for columns, rows, values in entries_in_turn(matrix):
        for part in (height - rows, 1 + _ranks(values)):
            if len(columns) < len(codes) or np.ptp(part):
                keys = codes * (part.max() + 1)
                keys[columns] += part
                codes = _ranks(keys)
    return codes


def _ranks(keys: Ints | Floats) -> Ints:
    if keys.dtype == np.intp and 0 <= keys.min() <= keys.max() <= 4 * len(keys):
        places = keys.astype(np.intp, copy=False)
        return np.asarray((np.cumsum(np.bincount(places) > 0) - 1)[places])
    return np.unique(keys, return_inverse=True)[1] if np.ptp(keys) else np.zeros(len(keys), np.intp)
