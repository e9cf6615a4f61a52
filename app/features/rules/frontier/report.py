"""The report of a frontier: what each step toward equality costs."""

from app.features.rates.report import rates
from app.features.rates.report.estimates import ratio
from app.features.rules.frontier.schemas import FrontierPoint, FrontierRequest, FrontierResult
from app.features.rules.shared.report.loss import Loss
from app.features.rules.shared.report.method import method, proxy_table
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import MUTED, Mark, Plot, Scale, Series, nth_look, plot_chart
from app.reports.parts import Chart, Columns, KeyFigure, Report, Table, tabulate


def describe(request: FrontierRequest, result: FrontierResult) -> Report:
    loss = Loss(request.costs)
    points = sorted({p.tolerance: p for p in result.points}.values(), key=lambda p: p.tolerance)
    found = [point for point in points if point.expected_loss is not None]
    tightest = found[0]
    same = "decision" if request.selection_rate is None else "chance"
    figures = [
        KeyFigure("Rows fitted", words.count(result.rows)),
        KeyFigure("At the tightest tolerance", loss(tightest.expected_loss), loss.heading.lower()),
        KeyFigure("With no criterion", loss(result.unconstrained_loss), loss.heading.lower()),
        KeyFigure(f"One {same} for all", loss(result.constant_loss), loss.heading.lower()),
    ]
    return Report(
        title="The cost of fairness",
        figures=figures,
        charts=[_chart(result, found, loss)],
        tables=[_table(result, points, loss), *proxy_table(result.proxies)],
        method=[
            *method(request, result),
            "The best rule was fitted at each tolerance. No rule is stored.",
        ],
    )


def _tolerance(tolerance: float) -> str:
    return words.number(100 * tolerance, 6)


def _chart(result: FrontierResult, found: list[FrontierPoint], loss: Loss) -> Chart:
    x, tolerance = [100 * point.tolerance for point in found], Scale("Tolerance, in points")
    fitted = "On the fitted rows"
    losses = [
        Mark("level", [], [result.unconstrained_loss], "With no criterion", MUTED),
        Mark("path", x, [point.expected_loss for point in found], fitted),
    ]
    gaps = [Mark("path", x, [100 * (point.gap or 0) for point in found], fitted)]
    caption = "Each point is the best rule at one tolerance."
    if found[0].validation_loss is not None:
        losses.append(_held_out(x, _series([point.validation_loss for point in found])))
        gaps.append(_held_out(x, rates.in_points(_series([p.validation_gap for p in found]))))
        caption += f" Vertical lines are {words.level(result.confidence)} intervals."
    images = plot_chart(
        Plot(losses, tolerance, loss.scale._replace(label=""), loss.heading),
        Plot(gaps, tolerance, Scale(""), "Gap, in points"),
    )
    return Chart("The frontier", caption, images)


def _series(estimates: list[Estimate | None]) -> Series:
    return rates.with_intervals([estimate or Estimate() for estimate in estimates])


def _held_out(x: list[float], series: Series) -> Mark:
    name = "On the validation rows"
    return Mark("points", x, series.values, name, nth_look(1), series.low, series.high)


def _table(result: FrontierResult, points: list[FrontierPoint], loss: Loss) -> Table:
    columns: Columns[FrontierPoint] = {
        "Tolerance": lambda point: _tolerance(point.tolerance),
        "Gap": lambda point: (
            "no rule" if point.gap is None else words.points_within(point.gap, point.tolerance)
        ),
        loss.heading: lambda point: loss(point.expected_loss),
    }
    if any(point.without_chance for point in points):
        columns[f"{loss.heading} if chance is allowed"] = lambda p: loss(
            None if p.without_chance is None else (p.expected_loss or 0) - p.without_chance.cost
        )
    else:
        columns["Decided by a draw"] = lambda point: words.percent(point.randomized_share)
    if any(point.min_impact_ratio is not None for point in points):
        columns["Lowest impact ratio"] = lambda point: ratio(point.min_impact_ratio)
    if any(point.selection_rate is not None for point in points):
        columns["Selected"] = lambda point: words.percent(point.selection_rate)
    if any(point.guarantee for point in points):
        columns[f"{loss.heading} with no guarantee"] = lambda p: loss(
            None if p.guarantee is None else (p.expected_loss or 0) - p.guarantee.cost
        )
    caption = "Tolerances and gaps are in percentage points."
    if any(point.validation_loss for point in points):
        columns["Validation: gap"] = lambda point: rates.gap_cell(point.validation_gap)
        columns[f"Validation: {loss.heading.lower()}"] = lambda p: loss.cell(p.validation_loss)
        caption += f" Validation figures have {words.level(result.confidence)} intervals."
    return tabulate("The best rule at each tolerance", points, columns, caption)
