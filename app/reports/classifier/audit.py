"""The report of an audit."""

from app.core.classifier.rates import RATES
from app.reports import words
from app.reports.charts.rows import Panel, row_chart
from app.reports.classifier import rates, scores
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate
from app.schemas.classifier.audits import AuditRequest, AuditResult, GroupAudit
from app.schemas.classifier.common import Gap, Gaps, Rates

_DECISION_RATES = ["selection_rate", "true_positive_rate", "false_positive_rate"]
_OUTCOME_RATES = ["base_rate", "precision", "false_omission_rate"]


def describe(request: AuditRequest, result: AuditResult) -> Report:
    labelled = request.label_column is not None
    finding, details = (
        scores.finding(result) if result.gaps is None else _finding(result, result.gaps)
    )
    report = Report(
        title="Classifier audit",
        finding=finding,
        details=details
        + _impact(result)
        + rates.terms(request)
        + rates.dropped(result.dropped_rows),
        figures=_figures(result),
        method=_method(result, labelled),
    )
    if result.gaps is not None:
        report.charts += _rate_charts(result, labelled) + _gap_chart(result, result.gaps)
        report.tables += [_gap_table(result, result.gaps), *_group_tables(result, labelled)]
    if request.score_column is not None:
        report.charts += scores.charts(result, request.threshold)
        report.tables += scores.tables(result)
    return report


def _measured(gaps: Gaps) -> dict[str, Gap]:
    return {name: gap for name, gap in gaps if gap.value is not None}


def _finding(result: AuditResult, gaps: Gaps) -> tuple[str, list[str]]:
    measured = _measured(gaps)
    if not measured:
        return "There is only one group, so there is nothing to compare.", []
    shown = [name for name, gap in measured.items() if gap.low]
    confidence = words.level(result.confidence)
    if not shown:
        allowed = max(gap.high or 0 for gap in measured.values())
        widest = max(measured.values(), key=lambda gap: gap.value or 0)
        return (
            "This data does not show a difference between the groups, and does not rule out a "
            f"gap of up to {words.at_most(100 * allowed)} percentage points.",
            [
                f"At {confidence} confidence, every gap that could be measured may be due to "
                "chance. That is not evidence that the groups are treated alike.",
                _describe_gap(result, widest, "widest"),
            ],
        )
    clearest = max(measured.values(), key=lambda gap: gap.low or 0)
    finding = "The groups are selected at different rates, by more than chance explains."
    details = [_describe_gap(result, clearest, "clearest")]
    if len(measured) > 1:
        finding = (
            f"The groups differ by more than chance explains on {len(shown)} of "
            f"{len(measured)} fairness criteria."
        )
        details.append(
            f"A difference shows for {words.listing(name.replace('_', ' ') for name in shown)}. "
            "Where the groups' outcomes differ, criteria can conflict, so which matters is a "
            "judgment about the decision. An audit does not show why groups differ."
        )
    return finding, details


def _describe_gap(result: AuditResult, gap: Gap, which: str) -> str:
    if not (gap.value and gap.rate and gap.highest and gap.lowest):
        return "In this data, the rates that could be compared are equal across the groups."
    rate = gap.rate

    def rate_of(each: GroupAudit) -> str:
        value = rates.pick(each.rates, rate).value
        shown = "undefined" if value is None else words.percent(value)
        return f"{shown} for {words.group_phrase(each.group)}"

    ends = [next(e for e in result.groups if e.group == end) for end in (gap.highest, gap.lowest)]
    text = (
        f"The {which} gap is in {rates.MEANINGS[rate]}: {rate_of(ends[0])} against "
        f"{rate_of(ends[1])}, or {words.points(gap.value)} percentage points. "
    )
    interval = f"{rates.interval(gap)} points, at {words.level(result.confidence)} confidence"
    if len(result.groups) == 2:
        return f"{text}Allowing for chance, the gap is {interval}."
    text += f"Allowing for chance, the widest gap between any two groups is {interval}."
    # The extremes are often small groups, which say little about most people.
    main = sorted(result.groups, key=lambda each: -each.size)[:2]
    if any(each not in ends for each in main):
        text += (
            f" In the two largest groups, the share is {rate_of(main[0])} and {rate_of(main[1])}."
        )
    return text


def _impact(result: AuditResult) -> list[str]:
    below = [each for each in result.groups if each.below_four_fifths]
    if not below or result.reference_group is None:
        return []
    lowest = min(below, key=lambda each: each.impact_ratio or 0)
    return [
        f"The selection rate of {words.counted(len(below), 'group')} is below four fifths of that "
        f"of {words.group_phrase(result.reference_group)}. The lowest ratio is "
        f"{words.ratio(lowest.impact_ratio, below=True)}, for {words.group_phrase(lowest.group)}."
    ]


