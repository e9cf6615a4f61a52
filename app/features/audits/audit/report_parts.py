"""The parts of an audit's report on the controls."""

from collections import Counter

from app.features.audits.audit.report_comparisons import against, table_by_part, versus
from app.features.audits.audit.schemas import AuditRequest, AuditResult
from app.features.rates.report import estimates, questions
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.parts import Chart, Table, largest, tabulate


def charts(request: AuditRequest, result: AuditResult) -> list[Chart]:
    found = []
    compared, remark = largest([e for e in result.groups if e.adjusted], lambda each: each.size)
    if compared:
        raw = [v.difference if (v := versus(each)) else Estimate() for each in compared]
        alike = [each.adjusted.difference if each.adjusted else Estimate() for each in compared]
        found.append(
            questions.difference_chart(
                "Before and after the controls",
                "Each group's share with the good outcome, less that of "
                f"{against(result)}.{remark}",
                [words.group_text(each.group) for each in compared],
                {"Raw": raw, "Among people alike": alike},
                "points",
            )
        )
    return found


def tables(request: AuditRequest, result: AuditResult) -> list[Table]:
    if not (strata := result.strata):
        return _adjusted_table(result)
    count = result.strata_count or 0
    more = f" These are the {len(strata):,} largest of {count:,} strata." * (count > len(strata))
    parts = [(estimates.conditions(each.conditions), each.size, each.groups) for each in strata]
    return [*_adjusted_table(result), table_by_part("Stratum", parts, result, more)]


def _adjusted_table(result: AuditResult) -> list[Table]:
    if not (rows := [(each, each.adjusted) for each in result.groups if each.adjusted]):
        return []
    bands = Counter(band.column for band in result.bands or ())
    cut = [
        f"{words.quoted(name)} is cut into {words.counted(n, 'band')}" for name, n in bands.items()
    ]
    table = tabulate(
        "Among people who are alike",
        rows,
        {
            "Group": lambda row: words.group_name(row[0].group),
            "Had a match": lambda row: words.percent(row[1].share_compared),
            "Difference, in points": lambda row: estimates.cell(
                row[1].difference, estimates.points
            ),
            "Ratio": lambda row: estimates.cell(row[1].ratio, estimates.ratio),
            "p-value": lambda row: estimates.p_value(row[1].p_value),
        },
        f"The share with the good outcome against that of {against(result)}, averaged over "
        f"{words.counted(result.strata_count or 0, 'stratum', 'strata')} by Mantel and Haenszel's "
        "method." + f" {words.listing(cut)}, and people within a band still differ." * bool(cut),
    )
    return [table]
