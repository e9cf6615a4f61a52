"""A chart's way from matplotlib to SVG that a page can hold."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from app.reports import words
from app.reports.charts import INK
from app.reports.parts import Images

INCH = 72
"""All lengths are in points, of which an inch has this many."""
WIDE, NARROW = 7.4 * INCH, 3.6 * INCH
"""The width of the text on a desk or on paper, and a width that a phone shows at 11 pixels."""
PAD, LINE = 3.0, 12.5
"""The margin around a chart, and the height of a line of text."""
LEADING = 10.0
"""The distance between the lines of one label."""

_FONT_SIZE = 8.5
_LEGEND_PAD = 8.0
_PLACE = ("x", "y", "href", "transform")
_LETTER = 5.0
"""The mean width of a character, generously."""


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
    """One image, in points from its lower left corner. Use it within `draw`.

    Shapes and the legend are matplotlib's artists on `figure`. Other text goes straight into the
    SVG, because the browser aligns it, and matplotlib would measure every label for nothing.
    """

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width / INCH, height / INCH), dpi=INCH, frameon=False)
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
            at = (x - LEADING, y) if upward else (x, y + LEADING)
            self.text(*at, above, anchor=anchor, color=color, bold=bold, upward=upward)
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
        if named := {name: artist for name, artist in entries.items() if name}:
            labels, columns = _legend(named, self.width)
            self.figure.legend(named.values(), labels, loc="lower center", ncols=columns)

    def to_svg(self) -> str:
        """An <svg> element without style attributes, which a strict security policy refuses."""
        buffer = io.BytesIO()
        FigureCanvasSVG(self.figure).print_figure(buffer, format="svg")
        root = ElementTree.fromstring(buffer.getvalue())
        _simplify(root)
        root.extend(_grouped(self._texts))
        root.attrib = {
            "viewBox": root.attrib["viewBox"],
            "stroke-linejoin": "round",
            "font-size": f"{_FONT_SIZE}px",
        }
        return ElementTree.tostring(root, encoding="unicode")


def draw(images: Callable[[float], list[str]]) -> Images:
    """The `images` at each width, in the house style whatever matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # matplotlib's font only measures the text, and its warning would log a user's characters.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return Images(images(WIDE), images(NARROW))


@lru_cache(maxsize=1024)
def text_width(text: str) -> float:
    """The width in DejaVu Sans, which is wider than the fonts that browsers usually choose."""
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, FontProperties(), ismath=False)[0] for line in text.split("\n"))


def wrap(texts: Iterable[str], width: float) -> list[str]:
    """Texts in lines that fit the width. Users' words in them have been through `words.name`."""
    return ["\n".join(words.in_lines(text, letters(width))) for text in texts]


def letters(width: float) -> int:
    return int(width / _LETTER)


def more_lines(texts: Iterable[str]) -> float:
    """How much more room than one line the highest of the texts takes."""
    return LEADING * max((text.count("\n") for text in texts), default=0)


def legend_height(names: Iterable[str], width: float) -> float:
    """The room that a legend takes. Empty and repeated names take none."""
    labels, columns = _legend(filter(None, dict.fromkeys(names)), width)
    breaks = sum(label.count("\n") for label in labels)
    return 0.19 * INCH * -(-len(labels) // columns) + LEADING * breaks + _LEGEND_PAD * bool(labels)


def _legend(names: Iterable[str], width: float) -> tuple[list[str], int]:
    """The labels, and how many stand side by side."""
    key = 9 * _LETTER
    labels = wrap(names, width - key)
    widest = key + _LETTER * max(map(len, labels), default=0)
    return labels, max(1, min(len(labels), int(width // widest)))


def _grouped(elements: Iterable[ElementTree.Element]) -> Iterator[ElementTree.Element]:
    """Texts and markers that differ only in their place share the rest, which keeps pages small."""

    def look_of(element: ElementTree.Element) -> dict[str, str]:
        shares = element.tag in ("text", "use")
        return {k: v for k, v in element.items() if shares and k not in _PLACE}

    for shared, run in groupby(elements, look_of):
        if not shared:
            yield from run
            continue
        group = ElementTree.Element("g", shared)
        for element in run:
            element.attrib = {key: value for key, value in element.items() if key in _PLACE}
            group.append(element)
        yield group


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
    if "d" in attributes:
        attributes["d"] = re.sub(" ?([MLCz]) ?", r"\1", attributes["d"])
    element.attrib = attributes
    element.tail = None
    if element.tag != "text":
        element.text = None
    children = []
    for child in element:
        _simplify(child)
        if child.tag not in ("metadata", "style"):
            children += list(child) if child.tag == "g" and not child.attrib else [child]
    element[:] = _grouped(children)
