"""Bounds that account for most terms of the swap deviation without computing them one by one.

Candidates are cut into tiles of similar probability and contribution. For a pair of tiles, the
bound on H often shows that no swap gains, or that every swap does. The first adds nothing, and the
second is a sum of products that follows from each tile's moments. Both are called settled.
The terms of all other pairs must be computed.

Where too many are left, pairs of tiles are sampled. Half of each pair's chance is in proportion to
its bound, and half is the same for all. If only a few draws find a gaining swap, the reported error
is at least the most that one such draw could add.
"""

import math
from dataclasses import dataclass

import numpy as np

from app.core.selection.swaps import SwapGains
from app.core.selection.utilities.base import GramCurvature
from app.core.types import Bools, Floats, Ints

LEAST_TILE = 256
# Where every block builds its curvatures again, fewer and larger blocks are quicker.
REBUILDING_TILE = 1024


@dataclass(frozen=True)
class TilePairs:
    """The pairs of tiles in which a swap may gain. All arrays have one entry per pair.

    `removed` and `added` index `tiles`. `most` bounds each term (p_i − p_j) × gain_ij of a pair,
    but for those that a sparse H lists, and `count` is its number of terms. `settled_total` sums
    every term that is not in an unsettled pair.
    """

    tiles: list[Ints]
    removed: Ints
    added: Ints
    most: Floats
    count: Ints
    settled: Bools
    settled_total: float


def pair_tiles(gains: SwapGains, *, noise: float, tile: int | None = None) -> TilePairs:
    """Bound every pair of tiles. Gains up to `noise` count as none."""
    p, contribution = gains.probabilities, gains.contribution
    least = REBUILDING_TILE if gains.rebuilds else LEAST_TILE
    # About 2√N tiles keep the tables of tile pairs linear in N.
    tiles = _make_tiles(p, contribution, tile or max(least, math.isqrt(len(p)) // 2))
    (p_low, p_high), (d_low, d_high) = _ranges(p, tiles), _ranges(contribution, tiles)
    reach = _ranges(gains.reach, tiles)[1]
    sizes = np.array([len(members) for members in tiles])

    i, j = np.nonzero(p_high[:, None] > p_low)
    gap = p_high[i] - p_low[j]
    slack = reach[i] * reach[j] * (1.0 if gains.curvature is None else gap)
    best = d_high[j] - d_low[i] + slack
    count = sizes[i] * sizes[j]
    # Saturated lotteries differ by 1e-30 in most pairs. All that is dropped here sums to `noise`.
    kept = (best > noise) & (gap * best * count * len(i) > noise)
    i, j, count = i[kept], j[kept], count[kept]
    most, slack = (gap * best)[kept], slack[kept]

    settled = (p_low[i] >= p_high[j]) & (d_low[j] - d_high[i] - slack > noise)
    if not isinstance(gains.curvature, GramCurvature):
        settled &= slack == 0
    total = _sum_of_all_terms(gains, tiles, i[settled], j[settled]) if settled.any() else 0.0
    total += _listed_correction(gains, tiles, i[~settled], j[~settled], noise)
    return TilePairs(tiles, i, j, most, count, settled, max(total, 0.0))


def _listed_correction(
    gains: SwapGains, tiles: list[Ints], open_i: Ints, open_j: Ints, noise: float
) -> float:
    """What a sparse H changes in the pairs of tiles that were skipped or settled without it."""
    p, contribution = gains.probabilities, gains.contribution
    i, j, actual = gains.listed_pairs()
    tile_of = np.empty(len(p), dtype=np.intp)
    for number, members in enumerate(tiles):
        tile_of[members] = number
    closed = np.ones((len(tiles), len(tiles)), dtype=np.bool_)
    closed[open_i, open_j] = False
    assumed = contribution[j] - contribution[i]
    change = actual * (actual > noise) - assumed * (assumed > noise)
    return float(((p[i] - p[j]) * change)[closed[tile_of[i], tile_of[j]]].sum())


def _make_tiles(p: Floats, contribution: Floats, tile: int) -> list[Ints]:
    """Strips of similar probability, each cut into tiles in order of contribution."""
    if len(p) <= tile:
        return [np.arange(len(p))]
    # This width balances the unsettled pairs within strips against those between them.
    width = math.isqrt(2 * len(p) * tile)
    _, level_of, counts = np.unique(p, return_inverse=True, return_counts=True)
    frequent = 2 * counts >= width
    starts_strip = np.diff((np.cumsum(counts) - counts) // width, prepend=0) > 0
    # A probability that half a strip shares gets a strip to itself: no pair within it counts.
    starts_strip[1:] |= frequent[1:] | frequent[:-1]
    strip_of = np.cumsum(starts_strip)[level_of]
    order = np.lexsort((contribution, strip_of))
    strips = np.split(order, np.flatnonzero(np.diff(strip_of[order])) + 1)
    return [part for strip in strips for part in np.array_split(strip, -(-len(strip) // tile))]


def _ranges(values: Floats, tiles: list[Ints]) -> tuple[Floats, Floats]:
    parts = [values[members] for members in tiles]
    return np.array([part.min() for part in parts]), np.array([part.max() for part in parts])


def _sum_of_all_terms(gains: SwapGains, tiles: list[Ints], i: Ints, j: Ints) -> float:
    """Σ (p_i − p_j)(D_j − D_i) − (p_i − p_j)² H_ij over the pairs of tiles i and j."""
    p, contribution = gains.probabilities, gains.contribution
    sizes = np.array([len(members) for members in tiles])
    p_mean = np.array([p[members].mean() for members in tiles])
    d_mean = np.array([contribution[members].mean() for members in tiles])
    centered = [p[members] - mean for members, mean in zip(tiles, p_mean, strict=True)]
    covariance = np.array(
        [c @ (contribution[m] - mean) for c, m, mean in zip(centered, tiles, d_mean, strict=True)]
    ) / np.asarray(sizes, dtype=np.float64)
    gap = p_mean[i] - p_mean[j]
    mean_term = gap * (d_mean[j] - d_mean[i]) - covariance[i] - covariance[j]
    total = (sizes[i] * sizes[j]) @ mean_term
    if not isinstance(gains.curvature, GramCurvature):
        return float(total)
    # With c the distance of p from its tile's mean, expand (gap + c_i − c_j)² v_i · v_j.
    factors = gains.curvature.factors
    m0, m1, m2 = np.stack(
        [
            np.vander(c, 3, increasing=True).T @ factors(members)
            for c, members in zip(centered, tiles, strict=True)
        ],
        axis=1,
    )
    linear, square = m1 @ m0.T, m2 @ m0.T - m1 @ m1.T
    total += gap**2 @ (m0 @ m0.T)[i, j] + 2 * gap @ (linear[i, j] - linear[j, i])
    return float(total + (square[i, j] + square[j, i]).sum())
