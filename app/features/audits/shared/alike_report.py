"""What a report shows of people who are alike."""

from itertools import accumulate

from app.features.audits.shared.alike_finding import AmongAlike, Compared
from app.features.audits.shared.schemas import (
    Coefficient,
    ComparedStratum,
    GroupInStratum,
    LinearEffect,
    LogitEffect,
    StratumComparison,
)
from app.features.rates.report import estimates, rates
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import MUTED, Panel, Series, nth_look, row_chart
from app.reports.parts import Cell, Chart, Columns, Table, largest, tabulate

_MOST_STRATA = 30
_METHODS = {
    "strata": "Adjusted figures compare people within strata that agree in every control. A "
    "stratum weighs more where it has many of both groups, as in Mantel and Haenszel's method.",
    "model": "Adjusted figures come from a partially linear model. Boosted trees learn from other "
    "people's rows what the controls predict, so they follow cut-offs, grids and curves. People "
    "weigh more where both groups are found among those like them.",
    None: "These adjusted figures are those of an earlier release, which took a numeric control as "
    "bands or as a straight line. That can blame a group for a cut-off or a grid in the control. "
    "Run the job again for figures that follow it.",
}
_REGRESSION = (
    "The conventional regression takes each number as a straight line, adds up the controls, and "
    "extends those lines to people who have nobody like them. Where decisions do not work that "
    "way, it differs from the adjusted figure, which is then the one to rely on."
)


def method(alike: AmongAlike) -> list[str]:
    return [_METHODS[alike.result.adjusted_by], *[_REGRESSION] * bool(alike.result.coefficients)]


def charts(alike: AmongAlike) -> list[Chart]:
    shown, remark = largest(alike.compared, lambda each: each.size)
    series = [
        _dots(alike, [each.raw for each in shown], "Before the controls", 0),
        _dots(alike, [each.adjusted.difference for each in shown], "Among people alike", 1),
    ]
    panel = Panel(f"Difference in {alike.unit.subject}, in {alike.unit.name}", series, line=0)
    caption = (
        f"Each group against {words.group_phrase(alike.reference)}. Lines are "
        f"{words.level(alike.confidence)} intervals.{remark}"
    )
    images = row_chart([words.group_text(each.group) for each in shown], [panel])
    found = [Chart("Before and after the controls", caption, images)]
    return found + _drivers_chart(alike, alike.lead)


def _dots(alike: AmongAlike, values: list[Estimate], name: str, look: int) -> Series:
    def plain(end: float | None) -> float | None:
        return None if end is None else alike.unit.plain(end)

    scaled = [Estimate(value=plain(e.value), low=plain(e.low), high=plain(e.high)) for e in values]
    return rates.with_intervals(scaled, name, nth_look(look))


def _drivers_chart(alike: AmongAlike, lead: Compared) -> list[Chart]:
    if not lead.drivers or lead.raw.value is None:
        return []
    steps = [-(each.explained.value or 0) for each in lead.drivers]
    left = [alike.unit.plain(each) for each in accumulate(steps, initial=lead.raw.value)]
    between = [Estimate()] * len(steps)
    series = [
        Series(
            [None, *left[1:], None],
            "What a control accounts for",
            MUTED,
            bars=True,
            starts=[None, *left[:-1], None],
        ),
        _dots(alike, [lead.raw, *between, lead.adjusted.difference], "The gap", 0),
    ]
    names = ["Raw gap", *(each.column for each in lead.drivers), "Among people alike"]
    caption = (
        f"For {' against '.join(words.group_phrases(lead.group, alike.reference))}. Each bar "
        "starts where the one above it ends. This describes the data, and shows no cause."
    )
    panel = Panel(f"Difference, in {alike.unit.name}", series, line=0)
    return [Chart("What accounts for the gap", caption, row_chart(names, [panel]))]


def tables(alike: AmongAlike, more: Columns[Compared] | None = None) -> list[Table]:
    """`more` are further columns for the table of adjusted figures."""
    signed = alike.unit.signed
    columns: Columns[Compared] = {
        "Group": lambda each: words.group_name(each.group),
        "Compared": lambda each: words.percent(each.adjusted.share_compared),
        "Raw": lambda each: estimates.cell(each.raw, signed),
        "Adjusted": lambda each: estimates.cell(each.adjusted.difference, signed),
        **(more or {}),
        "p-value": lambda each: estimates.p_value(each.adjusted.p_value),
    }
    caption = (
        f"Each group less {words.group_phrase(alike.reference)}, in {alike.unit.name}, with "
        f"{words.level(alike.confidence)} intervals. The controls are "
        f"{words.listing(map(words.quoted, alike.controls), 20)}."
    )
    found = [
        tabulate("Among people who are alike", alike.compared, columns, caption),
        _drivers_table(alike),
        _strata_table(alike),
        _regression_table(alike),
        _coefficients_table(alike),
    ]
    return [table for table in found if table.rows]


