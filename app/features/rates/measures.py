"""Counts as the rates and gaps of a result, with a reason for each one that is undefined."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.criteria import FAIRNESS_CRITERIA, Criterion
from app.core.stats.disparities import SMALL_GROUP
from app.core.stats.impact import Impact, impact_ratios
from app.core.stats.intervals import GapInterval, Intervals, gap_intervals, rate_intervals, wilson
from app.core.stats.missing_labels import hidden, shown, sway
from app.core.stats.rates import RATES, SELECTION_RATE, Rate
from app.core.text import name_group, name_groups
from app.core.types import Bools, Floats
from app.core.warnings import Code, Warn
from app.features.rates.schemas import GroupTally, Period
from app.inputs.schemas import ConfusionCounts, Estimate, Favorable, Gap, Gaps, Rates
from app.schemas.common import Group
from app.services.context import Context
from app.tabular.dates import Periods

NO_LABELS = "It needs outcomes, from `label_column`."
UNEVEN_LABELS = "The outcomes cannot show it, because they are missing unevenly"


def number_or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def describe_estimates(intervals: Intervals, undefined_when: str) -> list[Estimate]:
    """Equal estimates are one object, since a long history by day has the same few many times."""
    undefined = Estimate(reason=f"It is undefined, because {undefined_when}.")

    @cache
    def describe(value: float, low: float, high: float) -> Estimate:
        if math.isfinite(low + high):
            return Estimate(value=value, low=low, high=high)
        return Estimate(value=value, reason="Too few people give it an interval.")

    rows = zip(*(a.ravel().tolist() for a in vars(intervals).values()), strict=True)
    return [undefined if math.isnan(row[0]) else describe(*row) for row in rows]


def describe_counts(counts: Counts) -> list[ConfusionCounts]:
    cells = np.column_stack([counts.tp, counts.fp, counts.tn, counts.fn]).tolist()
    return [ConfusionCounts(tp=tp, fp=fp, tn=tn, fn=fn) for tp, fp, tn, fn in cells]


def describe_rate(rate: Rate, counts: Counts, *, confidence: float) -> list[Estimate]:
    """One rate of each group."""
    intervals = rate_intervals(rate, counts, confidence=confidence)
    estimates = describe_estimates(intervals, rate.undefined_when)
    if (unseen := hidden(rate, counts)).any():
        lowest, highest = sway(rate, counts)
        for g in np.flatnonzero(unseen):
            span = f"from {lowest[g]:.1%} to {highest[g]:.1%}"
            estimates[g] = Estimate(reason=f"{UNEVEN_LABELS}: it may be {span}.")
    return estimates


def describe_rates(counts: Counts, *, confidence: float, labelled: bool = True) -> list[Rates]:
    """Every rate of each group."""
    group_count = len(counts.tp)
    columns = {
        name: describe_rate(rate, counts, confidence=confidence)
        if labelled or rate is SELECTION_RATE
        else [Estimate(reason=NO_LABELS)] * group_count
        for name, rate in RATES.items()
    }
    return [Rates(**{name: columns[name][g] for name in RATES}) for g in range(group_count)]


def describe_favored(counts: Counts, favorable: Favorable, confidence: float) -> list[Estimate]:
    """Each group's share who got the prediction that is good for them."""
    favored = counts.favored(yes_is_good=favorable == "yes")
    rates = wilson(favored, counts.everyone, confidence=confidence)
    return describe_estimates(rates, SELECTION_RATE.undefined_when)


def impact_of(
    counts: Counts,
    favorable: Favorable,
    *,
    reference: int | None = None,
    included: Bools | None = None,
) -> Impact:
    favored = counts.favored(yes_is_good=favorable == "yes")
    return impact_ratios(favored, counts.everyone, reference=reference, included=included)


def describe_tallies(
    counts: Counts, favorable: Favorable, confidence: float, *, labelled: bool
) -> list[dict[str, Any]]:
    """The fields of a `Tally` for each entry of the counts."""
    rates = describe_rates(counts, confidence=confidence, labelled=labelled)
    favored = describe_favored(counts, favorable, confidence)
    cells = describe_counts(counts) if labelled else [None] * len(rates)
    columns = counts.everyone.tolist(), counts.all_selected.tolist(), cells, rates, favored
    names = ("size", "selected", "counts", "rates", "favorable_rate")
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


