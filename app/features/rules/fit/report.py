"""The report of a fitted rule. It leaves out the rule's salt, with which one could pick an id."""

from app.core.stats.criteria import CRITERIA
from app.features.rates.report import rates
from app.features.rates.report.estimates import ratio
from app.features.rates.report.rates import CHANCE, FALSE_POSITIVES, TRUE_POSITIVES
from app.features.rates.report.terms import Terms, of_outcomes
from app.features.rules.fit.schemas import FitRequest, FitResult, GroupFit
from app.features.rules.shared.report import steps
from app.features.rules.shared.report.loss import Loss
from app.features.rules.shared.report.method import method, proxy_table
from app.features.rules.shared.report.sentences import selects
from app.features.rules.shared.schemas.assessment import Alternative
from app.reports import words
from app.reports.charts import MUTED, Mark, Panel, nth_look, row_chart, small_multiples
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate


def describe(request: FitRequest, result: FitResult) -> Report:
    loss, rule = Loss(request.costs), result.rule
    sizes = [each.size for each in result.groups]
    return Report(
        title="Fitted decision rule",
        figures=_figures(request, result, loss),
        charts=[
            _rate_chart(result, of_outcomes(request)),
            *_region_chart(result),
            steps.step_chart(rule, sizes),
        ],
        tables=[
            *_comparison(request, result, loss),
            steps.step_table(rule),
            *proxy_table(result.proxies),
            _gap_table(result),
            _group_table(result),
            *_validation_table(result),
        ],
        method=[
            *method(request, result),
            f"The gap and the mistakes were recomputed from the stored rule.{_optimality(result)}",
        ],
    )


def _optimality(result: FitResult) -> str:
    if result.guarantee is not None:
        return ""
    others = "such rule" if result.rule.index is None else "other steps on this index"
    return (
        f" No {others} within the limits can have a cost per person below "
        f"{words.at_least(result.loss_lower_bound, 6)} on the fitted rows."
    )


def _figures(request: FitRequest, result: FitResult, loss: Loss) -> list[KeyFigure]:
    groups = f"in {words.counted(len(result.groups), 'group')}"
    figures = [
        KeyFigure("Rows fitted", words.count(result.rows), groups),
        KeyFigure(loss.heading, loss(result.expected_loss), "on the fitted rows"),
        KeyFigure("Decided by a draw", words.percent(result.randomized_share)),
    ]
    if result.criterion != "none":
        allowed = f"{words.number(100 * result.tolerance)} allowed"
        figures.insert(
            1,
            KeyFigure("Gap, in points", words.points_within(result.gap, result.tolerance), allowed),
        )
    if (held := result.validation) and held.gap:
        gap = rates.gap_cell(held.gap)
        figures.insert(2, KeyFigure("Gap on the validation rows", gap.text, gap.note))
    if request.selection_rate is not None:
        figures.append(KeyFigure("Selected", words.percent(result.selection_rate)))
    return figures


def _shown_rates(result: FitResult) -> list[str]:
    own = [rate.name for rate in CRITERIA[result.criterion].rates]
    if "precision" in own:
        return ["selection_rate", "precision", "false_omission_rate"]
    return ["selection_rate", "true_positive_rate", "false_positive_rate"]


def _rate_chart(result: FitResult, terms: Terms) -> Chart:
    shown, remark = largest(range(len(result.groups)), lambda g: result.groups[g].size)
    groups = [result.groups[g] for g in shown]

    def panel(rate: str) -> Panel:
        after = [rates.pick(each.after, rate) for each in groups]
        series = [rates.with_intervals(after, "On the fitted rows")]
        if result.loss_before is not None:
            before = [rates.pick(each.before, rate) for each in groups]
            series.insert(0, rates.with_intervals(before, "Before", MUTED))
        if result.validation is not None:
            held = [rates.pick(result.validation.groups[g].rates, rate) for g in shown]
            series.append(rates.with_intervals(held, "On the validation rows", nth_look(1)))
        return Panel(f"Share {terms.meaning(rate)}", series, percent=True)

    names = [words.group_text(each.group) for each in groups]
    return Chart(
        "The rule's decisions, by group",
        f"Lines are {words.level(result.confidence)} intervals.{remark}",
        row_chart(names, [panel(rate) for rate in _shown_rates(result)]),
    )


