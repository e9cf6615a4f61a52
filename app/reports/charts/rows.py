"""Charts with one row per group, candidate or policy, and panels side by side."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist

from app.reports import words
from app.reports.charts import EDGE, INK, Panel, Series, canvas
from app.reports.charts.canvas import INCH, LINE, NARROW, PAD
from app.reports.charts.frame import (
    TICKS_HEIGHT,
    TITLE_HEIGHT,
    Axis,
    Frame,
    arrange,
    numeric_axis,
)
from app.reports.parts import Images

_PAGE_HEIGHT = 7.8
"""In inches: the most that the rows of one image take."""


def draw(names: Sequence[str], panels: list[Panel]) -> Images:
    def images(width: float) -> list[str]:
        labels = words.labels(names, 22 if width == NARROW else 40 if len(panels) < 3 else 28)
        more = canvas.more_lines(labels)
        least_height = (more + canvas.LEADING + 5) / INCH * (more > 0)
        count = math.ceil(len(labels) * least_height / _PAGE_HEIGHT) or 1
        parts = np.array_split(np.arange(len(labels)), count)
        return [_image(labels, panels, rows.tolist(), least_height, width) for rows in parts]

    return canvas.draw(images)


def _image(
    names: list[str], panels: list[Panel], rows: list[int], least_height: float, width: float
) -> str:
    """Some of the rows, each at least `least_height` inches high, on the axes of them all."""
    narrow = width == NARROW
    every = [series for panel in panels for series in panel.series]
    drawn = [s for s in every if not s.bars or any(value is not None for value in s.values)]
    dots = max(sum(not series.bars for series in panel.series) for panel in panels)
    rows_height = min(max(0.17 + 0.07 * max(dots, 1), least_height) * len(rows), _PAGE_HEIGHT)
    y = Axis(rows[-1] + 0.5, rows[0] - 0.5, rows, [names[row] for row in rows])
    stripes = rows[1::2] if len(names) > 4 or dots > 1 else ()
    percents = [panel for panel in panels if panel.percent]
    bins = 3 if narrow else 11 // len(panels)
    xs = [_axis(percents if panel.percent else [panel], bins + panel.percent) for panel in panels]
    # Some glyphs are several letters wide, and names made of them must leave room for the data.
    margin = min(y.labels_width(), 0.7 * width)
    room = width if narrow else (width - margin) / len(panels)
    titles = canvas.wrap((panel.title for panel in panels), room - LINE)
    image, boxes = arrange(
        xs,
        [margin] + [margin * narrow] * (len(panels) - 1),
        width=width,
        height=rows_height * INCH + LINE,
        above=TITLE_HEIGHT + canvas.more_lines(titles),
        below=TICKS_HEIGHT + LINE * any(x.exponent for x in xs),
        legend=canvas.legend_height((series.name for series in drawn), width),
    )
    entries: dict[str, Artist] = {}
    for panel, title, x, box in zip(panels, titles, xs, boxes, strict=True):
        frame = Frame(image, box, x, y)
        frame.title(title, PAD if narrow else None)
        if narrow or box is boxes[0]:
            frame.label_y_axis(names=True)
        if stripes:
            band = {"linewidth": box.height / len(rows), "solid_capstyle": "butt", "zorder": 0}
            frame.segments(x.low, stripes, x.high, stripes, color="#f4f6f7", **band)
        entries |= _draw(frame, panel)
    image.add_legend(entries)
    return image.to_svg()


def _draw(frame: Frame, panel: Panel) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    dots = [series for series in panel.series if not series.bars]
    for series in panel.series:
        if series.bars:
            entries |= _draw_bars(frame, series)
    for position, series in enumerate(dots):
        entries[series.name] = _draw_dots(frame, series, 0.3 * (position - (len(dots) - 1) / 2))
    ends = [frame.y.low, frame.y.high]
    frame.line([0, 0], ends, color=EDGE, linewidth=0.8, zorder=1)
    if panel.line is not None:
        frame.line([panel.line] * 2, ends, color=INK, linewidth=0.9, ls="--", zorder=1.5)
    return entries


def _draw_bars(frame: Frame, series: Series) -> dict[str, Artist]:
    ends = enumerate(zip(series.starts or [0] * len(series.values), series.values, strict=True))
    bars = [_rectangle(start or 0, end, row, 0.56) for row, (start, end) in ends if end is not None]
    if not bars:
        return {}
    color, hollow = series.look.color, series.look.hollow
    face = "#d5dade" if hollow else color
    return {series.name: frame.polygons(bars, facecolor=face, edgecolor=color, linewidth=0.6)}


def _rectangle(start: float, end: float, row: int, height: float) -> list[tuple[float, float]]:
    above, below = row - height / 2, row + height / 2
    return [(start, above), (end, above), (end, below), (start, below)]


def _draw_dots(frame: Frame, series: Series, shift: float) -> Artist:
    rows = np.arange(len(series.values)) + shift
    if series.low is not None and series.high is not None:
        frame.segments(series.low, rows, series.high, rows, color=series.look.color, linewidth=1.2)
    style = series.look.markers(5 if len(rows) <= 25 else 3.5)
    return frame.line(np.array(series.values, float), rows, linestyle="none", **style)


def _axis(panels: list[Panel], bins: int) -> Axis:
    """The horizontal axis that holds zero and everything in these panels."""
    lists = [values or () for p in panels for s in p.series for values in (s.values, s.low, s.high)]
    lists += [[0, panel.line] for panel in panels]
    drawn = [value for values in lists for value in values if value is not None]
    low, high, percent = min(drawn), max(drawn), panels[0].percent
    # Rounding noise must not be stretched across the panel.
    if high - low < (words.ROUNDING if percent else 1e-200):
        high = 1
    margin = 0.05 * (high - low)
    if percent:
        return numeric_axis(low - margin, high + margin, "percent", bins)
    counts = all(isinstance(value, int) for value in drawn)
    return numeric_axis(low - margin, high + margin, "whole" if counts else "number", min(bins, 8))
