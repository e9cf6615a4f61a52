"""The way from a file of any format to its columns."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import polars as pl
import pyarrow as pa

from app.core.errors import EvenhandError, InvalidInput, TooLarge
from app.core.text import quote, quote_all
from app.core.warnings import Code
from app.tabular.files import delimited, json_lines
from app.tabular.files.archives import ZIP, unpack
from app.tabular.files.cells import Cells
from app.tabular.files.columns import FileColumn, finish_columns
from app.tabular.files.glance import Glance
from app.tabular.files.grid import read_grid
from app.tabular.files.reading import Format, Reading
from app.tabular.files.text import blocks

_UNREAD = {
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|x[\x9c\xda]": (
        "is compressed, and not just once by gzip or zip. Unpack it first"
    ),
    rb"\xd0\xcf\x11\xe0": "is an XLS workbook or has a password. Save it as XLSX without one",
    rb"%PDF-": "is a PDF document",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "is HTML or XML",
}


def read_file(path: Path, reading: Reading) -> Iterator[FileColumn]:
    """Each wanted column, and any that may bear on those, in no fixed order.

    After the last, `reading.options` holds what was used.
    """
    options = reading.options
    if path.stat().st_size > (limit := reading.limits.max_file_bytes):
        raise TooLarge(f"The file is larger than {limit:,} bytes (EVENHAND_MAX_FILE_BYTES).")
    with NamedTemporaryFile(prefix="evenhand-") as spare:
        with refusing_damage("an archive"):
            path = unpack(path, Path(spare.name), reading)
        encoding = options.encoding or "utf-8"
        options.format = options.format or _detect_format(path, encoding)
        options.check_apply()
        if options.format in ("csv", "jsonl"):
            options.encoding = encoding
        if reading.wanted is not None and (columns := _wanted_alone(path, reading)):
            yield from columns
            return
        cells = _named_cells(path, reading)
    yield from finish_columns(cells, reading)


def _wanted_alone(path: Path, reading: Reading) -> list[FileColumn]:
    """A CSV file's wanted columns, or none where the others could change how they are read.

    The others matter if they settle a decimal mark, or show a row to be totals.
    """
    given = reading.options
    if given.format != "csv" or given.skip_rows or given.skip_footer or given.separator == "space":
        return []
    held: list[tuple[Code, str]] = []
    glance = Glance()
    trial = replace(
        reading,
        options=replace(given),
        warn=lambda *warning: held.append(warning),
        unread=set(),
        watch=glance.watch,
    )
    cells = _named_cells(path, trial)
    cells.names = {k: name for k, name in cells.names.items() if reading.wants(name)}
    columns = list(finish_columns(cells, trial))
    if not columns or any(each.follows_others for each in columns):
        return []
    if not given.keep_totals and glance.may_show_totals(trial.options):
        return []
    vars(given).update(vars(trial.options))
    for warning in held:
        reading.warn(*warning)
    return columns


def _named_cells(path: Path, reading: Reading) -> Cells:
    cells = _read_cells(path, reading)
    if cells.rows == 0 or not cells.names:
        raise InvalidInput("The file has no rows of data.")
    _name_columns(cells, reading)
    reading.left_out[:] = [name for name in cells.names.values() if not reading.wants(name)]
    # Polars cannot use the memory that PyArrow has freed but still holds.
    pa.default_memory_pool().release_unused()
    return cells


def _detect_format(path: Path, encoding: str) -> Format:
    """By the content, since names and content types are so often wrong."""
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(ZIP):
        return "xlsx"
    if re.match(rb"PAR1[^ -~\t\r\n]", start):
        return "parquet"
    for signature, problem in _UNREAD.items():
        if re.match(signature, start):
            raise InvalidInput(
                f"The file {problem}. The formats are CSV, TSV, XLSX, Parquet and JSON Lines."
            )
    # An object in the second or third line counts too, so that a stray line is what gets named.
    objects = r'\s*(?:(\[\s*)?\{\s*["}]|(.*\n){1,2}[ \t]*\{".*\}[ \t]*\n)'
    return "jsonl" if re.match(objects, next(blocks(path, encoding), "")) else "csv"


def _read_cells(path: Path, reading: Reading) -> Cells:
    """Every API process imports this module, so the two heavy readers load when needed."""
    match reading.options.format:
        case "xlsx":
            from app.tabular.files import workbook

            with refusing_damage("an XLSX workbook"):
                return read_grid(workbook.read_rows(path, reading), reading)
        case "parquet":
            from app.tabular.files import parquet

            with refusing_damage("Parquet"):
                return parquet.read_cells(path, reading)
        case "jsonl":
            return json_lines.read_cells(path, reading)
        case _:
            return read_grid(delimited.read_rows(path, reading), reading)


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """A damaged file makes its library raise nearly anything, and Polars may panic."""
    try:
        yield
    except (EvenhandError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        raise InvalidInput(
            f"The file cannot be read as {what}. It may be damaged, cut short or have a password."
        ) from error


def _name_columns(cells: Cells, reading: Reading) -> None:
    """Give a name of its own to each column that has none, or that shares one."""
    written = dict(sorted(cells.names.items()))
    uses, cells.names = Counter(written.values()), {}
    for position, name in written.items():
        if not name or uses[name] > 1:
            name = f"{name} (column {position + 1})" if name else f"column_{position + 1}"
            while name in uses:
                name += "_"
        cells.names[position] = name
        if not written[position]:
            message = f"Column {position + 1} has no name, and was named {quote(name)}."
            reading.warn_of_column(name, Code.UNNAMED_COLUMN, message)
    for name in [name for name in uses if name and uses[name] > 1]:
        given = [cells.names[position] for position in written if written[position] == name]
        reading.warn_of_column(
            name,
            Code.DUPLICATE_COLUMN,
            f"{len(given)} columns are named {quote(name)}. A job that needs one of them must say "
            f"which: {quote_all(given)}.",
        )
