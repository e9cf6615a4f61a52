"""The greedy baseline: keep adding whoever adds the most."""

import numpy as np

from app.core.selection.constraints import SET_TOLERANCE, Constraints
from app.core.selection.optimizers.headcounts import highest
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats, Progress, no_progress

# Gains are recomputed after every addition until members × candidates passes this.
_EXACT_WORK = 2_000_000


def greedy(utility: Utility, constraints: Constraints, progress: Progress = no_progress) -> Bools:
    """Start from `include`, serve unmet minimums first, and stop when nobody adds anything.

    It never passes a maximum, but it ignores parity and never looks back, so it can miss a minimum.
    In a large population it adds up to 5% more members between recomputations.
    """
    members, count = constraints.lower > 0, constraints.count
    utility = utility.with_finite_gains()
    gains = utility.gradient(members.astype(np.float64))[1]
    while True:
        size = int(members.sum())
        batch = max(min(size * count // _EXACT_WORK, size // 20), 1)
        while (grown := _grown(constraints, members, gains, batch)) is not None:
            after = utility.gradient(grown.astype(np.float64))[1]
            if batch == 1 or not _overshoots(constraints, members, grown, after):
                break
            batch //= 2
        if grown is None:
            return members
        members, gains = grown, after
        progress(size / count)


def _overshoots(constraints: Constraints, members: Bools, grown: Bools, gains: Floats) -> bool:
    """Whether the batch, taken together, passes a maximum or holds someone who adds nothing."""
    totals = constraints.totals
    before, after = totals.of(members), totals.of(grown)
    if (after > totals.high).any():
        return True
    if (unmet := before < totals.low).any():
        return bool((after > np.ceil(totals.low))[unmet].any())
    return bool((gains[grown & ~members] <= 0).any())


def _grown(constraints: Constraints, members: Bools, gains: Floats, batch: int) -> Bools | None:
    """`members` and the best `batch` of those who may each be added; None if nobody may."""
    totals, fits = constraints.totals, constraints.free & ~members
    matrix, reached = totals.matrix, totals.of(members)
    lengths = np.diff(matrix.indptr)
    room = totals.high + SET_TOLERANCE * np.abs(totals.high) - reached
    fits[matrix.indices[matrix.data > np.repeat(room, lengths)]] = False
    # A total that is over its maximum already admits only those who bring it back.
    for row in np.flatnonzero(room < 0):
        fits &= matrix[[row]].toarray()[0] <= room[row]
    helps = np.repeat(reached < totals.low, lengths) & (matrix.data > 0)
    needs = np.bincount(matrix.indices[helps], minlength=len(members))
    most_needed = needs[fits].max(initial=0)
    eligible = np.flatnonzero(fits & (needs == most_needed if most_needed else gains > 0))
    if not len(eligible):
        return None
    grown = members.copy()
    grown[eligible[highest(gains[eligible], batch)]] = True
    return grown
