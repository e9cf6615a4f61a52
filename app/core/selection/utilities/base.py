"""What every utility offers, and the two shapes that its second derivatives take.

For N candidates selected independently with probabilities p, the expected utility F(p) is linear
in each p_i. A set is the special case where p is all zeros and ones.

    D_i  = ∂F/∂p_i       = U(π + i) − U(π − i)
    H_ij = ∂²F/∂p_i∂p_j  = what i adds with j, minus what i adds without j;  H_ii = 0
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy import sparse

from app.core.selection.utilities.majorant import Majorant
from app.core.types import Bools, Floats, Ints, Progress, no_progress

SHAPLEY_NODES = 48
# Sizes below this are too near underflow to divide by, or to take a tolerance from.
NEGLIGIBLE = 1e-150
# The most numbers that a curvature caches for later blocks: 200 MB.
HELD_FACTORS = 25_000_000
FACTOR_BLOCK = 4096


class Curvature(ABC):
    """The Hessian H at one p, given in blocks because the whole matrix is N × N."""

    reach: Floats
    """A bound on H, of shape (N,): |H_ij| ≤ reach_i × reach_j for every i ≠ j."""

    @abstractmethod
    def block(self, rows: Ints, columns: Ints) -> Floats:
        """H[rows, columns] as a new array, with 0 wherever the two are the same candidate."""

    def row(self, candidate: int) -> Floats:
        """H[candidate, :]."""
        one = np.array([candidate])
        return np.concatenate([self.block(one, part)[0] for part in in_blocks(len(self.reach))])


class ListedSets(NamedTuple):
    """Row k of `sets`, a (K, N) matrix of ones, is worth `values[k]`, and any other `default`."""

    sets: sparse.csr_array
    values: Floats
    default: float


class Utility(ABC):
    """A value for every set of `size` candidates.

    A subclass sets `size` and `scale`, and writes the three abstract methods. Every search then
    works on it, but gives no bound unless there are few enough sets to try them all. The members
    from `majorant` onward are optional. They tell the optimizers about structure that gives them
    bounds and faster searches, and each default claims nothing.
    """

    size: int
    scale: float
    """About the most that one candidate changes the utility by. Positive; tolerances use it."""
    cost: float = 0.0
    """What is subtracted for each member."""

    @abstractmethod
    def values(self, sets: Bools) -> Floats:
        """U of each row of `sets`: (K, N) to (K,)."""

    @abstractmethod
    def gradient(self, p: Floats) -> tuple[float, Floats]:
        """F(p) and D(p), exact also where p_i is 0 or 1."""

    @abstractmethod
    def curvature(self, p: Floats) -> Curvature:
        """H(p)."""

    def value(self, members: Bools) -> float:
        """U of one set, given as a mask of shape (N,)."""
        return float(self.values(members[None, :])[0])

    def expected(self, p: Floats) -> float:
        """F(p)."""
        return self.gradient(p)[0]

    def shapley(self, progress: Progress = no_progress) -> Floats:
        """Shapley_i = ∫₀¹ D_i(s, …, s) ds, of shape (N,)."""
        shares, weights = diagonal_rule(self.size)
        total = np.zeros(self.size)
        for done, (share, weight) in enumerate(zip(shares, weights, strict=True), start=1):
            total += weight * self.gradient(np.full(self.size, share))[1]
            progress(done / len(shares))
        return total

    def shapley_interactions(self, candidate: int) -> Floats:
        """∫₀¹ H_ij(s, …, s) ds for one i: the Shapley interaction index with everyone else."""
        total = np.zeros(self.size)
        for share, weight in zip(*diagonal_rule(self.size), strict=True):
            total += weight * self.curvature(np.full(self.size, share)).row(candidate)
        return total

    def parts(self) -> dict[str, "Utility"]:
        """One utility per named column, which sum to this one before its cost. Empty if none."""
        return {}

    def majorant(self, near: Floats | None = None) -> Majorant | None:
        """A concave function of p that is at least U on every set, or None if none is known.

        Upper bounds are derived from it. A utility that has many should give the one that is
        tightest at `near`, the best policy found so far.
        """
        return None

    majorant_fit: Literal["exact", "close", "loose", "local"] = "loose"
    """How well the majorant follows F. Only `exact` is a claim; the others steer the search.

    exact: it is F itself.
    close: it approaches F as more are selected, so its maximum is all that a large search needs.
    loose: it can be far above F, so the search tries several starts and a tighter linear program.
    local: it is loose and depends on `near`, so it is also rebuilt at each better policy.
    """

    enumerable: bool = False
    """Whether trying all 2^N sets is always affordable, because their values are stored."""

    def pair_matrix(self) -> sparse.csr_array | None:
        """H as a sparse (N, N) matrix if it is the same at every p, and otherwise None.

        U is then quadratic, and an integer program can state it exactly with a variable per pair.
        """
        return None

    def listed_sets(self) -> ListedSets | None:
        """The sets whose value differs from one default, if they can be listed, or else None."""
        return None

    def has_whole_values(self) -> bool:
        """Whether every set is known to be worth a whole number, so a bound can be rounded down."""
        return False

    def with_finite_gains(self) -> "Utility":
        """A utility that ranks additions to a set as this one does, and is never −∞."""
        return self

    def own_values(self) -> dict[str, Floats]:
        """The columns, each (N,), in which a member's higher value never lowers a set's worth."""
        return {}

    def rise_to_gain(self, members: Bools, candidate: int, column: str, gain: float) -> float:
        """How much higher one member's value must be for the set to be worth `gain` more.

        `column` is one of `own_values`. The answer is ∞ where no value would do.
        """
        return np.inf


def as_affine(utility: Utility) -> Majorant | None:
    """The utility as constant + linear · p, or None if it is not known to have that form."""
    majorant = utility.majorant() if utility.majorant_fit == "exact" else None
    return majorant if majorant and not len(majorant.weights) else None


def diagonal_rule(size: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1] for D(s, …, s), a polynomial in s of degree below `size`."""
    if size <= 2 * SHAPLEY_NODES:
        x, weights = leggauss((size + 1) // 2)
        return (x + 1) / 2, weights / 2
    # With diminishing returns D changes fastest near s = 1/N, so the nodes are spaced in log s.
    x, weights = leggauss(SHAPLEY_NODES)
    span = np.log1p(size)
    grown = np.expm1(span * (x + 1) / 2)
    return grown / size, weights / 2 * span * (grown + 1) / size


def in_blocks(size: int) -> list[Ints]:
    """The indices of all candidates, in blocks small enough to limit temporary arrays."""
    return np.array_split(np.arange(size), -(-size // FACTOR_BLOCK))


def positive_scale(magnitude: float) -> float:
    """`magnitude`, or 1 for a utility that is the same for every set."""
    return max(float(magnitude), NEGLIGIBLE) if magnitude else 1.0


def clear_diagonal(block: Floats, rows: Ints, columns: Ints) -> Floats:
    """Set to 0, in place, the entries of a block that pair a candidate with themselves."""
    block[rows[:, None] == columns] = 0.0
    return block


class MatrixCurvature(Curvature):
    """H given as a sparse symmetric matrix with an empty diagonal."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix
        self.reach = np.sqrt(abs(matrix).max(axis=1).toarray().ravel())

    def block(self, rows: Ints, columns: Ints) -> Floats:
        if not self.reach[rows].any() or not self.reach[columns].any():
            return np.zeros((len(rows), len(columns)))
        return np.asarray(self.matrix[rows][:, columns].toarray(), dtype=np.float64)


class GramCurvature(Curvature):
    """H_ij = −v_i · v_j, as for utilities with diminishing returns.

    `factors` gives the rows v_i of some candidates. They are cached if they fit in memory, and
    otherwise computed again for each block.
    """

    def __init__(self, size: int, factors: Callable[[Ints], Floats]) -> None:
        rank = factors(np.arange(1)).shape[1]
        held = np.empty((size, rank)) if size * rank <= HELD_FACTORS else None
        self.reach = np.empty(size)
        for rows in in_blocks(size):
            vectors = factors(rows)
            self.reach[rows] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
            if held is not None:
                held[rows] = vectors
        self.factors: Callable[[Ints], Floats] = factors if held is None else held.__getitem__

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return clear_diagonal(-self.factors(rows) @ self.factors(columns).T, rows, columns)
