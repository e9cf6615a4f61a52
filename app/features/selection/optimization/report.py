"""The report of an optimization."""

import numpy as np

from app.features.selection.optimization.finding import is_proven
from app.features.selection.optimization.schemas import OptimizationRequest, OptimizationResult
from app.features.selection.shared.findings import leaves_to_chance
from app.features.selection.shared.report import constraints, groups, merit
from app.features.selection.shared.schemas.policies import ThresholdPolicy
from app.reports import words
from app.reports.charts import MUTED, Mark, Plot, Scale, plot_chart
from app.reports.parts import Chart, Report, Table, tabulate

_MOST_STEPS = 300
_SEARCHES = {
    "set": "The search was over lists of people that meet the rules exactly.",
    "linear": "The search was over a separate chance for each candidate.",
    "softmax": "The search was over a separate chance for each candidate, short of certainty.",
    "threshold": "The search was over formulas that give a chance from a candidate's columns.",
}
_IN_EXPECTATION = (
    " The rules hold on average over draws, and one draw can miss them. No way of choosing that "
    "meets them can be worth more than the most that is given as possible."
)


def describe(request: OptimizationRequest, result: OptimizationResult) -> Report:
    people = merit.ranked(result)
    lottery = leaves_to_chance(people)
    title, caption = "Those selected", ""
    if lottery:
        title = "One possible draw"
        caption = "This was fixed in advance, so it is an illustration and not the real draw."
    search = _SEARCHES[result.family] + ("" if result.family == "set" else _IN_EXPECTATION)
    return Report(
        title="The best selection found",
        figures=[
            merit.worth(result, request.utility, _bound(result)),
            *groups.parity_figure(result.parity_gap),
        ],
        charts=[*merit.charts(result, people), _trace_chart(result)],
        tables=[
            *groups.roll(title, result.selected, caption, people=people),
            *constraints.table(result.constraints_met, groups.OVER_DRAWS * lottery),
            *_rule_table(result),
            *merit.tables(result, people),
        ],
        method=[search, merit.MERIT, merit.DEVIATIONS],
    )


def _bound(result: OptimizationResult) -> str:
    if result.upper_bound is None:
        return "the most that is possible is not known"
    if is_proven(result):
        return "proved best"
    return f"at most {words.at_most(result.upper_bound, 7)} is possible"


def _trace_chart(result: OptimizationResult) -> Chart:
    kept = np.unique(np.linspace(0, len(result.trace) - 1, _MOST_STEPS).round().astype(int))
    steps = [result.trace[k] for k in kept.tolist()]
    x, y = [step.iteration for step in steps], [step.expected_utility for step in steps]
    marks = [Mark("path" if len(steps) <= 40 else "line", x, y, "The search")]
    if result.upper_bound is not None:
        marks.append(Mark("level", [], [result.upper_bound], "The most possible", MUTED))
    caption = "The worth at each step of the run that found the answer."
    if len(steps) == 1:
        caption = "The run that found the answer started at it, and took no further step."
    plot = Plot(marks, Scale("Step", "whole"), Scale("Worth"))
    return Chart("How the search went", caption, plot_chart(plot, height=2.2))


def _rule_table(result: OptimizationResult) -> list[Table]:
    if not isinstance(rule := result.policy, ThresholdPolicy):
        return []
    terms = [(words.name(column), value) for column, value in rule.coefficients.items()]
    table = tabulate(
        "The formula",
        [("Starting value", rule.intercept), *terms],
        {"Term": lambda term: term[0], "Weight": lambda term: words.exact(term[1])},
        "A candidate's total is the starting value, plus each of their values times its weight. "
        "Their chance is 1 / (1 + exp(−total)), so a total of 0 gives an even chance.",
    )
    return [table]