@dataclass(frozen=True)
class PartDescriber:
    """Describes the same groups in several parts of the data. Counts have the shape (G, parts)."""

    groups: Sequence[Group]
    favorable: Favorable
    confidence: float
    labelled: bool

    def parts(self, counts: Counts) -> list[list[GroupTally]]:
        """For each part, the groups that have someone in it."""
        parts, groups = np.nonzero(counts.everyone.T)
        filled = counts.map(lambda cell: cell[groups, parts])
        fields = describe_tallies(filled, self.favorable, self.confidence, labelled=self.labelled)
        tallies: list[list[GroupTally]] = [[] for _ in range(counts.tp.shape[1])]
        for part, g, own in zip(parts.tolist(), groups.tolist(), fields, strict=True):
            tallies[part].append(GroupTally(group=self.groups[g], **own))
        return tallies

    def gaps(self, counts: Counts) -> list[Gaps]:
        """Each part is one of many, so its bounds are exact."""
        return _gaps_by_part(counts, self.groups, self.confidence, self.labelled, exact=True)

    def periods(self, counts: Counts, periods: Periods) -> list[Period]:
        sizes = counts.everyone.sum(axis=0).tolist()
        columns = periods.labels, periods.times, sizes, self.parts(counts), self.gaps(counts)
        return [
            Period(period=label, elapsed=int(time), size=size, groups=groups, gaps=gaps)
            for label, time, size, groups, gaps in zip(*columns, strict=True)
        ]


def needs_labels(criterion: Criterion) -> bool:
    return criterion.rates != (SELECTION_RATE,)


def describe_gaps(
    counts: Counts, groups: Sequence[Group], *, confidence: float, labelled: bool = True
) -> Gaps:
    """Every criterion's gap."""
    return _gaps_by_part(counts.as_one_part(), groups, confidence, labelled, exact=False)[0]


def describe_gap(
    criterion: Criterion, counts: Counts, groups: Sequence[Group], *, confidence: float
) -> Gap:
    """The gap of a criterion other than `none`."""
    return _gap_by_part(criterion, counts.as_one_part(), groups, confidence, exact=False)[0]


def _gaps_by_part(
    counts: Counts, groups: Sequence[Group], confidence: float, labelled: bool, *, exact: bool
) -> list[Gaps]:
    parts = counts.tp.shape[1]
    columns = {
        criterion.name: _gap_by_part(criterion, counts, groups, confidence, exact=exact)
        if labelled or not needs_labels(criterion)
        else [Gap(reason=NO_LABELS)] * parts
        for criterion in FAIRNESS_CRITERIA
    }
    return [Gaps(**{name: gaps[k] for name, gaps in columns.items()}) for k in range(parts)]


def _gap_by_part(
    criterion: Criterion, counts: Counts, groups: Sequence[Group], confidence: float, *, exact: bool
) -> list[Gap]:
    undefined = np.array([shown(rate, counts)[1] <= 0 for rate in criterion.rates])
    gaps = gap_intervals(criterion, counts, confidence=confidence, exact=exact)
    return [_gap(criterion, gap, groups, undefined[..., k]) for k, gap in enumerate(gaps)]


def _gap(
    criterion: Criterion, gap: GapInterval | None, groups: Sequence[Group], undefined: Bools
) -> Gap:
    """`undefined` has the shape (the criterion's rates, G)."""
    left_out = list(compress(groups, np.ravel(undefined.any(axis=0)).tolist()))
    if gap is not None and math.isnan(gap.value):
        return Gap(reason=f"{UNEVEN_LABELS}.", left_out=left_out)
    if gap is not None:
        return Gap(
            value=gap.value,
            low=gap.low,
            high=gap.high,
            rate=gap.rate.name,
            highest=groups[gap.highest],
            lowest=groups[gap.lowest],
            left_out=left_out,
        )
    if len(groups) < 2:
        return Gap(reason="There is only one group.", left_out=left_out)
    worst = int(undefined.sum(axis=1).argmax())
    rate, lacking = criterion.rates[worst], list(compress(groups, undefined[worst]))
    return Gap(
        reason=f"Fewer than two groups have a {rate.words}: "
        f"{rate.undefined_when} in {name_groups(lacking)}.",
        left_out=left_out,
    )


def warn_about_impact(
    impact: Impact, size: Floats, groups: Sequence[Group], context: Context
) -> None:
    """Say where impact ratios are undefined, or rest on few people."""
    warn_of_undefined_impact(impact, groups, context.warn)
    behind = [g for g, flag in enumerate(impact.flagged) if flag or g == impact.reference]
    warn_of_small_groups([groups[g] for g in behind], size[behind], context.warn)


def warn_of_undefined_impact(impact: Impact, groups: Sequence[Group], warn: Warn) -> None:
    if impact.reference is not None and impact.ratios[impact.reference] is None:
        warn(
            Code.UNDEFINED_IMPACT_RATIO,
            "Impact ratios are undefined, because their reference, "
            f"{name_group(groups[impact.reference])}, has nobody who got the good decision.",
        )


def warn_of_small_groups(
    groups: Sequence[Group], size: Floats, warn: Warn, counted: str = "people"
) -> None:
    """`counted` says whom `size` counts, as in "people with a positive label"."""
    if small := list(compress(groups, size < SMALL_GROUP)):
        warn(
            Code.SMALL_GROUP,
            f"There are fewer than {SMALL_GROUP} {counted} in {name_groups(small)}, so chance "
            "alone can move the figures there a long way.",
        )


def warn_of_one_group(count: int, warn: Warn, where: str = "") -> None:
    """`where` continues the sentence, as in " in the table for sex"."""
    if count < 2:
        warn(Code.ONE_GROUP, f"There are not two groups to compare{where}.")
