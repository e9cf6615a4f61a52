"""Random rounding that keeps every expectation, and keeps sums within whole bounds.

This is the cube method of Deville and Tillé (2004), with bounds in place of equalities.
"""

import numpy as np
from scipy import sparse

from app.core.types import Bools, Floats

_NEAR = 1e-7
_ZERO = 1e-9
_FIRST_WINDOW = 32


def round_within(
    shares: Floats,
    sums: "sparse.csc_array[np.float64]",
    low: Floats,
    high: Floats,
    rng: np.random.Generator,
) -> Bools:
    """Round each of K shares up with that share as its chance, keeping low ≤ sums @ x ≤ high.

    `sums` is (R, K) and holds 0s and 1s. The bounds are whole, and the shares meet them. The shares
    take fair random steps that leave alone every sum which is at a bound. Where no such step is
    left, the last of those sums is given up. That never happens if the sums can be divided into two
    families in each of which any two are nested or disjoint.
    """
    x, totals = shares.copy(), np.asarray(sums @ shares)
    kept = np.ones(len(low), dtype=np.bool_)
    waiting, window, width = np.flatnonzero(_is_open(x)), np.empty(0, dtype=np.intp), _FIRST_WINDOW
    while len(window) or len(waiting):
        room = width - len(window)
        window, waiting = np.append(window, waiting[:room]), waiting[room:]
        columns = sums[:, window]
        rows = np.intersect1d(columns.indices, np.flatnonzero(kept))
        values = np.concatenate((x[window], totals[rows]))
        least = np.concatenate((np.zeros(len(window)), low[rows]))
        most = np.concatenate((np.ones(len(window)), high[rows]))
        steps = np.vstack((np.eye(len(window)), columns.tocsr()[rows].toarray()))
        if _walk(values, least, most, steps[:, rng.permutation(len(window))], rng):
            x[window], totals[rows] = np.split(values, [len(window)])
            window = window[_is_open(x[window])]
        elif len(waiting):
            width *= 2
        else:
            kept[rows[_at_bound(values, least, most)[len(window) :]][-1]] = False
    return x > 0.5


def _is_open(x: Floats) -> Bools:
    return (x > _NEAR) & (x < 1 - _NEAR)


def _at_bound(values: Floats, least: Floats, most: Floats) -> Bools:
    return (values <= least + _NEAR) | (values >= most - _NEAR)


def _walk(
    values: Floats, least: Floats, most: Floats, steps: Floats, rng: np.random.Generator
) -> bool:
    """Move `values` along the columns of `steps` until none is left. Says whether they moved."""
    moved, fixed = False, np.zeros(len(values), dtype=np.bool_)
    while True:
        for row in np.flatnonzero(_at_bound(values, least, most) & ~fixed).tolist():
            fixed[row] = True
            steps = _leaving_alone(steps, row)
        if not steps.shape[1]:
            return moved
        moving = np.flatnonzero((np.abs(steps[:, 0]) > _ZERO) & ~fixed)
        step = steps[moving, 0]
        ends = np.array([least[moving] - values[moving], most[moving] - values[moving]]) / step
        back, forth = ends.min(axis=0).max(), ends.max(axis=0).min()
        # With these chances the expected move is zero.
        values[moving] += step * (forth if rng.random() * (forth - back) < -back else back)
        moved = True


def _leaving_alone(steps: Floats, row: int) -> Floats:
    """A basis of the combinations of `steps` that do not change `row`, by Gaussian elimination."""
    if not steps.shape[1] or np.abs(steps[row]).max() <= _ZERO:
        return steps
    pivot = int(np.abs(steps[row]).argmax())
    rest: Floats = np.delete(steps, pivot, axis=1)
    rest -= np.outer(steps[:, pivot], rest[row] / steps[row, pivot])
    return rest
