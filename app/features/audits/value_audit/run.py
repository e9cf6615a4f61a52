"""Audit an amount, such as a price, a wage or a regression's prediction, by group."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from app.core.audits.amounts import Moments, Tested, medians
from app.core.stats.intervals import Intervals
from app.core.types import Floats, Ints
from app.features.audits.shared.adjustment import Adjustment, Subject, adjust
from app.features.audits.shared.blank_controls import read_with_controls
from app.features.audits.shared.controls import read_controls
from app.features.audits.shared.gates import Gate, favor_of_large
from app.features.audits.shared.probabilities import ASSUMPTION, probability_columns, read_proxies
from app.features.audits.shared.reference import describe_p_values
from app.features.audits.shared.schemas import ComparedStratum, GroupInStratum
from app.features.audits.shared.strata import Strata
from app.features.audits.value_audit.outliers import Screen
from app.features.audits.value_audit.remedy import find_remedy
from app.features.audits.value_audit.schemas import (
    GroupValues,
    MeanComparison,
    ValueAuditRequest,
    ValueAuditResult,
)
from app.features.audits.value_audit.verdict import doubt_skewed_amounts, judge_amounts
from app.features.rates.measures import (
    describe_estimates,
    number_or_none,
    warn_of_one_group,
    warn_of_small_groups,
)
from app.features.rates.questions import doubt
from app.inputs.people import People, choose_reference, read_people
from app.inputs.rows import listed, required
from app.inputs.schemas import Estimate
from app.schemas.common import Group
from app.services.context import Context


class _Raw(NamedTuple):
    """The groups before any control. `members` is as in a `Subject`, and `differences` takes a
    `confidence`. `compare` gives the differences in other amounts."""

    groups: list[Group]
    members: Ints | Floats
    reference: int
    sizes: Floats
    means: Intervals
    medians: Floats
    differences: Callable[..., Tested]
    standardized: list[Estimate]
    compare: Callable[[Floats], Tested]


def run(request: ValueAuditRequest, context: Context) -> ValueAuditResult:
    columns = listed("/control_columns", request.control_columns)
    needed = required(request, columns | {"/value_column": request.value_column})
    needed += probability_columns(request, request.group_probabilities or {})
    people = read_with_controls(
        lambda within, filled: read_people(request, within.table(request.data), within, filled),
        context,
        needed,
        lambda rows: [rows.table.numbers(request.value_column, "/value_column")],
        request.group_probabilities,
    )
    values = compared = people.table.numbers(request.value_column, "/value_column")
    if request.scale == "log":
        if (values <= 0).any():
            reason = "is not above 0, and so has no logarithm. Run it with `scale=linear`"
            people.table.refuse(request.value_column, values <= 0, reason, "/value_column")
        compared = np.log(values)
    raw = (_by_proxy if request.group_probabilities else _by_group)(
        request, people, values, compared
    )
    groups = _describe(request, people, values, raw)
    more: dict[str, Any] = {}
    found, strata = None, None
    if controls := read_controls(request, request, people.table):
        subject = Subject(
            people=people,
            groups=raw.groups,
            members=raw.members,
            reference=raw.reference,
            outcome=compared,
            decisions=False,
            confidence=request.confidence,
        )
        found = adjust(subject, controls, context.progress)
        for group, adjusted, drivers in zip(groups, found.adjusted, found.drivers, strict=True):
            group.adjusted, group.drivers = adjusted, drivers
        strata = Strata.of(found)
        more = {
            "adjusted_by": found.method,
            "coefficients": found.coefficients,
            "strata": strata and _strata(found, strata),
        }
    screen = Screen(request, people, values, found)
    more["outliers"] = screen.decisive(raw.groups, raw.compare)
    if found and request.remedy:
        more |= find_remedy(request, found, screen)
    if request.limits:
        named = request.reference_group is not None
        gate = Gate(request.limits, raw.groups, raw.sizes, raw.reference, named, request.confidence)
        more["verdict"] = verdict = judge_amounts(gate, raw.differences, found, strata)
        verdict.scale = request.scale
        if more["outliers"]:
            doubt(verdict, "it hangs on wild amounts")
        if found and request.limits.adjusted:
            left = found.alike.expected.residuals, found.alike.cases.mass
        else:
            means = _moments(people, compared, people.frequencies).mean
            unit = np.abs(compared).max() or 1.0
            left = (compared - means[people.codes]) / unit, people.frequencies
        doubt_skewed_amounts(verdict, gate, *left)
    return ValueAuditResult(
        **people.summary(),
        **more,
        confidence=request.confidence,
        favorable=request.favorable,
        reference_group=raw.groups[raw.reference],
        groups=groups,
        assumption=ASSUMPTION if request.group_probabilities else None,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _by_group(request: ValueAuditRequest, people: People, values: Floats, compared: Floats) -> _Raw:
    own = moments = _moments(people, values, people.frequencies)
    if compared is not values:
        moments = _moments(people, compared, people.frequencies)
    named, confidence = request.reference_group, request.confidence
    assert not isinstance(named, str)
    reference = choose_reference(named, people, _favor(request, moments.mean, moments.size))
    warn_of_one_group(len(people.groups), people.table.warn)
    warn_of_small_groups(people.groups, moments.size, people.table.warn)
    standardized = moments.standardized(reference, confidence=confidence)
    return _Raw(
        people.groups,
        people.codes,
        reference,
        moments.size,
        own.means(confidence=confidence),
        np.array(medians(people.codes, values, people.weights)),
        partial(moments.differences, reference),
        describe_estimates(standardized, "the amount does not vary within the two groups"),
        lambda other: _moments(people, other, people.frequencies).differences(
            reference, confidence=confidence
        ),
    )


def _by_proxy(request: ValueAuditRequest, people: People, values: Floats, compared: Floats) -> _Raw:
    proxies = read_proxies(request.group_probabilities or {}, people)
    own, means, named = (
        proxies.fit.means(values),
        proxies.fit.means(compared),
        request.reference_group,
    )
    wanted = " ".join(named.values()) if isinstance(named, dict) else named
    reference = proxies.reference(wanted, _favor(request, means.value, proxies.fit.expected_size))
    return _Raw(
        proxies.groups,
        proxies.probabilities,
        reference,
        proxies.fit.expected_size,
        own.means(confidence=request.confidence),
        proxies.fit.medians(values),
        partial(means.differences, reference),
        [Estimate(reason="It needs groups that are known.")] * len(proxies.names),
        lambda other: proxies.fit.means(other).differences(
            reference, confidence=request.confidence
        ),
    )


def _favor(request: ValueAuditRequest, means: Floats, sizes: Floats) -> Floats:
    return favor_of_large(means if request.favorable == "high" else -means, sizes, request.limits)


def _moments(people: People, values: Floats, weights: Floats) -> Moments:
    return Moments.of(people.codes, values, weights, group_count=len(people.groups))


def _describe(
    request: ValueAuditRequest, people: People, values: Floats, raw: _Raw
) -> list[GroupValues]:
    means = describe_estimates(raw.means, "there are no rows")
    tested = raw.differences(confidence=request.confidence)
    differences = describe_estimates(tested.intervals, "there are no rows")
    p_values = describe_p_values(tested.p_value, raw.reference)
    errors = [dict.fromkeys(("bias", "error", "rmse"))] * len(raw.groups)
    if request.label_column is not None:
        errors = _errors(request, request.label_column, people, values)
    return [
        GroupValues(
            group=group,
            size=raw.sizes[g],
            mean=means[g],
            median=raw.medians[g],
            versus_reference=MeanComparison(
                difference=differences[g],
                standardized_difference=raw.standardized[g],
                **p_values[g],
            )
            if g != raw.reference
            else None,
            adjusted=None,
            **errors[g],
        )
        for g, group in enumerate(raw.groups)
    ]


def _strata(adjustment: Adjustment, strata: Strata) -> list[ComparedStratum]:
    people, found = adjustment.subject.people, strata.comparisons()
    count = len(people.groups)
    cells = strata.places() * count + people.codes
    sizes = np.bincount(cells, people.weights, len(strata.listed) * count).astype(np.float64)
    return [
        ComparedStratum(
            conditions=strata.conditions(s),
            size=strata.sizes[s],
            groups=[
                GroupInStratum(group=group, size=size, versus_reference=found.get((s, g)))
                for g, group in enumerate(people.groups)
                if (size := sizes[place * count + g])
            ],
        )
        for place, s in enumerate(strata.listed)
    ]


def _errors(
    request: ValueAuditRequest, label: str, people: People, values: Floats
) -> list[dict[str, Any]]:
    """Each group's `bias`, `error` and `rmse`, among the rows that have a true amount."""
    known = np.ones(len(values), np.bool_) if people.unlabelled is None else ~people.unlabelled
    misses, weights = np.zeros(len(values)), people.frequencies * known
    if known.any():
        truth = people.table.take(known).numbers(label, "/label_column")
        misses[known] = values[known] - truth
    bias, error = (
        describe_estimates(
            _moments(people, each, weights).means(confidence=request.confidence),
            "there are no rows with a true amount",
        )
        for each in (misses, np.abs(misses))
    )
    unit = np.abs(misses).max() or 1.0
    squares = _moments(people, (misses / unit) ** 2, weights).mean
    return [
        {"bias": bias[g], "error": error[g], "rmse": number_or_none(root)}
        for g, root in enumerate(unit * np.sqrt(squares))
    ]
