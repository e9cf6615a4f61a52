"""A file's columns, one at a time: with plain numbers, a type, and warnings where they are due."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from app.tabular.column import YES_NO
from app.tabular.files.cells import Cells
from app.tabular.files.decimals import Decimals
from app.tabular.files.doubts import warn_of_doubts
from app.tabular.files.reading import Reading
from app.tabular.files.totals import Totals
from app.tabular.stored import to_numbers

ColumnType = Literal["integer", "number", "boolean", "text"]


class FileColumn(NamedTuple):
    position: int
    name: str
    type: ColumnType
    texts: pl.Series


def finish_columns(cells: Cells, reading: Reading) -> Iterator[FileColumn]:
    """Each column once. One whose numbers depend on the other columns comes after them."""
    decimals, totals = Decimals(reading), Totals(cells, reading)
    queue = [(position, True) for position in cells.names]
    for position, may_wait in queue:
        column = cells.column(position)
        if spelling := decimals.spelling(column.values):
            if may_wait and decimals.needs_neighbors(spelling):
                queue.append((position, False))
                continue
            column = column.with_values(decimals.make_plain(column, spelling))
        cells.release(position)
        numbers = to_numbers(column.values)
        numeric = numbers.is_not_null()
        warn_of_doubts(column, numeric, reading)
        totals.observe(column, numbers)
        yield FileColumn(position, column.name, _type(column.values, numeric), column.texts)
        del column, numbers  # or they would stay in memory while the next ones are made
    totals.check()
    reading.options.decimal = decimals.mark


def _type(values: pl.Series, numeric: pl.Series) -> ColumnType:
    filled = values != ""
    if not filled.any():
        return "text"
    if (numeric == filled).all():
        return "number" if values.str.contains("[.eE]").any() else "integer"
    return "boolean" if values.str.contains(f"(?i)^(?:{'|'.join(YES_NO)}|0|1|)$").all() else "text"
