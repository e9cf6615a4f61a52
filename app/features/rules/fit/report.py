"""The report of a fitted rule. It leaves out the rule's salt, with which one could pick an id."""

from itertools import compress

import numpy as np

from app.core.stats.criteria import CRITERIA
from app.core.stats.disparities import large_enough
from app.core.warnings import Code
from app.features.rates.report import rates
from app.features.rates.report.rates import CHANCE, FALSE_POSITIVES, TRUE_POSITIVES
from app.features.rules.fit.schemas import FitRequest, FitResult, GroupFit
from app.features.rules.shared.report import assessment, steps
from app.features.rules.shared.report.loss import Loss, method, thresholded
from app.features.rules.shared.schemas.validation import Validation
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, small_multiples
from app.reports.charts.rows import Panel, row_chart
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate


def describe(request: FitRequest, result: FitResult) -> Report:
    loss, rule = Loss(request.costs), result.rule
    sizes = [each.size for each in result.groups]
    blind = [] if rule.steps is None else [steps.inputs(rule)]
    return Report(
        title="Fitted decision rule",
        finding=_finding(request, result, loss),
        good_outcome=rates.good_outcome(request),
        details=[
            *(f"{text} {steps.INDEX}" if rule.index else text for text in blind),
            *_guarantee(result, loss),
            *assessment.limits(request),
            _price(request, result, loss),
            *assessment.single_threshold(request, result, loss),
            *assessment.group_aware(result, loss),
            *assessment.proxies(result.proxies if rule.index else None),
            *_validation(request, result, loss),
            _chance(result),
            *_unknown(result),
            *thresholded(request),
            *_impact(result),
            *rates.coding(request, result),
        ],
        figures=_figures(request, result, loss),
        charts=[_rate_chart(result), *_region_chart(result), steps.step_chart(rule, sizes)],
        tables=[
            *assessment.comparison(request, result, loss),
            steps.step_table(rule),
            *assessment.proxy_table(result.proxies),
            _gap_table(result),
            _group_table(result),
            *_validation_table(result),
        ],
        method=[
            *method(request, result),
            f"The gap and the loss were recomputed from the stored rule.{_optimality(result)} The "
            f"rule's id is {result.rule_id}.",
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


def _guarantee(result: FitResult, loss: Loss) -> list[str]:
    if result.guarantee is None:
        return []
    return [assessment.guarantee_cost(result.guarantee, result.expected_loss, loss)]


def _finding(request: FitRequest, result: FitResult, loss: Loss) -> str:
    fitted = _on_fitted_rows(request, result, loss)
    if result.selection_rate is not None:
        fitted += f" The rule selects {words.percent(result.selection_rate)} of the people."
    if result.guarantee is None:
        return fitted
    return f"{assessment.promise(result.guarantee, result.criterion)} {fitted}"


def _on_fitted_rows(request: FitRequest, result: FitResult, loss: Loss) -> str:
    price = f"fairness {loss.price(result.cost_of_fairness, result.extra_mistakes)}"
    limited = result.criterion != "none" or request.min_impact_ratio
    constrained = limited and len(result.groups) > 1
    if any(notice.code == Code.NO_BETTER_THAN_CONSTANT for notice in result.warnings):
        same = "answer" if request.selection_rate is None else "chance"
        better = "no" if result.expected_loss >= result.constant_loss * (1 - 1e-9) else "barely"
        return (
            f"This rule does {better} better than giving everyone the same {same}: on the rows "
            f"it was fitted to, the {loss.noun} is {loss(result.expected_loss)}."
        ) + (f" There, {price}." if constrained else "")
    cost = f"the {loss.noun} is {loss(result.expected_loss)}"
    if result.loss_before is not None and loss(result.loss_before) != loss(result.expected_loss):
        cost = (
            f"the {loss.noun} goes from {loss(result.loss_before)} to {loss(result.expected_loss)}"
        )
    if not limited:
        return f"On the rows it was fitted to, with no fairness criterion, {cost}."
    if len(result.groups) == 1:
        return f"There is only one group, so there is no gap to close. On the fitted rows, {cost}."
    if result.criterion == "none":
        held = f"Every impact ratio is at least {words.exact(request.min_impact_ratio or 0)}"
        return f"On the rows it was fitted to, {price}. {held}, and {cost}."
    before, after = (
        result.gaps[result.criterion].before,
        words.points_within(result.gap, result.tolerance),
    )
    gap = f"the {CRITERIA[result.criterion].words} gap"
    change = f"holds {gap} at {after}"
    if before is not None and words.points(before) != after:
        change = f"takes {gap} from {words.points(before)} to {after}"
    return (
        f"On the rows it was fitted to, {price}. The rule {change} percentage points, and {cost}."
    )


def _impact(result: FitResult) -> list[str]:
    sizes = np.array([each.size for each in result.groups])
    large = list(compress(result.groups, large_enough(sizes)))
    ratios = sorted((e.impact_ratio, g) for g, e in enumerate(large) if e.impact_ratio is not None)
    if len(ratios) < 2 or not ratios[-1][0]:
        return []
    (low, lowest), (high, highest) = ratios[0], ratios[-1]
    if high - low <= words.ROUNDING:
        return []
    return [
        f"Under the rule, {words.group_phrase(large[lowest].group)} gets the good outcome "
        f"{words.ratio(low / high, below=low / high < 0.8 - words.ROUNDING)} times as often as "
        f"{words.group_phrase(large[highest].group)}."
    ]


def _price(request: FitRequest, result: FitResult, loss: Loss) -> str:
    same = "decision" if request.selection_rate is None else "chance of selection"
    constant = f"One {same} for everyone would give a {loss.noun} of {loss(result.constant_loss)}."
    if result.criterion == "none":
        return constant
    ignored = "it and the impact ratio" if request.min_impact_ratio else "it"
    return (
        f"The gap is the largest difference between two groups in the "
        f"{rates.compares(result.criterion)}. The best rule that ignores {ignored} would have a "
        f"{loss.noun} of {loss(result.unconstrained_loss)}. {constant}"
    )


def _validation(request: FitRequest, result: FitResult, loss: Loss) -> list[str]:
    if (held := result.validation) is None:
        expected = "more mistakes" if result.guarantee else "a wider gap and more mistakes"
        return [
            f"The rule has not been tested on other rows. Expect {expected} on new people than on "
            "those it was fitted to."
        ]
    sentences = [_validated_gap(held, result, loss)]
    if request.selection_rate is not None and held.selection_rate is not None:
        sentences.append(f"The rule selects {words.percent(held.selection_rate.value)} of them.")
    if request.min_impact_ratio and held.min_impact_ratio is not None:
        ratio = assessment.ratio(held.min_impact_ratio)
        sentences.append(f"Their lowest impact ratio, in a group of any size, is {ratio}.")
    return [" ".join(sentences)]


def _validated_gap(held: Validation, result: FitResult, loss: Loss) -> str:
    confidence = f"{words.level(result.confidence)} interval"
    value, interval, _ = loss.cell(held.expected_loss)
    text = (
        f"On {words.counted(held.rows, 'validation row')}, the {loss.noun} is {value} "
        f"({confidence} {interval})"
    )
    if held.gap is None:
        return f"{text}."
    if held.gap.value is None:
        return f"{text}, and the gap is undefined."
    text += f" and the gap is {words.points(held.gap.value)} points ({rates.interval(held.gap)})."
    if (held.gap.low or 0) > result.tolerance:
        text += " That exceeds the tolerance by more than chance explains."
    return text


def _unknown(result: FitResult) -> list[str]:
    if result.rule.unknown_steps is None:
        return []
    return [
        "A person whose group is not known is decided by the least costly rule for all groups "
        "together. The criterion does not cover them."
    ]


def _chance(result: FitResult) -> str:
    if result.randomized_share == 0:
        return "On the fitted rows, the rule leaves nobody's decision to chance."
    return (
        f"For {words.percent(result.randomized_share)} of people the decision is a draw, so two "
        "people who look the same to the rule can get different answers. One person always gets "
        "the same answer."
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
    if request.selection_rate is not None:
        figures.append(KeyFigure("Selected", words.percent(result.selection_rate)))
    return figures


def _shown_rates(result: FitResult) -> list[str]:
    own = [rate.name for rate in CRITERIA[result.criterion].rates]
    if "precision" in own:
        return ["selection_rate", "precision", "false_omission_rate"]
    return ["selection_rate", "true_positive_rate", "false_positive_rate"]


def _rate_chart(result: FitResult) -> Chart:
    shown, remark = largest(range(len(result.groups)), lambda g: result.groups[g].size)
    groups = [result.groups[g] for g in shown]

    def panel(rate: str) -> Panel:
        after = [rates.pick(each.after, rate) for each in groups]
        series = [rates.with_intervals(after, "On the fitted rows")]
        if result.loss_before is not None:
            before = [rates.pick(each.before, rate) for each in groups]
            series.insert(0, rates.with_intervals(before, "Before", canvas.MUTED))
        if result.validation is not None:
            held = [rates.pick(result.validation.groups[g].rates, rate) for g in shown]
            series.append(rates.with_intervals(held, "On the validation rows", canvas.look(1)))
        return Panel(rates.heading(rate), series, percent=True)

    names = [words.group_text(each.group) for each in groups]
    return Chart(
        "Rates by group",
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
        ("Before", each.before, canvas.MUTED),
        ("Chosen", each.after, canvas.look(1)),
    ):
        if at is not None:
            point = [at.false_positive_rate.value], [at.true_positive_rate.value]
            marks.append(Mark("points", *point, name, look))
    return marks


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
        f"Beneath each rate is its {words.level(result.confidence)} interval, which does not allow "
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
