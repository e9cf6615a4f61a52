"""Checks the audits' statistical promises by seeded simulation, and prints a table.

    python -m studies.audit_promises [--runs 2000]

Each function takes a number of runs, and gives the share of them in which something happened. The
tests call the same functions with fewer runs.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from app.core.audits.alternatives import paired_difference, paired_table, ratio_change
from app.core.audits.amounts import Moments
from app.core.audits.confirmation import confirm
from app.core.audits.proxies import ProxyFit, proxy_trends
from app.core.audits.strata import mantel_haenszel, trends
from app.core.audits.subgroups import Feature, find_subgroups, members
from app.core.stats.comparisons import (
    difference_interval,
    ratio_interval,
)
from app.core.stats.counts import Counts, count_predictions
from app.core.stats.criteria import CRITERIA
from app.core.stats.intervals import gap_interval
from app.core.stats.verdicts import check
from app.core.stats.weights import effective_weights
from app.features.rates.questions import CountedMeasures

Shares = dict[str, float]
LEVEL = {"confidence": 0.95}


def covers(intervals, truth, at=slice(None)) -> bool:
    """An undefined estimate claims nothing, and so is not wrong."""
    return ~((intervals.low[at] > truth) | (intervals.high[at] < truth))


def mean_of(trial: Callable[[np.random.Generator], dict[str, bool]], runs: int) -> Shares:
    rng = np.random.default_rng(0)
    trials = [trial(rng) for _ in range(runs)]
    return {name: float(np.mean([each[name] for each in trials])) for name in trials[0]}


def two_rates(runs: int, sizes: tuple[int, int], rates: tuple[float, float]) -> Shares:
    rng = np.random.default_rng(0)
    x, y = (rng.binomial(n, p, 10 * runs) * 1.0 for n, p in zip(sizes, rates, strict=True))
    table = x, 0 * x + sizes[0], y, 0 * y + sizes[1]
    return {
        "difference": covers(difference_interval(*table, **LEVEL), rates[0] - rates[1]).mean(),
        "ratio": covers(ratio_interval(*table, **LEVEL), rates[0] / rates[1]).mean(),
    }


def controls(runs: int, sizes: tuple[int, int], strata: int) -> Shares:
    """The first group is mostly in the strata with low rates. The strata also serve as periods."""
    base = np.linspace(0.25, 0.8, strata)
    spread = np.array([np.linspace(3, 1, strata), np.linspace(1, 3, strata)])
    spread /= spread.sum(axis=1, keepdims=True)

    def trial(rng):
        people = rng.multinomial(sizes, spread).T
        less, times = (
            rng.binomial(people, np.c_[own, base]) * 1.0 for own in (base - 0.1, base * 0.7)
        )
        people = people * 1.0
        slope, _ = trends(less, people, np.arange(strata) * 1.0, 1, **LEVEL)
        return {
            "difference": covers(mantel_haenszel(less, people, 1, **LEVEL).difference, -0.1, 0),
            "ratio": covers(mantel_haenszel(times, people, 1, **LEVEL).ratio, 0.7, 0),
            "trend": covers(slope, 0, 0),
        }

    return mean_of(trial, runs)


def amounts(runs: int, sizes: tuple[int, int], skewed: bool = False) -> Shares:
    """The first group gets 1 less at the same control, has less of it, and varies twice as much."""
    groups, ones = np.repeat([0, 1], sizes), np.ones(sum(sizes))
    variances = np.array([4.0, 1.0]) + 1
    pooled = np.sqrt(variances @ (np.array(sizes) - 1) / (sum(sizes) - 2))

    def trial(rng):
        noise = rng.exponential(size=len(groups)) - 1 if skewed else rng.normal(size=len(groups))
        control = rng.normal(size=len(groups)) + 0.5 * groups
        values = control + groups + noise * (2 - groups)
        moments = Moments.of(groups, values, ones, group_count=2)
        return {
            "mean": covers(moments.means(**LEVEL), 0, 0),
            "difference": covers(moments.differences(1, **LEVEL).intervals, -1.5, 0),
            "standardized": covers(moments.standardized(1, **LEVEL), -1.5 / pooled, 0),
        }

    return mean_of(trial, runs)


def proxies(runs: int, people: int) -> Shares:
    """Groups of 80%, 15% and 5%. Selection depends only on the label and the group."""
    base, found, false = np.array([[0.6, 0.4, 0.5], [0.9, 0.7, 0.6], [0.3, 0.2, 0.1]])
    selection = base * found + (1 - base) * false

    def trial(rng):
        chances = rng.dirichlet([0.8, 0.15, 0.05], people)
        groups = (rng.random(people)[:, None] > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
        label = 1.0 * (rng.random(people) < base[groups])
        selected = 1.0 * (rng.random(people) < np.where(label, found[groups], false[groups]))
        fit = ProxyFit(chances, np.ones(people))
        rates, errors = fit.rates(selected, np.ones(people)), fit.rates(selected * label, label)
        thirds = np.array_split(np.arange(people), 3)
        periods = [(ProxyFit(chances[rows], np.ones(len(rows))), selected[rows]) for rows in thirds]
        return {
            "selection rate": covers(rates.rates(**LEVEL), selection[2], 2),
            "impact ratio": covers(rates.ratios(0, **LEVEL), selection[2] / selection[0], 2),
            "true positive rate": covers(errors.rates(**LEVEL), found[2], 2),
            "trend": covers(proxy_trends(periods, np.arange(3.0), 0, **LEVEL)[0], 0, 2),
        }

    return mean_of(trial, runs)


def models(runs: int, sizes: tuple[int, ...]) -> Shares:
    """The second model favors every group alike, which is the hardest case for a minimum."""
    groups, ones = np.repeat(np.arange(len(sizes)), sizes), np.ones(sum(sizes))
    rates = np.linspace(0.6, 0.4, len(sizes))

    def trial(rng):
        draw = rng.random(len(groups))
        first, second = 1.0 * (draw < rates[groups]), 1.0 * (draw < 0.5)
        low, high = ratio_change(paired_table(groups, first, second, ones), rng=rng, **LEVEL)
        loss = paired_difference(second - first, ones, 1, **LEVEL)
        return {
            "loss": covers(loss, 0.5 - rates[groups].mean(), 0),
            "lowest impact ratio": low <= 1 - 0.4 / 0.6 <= high,
        }

    return mean_of(trial, runs)


def verdicts(runs: int, sizes: tuple[int, ...]) -> Shares:
    """Every other group is at 40% and the rest at 50%: a ratio of 0.8, and a gap of 10 points."""
    rates = np.resize([0.5, 0.4], len(sizes))

    def trial(rng):
        selected = 1.0 * rng.binomial(sizes, rates)
        counts = Counts(0 * selected, selected, sizes - selected, 0 * selected)
        measures = CountedMeasures(counts, "yes", None)
        ratio, gap = measures.ratio(0.05, 1), measures.gap(CRITERIA["demographic_parity"], 0.05, 1)
        statuses = {
            "ratio": check(lambda _: ratio, 0.8, at_least=True).status,
            "gap": check(lambda _: gap, 0.1, at_least=False).status,
        }
        return {f"{n}: {s}": found == s for n, found in statuses.items() for s in ("pass", "fail")}

    return mean_of(trial, runs)


def searches(runs: int, people: int, worse: float) -> Shares:
    """Ten features. The planted subgroup is a quarter by one amount and a fifth by one category."""

    def trial(rng):
        features = [Feature(rng.integers(0, 20, people), 20, 20) for _ in range(5)]
        features += [
            Feature(rng.integers(0, levels, people), levels) for levels in (5, 2, 3, 8, 12)
        ]
        planted = (features[0].codes >= 15) & (features[5].codes == 0)
        refused = 1.0 * (rng.random(people) < 0.5 + worse * planted)
        half = people // 2
        seen = [each._replace(codes=each.codes[:half]) for each in features]
        found = find_subgroups(seen, refused[:half], np.ones(half), max_conditions=3, min_size=15)
        insides = [members(each.conditions, features)[half:] for each in found]
        held = refused[half:], np.ones(people - half)
        confirmed = confirm(insides, *held, higher=True, sampled=False, **LEVEL).confirmed
        overlaps = [(i & planted[half:]).sum() / (i | planted[half:]).sum() for i in insides]
        return {
            "confirmed": confirmed.any(),
            "found": (confirmed & (np.array(overlaps) > 0.5)).any(),
        }

    return mean_of(trial, runs)


def surveys(runs: int, people: int, spread: float) -> Shares:
    """Lognormal weights. Heavier rows are selected more often, and both groups are alike."""
    groups = np.arange(people) % 2

    def trial(rng):
        weights = rng.lognormal(0, spread, people)
        selected = rng.random(people) < np.where(weights > 1, 0.6, 0.4)
        scaled = effective_weights(weights, groups)
        counts = count_predictions(groups, selected, selected, scaled, group_count=2)
        return {"gap": gap_interval(CRITERIA["demographic_parity"], counts, **LEVEL).low == 0}

    return mean_of(trial, runs)


def cases() -> Iterator[tuple[str, Callable[[int], Shares], float]]:
    """Each case's description, its function, and its share of the runs."""
    for sizes, rates in (((10, 500), (0.1, 0.5)), ((30, 200), (0.5, 0.6)), ((60, 25), (0.9, 0.95))):
        yield f"Two rates, {rates} among {sizes}", partial(two_rates, sizes=sizes, rates=rates), 1
    for sizes, strata in (((15, 300), 4), ((60, 400), 6), ((150, 300), 100)):
        yield (
            f"{strata} strata, groups of {sizes}",
            partial(controls, sizes=sizes, strata=strata),
            1,
        )
    for sizes, skewed in (
        ((6, 200), False),
        ((25, 60), False),
        ((15, 200), True),
        ((100, 400), True),
    ):
        shape = "Skewed" if skewed else "Normal"
        yield f"{shape} amounts, groups of {sizes}", partial(amounts, sizes=sizes, skewed=skewed), 1
    for people in (300, 5_000):
        yield (
            f"Proxies, the smallest group among {people:,} people",
            partial(proxies, people=people),
            1,
        )
    for sizes in ((300, 25), (500, 200, 60, 20)):
        yield f"Two models, groups of {sizes}", partial(models, sizes=sizes), 1
    for sizes in ((2000, 40), (5000, 5000), (900, 600, 300, 100, 50, 30, 15, 8)):
        yield f"Verdicts at the limit, groups of {sizes}", partial(verdicts, sizes=sizes), 1
    for people, spread in ((400, 0.3), (400, 1.0), (60, 1.0)):
        description = f"Sampling weights of log deviation {spread:g}, {people} people"
        yield description, partial(surveys, people=people, spread=spread), 1
    yield "Searches on fair data, 2,000 rows", partial(searches, people=2_000, worse=0), 0.25
    yield (
        "Searches with a planted subgroup, 20,000 rows",
        partial(searches, people=20_000, worse=0.15),
        0.1,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2_000)
    runs = parser.parse_args().runs
    print("| Case | Share of runs |\n|---|---|")
    for description, simulate, part in cases():
        shares = ", ".join(f"{name} {x:.1%}" for name, x in simulate(round(runs * part)).items())
        print(f"| {description} | {shares} |", flush=True)
