"""One sheet of an XLSX workbook as rows of cells.

openpyxl streams the sheet and gives each cell as it was saved. The faster readers built on
calamine turn an error cell such as #N/A into an empty one, and allocate the whole rectangle
between a sheet's farthest cells before any limit can be checked.
"""

import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
import polars as pl

from app.core.errors import InvalidInput
from app.core.text import as_text, fold, quote, quote_all
from app.tabular.files.grid import as_rows
from app.tabular.files.reading import BATCH_CELLS, Reading

SHEET_ROWS = 2**20
"""The most that the format allows."""


def read_rows(path: Path, reading: Reading) -> Iterator[pl.DataFrame]:
    with path.open("rb") as file, warnings.catch_warnings():
        # They are about styles and extensions, and may quote cells, which logs must not hold.
        warnings.filterwarnings("ignore", module="openpyxl")
        parts = zipfile.ZipFile(file).infolist()
        if not any(part.filename.endswith("workbook.xml") for part in parts):
            raise InvalidInput(
                "The file is a ZIP archive but not an XLSX workbook. Unpack it, or save it as "
                "XLSX or CSV."
            )
        reading.check_bytes(sum(part.file_size for part in parts))
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        reading.options.sheet = _choose(sheets, reading.options.sheet)
        yield from _batches(sheets[reading.options.sheet])


def _choose(sheets: dict[str, Any], wanted: str | None) -> str:
    if wanted is None:
        filled = [name for name, sheet in sheets.items() if next(_rows(sheet), None)]
        if len(filled) == 1:
            return filled[0]
        if not filled:
            raise InvalidInput("The file is empty.")
        raise InvalidInput(
            f"The workbook has several sheets: {quote_all(filled, 20)}. Choose one with `sheet`.",
            sheets=filled,
        )
    by_key = {fold(as_text(name)): name for name in sheets}
    by_number = {str(number): name for number, name in enumerate(sheets, start=1)}
    if found := wanted if wanted in sheets else (by_number | by_key).get(fold(as_text(wanted))):
        return found
    raise InvalidInput(
        f"`sheet` is {quote(wanted)}, but the sheets are {quote_all(sheets, 20)}.",
        sheets=list(sheets),
    )


def _rows(sheet: Any) -> Iterator[tuple[int, str]]:
    """The rows that hold something, with their cells joined by NUL."""
    # Some programs write a size that is too small, which would cut the table short.
    sheet.reset_dimensions()
    for line, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
        if line > SHEET_ROWS:
            raise InvalidInput(f"The sheet has more than the {SHEET_ROWS:,} rows that XLSX allows.")
        if cells and (row := "\0".join(map(_text, cells)).rstrip("\0")):
            yield line, row


def _batches(sheet: Any) -> Iterator[pl.DataFrame]:
    lines: list[int] = []
    rows: list[str] = []
    size = 0
    for line, row in _rows(sheet):
        lines.append(line)
        rows.append(row)
        if (size := size + len(row)) > 4 * BATCH_CELLS:
            yield as_rows(lines, rows)
            lines, rows, size = [], [], 0
    yield as_rows(lines, rows)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("_x000D_", "").strip()
    if isinstance(cell, date | time | timedelta):
        return str(cell).removesuffix(" 00:00:00")
    return as_text(cell)
