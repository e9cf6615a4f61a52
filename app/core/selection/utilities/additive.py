"""U(a) = Σ_{i∈a} value_i − cost × |a|: nobody's worth depends on who else is selected."""

import numpy as np
from scipy import sparse

from app.core.selection.utilities.base import Curvature, MatrixCurvature, Utility, positive_scale
from app.core.selection.utilities.majorant import Majorant, affine
from app.core.types import Bools, Floats, Progress, no_progress


class Additive(Utility):
    """`individual` has shape (N,), and `name` is its column. `net` is each value less the cost."""

    majorant_fit = "exact"

    def __init__(self, individual: Floats, *, cost: float = 0.0, name: str | None = None) -> None:
        self.individual, self.name = individual, name
        self.cost = cost
        self.net = individual - cost
        self.size = len(individual)
        self.scale = positive_scale(np.abs(self.net).max())

    def values(self, sets: Bools) -> Floats:
        return sets @ self.net

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        return float(p @ self.net), self.net.copy()

    def curvature(self, p: Floats) -> Curvature:
        return MatrixCurvature(sparse.csr_array((self.size, self.size)))

    def shapley(self, progress: Progress = no_progress) -> Floats:
        return self.net.copy()

    def majorant(self, near: Floats | None = None) -> Majorant:
        return affine(0.0, self.net)

    def has_whole_values(self) -> bool:
        return not (self.net % 1).any()

    def own_values(self) -> dict[str, Floats]:
        return {self.name: self.individual} if self.name else {}

    def rise_to_gain(self, members: Bools, candidate: int, column: str, gain: float) -> float:
        return gain
