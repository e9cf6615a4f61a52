"""The lists in results as tables, and as CSV that a spreadsheet can open safely."""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import polars as pl

from app.core.text import NUMBER
from app.services.results import StoredResult

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

# A spreadsheet that separates cells by semicolons or tabs begins a cell after each, and after a
# line break, since it then takes our quotes for ordinary text.
_FORMULA = r"""((?:^|[;\t\r\n])[\s"]*)([-=+@＝＋－＠])"""


def write_csv(frame: pl.DataFrame, headers: Sequence[str] = (), *, bom: bool = False) -> bytes:
    """What a spreadsheet could run gets an apostrophe first, unless it is a plain number.

    `headers` replace the frame's own, and may repeat. Excel needs the `bom` to read UTF-8, and many
    programs take it for part of the first header.
    """
    buffer = io.BytesIO()
    names = _as_plain_text(pl.Series(headers or frame.columns, dtype=pl.String))
    names.to_frame().transpose().write_csv(buffer, include_header=False, include_bom=bom)
    columns = [_as_plain_text(cells) if cells.dtype == pl.String else cells for cells in frame]
    pl.DataFrame(columns).write_csv(buffer, include_header=False)
    return buffer.getvalue()


def _as_plain_text(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(f"^{NUMBER}$")
    if not risky.any():
        return cells
    return cells.str.replace_all(_FORMULA, "${1}'${2}").zip_with(risky.fill_null(False), cells)


class Heading(NamedTuple):
    """A column as a workbook shows it. `{}` in the text is what `*` matched in its name."""

    text: str
    format: str = "General"
    """For numbers, in Excel's notation."""
    words: Mapping[Any, str] = {}
    """What to show for some of its values."""
    own: bool = False
    """It has the user's own cells, so it stays if empty, and text that is all numbers is those."""


PERCENT = "0.0%"
GROUP = {"group.*": Heading("{}")}
CARRIED = {"carried.*": Heading("{}", own=True)}


def with_interval(name: str, text: str, format_: str) -> dict[str, Heading]:
    ends = {"value": "", "low": ": from", "high": ": to"}
    return {f"{name}.{end}": Heading(text + suffix, format_) for end, suffix in ends.items()}


def headed(frame: pl.DataFrame, headings: Mapping[str, Heading]) -> list[tuple[Heading, pl.Series]]:
    """The columns that have a heading, in the headings' order, and without the empty ones."""
    return [
        (
            heading._replace(text=heading.text.format(*found.groups()))
            if "*" in pattern
            else heading,
            column,
        )
        for pattern, heading in headings.items()
        for column in frame
        if (found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), column.name, re.S))
        and (heading.own or frame.is_empty() or column.null_count() < frame.height)
    ]


@dataclass(frozen=True)
class Listing:
    """One of a job's tables, made from its result. The API's CSV has the result's field names.

    With `headings` for those, it is also a sheet of the job's workbook.
    """

    label: str
    frame: Callable[[StoredResult], pl.DataFrame]
    headings: Mapping[str, Heading] = field(default_factory=dict)
    _: KW_ONLY
    caption: Callable[[StoredResult], str] = lambda _: ""
    applies: Callable[[StoredResult], bool] | None = None
    """Only some results have it."""
    apart: bool = False
    """It has a workbook of its own, and is not in the job's."""
    laid_out: Callable[[dict[str, Any], StoredResult], pl.DataFrame] | None = None
    """What a sheet shows in place of the frame, from the request and the result."""


def long_list(name: str) -> Callable[[StoredResult], pl.DataFrame]:
    """A list that was `Records`, with the columns that `to_frame` would give."""
    return lambda result: unnested(result.frame(name))


def unnested(frame: pl.DataFrame) -> pl.DataFrame:
    columns: list[pl.Series] = []
    for column in frame:
        if isinstance(column.dtype, pl.Struct):
            fields = column.struct.unnest().select(pl.all().name.prefix(f"{column.name}."))
            columns.extend(unnested(fields))
        elif column.name not in ("group", "carried"):
            columns.append(column)
    return pl.DataFrame(columns)


def to_frame(items: list[dict[str, Any]], name: str) -> pl.DataFrame:
    """Nested fields become columns such as rates.precision.low. Plain items go under `name`."""
    rows = [dict(_flatten(item, name)) for item in items]
    found = {column: None for row in rows for column in row}
    # An object that is null in some rows has its fields as columns already.
    parents = {column.rpartition(".")[0] for column in found} | {"group", "carried"}
    empty = {c for c in parents & found.keys() if all(row.get(c) is None for row in rows)}
    names = [column for column in found if column not in empty]
    if "id" not in found:
        names.sort(key=lambda column: not column.startswith("group."))
    columns = [
        pl.Series(column, [row.get(column) for row in rows], strict=False) for column in names
    ]
    return pl.DataFrame(columns)


def _flatten(value: Any, name: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Lists inside a row, such as an ROC curve, have no place in a table and are left out."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{prefix}{key}", f"{prefix}{key}.")
    elif not isinstance(value, list):
        yield name, value
