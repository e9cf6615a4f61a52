"""The parts of an audit's report on the reference group, the controls and the periods."""

from collections import Counter
from functools import partial

from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit, Stratum
from app.features.rates.report import estimates, questions, rates
from app.features.rates.schemas import Comparison, GroupTally, Period
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.parts import Cell, Chart, Columns, Table, largest, tabulate

_SHOWN = ("favorable_rate", "true_positive_rate", "false_positive_rate", "precision")
_MOST_COLUMNS = 5


def _versus(each: GroupAudit, rate: str = "favorable_rate") -> Comparison | None:
    return (each.versus_reference or {}).get(rate)


def _good(result: AuditResult) -> str:
    return "Selection rate" if result.favorable == "yes" else "Share not selected"


def _against(result: AuditResult) -> str:
    return words.group_phrase(result.reference_group or {})


def among_alike(request: AuditRequest, result: AuditResult, lead: GroupAudit | None) -> str:
    """A sentence on the headline's group, or else on the largest that has an adjusted figure."""
    compared = [each for each in result.groups if each.adjusted]
    chosen = lead if lead and lead.adjusted else max(compared, key=lambda e: e.size, default=None)
    if chosen is None or chosen.adjusted is None:
        return ""
    who = f"{words.group_phrase(chosen.group)} against {_against(result)} in the good outcome"
    text = questions.among_alike(request, who, chosen.adjusted, estimates.points, " points")
    if 0 < (matched := chosen.adjusted.share_compared) < 0.95:
        text += f" That covers the {words.percent(matched)} of the group who had a match."
    return text


def details(request: AuditRequest, result: AuditResult) -> list[str]:
    found = [questions.BIASED_CONTROL] if result.strata else []
    if not (request.period and result.periods):
        return found
    by_size = _largest(result, len(result.groups))
    return found + questions.trend_findings(
        [(words.group_phrase(each.group), each.trend) for each in by_size],
        _against(result),
        [period.period for period in result.periods],
        request.period.every,
        result.confidence,
    )


def charts(request: AuditRequest, result: AuditResult) -> list[Chart]:
    found = []
    compared, remark = largest([e for e in result.groups if e.adjusted], lambda each: each.size)
    if compared:
        raw = [v.difference if (v := _versus(each)) else Estimate() for each in compared]
        alike = [each.adjusted.difference if each.adjusted else Estimate() for each in compared]
        found.append(
            estimates.difference_chart(
                "Before and after the controls",
                "Each group's share with the good outcome, less that of "
                f"{_against(result)}.{remark}",
                [words.group_text(each.group) for each in compared],
                {"Raw": raw, "Among people alike": alike},
                "points",
            )
        )
    if request.period and (periods := result.periods):
        shown = _largest(result, questions.MOST_LINES)
        lines = [
            questions.Line(words.group_text(e.group), [_rate_in(p.groups, e) for p in periods])
            for e in shown
        ]
        remark = " Only the largest groups are drawn." * (len(shown) < len(result.groups))
        elapsed, first = [period.elapsed for period in periods], periods[0].period
        found.append(
            questions.trend_chart(
                _good(result), request.period.every, first, elapsed, lines, remark
            )
        )
    return found


def _largest(result: AuditResult, most: int) -> list[GroupAudit]:
    return sorted(result.groups, key=lambda each: -each.size)[:most]


def _rate_in(tallies: list[GroupTally], of: GroupAudit) -> Estimate | None:
    return next((each.favorable_rate for each in tallies if each.group == of.group), None)


def tables(request: AuditRequest, result: AuditResult) -> list[Table]:
    found = _versus_table(request, result) + _adjusted_table(result)
    shown = _largest(result, _MOST_COLUMNS)
    headers = dict(
        zip(words.labels([words.group_text(e.group) for e in shown]), shown, strict=True)
    )
    caption = f"{_good(result)}, with its interval."
    caption += " Only the largest groups are shown." * (len(shown) < len(result.groups))

    def by_group(tallies: list[GroupTally], of: GroupAudit) -> Cell:
        rate = _rate_in(tallies, of)
        return Cell(words.ABSENT) if rate is None else rates.rate_cell(rate)

    for title, parts in (("By stratum", result.strata), ("By period", result.periods)):
        if not parts:
            continue
        rows = [
            (estimates.conditions(p.conditions) if isinstance(p, Stratum) else p.period, p)
            for p in parts
        ]
        columns: Columns[tuple[str, Stratum | Period]] = {
            title.removeprefix("By ").capitalize(): lambda row: row[0],
            "People": lambda row: words.count(row[1].size),
        }
        for header, each in headers.items():
            # The space keeps a group that is named like one of the first columns apart from it.
            columns[f"{header} "] = partial(lambda row, of: by_group(row[1].groups, of), of=each)
        count = result.strata_count or 0 if parts is result.strata else 0
        more = f" These are the {len(parts):,} largest of {count:,} strata." * (count > len(parts))
        found.append(tabulate(title, rows, columns, caption + more))
    return found


def _versus_table(request: AuditRequest, result: AuditResult) -> list[Table]:
    rows = [
        (each, rate, comparison)
        for each in result.groups
        for rate in _SHOWN
        if (comparison := _versus(each, rate)) and comparison.difference.value is not None
    ]
    if not rows:
        return []
    picked = request.reference_group is None
    allowance = "for having compared each group with it"
    if picked:
        allowance = "for every pair of groups, since the reference was picked for being highest"
    table = tabulate(
        f"Against {_against(result)}",
        rows,
        {
            "Group": lambda row: words.group_name(row[0].group),
            "Rate": lambda row: _good(result) if row[1] == _SHOWN[0] else rates.heading(row[1]),
            "Difference, in points": lambda row: estimates.cell(
                row[2].difference, estimates.points
            ),
            "Ratio": lambda row: estimates.cell(row[2].ratio, estimates.ratio),
            "p-value": lambda row: estimates.p_value(row[2].p_value),
            "Adjusted p-value": lambda row: estimates.p_value(
                row[2].p_value_all_pairs if picked else row[2].p_value_adjusted
            ),
        },
        f"Each {words.level(result.confidence)} interval holds on its own. The p-value is from "
        f"Fisher's exact test, and the adjusted one allows {allowance}.",
        text_columns=2,
    )
    return [table]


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
        f"The share with the good outcome against that of {_against(result)}, averaged over "
        f"{words.counted(result.strata_count or 0, 'stratum', 'strata')} by Mantel and Haenszel's "
        "method." + f" {words.listing(cut)}, and people within a band still differ." * bool(cut),
    )
    return [table]