def _drivers_table(alike: AmongAlike) -> Table:
    rows = [(each.group, driver) for each in alike.compared for driver in each.drivers or ()]
    combine = "multiply" if alike.unit.logs else "add up"
    return tabulate(
        "What accounts for the gap",
        rows,
        {
            "Group": lambda row: words.group_name(row[0]),
            "Control": lambda row: words.name(row[1].column),
            "Accounts for": lambda row: estimates.cell(row[1].explained, alike.unit.signed),
        },
        f"Shapley values in {alike.unit.name}. They and the adjusted gap {combine} to the raw.",
        text_columns=2,
    )


def _strata_table(alike: AmongAlike) -> Table:
    rows = [
        (stratum, each, versus)
        for stratum in alike.strata
        for each in stratum.groups
        if (versus := each.versus_reference)
    ]
    rows.sort(key=lambda row: (row[2].p_value_adjusted, -row[1].size))

    def difference(versus: StratumComparison) -> Cell:
        cell = estimates.cell(versus.difference, alike.unit.signed)
        return cell._replace(flagged=estimates.excludes_zero(versus.difference))

    columns: Columns[tuple[ComparedStratum, GroupInStratum, StratumComparison]] = {
        "Stratum": lambda row: estimates.conditions(row[0].conditions),
        "Group": lambda row: words.group_name(row[1].group),
        "People": lambda row: words.count(row[1].size),
        "Difference": lambda row: difference(row[2]),
        "Adjusted p-value": lambda row: estimates.p_value(row[2].p_value_adjusted),
    }
    caption = f"In {alike.unit.name}, the surest first. The intervals hold together for all strata."
    if alike.unit.amount is None:
        columns["Shortfall"] = lambda row: words.count(round(dict(row[1])["shortfall"], 1))
        caption += " The shortfall is how many more would be favored at the two groups' joint rate."
    return tabulate(
        "The gap in each stratum", rows, columns, caption, text_columns=2, most=_MOST_STRATA
    )


def _or_reason(estimate: Estimate, show: estimates.Show) -> Cell:
    if estimate.value is None:
        return Cell("undefined", (estimate.reason or "").removeprefix("It is undefined, "))
    return estimates.cell(estimate, show)


def _regression_table(alike: AmongAlike) -> Table:
    effects = [(each.group, each.adjusted.regression) for each in alike.compared]
    if logits := [(group, e) for group, e in effects if isinstance(e, LogitEffect)]:
        return tabulate(
            "The conventional regression",
            logits,
            {
                "Group": lambda row: words.group_name(row[0]),
                "Odds ratio": lambda row: _or_reason(
                    row[1].odds_ratio, lambda x: words.number(x, 3)
                ),
                "Marginal effect, in points": lambda row: estimates.cell(
                    row[1].marginal_effect, estimates.points
                ),
                "p-value": lambda row: estimates.p_value(row[1].p_value),
            },
            f"A logit of {alike.unit.subject} on the groups and the controls.",
        )
    return tabulate(
        "The conventional regression",
        [(group, e) for group, e in effects if isinstance(e, LinearEffect)],
        {
            "Group": lambda row: words.group_name(row[0]),
            "Difference": lambda row: _or_reason(row[1].difference, alike.unit.signed),
            "p-value": lambda row: estimates.p_value(row[1].p_value),
            "Degrees of freedom": lambda row: words.count(row[1].degrees_of_freedom),
        },
        "Least squares on the groups and the controls, with HC3 standard errors.",
    )


def _coefficients_table(alike: AmongAlike) -> Table:
    def term(each: Coefficient) -> str:
        if each.column is None:
            return words.group_phrase(each.group) if each.group else "Constant"
        return words.name(each.column) + (
            f" {words.quoted(each.category)}" if each.category else ""
        )

    scale = "log odds" if alike.unit.amount is None else "logarithms" * alike.unit.logs
    return tabulate(
        "Its coefficients",
        alike.result.coefficients or [],
        {
            "Term": term,
            "Coefficient": lambda each: estimates.cell(each.coefficient, words.number),
            "Standard error": lambda each: words.number(each.standard_error),
            "p-value": lambda each: estimates.p_value(each.p_value),
        },
        f"In {scale or alike.unit.name}. A category is compared with its column's first. A term is "
        "undefined where it follows from the others, or predicts the decision perfectly.",
    )