def _figures(result: AuditResult) -> list[KeyFigure]:
    size = result.overall.size
    weighted = "" if size == result.rows else f"weighted, from {words.counted(result.rows, 'row')}"
    by = f"by {words.columns(result.groups[0].group)}"
    figures = [
        KeyFigure("People", words.count(size), weighted),
        KeyFigure("Groups", words.count(len(result.groups)), by),
    ]
    for label, name in (("Selected", "selection_rate"), ("Correct predictions", "accuracy")):
        if (rate := rates.pick(result.overall.rates, name)).value is not None:
            figures.append(KeyFigure(label, words.percent(rate.value), rates.interval(rate)))
    return figures


def _rate_charts(result: AuditResult, labelled: bool) -> list[Chart]:
    groups, remark = largest(result.groups, lambda each: each.size)
    names = [words.group_text(each.group) for each in groups]

    def panel(rate: str) -> Panel:
        series = rates.with_intervals([rates.pick(each.rates, rate) for each in groups])
        return Panel(rates.heading(rate), [series], percent=True)

    lines = f"Lines are {words.level(result.confidence)} intervals; an undefined rate has no dot."
    if not labelled:
        ratios = rates.ratio_bars([(each.impact_ratio, each.below_four_fifths) for each in groups])
        panels = [panel("selection_rate"), Panel("Impact ratio", ratios, line=0.8)]
        return [Chart("Who is selected", lines + remark, row_chart(names, panels))]
    return [
        Chart(
            "Who is selected",
            "Among everyone, among those whose outcome was yes, and among those whose outcome was "
            f"no. {lines}{remark}",
            row_chart(names, [panel(rate) for rate in _DECISION_RATES]),
        ),
        Chart(
            "How often the outcome was yes",
            f"Among everyone, among the selected, and among those not selected.{remark}",
            row_chart(names, [panel(rate) for rate in _OUTCOME_RATES]),
        ),
    ]


def _gap_chart(result: AuditResult, gaps: Gaps) -> list[Chart]:
    if len(measured := _measured(gaps)) < 2:
        return []
    panel = Panel("Gap", [rates.with_intervals(list(measured.values()))], percent=True)
    caption = (
        f"The largest difference between two groups, with its {words.level(result.confidence)} "
        "interval. Where the line reaches zero, the data does not show a difference."
    )
    images = row_chart([rates.heading(name) for name in measured], [panel])
    return [Chart("The gap by each criterion", caption, images)]


def _gap_table(result: AuditResult, gaps: Gaps) -> Table:
    def between(gap: Gap) -> str | Cell:
        if not (gap.value and gap.rate and gap.highest and gap.lowest):
            return gap.reason or words.ABSENT
        ends = f"{words.group_name(gap.highest)} over {words.group_name(gap.lowest)}"
        return Cell(ends, RATES[gap.rate].words)

    return tabulate(
        "Gaps",
        list(gaps),
        {
            "Criterion": lambda item: Cell(rates.heading(item[0]), rates.compares(item[0])),
            "Widest difference": lambda item: between(item[1]),
            "Gap": lambda item: rates.gap_cell(item[1]),
            "Beyond chance": lambda item: (
                words.ABSENT if item[1].low is None else ("yes" if item[1].low else "not shown")
            ),
        },
        f"In percentage points, with {words.level(result.confidence)} intervals.",
        text_columns=2,
    )


def _group_tables(result: AuditResult, labelled: bool) -> list[Table]:
    header = words.group_header(result.groups[0].group)
    intervals = f"Beneath each rate is its {words.level(result.confidence)} interval."
    reference = result.reference_group
    against = f" Impact ratios compare with {words.group_phrase(reference)}." if reference else ""
    selection = tabulate(
        "Selection by group",
        result.groups,
        {
            header: _name,
            "People": lambda each: words.count(each.size),
            "Selected": lambda each: words.count(each.selected),
            **rates.rate_columns(_DECISION_RATES[: 3 if labelled else 1], _rates),
            "Impact ratio": lambda e: rates.ratio_cell(e.impact_ratio, e.below_four_fifths),
        },
        intervals + against,
    )
    if not labelled:
        return [selection]
    columns: Columns[GroupAudit] = {header: _name}
    columns |= rates.rate_columns([*_OUTCOME_RATES, "accuracy"], _rates)
    outcomes = tabulate("Outcomes by group", result.groups, columns, intervals)
    return [selection, outcomes]


def _name(each: GroupAudit) -> str:
    return words.group_name(each.group)


def _rates(each: GroupAudit) -> Rates | None:
    return each.rates


def _method(result: AuditResult, labelled: bool) -> list[str]:
    method = [rates.SELECTED]
    if labelled:
        method[0] += (
            f" {rates.define(rates.MEANINGS)} The base rate is the share whose outcome was yes. "
            "The recorded outcomes are taken as true: any bias in them is not detected."
        )
    if result.gaps is not None:
        method += [
            "Rates have Wilson intervals. A gap is the largest difference between two groups in a "
            "criterion's rates. Its interval holds for all pairs of groups at once, but for one "
            "criterion at a time. Intervals treat people as independent draws from those whom "
            "the classifier will meet, and weights as numbers of people.",
            rates.FOUR_FIFTHS,
        ]
    return method
