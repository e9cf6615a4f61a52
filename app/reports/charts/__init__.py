"""What a chart shows. matplotlib is imported only when one is drawn, which a summary never is."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from app.reports.parts import Drawing, Images

Values = Sequence[float | None]
Unit = Literal["number", "whole", "percent", "share"]
Shape = Literal["line", "points", "path", "band", "steps", "area", "level"]

INK, GRAY, EDGE, RULE = "#1d2329", "#6b747d", "#aab2b9", "#e1e5e8"


class Look(NamedTuple):
    """Series differ in shape as well as color, so that a gray print tells them apart too."""

    color: str
    marker: str = "o"
    dashes: str = "-"
    hollow: bool = False

    def markers(self, size: float = 5) -> dict[str, Any]:
        face = "none" if self.hollow else self.color
        return {"color": self.color, "marker": self.marker, "markersize": size, "mfc": face}


# Okabe and Ito's palette for the color-blind, without its yellow, which is faint on white.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^Dv"
_DASHES = ("-", "--", "-.", ":")
MUTED = Look(GRAY, "o", "--", hollow=True)


def nth_look(position: int) -> Look:
    """The first 35 all differ."""
    return Look(_COLORS[position % 7], _MARKERS[position % 5], _DASHES[position % 4])


FIRST = nth_look(0)


class Series(NamedTuple):
    """One value per row, as a dot or a bar; None draws nothing. A name puts it in the legend.

    Bars begin at 0, or at their `starts`.
    """

    values: Values
    name: str = ""
    look: Look = FIRST
    low: Values | None = None
    high: Values | None = None
    bars: bool = False
    starts: Values | None = None


class Panel(NamedTuple):
    """`line` marks a value to compare with."""

    title: str
    series: list[Series]
    percent: bool = False
    line: float | None = None


class Mark(NamedTuple):
    """A path is a line with its points marked, and a level is a horizontal line at y[0].

    `low` and `high` are intervals on y, which a band shades. A name puts the mark in the legend.
    """

    shape: Shape
    x: Values
    y: Values
    name: str = ""
    look: Look = FIRST
    low: Values | None = None
    high: Values | None = None


class Scale(NamedTuple):
    """A share always runs from 0 to 100%, and a percent fits its data."""

    label: str
    unit: Unit = "number"


class Plot(NamedTuple):
    marks: list[Mark]
    x: Scale
    y: Scale
    title: str = ""


def row_chart(names: Sequence[str], panels: list[Panel]) -> Drawing:
    """A row for each name, which is users' text as it is. Every axis includes zero."""

    def draw() -> Images:
        from app.reports.charts import rows

        return rows.draw(names, panels)

    return draw


def plot_chart(*plots: Plot, height: float = 2.9) -> Drawing:
    """The plots side by side. `height` is in inches, without the legend."""

    def draw() -> Images:
        from app.reports.charts.plots import draw_side_by_side

        return draw_side_by_side(plots, height)

    return draw


def small_multiples(names: Sequence[str], marks: list[list[Mark]], x: Scale, y: Scale) -> Drawing:
    """One panel per name, all on the same x range, in images that each fit on a page."""

    def draw() -> Images:
        from app.reports.charts.plots import draw_grid

        return draw_grid(names, marks, x, y)

    return draw
