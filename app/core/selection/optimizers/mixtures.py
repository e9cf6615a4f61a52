"""A bound on every lottery over sets that can be listed.

Constraints hold only in expectation, so a lottery may mix sets that break them, and beat the best
set that does not. For any prices y on the rows A, no lottery exceeds

    max over sets a of (U(a) − y · A a) + support(y).

Kelley's cutting planes find the best prices. The bound is computed from the prices, not the solver.
"""

import numpy as np
from scipy import sparse

from app.core.selection.constraints import Constraints, Rows
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.enumeration import all_sets
from app.core.selection.optimizers.headcounts import highest
from app.core.selection.optimizers.highs import Program
from app.core.selection.utilities import Utility
from app.core.types import Floats

_MAX_ROUNDS = 60
_CUTS_PER_ROUND = 30
_HIGHEST_PRICE = 1e6


def mixture_bound(utility: Utility, constraints: Constraints, deadline: Deadline) -> float:
    """The bound, for a utility that has `listed_sets` or where all sets can be enumerated."""
    rows, listed = constraints.rows, utility.listed_sets()
    values, sets = _listed(utility, constraints)
    prices, bound, floor = np.zeros(len(rows.low)), np.inf, -np.inf
    base = float(values.max(initial=-np.inf)) if len(values) else 0.0
    cuts = np.empty((0, 1 + len(prices)))
    for _ in range(_MAX_ROUNDS):
        best = highest(values - sets @ rows.charge(prices), _CUTS_PER_ROUND)
        fresh = np.column_stack([values[best], (sets[best] @ rows.matrix.T).toarray()])
        if listed is not None:
            # Valuing any set at the default covers the unlisted ones, and can only raise the bound.
            cheapest = np.where(rows.charge(prices) < 0, constraints.upper, constraints.lower)
            fresh = np.vstack([fresh, np.r_[listed.default, rows.matrix @ cheapest]])
        most = (fresh[:, 0] - fresh[:, 1:] @ prices).max(initial=-np.inf)
        bound = min(bound, float(most) + rows.support(prices))
        if not np.isfinite(bound) or bound - floor <= 1e-10 * utility.scale or deadline.stops():
            break
        cuts = np.vstack([cuts, fresh])
        found = _best_prices(rows, (cuts[:, 0] - base) / utility.scale, cuts[:, 1:], deadline)
        if found is None:
            break
        prices, floor = found[0] * utility.scale, base + found[1] * utility.scale
    return bound


def _listed(utility: Utility, constraints: Constraints) -> tuple[Floats, sparse.csr_array]:
    """Each listed set's value (K,), and its members (K, N)."""
    if (listed := utility.listed_sets()) is not None:
        has_all = listed.sets @ constraints.lower == constraints.lower.sum()
        kept = np.flatnonzero(has_all & (listed.sets @ (1 - constraints.upper) == 0))
        return listed.values[kept], listed.sets[kept]
    blocks = [(utility.values(sets), sparse.csr_array(sets)) for sets in all_sets(constraints)]
    values = np.concatenate([block[0] for block in blocks])
    kept = np.flatnonzero(np.isfinite(values))
    return values[kept], sparse.vstack([block[1] for block in blocks], format="csr")[kept]


def _best_prices(
    rows: Rows, values: Floats, loads: Floats, deadline: Deadline
) -> tuple[Floats, float] | None:
    """The prices that give the lowest bound when only these sets count, and that bound."""
    program = Program()
    program.add_variables("up", 0, _HIGHEST_PRICE, gain=-rows.high)
    program.add_variables("down", 0, _HIGHEST_PRICE, gain=rows.low)
    program.add_variables("most", -np.inf, np.inf, gain=-1.0)
    program.add_variables("level", 0, np.inf, gain=-1.0)
    program.add_rows(values, np.inf, most=np.ones((len(values), 1)), up=loads, down=-loads)
    program.add_rows(0, np.inf, level=np.ones((1, 1)), up=rows.level[None], down=-rows.level[None])
    answer = program.solve(seconds=deadline.remaining)
    if answer.values is None:
        return None
    return answer.values["up"] - answer.values["down"], -answer.bound
