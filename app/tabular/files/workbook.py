"""One sheet of an XLSX workbook as rows of cells.

openpyxl streams the sheet and gives each cell as it was saved. The faster readers built on
calamine turn an error cell such as #N/A into an empty one, and allocate the whole rectangle
between a sheet's farthest cells before any limit can be checked.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula

from app.core.errors import InvalidInput
from app.core.text import as_text, fold, quote, quote_all
from app.core.warnings import Code
from app.tabular.files.archives import open_zip, workbook_part
from app.tabular.files.reading import Reading, Row

SHEET_ROWS = 2**20
"""The most that the format allows."""

# These numbers stand for the dates and times of East Asian and Thai editions of Excel. A workbook
# does not spell them out, and openpyxl's table lacks them.
_LOCAL_DATES = [*range(27, 37), *range(50, 59), *range(71, 82)]
BUILTIN_FORMATS.update(dict.fromkeys(_LOCAL_DATES, "yyyy-mm-dd"))

_UNCALCULATED = (
    "The workbook was never calculated, so formulas with no result were read as empty cells. Open "
    "it in a spreadsheet program, save it and upload it again."
)

Rows = Iterator[Row]


def read_rows(path: Path, reading: Reading) -> Rows:
    with path.open("rb") as file, warnings.catch_warnings():
        # They are about styles and extensions, and may quote cells, which logs must not hold.
        warnings.filterwarnings("ignore", module="openpyxl")
        uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', _description(file, reading))
        load = partial(openpyxl.load_workbook, file, read_only=True, keep_links=False)
        sheets = {sheet.title: sheet for sheet in load(data_only=not uncalculated).worksheets}
        name = reading.options.sheet = _choose(sheets, reading.options.sheet)
        rows = _rows(sheets[name])
        if uncalculated:
            rows = _results(rows, lambda: _rows(load(data_only=True)[name]), reading)
        yield from (row for row in rows if row[1])


def _results(rows: Rows, load_saved: Callable[[], Rows], reading: Reading) -> Rows:
    """A program that writes formulas saves 0, or nothing, where it has no result for one."""
    saved = None
    for line, cells in rows:
        if formulas := [k for k, cell in enumerate(cells) if cell.startswith("=")]:
            saved = saved or load_saved()
            results = dict(enumerate(next(own for at, own in saved if at == line)))
            for k in formulas:
                cells[k] = "" if results.get(k) == "0" else results.get(k, "")
                if not cells[k]:
                    reading.warn(Code.UNCALCULATED_FORMULAS, _UNCALCULATED)
        yield line, cells


def _description(file: BinaryIO, reading: Reading) -> bytes:
    archive = open_zip(file, reading)
    part = archive.read(workbook_part(archive))
    if b"//purl.oclc.org/ooxml/spreadsheetml/main" in part:
        raise InvalidInput(
            'The workbook is in the format "Strict Open XML", which cannot be read. Save it as '
            "an ordinary Excel Workbook, or as CSV."
        )
    return part


def _choose(sheets: dict[str, Any], wanted: str | None) -> str:
    if wanted is None:
        filled = [name for name, sheet in sheets.items() if any(row for _, row in _rows(sheet))]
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


def _rows(sheet: Any) -> Rows:
    # Some programs write a size that is too small, which would cut the table short.
    sheet.reset_dimensions()
    for line, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
        if line > SHEET_ROWS:
            raise InvalidInput(f"The sheet has more than the {SHEET_ROWS:,} rows that XLSX allows.")
        # Empty cells at the end are not columns, however many a spreadsheet has written.
        text = "\0".join(map(_text, cells)).rstrip("\0")
        yield line, text.split("\0") if text else []


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("_x000D_", "").strip()
    if isinstance(cell, date | time | timedelta):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, float) and 1e16 <= abs(cell) < 1e30:
        return f"{Decimal(repr(cell)):f}"  # A long id, which Excel saves with an exponent.
    return "=" if isinstance(cell, ArrayFormula | DataTableFormula) else as_text(cell)
