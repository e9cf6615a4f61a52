"""The table inside a sheet or a delimited file: its header, and the rows that are data."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NoReturn

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote, quote_all
from app.tabular.files.cells import Cells
from app.tabular.files.header import find_header
from app.tabular.files.reading import BATCH_CELLS, Reading, Row

HEAD_ROWS = 100
"""How many rows are searched for the header."""


def read_grid(rows: Iterator[Row], reading: Reading) -> Cells:
    options = reading.options
    rows = _without_last(rows, options.skip_footer) if options.skip_footer else rows
    head = list(islice((row for row in rows if row[0] >= (options.header_row or 0)), HEAD_ROWS))
    line, names = find_header(head, reading)
    options.header_row = last_line = line
    body = islice(chain((row for row in head if row[0] > line), rows), options.skip_rows, None)
    named = max(position for position, name in enumerate(names) if name) + 1
    reading.check_shape(0, named)
    cells, first_of_width = Cells(reading), dict[int, Row]()
    while batch := list(islice(body, 1 + BATCH_CELLS // len(names))):
        lines, texts = zip(*batch, strict=True)
        if options.format == "csv":
            texts = tuple(_within(row, names, named, first_of_width, reading) for row in batch)
        reading.check_shape(cells.rows + len(batch), max(map(len, texts)))
        columns = [pl.Series(column, dtype=pl.String) for column in zip_longest(*texts)]
        cells.add(len(batch), dict(enumerate(columns)), pl.Series(lines))
        last_line = lines[-1]
    cells.names = {position: "" for position, filled in cells.filled.items() if filled}
    cells.names |= {position: name for position, name in enumerate(names) if name}
    # A separator inside a cell looks like a stray one at the end if the last cell is empty.
    could_shift = cells.filled.get(named - 1, 0) < cells.rows or max(cells.names) >= named
    if len(first_of_width) > 1 and could_shift and not options.ragged_rows:
        _refuse(first_of_width[max(first_of_width)], names[:named], reading)
    if len(cells.names) == 1 and (blank := last_line - line - cells.rows - options.skip_rows) > 0:
        message = "blank rows were left out. In a file of one column they may be missing values."
        reading.warn("blank_rows", f"{blank:,} {message}")
    return cells


def _without_last(rows: Iterator[Row], count: int) -> Iterator[Row]:
    held: deque[Row] = deque()
    for row in rows:
        held.append(row)
        if len(held) > count:
            yield held.popleft()


def _within(
    row: Row, names: list[str], named: int, first_of_width: dict[int, Row], reading: Reading
) -> list[str]:
    """A line's cells up to the header's end. One whose cells may have shifted is refused."""
    cells = row[1]
    first_of_width.setdefault(len(cells), row)
    if len(cells) == named:
        return cells
    too_short = len(cells) < named and not reading.options.ragged_rows
    if too_short or "".join(cells[len(names) :]).strip():
        _refuse(row, names[:named], reading)
    return cells[: min(len(names), reading.limits.max_columns)]


def _refuse(row: Row, names: list[str], reading: Reading) -> NoReturn:
    line, cells = row
    problem = f"runs past the last column, {quote(names[-1])}"
    advice = "Put quotes around a cell that contains the separator. If only the end is stray"
    if len(cells) < len(names):
        problem, advice = f"ends before column {quote(names[len(cells)])}", "If the rest is empty"
    raise InvalidInput(
        f"Line {line} {problem}: it has {quote_all(cells)}. {advice}, set `ragged_rows=true`. If "
        "it is not data, set `skip_footer` (rows at the end), `skip_rows` (rows below the header) "
        f"or `header_row`. The file was read with `separator={reading.options.separator}`.",
        line=line,
    )
