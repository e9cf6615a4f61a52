"""Warnings about one column. None blocks the file, since a job may never use that column."""

import polars as pl

from app.core.text import quote
from app.tabular.files import numbers
from app.tabular.files.cells import RawColumn
from app.tabular.files.decimals import SET_DECIMAL
from app.tabular.files.reading import Reading
from app.tabular.groups import lookalikes

MOST_CATEGORIES = 1_000

_ERROR_CELL = r"^#(?:N/A|NV|(?:DIV/0|VALUE|WERT|REF|NUM|NULL|SPILL|CALC)!|NAME\?|#+)$"


def warn_of_doubts(column: RawColumn, numeric: pl.Series, reading: Reading) -> None:
    """`numeric` says which of the column's values are numbers."""
    others = column.values.filter(~numeric & (column.values != ""))
    if others.is_empty():
        if not numeric.any():
            reading.warn("empty_column", f"Column {quote(column.name)} has no values.")
    elif len(errors := others.filter(others.str.contains(_ERROR_CELL))):
        finding = f"{column.locate(errors[0])} is a spreadsheet error."
        reading.warn("error_cell", f"{finding} {_remedy(column, errors[0], reading)}")
    elif numbers.mostly(numeric, column.values):
        finding = f"{column.locate(others[0])} is text among numbers."
        reading.warn("text_among_numbers", f"{finding} {_remedy(column, others[0], reading)}")
    elif len(others) <= MOST_CATEGORIES and (pair := lookalikes(others.to_list())):
        reading.warn(
            "similar_values",
            f"{column.locate(pair[1])} is nearly {quote(pair[0])}, but counts as another value. "
            "If they are the same, correct the file.",
        )


def _remedy(column: RawColumn, value: str, reading: Reading) -> str:
    if numbers.spelling(pl.Series([value])):
        return SET_DECIMAL
    remedy = "If it means that there is no value, list it in `missing_values`."
    if column.texts[0] == value and reading.options.header_row is not None:
        return f"{remedy} If its row holds units or notes, set `skip_rows=1`."
    return remedy
