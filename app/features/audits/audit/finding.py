"""What an audit says: its verdict, or else the difference that is both large and certain."""

from app.features.audits.audit import finding_scores
from app.features.audits.audit.disparities import Disparities
from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.rates.report import estimates, sentences
from app.reports import words
from app.schemas.common import Finding


def find(request: AuditRequest, result: AuditResult) -> Finding:
    reading = [sentences.good_outcome(request, result), *sentences.coding(request, result)]
    if result.gaps is None:
        headline, notes = finding_scores.find(result, request.score_direction)
        return Finding(headline=headline, notes=notes + reading)
    found = Disparities(request, result, result.gaps)
    headline = found.headline()
    notes = [*_among_alike(request, result, found.worse_off), *found.notes()]
    if result.verdict:
        notes = [*sentences.verdict_notes(result.verdict), headline, *notes]
        headline = sentences.verdict_headline(result.verdict)
    return Finding(headline=headline, notes=notes + _trends(request, result) + reading)


def _among_alike(request: AuditRequest, result: AuditResult, lead: GroupAudit | None) -> list[str]:
    """A note on the headline's group, or else on the largest that has an adjusted figure."""
    compared = [each for each in result.groups if each.adjusted]
    chosen = lead if lead and lead.adjusted else max(compared, key=lambda e: e.size, default=None)
    if chosen is None or chosen.adjusted is None:
        return []
    pair = " against ".join(words.group_phrases(chosen.group, result.reference_group or {}))
    who = f"{pair} in the good outcome"
    text = sentences.among_alike(request, who, chosen.adjusted, estimates.points, " points")
    if 0 < (matched := chosen.adjusted.share_compared) < 0.95:
        text += f" That covers the {words.percent(matched)} of the group who had a match."
    return [text, sentences.BIASED_CONTROL]


def _trends(request: AuditRequest, result: AuditResult) -> list[str]:
    if not (request.period and result.periods):
        return []
    by_size = sorted(result.groups, key=lambda each: -each.size)
    return sentences.trend_findings(
        [(words.group_phrase(each.group), each.trend) for each in by_size],
        words.group_phrase(result.reference_group or {}),
        [period.period for period in result.periods],
        request.period.every,
        result.confidence,
    )