def _region_chart(result: FitResult) -> list[Chart]:
    groups, remark = largest([each for each in result.groups if each.region], lambda e: e.size)
    if not groups:
        return []
    if any(each.region is None for each in result.groups):
        remark += " A group with only one outcome has no region."
    names = [words.group_text(each.group) for each in groups]
    images = small_multiples(names, list(map(_region, groups)), FALSE_POSITIVES, TRUE_POSITIVES)
    caption = (
        "Each shaded region holds the error rates that a rule can give that group; the top left "
        f"corner would be perfect.{remark}"
    )
    return [Chart("What each group can reach, and the point chosen", caption, images)]


def _region(each: GroupFit) -> list[Mark]:
    corners = each.region or []
    x, y = [c.false_positive_rate for c in corners], [c.true_positive_rate for c in corners]
    marks = [CHANCE, Mark("area", x, y, "Reachable")]
    for name, at, look in (
        ("Before", each.before, MUTED),
        ("Chosen", each.after, nth_look(1)),
    ):
        if at is not None:
            point = [at.false_positive_rate.value], [at.true_positive_rate.value]
            marks.append(Mark("points", *point, name, look))
    return marks


def _comparison(request: FitRequest, result: FitResult, loss: Loss) -> list[Table]:
    """This rule beside the single cut-off and the rule that sees the group."""
    if result.selection_rate is None or not (result.single_threshold or result.group_aware):
        return []
    own = Alternative(
        expected_loss=result.expected_loss,
        gap=result.gap,
        min_impact_ratio=result.min_impact_ratio,
        selection_rate=result.selection_rate,
    )
    rules = {"This rule": own}
    if (single := result.single_threshold) is not None:
        rules[f"One cut-off: {selects(request, single.threshold)}"] = single
    if result.group_aware is not None:
        rules["A rule that sees the group"] = result.group_aware
    columns: Columns[str] = {
        "Rule": str,
        loss.heading: lambda name: loss(rules[name].expected_loss),
        "Gap, in points": lambda name: words.points_within(rules[name].gap, result.tolerance),
        "Lowest impact ratio": lambda name: ratio(rules[name].min_impact_ratio),
        "Selected": lambda name: words.percent(rules[name].selection_rate),
    }
    if result.criterion == "none":
        del columns["Gap, in points"]
    caption = "On the fitted rows. Gaps and ratios cover every group, however small."
    return [tabulate("This rule beside others", list(rules), columns, caption)]


def _gap_table(result: FitResult) -> Table:
    def criterion(name: str) -> Cell:
        asked = " (asked for)" if name == result.criterion else ""
        return Cell(rates.heading(name) + asked, rates.compares(name))

    gaps, held = result.gaps, result.validation
    columns: Columns[str] = {"Criterion": criterion}
    if result.loss_before is not None:
        columns["Before"] = lambda name: words.points(gaps[name].before)
    columns["Best rule with no criterion"] = lambda name: words.points(gaps[name].unconstrained)
    limits: dict[str, float] = {result.criterion: result.tolerance}
    columns["This rule"] = lambda name: words.points_within(gaps[name].after, limits.get(name, 1))
    if held is not None:
        columns["On the validation rows"] = lambda name: rates.gap_cell(getattr(held.gaps, name))
    caption = "In percentage points. Closing one gap can widen another."
    return tabulate("The gap by each criterion", list(gaps), columns, caption)


def _group_table(result: FitResult) -> Table:
    return tabulate(
        "The rule on the fitted rows",
        result.groups,
        {
            "Group": lambda each: words.group_name(each.group),
            "People": lambda each: words.count(each.size),
            **rates.rate_columns([*_shown_rates(result), "accuracy"], lambda each: each.after),
            "Decided by a draw": lambda each: words.percent(each.randomized_share),
        },
        f"With {words.level(result.confidence)} intervals, which do not allow "
        "for the rule having been chosen on these rows.",
    )


def _validation_table(result: FitResult) -> list[Table]:
    if result.validation is None:
        return []
    table = tabulate(
        "The rule on the validation rows",
        result.validation.groups,
        {
            "Group": lambda each: words.group_name(each.group),
            "People": lambda each: words.count(each.size),
            **rates.rate_columns([*_shown_rates(result), "accuracy"], lambda each: each.rates),
        },
    )
    return [table]
