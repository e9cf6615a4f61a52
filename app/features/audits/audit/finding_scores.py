"""What an audit says of a score without a threshold, which makes no decisions."""

from itertools import compress

import numpy as np

from app.core.stats.disparities import large_enough
from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.rates.report import estimates, sentences
from app.features.rates.report.terms import of_outcomes
from app.reports import words
from app.schemas.common import Caution


def find(request: AuditRequest, result: AuditResult) -> tuple[str, list[str]]:
    """The headline and the notes."""
    terms, score = of_outcomes(request), words.quoted(request.score_column or "")
    notes: list[str] = [
        Caution("No threshold was given, so this describes the score and audits no decisions.")
    ]
    large = large_enough(np.array([each.size for each in result.groups]))
    if summary := result.threshold_summary:
        best = summary.most_accurate
        text = (
            f"Of {words.counted(summary.thresholds_tried, 'threshold')} tried for everyone alike, "
            f"the most accurate is {words.exact(best.threshold)}, which is wrong for "
            f"{words.percent(best.loss)} of people."
        )
        if (gap := best.gaps.get("equalized_odds")) is not None and large.all():
            text += (
                f" Its error rates differ between groups by up to {words.points(gap)} percentage "
                "points in this data. Audit that threshold to learn how much of it may be chance."
            )
        notes.append(text)
    rarer = large_enough(np.array([_rarer_outcome(each) for each in result.groups]))
    scored = [each for each in compress(result.groups, rarer) if each.auc is not None]
    if ranked := sorted(scored, key=lambda each: each.auc or 0):
        ends = ranked if len(ranked) == 1 else [ranked[0], ranked[-1]]
        where = "each group"
        if len(ranked) < len(result.groups):
            where += " that has enough known outcomes of each kind"
        share = " to ".join(words.percent(each.auc) for each in ends)
        values = words.listing(_auc(each, result) for each in ends)
        meaning = (
            f"A pair is one person whose {terms.outcome_yes} and one whose {terms.outcome_no}. It "
            f"is in the right order where the first has the {request.score_direction} score, and a "
            f"tie counts as half. This share, the AUC, is {values}."
        )
        order = f"puts {share} of pairs in the right order."
        finding = words.headline(*(f"Within {where}, {s} {order}" for s in (score, "the score")))
        return finding, [meaning, *notes]
    if sentences.has_selective_labels(result):
        return (
            "This data cannot show how well the score ranks each group, because outcomes are "
            "missing unevenly."
        ), notes
    gaps = [shared.gaps.get("demographic_parity") for shared in result.shared_thresholds or ()]
    if (known := [gap for gap in gaps if gap is not None]) and not large.all():
        return (
            "Without a threshold or outcomes, this audit has no finding that small groups would "
            "not dominate."
        ), [*notes, "Give a threshold, or ask for the impact-ratio tables."]
    if known:
        return (
            "At the thresholds tried, the groups' selection rates in this data differ by up to "
            f"{words.points(max(known))} percentage points, some or all of which may be chance."
        ), notes
    return "There is only one group, so there is nothing to compare.", notes


def _rarer_outcome(each: GroupAudit) -> float:
    bands = each.calibration or []
    positives = sum(band.size * (band.base_rate.value or 0) for band in bands)
    return round(min(positives, sum(band.size for band in bands) - positives), 6)


def _auc(each: GroupAudit, result: AuditResult) -> str:
    text = f"{words.percent(each.auc)} for {words.group_phrase(each.group)}"
    if each.auc_interval is None or each.auc_interval.low is None:
        return text
    span = estimates.span(each.auc_interval, words.points)
    return f"{text} ({words.level(result.confidence)} interval {span})"
