"""Audit a classifier: rates, gaps and impact ratios by group, each with its uncertainty."""

from app.core.classifier.counts import Counts
from app.core.classifier.criteria import FAIRNESS_CRITERIA
from app.core.classifier.impact import impact_ratios
from app.core.classifier.rates import RATES
from app.core.errors import InvalidInput
from app.core.text import fold, name_group, name_groups, quote_all
from app.schemas.classifier.audits import AuditRequest, AuditResult, GroupAudit, Tally
from app.schemas.classifier.common import Gap, Gaps
from app.schemas.common import Group
from app.services.classifier.audit_scores import add_score_analysis
from app.services.classifier.measures import (
    SMALL_GROUP,
    describe_counts,
    describe_gaps,
    describe_rates,
    warn_about_impact,
)
from app.services.classifier.sample import read_sample
from app.services.context import Context
from app.services.kind import JobKind
from app.tabular.names import resolve


def audit(request: AuditRequest, context: Context) -> AuditResult:
    sample = read_sample(request, context)
    reference = _find_reference(request, sample.groups)
    context.progress(0.4)
    counts, by_score = sample.counts(), sample.score_counts()
    context.progress(0.7)
    if counts is not None:
        overall, tallies = _tally(counts.pooled(), request)[0], _tally(counts, request)
    else:
        tallies = [Tally(size=g.positive.sum() + g.negative.sum()) for g in by_score or ()]
        overall = Tally(size=sum(tally.size for tally in tallies))
    result = AuditResult(
        rows=sample.rows,
        dropped_rows=sample.dropped_rows,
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
        _add_comparisons(result, request, counts, reference, context)
    if by_score is not None:
        add_score_analysis(result, request, by_score, context)
    result.warnings = context.warnings
    return result


def _find_reference(request: AuditRequest, groups: list[Group]) -> int | None:
    if request.reference_group is None:
        return None
    pointer, columns = "/reference_group", request.group_columns
    wanted = {resolve(name, columns, pointer): v for name, v in request.reference_group.items()}
    if not len(wanted) == len(request.reference_group) == len(columns):
        detail = f"reference_group needs one value for each of {quote_all(columns)}."
        raise InvalidInput(detail, pointer=pointer)
    for g, group in enumerate(groups):
        if all(fold(group[name]) == fold(value) for name, value in wanted.items()):
            return g
    raise InvalidInput(
        f"There is no group {name_group(wanted)}. The groups are {name_groups(groups, 10)}.",
        pointer=pointer,
    )


def _tally(counts: Counts, request: AuditRequest) -> list[Tally]:
    labelled = request.label_column is not None
    rates = describe_rates(counts, confidence=request.confidence, labelled=labelled)
    rows = zip(counts.size, counts.selected, describe_counts(counts), rates, strict=True)
    return [
        Tally(size=size, selected=selected, counts=cells if labelled else None, rates=group_rates)
        for size, selected, cells, group_rates in rows
    ]


def _add_comparisons(
    result: AuditResult,
    request: AuditRequest,
    counts: Counts,
    reference: int | None,
    context: Context,
) -> None:
    """Fill in the gaps and impact ratios of `result`."""
    groups = [group.group for group in result.groups]
    labelled = request.label_column is not None
    result.gaps = describe_gaps(counts, groups, confidence=request.confidence, labelled=labelled)
    _warn_about_gaps(result.gaps, counts, groups, context)
    impact = impact_ratios(counts.selected, counts.size, reference=reference)
    result.reference_group = None if impact.reference is None else groups[impact.reference]
    for group, ratio, flagged in zip(result.groups, impact.ratios, impact.flagged, strict=True):
        group.impact_ratio, group.below_four_fifths = ratio, flagged
    warn_about_impact(impact, counts.size, groups, context)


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
