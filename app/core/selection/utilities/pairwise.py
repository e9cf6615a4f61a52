"""U(a) = Σ_{i∈a} value_i + Σ_{{i,j}⊆a} pair value − cost × |a|."""

import numpy as np
from scipy import sparse

from app.core.selection.utilities.base import Curvature, MatrixCurvature, Utility, positive_scale
from app.core.types import Bools, Floats, Ints, Progress, no_progress


class Pairwise(Utility):
    """`individual` is (N,); `pairs` is (P, 2), distinct pairs of two people; `pair_values` is (P,).

    `net` is each individual value less the cost, and `interactions` is H: sparse and symmetric.
    """

    def __init__(
        self, individual: Floats, pairs: Ints, pair_values: Floats, *, cost: float = 0.0
    ) -> None:
        self.individual = individual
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
