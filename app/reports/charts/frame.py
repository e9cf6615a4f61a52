"""One panel of a chart: its two axes, its grid, and the marks drawn in it.

matplotlib's own Axes would do this too, but building their ticks and fitting them around their
labels takes most of a second for one report. Here matplotlib chooses and formats the ticks, and a
whole grid is a single line.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from matplotlib.transforms import Bbox, BboxTransform, IdentityTransform
from numpy.typing import ArrayLike

from app.reports.charts import EDGE, INK, RULE, Unit
from app.reports.charts.canvas import (
    LEADING,
    LINE,
    NARROW,
    PAD,
    Canvas,
    text_width,
)

TITLE_HEIGHT = 16.0
TICKS_HEIGHT = 15.0
"""In points: the room above a frame for its title, and below it for the labels of its ticks."""
_TICK_COLOR = "#4c555e"
_TICK_PAD = 3.5


class Axis(NamedTuple):
    """A range and its ticks. `exponent`, such as "1e−5", multiplies every label, or is empty."""

    low: float
    high: float
    ticks: Sequence[float] = ()
    labels: Sequence[str] = ()
    exponent: str = ""

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)

    def labels_width(self) -> float:
        """The room that the labels take beside a vertical axis."""
        return max(map(text_width, [*self.labels, self.exponent])) + _TICK_PAD

    def overhang(self, length: float) -> tuple[float, float]:
        """How far the first and last labels reach past the ends of a horizontal axis."""
        if not self.ticks:
            return 0, 0
        before = text_width(self.labels[0]) / 2 - length * self.share(self.ticks[0])
        after = text_width(self.labels[-1]) / 2 - length * (1 - self.share(self.ticks[-1]))
        return max(before, 0), max(after, 0)


def numeric_axis(low: float, high: float, unit: Unit, bins: int) -> Axis:
    """An axis with ticks at round numbers, which cut it into at most `bins` intervals."""
    percent, whole = unit in ("percent", "share"), unit == "whole"
    steps = [1, 2, 2.5, 5, 10] if percent else [1, 2, 5, 10]
    locator = MaxNLocator(bins, steps=steps, integer=whole, min_n_ticks=1 if whole else 2)
    rounding = 1e-10 * (high - low)
    ticks = [t for t in locator.tick_values(low, high) if low - rounding <= t <= high + rounding]
    if percent:
        return Axis(low, high, ticks, [f"{round(100 * tick, 10) + 0:g}%" for tick in ticks])
    formatter = ScalarFormatter(useOffset=False)
    formatter.create_dummy_axis()
    assert formatter.axis is not None
    formatter.axis.set_view_interval(low, high)
    labels = formatter.format_ticks(ticks)
    return Axis(low, high, ticks, labels, formatter.get_offset())


def arrange(
    axes: Sequence[Axis],
    margins: list[float],
    *,
    width: float,
    height: float,
    above: float,
    below: float,
    legend: float,
) -> tuple[Canvas, list[Bbox]]:
    """A canvas with a box of this `height` for each horizontal axis, which a narrow one stacks.

    Each box has its margin free on its left, and room `above` and `below` it.
    """
    rows = [slice(k, k + 1) for k in range(len(axes))] if width == NARROW else [slice(None)]
    step = above + height + below + LINE
    image, boxes = Canvas(width, step * len(rows) - LINE + legend), []
    for k, row in enumerate(rows):
        top = image.height - k * step - above
        boxes += _side_by_side(axes[row], margins[row], width, top - height, top)
    return image, boxes


def _side_by_side(
    axes: Sequence[Axis], margins: list[float], whole: float, bottom: float, top: float
) -> list[Bbox]:
    gap = max(0.06 * whole / len(axes), 2 * PAD)
    room = whole - 2 * PAD - gap * (len(axes) - 1)
    overhangs = [axis.overhang((room - sum(margins)) / len(axes)) for axis in axes]
    lefts = [max(margin, before) for margin, (before, _) in zip(margins, overhangs, strict=True)]
    width = (room - sum(lefts) - sum(after for _, after in overhangs)) / len(axes)
    boxes, start = [], PAD
    for left, (_, after) in zip(lefts, overhangs, strict=True):
        boxes.append(Bbox.from_extents(start + left, bottom, start + left + width, top))
        start += left + width + after + gap
    return boxes


class Frame:
    """Draws values on the axes `x` and `y` into a `box` of the canvas.

    It starts with a vertical grid, and the horizontal axis with its labels.
    """

    def __init__(self, canvas: Canvas, box: Bbox, x: Axis, y: Axis) -> None:
        self.canvas, self.box, self.x, self.y = canvas, box, x, y
        self._transform = BboxTransform(Bbox.from_extents(x.low, y.low, x.high, y.high), box)
        self.segments(x.ticks, y.low, x.ticks, y.high, color=RULE, linewidth=0.8, zorder=0.5)
        self._edge([box.x0, box.x1], [box.y0, box.y0])
        baseline = box.y0 - 10
        for tick, label in zip(x.ticks, x.labels, strict=True):
            across = box.x0 + box.width * x.share(tick)
            canvas.text(across, baseline, label, anchor="middle", color=_TICK_COLOR)
        canvas.text(box.x1, baseline - LINE, x.exponent, anchor="end", color=_TICK_COLOR)

    def title(self, text: str, left: float | None = None) -> None:
        """Above the box, from its left edge unless another is given."""
        self.canvas.text(self.box.x0 if left is None else left, self.box.y1 + 6, text, bold=True)

    def draw_y_axis(self) -> None:
        """The left edge and a horizontal grid."""
        x, y, box = self.x, self.y, self.box
        self.segments(x.low, y.ticks, x.high, y.ticks, color=RULE, linewidth=0.8, zorder=0.5)
        self._edge([box.x0, box.x0], [box.y0, box.y1])

    def label_y_axis(self, *, names: bool = False) -> None:
        """Write the labels to the left of the box. `names` are darker than numbers."""
        y, box, color = self.y, self.box, INK if names else _TICK_COLOR
        for tick, label in zip(y.ticks, y.labels, strict=True):
            baseline = box.y0 + box.height * y.share(tick) - 3.2 - LEADING * label.count("\n") / 2
            self.canvas.text(box.x0 - _TICK_PAD, baseline, label, anchor="end", color=color)
        self.canvas.text(box.x0 - _TICK_PAD, box.y1 + 6, y.exponent, anchor="end", color=color)

    def line(self, x: ArrayLike, y: ArrayLike, **style: Any) -> Artist:
        """A line or markers through the points. NaN leaves a gap."""
        return self._add(Line2D(np.asarray(x, float), np.asarray(y, float), **style))

    def segments(self, x0: Any, y0: Any, x1: Any, y1: Any, **style: Any) -> None:
        """Separate lines from (x0, y0) to (x1, y1), given as numbers or lists. None skips one."""
        ends = np.broadcast_arrays(*(np.array(each, float, ndmin=1) for each in (x0, y0, x1, y1)))
        gaps = np.full(len(ends[0]), np.nan)
        x, y = (np.column_stack([ends[k], ends[k + 2], gaps]).ravel() for k in (0, 1))
        self.line(x, y, **style)

    def polygons(self, corners: ArrayLike, **style: Any) -> Artist:
        """Filled shapes, from corners of shape (shapes, corners, 2)."""
        shapes = np.asarray(corners, float)
        path = Path.make_compound_path_from_polys(shapes) if shapes.size else Path(np.empty((0, 2)))
        return self._add(PathPatch(path, **style))

    def _add(self, artist: Artist) -> Artist:
        artist.set_transform(self._transform)
        artist.set_clip_box(self.box)
        return self.canvas.figure.add_artist(artist)

    def _edge(self, x: list[float], y: list[float]) -> None:
        """A line in the canvas's points. It is not clipped, which would hide half of its width."""
        edge = Line2D(x, y, color=EDGE, linewidth=0.8, zorder=2.5, transform=IdentityTransform())
        self.canvas.figure.add_artist(edge)
