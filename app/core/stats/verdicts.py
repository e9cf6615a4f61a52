"""Whether a figure is within its limit, beyond it, or not yet known to be either."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from app.core.stats.intervals import Intervals, clopper_pearson
from app.core.types import Floats

Status = Literal["pass", "fail", "inconclusive"]

_PAIRS_PER_BLOCK = 1 << 16
_MOST_GROWTH = 2.0**14


class Bounds(NamedTuple):
    """A figure with its interval, and the groups that make it: the lower one, then the higher.

    `complete` is false where some group is missing from the figure.
    """

    value: float
    low: float
    high: float
    groups: tuple[int, int]
    complete: bool = True


Measure = Callable[[float], Bounds | None]
"""The figure if the data were this many times as large at the same rates. None if undefined."""


@dataclass(frozen=True)
class Check:
    """`growth` is about how many times the data would settle it, and `leaning` which way."""

    status: Status
    bounds: Bounds | None
    growth: float | None = None
    leaning: Status = "inconclusive"


def check(measure: Measure, limit: float, *, at_least: bool) -> Check:
    def status(bounds: Bounds | None) -> Status:
        if bounds is None:
            return "inconclusive"
        if bounds.high < limit if at_least else bounds.low > limit:
            return "fail"
        within = bounds.low >= limit if at_least else bounds.high <= limit
        return "pass" if within and bounds.complete else "inconclusive"

    now = measure(1.0)
    if status(now) != "inconclusive":
        return Check(status(now), now, leaning=status(now))
    small, large = 1.0, _MOST_GROWTH
    if (leaning := status(measure(large))) == "inconclusive":
        return Check(leaning, now)
    while large > 1.03 * small:
        middle = (small * large) ** 0.5
        small, large = (small, middle) if status(measure(middle)) == leaning else (middle, large)
    return Check("inconclusive", now, large, leaning)


def overall(checks: list[Check]) -> tuple[Status, float | None]:
    """One failure fails all. If it is inconclusive, also the growth that would settle it."""
    statuses = {each.status for each in checks}
    if "fail" in statuses or statuses == {"pass"}:
        return "fail" if "fail" in statuses else "pass", None
    if failing := [each.growth for each in checks if each.leaning == "fail" and each.growth]:
        return "inconclusive", min(failing)
    settles = all(each.leaning == "pass" for each in checks)
    return "inconclusive", max(each.growth or 1 for each in checks) if settles else None


def lowest_ratio(
    favored: Floats, people: Floats, reference: int | None, *, risk: float
) -> Bounds | None:
    """The lowest ratio of one group's rate to another's, or to that of the `reference`.

    The bounds hold for all those pairs at once, since a group that is picked for being highest is
    usually high by chance. None with one group, or if the rate to divide by is 0.
    """
    count = len(people)
    pairs = 2 * (count - 1) if reference is not None else count * (count - 1)
    rates = clopper_pearson(favored, people, tail=risk / max(pairs, 1))
    top = int(rates.value.argmax()) if reference is None else reference
    if count < 2 or rates.value[top] == 0:
        return None
    others = np.delete(np.arange(count), top)
    bottom = int(others[rates.value[others].argmin()])
    divisors = np.arange(count) if reference is None else np.array([reference])
    low, inverse = np.inf, 0.0
    for block in np.array_split(divisors, 1 + len(divisors) * count // _PAIRS_PER_BLOCK):
        itself = np.arange(count)[:, None] == block
        own = Intervals(*(each[:, None] for each in vars(rates).values()))
        theirs = Intervals(*(each[block] for each in vars(rates).values()))
        low = min(low, _ratio_at_least(own, theirs).min(initial=np.inf, where=~itself))
        inverse = max(inverse, _ratio_at_least(theirs, own).max(initial=0, where=~itself))
    high = min(1 / max(inverse, 1e-100), 1 if reference is None else np.inf)
    return Bounds(rates.value[bottom] / rates.value[top], low, high, (bottom, top))


def _ratio_at_least(a: Intervals, b: Intervals) -> Floats:
    """A lower bound on a / b from the bounds on each, by Donner and Zou's method (2012)."""
    product, ends = a.value * b.value, a.low * (2 * a.value - a.low)
    root = np.sqrt(np.maximum(product**2 - ends * b.high * (2 * b.value - b.high), 0))
    return np.asarray(ends / np.maximum(product + root, 1e-300))
