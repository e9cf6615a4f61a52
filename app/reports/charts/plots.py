"""Charts with two numeric axes: a few side by side, or a small one for each group."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.canvas import INCH, LEGEND_PAD, LINE, PAD, WIDTH, Canvas, Look
from app.reports.charts.frame import (
    TICKS_HEIGHT,
    TITLE_HEIGHT,
    Axis,
    Frame,
    Unit,
    numeric_axis,
    side_by_side,
)
from app.reports.charts.rows import Values

Shape = Literal["line", "points", "path", "band", "steps", "area", "level"]

_ACROSS = 4
_PER_IMAGE = 16


class Mark(NamedTuple):
    """A path is a line with its points marked, and a level is a horizontal line at y[0].

    `low` and `high` are intervals on y, which a band shades. A name puts the mark in the legend.
    """

    shape: Shape
    x: Values
    y: Values
    name: str = ""
    look: Look = canvas.look(0)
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


def plot_chart(*plots: Plot, height: float = 2.9) -> list[str]:
    """The plots side by side. `height` is in inches, without the legend."""
    legend = canvas.legend_height(mark.name for plot in plots for mark in plot.marks)
    with canvas.drawing():
        image = Canvas(height * INCH + legend)
        xs, ys = zip(*(_axes(plot, bins=8 // len(plots)) for plot in plots), strict=True)
        captioned = any(plot.x.label or x.exponent for plot, x in zip(plots, xs, strict=True))
        bottom = TICKS_HEIGHT + LINE * captioned + legend + LEGEND_PAD * (legend > 0)
        titled = any(plot.title or y.exponent for plot, y in zip(plots, ys, strict=True))
        top = image.height - (TITLE_HEIGHT if titled else 2 * PAD)
        margins = [
            y.labels_width() + LINE * bool(p.y.label) for p, y in zip(plots, ys, strict=True)
        ]
        boxes = side_by_side(xs, margins, bottom, top)
        entries: dict[str, Artist] = {}
        for plot, x, y, box, margin in zip(plots, xs, ys, boxes, margins, strict=True):
            frame = Frame(image, box, x, y, plot.title)
            frame.label_y_axis()
            entries |= _draw(frame, plot, size=5)
            image.text(box.x0 + box.width / 2, bottom - 10 - LINE, plot.x.label, anchor="middle")
            left, middle = box.x0 - margin + 6.5, (bottom + top) / 2
            image.text(left, middle, plot.y.label, anchor="middle", upward=True)
        image.add_legend(entries)
        return [image.to_svg()]


def small_multiples(names: Sequence[str], marks: list[list[Mark]], x: Scale, y: Scale) -> list[str]:
    """One panel per name, all on the same x range, in images that each fit on a page."""
    across = min(max(len(names), 2), _ACROSS)
    titles = words.labels(names, 92 // across)
    plots = [Plot(own, x, y, title) for own, title in zip(marks, titles, strict=True)]
    xs = [value for own in marks for mark in own for value in mark.x if value is not None]
    span = (min(xs, default=0), max(xs, default=1))
    starts = range(0, len(plots), _PER_IMAGE)
    return [_sheet(plots[start : start + _PER_IMAGE], across, span) for start in starts]


def _sheet(plots: list[Plot], across: int, span: tuple[float, float]) -> str:
    """A grid of plots, `across` to a row, which share the labels of their axes."""
    down = -(-len(plots) // across)
    side, between = min(5.2 / across, 2.3) * INCH, 0.5 * INCH
    top, bottom, left = 0.28 * INCH, 0.72 * INCH, 0.085 * WIDTH
    more_lines = canvas.LEADING * (words.line_count(plot.title for plot in plots) - 1)
    top, between = top + more_lines, between + more_lines
    # The gap between two columns is a fifth of a column's width.
    width = (0.98 * WIDTH - left) / (1.2 * across - 0.2)
    with canvas.drawing():
        image = Canvas(top + down * side + (down - 1) * between + bottom)
        entries: dict[str, Artist] = {}
        for position, plot in enumerate(plots):
            row, column = divmod(position, across)
            lift = (down - 1 - row) * (side + between)
            box = Bbox.from_bounds(left + 1.2 * width * column, bottom + lift, width, side)
            frame = Frame(image, box, *_axes(plot, 2 if across > 2 else 4, span), plot.title)
            if column == 0:
                frame.label_y_axis()
            entries |= _draw(frame, plot, size=6 if across < 4 else 5)
        middle = (image.height - top + bottom) / 2
        image.text(0.53 * WIDTH, bottom - 24, plots[0].x.label, anchor="middle")
        image.text(8, middle, plots[0].y.label, anchor="middle", upward=True)
        image.add_legend(entries)
        return image.to_svg()


def _axes(plot: Plot, bins: int, span: Values = ()) -> tuple[Axis, Axis]:
    """Axes that hold all of the plot's marks. The horizontal one also holds `span`."""
    xs, ys = list(span), []
    for mark in plot.marks:
        xs += [x for x, y in zip(mark.x, mark.y, strict=False) if y is not None]
        ys += [*mark.y, *(mark.low or ()), *(mark.high or ())]
    narrow = bins < 4
    return _axis(xs, plot.x.unit, bins, narrow), _axis(ys, plot.y.unit, min(bins + 1, 5), narrow)


def _axis(values: Values, unit: Unit, ticks: int, narrow: bool) -> Axis:
    if unit == "share":
        return numeric_axis(-0.04, 1.04, unit, ticks + 1)
    drawn = [value for value in values if value is not None]
    # This widens a range that is a single value, or nothing but rounding error.
    low, high = MaxNLocator().nonsingular(min(drawn, default=0), max(drawn, default=0))
    margin = 0.05 * (high - low)
    bins = ticks + (1 if narrow or unit == "percent" else 2)
    return numeric_axis(low - margin, high + margin, unit, bins)


def _draw(frame: Frame, plot: Plot, size: float) -> dict[str, Artist]:
    frame.draw_y_axis()
    return {mark.name: _draw_mark(frame, mark, size) for mark in plot.marks}


def _draw_mark(frame: Frame, mark: Mark, size: float) -> Artist:
    x, y, color = np.array(mark.x, float), np.array(mark.y, float), mark.look.color
    if mark.shape == "area":
        corners = np.column_stack([x, y])[None]
        return frame.polygons(corners, facecolor=(color, 0.14), edgecolor=color, linewidth=1)
    style: dict[str, Any] = {"color": color, "linestyle": mark.look.dashes}
    if mark.shape == "level":
        return frame.line([frame.x.low, frame.x.high], [y[0], y[0]], linewidth=1, **style)
    if mark.low is not None and mark.high is not None:
        if mark.shape == "band":
            low, high = (
                np.column_stack([x, np.array(end, float)]) for end in (mark.low, mark.high)
            )
            quads = np.stack([low[:-1], low[1:], high[1:], high[:-1]], axis=1)
            drawn = quads[~np.isnan(quads).any(axis=(1, 2))]
            frame.polygons(drawn, facecolor=(color, 0.16), edgecolor="none", linewidth=0)
        frame.segments(x, mark.low, x, mark.high, color=color, linewidth=0.9)
    if mark.shape in ("points", "path", "band"):
        style |= mark.look.markers(size if len(x) <= 60 else 3)
    if mark.shape == "points":
        style |= {"linestyle": "none", "zorder": 3}
    if mark.shape == "steps":
        style["drawstyle"] = "steps-post"
    return frame.line(x, y, **style)
