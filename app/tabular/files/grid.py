"""The table inside a sheet or a delimited file: its header, and the rows that are data.

Readers give batches with a `line` number and a list of `cells` per row.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NoReturn

import polars as pl

from app.core.errors import InvalidInput
from app.core.text import as_text, quote, quote_all
from app.tabular.files.cells import WHITESPACE, Cells
from app.tabular.files.header import Row, find_header
from app.tabular.files.reading import BATCH_CELLS, Reading

HEAD_ROWS = 100
"""How many rows are searched for the header."""

_CELLS = pl.col("cells")
_WIDTH = _CELLS.list.len()


def as_rows(lines: list[int], rows: list[str]) -> pl.DataFrame:
    """A batch from rows whose cells are joined by NUL, which no file that is read contains."""
    frame = pl.DataFrame({"line": lines, "cells": rows}, {"line": pl.Int64, "cells": pl.String})
    return frame.with_columns(_CELLS.str.split("\0"))


def read_grid(batches: Iterable[pl.DataFrame], reading: Reading) -> Cells:
    options = reading.options
    rows = (batch.filter(_has_text(_CELLS)) for batch in batches)
    if first_line := options.header_row:
        rows = (batch.filter(pl.col("line") >= first_line) for batch in rows)
    head = _gather(rows, HEAD_ROWS + options.skip_rows)
    header = _header(head, reading)
    options.header_row = header.line
    body = head.filter(pl.col("line") > header.line).slice(options.skip_rows)
    table = _Body(header, reading)
    for batch in _without_last(chain([body], rows), options.skip_footer):
        table.add(batch)
    return table.finish()


def _has_text(cells: pl.Expr) -> pl.Expr:
    return cells.list.join("").str.strip_chars(WHITESPACE) != ""


def _gather(batches: Iterator[pl.DataFrame], rows: int) -> pl.DataFrame:
    head = as_rows([], [])
    while head.height < rows and (batch := next(batches, None)) is not None:
        head = pl.concat([head, batch])
    return head


def _without_last(batches: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    held = as_rows([], [])
    for batch in batches:
        held = pl.concat([held, batch])
        if (ready := held.height - rows) > 0:
            yield held.head(ready)
            held = held.slice(ready)


def _header(head: pl.DataFrame, reading: Reading) -> Row:
    chosen = reading.options.header_row
    if chosen and (head.is_empty() or head["line"][0] != chosen):
        raise InvalidInput(f"`header_row` is {chosen}, but {reading.place(chosen)} is empty.")
    if head.is_empty():
        raise InvalidInput("The file is empty.")
    head = head.head(HEAD_ROWS)
    # Empty cells at the end are not columns, however many a spreadsheet has written.
    most = reading.limits.max_columns
    if head.select(_has_text(_CELLS.list.slice(most)).any()).item():
        reading.check_shape(0, most + 1)
    head = head.with_columns(_CELLS.list.head(most + 1))
    if chosen == 0:
        width = min(most, head.select(_WIDTH.max()).item())
        return Row(0, [f"column_{position + 1}" for position in range(width)])
    rows = [Row(line, [as_text(cell) for cell in cells]) for line, cells in head.iter_rows()]
    return rows[0] if chosen else find_header(rows, reading)


class _Body:
    """Takes the rows below the header, and refuses those whose cells may have shifted."""

    def __init__(self, header: Row, reading: Reading) -> None:
        self._header = header
        self._reading = reading
        self._named = max(position for position, name in enumerate(header.cells) if name) + 1
        self._is_sheet = reading.options.format == "xlsx"
        self._strict = not (self._is_sheet or reading.options.ragged_rows)
        self._cells = Cells(reading)
        self._first_of_width: dict[int, pl.DataFrame] = {}
        self._last_line = header.line

    def add(self, batch: pl.DataFrame) -> None:
        widest = batch.select(_WIDTH.max()).item()
        width = widest if self._is_sheet else min(widest, len(self._header.cells))
        if width > self._named and not self._is_sheet:
            width = min(width, max(self._named, self._reading.limits.max_columns))
        self._reading.check_shape(self._cells.rows + batch.height, width)
        if widest > width:
            self._refuse_any(batch.filter(_has_text(_CELLS.list.slice(width))))
        if self._strict:
            self._refuse_any(batch.filter(_WIDTH.lt(self._named)))
            for first in batch.filter(_WIDTH.is_first_distinct()).head(3).iter_slices(1):
                self._first_of_width.setdefault(first.select(_WIDTH).item(), first)
        for rows in batch.iter_slices(max(1, 4 * BATCH_CELLS // width)):
            lists = rows["cells"].list
            columns = {position: lists.get(position, null_on_oob=True) for position in range(width)}
            self._cells.add(rows.height, columns, rows["line"])
        self._last_line = batch["line"][-1]

    def _refuse_any(self, wrong: pl.DataFrame) -> None:
        if not wrong.is_empty():
            self._refuse(wrong)

    def _refuse(self, wrong: pl.DataFrame) -> NoReturn:
        line, cells = wrong.row(0)
        if len(cells) < self._named:
            problem = f"ends before column {quote(self._header.cells[len(cells)])}"
            advice = "If its last cells are empty, set `ragged_rows=true`."
        else:
            problem = f"runs past the last column, {quote(self._header.cells[self._named - 1])}"
            advice = "Put quotes around a cell that contains the separator."
            if not any(map(str.strip, cells[len(self._header.cells) :])):
                advice += " If the separator at its end is the stray one, set `ragged_rows=true`."
        raise InvalidInput(
            f"Line {line} {problem}: it has {quote_all(cells)}. {advice} If it is not data, set "
            "`skip_footer` (rows at the end), `skip_rows` (rows below the header) or `header_row`. "
            f"The file was read with `separator={self._reading.options.separator}`.",
            line=line,
        )

    def finish(self) -> Cells:
        cells, header = self._cells, self._header
        cells.names = {position: name for position, name in enumerate(header.cells) if name}
        self._reading.check_shape(cells.rows, len(cells.names))
        cells.names |= {
            position: ""
            for position, filled in cells.filled.items()
            if filled and position not in cells.names
        }
        # A separator inside a cell looks like a stray one at the end if the last cell is empty.
        could_shift = cells.filled.get(self._named - 1, 0) < cells.rows
        if len(self._first_of_width) > 1 and (could_shift or max(cells.names) >= self._named):
            self._refuse(self._first_of_width[max(self._first_of_width)])
        if len(cells.names) == 1 and (blank := self._blank_lines()) > 0:
            self._reading.warn(
                "blank_rows",
                f"{blank:,} blank rows were left out. In a file of one column they may have been "
                "missing values.",
            )
        return cells

    def _blank_lines(self) -> int:
        rows = self._cells.rows + self._reading.options.skip_rows
        return self._last_line - self._header.line - rows
