"""What an audit says: its verdict, or else the difference that is both large and certain."""

from app.features.audits.audit import finding_scores
from app.features.audits.audit.disparities import Disparities
from app.features.audits.audit.schemas import AuditRequest, AuditResult
from app.features.audits.shared.alike_finding import AmongAlike, Compared, Unit, led_by_verdict
from app.features.rates.report import sentences
from app.reports import words
from app.schemas.common import Finding


def find(request: AuditRequest, result: AuditResult) -> Finding:
    reading = [sentences.good_outcome(request, result), *sentences.coding(request, result)]
    if result.gaps is None:
        headline, notes = finding_scores.find(result, request.score_direction)
        return Finding(headline=headline, notes=notes + reading)
    found = Disparities(request, result, result.gaps)
    headline, notes = found.headline(), found.notes()
    if alike := among_alike(request, result):
        adjusted = alike.finding(headline)
        headline, notes = adjusted.headline, adjusted.notes + notes
    if result.verdict:
        headline, notes = led_by_verdict(result.verdict, alike, headline, notes)
    return Finding(headline=headline, notes=notes + _trends(request, result) + reading)


def among_alike(request: AuditRequest, result: AuditResult) -> AmongAlike | None:
    compared = [
        Compared(
            e.group, e.size, e.versus_reference["favorable_rate"].difference, e.adjusted, e.drivers
        )
        for e in result.groups
        if e.adjusted and e.versus_reference
    ]
    if not compared:
        return None
    return AmongAlike(
        result=result,
        controls=request.control_columns,
        compared=compared,
        reference=result.reference_group or {},
        picked=request.reference_group is None,
        confidence=result.confidence,
        unit=Unit(),
        strata=result.strata or (),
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
