"""Parquet as cells. Its footer gives the sizes, so limits are checked before anything is read."""

from pathlib import Path

import polars as pl
from pyarrow.parquet import read_metadata  # type: ignore[import-untyped]

from app.core.errors import InvalidInput
from app.core.text import as_text, quote
from app.tabular.files.cells import Cells
from app.tabular.files.reading import BATCH_CELLS, Reading

_READABLE = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null, pl.Binary)


def read_cells(path: Path, reading: Reading) -> Cells:
    cells = Cells(reading)
    with path.open("rb") as file:
        # Polars does not show the sizes in the footer.
        footer = read_metadata(file)
        groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
        reading.check_shape(footer.num_rows, footer.num_columns)
        reading.check_bytes(
            sum(g.column(c).total_uncompressed_size for g in groups for c in range(g.num_columns))
        )
        uuids = {leaf.path for leaf in footer.schema if leaf.logical_type.type == "UUID"}
        file.seek(0)
        frame = pl.scan_parquet(file)
        schema = frame.collect_schema()
        for position, (name, dtype) in enumerate(schema.items()):
            if dtype.is_numeric() or dtype.is_temporal() or isinstance(dtype, _READABLE):
                cells.names[position] = as_text(name)
            else:
                reading.warn("nested_column", f"Column {quote(name)} is nested, and was left out.")
        rows = max(1, 4 * BATCH_CELLS // max(1, len(schema)))
        for batch in frame.collect_batches(chunk_size=rows):
            columns = {p: _texts(batch.to_series(p), uuids).alias("cells") for p in cells.names}
            cells.add(batch.height, columns, None)
    return cells


def _texts(column: pl.Series, uuids: set[str]) -> pl.Series:
    if column.dtype == pl.Binary:
        return _binary_texts(column, is_uuid=column.name in uuids)
    dtype, column = column.dtype, column.alias("cells")
    if dtype.is_float():
        return _float_texts(column.fill_nan(None))
    if dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}")
    if isinstance(dtype, pl.Duration):
        return column.dt.to_string("iso")
    if isinstance(dtype, pl.Datetime | pl.Time):
        day = "%F " if isinstance(dtype, pl.Datetime) else ""
        zone = "%:z" if getattr(dtype, "time_zone", None) else ""
        return column.dt.to_string(f"{day}%T%.f{zone}").str.strip_suffix(" 00:00:00")
    return column.cast(pl.String)


def _binary_texts(column: pl.Series, *, is_uuid: bool) -> pl.Series:
    """A UUID is written as databases print it, so that it is the same id as in a CSV export."""
    name, column = column.name, column.alias("cells")
    if is_uuid:
        return column.bin.encode("hex").str.replace("^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    try:
        return column.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        detail = f"Column {quote(name)} holds bytes that are not UTF-8 text."
        raise InvalidInput(f"{detail} Save it as text, or leave it out.", column=name) from None


def _float_texts(column: pl.Series) -> pl.Series:
    """`as_text` of each. Polars writes the same digits, but small numbers in another form.

    A 32-bit 0.7 is "0.7", as whoever wrote it saw it, so that it still meets a threshold of 0.7.
    """
    texts = column.cast(pl.String).str.strip_suffix(".0")
    unlike = texts.str.contains(r"e|^-?0\.0000").arg_true()
    if unlike.is_empty():
        return texts
    return texts.scatter(unlike, [as_text(float(text)) for text in texts.gather(unlike)])
