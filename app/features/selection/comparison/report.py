"""The report of a comparison."""

from collections.abc import Callable

from app.features.selection.comparison.finding import Judged, by_outcomes, parity_level, with_prices
from app.features.selection.comparison.schemas import (
    ComparedPolicy,
    ComparisonRequest,
    ComparisonResult,
)
from app.features.selection.shared.findings import sampled
from app.features.selection.shared.report import merit
from app.reports import words
from app.reports.charts import (
    MUTED,
    Mark,
    Panel,
    Plot,
    Scale,
    Series,
    Shape,
    nth_look,
    plot_chart,
    row_chart,
)
from app.reports.parts import MOST_CHARTED, Cell, Chart, KeyFigure, Report, Table, tabulate

_SWAPS, _ADDITIONS = "Gain from all swaps", "Gain from all additions"
_KEEPING = ("Meets the rules", False, nth_look(0)), ("Breaks a rule", True, MUTED)


def describe(request: ComparisonRequest, result: ComparisonResult) -> Report:
    views = by_outcomes(result)
    return Report(
        title="Ways of choosing, compared",
        figures=_best_within_rules(list(views.values())[-1]),
        charts=[
            _worth_chart(views),
            *_price_chart(views),
            *(_merit_chart(rows, view) for view, rows in views.items()),
        ],
        tables=[_table(rows, view) for view, rows in views.items()] + _price_table(views),
        method=[
            "Each sort of answer is searched for on the predicted outcomes, once for each limit on "
            "the gap between groups, which is the highest group's selection rate less the "
            "lowest's. The price of a limit is the worth given up against the same sort of answer "
            "at the loosest limit. On true outcomes it can be negative.",
            merit.DEVIATIONS,
            merit.MERIT,
        ],
    )


def _best_within_rules(rows: list[Judged]) -> list[KeyFigure]:
    """Only where the headline may be about one that breaks them."""
    keeping = [r for r in rows if not r.policy.violations and r.on.expected_utility is not None]
    if not keeping or not any(row.policy.violations for row in rows):
        return []
    best, on = max(keeping, key=lambda row: row.on.expected_utility or 0)
    note = ", ".join(filter(None, [words.name(best.name), parity_level(best)]))
    return [KeyFigure("Highest worth within the rules", words.number(on.expected_utility, 6), note)]


def _worth_chart(views: dict[str, list[Judged]]) -> Chart:
    policies = [row.policy for row in views["predicted"][:MOST_CHARTED]]
    names = [", ".join(filter(None, [each.name, parity_level(each)])) for each in policies]
    panels = []
    for view, rows in views.items():
        series = [
            Series(
                [
                    on.expected_utility if bool(row.violations) == breaks else None
                    for row, on in rows[:MOST_CHARTED]
                ],
                name,
                look,
                bars=True,
            )
            for name, breaks, look in _KEEPING
        ]
        panels.append(Panel(f"On {view} outcomes", series))
    left_out = f"Only the first {MOST_CHARTED} are drawn." * (len(views["predicted"]) > len(names))
    return Chart("What each is worth", left_out, row_chart(names, panels))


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
            look = nth_look(position)._replace(hollow=True)
            shape: Shape = "path" if len(own) > 1 else "points"
            marks.append(Mark(shape, list(map(x, own)), list(map(y, own)), label, look))
    return marks


def _merit_chart(rows: list[Judged], view: str) -> Chart:
    def utility(row: Judged) -> float | None:
        return row.on.expected_utility

    worth = Scale("Worth")
    images = plot_chart(
        Plot(_marks(rows, lambda r: r.on.swap_deviation, utility), Scale(_SWAPS), worth),
        Plot(_marks(rows, lambda r: r.on.local_deviation, utility), Scale(_ADDITIONS), worth),
    )
    caption = (
        "The top left is best: the most worth, and the least left to gain. A line joins one way's "
        "limits on the gap."
    )
    if any(row.on.swap_deviation_error is not None for row in rows):
        caption += " Some gains come from a sample, and the table says how far off they may be."
    return Chart(f"Worth against what is left to gain, on {view} outcomes", caption, images)


def _price_chart(views: dict[str, list[Judged]]) -> list[Chart]:
    if not with_prices(views["predicted"]):
        return []

    def price(row: Judged) -> float | None:
        return row.on.price_of_parity.expected_utility if row.on.price_of_parity else None

    plots = [
        Plot(
            _marks(rows, lambda row: 100 * (row.policy.parity_gap or 0), price, families_only=True),
            Scale("Gap between groups, in points"),
            Scale("Worth given up"),
            f"On {view} outcomes",
        )
        for view, rows in views.items()
    ]
    caption = "What each way gives up, against itself at the loosest limit."
    return [Chart("The price of a smaller gap", caption, plot_chart(*plots, height=2.6))]


def _name(row: ComparedPolicy) -> Cell:
    missed = row.violations and f"breaks {words.counted(len(row.violations), 'rule')}"
    unsettled = ", search ended early" if row.converged is False else ""
    return Cell(words.name(row.name), missed or parity_level(row) + unsettled, flagged=bool(missed))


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
        note = "" if error is None else sampled(error)
        return Cell(words.number(row.on.swap_deviation), note)

    return tabulate(
        f"On {view} outcomes",
        rows,
        {
            "Way of choosing": lambda row: _name(row.policy),
            "Selected": lambda row: words.count(row.policy.expected_size),
            "Gap between groups, in points": lambda row: words.points(row.policy.parity_gap),
            "Worth": worth,
            _SWAPS: swaps,
            _ADDITIONS: lambda row: words.number(row.on.local_deviation),
        },
    )


def _price_table(views: dict[str, list[Judged]]) -> list[Table]:
    return [
        tabulate(
            f"The price of a smaller gap, on {view} outcomes",
            priced,
            {
                "Way of choosing": lambda row: _name(row[0]),
                "Worth given up": lambda row: words.number(row[1].expected_utility),
                "More to gain from swaps": lambda row: words.number(row[1].swap_deviation),
                "More to gain from additions": lambda row: words.number(row[1].local_deviation),
            },
        )
        for view, rows in views.items()
        if (priced := with_prices(rows))
    ]
