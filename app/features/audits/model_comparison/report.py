"""The report of a search for a less discriminatory alternative."""

from app.features.audits.model_comparison.schemas import (
    ComparedGroup,
    ComparedModel,
    ModelComparisonRequest,
    ModelComparisonResult,
)
from app.features.rates.report import estimates, rates, sentences
from app.features.rules.shared.report.loss import Loss
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import Mark, Plot, Scale, nth_look, plot_chart
from app.reports.parts import Cell, Chart, KeyFigure, Report, Table, tabulate


def describe(request: ModelComparisonRequest, result: ModelComparisonResult) -> Report:
    loss, first = Loss(request.costs), result.models[0]
    divisor = "reference" if request.reference_group else "most favored"
    return Report(
        title="Models compared",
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
        charts=[] if first.loss is None else [_chart(result, loss)],
        tables=_tables(result, loss) + _groups_table(request, result),
        method=[
            "A model's lowest impact ratio is the least favored group's share with the good "
            f"outcome, over the {divisor} group's, among groups that are large enough. All "
            "models are measured on the same people, so the intervals for their differences are "
            "paired. Those for impact ratios hold for all alternatives at once. A model is "
            "beaten in both if, on these rows, another is as good in its mistakes and its ratio, "
            "and better in one.",
            sentences.FOUR_FIFTHS,
        ],
    )


def _chart(result: ModelComparisonResult, loss: Loss) -> Chart:
    labels = words.labels([each.name for each in result.models])
    marks = [
        Mark(
            "points",
            [each.min_impact_ratio],
            [each.loss],
            label,
            nth_look(k)._replace(hollow=each.dominated),
        )
        for k, (each, label) in enumerate(zip(result.models, labels, strict=True))
    ]
    caption = (
        "The bottom right is best. A hollow mark is a model that another beats in both respects."
    )
    return Chart(
        "Mistakes against disparity",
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

    auc = {"AUC": lambda each: words.percent(each.auc)}
    show, unit = (estimates.points, ", in points") if loss.is_share else (words.number, "")

    def change(each: Estimate) -> Cell:
        return Cell(
            "not known" if each.value is None else show(each.value), estimates.span(each, show)
        )

    return [
        tabulate(
            "The models",
            result.models,
            {
                "Model": name,
                "Selected": lambda each: words.percent(each.selection_rate),
                loss.heading: lambda each: loss(each.loss),
                **(auc if any(each.auc is not None for each in result.models) else {}),
                "Lowest impact ratio": lowest,
                "Equalized odds gap, in points": lambda each: rates.gap_cell(
                    each.gaps.equalized_odds
                ),
                "Beaten in both": lambda each: words.yes_no(
                    None if each.loss is None else each.dominated
                ),
            },
            "The first is the model in use.",
        ),
        tabulate(
            "Against the model in use",
            [(each, each.versus_first) for each in result.models if each.versus_first],
            {
                "Model": lambda row: words.name(row[0].name),
                f"{loss.heading}{unit}": lambda row: change(row[1].loss),
                "Lowest impact ratio": lambda row: estimates.cell(
                    row[1].min_impact_ratio, lambda d: words.number(d, 2)
                ),
            },
            f"Each model's figure less the first's, with its {words.level(result.confidence)} "
            "interval.",
        ),
    ]


def _groups_table(request: ModelComparisonRequest, result: ModelComparisonResult) -> list[Table]:
    if result.reference_group is None:
        return []

    def change(each: ComparedGroup) -> Cell:
        if each.change is None:
            return Cell(words.ABSENT)
        return estimates.cell(each.change, lambda difference: words.number(difference, 2))

    whom = ", whom the model in use favors most" * (request.reference_group is None)
    by_group = zip(
        *([(model, each) for each in model.groups] for model in result.models), strict=True
    )
    return [
        tabulate(
            "The groups",
            [row for rows in by_group for row in rows if row[1].group != result.reference_group],
            {
                "Group": lambda row: words.group_name(row[1].group),
                "Model": lambda row: words.name(row[0].name),
                "People": lambda row: words.count(row[1].size),
                "Impact ratio": lambda row: estimates.ratio(row[1].impact_ratio),
                "Change from the model in use": lambda row: change(row[1]),
            },
            f"Ratios are against {words.group_phrase(result.reference_group)}{whom}. "
            f"The {words.level(result.confidence)} intervals hold all at once.",
            text_columns=2,
        )
    ]
