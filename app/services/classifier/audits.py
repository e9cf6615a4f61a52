"""Audit a classifier: rates, gaps and impact ratios by group, each with its uncertainty."""

import numpy as np

from app.core.classifier.counts import Counts
from app.core.classifier.criteria import FAIRNESS_CRITERIA
from app.core.classifier.disparities import SMALL_GROUP
from app.core.classifier.rates import RATES
from app.core.errors import InvalidInput
from app.core.text import name_group, name_groups, quote_all
from app.schemas.classifier.audits import AuditRequest, AuditResult, GroupAudit, Tally
from app.schemas.classifier.common import Gap, Gaps
from app.schemas.common import Group
from app.services.classifier.audit_scores import add_score_analysis
from app.services.classifier.measures import (
    describe_counts,
    describe_favored,
    describe_gaps,
    describe_rates,
    impact_of,
    warn_about_impact,
)
from app.services.classifier.sample import Sample, read_sample
from app.services.context import Context
from app.services.kind import JobKind
from app.tabular.names import resolve


def audit(request: AuditRequest, context: Context) -> AuditResult:
    sample = read_sample(request, context)
    reference, labelled = _find_reference(request, sample), sample.has_labels
    context.progress(0.4)
    counts, by_score = sample.counts(), sample.score_counts()
    context.progress(0.7)
    if counts is not None:
        overall = _tally(counts.pooled(), request, labelled)[0]
        tallies = _tally(counts, request, labelled)
    else:
        tallies = [Tally(size=size) for size in np.bincount(sample.codes, sample.weights)]
        overall = Tally(size=sum(tally.size for tally in tallies))
    result = AuditResult(
        **sample.summary(),
        favorable=request.favorable,
        negative_predictions=sample.negative_predictions,
        negative_labels=sample.negative_labels,
        confidence=request.confidence,
        overall=overall,
        groups=[
            GroupAudit(group=g, **vars(t)) for g, t in zip(sample.groups, tallies, strict=True)
        ],
        warnings=[],
        provenance=context.provenance(),
    )
    if len(sample.groups) == 1:
        context.warn("one_group", "There is only one group, so there is nothing to compare.")
    if counts is not None:
        _add_comparisons(result, counts, reference, context)
    if by_score is not None:
        add_score_analysis(result, request, by_score, context)
    result.warnings = context.warnings
    return result


def _find_reference(request: AuditRequest, sample: Sample) -> int | None:
    if request.reference_group is None:
        return None
    pointer, columns = "/reference_group", request.group_columns
    wanted = {resolve(name, columns, pointer): v for name, v in request.reference_group.items()}
    if not len(wanted) == len(request.reference_group) == len(columns):
        detail = f"reference_group needs one value for each of {quote_all(columns)}."
        raise InvalidInput(detail, pointer=pointer)
    if (members := sample.table.find_groups([wanted], pointer) == 0).any():
        return int(sample.codes[members.argmax()])
    raise InvalidInput(
        f"There is no group {name_group(wanted)}. The groups are {name_groups(sample.groups, 10)}.",
        pointer=pointer,
    )


def _tally(counts: Counts, request: AuditRequest, labelled: bool) -> list[Tally]:
    rates = describe_rates(counts, confidence=request.confidence, labelled=labelled)
    favored = describe_favored(counts, request.favorable, request.confidence)
    sizes, selected = counts.everyone, counts.all_selected
    return [
        Tally(
            size=sizes[g],
            selected=selected[g],
            counts=cells if labelled else None,
            rates=rates[g],
            favorable_rate=favored[g],
        )
        for g, cells in enumerate(describe_counts(counts))
    ]


def _add_comparisons(
    result: AuditResult, counts: Counts, reference: int | None, context: Context
) -> None:
    """Fill in the gaps and impact ratios of `result`."""
    groups, labelled = [group.group for group in result.groups], result.overall.counts is not None
    result.gaps = describe_gaps(counts, groups, confidence=result.confidence, labelled=labelled)
    _warn_about_gaps(result.gaps, counts, groups, context)
    impact = impact_of(counts, result.favorable, reference=reference)
    result.reference_group = None if impact.reference is None else groups[impact.reference]
    for group, ratio, flagged in zip(result.groups, impact.ratios, impact.flagged, strict=True):
        group.impact_ratio, group.below_four_fifths = ratio, flagged
    warn_about_impact(impact, counts.everyone, groups, context)


def _warn_about_gaps(gaps: Gaps, counts: Counts, groups: list[Group], context: Context) -> None:
    driven: dict[int, list[str]] = {}
    incomplete: dict[str, list[str]] = {}
    for criterion in FAIRNESS_CRITERIA:
        gap: Gap = getattr(gaps, criterion.name)
        if gap.left_out:
            incomplete.setdefault(name_groups(gap.left_out), []).append(criterion.words)
        if gap.value and gap.rate and gap.highest and gap.lowest:
            people = RATES[gap.rate].denominator(counts)
            for g in map(groups.index, (gap.highest, gap.lowest)):
                if people[g] < SMALL_GROUP:
                    driven.setdefault(g, []).append(criterion.words)
    for names, criteria in incomplete.items():
        context.warn(
            "undefined_rate",
            f"The comparison for {', '.join(criteria)} leaves out {names}, where a rate is "
            "undefined. That is no evidence of equal treatment.",
        )
    for g, criteria in driven.items():
        context.warn(
            "small_group",
            f"The gap for {', '.join(criteria)} rests on a rate among fewer than {SMALL_GROUP} "
            f"people in {name_group(groups[g])}. Read its interval rather than its value.",
        )


KIND = JobKind(
    name="audit",
    path="/v1/classifier/audits",
    summary="Audit a classifier by group",
    description="Rates, fairness gaps and impact ratios for each group, with confidence intervals. "
    "A score also gets ROC curves, calibration, and the outcomes of one threshold for everyone.",
    request=AuditRequest,
    result=AuditResult,
    run=audit,
    table="groups",
    example={
        "data": {
            "columns": {
                "gender": ["F", "F", "F", "F", "M", "M", "M", "M"],
                "approved": [1, 1, 0, 0, 1, 1, 0, 0],
                "repaid": [1, 0, 1, 0, 1, 0, 1, 0],
                "people": [210, 40, 90, 160, 265, 70, 35, 130],
            }
        },
        "group_columns": ["gender"],
        "prediction_column": "approved",
        "label_column": "repaid",
        "weight_column": "people",
    },
)
