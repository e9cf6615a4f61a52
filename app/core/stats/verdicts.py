"""Whether a figure is within its limit, beyond it, or not yet known to be either."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from app.core.stats.comparisons import ratio_interval
from app.core.stats.dominance import contenders
from app.core.stats.intervals import Intervals, clopper_pearson
from app.core.stats.reference import most_favored, possible_references
from app.core.types import Bools, Floats, Ints

Status = Literal["pass", "fail", "inconclusive"]

_MOST_GROWTH = 2.0**14


class Bounds(NamedTuple):
    """A figure with its interval, and the groups that make it: the lower one, then the higher.

    `complete` is false where some group is missing from the figure. `passed_over` is a group that
    could not be a ratio's reference, and `against_it` an upper bound on the ratio if it were.
    `least_known` is the group whose ratio may be the lowest.
    """

    value: float
    low: float
    high: float
    groups: tuple[int, int]
    complete: bool = True
    passed_over: int | None = None
    against_it: float = np.inf
    least_known: int | None = None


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
        return (
            "pass" if within and bounds.complete and bounds.against_it >= limit else "inconclusive"
        )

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


def letting_off(
    figure: Callable[[Ints], Bounds | None], held: Bools, limit: float, *, at_least: bool
) -> Bounds | None:
    """Bounds by which any group can fail, though only those that are `held` must be within.

    `figure` measures the groups that it is given. The end that can fail is no tighter than it is
    for all groups, so letting some off adds no false failures.
    """
    whole, among = figure(np.arange(len(held))), np.flatnonzero(held)
    if whole is None or held.all() or (whole.high < limit if at_least else whole.low > limit):
        return whole
    if len(among) < 2 or (part := figure(among)) is None:
        return whole._replace(complete=False)
    return part._replace(
        low=part.low if at_least else min(part.low, whole.low),
        high=max(part.high, whole.high) if at_least else part.high,
        groups=(int(among[part.groups[0]]), int(among[part.groups[1]])),
        passed_over=whole.passed_over,
        against_it=whole.against_it,
        least_known=None if part.least_known is None else int(among[part.least_known]),
    )


def widest_difference(found: Intervals) -> Bounds | None:
    """The widest difference between two groups, from each one's difference from a reference.

    The reference's own is 0, with no width. Groups with a NaN are left out, and None means that
    fewer than two remain. The bounds hold whenever all the intervals do.
    """
    bounds = _largest_lead(found, np.ones(len(found.value), np.bool_))
    return bounds and bounds._replace(low=max(bounds.low, 0))


def lowest_of_ratios(found: Intervals, divisors: Bools) -> Bounds | None:
    """As `widest_difference`, for the lowest ratio of a group to one of the `divisors`."""
    logs = np.log(np.clip([found.value, found.low, found.high], 1e-100, 1e100))
    if (lead := _largest_lead(Intervals(*logs), divisors)) is None:
        return None
    value, low, high = np.exp([-lead.value, -lead.high, -lead.low]).tolist()
    return Bounds(round(value, 15), round(low, 15), high, lead.groups)


def _largest_lead(found: Intervals, leaders: Bools) -> Bounds | None:
    """The most by which one of the `leaders` is above another group."""
    known = ~np.isnan([found.value, found.low, found.high]).any(axis=0)
    above, below = np.flatnonzero(known & leaders), np.flatnonzero(known)
    if len(below) < 2:
        return None

    def largest(top: Floats, bottom: Floats) -> tuple[float, int, int]:
        highest, lowest = above[top[above].argsort()[-2:]], below[bottom[below].argsort()[:2]]
        return max(
            (float(top[i] - bottom[j]), int(j), int(i)) for i in highest for j in lowest if i != j
        )

    value, lower, higher = largest(found.value, found.value)
    low, high = largest(found.low, found.high)[0], largest(found.high, found.low)[0]
    return Bounds(value, low, high, (lower, higher))


def lowest_ratio(
    favored: Floats,
    people: Floats,
    reference: int | None,
    *,
    risk: float,
    doubtful: Bools | None = None,
) -> Bounds | None:
    """The lowest ratio of a group's rate to that of the `reference`, or else the `most_favored`.

    That one is usually high by chance, so the bounds hold at once against every group that could
    have been picked. None with one group, or if the rate to divide by is 0.
    """
    count, everyone = len(people), np.arange(len(people))
    possible = possible_references(people, doubtful) if reference is None else everyone == reference
    top = most_favored(favored / people, people, doubtful) if reference is None else reference
    if count < 2 or favored[top] == 0:
        return None
    rates, others = favored / people, np.delete(everyone, top)
    bottom = int(others[rates[others].argmin()])
    low, high = _lowest_against_each(favored, people, risk=risk, divisors=max(possible.sum(), 2))
    # Of several groups that are each compared with the others, one has a ratio of at most 1.
    most = min(high[possible].min(), 1 if count > 2 and possible.sum() > 1 else np.inf)
    found = Bounds(rates[bottom] / rates[top], low[possible].min(), most, (bottom, top))
    floors = clopper_pearson(favored[others], people[others], tail=risk / count).low
    found = found._replace(least_known=int(others[floors.argmin()]))
    if reference is not None or possible.all():
        return found
    other = int(np.where(possible, np.inf, high).argmin())
    return found._replace(passed_over=other, against_it=high[other])


def _lowest_against_each(
    favored: Floats, people: Floats, *, risk: float, divisors: int
) -> tuple[Floats, Floats]:
    """For each group, bounds on the lowest ratio of another's rate to its own. Shape (G,).

    They hold at once for that many `divisors`. Two groups make one comparison, which has the
    interval of `ratio_interval`.
    """
    count = len(people)
    if count == 2:
        ratios = ratio_interval(favored[::-1], people[::-1], favored, people, confidence=1 - risk)
        # Against a rate of 0 the ratio is undefined, but its inverse still has an upper bound.
        least = np.where(favored > 0, ratios.low, 1 / ratios.high[::-1])
        return least, np.where(favored > 0, ratios.high, np.inf)
    rates = clopper_pearson(favored, people, tail=risk / (divisors * (count - 1)))
    low, inverse = np.full(count, np.inf), np.zeros(count)
    # The bound on a / b is the r at which a − r b = √((a − a.low)² + r² (b.high − b)²).
    for g in contenders(-rates.value, rates.value - rates.low):
        np.minimum(low, ratio_at_least(rates.of(g), rates), out=low, where=np.arange(count) != g)
    for g in contenders(-rates.value, rates.value - rates.high):
        bounds = ratio_at_least(rates, rates.of(g))
        np.maximum(inverse, bounds, out=inverse, where=np.arange(count) != g)
    return low, 1 / np.maximum(inverse, 1e-100)


def ratio_at_least(a: Intervals, b: Intervals) -> Floats:
    """A lower bound on a / b from the bounds on each, by Donner and Zou's method (2012)."""
    product, ends = a.value * b.value, a.low * (2 * a.value - a.low)
    root = np.sqrt(np.maximum(product**2 - ends * b.high * (2 * b.value - b.high), 0))
    return np.asarray(ends / np.maximum(product + root, 1e-300))
