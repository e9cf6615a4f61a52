"""How far a policy is from meritocratic.

local deviation = Σ_i max(EMC_i, 0)
swap deviation  = Σ_{i,j} max(p_i − p_j, 0) × max(U(π − i + j) − U(π + i − j), 0)
"""

import math
from dataclasses import dataclass

import numpy as np

from app.core.selection.merit import Merit
from app.core.selection.policies import Egalitarian, Policy
from app.core.selection.swap_tiles import TilePairs, pair_tiles
from app.core.selection.swaps import Swap, SwapGains, strongest
from app.core.selection.utilities import Utility
from app.core.types import Floats, Ints, Progress, no_progress

# As shares of the utility's scale: a deviation that still counts as stable, and a single gain that
# is only rounding. Without the second, a million ties would add up to an instability.
TOLERANCE = 1e-9
NOISE = 1e-13
WORST_SWAPS = 10
# The most pairs that are computed one by one. The second limit covers all of 10,000 candidates.
EXACT_PAIRS = 1_000_000_000
ALWAYS_EXACT_PAIRS = 100_000_000
SAMPLED_TILE_PAIRS = 400
FEW_FINDS = 5


@dataclass(frozen=True)
class Stability:
    """`swap_error` is the standard error of a sampled swap deviation, and None for an exact one.

    `swap_stable` is None where a sample found no instability, which does not prove there is none.
    `worst_proven` is False where the search for worse swaps was cut short.
    """

    local_deviation: float
    locally_stable: bool
    tolerance: float
    swap_deviation: float
    swap_error: float | None
    swap_stable: bool | None
    worst_swaps: list[Swap]
    worst_proven: bool


