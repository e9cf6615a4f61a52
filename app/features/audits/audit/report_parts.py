"""The parts of an audit's report on the controls."""

from app.features.audits.audit.report_comparisons import table_by_part
from app.features.audits.audit.schemas import Adjusted, AuditResult
from app.features.audits.shared import alike_report
from app.features.audits.shared.alike_finding import AmongAlike, Compared
from app.features.rates.report import estimates
from app.features.rates.report.terms import Terms
from app.reports.parts import Cell, Report


def add_controls(report: Report, alike: AmongAlike, terms: Terms, result: AuditResult) -> None:
    first, *rest = alike_report.tables(alike, {"Ratio": _ratio})
    report.tables.insert(int(result.verdict is not None), first)
    report.leading_tables += 1
    report.tables += rest
    report.method += alike_report.method(alike)
    if strata := result.strata:
        count = result.strata_count or 0
        more = f" These are {len(strata):,} of {count:,} strata." * (count > len(strata))
        parts = [(estimates.conditions(each.conditions), each.size, each.groups) for each in strata]
        report.tables.append(table_by_part("Stratum", parts, result, terms, more))


def _ratio(each: Compared) -> Cell:
    assert isinstance(each.adjusted, Adjusted)
    return estimates.cell(each.adjusted.ratio, estimates.ratio)
