"""The report of an optimization."""

import numpy as np

from app.features.selection.optimization.schemas import OptimizationRequest, OptimizationResult
from app.features.selection.shared.findings import leaves_to_chance
from app.features.selection.shared.report import constraints, groups, merit
from app.features.selection.shared.schemas.policies import ThresholdPolicy
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, Plot, Scale, plot_chart
from app.reports.parts import Chart, Report, Table, tabulate

_MOST_STEPS = 300
_SEARCHES = {
    "set": "The search was over fixed sets, which meet the constraints exactly. The upper bound "
    "holds for every such set.",
    "linear": "The search was over a separate chance for each candidate.",
    "softmax": "The search was over a separate chance for each candidate, through its log odds.",
    "threshold": "The search was over rules that give a chance from a candidate's features alone.",
}
_IN_EXPECTATION = (
    " The constraints hold on average over draws, and one draw can miss them. The upper bound "
    "holds for every policy that meets them, of any family."
)


def describe(request: OptimizationRequest, result: OptimizationResult) -> Report:
    people = merit.ranked(result)
    lottery = leaves_to_chance(people)
    title, caption = "Those selected", ""
    if lottery:
        title = "One possible draw"
        caption = "The seed fixes it in advance, so it is an illustration and not the lottery."
    search = _SEARCHES[result.family] + ("" if result.family == "set" else _IN_EXPECTATION)
    return Report(
        title="The best selection found",
        figures=merit.figures(result),
        charts=[*merit.charts(people), *groups.chart(result.groups), _trace_chart(result)],
        tables=[
            *groups.roll(title, result.selected, caption, people=people),
            *constraints.table(result.constraints_met, "These are averages over draws." * lottery),
            *_rule_table(result),
            *merit.tables(result, people),
        ],
        method=[search, merit.MERIT, merit.DEVIATIONS],
    )


def _trace_chart(result: OptimizationResult) -> Chart:
    kept = np.unique(np.linspace(0, len(result.trace) - 1, _MOST_STEPS).round().astype(int))
    steps = [result.trace[k] for k in kept.tolist()]
    x, y = [step.iteration for step in steps], [step.expected_utility for step in steps]
    marks = [Mark("path" if len(steps) <= 40 else "line", x, y, "The search")]
    if result.upper_bound is not None:
        marks.append(Mark("level", [], [result.upper_bound], "Upper bound", canvas.MUTED))
    caption = "Expected utility along the run that found the answer."
    if len(steps) == 1:
        caption = "The run that found the answer started at it, and took no further step."
    plot = Plot(marks, Scale("Step", "whole"), Scale("Expected utility"))
    return Chart("The optimizer's trace", caption, plot_chart(plot, height=2.2))


def _rule_table(result: OptimizationResult) -> list[Table]:
    if not isinstance(rule := result.policy, ThresholdPolicy):
        return []
    terms = [(words.name(column), value) for column, value in rule.coefficients.items()]
    table = tabulate(
        "The rule",
        [("Starting value", rule.intercept), *terms],
        {"Term": lambda term: term[0], "Log odds": lambda term: words.exact(term[1])},
        "A candidate's log odds of selection are the starting value, plus each feature times its "
        "figure here.",
    )
    return [table]
