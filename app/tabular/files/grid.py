"""The table inside a sheet or a delimited file: its header, and the rows that are data."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NoReturn, cast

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
    body: Iterator[Row]
    body = islice(chain((row for row in head if row[0] > line), rows), options.skip_rows, None)
    named = max(position for position, name in enumerate(names) if name) + 1
    reading.check_shape(0, named)
    cells, first_of_width = Cells(reading), dict[int, Row]()
    if options.format == "csv":
        body = _within(body, names, named, first_of_width, reading)
    # Rows are held joined by NUL, which no file that is read contains.
    while batch := {n: "\0".join(row) for n, row in islice(body, 1 + BATCH_CELLS // len(names))}:
        texts = pl.Series(list(batch.values()), dtype=pl.String).str.split("\0").list
        width, last_line = cast(int, texts.len().max()), max(batch)
        reading.check_shape(cells.rows + len(batch), width)
        columns = {position: texts.get(position, null_on_oob=True) for position in range(width)}
        cells.add(len(batch), columns, pl.Series(list(batch)))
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
    rows: Iterator[Row], names: list[str], named: int, widths: dict[int, Row], reading: Reading
) -> Iterator[Row]:
    """Refuses a line whose cells may have shifted, and notes the first line of each width."""
    for row in rows:
        line, cells = row
        widths.setdefault(len(cells), row)
        if len(cells) != named:
            too_short = len(cells) < named and not reading.options.ragged_rows
            if too_short or "".join(cells[len(names) :]).strip():
                _refuse(row, names[:named], reading)
            row = line, cells[: min(len(names), reading.limits.max_columns)]
        yield row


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