def assess_stability(
    utility: Utility,
    policy: Policy,
    merit: Merit,
    *,
    rng: np.random.Generator,
    progress: Progress = no_progress,
    exact_pairs: int | None = None,
    tile: int | None = None,
) -> Stability:
    """The local and swap deviations of a policy.

    The swap deviation is exact, unless bounds leave more than `exact_pairs` pairs of candidates to
    compute. It is then estimated from a sample.
    """
    tolerance, noise = TOLERANCE * utility.scale, NOISE * utility.scale
    local = float(merit.emc[merit.emc > noise].sum())
    if isinstance(policy, Egalitarian):
        return Stability(local, local <= tolerance, tolerance, 0.0, None, True, [], True)

    gains = SwapGains(utility, policy, merit.contribution)
    if exact_pairs is None:
        exact_pairs = max(EXACT_PAIRS // gains.components, ALWAYS_EXACT_PAIRS)
    scan = _Scan(gains, pair_tiles(gains, noise=noise, tile=tile), noise)
    unsettled = np.flatnonzero(~scan.pairs.settled)
    error: float | None = None
    if scan.pairs.count[unsettled].sum() <= exact_pairs:
        deviation = scan.total(unsettled, progress)
    else:
        deviation, error = scan.estimate(unsettled, rng, progress)
    deviation += scan.pairs.settled_total
    proven = scan.find_worst(exact_pairs // 10)

    stable: bool | None = deviation <= tolerance
    if error is not None:
        seen = scan.pairs.settled_total + sum(scan.sums.values())
        stable = False if seen > tolerance else None
    worst = [] if stable else scan.worst
    return Stability(local, local <= tolerance, tolerance, deviation, error, stable, worst, proven)


class _Scan:
    """Computes the terms of pairs of tiles, and keeps their sums and the worst swaps in them."""

    def __init__(self, gains: SwapGains, pairs: TilePairs, noise: float) -> None:
        self.pairs = pairs
        self.sums: dict[int, float] = {}
        self.worst: list[Swap] = []
        self._gains = gains
        self._noise = noise
        self._update_worst(*gains.listed_pairs())

    def total(self, chosen: Ints, progress: Progress) -> float:
        """The sum of all terms in the chosen pairs of tiles."""
        for done, pair in enumerate(chosen.tolist(), start=1):
            self._sum_pair(pair)
            progress(done / len(chosen))
        return math.fsum(self.sums[pair] for pair in chosen.tolist())

    def estimate(
        self, chosen: Ints, rng: np.random.Generator, progress: Progress
    ) -> tuple[float, float | None]:
        """An estimate of `total` and its standard error, by sampling pairs by their bounds.

        The pairs with the largest bounds are summed exactly, so that a few loose bounds cannot use
        up the sample.
        """
        bounds = self.pairs.most * self.pairs.count
        order = chosen[np.argsort(-bounds[chosen], kind="stable")]
        exact_count = max(SAMPLED_TILE_PAIRS // 4, 2 * len(self.pairs.tiles))
        largest, rest = order[:exact_count], order[exact_count:]
        total = self.total(largest, progress)
        if not bounds[rest].any():
            return total, None
        # Half of the chance is spread evenly, for the same reason.
        chances = (bounds[rest] / bounds[rest].sum() + 1 / len(rest)) / 2
        drawn = rng.choice(len(rest), SAMPLED_TILE_PAIRS, p=chances)
        estimates = (
            np.array([self._sum_pair(pair) for pair in rest[drawn].tolist()]) / chances[drawn]
        )
        error = estimates.std(ddof=1) / math.sqrt(SAMPLED_TILE_PAIRS)
        if np.count_nonzero(estimates) < FEW_FINDS:
            # A few nonzero draws understate the variance, so use the most that one could add.
            error = max(error, (bounds[rest] / chances).max() / SAMPLED_TILE_PAIRS)
        return total + float(estimates.mean()), float(error)

    def find_worst(self, budget: int) -> bool:
        """Compute each pair of tiles that could hold a worse swap, highest bound first.

        Returns False if that takes more than `budget` pairs of candidates.
        """
        open_pairs = np.flatnonzero(self.pairs.most > self._cutoff())
        for pair in open_pairs[np.argsort(-self.pairs.most[open_pairs], kind="stable")]:
            if self.pairs.most[pair] <= self._cutoff() + self._noise:
                break
            if pair not in self.sums:
                if budget < 0:
                    return False
                budget -= int(self.pairs.count[pair])
                self._sum_pair(int(pair))
        return True

    def _cutoff(self) -> float:
        """The deviation that a swap must exceed to join the worst."""
        return self.worst[-1].deviation if len(self.worst) == WORST_SWAPS else self._noise

    def _sum_pair(self, pair: int) -> float:
        if pair in self.sums:
            return self.sums[pair]
        removed = self.pairs.tiles[self.pairs.removed[pair]]
        added = self.pairs.tiles[self.pairs.added[pair]]
        p = self._gains.probabilities
        gains = self._gains.block(removed, added)
        gains *= gains > self._noise
        terms = p[removed, None] - p[added]
        np.maximum(terms, 0, out=terms)
        terms *= gains
        if self.pairs.most[pair] > self._cutoff():
            rows, columns = np.nonzero(terms > self._cutoff())
            self._update_worst(removed[rows], added[columns], gains[rows, columns])
        self.sums[pair] = float(terms.sum())
        return self.sums[pair]

    def _update_worst(self, removed: Ints, added: Ints, gains: Floats) -> None:
        """Merge these swaps into the list of the worst."""
        gaps = self._gains.probabilities[removed] - self._gains.probabilities[added]
        swaps = {(swap.removed, swap.added): swap for swap in self.worst}
        for k in strongest(gaps * gains, WORST_SWAPS, noise=self._noise):
            i, j = int(removed[k]), int(added[k])
            swaps[i, j] = Swap(i, j, float(gains[k]), float(gaps[k]))
        ranked = sorted(swaps.values(), key=lambda s: (-s.deviation, s.removed, s.added))
        self.worst = ranked[:WORST_SWAPS]
