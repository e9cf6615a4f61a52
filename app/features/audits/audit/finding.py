"""What an audit says: its verdict, or else the difference that is both large and certain."""

from app.features.audits.audit import finding_scores
from app.features.audits.audit.disparities import Disparities
from app.features.audits.audit.schemas import AuditRequest, AuditResult
from app.features.audits.shared.alike_finding import AmongAlike, Compared, Unit, led_by_verdict
from app.features.rates.report import sentences
from app.features.rates.report.terms import terms_of
from app.reports import words
from app.schemas.common import Finding


def find(request: AuditRequest, result: AuditResult) -> Finding:
    reading = [sentences.good_outcome(request, result), *sentences.coding(request, result)]
    if result.gaps is None:
        headline, notes = finding_scores.find(request, result)
        return Finding.of(headline, notes + reading)
    found = Disparities(request, result, result.gaps)
    headline, notes = found.headline(), found.notes()
    alike = among_alike(request, result)
    if alike or result.verdict:
        # The key figures, which would give this gap, are then those of the other headline.
        headline = " ".join([headline, *map(found.gap, found.leading[:1])])
    if alike:
        headline, adjusted = alike.finding(headline)
        notes = adjusted + notes
    if result.verdict:
        headline, notes = led_by_verdict(result.verdict, alike, headline, notes)
    return Finding.of(headline, notes + _trends(request, result) + reading)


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
        unit=Unit(terms=terms_of(request, result.favorable)),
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
