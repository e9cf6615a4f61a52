"""U(a) = Σ_k weight_k × U_k(a). Every measure of merit is linear in U, so each is such a sum."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from app.core.selection.utilities.additive import Additive
from app.core.selection.utilities.base import (
    Curvature,
    MatrixCurvature,
    Utility,
    as_affine,
    positive_scale,
)
from app.core.selection.utilities.majorant import Majorant, affine, weighted_sum
from app.core.types import Bools, Floats, Ints, Progress, no_progress, stage


class WeightedSum(Utility):
    """`utilities` value the same candidates. `terms` holds those whose weight is not 0.

    A weight may be negative, but there is then a bound only if that utility is its own majorant.
    """

    def __init__(
        self, utilities: Sequence[Utility], weights: Floats, *, names: list[str] | None = None
    ) -> None:
        self.utilities, self.weights = utilities, weights
        self.names = names or [str(k + 1) for k in range(len(weights))]
        self.size = utilities[0].size
        self.terms = [(float(w), u) for w, u in zip(weights, utilities, strict=True) if w]
        self.terms = self.terms or [(1.0, Additive(np.zeros(self.size)))]
        self.cost = sum(w * u.cost for w, u in self.terms)
        self.scale = positive_scale(sum(abs(w) * u.scale for w, u in self.terms))
        self.enumerable = any(u.enumerable for _, u in self.terms)
        fits = [u.majorant_fit for _, u in self.terms]
        self.majorant_fit = max(fits, key=("exact", "close", "loose", "local").index)

    def values(self, sets: Bools) -> Floats:
        return np.asarray(sum(w * u.values(sets) for w, u in self.terms))

    def expected(self, p: Floats) -> float:
        return sum(w * u.expected(p) for w, u in self.terms)

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        found = [(w, *u.gradient(p)) for w, u in self.terms]
        return sum(w * f for w, f, _ in found), np.asarray(sum(w * d for w, _, d in found))

    def curvature(self, p: Floats) -> Curvature:
        found = [(w, u.curvature(p)) for w, u in self.terms]
        matrices = [w * h.matrix for w, h in found if isinstance(h, MatrixCurvature)]
        if len(matrices) == len(found):
            return MatrixCurvature(sparse.csr_array(sum(matrices[1:], matrices[0])))
        return _Curvature(found)

    def shapley(self, progress: Progress = no_progress) -> Floats:
        values, count = np.zeros(self.size), len(self.terms)
        for k, (w, u) in enumerate(self.terms):
            values += w * u.shapley(stage(progress, k / count, (k + 1) / count))
        return values

    def shapley_interactions(self, candidate: int) -> Floats:
        return np.asarray(sum(w * u.shapley_interactions(candidate) for w, u in self.terms))

    def parts(self) -> dict[str, Utility]:
        """Each weighted utility, with its cost given back."""
        return {
            name: WeightedSum([u, Additive(np.zeros(self.size), cost=-u.cost)], np.array([w, w]))
            for name, w, u in zip(self.names, self.weights, self.utilities, strict=True)
        }

    def majorant(self, near: Floats | None = None) -> Majorant | None:
        found = []
        for w, u in self.terms:
            majorant = u.majorant(near) or _highest_value(u)
            if majorant is None or (w < 0 and not as_affine(u)):
                return None
            found.append((w, majorant))
        return weighted_sum(found)

    def pair_matrix(self) -> sparse.csr_array | None:
        found = [(w, u.pair_matrix()) for w, u in self.terms if not as_affine(u)]
        matrices = [w * matrix for w, matrix in found if matrix is not None]
        if not found or len(matrices) < len(found):
            return None
        return sparse.csr_array(sum(matrices[1:], matrices[0]))

    def has_whole_values(self) -> bool:
        return all(w % 1 == 0 and u.has_whole_values() for w, u in self.terms)

    def with_finite_gains(self) -> Utility:
        return WeightedSum([u.with_finite_gains() for u in self.utilities], self.weights)

    def own_values(self) -> dict[str, Floats]:
        """Those of every term, but for columns that count against a candidate in some term."""
        against = {name for w, u in self.terms if w < 0 for name in u.own_values()}
        found = {name: own for _, u in self.terms for name, own in u.own_values().items()}
        return {name: own for name, own in found.items() if name not in against}

    def rise_to_gain(self, members: Bools, candidate: int, column: str, gain: float) -> float:
        """No term loses by the rise, so what is enough in one of them is enough in all."""
        terms = [(w, u) for w, u in self.terms if column in u.own_values()]
        return min(u.rise_to_gain(members, candidate, column, gain / w) for w, u in terms)


def _highest_value(utility: Utility) -> Majorant | None:
    """A constant majorant, for a utility that lists its sets."""
    if (listed := utility.listed_sets()) is None:
        return None
    return affine(float(listed.values.max(initial=listed.default)), np.zeros(utility.size))


class _Curvature(Curvature):
    def __init__(self, terms: list[tuple[float, Curvature]]) -> None:
        self._terms = terms
        # By the Cauchy–Schwarz inequality, the squares of the bounds add.
        self.reach = np.sqrt(sum(abs(w) * h.reach**2 for w, h in terms))

    def block(self, rows: Ints, columns: Ints) -> Floats:
        return np.asarray(sum(w * h.block(rows, columns) for w, h in self._terms))

    def row(self, candidate: int) -> Floats:
        return np.asarray(sum(w * h.row(candidate) for w, h in self._terms))
