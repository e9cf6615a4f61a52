"""Charts with two numeric axes: a few side by side, or a small one for each group."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.canvas import Look
from app.reports.charts.rows import Values

Shape = Literal["line", "points", "path", "steps", "area", "level"]

_ACROSS = 4
_PER_IMAGE = 16


class Mark(NamedTuple):
    """A path is a line with its points marked, and a level is a horizontal line at y[0].

    `low` and `high` are intervals on y. A name puts the mark in the legend.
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
    unit: Literal["number", "whole", "percent", "share"] = "number"


class Plot(NamedTuple):
    marks: list[Mark]
    x: Scale
    y: Scale
    title: str = ""


def plot_chart(*plots: Plot, height: float = 2.9) -> list[str]:
    legend = list({mark.name: None for plot in plots for mark in plot.marks if mark.name})
    with canvas.drawing(height + canvas.legend_height(legend)) as figure:
        entries: dict[str, Artist] = {}
        for position, plot in enumerate(plots):
            axes = figure.add_subplot(1, len(plots), position + 1)
            entries |= _draw(axes, plot, bins=8 // len(plots), size=5)
            axes.set(title=plot.title, xlabel=plot.x.label, ylabel=plot.y.label)
        canvas.add_legend(figure, entries)
        return [canvas.to_svg(figure)]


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
    """Laid out by hand, because fitting many panels takes several times as long as drawing them."""
    down = -(-len(plots) // across)
    side, between, top, bottom = min(5.2 / across, 2.3), 0.5, 0.28, 0.72
    height = top + down * side + (down - 1) * between + bottom
    with canvas.drawing(height, fitted=False) as figure:
        margins = {"left": 0.085, "right": 0.98, "top": 1 - top / height, "bottom": bottom / height}
        grid = figure.add_gridspec(down, across, hspace=between / side, wspace=0.2, **margins)
        entries: dict[str, Artist] = {}
        for position, plot in enumerate(plots):
            axes = figure.add_subplot(grid[divmod(position, across)])
            axes.update_datalim([(span[0], 0), (span[1], 0)], updatey=False)
            entries |= _draw(axes, plot, bins=2 if across > 2 else 4, size=6 if across < 4 else 5)
            axes.set_title(plot.title, y=1)
            axes.tick_params(labelleft=position % across == 0)
        figure.supxlabel(plots[0].x.label, x=0.53, y=0.36 / height, size="medium")
        figure.supylabel(plots[0].y.label, x=0.003, y=0.5 + 0.25 / height, size="medium")
        canvas.add_legend(figure, entries)
        return canvas.to_svg(figure)


def _draw(axes: Axes, plot: Plot, bins: int, size: float) -> dict[str, Artist]:
    entries = {mark.name: _draw_mark(axes, mark, size) for mark in plot.marks}
    for axis, scale, ticks in ((axes.xaxis, plot.x, bins), (axes.yaxis, plot.y, min(bins + 1, 5))):
        if scale.unit == "share":
            (axes.set_xlim if axis is axes.xaxis else axes.set_ylim)(-0.04, 1.04)
        if scale.unit in ("share", "percent"):
            canvas.in_percent(axis, ticks + 1)
        else:
            whole = scale.unit == "whole"
            locator = MaxNLocator(
                ticks + 2 - (bins < 4), steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1
            )
            axis.set_major_locator(locator)
    axes.grid()
    return {name: artist for name, artist in entries.items() if name}


def _draw_mark(axes: Axes, mark: Mark, size: float) -> Artist:
    x, y, color = np.array(mark.x, float), np.array(mark.y, float), mark.look.color
    if mark.shape == "area":
        return axes.fill(x, y, facecolor=(color, 0.14), edgecolor=color, linewidth=1)[0]
    if mark.shape == "level":
        return axes.axhline(y[0], color=color, linestyle=mark.look.dashes, linewidth=1)
    if mark.low is not None and mark.high is not None:
        breaks = np.full(len(x), np.nan)
        ends = np.column_stack([np.array(mark.low, float), np.array(mark.high, float), breaks])
        axes.plot(np.repeat(x, 3), ends.ravel(), color=color, linewidth=0.9)
    style: dict[str, Any] = {"color": color, "linestyle": mark.look.dashes}
    if mark.shape in ("points", "path"):
        style |= mark.look.markers(size if len(x) <= 60 else 3)
    if mark.shape == "points":
        style |= {"linestyle": "none", "zorder": 3}
    if mark.shape == "steps":
        style["drawstyle"] = "steps-post"
    return axes.plot(x, y, **style)[0]
