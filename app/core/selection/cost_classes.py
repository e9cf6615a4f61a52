"""Classes of candidates within which the cheapest are always the easiest to fit.

A cap on a sum favors low weights, and a floor favors high ones. Where such limits agree on what a
candidate costs, as a budget and its caps per theme do, they need not tell apart the members of a
class. Every other sum splits the classes by its weights.
"""

from typing import NamedTuple

import numpy as np

from app.core.selection.limits import Totals, split_by_columns
from app.core.types import Floats, Ints


class CostClasses(NamedTuple):
    """`codes` and `costs` have shape (N,), and `signs` has one entry per row of the totals.

    A row with the sign 1 or −1 is that sign times the costs of some whole classes. A row with the
    sign 0 has the same weight for all members of a class.
    """

    codes: Ints
    costs: Floats
    signs: Floats


def cost_classes(classes: Ints, totals: Totals, first_sum: int) -> CostClasses:
    """`classes` are those of the limits before `first_sum`."""
    matrix, start = totals.matrix, totals.starts[first_sum]
    costs, signs = np.zeros(matrix.shape[1]), np.zeros(matrix.shape[0])
    weights = matrix.data.copy()
    for k, limit in enumerate(totals.limits[first_sum:], first_sum):
        if np.isfinite(limit.low) and np.isfinite(limit.high):
            continue
        first, last = totals.starts[k : k + 2]
        entries = slice(matrix.indptr[first], matrix.indptr[last])
        people, sign = matrix.indices[entries], 1.0 if np.isfinite(limit.high) else -1.0
        own = sign * matrix.data[entries]
        if ((costs[people] == 0) | (costs[people] == own)).all():
            costs[people], signs[first:last], weights[entries] = own, sign, 1.0
    marks = matrix.copy()
    marks.data = weights
    return CostClasses(split_by_columns(classes, marks[start:]), costs, signs)
