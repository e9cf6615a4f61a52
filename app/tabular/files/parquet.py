"""Parquet as cells.

PyArrow reads the file. Polars does not show the sizes in the footer, which limits are checked
against before anything is unpacked. It also fails on a time zone such as +05:30 and on decimals of
over 38 digits, and it moves INT96 dates beyond 2262 to that year.
"""

import re
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetFile, read_metadata

from app.core.text import as_text, quote
from app.core.warnings import Code
from app.tabular.files.cells import Cells
from app.tabular.files.pieces import Piece, pack, to_arrow
from app.tabular.files.reading import BATCH_CELLS, Reading
from app.tabular.stored import to_texts

_EXACT = 2**53
"""A float holds every whole number up to this."""


def read_cells(path: Path, reading: Reading) -> Cells:
    cells = Cells(reading)
    with path.open("rb") as raw:
        footer = read_metadata(raw)
        reading.check_shape(footer.num_rows, footer.num_columns)
        groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
        sizes = [
            sum(group.column(leaf).total_uncompressed_size for group in groups)
            for leaf in range(footer.num_columns)
        ]
        reading.check_bytes(sum(sizes))
        # Texts that take so little room are stored as codes, and need not be spelled out.
        coded = [leaf for leaf, size in enumerate(sizes) if size < 2 * footer.num_rows]
        file = ParquetFile(
            raw, metadata=footer, read_dictionary=coded, coerce_int96_timestamp_unit="us"
        )
        schema = footer.schema.to_arrow_schema()
        for position, field in enumerate(schema):
            if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
                message = f"Column {quote(field.name)} is nested, and was left out."
                reading.warn_of_column(field.name, Code.NESTED_COLUMN, message)
            else:
                cells.names[position] = as_text(field.name)
        for batch in file.iter_batches(max(1, 4 * BATCH_CELLS // max(1, footer.num_columns))):
            columns = {}
            for position, name in list(cells.names.items()):
                try:
                    columns[position] = _piece(batch.column(position))
                except (pa.ArrowException, pl.exceptions.PolarsError):
                    del cells.names[position]
                    reading.warn_of_column(
                        name,
                        Code.UNREADABLE_COLUMN,
                        f"Column {quote(name)} holds {str(schema.field(position).type)[:60]} "
                        "that cannot be read as text, and was left out. If a job needs it, save "
                        "it as text.",
                    )
            cells.add(batch.num_rows, columns, None)
    return cells


def _piece(array: pa.Array) -> Piece:
    """Numbers stay numbers wherever their text can be made from them."""
    is_number = pa.types.is_integer(array.type) or array.type in (pa.float32(), pa.float64())
    is_text = pa.types.is_string(array.type) or pa.types.is_large_string(array.type)
    repeats = pa.types.is_temporal(array.type) or pa.types.is_boolean(array.type)
    if not (is_number or is_text or repeats or pa.types.is_dictionary(array.type)):
        return pack(_texts(array))
    values, codes = pack(array)
    if is_number:
        numbers = pl.Series(values)
        if numbers.dtype == pl.Float32:
            # 0.7 stays 0.7, as whoever wrote it saw it, and so still meets a threshold of 0.7.
            numbers = numbers.cast(pl.String)
        floats = numbers.cast(pl.Float64).fill_nan(None)
        if not numbers.dtype.is_integer() or (floats.abs() < _EXACT).all():
            return Piece(to_arrow(floats), codes)
    return Piece(values.cast(pa.large_string()) if is_text else to_arrow(_texts(values)), codes)


def _texts(array: pa.Array) -> pl.Series:
    if isinstance(array, pa.UuidArray):
        # As databases print it, so that it is the same id as in a CSV export.
        digits = pl.Series(array.storage).bin.encode("hex")
        return digits.str.replace("^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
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
        return to_texts(column)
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
