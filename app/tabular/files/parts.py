"""A file's column as the parts that `stored.StoredColumn` reads.

They wait in a file, so that they are not in memory at the same time as their column.
"""

import os
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa

from app.tabular.files.columns import FileColumn
from app.tabular.files.pieces import to_arrow

Places = dict[str, tuple[int, int]]
"""Where each part starts and ends in the file."""

# Values are copied on their way out, so they go in batches. A job reads one batch without a copy.
_BATCH_TEXTS, _BATCH_NUMBERS = 2**16, 2**20
_TYPES = {"values": pl.String, "numbers": pl.Float64}


def write_parts(column: FileColumn, file: IO[bytes]) -> Places:
    cells, numbers, places = column.cells, column.numbers, {}
    if not cells.is_typed:
        places["values"] = _write(cells.values, "zstd", file)
    if cells.codes is not None:
        places["codes"] = _write(pl.Series(cells.codes), "lz4", file)
    if numbers.count():
        places["numbers"] = _write(numbers.fill_null(np.nan), "lz4", file)
    if column.number_warning:
        start = file.tell()
        places["number_warning"] = start, start + file.write(column.number_warning.encode())
    return places


def read_parts(places: Places, file: IO[bytes]) -> dict[str, bytes]:
    parts = {}
    for name, (start, end) in places.items():
        file.seek(start)
        parts[name] = file.read(end - start)
    return parts


def check_parts(places: Places, rows: int, file: IO[bytes]) -> int:
    """Their unpacked size. Raises ValueError, or what Polars does, unless they are a column."""
    stored = file.seek(0, os.SEEK_END)
    if not all(0 <= start <= end <= stored for start, end in places.values()):
        raise ValueError("A part is not in the file.")
    parts = read_parts(places, file)
    size = len(parts.pop("number_warning", b"").decode())
    series = {name: pl.read_ipc_stream(content).to_series() for name, content in parts.items()}
    size += sum(int(each.estimated_size()) for each in series.values())
    codes = series.pop("codes", None)
    (length,) = set(map(len, series.values()))
    fits = all(s.dtype == _TYPES[name] and not s.has_nulls() for name, s in series.items())
    if codes is not None:
        fits &= codes.dtype.is_unsigned_integer() and codes.to_numpy().max() < length
    if not fits or rows != (length if codes is None else codes.count()):
        raise ValueError("These parts are no column.")
    return size


def _write(series: pl.Series, compression: str, file: IO[bytes]) -> tuple[int, int]:
    """As an IPC stream, which Polars reads at once. An IPC file would go through its query engine.

    PyArrow writes it, since its level of zstd packs digits several times as fast, and no larger.
    """
    start, options = file.tell(), pa.ipc.IpcWriteOptions(compression=compression)
    schema = pa.schema({"part": to_arrow(series[:0]).type})
    step = _BATCH_TEXTS if series.dtype == pl.String else _BATCH_NUMBERS
    with pa.ipc.new_stream(file, schema, options=options) as stream:
        for row in range(0, len(series), step):
            stream.write(pa.RecordBatch.from_arrays([to_arrow(series.slice(row, step))], ["part"]))
    return start, file.tell()
