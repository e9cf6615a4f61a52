"""The report of an evaluation."""

from app.features.selection.evaluation.schemas import EvaluationResult
from app.features.selection.shared.findings import leaves_to_chance
from app.features.selection.shared.report import groups, merit
from app.features.selection.shared.schemas.merit import EvaluationRequest
from app.reports import words
from app.reports.parts import KeyFigure, Report


def describe(request: EvaluationRequest, result: EvaluationResult) -> Report:
    people = merit.ranked(result)
    exactness = "Given what is valued, every figure is exact: nothing is sampled."
    if result.method == "sampled":
        exactness = (
            "The gain from all swaps is estimated from a sample of pairs. The rest is exact."
        )
    return Report(
        title="The candidates' merit",
        figures=_figures(request, result),
        charts=merit.charts(result, people),
        tables=merit.tables(result, people),
        method=[merit.MERIT, merit.DEVIATIONS, exactness],
    )


def _figures(request: EvaluationRequest, result: EvaluationResult) -> list[KeyFigure]:
    everyone = words.count(len(result.candidates))
    if result.expected_size is None:
        return [KeyFigure("Candidates", everyone)]
    among = f"of {everyone}{', on average' * leaves_to_chance(result.candidates.frame)}"
    return [
        KeyFigure("Selected", words.count(result.expected_size), among),
        merit.worth(result, request.utility),
        *groups.parity_figure(result.parity_gap),
    ]
