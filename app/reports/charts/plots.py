"""Charts with two numeric axes: a few side by side, or a small one for each group."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from app.reports import words
from app.reports.charts import Mark, Plot, Scale, Unit, Values, canvas
from app.reports.charts.canvas import INCH, LINE, NARROW, PAD, Canvas
from app.reports.charts.frame import (
    TICKS_HEIGHT,
    TITLE_HEIGHT,
    Axis,
    Frame,
    arrange,
    numeric_axis,
)
from app.reports.parts import Images

_ACROSS = 4
_PER_IMAGE = 16
_LEFT = 45.0


def draw_side_by_side(plots: Sequence[Plot], height: float) -> Images:
    return canvas.draw(lambda width: [_image(plots, width, height)])


def _image(plots: Sequence[Plot], width: float, height: float) -> str:
    narrow = width == NARROW
    xs, ys = zip(*(_axes(plot, 4 if narrow else 8 // len(plots)) for plot in plots), strict=True)
    room = (width if narrow else width / len(plots)) - 5 * LINE
    box_height = (min(height, 2.4) if narrow else height) * INCH - 3 * LINE
    titles = canvas.wrap((plot.title for plot in plots), room)
    across = canvas.wrap((plot.x.label for plot in plots), room)
    upward = canvas.wrap((plot.y.label for plot in plots), box_height + LINE)
    margins = [
        y.labels_width() + LINE * bool(label) + canvas.more_lines([label])
        for label, y in zip(upward, ys, strict=True)
    ]
    titled = any(titles) or any(y.exponent for y in ys)
    captioned = any(across) or any(x.exponent for x in xs)
    image, boxes = arrange(
        xs,
        margins,
        width=width,
        height=box_height,
        above=TITLE_HEIGHT + canvas.more_lines(titles) if titled else 2 * PAD,
        below=TICKS_HEIGHT + LINE * captioned + canvas.more_lines(across),
        legend=canvas.legend_height((mark.name for plot in plots for mark in plot.marks), width),
    )
    entries: dict[str, Artist] = {}
    for k, (plot, box) in enumerate(zip(plots, boxes, strict=True)):
        frame = Frame(image, box, xs[k], ys[k])
        frame.title(titles[k])
        frame.label_y_axis()
        entries |= _draw(frame, plot, size=5)
        baseline = box.y0 - 10 - LINE - canvas.more_lines([across[k]])
        image.text(box.x0 + box.width / 2, baseline, across[k], anchor="middle")
        left = box.x0 - margins[k] + 6.5 + canvas.more_lines([upward[k]])
        image.text(left, box.y0 + box.height / 2, upward[k], anchor="middle", upward=True)
    image.add_legend(entries)
    return image.to_svg()


def draw_grid(names: Sequence[str], marks: list[list[Mark]], x: Scale, y: Scale) -> Images:
    xs = [value for own in marks for mark in own for value in mark.x if value is not None]
    span = (min(xs, default=0), max(xs, default=1))

    def images(width: float) -> list[str]:
        across = min(len(names), 2) if width == NARROW else min(max(len(names), 2), _ACROSS)
        titles = words.labels(names, canvas.letters((width - _LEFT) / across - PAD))
        plots = [Plot(own, x, y, title) for own, title in zip(marks, titles, strict=True)]
        starts = range(0, len(plots), _PER_IMAGE)
        return [_sheet(plots[k : k + _PER_IMAGE], across, span, width) for k in starts]

    return canvas.draw(images)


def _sheet(plots: list[Plot], across: int, span: tuple[float, float], whole: float) -> str:
    """A grid of plots, `across` to a row, which share the labels of their axes."""
    down = -(-len(plots) // across)
    # The gap between two columns is a fifth of a column's width.
    width = (whole - _LEFT - 3 * PAD) / (1.2 * across - 0.2)
    side, more = min(0.9 * width, 2.3 * INCH), canvas.more_lines(plot.title for plot in plots)
    top, between = 0.28 * INCH + more, 0.5 * INCH + more
    (label,) = canvas.wrap([plots[0].x.label], whole - _LEFT)
    legend = canvas.legend_height((mark.name for plot in plots for mark in plot.marks), whole)
    bottom = TICKS_HEIGHT + 1.5 * LINE + canvas.more_lines([label]) + legend
    image = Canvas(whole, top + down * side + (down - 1) * between + bottom)
    entries: dict[str, Artist] = {}
    for position, plot in enumerate(plots):
        row, column = divmod(position, across)
        lift = (down - 1 - row) * (side + between)
        box = Bbox.from_bounds(_LEFT + 1.2 * width * column, bottom + lift, width, side)
        frame = Frame(image, box, *_axes(plot, 4 if width > 2 * INCH else 2, span))
        frame.title(plot.title)
        if column == 0:
            frame.label_y_axis()
        entries |= _draw(frame, plot, size=6 if across < 4 else 5)
    middle = (image.height - top + bottom) / 2
    image.text((whole + _LEFT) / 2, legend + 8, label, anchor="middle")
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
