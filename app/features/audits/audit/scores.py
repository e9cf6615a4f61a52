"""The parts of an audit that only a score has: curves, calibration and shared thresholds."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from app.core.audits.shared_thresholds import Sweep, sweep_thresholds
from app.core.stats.counts import ScoreCounts
from app.core.stats.criteria import FAIRNESS_CRITERIA
from app.core.stats.curves import Roc, auc_intervals, calibration, crossings, roc_curve
from app.core.stats.intervals import wilson
from app.core.stats.missing_labels import hides_ranking
from app.core.text import name_groups
from app.core.types import Floats
from app.core.warnings import Code
from app.features.audits.audit.schemas import (
    AuditRequest,
    AuditResult,
    CalibrationBin,
    GroupAudit,
    RocCrossing,
    RocPoint,
    SharedThreshold,
    ThresholdSummary,
)
from app.features.rates.measures import (
    UNEVEN_LABELS,
    describe_estimates,
    needs_labels,
    number_or_none,
)
from app.inputs.sample import Sample
from app.inputs.schemas import Estimate
from app.services.context import Context

LISTED_THRESHOLDS = 100
CALIBRATION_BINS = 10
# A score with this few values, such as a grade, gets a bin for each.
MOST_GRADES = 20
CROSSING_GROUPS = 8
# Curves that stay closer than this are one curve to a reader, however often they touch.
CROSSING_MARGIN = 0.01


@dataclass(frozen=True)
class _Budget:
    """A total that the groups share, so that time and the result's size stay bounded."""

    total: int
    least: int
    most: int

    def each(self, group_count: int) -> int:
        return min(max(self.total // group_count, self.least), self.most)


_THRESHOLDS = _Budget(total=200_000, least=50, most=1_000)
_ROC_POINTS = _Budget(total=20_000, least=12, most=102)


def add_score_analysis(
    result: AuditResult, request: AuditRequest, sample: Sample, context: Context
) -> None:
    """Fill in the fields of `result` and of its groups that concern the score.

    The sample has each score times the request's `score_sign`. The result has them as written.
    """
    sign, by_score = request.score_sign, sample.score_counts()
    as_given = sample.as_given().score_counts() if sample.weights_are == "sampling" else by_score
    assert by_score is not None and as_given is not None
    hidden = [sample.selective_labels and hides_ranking(counts) for counts in by_score]
    labelled = sample.has_labels and not any(hidden)
    own = None if request.threshold is None else sign * request.threshold
    sweep = sweep_thresholds(as_given, max_thresholds=_THRESHOLDS.each(len(by_score)), include=own)
    listed = set(sweep.spaced(LISTED_THRESHOLDS).tolist())
    if own is not None:
        listed.add(int(np.searchsorted(sweep.thresholds, own)))
    if labelled:
        result.threshold_summary, notable = _summarize(sweep, sign)
        listed |= notable
    if sample.has_labels:
        curves = _add_curves(result.groups, by_score, hidden, sign, request.confidence)
        result.roc_crossings = _describe_crossings(result.groups, curves)
        bins = MOST_GRADES if len(sweep.thresholds) <= MOST_GRADES else CALIBRATION_BINS
        cuts = sweep.thresholds[sweep.spaced(bins)]
        for group, counts in zip(result.groups, by_score, strict=True):
            group.calibration = _describe_calibration(counts, cuts, sign, request.confidence)
    result.shared_thresholds = [
        _describe_threshold(sweep, t, sign, labelled) for t in sorted(listed, reverse=sign < 0)
    ]
    _warn_about_scores(result.groups, by_score, request, context)


def _as_written(scores: Floats, sign: float) -> Floats:
    return sign * scores + 0.0  # Adding zero turns -0.0 into 0.0.


def _describe_threshold(
    sweep: Sweep, t: int, sign: float, labelled: bool = True
) -> SharedThreshold:
    return SharedThreshold(
        threshold=_as_written(sweep.thresholds[t], sign),
        selection_rate=sweep.selection_rate[t],
        loss=sweep.loss[t] if labelled else None,
        gaps={
            c.name: number_or_none(sweep.gaps[c.name][t])
            if labelled or not needs_labels(c)
            else None
            for c in FAIRNESS_CRITERIA
        },
    )


def _summarize(sweep: Sweep, sign: float) -> tuple[ThresholdSummary, set[int]]:
    """The summary, and the positions in the sweep of the thresholds that it names."""
    best = sweep.most_accurate()
    fairest = {criterion.name: sweep.fairest(criterion.name) for criterion in FAIRNESS_CRITERIA}
    summary = ThresholdSummary(
        thresholds_tried=len(sweep.thresholds),
        exhaustive=sweep.exhaustive,
        constant_loss=sweep.constant_loss,
        most_accurate=_describe_threshold(sweep, best, sign),
        fairest={
            name: None if t is None else _describe_threshold(sweep, t, sign)
            for name, t in fairest.items()
        },
    )
    return summary, {best, *(t for t in fairest.values() if t is not None)}


def _add_curves(
    groups: list[GroupAudit],
    by_score: list[ScoreCounts],
    hidden: list[bool],
    sign: float,
    confidence: float,
) -> list[Roc | None]:
    most = _ROC_POINTS.each(len(groups))
    curves = [
        None if hide else roc_curve(counts, max_points=most)
        for counts, hide in zip(by_score, hidden, strict=True)
    ]
    curves = [c and replace(c, thresholds=_as_written(c.thresholds, sign)) for c in curves]
    summaries = [(np.nan, 0, 0) if c is None else (c.auc, c.positives, c.negatives) for c in curves]
    auc, positives, negatives = np.array(summaries).T
    intervals = auc_intervals(auc, positives, negatives, confidence=confidence)
    estimates = describe_estimates(intervals, "the group does not have both outcomes")
    for g in np.flatnonzero(hidden):
        estimates[g] = Estimate(reason=f"{UNEVEN_LABELS}.")
    for group, curve, estimate in zip(groups, curves, estimates, strict=True):
        group.auc, group.auc_interval = estimate.value, estimate
        group.roc = None if curve is None else _describe_roc(curve)
    return curves


def _describe_roc(curve: Roc) -> list[RocPoint]:
    points = np.array([curve.thresholds, curve.false_positive_rate, curve.true_positive_rate]).T
    return [
        RocPoint(threshold=number_or_none(t), false_positive_rate=fpr, true_positive_rate=tpr)
        for t, fpr, tpr in points.tolist()
    ]


def _describe_calibration(
    counts: ScoreCounts, cuts: Floats, sign: float, confidence: float
) -> list[CalibrationBin]:
    if not len(counts.scores):
        return []
    bins = calibration(counts, cuts)
    rates = wilson(bins.positives, bins.size, confidence=confidence)
    ends = np.sort(
        _as_written(np.array([bins.min_score, bins.mean_score, bins.max_score]), sign), 0
    )
    return [
        CalibrationBin(
            min_score=ends[0, b],
            mean_score=ends[1, b],
            max_score=ends[2, b],
            size=bins.size[b],
            base_rate=rate,
        )
        for b, rate in enumerate(describe_estimates(rates, "there are no rows"))
    ][:: int(sign)]


def _describe_crossings(groups: list[GroupAudit], curves: list[Roc | None]) -> list[RocCrossing]:
    drawn = [(group, curve) for group, curve in zip(groups, curves, strict=True) if curve]
    largest = sorted(drawn, key=lambda pair: -pair[0].size)[:CROSSING_GROUPS]
    return [
        RocCrossing(
            groups=[first.group, second.group],
            thresholds=list(crossing.thresholds),
            false_positive_rate=crossing.false_positive_rate,
            true_positive_rate=crossing.true_positive_rate,
        )
        for (first, first_curve), (second, second_curve) in combinations(largest, 2)
        for crossing in crossings(first_curve, second_curve, margin=CROSSING_MARGIN)
    ]


def _warn_about_scores(
    groups: list[GroupAudit], by_score: list[ScoreCounts], request: AuditRequest, context: Context
) -> None:
    pairs = zip(groups, by_score, strict=True)
    if constant := [g.group for g, counts in pairs if counts.is_constant and g.size > 1]:
        context.warn(
            Code.CONSTANT_SCORE,
            f"The score is constant in {name_groups(constant)}: it ranks nobody there.",
        )
    if backwards := [g.group for g in groups if g.auc is not None and g.auc < 0.5 - 1e-9]:
        context.warn(
            Code.REVERSED_SCORE,
            f"The AUC is below 0.5 in {name_groups(backwards)}: {request.score_direction} scores "
            "go with the outcome no there. Unless the AUC's interval shows that this may be "
            "chance, check `score_direction` and `positive_label`.",
        )
