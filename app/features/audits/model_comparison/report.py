"""The report of a search for a less discriminatory alternative."""

from app.features.audits.model_comparison.schemas import (
    ComparedModel,
    ModelComparisonRequest,
    ModelComparisonResult,
    VersusFirst,
)
from app.features.rates.report import estimates, rates
from app.features.rules.shared.report.loss import Loss
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, Plot, Scale, plot_chart
from app.reports.parts import Cell, Chart, KeyFigure, Report, Table, tabulate


def describe(request: ModelComparisonRequest, result: ModelComparisonResult) -> Report:
    loss, first = Loss(request.costs), result.models[0]
    finding, details = _finding(result, loss)
    good = "yes" if result.favorable == "yes" else "no, since a yes is taken to be bad for them"
    return Report(
        title="Models compared",
        finding=finding,
        good_outcome=f"The good outcome for a person is taken to be a prediction of {good}.",
        details=details + rates.coding(request, result),
        figures=[
            KeyFigure("Rows", words.count(result.rows)),
            KeyFigure("Models", words.count(len(result.models))),
            KeyFigure(loss.heading, loss(first.loss), "of the model in use"),
            KeyFigure(
                "Lowest impact ratio",
                estimates.ratio(first.min_impact_ratio),
                "of the model in use",
            ),
        ],
        charts=[_chart(result, loss)],
        tables=_tables(result, loss),
        method=[
            "A model's lowest impact ratio is the least favored group's share with the good "
            "outcome, over the most favored group's. All models are measured on the same people, "
            "so the intervals for their differences are paired. Each interval holds on its own. "
            "A model is dominated if, on these rows, another is as good in both respects and "
            "better in one.",
            rates.FOUR_FIFTHS,
        ],
    )


def _finding(result: ModelComparisonResult, loss: Loss) -> tuple[str, list[str]]:
    first = result.models[0]
    pairs = [(each, each.versus_first) for each in result.models if each.versus_first]
    fairer = [(each, versus) for each, versus in pairs if (versus.min_impact_ratio.low or 0) > 0]
    details = [
        "This covers only the models that were given. One that was chosen or tuned on these rows "
        "will look better here than on new people."
    ]
    if not fairer:
        return (
            f"No alternative is shown to be less discriminatory than {words.quoted(first.name)}, "
            f"whose lowest impact ratio is {estimates.ratio(first.min_impact_ratio)}."
        ), details

    def merit(pair: tuple[ComparedModel, VersusFirst]) -> tuple[bool, float]:
        return (pair[1].loss.low or 0) <= 0, pair[1].min_impact_ratio.low or 0

    best, versus = max(fairer, key=merit)
    change = "a change that is within chance"
    if estimates.excludes_zero(versus.loss):
        change = f"{'better' if best.loss < first.loss else 'worse'} by more than chance explains"
    return (
        f"{words.quoted(best.name)} is less discriminatory than {words.quoted(first.name)}: it "
        f"raises the lowest impact ratio from {estimates.ratio(first.min_impact_ratio)} to "
        f"{estimates.ratio(best.min_impact_ratio)}, by more than chance explains. The {loss.noun} "
        f"goes from {loss(first.loss)} to {loss(best.loss)}, {change}."
    ), details


def _chart(result: ModelComparisonResult, loss: Loss) -> Chart:
    labels = words.labels([each.name for each in result.models])
    marks = [
        Mark(
            "points",
            [each.min_impact_ratio],
            [each.loss],
            label,
            canvas.look(k)._replace(hollow=each.dominated),
        )
        for k, (each, label) in enumerate(zip(result.models, labels, strict=True))
    ]
    caption = (
        "The bottom right is best. A hollow mark is a model that another beats in both respects."
    )
    return Chart(
        "Loss against disparity",
        caption,
        plot_chart(Plot(marks, Scale("Lowest impact ratio"), loss.scale)),
    )


def _tables(result: ModelComparisonResult, loss: Loss) -> list[Table]:
    def name(each: ComparedModel) -> Cell:
        threshold = "" if each.threshold is None else f"threshold {words.exact(each.threshold)}"
        return Cell(words.name(each.name), threshold)

    def lowest(each: ComparedModel) -> Cell:
        return Cell(
            estimates.ratio(each.min_impact_ratio), words.group_name(each.least_favored or {})
        )

    show, unit = (estimates.points, ", in points") if loss.is_share else (words.number, "")
    return [
        tabulate(
            "The models",
            result.models,
            {
                "Model": name,
                "Selected": lambda each: words.percent(each.selection_rate),
                loss.heading: lambda each: loss(each.loss),
                "Lowest impact ratio": lowest,
                "Equalized odds gap, in points": lambda each: rates.gap_cell(
                    each.gaps.equalized_odds
                ),
                "Dominated": lambda each: words.yes_no(each.dominated),
            },
            "The first is the model in use.",
        ),
        tabulate(
            "Against the model in use",
            [(each, each.versus_first) for each in result.models if each.versus_first],
            {
                "Model": lambda row: words.name(row[0].name),
                f"{loss.heading}{unit}": lambda row: estimates.cell(row[1].loss, show),
                "Lowest impact ratio": lambda row: estimates.cell(
                    row[1].min_impact_ratio, lambda d: words.number(d, 2)
                ),
            },
            f"Each model's figure less the first's, with its {words.level(result.confidence)} "
            "interval.",
        ),
    ]
