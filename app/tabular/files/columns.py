"""A file's columns, one at a time, each with its numbers and its type."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from app.core.text import YES_NO
from app.tabular.files.cells import Cells, RawColumn
from app.tabular.files.checks import TotalsCheck, check_column
from app.tabular.files.numbers import NumberReader
from app.tabular.files.reading import Reading

ColumnType = Literal["integer", "number", "boolean", "text"]


class FileColumn(NamedTuple):
    """`numbers` has one entry for each of the values of `cells`."""

    position: int
    type: ColumnType
    cells: RawColumn
    numbers: pl.Series
    number_warning: str | None


def finish_columns(cells: Cells, reading: Reading) -> Iterator[FileColumn]:
    """Each column once. One whose numbers depend on the other columns comes after them."""
    reader, totals = NumberReader(reading), TotalsCheck(cells, reading)
    queue = [(position, True) for position in cells.names]
    for position, may_wait in queue:
        column = cells.column(position)
        if (read := reader.read(column, may_wait=may_wait)) is None:
            queue.append((position, False))
            continue
        cells.release(position)
        check_column(column, read, reading)
        totals.observe(column, read.numbers)
        yield FileColumn(position, _type(column, read.numbers), column, *read)
        del column, read  # or they would stay in memory while the next ones are made
    totals.warn()
    reading.options.decimal = reader.mark


def _type(column: RawColumn, numbers: pl.Series) -> ColumnType:
    values = column.values
    if not (filled := numbers.count() if column.is_typed else (values != "").sum()):
        return "text"
    if numbers.count() == filled:
        whole = all((part - part.floor() == 0).all() for part in (numbers.head(), numbers))
        return "integer" if whole else "number"
    spelling = f"(?i)^(?:{'|'.join(YES_NO)}|0|1|)$"
    return "boolean" if values.str.contains(spelling).all() else "text"
