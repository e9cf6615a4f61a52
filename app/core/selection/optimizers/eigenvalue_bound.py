"""A bound on sets from the largest eigenvalue of a utility's `pair_matrix`.

For a set, x_i² = x_i, so U(x) = U(nobody) + (alone + λ/2) · x + xᵀ (H − λ I) x / 2 for any λ. If λ
is H's largest eigenvalue over the directions that keep the size, that is concave among sets of one
size, and lies below each of its tangents. Distances have λ ≤ 0, which makes the bound very tight.
"""

import numpy as np
from scipy import linalg

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.policy_gradient import ascend
from app.core.selection.optimizers.projection import Polytope
from app.core.selection.utilities import Utility
from app.core.types import Floats, Ints

_MOST_CANDIDATES = 2_000
_MOST_SIZES = 12


def bound_by_eigenvalue(
    utility: Utility, constraints: Constraints, sizes: Ints, near: Floats, deadline: Deadline
) -> tuple[float, Floats] | None:
    """A bound on the sets that have one of `sizes`, and reduced gains as in `Relaxation`.

    The search starts at the set `near`. The tangent at each size's maximum bounds every size, and
    the size with the highest bound is taken next. None if the problem is too large or time is up.
    """
    if constraints.count > _MOST_CANDIDATES or deadline.stops():
        return None
    concave, solved = _Concave(utility), set[int]()
    bounds, reduced = np.full(len(sizes), np.inf), np.zeros((len(sizes), constraints.count))
    top = int(np.abs(sizes - near.sum()).argmin())
    while top not in solved and len(solved) < _MOST_SIZES and not deadline.stops():
        if (found := _maximum(concave, constraints, sizes[top], near, deadline)) is None:
            break
        near, prices = found
        solved.add(top)
        latest, gains = _certify(*concave.tangents(near, sizes), constraints, sizes, prices)
        lower = latest < bounds
        bounds[lower], reduced[lower] = latest[lower], gains[lower]
        top = int(bounds.argmax())
    if not solved:
        return None
    # Treating someone otherwise than the top size does costs another size only if it agrees.
    sides = np.sign(reduced[top])
    otherwise = (bounds[:, None] - np.maximum(sides * reduced, 0)).max(axis=0)
    return float(bounds[top]), sides * (bounds[top] - otherwise)


class _Concave:
    """Equal to the utility on every set, and concave wherever the size stays the same."""

    def __init__(self, utility: Utility) -> None:
        pairs, self.scale = utility.pair_matrix(), utility.scale
        assert pairs is not None
        matrix, count = pairs.toarray(), utility.size
        means, norm = matrix.mean(axis=0), np.abs(matrix).sum(axis=0).max()
        # Centering leaves the directions that keep the size, and the last term sinks the other.
        centered = matrix - means - means[:, None] + (means.mean() - norm / count)
        top = linalg.eigvalsh(centered, subset_by_index=(count - 1, count - 1))[0]
        self._shift = top + 1e-13 * norm  # More than its rounding error.
        self._nobody, alone = utility.gradient(np.zeros(count))
        self._linear, self._pairs = alone + self._shift / 2, pairs

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        from_pairs = self._from_pairs(p)
        return self._nobody + float(p @ (self._linear + from_pairs / 2)), self._linear + from_pairs

    def tangents(self, p: Floats, sizes: Ints) -> tuple[Floats, Floats]:
        """Constants (K,) and slopes (K, N), for each size at the multiple of p that has it."""
        shares = p / p.sum() if p.any() else np.full(len(p), 1 / len(p))
        slopes = self._from_pairs(shares)
        constants = self._nobody - sizes**2 * float(shares @ slopes) / 2
        return constants, self._linear + np.outer(sizes, slopes)

    def _from_pairs(self, p: Floats) -> Floats:
        return np.asarray(self._pairs @ p - self._shift * p)


def _maximum(
    concave: _Concave, constraints: Constraints, size: int, near: Floats, deadline: Deadline
) -> tuple[Floats, Floats] | None:
    """The best p of one size, and the prices there on the rows of `constraints`."""
    polytope = Polytope(constraints.with_size(size, size))
    if (start := polytope.project(polytope.lift(near), polytope.metric)) is None:
        return None
    p = ascend(concave, polytope, start[0][: len(near)], deadline, natural=False).p
    weights, slopes = polytope.metric / concave.scale, polytope.pad(concave.gradient(p)[1])
    if (step := polytope.project(polytope.lift(p) + weights * slopes, weights)) is None:
        return None
    size_row = len(constraints.rows.low) - len(constraints.units) + constraints.count_rows
    return p, np.delete(step[1], size_row)


def _certify(
    constants: Floats, slopes: Floats, constraints: Constraints, sizes: Ints, prices: Floats
) -> tuple[Floats, Floats]:
    """Each size's bound and reduced gains. The size's own price is that of its last place."""
    reduced = slopes - constraints.rows.charge(prices)
    ranked = -np.sort(-reduced[:, constraints.free], axis=1)
    places = sizes - np.count_nonzero(constraints.lower)
    around = np.clip(np.c_[places - 1, places], 0, ranked.shape[1] - 1)
    cutoffs = np.take_along_axis(ranked, around, axis=1).mean(axis=1)
    reduced -= cutoffs[:, None]
    gains = np.maximum(reduced, 0) @ constraints.upper + np.minimum(reduced, 0) @ constraints.lower
    return constants + gains + cutoffs * sizes + constraints.rows.support(prices), reduced
