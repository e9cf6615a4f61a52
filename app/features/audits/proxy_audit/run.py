"""Audit a classifier where each person's group is known only as probabilities."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from app.core.audits.proxies import ProxyFit, ProxyRates, criterion_gap, proxy_trends
from app.core.stats.counts import Counts
from app.core.stats.criteria import Criterion
from app.core.stats.missing_labels import hidden, sway
from app.core.stats.rates import RATES, SELECTION_RATE
from app.core.stats.reference import most_favored, possible_references
from app.core.stats.verdicts import Bounds
from app.core.text import quote_all
from app.core.types import Bools, Floats
from app.core.warnings import Code
from app.features.audits.proxy_audit.schemas import (
    ProxyAuditRequest,
    ProxyAuditResult,
    ProxyGroup,
    ProxyGroupRate,
    ProxyPeriod,
)
from app.features.audits.shared.adjustment import Adjustment, Subject, adjust
from app.features.audits.shared.blank_controls import decisions_and_mistakes, read_with_controls
from app.features.audits.shared.controls import read_controls
from app.features.audits.shared.decisions import read_decisions
from app.features.audits.shared.gates import Gate
from app.features.audits.shared.probabilities import ASSUMPTION, probability_columns, read_proxies
from app.features.audits.shared.reference import describe_p_values
from app.features.rates.measures import (
    NO_LABELS,
    UNEVEN_LABELS,
    describe_estimates,
    number_or_none,
)
from app.features.rates.questions import (
    cut_into_periods,
    describe_trends,
    doubt_named_reference,
    doubt_uniform_decisions,
    figure_of,
    judge,
    question_columns,
    refuse_idle_output,
)
from app.features.rates.schemas import AuditLimits, Limits, PeriodSpec, Trend, Verdict
from app.inputs.sample import Sample
from app.inputs.schemas import Estimate, Rates
from app.services.context import Context

_NO_ESTIMATE = "the data tells too little about this group or the reference"


@dataclass(frozen=True)
class _Measures:
    """`counts` are each group's estimated ones. `possible` is None where the reference is named."""

    rates: dict[str, ProxyRates]
    favored: ProxyRates
    counts: Counts
    reference: int
    possible: Bools | None

    def ratio(self, risk: float, growth: float) -> Bounds | None:
        return self.favored.grown(growth).lowest_ratio(self.reference, self.possible, risk=risk)

    def gap(self, criterion: Criterion, risk: float, growth: float) -> Bounds | None:
        if any(rate.name not in self.rates for rate in criterion.rates):
            return None
        gap = criterion_gap([self.rates[r.name].grown(growth) for r in criterion.rates], risk=risk)
        if gap is None or not self.counts.selective_labels:
            return gap
        # The missing labels can move each of the two groups that make a gap.
        ranges = np.nan_to_num(
            [np.ptp(sway(r, self.counts), axis=0) for r in criterion.rates], nan=1
        )
        room = np.sort(ranges)[:, -2:].sum(axis=1).max()
        is_hidden = any(hidden(rate, self.counts).any() for rate in criterion.rates)
        value = np.nan if is_hidden else gap.value
        return gap._replace(value=value, low=max(gap.low - room, 0), high=min(gap.high + room, 1))


def run(request: ProxyAuditRequest, context: Context) -> ProxyAuditResult:
    needed = probability_columns(request, request.group_probabilities)
    needed += question_columns(request, request)
    read = partial(read_decisions, request)
    sample = read_with_controls(
        read, context, needed, decisions_and_mistakes, request.group_probabilities
    )
    proxies, cells = read_proxies(request.group_probabilities, sample), sample.cells()
    fit, is_favored = proxies.fit, cells.favored(yes_is_good=request.favorable == "yes")
    favored = fit.rates(is_favored, cells.everyone)
    counts = cells.map(lambda cell: fit.totals(cell).clip(0))
    measures = _Measures(
        {
            name: fit.rates(rate.numerator(cells), rate.denominator(cells))
            for name, rate in RATES.items()
            if sample.has_labels or rate is SELECTION_RATE
        },
        favored,
        replace(counts, selective_labels=sample.selective_labels),
        reference := proxies.reference(request.reference_group, favored.raw),
        possible_references(fit.effective_size) if request.reference_group is None else None,
    )
    _warn_if_out_of_range(proxies.names, favored, context)
    result = ProxyAuditResult(
        **sample.summary(),
        **sample.coding(),
        favorable=request.favorable,
        confidence=request.confidence,
        assumption=ASSUMPTION,
        reference_group=proxies.names[reference],
        groups=_groups(request, fit, cells.all_selected, measures),
        periods=None,
        verdict=None,
        warnings=[],
        provenance=context.provenance(),
    )
    found = None
    if controls := read_controls(request, request, sample.table):
        subject = Subject(
            people=sample,
            groups=proxies.groups,
            members=proxies.probabilities,
            reference=reference,
            outcome=is_favored,
            decisions=True,
            confidence=request.confidence,
        )
        found = adjust(subject, controls, context.progress)
        result.adjusted_by, result.coefficients = found.method, found.coefficients
        for g, group in enumerate(result.groups):
            group.adjusted, group.drivers = found.adjusted[g], found.drivers[g]
    if request.period:
        chances = proxies.probabilities
        result.periods, trends = _periods(request, request.period, sample, chances, reference)
        for group, trend in zip(result.groups, trends, strict=True):
            group.trend = trend
    if request.limits:
        refuse_idle_output(request, sample, context.warnings)
        people = sample.frequencies.sum()
        result.verdict = _verdict(request, request.limits, measures, fit, people, found)
        doubt_uniform_decisions(result.verdict, sample)
    result.warnings = context.warnings
    return result


