"""The parts of an audit's report on the controls."""

from app.features.audits.audit.finding import among_alike
from app.features.audits.audit.report_comparisons import table_by_part
from app.features.audits.audit.schemas import Adjusted, AuditRequest, AuditResult
from app.features.audits.shared import alike_report
from app.features.audits.shared.alike_finding import Compared
from app.features.rates.report import estimates
from app.reports.parts import Cell, Report


def add_controls(report: Report, request: AuditRequest, result: AuditResult) -> None:
    if (alike := among_alike(request, result)) is None:
        return
    first, *rest = alike_report.tables(alike, {"Ratio": _ratio})
    report.tables.insert(int(result.verdict is not None), first)
    report.leading_tables += 1
    report.tables += rest
    report.charts[:0] = alike_report.charts(alike)
    report.method += alike_report.method(alike)
    if strata := result.strata:
        count = result.strata_count or 0
        more = f" These are {len(strata):,} of {count:,} strata." * (count > len(strata))
        parts = [(estimates.conditions(each.conditions), each.size, each.groups) for each in strata]
        report.tables.append(table_by_part("Stratum", parts, result, more))


def _ratio(each: Compared) -> Cell:
    assert isinstance(each.adjusted, Adjusted)
    return estimates.cell(each.adjusted.ratio, estimates.ratio)
