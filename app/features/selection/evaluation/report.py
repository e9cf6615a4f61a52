"""The report of an evaluation."""

from app.features.selection.evaluation.schemas import EvaluationResult
from app.features.selection.shared.report import groups, merit
from app.features.selection.shared.schemas.merit import EvaluationRequest
from app.reports.parts import Report


def describe(request: EvaluationRequest, result: EvaluationResult) -> Report:
    people = merit.ranked(result)
    exactness = "Given the utility, every figure is exact: nothing is sampled."
    if result.method == "sampled":
        exactness = "The swap deviation is estimated from a sample of pairs. The rest is exact."
    return Report(
        title="Merit under a selection policy",
        figures=merit.figures(result),
        charts=merit.charts(people) + groups.chart(result.groups),
        tables=merit.tables(result, people),
        method=[merit.MERIT, merit.DEVIATIONS, exactness],
    )
