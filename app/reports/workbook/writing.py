"""Sheets to the bytes of a workbook, in which text stays text."""

import io
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from app.core.errors import InvalidInput
from app.reports.words import visible

MOST_CELLS = 1_000_000
"""A workbook is written cell by cell, and no sheet holds much more than a million rows."""

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_IN_TABS = re.compile(r"[\[\]:*?/\\']")
_LONGEST_TAB = 29  # Excel allows 31, and a name that is taken gets a number.
_NARROWEST, _WIDEST = 11, 90  # In characters.
_LINE, _TALLEST = 15, 390  # In points.


class Number(NamedTuple):
    """`format` is in Excel's notation, such as 0.0%."""

    value: float
    format: str


Value = str | Number | None


class Sheet(NamedTuple):
    """Without `headings`, each row is a label and its text. A `caption` stands above them."""

    title: str
    headings: Sequence[str]
    rows: Iterable[Sequence[Value]]
    height: int
    caption: str = ""

    @property
    def cells(self) -> int:
        return self.height * len(self.headings)


def require_room(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InvalidInput(
            f"A workbook may have {MOST_CELLS:,} cells, and this one would have at least "
            f"{cells:,}. Download the table as CSV."
        )


def write_workbook(sheets: Sequence[Sheet]) -> bytes:
    # Imported only now, so that it stays out of every process's start-up.
    from openpyxl import Workbook

    require_room(sum(sheet.cells for sheet in sheets))
    workbook = Workbook(write_only=True)
    for sheet in sheets:
        _fill(workbook.create_sheet(_tab(sheet.title)), sheet)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _tab(title: str) -> str:
    """A name in quotes is left out rather than cut, since its start may say the opposite."""
    title = _NOT_IN_TABS.sub(" ", visible(title))
    if len(title) > _LONGEST_TAB and "“" in title:
        title = f"{title.partition('“')[0]}…"
    return textwrap.shorten(title, _LONGEST_TAB, placeholder="…")


def _fill(page: Any, sheet: Sheet) -> None:
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    rows = iter(sheet.rows)
    first = list(islice(rows, 1_000))
    columns = list(zip(*first, strict=True)) or [()] * len(sheet.headings)
    widths = list(map(_width, columns, sheet.headings or ["", ""]))
    for position, width in enumerate(widths, start=1):
        page.column_dimensions[get_column_letter(position)].width = width
    page.page_setup.orientation, page.page_setup.fitToHeight = "landscape", 0
    page.sheet_properties.pageSetUpPr.fitToPage = True
    page.sheet_view.showGridLines = bool(sheet.headings)

    bold = {"font": Font(name="Calibri", size=11, bold=True)}
    wrapped = {"alignment": Alignment(vertical="top", wrap_text=True)}
    styles: list[Mapping[str, Any]] = [wrapped if _WIDEST in widths else {}] * len(widths)
    start = 0
    if sheet.headings:
        caption = textwrap.wrap(sheet.caption, _WIDEST)
        above = [sheet.title, *caption] if caption or page.title != sheet.title else []
        start = len(above) + 1
        page.freeze_panes, page.print_title_rows = f"A{start + 1}", f"{start}:{start}"
        page.auto_filter.ref = f"A{start}:{get_column_letter(len(widths))}{start + sheet.height}"
        for position, line in enumerate(above):
            page.append([_cell(page, line, {} if position else bold)])
        # The extra line is for the filter's buttons, which would hide the ends of headings.
        page.row_dimensions[start].height = _height(sheet.headings, widths) + _LINE
        shaded, headings = bold | {"fill": PatternFill("solid", fgColor="E8ECF0")}, []
        for text, column in zip(sheet.headings, columns, strict=True):
            side = "right" if any(isinstance(value, Number) for value in column) else "left"
            aligned = {"alignment": Alignment(side, "top", wrap_text=True)}
            headings.append(_cell(page, text, shaded | aligned))
        page.append(headings)
    else:
        styles = [bold | wrapped, wrapped]
    for number, values in enumerate(chain(first, rows), start=start + 1):
        if any(styles):
            page.row_dimensions[number].height = _height(values, widths)
        page.append([_cell(page, *each) for each in zip(values, styles, strict=True)])


def _cell(page: Any, value: Value, style: Mapping[str, Any]) -> Any:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(page)
    if isinstance(value, Number):
        cell.value, cell.number_format = value
    elif value:
        cell.value = _NOT_IN_XML.sub(lambda found: visible(found[0]), value)
        cell.data_type = "s"
    for name, each in style.items():
        setattr(cell, name, each)
    return cell


def _height(values: Sequence[Value], widths: Sequence[int]) -> int:
    """In points. Not every spreadsheet program fits a row to its wrapped text."""
    lines = (
        sum(len(textwrap.wrap(line, width - 2)) or 1 for line in value.splitlines())
        for value, width in zip(values, widths, strict=True)
        if isinstance(value, str)
    )
    return min(_LINE * max([1, *lines]), _TALLEST)


def _width(column: Sequence[Value], heading: str) -> int:
    """Room for the longest cell, and for the heading on two lines or so."""
    lengths = [
        len(f"{value.value:,.0f}{value.format.partition('.')[2]}") + 1
        if isinstance(value, Number)
        else len(value or "")
        for value in column
    ]
    widest = max([*lengths, len(heading) // 2 + 4, *(len(word) + 1 for word in heading.split())])
    return min(max(widest + 2, _NARROWEST), _WIDEST)
