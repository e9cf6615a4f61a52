"""Amounts that lie wildly far from what is expected, and whether a conclusion hangs on them."""

from collections.abc import Callable

import numpy as np
from scipy.stats import median_abs_deviation

from app.core.stats.intervals import Intervals
from app.core.types import Bools, Floats

_FACTOR = 4
_DEVIATIONS = 6
_REFITS = 10
UNIT_FACTOR = 8
"""Units differ by more than this: a month's pay and a year's differ by 12."""
_APART = 4.5
_UNLIKE = 3


def is_handful(which: Bools, counts: Floats) -> bool:
    """At most 2% of the people, or 10 of them if that is no more than a quarter."""
    people = counts.sum()
    return bool(counts @ which <= max(0.02 * people, min(10, people / 4)))


def other_unit(logs: Floats, counts: Floats) -> tuple[Bools, float] | None:
    """The fewer amounts and their ratio to the rest, where many seem to be in another unit.

    A unit shifts logarithms and keeps their spread. So Otsu's split must give two sides whose
    medians are `UNIT_FACTOR` and 4.5 (1 + 3/√n) robust deviations apart, for n on the smaller side,
    with deviations within a factor of 3.
    """
    if len(logs) < 4:
        return None
    order = np.argsort(logs)
    below = np.cumsum(counts[order])[:-1] / counts.sum()
    sums = np.cumsum((counts * (logs - np.average(logs, weights=counts)))[order])[:-1]
    fewer = logs <= logs[order[np.argmax(sums**2 / np.maximum(below * (1 - below), 1e-12))]]
    if counts @ fewer > counts @ ~fewer:
        fewer = ~fewer
    if is_handful(fewer, counts):
        return None
    shift = np.median(logs[fewer]) - np.median(logs[~fewer])
    least, most = sorted(median_abs_deviation(logs[s], scale="normal") for s in (fewer, ~fewer))
    apart = _APART * (1 + 3 / np.sqrt(fewer.sum())) * most
    if abs(shift) > max(np.log(UNIT_FACTOR), apart) and most < _UNLIKE * least:
        return fewer, float(np.exp(shift.clip(-500, 500)))
    return None


def far_amounts(
    values: Floats, counts: Floats, residuals: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """How far out each wild amount is, with 0 for the rest, and the amounts with the expected
    ones in place of the wild. `residuals` takes from numbers what a linear fit expects of them.

    An amount is wild beyond both a factor of 4 and 6 robust deviations of the logarithms, in which
    honest skew is ordinary. Amounts of 0 or less are wild if they are a handful. Otherwise no
    amount is too small.
    """
    positive = values > 0
    if not positive.any():
        return np.zeros(len(values)), values
    logs = np.log(np.where(positive, values, np.median(values[positive])))
    left = residuals(logs)
    left = left - np.median(left[positive])
    limit = max(np.log(_FACTOR), _DEVIATIONS * median_abs_deviation(left[positive], scale="normal"))
    if is_handful(~positive, counts):
        wild = ~positive | (abs(left) > limit)
    else:
        wild = positive & (left > limit)
    # Of two people who are only like each other, the one further from everyone else is the odder.
    distance = wild * (limit + abs(left) + abs(logs - np.median(logs)))
    # The wild amounts pull the fit toward themselves, and less so each time that they are replaced.
    for _ in range(_REFITS * bool(wild.any())):
        logs = logs - wild * residuals(logs)
    return distance, np.where(wild, np.exp(logs), values)


def cannot_hang(given: Intervals, reach: Floats, compared: Floats) -> bool:
    """Whether no difference can move by the half margin that `hangs` needs.

    `reach` is the mean absolute change in each group plus that in the reference. It bounds the
    move even if all of it is in the share `compared`, in rows that weigh four times their part.
    """
    margin = given.high - given.value
    return not (4 * reach > compared * margin / 2).any()


def hangs(given: Intervals, usual: Intervals) -> Bools:
    """Which differences tell another story with the amounts as `given` than with `usual` ones.

    Either a gap is shown by one alone, and not merely because it was on the edge, or both show it
    and the given figure is outside the usual interval.
    """
    ours, theirs = (1 * (each.low > 0) - (each.high < 0) for each in (given, usual))
    margin = usual.high - usual.value
    moved = np.maximum(abs(given.low - usual.low), abs(given.high - usual.high)) > margin / 2
    outside = (ours != 0) & (abs(given.value - usual.value) > margin)
    return np.asarray(((ours != theirs) & moved) | outside)
