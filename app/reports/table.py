"""Results as CSV that a spreadsheet can open safely, or as a workbook."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import NUMBER
from app.reports.words import visible

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MOST_WORKBOOK_CELLS = 1_000_000
"""A workbook is written cell by cell, and no sheet holds much more than a million rows."""

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# A spreadsheet that separates cells by semicolons or tabs begins a cell after each, and after a
# line break, since it then takes our quotes for ordinary text.
_FORMULA = r"""((?:^|[;\t\r\n])[\s"]*)([-=+@＝＋－＠])"""


def write_csv(frame: pl.DataFrame) -> bytes:
    """What a spreadsheet could run gets an apostrophe first, unless it is a plain number."""
    buffer = io.BytesIO()
    headers = _as_plain_text(pl.Series(frame.columns, dtype=pl.String))
    columns = [_as_plain_text(cells) if cells.dtype == pl.String else cells for cells in frame]
    named = [cells.alias(header) for cells, header in zip(columns, headers, strict=True)]
    pl.DataFrame(named).write_csv(buffer)
    return buffer.getvalue()


def _as_plain_text(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(f"^{NUMBER}$")
    if not risky.any():
        return cells
    return cells.str.replace_all(_FORMULA, "${1}'${2}").zip_with(risky.fill_null(False), cells)


def write_workbook(frame: pl.DataFrame) -> bytes:
    """Text is stored as text, so it needs no apostrophe."""
    # Imported only now, so that it stays out of every process's start-up.
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if (cells := frame.height * frame.width) > MOST_WORKBOOK_CELLS:
        raise InvalidInput(
            f"The table has {cells:,} cells, and a workbook may have {MOST_WORKBOOK_CELLS:,}. "
            "Download it as CSV, and import that as UTF-8."
        )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Table")
    sheet.freeze_panes = "A2"
    for position, column in enumerate(frame.head(1_000), start=1):
        texts = column.drop_nulls().to_list() if column.dtype == pl.String else []
        width = max(map(len, [column.name, *texts])) + 2
        sheet.column_dimensions[get_column_letter(position)].width = min(max(width, 10), 50)

    def to_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda found: visible(found[0]), value))
        cell.data_type = "s"
        return cell

    for row in [frame.columns, *frame.iter_rows()]:
        sheet.append([to_cell(value) for value in row])
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


WRITERS = {"csv": write_csv, "xlsx": write_workbook}


@dataclass(frozen=True)
class Listing:
    """One of a job's tables, made from its result.

    `workbook` lays it out for a reader, from the request and the result. With `applies`, a job's
    page offers it only for some results.
    """

    label: str
    frame: Callable[[dict[str, Any]], pl.DataFrame]
    workbook: Callable[[dict[str, Any], dict[str, Any]], pl.DataFrame] | None = None
    applies: Callable[[dict[str, Any]], bool] | None = None

    @classmethod
    def of(cls, name: str) -> Self:
        """The result's list of this name, with a row for each item."""
        return cls("Table", lambda result: to_frame(result[name], name))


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
