"""U(a) = Σ_{i∈a} value_i + Σ_{{i,j}⊆a} pair value − cost × |a|."""

import numpy as np
from scipy import sparse

from app.core.selection.utilities.base import Curvature, MatrixCurvature, Utility, positive_scale
from app.core.selection.utilities.majorant import Majorant, affine
from app.core.types import Bools, Floats, Ints, Progress, no_progress


class Pairwise(Utility):
    """`individual` is (N,); `pairs` is (P, 2), distinct pairs of two people; `pair_values` is (P,).

    `net` is each individual value less the cost, and `interactions` is H: sparse and symmetric.
    """

    majorant_fit = "local"

    def __init__(
        self,
        individual: Floats,
        pairs: Ints,
        pair_values: Floats,
        *,
        cost: float = 0.0,
        name: str | None = None,
    ) -> None:
        self.individual, self.name = individual, name
        self.pairs = pairs
        self.pair_values = pair_values
        self.cost = cost
        self.net = individual - cost
        self.size = len(individual)
        self.scale = positive_scale(np.abs(self.net).max() + np.abs(pair_values).max(initial=0))
        one_way = sparse.csr_array(
            (pair_values, (pairs[:, 0], pairs[:, 1])), shape=(self.size, self.size)
        )
        self.interactions = sparse.csr_array(one_way + one_way.T)
        self._curvature = MatrixCurvature(self.interactions)

    def values(self, sets: Bools) -> Floats:
        chosen = sets.T.astype(np.float64)
        within = (chosen * np.asarray(self.interactions @ chosen)).sum(axis=0)
        return np.asarray(self.net @ chosen + within / 2)

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        from_pairs = np.asarray(self.interactions @ p)
        return float(p @ (self.net + from_pairs / 2)), self.net + from_pairs

    def curvature(self, p: Floats) -> Curvature:
        return self._curvature

    def shapley(self, progress: Progress = no_progress) -> Floats:
        """Each person keeps their own value, and half of each of their pairs."""
        return self.gradient(np.full(self.size, 0.5))[1]

    def majorant(self, near: Floats | None = None) -> Majorant:
        """Replace each product by the one of McCormick's bounds that is tightest at `near`.

        They are max(0, a + b − 1) ≤ a b ≤ s a + (1 − s) b, for any s in [0, 1].
        """
        near = np.zeros(self.size) if near is None else near
        first, second = self.pairs.T
        share = (1 + np.sign(near[second] - near[first])) / 2
        penalty = np.minimum(self.pair_values, 0) * (near[first] + near[second] > 1)
        bonus = np.maximum(self.pair_values, 0)
        linear = self.net.copy()
        np.add.at(linear, first, bonus * share + penalty)
        np.add.at(linear, second, bonus * (1 - share) + penalty)
        return affine(-float(penalty.sum()), linear)

    def pair_matrix(self) -> sparse.csr_array:
        return self.interactions

    def has_whole_values(self) -> bool:
        return not ((self.pair_values % 1).any() or (self.net % 1).any())

    def own_values(self) -> dict[str, Floats]:
        return {self.name: self.individual} if self.name else {}

    def rise_to_gain(self, members: Bools, candidate: int, column: str, gain: float) -> float:
        return gain
