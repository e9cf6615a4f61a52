"""One round of leximin: raise the chances that are not yet fixed as far as they go together.

A kind whose bound has a positive price in that linear program is at the level in every optimum, so
its chance is fixed there. The round is solved over fractional panels, which gives an upper bound,
or over mixtures of known panels, which gives a lottery. NaN marks a chance that is not yet fixed.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from app.core.errors import VerificationFailed
from app.core.selection.lottery.kinds import Kinds
from app.core.solver import SolverFailed, solve_linear
from app.core.types import Bools, Floats

_PRICED, _PRECISION = 1e-7, 1e-6
# Chances that were fixed in earlier rounds are feasible only to the solver's tolerance.
_SLACKS = (0.0, 1e-9, 1e-7)


class Round(NamedTuple):
    """The `level` reached, each kind's price, and the weights of the panels, if there are any."""

    level: float
    prices: Floats
    weights: Floats

    def stuck(self, fixed: Floats, gap: float = 0.0) -> Bools:
        """The kinds that this round fixes, of which there is at least one.

        In a lottery that is `gap` short of the level, a kind could rise by gap / its price.
        """
        prices = np.where(np.isnan(fixed), self.prices, -np.inf)
        return np.asarray(prices >= min(max(_PRICED, gap / _PRECISION), prices.max()))


def settled(kinds: Kinds) -> Floats:
    """The chances that are known from the start: 1 for those included, 0 for those left out."""
    return np.where(kinds.lower == kinds.upper, kinds.lower / kinds.sizes, np.nan)


def fractional_round(kinds: Kinds, fixed: Floats) -> Round:
    rows, count = kinds.rows, len(fixed)
    loads = sparse.hstack([rows.matrix, sparse.csr_array(rows.level[:, None])])
    chances = sparse.diags_array(1 / kinds.sizes, shape=(count, count + 1))
    bounds = np.c_[np.r_[kinds.lower, 0], np.r_[kinds.upper, 1]]
    both_sides = sparse.vstack([loads, -loads]), np.r_[rows.high, -rows.low]
    return _raise_level(chances, fixed, *both_sides, bounds)


def fractional_leximin(kinds: Kinds) -> Floats:
    """Each kind's leximin chance if panels could hold parts of people."""
    fixed = settled(kinds)
    while np.isnan(fixed).any():
        found = fractional_round(kinds, fixed)
        fixed[found.stuck(fixed) if found.level < 1 else np.isnan(fixed)] = found.level
    return fixed


def mixture_round(kinds: Kinds, fixed: Floats, panels: Floats) -> Round:
    """`panels` is (J, K)."""
    chances, ones = sparse.csr_array((panels / kinds.sizes).T), np.ones(len(panels))
    total = sparse.csr_array(np.array([ones, -ones])), np.array([1.0, -1.0])
    return _raise_level(chances, fixed, *total, np.c_[0 * ones, np.inf * ones])


def _raise_level(chances: Any, fixed: Floats, rows: Any, most: Floats, bounds: Floats) -> Round:
    """Maximize t for chances @ x ≥ `fixed`, or ≥ t where that is NaN, and rows @ x ≤ most."""
    rising = sparse.csr_array(np.isnan(fixed)[:, None] * 1.0)
    matrix: Any = sparse.block_array([[-chances, rising], [rows, None]], format="csr")
    cost, ends = np.r_[np.zeros(len(bounds)), -1.0], np.vstack([bounds, [-1, 2]])
    for slack in _SLACKS:
        room = np.r_[np.nan_to_num(slack - fixed), most]
        with suppress(SolverFailed):
            if found := solve_linear(cost, at_most=(matrix, room), bounds=ends, tolerance=1e-9):
                prices = found.prices[: len(fixed)].clip(min=0)
                return Round(float(np.clip(found.x[-1], 0, 1)), prices, found.x[:-1])
    raise VerificationFailed("The solver could not work out the chances of this lottery.")
