"""One sheet of an XLSX workbook as rows of cells.

openpyxl streams the sheet and gives each cell as it was saved. The faster readers built on
calamine turn an error cell such as #N/A into an empty one, and allocate the whole rectangle
between a sheet's farthest cells before any limit can be checked.
"""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula

from app.core.errors import InvalidInput
from app.core.text import as_text, fold, quote, quote_all
from app.core.warnings import Code
from app.tabular.files.reading import Reading, Row

SHEET_ROWS = 2**20
"""The most that the format allows."""

# These numbers stand for the dates and times of East Asian and Thai editions of Excel. A workbook
# does not spell them out, and openpyxl's table lacks them.
_LOCAL_DATES = [*range(27, 37), *range(50, 59), *range(71, 82)]
BUILTIN_FORMATS.update(dict.fromkeys(_LOCAL_DATES, "yyyy-mm-dd"))

Rows = Iterator[tuple[Any, ...]]


def read_rows(path: Path, reading: Reading) -> Iterator[Row]:
    with path.open("rb") as file, warnings.catch_warnings():
        # They are about styles and extensions, and may quote cells, which logs must not hold.
        warnings.filterwarnings("ignore", module="openpyxl")
        uncalculated = re.search(rb'fullCalcOnLoad="(1|true)"', _workbook_part(file, reading))
        load = partial(openpyxl.load_workbook, file, read_only=True, keep_links=False)
        sheets = {sheet.title: sheet for sheet in load(data_only=not uncalculated).worksheets}
        name = reading.options.sheet = _choose(sheets, reading.options.sheet)
        rows = _rows(sheets[name])
        if uncalculated:
            rows = _results(rows, lambda: _rows(load(data_only=True)[name]), reading)
        yield from _filled(rows)


def _workbook_part(file: BinaryIO, reading: Reading) -> bytes:
    archive = zipfile.ZipFile(file)
    reading.check_bytes(sum(part.file_size for part in archive.infolist()))
    names = [name for name in archive.namelist() if name.endswith("workbook.xml")]
    if not names:
        raise InvalidInput(
            "The file is a ZIP archive but not an XLSX workbook. Unpack it, or save it as "
            "XLSX or CSV."
        )
    if b"//purl.oclc.org/ooxml/spreadsheetml/main" in (part := archive.read(names[0])):
        raise InvalidInput(
            'The workbook is in the format "Strict Open XML", which cannot be read. Save it as '
            "an ordinary Excel Workbook, or as CSV."
        )
    return part


def _choose(sheets: dict[str, Any], wanted: str | None) -> str:
    if wanted is None:
        filled = [name for name, sheet in sheets.items() if any(_filled(_rows(sheet)))]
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
        yield cells


def _results(formulas: Rows, saved: Callable[[], Rows], reading: Reading) -> Rows:
    """The rows of a workbook that asks to be calculated when it is opened.

    A program that writes formulas saves 0, or nothing, in place of their results. So a formula's 0
    is believed only in a column where another formula has a real result. The saved values are read
    only once a formula turns up.
    """
    line = 0
    for cells in formulas:
        if any(map(_is_formula, cells)):
            break
        line += 1
        yield cells
    else:
        return
    real: set[int] = set()
    doubtful: dict[int, set[int]] = {}
    rows = zip(chain([cells], formulas), islice(saved(), line, None), strict=True)
    for number, (written, results) in enumerate(rows, start=line + 1):
        for column in [c for c, cell in enumerate(written) if _is_formula(cell)]:
            if results[column]:
                real.add(column)
            else:
                doubtful.setdefault(column, set()).add(number)
    for column, numbers in doubtful.items():
        reading.warn(
            Code.UNCALCULATED_FORMULAS,
            f"The workbook was never calculated, and column {column + 1} has formulas with no "
            f"result, from sheet row {min(numbers)} on. They were read as "
            f"{'they were saved, which may be 0' if column in real else 'missing'}. Open the "
            "workbook in a spreadsheet program and save it.",
        )
    unreal = {column: numbers for column, numbers in doubtful.items() if column not in real}
    for number, results in enumerate(islice(saved(), line, None), start=line + 1):
        yield tuple(None if number in unreal.get(c, ()) else x for c, x in enumerate(results))


def _is_formula(cell: Any) -> bool:
    is_range = isinstance(cell, ArrayFormula | DataTableFormula)
    return is_range or (isinstance(cell, str) and cell.startswith("="))


def _filled(rows: Rows) -> Iterator[Row]:
    for line, cells in enumerate(rows, start=1):
        # Empty cells at the end are not columns, however many a spreadsheet has written.
        if text := "\0".join(map(_text, cells)).rstrip("\0"):
            yield line, text.split("\0")


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("_x000D_", "").strip()
    if isinstance(cell, date | time | timedelta):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, float) and 1e16 <= abs(cell) < 1e30:
        return f"{Decimal(repr(cell)):f}"  # A long id, which Excel saves with an exponent.
    return as_text(cell)
