"""The look that all charts share, and their way from matplotlib to SVG that a page can hold."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

WIDTH = 7.4
"""In inches: the width of the text, on screen and on paper."""
INK, GRAY, RULE = "#1d2329", "#6b747d", "#e1e5e8"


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
    "font.size": 8.5,
    "text.color": INK,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": "#aab2b9",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
    "figure.constrained_layout.wspace": 0.06,
    "grid.color": RULE,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "xtick.labelcolor": "#4c555e",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "ytick.labelcolor": "#4c555e",
}


@contextmanager
def drawing(height: float, *, fitted: bool = True) -> Iterator[Figure]:
    """A figure in the house style, whatever the machine's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # matplotlib's font only measures the text, and its warning would log a user's characters.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((WIDTH, height), layout="constrained" if fitted else None)


def in_percent(axis: Axis, bins: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 10) + 0:g}%"))


def add_legend(figure: Figure, entries: dict[str, Artist]) -> None:
    if entries:
        names = list(entries)
        columns = legend_columns(names)
        figure.legend(list(entries.values()), names, loc="outside lower center", ncols=columns)


def legend_columns(names: Sequence[str]) -> int:
    return max(1, min(len(names), 105 // (9 + max(map(len, names), default=0))))


def legend_height(names: Sequence[str]) -> float:
    return 0.19 * -(-len(names) // legend_columns(names))


def to_svg(figure: Figure) -> str:
    """An <svg> element with no style attributes, which a strict security policy would refuse."""
    buffer = io.BytesIO()
    # Ids are hashes of what they define, so charts that share one on a page agree on its meaning.
    with matplotlib.rc_context({"svg.hashsalt": "evenhand"}):
        figure.savefig(buffer, format="svg", transparent=True)
    root = ElementTree.fromstring(buffer.getvalue())
    _simplify(root)
    root.attrib = {"viewBox": root.attrib["viewBox"], "stroke-linejoin": "round"}
    return ElementTree.tostring(root, encoding="unicode")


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
