"""Charts with one row per group, candidate or policy, and panels side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.canvas import Look

Values = Sequence[float | None]


class Series(NamedTuple):
    """One value per row, as a dot or a bar; None draws nothing. A name puts it in the legend."""

    values: Values
    name: str = ""
    look: Look = canvas.look(0)
    low: Values | None = None
    high: Values | None = None
    bars: bool = False


class Panel(NamedTuple):
    """`line` marks a value to compare with."""

    title: str
    series: list[Series]
    percent: bool = False
    line: float | None = None


def row_chart(names: Sequence[str], panels: list[Panel]) -> list[str]:
    """`names` are users' text as it is. Every axis includes zero, and percents share one."""
    legend = list({series.name: None for p in panels for series in p.series if series.name})
    dots = max(sum(not series.bars for series in panel.series) for panel in panels)
    rows_height = min((0.17 + 0.07 * max(dots, 1)) * len(names), 7.8)
    with canvas.drawing(0.75 + rows_height + canvas.legend_height(legend)) as figure:
        entries: dict[str, Artist] = {}
        for position, panel in enumerate(panels):
            axes = figure.add_subplot(1, len(panels), position + 1)
            entries |= _draw(axes, panel)
            alike = [each for each in panels if each.percent] if panel.percent else [panel]
            _scale(axes, alike, bins=11 // len(panels) + panel.percent)
            axes.set_ylim(len(names) - 0.5, -0.5)
            shown = [] if position else words.labels(names, 40 if len(panels) < 3 else 28)
            axes.set_yticks(range(len(shown)), shown, color=canvas.INK)
            for row in range(1, len(names), 2) if len(names) > 4 or dots > 1 else ():
                axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f7", linewidth=0, zorder=0)
        canvas.add_legend(figure, entries)
        return [canvas.to_svg(figure)]


def _draw(axes: Axes, panel: Panel) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    dots = [series for series in panel.series if not series.bars]
    for series in panel.series:
        if series.bars:
            entries |= _draw_bars(axes, series)
    for position, series in enumerate(dots):
        entries[series.name] = _draw_dots(axes, series, 0.3 * (position - (len(dots) - 1) / 2))
    axes.axvline(0, color="#aab2b9", linewidth=0.8, zorder=1)
    if panel.line is not None:
        axes.axvline(panel.line, color=canvas.INK, linewidth=0.9, linestyle="--", zorder=1.5)
    axes.set_title(panel.title)
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    return {name: artist for name, artist in entries.items() if name}


def _draw_bars(axes: Axes, series: Series) -> dict[str, Artist]:
    drawn = {row: value for row, value in enumerate(series.values) if value is not None}
    if not drawn:
        return {}
    color, hollow = series.look.color, series.look.hollow
    face = "#d5dade" if hollow else color
    bars = axes.barh(list(drawn), list(drawn.values()), 0.56, color=face, edgecolor=color, lw=0.6)
    return {series.name: bars[0]}


def _draw_dots(axes: Axes, series: Series, shift: float) -> Artist:
    rows = np.arange(len(series.values)) + shift
    if series.low is not None and series.high is not None:
        breaks = np.full(len(rows), np.nan)
        ends = np.column_stack([np.array(series.low, float), np.array(series.high, float), breaks])
        axes.plot(ends.ravel(), np.repeat(rows, 3), color=series.look.color, linewidth=1.2)
    style = series.look.markers(5 if len(rows) <= 25 else 3.5)
    return axes.plot(np.array(series.values, float), rows, linestyle="none", **style)[0]


def _scale(axes: Axes, panels: list[Panel], bins: int) -> None:
    lists = [values or () for p in panels for s in p.series for values in (s.values, s.low, s.high)]
    lists += [[0, panel.line] for panel in panels]
    drawn = [value for values in lists for value in values if value is not None]
    low, high, percent = min(drawn), max(drawn), panels[0].percent
    # Rounding noise must not be stretched across the panel.
    if high - low < (words.ROUNDING if percent else 1e-200):
        high = 1
    margin = 0.05 * (high - low)
    axes.set_xlim(low - margin, high + margin)
    if percent:
        canvas.in_percent(axes.xaxis, bins)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(min(bins, 8), steps=[1, 2, 5, 10]))
