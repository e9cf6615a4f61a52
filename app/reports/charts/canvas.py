"""The look that all charts share, and their way from matplotlib to SVG that a page can hold."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

INCH = 72
"""All lengths are in points, of which an inch has this many."""
WIDTH = 7.4 * INCH
"""The width of the text, on screen and on paper."""
PAD, LINE = 3.0, 12.5
"""The margin around a chart, and the height of a line of text."""
LEGEND_PAD = 8.0
LEADING = 10.0
"""The distance between the lines of one label."""
INK, GRAY, EDGE, RULE = "#1d2329", "#6b747d", "#aab2b9", "#e1e5e8"

_FONT_SIZE = 8.5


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


def look(position: int) -> Look:
    """The first 35 all differ."""
    return Look(_COLORS[position % 7], _MARKERS[position % 5], _DASHES[position % 4])


_STYLE: dict[str, Any] = {
    # Text stays text: the browser draws any script, and a dollar sign starts no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    # Ids are hashes of what they define, so charts that share one on a page agree on its meaning.
    "svg.hashsalt": "evenhand",
    "font.size": _FONT_SIZE,
    "text.color": INK,
    "axes.formatter.limits": (-4, 7),
    "lines.linewidth": 1.5,
    "legend.frameon": False,
}


class Canvas:
    """One image, in points from its lower left corner. Use it within `drawing`.

    Shapes and the legend are matplotlib's artists on `figure`. Other text goes straight into the
    SVG, because the browser aligns it, and matplotlib would measure every label for nothing.
    """

    def __init__(self, height: float) -> None:
        self.height = height
        self.figure = Figure((WIDTH / INCH, height / INCH), dpi=INCH, frameon=False)
        self._texts: list[ElementTree.Element] = []

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        anchor: Literal["start", "middle", "end"] = "start",
        color: str = INK,
        bold: bool = False,
        upward: bool = False,
    ) -> None:
        """Write text whose last baseline passes through (x, y). Empty text writes nothing."""
        above, _, text = text.rpartition("\n")
        if above:
            self.text(x, y + LEADING, above, anchor=anchor, color=color, bold=bold)
        if not text:
            return
        place = {"x": f"{x:.2f}", "y": f"{self.height - y:.2f}"}
        font = {"font-size": "9px", "font-weight": "700"} if bold else {}
        element = ElementTree.Element("text", place | font | {"text-anchor": anchor, "fill": color})
        if upward:
            element.set("transform", f"rotate(-90 {place['x']} {place['y']})")
        element.text = text
        self._texts.append(element)

    def add_legend(self, entries: dict[str, Artist]) -> None:
        """List the named entries along the bottom, in the room that `legend_height` gives."""
        if names := [name for name in entries if name]:
            handles = [entries[name] for name in names]
            self.figure.legend(handles, names, loc="lower center", ncols=_legend_columns(names))

    def to_svg(self) -> str:
        """An <svg> element without style attributes, which a strict security policy refuses."""
        buffer = io.BytesIO()
        FigureCanvasSVG(self.figure).print_figure(buffer, format="svg")
        root = ElementTree.fromstring(buffer.getvalue())
        _simplify(root)
        root.extend(self._texts)
        root.attrib = {
            "viewBox": root.attrib["viewBox"],
            "stroke-linejoin": "round",
            "font-size": f"{_FONT_SIZE}px",
        }
        return ElementTree.tostring(root, encoding="unicode")


@contextmanager
def drawing() -> Iterator[None]:
    """Measure and draw within this, to get the house style whatever matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # matplotlib's font only measures the text, and its warning would log a user's characters.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def text_width(text: str) -> float:
    """The width in DejaVu Sans, which is wider than the fonts that browsers usually choose."""
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, FontProperties(), ismath=False)[0] for line in text.split("\n"))


def legend_height(names: Iterable[str]) -> float:
    """The height of a legend's rows, without `LEGEND_PAD`. Empty and repeated names take none."""
    shown = list(filter(None, dict.fromkeys(names)))
    return 0.19 * INCH * -(-len(shown) // _legend_columns(shown))


def _legend_columns(names: Sequence[str]) -> int:
    return max(1, min(len(names), 105 // (9 + max(map(len, names), default=0))))


def _simplify(element: ElementTree.Element) -> None:
    element.tag = element.tag.rpartition("}")[2]
    attributes = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
    for declaration in filter(str.strip, attributes.pop("style", "").split(";")):
        key, _, value = declaration.partition(":")
        attributes[key.strip()] = value.strip()
    attributes.pop("font-family", None)
    if element.tag == "g":
        attributes.pop("id", None)
    if attributes.get("transform", "").startswith("rotate(-0 "):
        del attributes["transform"]
    for key in attributes.keys() & {"d", "x", "y"}:
        attributes[key] = " ".join(re.sub(r"(\.\d\d)\d+", r"\1", attributes[key]).split())
    element.attrib = attributes
    element.tail = None
    if element.tag != "text":
        element.text = None
    children = []
    for child in element:
        _simplify(child)
        if child.tag not in ("metadata", "style"):
            children += list(child) if child.tag == "g" and not child.attrib else [child]
    element[:] = children
