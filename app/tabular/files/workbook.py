"""One sheet of an XLSX workbook as rows of cells.

calamine reads the values. It does not say which cells are formulas, so openpyxl finds those in the
rare workbook that has some and was never calculated.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, cast
from zipfile import ZipFile

import polars as pl
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from app.core.errors import InvalidInput
from app.core.text import as_text, fold, quote, quote_all
from app.core.warnings import Code
from app.tabular.files.archives import open_zip, workbook_part
from app.tabular.files.pieces import to_arrow
from app.tabular.files.reading import BATCH_CELLS, HEAD_ROWS, Reading, Row, Run
from app.tabular.files.text import BLOCK
from app.tabular.stored import to_texts

_CELL_BYTES = 32
"""What calamine takes for each cell between a sheet's farthest ones."""
_FILLED_CELL = r' r="[A-Z]{1,3}[0-9]{1,9}"[^<>/]*><[^/]'
_FAR_CELL, _NEAR_CELLS = r' r="(?:[A-Z]{2}|[A-Z][0-9]{7})', 26 * 999_999
"""Measuring a sheet takes as long as loading it, and one within A1:Z999999 seldom needs it."""
_LONG_ID = 1e16

_UNCALCULATED = (
    "The workbook was never calculated, so formulas with no result were read as empty cells. Open "
    "it in a spreadsheet program, save it and upload it again."
)


def read_rows(path: Path, reading: Reading) -> Iterator[Row | Run]:
    options = reading.options
    with path.open("rb") as file:
        lacks_results = _look_over(open_zip(file, reading), reading)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
    load = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    name = options.sheet = _choose(names, load, options.sheet)
    rows = _numbered(load(name))
    if lacks_results:
        rows = _without_false_results(rows, _formulas(path, name), reading)
    # A run is safe from `skip_rows` and from the search for a header, which take single rows.
    singly = 1 + HEAD_ROWS + options.skip_rows
    for line, cells in rows:
        # Empty cells at the end are not columns, however many a spreadsheet has written.
        if text := "\0".join(map(_text, cells)).rstrip("\0"):
            yield line, text.split("\0")
            if (singly := singly - (line >= (options.header_row or 0))) <= 0:
                break
    while batch := dict(islice(rows, 1 + BATCH_CELLS // (1 + load(name).total_width))):
        columns = [to_arrow(_texts(cells)) for cells in zip(*batch.values(), strict=True)]
        cells = pa.record_batch(columns, names=list(map(str, range(len(columns)))))
        if len((run := Run(pl.Series(list(batch)), cells).without_blanks()).lines):
            yield run


def _look_over(archive: ZipFile, reading: Reading) -> bool:
    """Refuses what calamine should not load. Says whether formulas may lack their results."""
    description = archive.read(workbook_part(archive))
    if b"//purl.oclc.org/ooxml/spreadsheetml/main" in description:
        raise InvalidInput(
            'The workbook is in the format "Strict Open XML", which cannot be read. Save it as '
            "an ordinary Excel Workbook, or as CSV."
        )
    is_uncalculated, has_formulas = re.search(rb'fullCalcOnLoad="(1|true)"', description), False
    for name in [name for name in archive.namelist() if re.search("sheets/[^/]*xml$", name)]:
        reaches_far = reading.limits.max_decompressed_bytes < _NEAR_CELLS * _CELL_BYTES
        for xml in _blocks(archive, name):
            has_formulas |= xml.str.contains(r"<(?:[a-z0-9]+:)?f[ />]")[0]
            reaches_far |= xml.str.contains(_FAR_CELL)[0]
        if reaches_far:
            reading.check_bytes(_area(_blocks(archive, name)) * _CELL_BYTES)
    return bool(is_uncalculated and has_formulas)


def _blocks(archive: ZipFile, name: str) -> Iterator[pl.Series]:
    """A sheet's XML. Blocks overlap, so that each tag is whole in one of them."""
    with archive.open(name) as part:
        end = ""
        while block := part.read(BLOCK).decode("latin-1"):
            yield pl.Series([end + block])
            end = block[-200:]


def _area(blocks: Iterator[pl.Series]) -> int:
    """The cells from A1 to the last row and the last column that are filled in."""
    rows = columns = 0
    for xml in blocks:
        cells = xml.str.extract_all(_FILLED_CELL).explode().str.extract_groups('"([A-Z]+)([0-9]+)')
        letters, numbers = cells.struct.unnest().drop_nulls()
        rows = max(rows, cast(int, numbers.cast(pl.Int64).max() or 0))
        columns = max(columns, *map(_column_number, letters.unique()), 0)
    return rows * columns


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(letters[::-1]))


def _numbered(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """calamine gives the empty rows above a table, and not the empty columns before it."""
    if sheet.start:
        margin = [""] * sheet.start[1]
        rows: Iterable[Any] = sheet.iter_rows(preserve_errors=True)
        for line, cells in enumerate(rows, start=1):
            yield line, [*margin, *cells] if margin else cells


def _formulas(path: Path, name: str) -> dict[int, list[int]]:
    """The columns that hold a formula, in each row that has any."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        # They are about styles and extensions, and may quote cells, which logs must not hold.
        warnings.filterwarnings("ignore", module="openpyxl")
        sheet: Any = openpyxl.load_workbook(file, read_only=True, keep_links=False)[name]
        # Some programs write a size that is too small, which would cut the table short.
        sheet.reset_dimensions()
        rows = ([k for k, cell in enumerate(row) if cell.data_type == "f"] for row in sheet.rows)
        return {line: columns for line, columns in enumerate(rows, start=1) if columns}


def _without_false_results(
    rows: Iterator[tuple[int, list[Any]]], formulas: dict[int, list[int]], reading: Reading
) -> Iterator[tuple[int, list[Any]]]:
    """A program that writes formulas saves 0, or nothing, where it has no result for one."""
    for line, cells in rows:
        for k in formulas.pop(line, ()):
            if _text(cells[k] if k < len(cells) else "") in ("", "0"):
                cells[k : k + 1] = [""] * (k < len(cells))
                reading.warn(Code.UNCALCULATED_FORMULAS, _UNCALCULATED)
        yield line, cells
    if formulas:
        reading.warn(Code.UNCALCULATED_FORMULAS, _UNCALCULATED)


def _choose(sheets: list[str], load: Callable[[str], CalamineSheet], wanted: str | None) -> str:
    if wanted is None:
        filled = [n for n in sheets if any(any(map(_text, row)) for _, row in _numbered(load(n)))]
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
        sheets=sheets,
    )


def _texts(cells: Sequence[Any]) -> pl.Series:
    """`_text` for a column's cells, at once where they are all ordinary numbers or all text."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        return pl.Series(cells, dtype=pl.String).str.replace_all("_x000D_", "", literal=True)
    if kinds == {float} and ((numbers := pl.Series(cells)).abs() < _LONG_ID).all():
        return to_texts(numbers)
    return pl.Series(list(map(_text, cells)), dtype=pl.String)


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("_x000D_", "").strip()
    if isinstance(cell, date | time | timedelta):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, float) and _LONG_ID <= abs(cell) < 1e30:
        return f"{Decimal(repr(cell)):f}"  # A long id, which Excel saves with an exponent.
    return cell.value if isinstance(cell, CellError) else as_text(cell)
