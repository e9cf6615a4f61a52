"""Audit a classifier where each person's group is known only as probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.core.audits.proxies import ProxyFit, ProxyRates, proxy_trends
from app.core.audits.regression import adjusted_differences
from app.core.errors import InvalidInput
from app.core.stats.criteria import Criterion
from app.core.stats.disparities import SMALL_GROUP, large_enough
from app.core.stats.rates import RATES, SELECTION_RATE
from app.core.stats.verdicts import Bounds
from app.core.text import quote, quote_all, value_key
from app.core.types import Floats
from app.core.warnings import Code
from app.features.audits.proxy_audit.schemas import (
    ProxyAuditRequest,
    ProxyAuditResult,
    ProxyGroup,
    ProxyGroupRate,
    ProxyPeriod,
)
from app.features.audits.shared.controls import as_terms, describe_adjusted, read_controls
from app.features.audits.shared.decisions import read_decisions
from app.features.audits.shared.reference import describe_p_values
from app.features.rates.measures import NO_LABELS, describe_estimates, number_or_none
from app.features.rates.questions import (
    cut_into_periods,
    describe_trends,
    judge,
    question_columns,
    refuse_idle_output,
)
from app.features.rates.schemas import AdjustedDifference, PeriodSpec, Trend
from app.inputs.rows import Needed
from app.inputs.sample import Sample
from app.inputs.schemas import Estimate, Rates
from app.services.context import Context
from app.tabular.table import Table

ASSUMPTION = (
    "These estimates are right if the probabilities are calibrated, and if they tell nothing about "
    "a person's prediction or outcome beyond their group. Where they do, as a home address can "
    "through income, the estimates are biased, often toward a larger disparity. The data cannot "
    "test this, and the intervals do not allow for it."
)
# Probabilities that were rounded to two decimals can miss 1 by this much each.
_ROUNDING = 0.005
_POINTER = "/group_probabilities"
_NO_ESTIMATE = "the data tells too little about this group or the reference"


@dataclass(frozen=True)
class _Measures:
    rates: dict[str, ProxyRates]
    favored: ProxyRates
    reference: int | None

    def ratio(self, risk: float, growth: float) -> Bounds | None:
        return self.favored.grown(growth).lowest_ratio(self.reference, risk=risk)

    def gap(self, criterion: Criterion, risk: float, growth: float) -> Bounds | None:
        rates = [self.rates[r.name].grown(growth) for r in criterion.rates if r.name in self.rates]
        gaps = [gap for rate in rates if (gap := rate.widest_gap(risk=risk / len(rates)))]
        if len(gaps) < len(criterion.rates):
            return None
        low, high = max(gap.low for gap in gaps), max(gap.high for gap in gaps)
        return max(gaps)._replace(low=low, high=high, complete=all(gap.complete for gap in gaps))


def run(request: ProxyAuditRequest, context: Context) -> ProxyAuditResult:
    names, confidence = list(request.group_probabilities), request.confidence
    drop = request.missing == "drop"
    needed = [Needed(_POINTER, column, drop) for column in request.group_probabilities.values()]
    sample = read_decisions(request, context, needed + question_columns(request, request))
    table, weights, cells = sample.table, sample.frequencies, sample.cells()
    probabilities = _read_probabilities(request, table)
    fit = ProxyFit(probabilities, weights)
    if not fit.informative:
        raise InvalidInput(
            "The probabilities cannot tell the groups apart: one group's follow from the others', "
            "as when they are the same in every row, or are always 0.",
            pointer=_POINTER,
        )
    rates = {
        name: fit.rates(rate.numerator(cells), rate.denominator(cells))
        for name, rate in RATES.items()
        if sample.has_labels or rate is SELECTION_RATE
    }
    is_favored = cells.favored(yes_is_good=request.favorable == "yes")
    favored, chosen = fit.rates(is_favored, cells.everyone), _find_reference(request)
    reference = chosen
    if reference is None:
        reference = int(np.where(large_enough(fit.effective_size), favored.raw, -np.inf).argmax())
    _warn(names, fit, favored, context)

    estimates = {
        name: describe_estimates(rates[name].rates(confidence=confidence), _NO_ESTIMATE)
        if name in rates
        else [Estimate(reason=NO_LABELS)] * len(names)
        for name in RATES
    }
    intervals, p_values = favored.differences(reference, confidence=confidence)
    differences, tests = (
        describe_estimates(intervals, _NO_ESTIMATE),
        describe_p_values(p_values, reference),
    )
    adjusted: list[AdjustedDifference | None] = [None] * len(names)
    if controls := read_controls(request, request, table):
        terms, membership = as_terms(controls, table, len(names)), sparse.csr_array(probabilities)
        found = adjusted_differences(
            is_favored, membership, terms, weights, reference, confidence=confidence
        )
        adjusted = describe_adjusted(
            found, intervals.value, [*map(quote, names)], reference, request, table
        )
    weighted = fit.weighted(cells.all_selected)
    groups = [
        ProxyGroup(
            **dict(headline),
            weighted_selection_rate=number_or_none(weighted[g]),
            effective_size=fit.effective_size[g],
            difference=None if g == reference else differences[g],
            p_value=tests[g]["p_value"],
            p_value_all_pairs=tests[g]["p_value_all_pairs"],
            rates=Rates(**{name: column[g] for name, column in estimates.items()}),
            adjusted=adjusted[g],
        )
        for g, headline in enumerate(_group_rates(request, fit, cells.all_selected, reference))
    ]
    periods = verdict = None
    if request.period:
        periods, trends = _periods(request, request.period, sample, probabilities, reference)
        for group, trend in zip(groups, trends, strict=True):
            group.trend = trend
    if request.limits:
        refuse_idle_output(request, sample)
        measures, named = _Measures(rates, favored, chosen), [{"name": name} for name in names]
        verdict = judge(request.limits, measures, named, float(weights.sum()), confidence)
    return ProxyAuditResult(
        **sample.summary(),
        **sample.coding(),
        favorable=request.favorable,
        confidence=confidence,
        assumption=ASSUMPTION,
        reference_group=names[reference],
        groups=groups,
        periods=periods,
        verdict=verdict,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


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


def _read_probabilities(request: ProxyAuditRequest, table: Table) -> Floats:
    """Of shape (N, G). Rounded probabilities are scaled to sum to exactly 1."""
    names = [table.column(name, _POINTER).name for name in request.group_probabilities.values()]
    if len(set(names)) < len(names):
        raise InvalidInput(f"{quote_all(names)} name a column twice.", pointer=_POINTER)
    probabilities = np.column_stack([table.numbers(name, _POINTER) for name in names])
    for name, column in zip(names, probabilities.T, strict=True):
        if (outside := (column < 0) | (column > 1)).any():
            reason = (
                "is not a probability from 0 to 1. If these are percentages, divide them by 100"
            )
            table.refuse(name, outside, reason, _POINTER)
    totals = probabilities.sum(axis=1)
    if (wrong := np.abs(totals - 1) > _ROUNDING * len(names) + 1e-9).any():
        row = table.row_number(int(wrong.argmax()))
        raise InvalidInput(
            f"In row {row}, the probabilities in {quote_all(names)} sum to "
            f"{totals[wrong.argmax()]:.6g}, and not to 1. Of {table.rows:,} rows, {wrong.sum():,} "
            "do not. Every group needs a column, including one for everyone else.",
            pointer=_POINTER,
            row=row,
        )
    return np.asarray(probabilities / totals[:, None])


def _find_reference(request: ProxyAuditRequest) -> int | None:
    if (wanted := request.reference_group) is None:
        return None
    names = list(request.group_probabilities)
    for spellings, key in ((names, wanted), ([*map(value_key, names)], value_key(wanted))):
        if key in spellings:
            return spellings.index(key)
    detail = f"There is no group {quote(wanted)}. The groups are {quote_all(names, 20)}."
    raise InvalidInput(detail, pointer="/reference_group")


def _warn(names: list[str], fit: ProxyFit, favored: ProxyRates, context: Context) -> None:
    if vague := [
        n for n, size in zip(names, fit.effective_size, strict=True) if size < SMALL_GROUP
    ]:
        context.warn(
            Code.SMALL_GROUP,
            f"The probabilities tell less about {quote_all(vague)} than {SMALL_GROUP} people of "
            "known group would. Read the intervals rather than the values.",
        )
    if wild := [
        n for n, rate in zip(names, favored.raw, strict=True) if abs(rate - 0.5) > 0.5 + 1e-9
    ]:
        context.warn(
            Code.ESTIMATE_OUT_OF_RANGE,
            f"Least squares gave {quote_all(wild)} a rate below 0 or above 1, which was moved to "
            "that end. Either there is too little data, or the job's assumption does not hold.",
        )