def _verdict(
    request: ProxyAuditRequest,
    limits: Limits,
    measures: _Measures,
    fit: ProxyFit,
    people: float,
    adjustment: Adjustment | None,
) -> Verdict:
    groups = [{"name": name} for name in request.group_probabilities]
    sizes, is_named = fit.effective_size, request.reference_group is not None

    def on(these: _Measures) -> Verdict:
        figure = partial(figure_of, these)
        return judge(limits.by_name(), figure, groups, people, request.confidence)

    verdict = on(measures)
    if is_named:
        top = most_favored(measures.favored.raw, sizes)
        unnamed = replace(measures, reference=top, possible=possible_references(sizes))
        doubt_named_reference(verdict, partial(on, unnamed))
    if adjustment:
        # Proxies give no adjusted ratio, but a gap of over 1 − r puts any ratio below r.
        implied = round(1 - (limits.min_impact_ratio or 0), 12)
        widest = min(limits.max_gap.get("demographic_parity", 1), implied)
        held = AuditLimits(max_gap={"demographic_parity": widest})
        gate = Gate(held, groups, sizes, measures.reference, is_named, request.confidence)
        gate.heed_adjusted(verdict, adjustment)
    return verdict


def _groups(
    request: ProxyAuditRequest, fit: ProxyFit, selected: Floats, measures: _Measures
) -> list[ProxyGroup]:
    reference, confidence = measures.reference, request.confidence
    intervals, p_values = measures.favored.differences(reference, confidence=confidence)
    differences = describe_estimates(intervals, _NO_ESTIMATE)
    tests, weighted = describe_p_values(p_values, reference), fit.weighted(selected)
    rates = {name: _estimates(name, measures, confidence) for name in RATES}
    return [
        ProxyGroup(
            **dict(headline),
            weighted_selection_rate=number_or_none(weighted[g]),
            effective_size=fit.effective_size[g],
            difference=None if g == reference else differences[g],
            p_value=tests[g]["p_value"],
            p_value_all_pairs=tests[g]["p_value_all_pairs"],
            rates=Rates(**{name: column[g] for name, column in rates.items()}),
            adjusted=None,
        )
        for g, headline in enumerate(_group_rates(request, fit, selected, reference))
    ]


def _estimates(name: str, measures: _Measures, confidence: float) -> list[Estimate]:
    """One rate of each group."""
    if name not in measures.rates:
        return [Estimate(reason=NO_LABELS)] * len(measures.favored.raw)
    found = describe_estimates(measures.rates[name].rates(confidence=confidence), _NO_ESTIMATE)
    unknown = Estimate(reason=f"{UNEVEN_LABELS}.")
    masks = hidden(RATES[name], measures.counts).tolist()
    return [unknown if is_hidden else each for each, is_hidden in zip(found, masks, strict=True)]


def _periods(
    request: ProxyAuditRequest,
    spec: PeriodSpec,
    sample: Sample,
    probabilities: Floats,
    reference: int,
) -> tuple[list[ProxyPeriod], list[Trend | None]]:
    codes, labels, times = cut_into_periods(spec, sample.table, probabilities.shape[1])
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    selected, weights = sample.cells().all_selected, sample.frequencies
    favored = selected if request.favorable == "yes" else 1 - selected
    fits = [ProxyFit(probabilities[rows], weights[rows]) for rows in members]
    periods = [
        ProxyPeriod(
            period=label,
            elapsed=int(time),
            size=weights[rows].sum(),
            groups=_group_rates(request, fit, selected[rows], reference),
        )
        for label, time, rows, fit in zip(labels, times, members, fits, strict=True)
    ]
    parts = [(fit, favored[rows]) for fit, rows in zip(fits, members, strict=True)]
    found = proxy_trends(parts, times, reference, confidence=request.confidence)
    return periods, describe_trends(*found, reference)


def _group_rates(
    request: ProxyAuditRequest, fit: ProxyFit, selected: Floats, reference: int
) -> list[ProxyGroupRate]:
    everyone, confidence = np.ones_like(selected), request.confidence
    selection = favored = fit.rates(selected, everyone)
    if request.favorable == "no":
        favored = fit.rates(1 - selected, everyone)
    rates = describe_estimates(selection.rates(confidence=confidence), _NO_ESTIMATE)
    ratios = describe_estimates(favored.ratios(reference, confidence=confidence), _NO_ESTIMATE)
    if ratios[reference].value is not None:
        ratios[reference] = Estimate(value=1, low=1, high=1)
    return [
        ProxyGroupRate(
            name=name,
            expected_size=fit.expected_size[g],
            selection_rate=rates[g],
            impact_ratio=ratios[g],
        )
        for g, name in enumerate(request.group_probabilities)
    ]


def _warn_if_out_of_range(names: list[str], favored: ProxyRates, context: Context) -> None:
    if wild := list(compress(names, abs(favored.raw - 0.5) > 0.5 + 1e-9)):
        context.warn(
            Code.ESTIMATE_OUT_OF_RANGE,
            f"The estimate gave {quote_all(wild)} a rate below 0 or above 1, which was moved to "
            "that end. Either there is too little data, or the job's assumption does not hold.",
        )
