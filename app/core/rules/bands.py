"""Each group's best point when precision and false omission rate are confined to bands.

Here a point is (s, t), both shares of the group's weight: selected, and selected and positive.
With base rate r, precision is t / s and the false omission rate is (r − t) / (1 − s). A limit on
either is a line through a corner of the region, so the small linear program has a closed form.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from app.core.rules.goal import Goal
from app.core.rules.hull import Region
from app.core.types import Bools, Floats, Ints


class _Chains:
    """One concave chain per group, from the origin to s = 1. Queries broadcast to (N, G)."""

    def __init__(self, chains: Sequence[Floats]) -> None:
        chains = [chain[np.diff(chain[:, 0], prepend=-1.0) > 0] for chain in chains]
        edges = np.array([len(chain) - 1 for chain in chains])
        self._groups = np.arange(len(chains))
        self._first = np.cumsum(edges) - edges
        self._last = self._first + edges - 1
        self._s, self._t = np.concatenate([chain[:-1] for chain in chains]).T
        self._end, top = np.concatenate([chain[1:] for chain in chains]).T
        self._slope = (top - self._t) / (self._end - self._s)
        # Complex numbers sort by their real part first, so one search serves every group.
        owners = np.repeat(self._groups, edges)
        self._by_end = owners + 1j * self._end
        self._by_ray = owners - 1j * (top / self._end)

    def height(self, s: Floats) -> Floats:
        edge = np.minimum(self._find(self._by_end, s), self._last)
        return np.asarray(self._t[edge] + self._slope[edge] * (s - self._s[edge]))

    def reach(self, ray: Floats) -> Floats:
        """The largest s at which the chain is on or above the line t = ray · s."""
        found = self._find(self._by_ray, -ray)
        edge = np.minimum(found, self._last)
        start, end = self._s[edge], self._end[edge]
        crossing = start + _ratio(self._t[edge] - ray * start, ray - self._slope[edge])
        return np.where(found > self._last, 1.0, np.clip(crossing, start, end))

    def _find(self, keys: NDArray[np.complex128], values: Floats) -> Ints:
        return np.searchsorted(keys, self._groups + 1j * values, side="right")


class Bands:
    """The groups' regions, ready for many bands at once.

    `low` and `high` have shape (N, 1 or G, 2), with precision first and false omission second.
    """

    def __init__(self, regions: Sequence[Region], goal: Goal) -> None:
        self._goal = goal
        self.sizes = np.array([region.size for region in regions])
        upper = [region.upper / region.size for region in regions]
        lower = [region.lower / region.size for region in regions]
        self._base_rate = np.array([chain[-1, 1] for chain in upper])
        self._peak = np.array([chain[np.argmin(goal.regret(*chain.T)), 0] for chain in upper])
        # Mirrored, or seen from the corner (1, r), all four boundaries are concave chains.
        self._upper = _Chains(upper)
        self._lower = _Chains([chain * (1, -1) for chain in lower])
        self._upper_back = _Chains([(chain[-1] - chain[::-1]) * (1, -1) for chain in upper])
        self._lower_back = _Chains([chain[-1] - chain[::-1] for chain in lower])

    def reachable(self, low: Floats, high: Floats) -> Bools:
        """Whether each group has any point in each band. Shape (N, G)."""
        least, most = self._selection_range(low, high)
        return least <= most

    def best(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Bools]:
        """s and t of the point of least loss, and whether there is one. Each of shape (N, G)."""
        least, most = self._selection_range(low, high)
        precision, omission, r = high[..., 0], low[..., 1], self._base_rate
        s = np.clip(self._best_selection(precision, omission), least, most).clip(0, 1)
        t = np.minimum(self._upper.height(s), np.minimum(precision * s, r - omission * (1 - s)))
        return s, t, least <= most

    def rates(self, s: Floats, t: Floats) -> Floats:
        """Precision and false omission rate along a new last axis."""
        return np.stack((_ratio(t, s), _ratio(self._base_rate - t, 1 - s)), axis=-1)

    def _selection_range(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The s at which every ceiling on t is above every floor."""
        margin = self._goal.min_selection_rate
        most = np.minimum(self._upper.reach(low[..., 0]), self._lower.reach(-high[..., 0]))
        rejected = np.minimum(
            self._upper_back.reach(-high[..., 1]), self._lower_back.reach(low[..., 1])
        )
        least, most = np.maximum(1 - rejected, margin), np.minimum(most, 1 - margin)
        # r is the mean of the two rates, weighted by s and 1 − s, so it lies between their limits.
        for sign, limits in ((1, high), (-1, low)):
            slope = sign * (limits[..., 0] - limits[..., 1])
            needed = sign * (self._base_rate - limits[..., 1])
            bound = _ratio(needed, slope)
            least = np.where(slope > 0, np.maximum(least, bound), least)
            most = np.where(slope < 0, np.minimum(most, bound), most)
            most = np.where((slope == 0) & (needed > 0), -1.0, most)
        return least, most

    def _best_selection(self, precision: Floats, omission: Floats) -> Floats:
        """Where the slope of the lowest ceiling on t passes the break-even chance."""
        break_even = self._goal.break_even
        crossing = _ratio(self._base_rate - omission, precision - omission)
        joins_hull = np.minimum(self._upper.reach(precision), crossing)
        leaves_hull = np.maximum(1 - self._upper_back.reach(-omission), crossing)
        return np.where(
            precision > break_even,
            np.where(omission < break_even, np.clip(self._peak, joins_hull, leaves_hull), 1.0),
            np.where(omission > break_even, crossing, 0.0),
        )


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and 0 where the bottom is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)
