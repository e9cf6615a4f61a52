"""Parquet as cells.

PyArrow reads the file. Polars does not show the sizes in the footer, which limits are checked
against before anything is unpacked. It also fails on a time zone such as +05:30 and on decimals of
over 38 digits, and it moves INT96 dates beyond 2262 to that year.
"""

import re
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped]

from app.core.text import as_text, quote
from app.tabular.files.cells import Cells
from app.tabular.files.reading import BATCH_CELLS, Reading


def read_cells(path: Path, reading: Reading) -> Cells:
    cells = Cells(reading)
    with path.open("rb") as raw, ParquetFile(raw, coerce_int96_timestamp_unit="us") as file:
        footer = file.metadata
        groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
        reading.check_shape(footer.num_rows, footer.num_columns)
        reading.check_bytes(
            sum(g.column(c).total_uncompressed_size for g in groups for c in range(g.num_columns))
        )
        for position, field in enumerate(file.schema_arrow):
            if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
                message = f"Column {quote(field.name)} is nested, and was left out."
                reading.warn("nested_column", message)
            else:
                cells.names[position] = as_text(field.name)
        for batch in file.iter_batches(max(1, 4 * BATCH_CELLS // max(1, footer.num_columns))):
            columns = {}
            for position, name in list(cells.names.items()):
                try:
                    columns[position] = _texts(batch.column(position))
                except (pa.ArrowException, pl.exceptions.PolarsError):
                    del cells.names[position]
                    reading.warn(
                        "unreadable_column",
                        f"Column {quote(name)} holds {str(batch.column(position).type)[:60]} "
                        "that cannot be read as text, and was left out. If a job needs it, save "
                        "it as text.",
                    )
            cells.add(batch.num_rows, columns, None)
    return cells


def _texts(array: Any) -> pl.Series:
    if isinstance(array, pa.UuidArray):
        # As databases print it, so that it is the same id as in a CSV export.
        digits = pl.Series(array.storage).bin.encode("hex")
        return digits.str.replace("^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    array = array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array
    if pa.types.is_decimal(array.type):
        if array.type.precision > 38:
            digits = pl.Series(
                [x if x is None else f"{x:f}" for x in array.to_pylist()], dtype=pl.String
            )
        else:
            digits = pl.Series(array.cast(pa.decimal128(38, array.type.scale))).cast(pl.String)
        return digits.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}")
    if pa.types.is_timestamp(array.type):
        return _moments(pl.Series(array.cast(pa.timestamp(array.type.unit))), array.type.tz)
    column = pl.Series(array)
    if column.dtype.is_float():
        return _float_texts(column.fill_nan(None))
    if isinstance(column.dtype, pl.Duration | pl.Time):
        return column.dt.to_string("iso" if column.dtype == pl.Duration else "%T%.f")
    return column.cast(pl.String)


def _moments(utc: pl.Series, zone: str | None) -> pl.Series:
    if zone is None:
        return utc.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    if offset := re.fullmatch("([+-][0-9]{2}):?([0-9]{2})", zone):
        local = utc.dt.offset_by(f"{offset[1]}h{offset[2]}m".removeprefix("+"))
        return local.dt.to_string(f"%F %T%.f{offset[1]}:{offset[2]}")
    return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.to_string("%F %T%.f%:z")


def _float_texts(column: pl.Series) -> pl.Series:
    """`as_text` of each. Polars writes the same digits, but small numbers in another form.

    A 32-bit 0.7 is "0.7", as whoever wrote it saw it, so that it still meets a threshold of 0.7.
    """
    texts = column.cast(pl.String).str.strip_suffix(".0")
    unlike = texts.str.contains(r"e|^-?0\.0000").arg_true()
    if unlike.is_empty():
        return texts
    return texts.scatter(unlike, [as_text(float(text)) for text in texts.gather(unlike)])
