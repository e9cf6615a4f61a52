"""What audits and proxy audits share in answering `period` and `limits`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, floor, isfinite, isnan, log10
from typing import Protocol

import numpy as np

from app.core.errors import InvalidInput
from app.core.rules.scale import is_off_scale
from app.core.stats.counts import Counts
from app.core.stats.criteria import CRITERIA, Criterion
from app.core.stats.intervals import Intervals, gap_interval
from app.core.stats.verdicts import Bounds, Check, check, lowest_ratio, overall
from app.core.text import name_group, quote, quote_all
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code
from app.features.rates.measures import UNEVEN_LABELS, describe_estimates, number_or_none
from app.features.rates.schemas import (
    LimitCheck,
    PeriodSpec,
    Questions,
    Trend,
    Verdict,
)
from app.inputs.rows import RequiredColumn, idle_threshold, listed, required
from app.inputs.sample import Sample
from app.inputs.schemas import Favorable, RowsRequest, WithOutput
from app.schemas.common import Group, Notice
from app.tabular.dates import Periods, read_periods
from app.tabular.table import Table

MOST_PERIODS = 2_000
MOST_PERIOD_TALLIES = 20_000
_HANDFUL, _HANDFUL_SHARE = 10, 0.05
"""A handful is under both. A rare decision in a large file is more people than that."""

Figure = Callable[[str, float, float], Bounds | None]
"""What a limit of this name applies to, at a risk, if the data were so many times as large."""


def question_columns(request: RowsRequest, questions: Questions) -> list[RequiredColumn]:
    period = {"/period/column": questions.period.column if questions.period else None}
    return required(request, listed("/control_columns", questions.control_columns) | period)


def cut_into_periods(spec: PeriodSpec, table: Table, groups: int) -> Periods:
    periods = read_periods(table, spec.column, spec.every, spec.date_order, "/period")
    if len(periods.labels) > (most := min(MOST_PERIODS, MOST_PERIOD_TALLIES // groups)):
        raise InvalidInput(
            f"The dates fall in {len(periods.labels):,} periods. With {groups:,} groups the limit "
            f"is {most:,}, so choose a longer period.",
            pointer="/period/every",
        )
    return periods


def describe_trends(slopes: Intervals, p_values: Floats, reference: int) -> list[Trend | None]:
    changes = describe_estimates(slopes, "it shares fewer than two periods with the reference")
    return [
        None if g == reference else Trend(change=change, p_value=number_or_none(p_values[g]))
        for g, change in enumerate(changes)
    ]


class Measures(Protocol):
    """The figures that limits apply to, if the data were `growth` times as large."""

    def ratio(self, risk: float, growth: float) -> Bounds | None: ...

    def gap(self, criterion: Criterion, risk: float, growth: float) -> Bounds | None: ...


@dataclass(frozen=True)
class CountedMeasures:
    """`reference` is the one that the request names, and `doubtful` is as in `People`."""

    counts: Counts
    favorable: Favorable
    reference: int | None
    doubtful: Bools | None = None

    def ratio(self, risk: float, growth: float) -> Bounds | None:
        favored = growth * self.counts.favored(yes_is_good=self.favorable == "yes")
        people = growth * self.counts.everyone
        return lowest_ratio(favored, people, self.reference, risk=risk, doubtful=self.doubtful)

    def gap(self, criterion: Criterion, risk: float, growth: float) -> Bounds | None:
        counts = self.counts.map(lambda cell: growth * cell)
        if (gap := gap_interval(criterion, counts, confidence=1 - risk)) is None:
            return None
        return Bounds(gap.value, gap.low, gap.high, (gap.lowest, gap.highest), gap.complete)

    def figure(self, among: Ints, name: str, risk: float, growth: float) -> Bounds | None:
        """For only some groups, of which the reference is one."""
        part = CountedMeasures(
            self.counts.map(lambda cell: cell[among]),
            self.favorable,
            None if self.reference is None else int(among.searchsorted(self.reference)),
            None if self.doubtful is None else self.doubtful[among],
        )
        return figure_of(part, name, risk, growth)


def refuse_idle_output(request: WithOutput, sample: Sample, warnings: Sequence[Notice]) -> None:
    """A wrong yes, threshold or scale gives nearly everyone one decision, which meets any limit."""
    for warning in warnings:
        if warning.code == Code.DIFFERENT_SCALE:
            advice = "No verdict can rest on them. Give scores on the scale of the fit."
            raise InvalidInput(f"{warning.message} {advice}", pointer="/rule_id")
    if found := idle_threshold(request, sample.scores):
        raise InvalidInput(
            f"{found} Any limit would be met. Give `threshold` on the scale of the scores.",
            pointer="/threshold",
        )
    threshold, scores = request.threshold or 0, sample.scores
    if scores is not None and 0 < threshold < 1 and is_off_scale(scores, np.array([threshold])):
        raise InvalidInput(
            f"The cut-off {threshold:.15g} looks like a probability, but nearly all of "
            f"{quote(request.score_column or '')} is far beyond it. Give `threshold` on the scale "
            "of the scores or, if this one is meant, the decisions as `prediction_column`.",
            pointer="/threshold",
        )
    named, decisions = request.positive_prediction, sample.predictions
    if named is not None and decisions is not None and not decisions.any():
        raise InvalidInput(
            f"No row has {quote_all(named if isinstance(named, list) else [named])} in "
            f"{quote(request.prediction_column or '')}, so everyone would count as a no, and any "
            f"limit would be met. It has {quote_all(sample.negative_predictions or [], 12)}.",
            pointer="/positive_prediction",
        )


def doubt(verdict: Verdict, reason: str) -> None:
    """Makes a pass inconclusive. A failure stands, and so does the first reason."""
    if verdict.status == "pass":
        verdict.status, verdict.reason = "inconclusive", reason


def doubt_uniform_decisions(verdict: Verdict, sample: Sample) -> None:
    """One decision for all but a handful can fail a limit, but a broken model must not pass."""
    cells = sample.cells()
    people = sample.frequencies if sample.weights_are == "counts" else np.ones(len(sample.codes))
    yes, no = float(people @ cells.all_selected), float(people @ cells.all_rejected)
    if min(yes, no) < min(_HANDFUL, _HANDFUL_SHARE * (yes + no)):
        doubt(
            verdict,
            f"{yes:,.0f} of {yes + no:,.0f} people are selected, and so uniform a decision meets "
            "limits even if the model is broken",
        )


def doubt_named_reference(verdict: Verdict, unnamed: Callable[[], Verdict]) -> Verdict:
    """Naming a group that fares badly as the reference must not turn a failure into a pass."""
    if verdict.status == "pass" and verdict.reference_group is not None:
        for failed in (each for each in unnamed().checks if each.status == "fail"):
            verdict.status = "inconclusive"
            verdict.checks.append(failed)
    return verdict


def figure_of(measures: Measures, name: str, risk: float, growth: float) -> Bounds | None:
    if name == "min_impact_ratio":
        return measures.ratio(risk, growth)
    return measures.gap(CRITERIA[name], risk, growth)


def judge(
    limits: dict[str, float],
    figure: Figure,
    groups: Sequence[Group],
    people: float,
    confidence: float,
) -> Verdict:
    """The checks share the risk, since any one of them can fail the whole."""
    risk = (1 - confidence) / len(limits)
    checks = {
        name: check(partial(figure, name, risk), bound, at_least=name == "min_impact_ratio")
        for name, bound in limits.items()
    }
    ratio = checks.get("min_impact_ratio")
    status, growth = overall(list(checks.values()))
    return Verdict(
        status=status,
        checks=[describe_check(n, limits[n], each, groups, people) for n, each in checks.items()],
        reference_group=groups[ratio.bounds.groups[1]] if ratio and ratio.bounds else None,
        rows_needed=_about(growth, people),
    )


def describe_check(
    name: str, bound: float, found: Check, groups: Sequence[Group], people: float
) -> LimitCheck:
    needed = _about(found.growth, people)
    described = LimitCheck(
        limit=name, bound=bound, status=found.status, groups=[], rows_needed=needed
    )
    if (bounds := found.bounds) is None:
        described.reason = "Fewer than two groups have the figures that it needs."
        return described
    described.value, described.low = number_or_none(bounds.value), float(bounds.low)
    described.high = float(bounds.high) if isfinite(bounds.high) and bounds.high < 1e50 else None
    if isnan(bounds.value):
        described.reason = f"{UNEVEN_LABELS}. The interval holds whatever the missing ones are."
        return described
    described.groups = [groups[g] for g in bounds.groups]
    if not bounds.complete:
        described.reason = "A group lacks one of its rates, so it cannot pass."
    elif found.status != "fail" and bounds.passed_over is not None and bounds.against_it < bound:
        other = name_group(groups[bounds.passed_over])
        described.reason = (
            f"It cannot pass, because it would fail against {other}, which is the reference only "
            "if `reference_group` names it, being small or possibly a code for “not known”."
        )
    elif (
        found.status == "inconclusive"
        and (g := bounds.least_known) is not None
        and g not in bounds.groups
    ):
        described.reason = f"The interval is wide because {name_group(groups[g])} has few people."
    elif described.high is None:
        described.reason = "The rate to divide by may be 0, so the interval has no upper end."
    return described


def _about(growth: float | None, people: float) -> int | None:
    """Rounded up to two digits."""
    if growth is None:
        return None
    unit = 10 ** max(floor(log10(max(growth * people, 1))) - 1, 0)
    return int(ceil(growth * people / unit) * unit)
