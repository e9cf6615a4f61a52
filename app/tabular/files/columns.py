"""A file's columns, one at a time, each with its numbers, its type and its warnings."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from app.core.text import ERROR_CELL, YES_NO, quote
from app.core.warnings import Code
from app.tabular.files.cells import Cells, RawColumn
from app.tabular.files.reading import Reading
from app.tabular.groups import lookalikes
from app.tabular.numbers import SET_DECIMAL, NumberReader, Numbers, mostly_numbers, under_mark
from app.tabular.totals import SUM_LABEL

MOST_CATEGORIES = 1_000

ColumnType = Literal["integer", "number", "boolean", "text"]


class FileColumn(NamedTuple):
    """`numbers` has one entry for each of the values of `cells`."""

    position: int
    type: ColumnType
    cells: RawColumn
    numbers: pl.Series
    number_warning: str | None
    follows_others: bool
    """Whether the file's other columns settled its decimal mark, or might have."""


def finish_columns(cells: Cells, reading: Reading) -> Iterator[FileColumn]:
    """Each column once. One whose numbers depend on the other columns comes after them."""
    options = reading.options
    reader = NumberReader(options.format, options.separator, options.decimal)
    queue = [(position, True) for position in cells.names]
    for position, may_wait in queue:
        column = cells.column(position)
        if (read := reader.read(column.values, column.locate)).follows_others and may_wait:
            queue.append((position, False))
            continue
        cells.release(position)
        if reading.wants(column.name):
            _check(column, read, reading)
        yield FileColumn(position, _type(column, read.numbers), column, *read)
        del column, read  # or they would stay in memory while the next ones are made
    options.decimal = reader.mark


def _check(column: RawColumn, read: Numbers, reading: Reading) -> None:
    if column.is_typed:
        return
    others = column.values.filter(read.numbers.is_null() & (column.values != ""))
    if read.warning:
        reading.warn(Code.AMBIGUOUS_NUMBER, read.warning)
    elif others.is_empty():
        if not read.numbers.count():
            reading.warn(Code.EMPTY_COLUMN, f"Column {quote(column.name)} has no values.")
    elif len(errors := others.filter(others.str.contains(ERROR_CELL))):
        finding = f"{column.locate(errors[0])} is a spreadsheet error."
        reading.warn(Code.ERROR_CELL, f"{finding} {_remedy(column, errors[0], reading)}")
    elif mostly_numbers(column.values, read.numbers):
        if others.str.contains(SUM_LABEL).all():
            return
        finding = f"{column.locate(others[0])} is text among numbers."
        reading.warn(Code.TEXT_AMONG_NUMBERS, f"{finding} {_remedy(column, others[0], reading)}")
    elif len(others) <= MOST_CATEGORIES and (pair := lookalikes(others.to_list())):
        reading.warn(
            Code.SIMILAR_VALUES,
            f"{column.locate(pair[1])} is nearly {quote(pair[0])}, but counts as another value. "
            "If they are the same, correct the file.",
        )


def _remedy(column: RawColumn, value: str, reading: Reading) -> str:
    if any(under_mark(pl.Series([value]), mark).count() for mark in ("point", "comma")):
        return f"If it is a number, {SET_DECIMAL}."
    remedy = "If it means that there is no value, list it in `missing_values`."
    if column.text_at(0) == value and reading.options.header_row is not None:
        return f"{remedy} If its row holds units or notes, upload the file with `skip_rows=1`."
    return remedy


def _type(column: RawColumn, numbers: pl.Series) -> ColumnType:
    values = column.values
    if not (filled := numbers.count() if column.is_typed else (values != "").sum()):
        return "text"
    if numbers.count() == filled:
        whole = all((part - part.floor() == 0).all() for part in (numbers.head(), numbers))
        return "integer" if whole else "number"
    spelling = f"(?i)^(?:{'|'.join(YES_NO)}|y|n|0|1|)$"
    return "boolean" if values.str.contains(spelling).all() else "text"
