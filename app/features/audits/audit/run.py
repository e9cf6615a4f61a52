"""Audit a classifier: rates, gaps and impact ratios by group, each with its uncertainty."""

from dataclasses import replace
from functools import partial

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.criteria import FAIRNESS_CRITERIA
from app.core.stats.disparities import SMALL_GROUP
from app.core.stats.rates import RATES
from app.core.text import name_groups
from app.core.types import stage
from app.core.warnings import Code
from app.features.audits.audit.parts import add_controls
from app.features.audits.audit.periods import add_periods
from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.audits.audit.scores import add_score_analysis
from app.features.audits.shared.blank_controls import decisions_and_mistakes, read_with_controls
from app.features.audits.shared.decisions import read_decisions
from app.features.audits.shared.gates import Gate, favor_of_large
from app.features.audits.shared.reference import versus_reference
from app.features.rates.measures import (
    describe_gaps,
    describe_tallies,
    impact_of,
    warn_of_one_group,
    warn_of_small_groups,
    warn_of_undefined_impact,
)
from app.features.rates.questions import (
    CountedMeasures,
    doubt_named_reference,
    doubt_uniform_decisions,
    question_columns,
    refuse_idle_output,
)
from app.features.rates.schemas import Tally
from app.inputs.people import choose_reference, find_reference
from app.inputs.schemas import Gap, Gaps
from app.schemas.common import Group
from app.services.context import Context


def run(request: AuditRequest, context: Context) -> AuditResult:
    read, needed = partial(read_decisions, request), question_columns(request, request)
    sample = read_with_controls(read, context, needed, decisions_and_mistakes)
    named, labelled = find_reference(request.reference_group, sample), sample.has_labels
    context.progress(0.1)
    counts = sample.counts()
    context.progress(0.2)
    if counts is not None:
        everyone = sample.as_given().counts() if sample.weights_are == "sampling" else counts
        assert everyone is not None
        (overall,), tallies = (
            describe_tallies(each, request.favorable, request.confidence, labelled=labelled)
            for each in (everyone.pooled(), counts)
        )
    else:
        tallies = [{"size": size} for size in sample.sizes]
        overall = {"size": sample.as_given().sizes.sum()}
    result = AuditResult(
        **sample.summary(),
        **sample.coding(),
        favorable=request.favorable,
        confidence=request.confidence,
        overall=Tally(**overall),
        groups=[GroupAudit(group=g, **t) for g, t in zip(sample.groups, tallies, strict=True)],
        warnings=[],
        provenance=context.provenance(),
    )
    warn_of_one_group(len(sample.groups), context.warn)
    warn_of_small_groups(sample.groups, sample.sizes, context.warn)
    if counts is not None:
        favored = counts.favored(yes_is_good=request.favorable == "yes")
        favor = favor_of_large(favored / counts.everyone, sample.sizes, request.limits)
        reference = choose_reference(request.reference_group, sample, favor)
        _add_comparisons(result, counts, reference, context)
        if request.period:
            add_periods(result, request.period, sample, reference)
        gate = None
        if limits := request.limits:
            refuse_idle_output(request, sample, context.warnings)
            gate = Gate(
                limits, sample.groups, sample.sizes, reference, named is not None, result.confidence
            )
            if not limits.adjusted:
                measures = CountedMeasures(counts, request.favorable, named, sample.doubtful)
                result.verdict = gate.verdict(measures.figure)
                if named is not None:
                    unnamed = partial(gate.verdict, replace(measures, reference=None).figure)
                    doubt_named_reference(result.verdict, unnamed)
        if request.control_columns or request.categorical_columns:
            progress = stage(context.progress, 0.2, 0.9)
            add_controls(result, request, sample, reference, gate, progress)
        if result.verdict:
            doubt_uniform_decisions(result.verdict, sample)
    if sample.scores is not None:
        add_score_analysis(result, request, sample, context)
    result.warnings = context.warnings
    return result


def _add_comparisons(result: AuditResult, counts: Counts, reference: int, context: Context) -> None:
    """Fill in the gaps, and each group's comparisons with the reference."""
    groups, labelled = [group.group for group in result.groups], result.overall.counts is not None
    result.gaps = describe_gaps(counts, groups, confidence=result.confidence, labelled=labelled)
    _warn_about_gaps(result.gaps, counts, groups, context)
    impact = impact_of(counts, result.favorable, reference=reference)
    result.reference_group = groups[reference]
    versus = versus_reference(
        counts, reference, result.favorable, result.confidence, labelled=labelled
    )
    for g, group in enumerate(result.groups):
        group.impact_ratio, group.below_four_fifths = impact.ratios[g], impact.flagged[g]
        group.versus_reference = versus[g]
    warn_of_undefined_impact(impact, groups, context.warn)


def _warn_about_gaps(gaps: Gaps, counts: Counts, groups: list[Group], context: Context) -> None:
    fewest = np.full(len(groups), np.inf)
    incomplete: dict[str, list[str]] = {}
    for criterion in FAIRNESS_CRITERIA:
        gap: Gap = getattr(gaps, criterion.name)
        if gap.left_out and not (counts.selective_labels and gap.value is None):
            incomplete.setdefault(name_groups(gap.left_out), []).append(criterion.words)
        if gap.value and gap.rate and gap.highest and gap.lowest:
            people = RATES[gap.rate].denominator(counts)
            for g in map(groups.index, (gap.highest, gap.lowest)):
                fewest[g] = min(fewest[g], people[g])
    for names, criteria in incomplete.items():
        context.warn(
            Code.UNDEFINED_RATE,
            f"The comparison for {', '.join(criteria)} leaves out {names}, where a rate is "
            "undefined. That is no evidence of equal treatment.",
        )
    # A group that is small as a whole has been warned of already.
    fewest[counts.everyone < SMALL_GROUP] = np.inf
    warn_of_small_groups(groups, fewest, context.warn, "people behind a gap's rate")
