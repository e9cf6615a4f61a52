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
    headline, notes = found.headline(), found.notes()
    if adjusted := _among_alike(request, result, found.worse_off):
        notes = [f"Before the controls: {headline}", *notes, sentences.BIASED_CONTROL]
        headline = adjusted
    if result.verdict:
        notes = [*sentences.verdict_notes(result.verdict), headline, *notes]
        headline = sentences.verdict_headline(result.verdict)
    return Finding(headline=headline, notes=notes + _trends(request, result) + reading)


def _among_alike(request: AuditRequest, result: AuditResult, lead: GroupAudit | None) -> str:
    """A headline on the headline's group, or else on the largest that has an adjusted figure."""
    compared = [each for each in result.groups if each.adjusted]
    chosen = lead if lead and lead.adjusted else max(compared, key=lambda e: e.size, default=None)
    if chosen is None or chosen.adjusted is None:
        return ""
    pair = " against ".join(words.group_phrases(chosen.group, result.reference_group or {}))
    return words.headline(
        *(
            sentences.among_alike(request, who, chosen.adjusted, estimates.points, " points", named)
            for who in (f"{pair} in the good outcome", "one group against the reference")
            for named in (True, False)
        )
    )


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
