"""A file's column as the parts that `stored.StoredColumn` reads."""

import io

import numpy as np
import polars as pl
import pyarrow as pa

from app.tabular.files.columns import FileColumn
from app.tabular.files.pieces import to_arrow

_BATCH_ROWS = 2**20


def encode(column: FileColumn) -> dict[str, bytes]:
    cells, numbers, parts = column.cells, column.numbers, {}
    if not cells.is_typed:
        parts["values"] = _write(cells.values, "zstd")
    if cells.codes is not None:
        parts["codes"] = _write(pl.Series(cells.codes), "lz4")
    if numbers.count():
        parts["numbers"] = _write(numbers.fill_null(np.nan), "lz4")
    if column.number_warning:
        parts["number_warning"] = column.number_warning.encode()
    return parts


def _write(series: pl.Series, compression: str) -> bytes:
    """As an IPC stream, which Polars reads at once. A file would go through its query engine.

    PyArrow writes it, since its level of zstd packs digits several times as fast, and no larger.
    """
    buffer, options = io.BytesIO(), pa.ipc.IpcWriteOptions(compression=compression)
    schema = pa.schema({"part": to_arrow(series[:0]).type})
    # Texts are copied on their way out, so they go in slices.
    step = _BATCH_ROWS if series.dtype == pl.String else len(series)
    with pa.ipc.new_stream(buffer, schema, options=options) as stream:
        for start in range(0, len(series), step):
            stream.write(pa.RecordBatch.from_arrays([to_arrow(series[start:][:step])], ["part"]))
    return buffer.getvalue()
