"""The way from a file of any format to its columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from app.core.errors import EvenhandError, InvalidInput, TooLarge
from app.core.text import quote
from app.tabular.files import delimited, json_lines
from app.tabular.files.cells import Cells
from app.tabular.files.columns import FileColumn, finish_columns
from app.tabular.files.formats import check_options_apply, detect_format
from app.tabular.files.grid import read_grid
from app.tabular.files.header import check_distinct
from app.tabular.files.reading import Reading
from app.tabular.files.text import check_encoding


def read_file(path: Path, reading: Reading) -> Iterator[FileColumn]:
    """Each column, in no fixed order. The file is only known to be sound after the last one.

    By then `reading.options` holds the options that were used.
    """
    options = reading.options
    if path.stat().st_size > (limit := reading.limits.max_file_bytes):
        raise TooLarge(f"The file is larger than {limit:,} bytes (EVENHAND_MAX_FILE_BYTES).")
    encoding = options.encoding or "utf-8"
    check_encoding(encoding)
    options.format = options.format or detect_format(path, encoding)
    check_options_apply(options)
    if options.format in ("csv", "jsonl"):
        options.encoding = encoding
    cells = _read_cells(path, reading)
    if cells.rows == 0 or not cells.names:
        raise InvalidInput("The file has no rows of data.")
    _name_columns(cells, reading)
    yield from finish_columns(cells, reading)


def _read_cells(path: Path, reading: Reading) -> Cells:
    """Every computing process imports this module, so the two heavy libraries load when needed."""
    match reading.options.format:
        case "xlsx":
            from app.tabular.files import workbook

            with _refusing_damage("an XLSX workbook"):
                return read_grid(workbook.read_rows(path, reading), reading)
        case "parquet":
            from app.tabular.files import parquet

            with _refusing_damage("Parquet"):
                return parquet.read_cells(path, reading)
        case "jsonl":
            return json_lines.read_cells(path, reading)
        case _:
            return read_grid(delimited.read_rows(path, reading), reading)


@contextmanager
def _refusing_damage(what: str) -> Iterator[None]:
    """A damaged file makes its library raise nearly anything, and Polars may panic."""
    try:
        yield
    except (EvenhandError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        raise InvalidInput(
            f"The file cannot be read as {what}. It may be damaged or cut short: save it again."
        ) from error


def _name_columns(cells: Cells, reading: Reading) -> None:
    cells.names = dict(sorted(cells.names.items()))
    taken = set(cells.names.values())
    for position, name in cells.names.items():
        if not name:
            name = f"column_{position + 1}"
            while name in taken:
                name += "_"
            cells.names[position] = name
            message = f"Column {position + 1} has no name, and was named {quote(name)}."
            reading.warn("unnamed_column", message)
    check_distinct(cells.names)
