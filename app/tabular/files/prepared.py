"""A file as it is stored: an account of how it was read, and the parts of the wanted columns."""

import hashlib
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from app.core.warnings import Code
from app.tabular.files.columns import ColumnType, FileColumn
from app.tabular.files.parts import Places, read_parts, write_parts
from app.tabular.files.read import read_file
from app.tabular.files.reading import Limits, Options, Reading
from app.tabular.names import stem
from app.tabular.stored import StoredColumn
from app.tabular.totals import Totals, find_totals, may_hold_totals

PREVIEW_ROWS = 5
PREVIEW_CHARACTERS = 200
WARNINGS_PER_CODE = 10


@dataclass
class PreparedColumn:
    name: str
    type: ColumnType
    missing: int
    first_values: list[str | None]
    parts: Places


@dataclass
class Prepared:
    """The columns' parts are in a spool beside it."""

    sha256: str
    rows: int
    columns: list[PreparedColumn]
    left_out: list[str]
    options: Options
    decimal_was_told: bool
    warnings: list[tuple[Code, str]]
    totals: Totals


def prepare(
    path: Path, options: Options, names: Collection[str] | None, limits: Limits, spool: IO[bytes]
) -> Prepared:
    """The columns that `names` could mean, or all. Each is read as it would be among all."""
    warnings: list[tuple[Code, str]] = []
    counts: Counter[str] = Counter()

    def warn(code: Code, message: str) -> None:
        if counts[code] < WARNINGS_PER_CODE and (code, message) not in warnings:
            counts[code] += 1
            warnings.append((code, message))

    reading = Reading(options, limits, warn, None if names is None else set(map(stem, names)))
    found, rows, suspect, was_told = {}, 0, False, options.decimal is None
    with ThreadPoolExecutor(1) as aside:
        sha256 = aside.submit(_sha256, path)
        for column in read_file(path, reading):
            found[column.position], rows = _prepare(column, spool), column.cells.rows
            suspect |= may_hold_totals(column.cells.values, column.numbers, column.cells.spread)
            del column  # or it would stay in memory while the next one is read
    columns = {found[position].name: found[position] for position in sorted(found)}

    def load(name: str) -> StoredColumn:
        return StoredColumn(name, read_parts(columns[name].parts, spool).get, complete=False)

    search = suspect and not options.keep_totals
    totals = find_totals(columns, rows, load) if search else Totals([], [])
    if totals.certain:
        warn(Code.TOTALS_LEFT_OUT, totals.left_out())
    if totals.doubtful:
        warn(Code.POSSIBLE_TOTALS, totals.doubt())
    kept = [column for column in columns.values() if reading.wants(column.name)]
    return Prepared(
        sha256.result(), rows, kept, reading.left_out, options, was_told, warnings, totals
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _prepare(column: FileColumn, spool: IO[bytes]) -> PreparedColumn:
    cells = column.cells
    first_values = [
        f"{text[:PREVIEW_CHARACTERS]}…" if len(text) > PREVIEW_CHARACTERS else text or None
        for text in map(cells.text_at, range(min(cells.rows, PREVIEW_ROWS)))
    ]
    parts = write_parts(column, spool)
    return PreparedColumn(cells.name, column.type, cells.count(""), first_values, parts)
