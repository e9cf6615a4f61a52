"""What it gains to select j in place of i, for blocks of pairs.

    gain_ij = U(π − i + j) − U(π + i − j) = D_j − D_i − (p_i − p_j) H_ij,

averaged over the policy's components. For an independent policy, exchanging the two people's
probabilities changes its expected utility by (p_i − p_j) × gain_ij.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.core.selection.policies import Mixture, top_ranked
from app.core.selection.utilities import Curvature, Utility
from app.core.selection.utilities.base import MatrixCurvature
from app.core.types import Floats, Ints

# Beyond this many components × candidates, curvatures are built again for each block.
HELD_ENTRIES = 100_000


@dataclass(frozen=True)
class Swap:
    """Selecting `added` in place of `removed`, who is likelier by `probability_gap`."""

    removed: int
    added: int
    gain: float
    probability_gap: float

    @property
    def deviation(self) -> float:
        """The pair's term in the swap deviation, where it is positive."""
        return self.probability_gap * self.gain


class SwapGains:
    """The gains of swaps under one policy, whose `contribution` comes from `measure`.

    Outside `listed_pairs`, the term in H is at most reach_i × reach_j in size, times |p_i − p_j|
    for a single component. `curvature` is that component's, and None for a longer mixture.
    """

    def __init__(self, utility: Utility, policy: Mixture, contribution: Floats) -> None:
        self.probabilities = policy.probabilities
        self.contribution = contribution
        self.components = len(policy.chances)
        self._utility, self._policy = utility, policy
        self._cached: list[tuple[float, Floats, Curvature]] = []
        if self.components == 1 or self.components * utility.size <= HELD_ENTRIES:
            self._cached = list(self._curvatures())
        self.rebuilds = not self._cached
        self.curvature = self._cached[0][2] if self.components == 1 else None
        squares = np.zeros(utility.size)
        for chance, _, curvature in self._curvatures():
            squares += chance * curvature.reach**2
        self.reach = np.sqrt(squares)
        self._sparse = sparse.coo_array((utility.size, utility.size), dtype=np.float64)
        if isinstance(self.curvature, MatrixCurvature):
            self._sparse = self.curvature.matrix.tocoo()
            self.reach[:] = 0

    def listed_pairs(self) -> tuple[Ints, Ints, Floats]:
        """Where H is a sparse matrix, its pairs with p_i > p_j: each i, each j, and their gains."""
        p, contribution = self.probabilities, self.contribution
        i, j = (index.astype(np.intp) for index in self._sparse.coords)
        gains = contribution[j] - contribution[i] - (p[i] - p[j]) * self._sparse.data
        likelier = p[i] > p[j]
        return i[likelier], j[likelier], gains[likelier]

    def block(self, removed: Ints, added: Ints) -> Floats:
        """The gains, of shape (removed, added)."""
        gains = self.contribution[added] - self.contribution[removed, None]
        for chance, p, curvature in self._curvatures():
            term = curvature.block(removed, added)
            term *= chance * p[removed, None] - chance * p[added]
            gains -= term
        return gains

    def interactions(self, candidate: int) -> Floats:
        """The candidate's row of H, averaged over the components."""
        row = np.zeros(self._utility.size)
        for chance, _, curvature in self._curvatures():
            row += chance * curvature.row(candidate)
        return row

    def _curvatures(self) -> Iterator[tuple[float, Floats, Curvature]]:
        if self._cached:
            return iter(self._cached)
        components = zip(self._policy.chances, self._policy.components(), strict=True)
        return ((chance, p, self._utility.curvature(p)) for chance, p in components)


def strongest(values: Floats, count: int, *, noise: float) -> Ints:
    """The positions of up to `count` of the highest finite values above `noise`, highest first."""
    high = np.flatnonzero((values > noise) & np.isfinite(values))
    if len(high) > count:
        high = high[top_ranked(values[high], count)[0]]
    return high[np.argsort(-values[high], kind="stable")]
