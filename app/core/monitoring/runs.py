"""Telling rows that were sorted from rows in their order of arrival, by their runs."""

import numpy as np

from app.core.types import Ints

TOO_FEW = 20
"""Sorted rows change their value at least this many times less often than shuffled ones."""


def looks_sorted(values: Ints, *strata: Ints) -> bool:
    """Whether codes from 0 stand in far too few runs, among the rows that agree in all `strata`.

    Shuffled, n rows with counts n₁, n₂, … change their value n − Σ nₖ²/n times on average (Wald and
    Wolfowitz). Yes/no values fall to a twentieth of that with a chance below 1e-9. A test of
    significance alone would take a drift for sorting. Rows that drift once get that low only if
    their chance leaps between nearly 0 and nearly 1, and then about half their runs are lone rows.
    """
    if len(values) <= TOO_FEW:
        return False
    order = np.lexsort(strata)
    values, keys = values[order], np.array(strata)[:, order]
    same = (keys[:, 1:] == keys[:, :-1]).all(axis=0)
    stratum, kinds = np.append(0, np.cumsum(~same)), int(values.max()) + 1
    sizes = np.bincount(stratum)
    cells, counts = np.unique(stratum * kinds + values, return_counts=True)
    expected = sizes - np.bincount(cells // kinds, counts**2) / sizes
    telling = expected >= TOO_FEW
    changed = same & (values[1:] != values[:-1]) & telling[stratum[1:]]
    changes, lone = changed.sum(), (changed[1:] & changed[:-1]).sum()
    return bool(TOO_FEW * changes <= expected[telling].sum() and 4 * lone < changes)
