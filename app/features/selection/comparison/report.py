"""The report of a comparison."""

from collections.abc import Callable

from app.features.selection.comparison.finding import Judged, by_outcomes, parity_level, with_prices
from app.features.selection.comparison.schemas import (
    ComparedPolicy,
    ComparisonRequest,
    ComparisonResult,
)
from app.features.selection.shared.report import merit
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, Plot, Scale, Shape, plot_chart
from app.reports.parts import Cell, Chart, KeyFigure, Report, Table, tabulate


def describe(request: ComparisonRequest, result: ComparisonResult) -> Report:
    views = by_outcomes(result)
    return Report(
        title="Selection policies compared",
        figures=[
            KeyFigure("Policies", words.count(len(request.policies))),
            KeyFigure("Parity levels", words.count(len(request.parity_levels))),
            KeyFigure("Results compared", words.count(len(result.policies))),
        ],
        charts=[_merit_chart(rows, view) for view, rows in views.items()] + _price_chart(views),
        tables=[_table(rows, view) for view, rows in views.items()] + _price_table(views),
        method=[
            "Each family is optimized for the predicted utility, once at each parity level. The "
            "parity gap is the highest group's selection rate less the lowest's. The price of "
            "parity is the utility that a family gives up against its own policy at the loosest "
            "level. On true outcomes it can be negative.",
            merit.DEVIATIONS,
            merit.MERIT,
        ],
    )


def _marks(
    rows: list[Judged],
    x: Callable[[Judged], float | None],
    y: Callable[[Judged], float | None],
    *,
    families_only: bool = False,
) -> list[Mark]:
    """One mark per entry, which looks the same in every chart, joining its parity levels."""
    names = list({row.policy.name: None for row in rows})
    marks = []
    for position, (name, label) in enumerate(zip(names, words.labels(names), strict=True)):
        own = [row for row in rows if row.policy.name == name]
        own.sort(key=lambda row: 2 if row.policy.parity is None else row.policy.parity)
        if own[0].policy.family or not families_only:
            # Hollow, so that policies which land on one spot can all be seen.
            look = canvas.look(position)._replace(hollow=True)
            shape: Shape = "path" if len(own) > 1 else "points"
            marks.append(Mark(shape, list(map(x, own)), list(map(y, own)), label, look))
    return marks


def _merit_chart(rows: list[Judged], view: str) -> Chart:
    def utility(row: Judged) -> float | None:
        return row.on.expected_utility

    worth = Scale("Expected utility")
    images = plot_chart(
        Plot(_marks(rows, lambda r: r.on.swap_deviation, utility), Scale("Swap deviation"), worth),
        Plot(
            _marks(rows, lambda r: r.on.local_deviation, utility), Scale("Local deviation"), worth
        ),
    )
    caption = (
        "The top left is best: most utility, and least departure from merit. A line joins one "
        "family's parity levels."
    )
    if any(row.on.swap_deviation_error is not None for row in rows):
        caption += " Some swap deviations are sampled: the table gives their errors."
    return Chart(f"Utility against both deviations, on {view} outcomes", caption, images)


def _price_chart(views: dict[str, list[Judged]]) -> list[Chart]:
    if not with_prices(views["predicted"]):
        return []

    def price(row: Judged) -> float | None:
        return row.on.price_of_parity.expected_utility if row.on.price_of_parity else None

    plots = [
        Plot(
            _marks(rows, lambda row: 100 * (row.policy.parity_gap or 0), price, families_only=True),
            Scale("Parity gap reached, in points"),
            Scale("Utility given up"),
            f"On {view} outcomes",
        )
        for view, rows in views.items()
    ]
    caption = "What each family gives up, against its own policy at the loosest level."
    return [Chart("The price of parity", caption, plot_chart(*plots, height=2.6))]


def _name(row: ComparedPolicy) -> Cell:
    missed = words.listing(violation.constraint for violation in row.violations)
    unsettled = ", search not converged" if row.converged is False else ""
    note = f"misses {missed}" if missed else parity_level(row) + unsettled
    return Cell(words.name(row.name), note, flagged=bool(missed))


def _table(rows: list[Judged], view: str) -> Table:
    # Where nobody can be selected the bound is 0, so other figures say what counts as rounding.
    scale = max(max(abs(on.expected_utility or 0), on.local_deviation) for _, on in rows)

    def worth(row: Judged) -> Cell:
        gap = row.policy.optimality_gap if view == "predicted" else None
        note = "" if gap is None else f"within {words.at_most(gap, 2)} of the best"
        if gap is not None and gap <= words.ROUNDING * scale:
            note = "the best allowed"
        return Cell(words.number(row.on.expected_utility, 6), note)

    def swaps(row: Judged) -> Cell:
        error = row.on.swap_deviation_error
        note = "" if error is None else f"sampled, standard error {words.number(error, 2)}"
        return Cell(words.number(row.on.swap_deviation), note)

    return tabulate(
        f"On {view} outcomes",
        rows,
        {
            "Policy": lambda row: _name(row.policy),
            "Selected": lambda row: words.count(row.policy.expected_size),
            "Parity gap, in points": lambda row: words.points(row.policy.parity_gap),
            "Expected utility": worth,
            "Swap deviation": swaps,
            "Local deviation": lambda row: words.number(row.on.local_deviation),
        },
    )


def _price_table(views: dict[str, list[Judged]]) -> list[Table]:
    return [
        tabulate(
            f"The price of parity, on {view} outcomes",
            priced,
            {
                "Policy": lambda row: _name(row[0]),
                "Utility given up": lambda row: words.number(row[1].expected_utility),
                "Swap deviation added": lambda row: words.number(row[1].swap_deviation),
                "Local deviation added": lambda row: words.number(row[1].local_deviation),
            },
        )
        for view, rows in views.items()
        if (priced := with_prices(rows))
    ]
