"""One set from a policy that gives each candidate a probability."""

import numpy as np
from scipy import sparse

from app.core.selection.constraints import Constraints
from app.core.selection.limits import Matrix, Totals
from app.core.selection.rounding import round_within
from app.core.types import Bools, Floats, Ints

# Chances are counted in these parts of 1. Integers add exactly, so rounding error cannot build up
# along a line of a million people.
_ONE = 2**40
# An optimizer meets a limit only to about nine digits.
_NEAR = 1e-6


def draw_independent(p: Floats, rng: np.random.Generator) -> Bools:
    return rng.random(len(p)) < p


def draw_balanced(p: Floats, groups: Ints | None, rng: np.random.Generator) -> Bools:
    """Dependent rounding by systematic sampling: candidate i is still drawn with probability p_i.

    The undecided stand on a line in random order, each taking a length p_i, and those who cover
    u, u + 1, u + 2, … are drawn, for a uniform u. Any stretch of the line then gets the floor or
    ceiling of its length. Each group stands together, so that holds for it as for the total.
    """
    undecided = rng.permutation(np.flatnonzero((p > 0) & (p < 1)))
    if groups is not None:
        places = rng.permutation(groups.max() + 1)
        undecided = undecided[np.argsort(places[groups[undecided]], kind="stable")]
    ends = np.cumsum(np.rint(p[undecided] * _ONE).astype(np.int64)) + rng.integers(_ONE)
    drawn = p >= 1
    drawn[undecided] = np.diff(ends // _ONE, prepend=0) > 0
    return drawn


def draw_with_counts(
    p: Floats, groups: Ints | None, constraints: Constraints, rng: np.random.Generator
) -> Bools:
    """As `draw_balanced`, and also keeping the counts that the constraints limit.

    People whom no count tells apart are one kind. `round_within` rounds each kind's expected number
    up or down, and systematic sampling then fills the kind's places. If counts overlap so that not
    all can be kept, `groups` give way first, then the quotas from last to first, then the groups of
    a parity constraint. A budget or other sum is not a count, and is not kept.
    """
    parity = constraints.parity.groups if constraints.parity else groups
    partitions = [np.zeros(len(p), dtype=np.intp) if g is None else g for g in (parity, groups)]
    held = np.diff(constraints.totals.matrix.indptr)[: constraints.count_rows]
    quotas = np.flatnonzero((held > 0) & (held < len(p)))
    alike = np.array_equal(partitions[0], partitions[1])
    if alike and _are_groups(constraints.totals.matrix[quotas], partitions[1]):
        return draw_balanced(p, groups, rng)
    drawn, people = p >= 1, rng.permutation(np.flatnonzero((p > 0) & (p < 1)))
    if not len(people):
        return drawn
    kinds = (partitions[1] * (constraints.classes.max() + 1) + constraints.classes)[people]
    people = people[np.argsort(kinds, kind="stable")]
    _, firsts, sizes = np.unique(np.sort(kinds), return_index=True, return_counts=True)
    lengths = np.rint(p[people] * _ONE).astype(np.int64)
    remainders = np.add.reduceat(lengths, firsts) % _ONE
    shares, examples = remainders / _ONE, people[firsts]

    by_parity = [_group_rows(partitions[0], p, examples)] if constraints.parity else []
    blocks = [
        _group_rows(np.zeros(len(p), dtype=np.intp), p, examples),
        *by_parity,
        _quota_rows(constraints.totals, quotas, p, examples),
        _group_rows(partitions[1], p, examples),
    ]
    sums = sparse.csc_array(sparse.vstack([rows for rows, _ in blocks]))
    expected, low, high = np.hstack([ends for _, ends in blocks])
    sure = np.rint(expected - sums @ shares)
    up = round_within(shares, sums, low - sure, high - sure, rng)

    # A uniform start gives a kind its extra place exactly when it lies in the last `remainders`.
    split = (_ONE - remainders).clip(1, _ONE - 1)
    starts = rng.integers(np.where(up, split, 0), np.where(up, _ONE, split))
    before = np.cumsum(lengths) - lengths
    before += np.repeat(starts - before[firsts], sizes)
    drawn[people] = (before + lengths) // _ONE > before // _ONE
    return drawn


def _are_groups(holders: Matrix, groups: Ints) -> bool:
    """Whether each row, of which none is empty, holds exactly one of the groups."""
    lengths, theirs = np.diff(holders.indptr), groups[holders.indices]
    firsts = theirs[holders.indptr[:-1]]
    whole = np.array_equal(np.bincount(groups)[firsts], lengths)
    return whole and np.array_equal(theirs, np.repeat(firsts, lengths))


def _group_rows(groups: Ints, p: Floats, examples: Ints) -> tuple[Matrix, Floats]:
    """Which kinds each group holds, and its expected count with that count's floor and ceiling."""
    expected = np.bincount(groups, p)
    places = groups[examples], np.arange(len(examples))
    rows = sparse.csr_array((np.ones(len(examples)), places), shape=(len(expected), len(examples)))
    return rows, np.array([expected, np.floor(expected + _NEAR), np.ceil(expected - _NEAR)])


def _quota_rows(totals: Totals, rows: Ints, p: Floats, examples: Ints) -> tuple[Matrix, Floats]:
    """As `_group_rows`, with each quota's own bounds, widened if its expected count is outside."""
    expected = totals.of(p)[rows]
    low = np.minimum(np.ceil(totals.low[rows].clip(min=0)), np.floor(expected + _NEAR))
    high = np.maximum(np.floor(totals.high[rows].clip(max=len(p))), np.ceil(expected - _NEAR))
    return totals.matrix[rows][:, examples], np.array([expected, low, high])
