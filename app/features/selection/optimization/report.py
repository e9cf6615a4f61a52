"""The report of an optimization."""

import numpy as np
import polars as pl

from app.core.warnings import Code
from app.features.selection.optimization.schemas import OptimizationRequest, OptimizationResult
from app.features.selection.shared.report import candidates, groups, merit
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
    lottery = candidates.leaves_to_chance(people)
    constrained = bool(
        request.constraints and request.constraints.model_dump(exclude_defaults=True)
    )
    proven = _is_closed(result, people)
    nobody = [notice.message for notice in result.warnings if notice.code == Code.NOBODY_SELECTED]
    finding = _finding(result, lottery, constrained=constrained, proven=proven)
    details = [_worth(result, proven=proven), *groups.details(result.groups)]
    if nobody:
        finding, details = words.visible(nobody[0]), []
    elif constrained or result.family == "threshold":
        details += _within_limits(result, proven=proven)
    else:
        details += merit.stability_details(result.stability, people)
    title, caption = "Those selected", ""
    if lottery:
        title = "One possible draw"
        caption = "The seed fixes it in advance, so it is an illustration and not the lottery."
    search = _SEARCHES[result.family] + ("" if result.family == "set" else _IN_EXPECTATION)
    return Report(
        title="The best selection found",
        finding=finding,
        good_outcome=merit.GOOD_OUTCOME,
        minor_warnings=("nobody_selected",),
        details=details,
        figures=merit.figures(result),
        charts=[*merit.charts(people), *groups.chart(result.groups), _trace_chart(result)],
        tables=[
            *groups.roll(title, result.selected, caption),
            *_rule_table(result),
            *merit.tables(result, people),
        ],
        method=[search, merit.MERIT, merit.DEVIATIONS],
    )


def _is_closed(result: OptimizationResult, people: pl.DataFrame) -> bool:
    """Whether the gap is only rounding. Near a bound of 0, one person's worth is the measure."""
    scale = max(abs(result.upper_bound or 0), np.abs(people["contribution"].to_numpy()).max())
    return result.optimality_gap is not None and result.optimality_gap <= words.ROUNDING * scale


def _finding(result: OptimizationResult, lottery: bool, *, constrained: bool, proven: bool) -> str:
    if not result.expected_size:
        return "The best choice found is to select nobody."
    size = words.count(result.expected_size)
    everyone = words.counted(len(result.candidates), "candidate")
    found = f"This set of {size} of {everyone}"
    if lottery:
        found = f"This lottery, which selects {size} of {everyone} on average,"
    allowed = "that the constraints allow" if constrained else "possible"
    if result.optimality_gap is None:
        return f"{found} is the best that the search found. A better one may exist."
    if proven:
        return f"{found} has the highest utility {allowed}."
    gap = words.at_most(result.optimality_gap, 2)
    return f"{found} is within {gap} of the highest utility {allowed}."


def _within_limits(result: OptimizationResult, *, proven: bool) -> list[str]:
    """Names no swap, since the measures of stability know nothing of what is allowed."""
    if (stability := result.stability) is None:
        return []
    if stability.swap_stable and stability.locally_stable:
        return ["Even without constraints, no single swap or addition would gain."]
    limits = (
        "a threshold rule and its constraints"
        if result.family == "threshold"
        else "the constraints"
    )
    if proven or (result.converged and result.family == "set"):
        return [f"No single swap or addition that {limits} allow would gain."]
    return [f"The swaps in the tables ignore what {limits} allow, and are no recommendation."]


def _worth(result: OptimizationResult, *, proven: bool) -> str:
    worth = f"Its expected utility is {words.number(result.expected_utility, 7)}"
    if result.upper_bound is None:
        worth += ", and no upper bound is known for this utility."
    elif proven:
        worth += ", which is proven to be the most that can be reached."
    else:
        worth += f", against a proven upper bound of {words.number(result.upper_bound, 7)}."
    if not result.converged:
        worth += " The search ended before it showed that no small change gains."
    return worth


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
