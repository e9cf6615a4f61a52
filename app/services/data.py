"""A request's `data` as a table."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.warnings import Code, Warn
from app.schemas.common import Data, NumberRange, Wanted
from app.settings import Settings
from app.storage import datasets
from app.storage.database import Database
from app.storage.owned import DATASETS
from app.tabular.column import Column, InlineColumn
from app.tabular.stored import StoredColumn
from app.tabular.table import Table

ACCOUNT = "account"
"""A part of the first column that holds what only `DatasetDetail` shows, so lists never load it."""

# An upload's warnings about which rows and cells the data has. Whoever reads a job's result may
# never have seen the upload's, so every job on the dataset repeats them.
_REPEATED = (
    Code.AMBIGUOUS_SEPARATOR,
    Code.HEADER_LIKE_DATA,
    Code.POSSIBLE_TOTALS,
    Code.ROWS_INSIDE_CELL,
    Code.UNCALCULATED_FORMULAS,
)


class Source(NamedTuple):
    """A table's shape, and a way to load its columns. The rest describes an uploaded file."""

    names: Collection[str]
    rows: int
    load: Callable[[str], Column]
    sha256: str | None = None
    upload_warnings: Callable[[], list[dict[str, str]]] = list
    name: str | None = None


def inline_source(data: Data, pointer: str) -> Source:
    if (rows := data.rows) is not None:
        names = rows[0] if len(rows) == 1 else {name: None for row in rows for name in row}
        return Source(names, len(rows), lambda n: InlineColumn(n, [row.get(n) for row in rows]))
    columns = data.columns or {}
    first = next(iter(columns), "")
    length = len(columns.get(first, ()))
    for name, cells in columns.items():
        if len(cells) != length:
            raise InvalidInput(
                f"Column {quote(name)} has {len(cells)} values, and {quote(first)} has {length}.",
                pointer=f"{pointer}/columns",
            )
    return Source(columns, length, lambda name: InlineColumn(name, columns[name]))


def stored_source(database: Database, owner: str, dataset_id: str) -> Source:
    with database.transaction() as connection:
        summary: dict[str, Any] = orjson.loads(DATASETS.get(connection, owner, dataset_id).summary)
    positions = {column["name"]: i for i, column in enumerate(summary["columns"])}

    def load_part(position: int, part: str) -> bytes | None:
        with database.transaction() as connection:
            return datasets.part(connection, dataset_id, position, part)

    def load(name: str) -> Column:
        complete = summary["columns"][positions[name]]["missing"] == 0
        return StoredColumn(name, partial(load_part, positions[name]), complete=complete)

    def upload_warnings() -> list[dict[str, str]]:
        return list(orjson.loads(load_part(0, ACCOUNT) or b"{}").get("warnings", ()))

    return Source(
        positions, summary["rows"], load, summary["sha256"], upload_warnings, summary["name"]
    )


def check_size(source: Source, limits: Settings, pointer: str) -> None:
    if source.rows == 0:
        raise InvalidInput("The data has no rows.", pointer=pointer)
    if source.rows > limits.max_rows or len(source.names) > limits.max_columns:
        raise InvalidInput(
            f"The data has {source.rows:,} rows and {len(source.names):,} columns. "
            f"The limits are {limits.max_rows:,} and {limits.max_columns:,}.",
            pointer=pointer,
        )


def to_table(source: Source, limits: Settings, warn: Warn, pointer: str) -> Table:
    check_size(source, limits, pointer)
    for warning in source.upload_warnings():
        if warning["code"] in _REPEATED:
            warn(Code(warning["code"]), warning["message"])
    return Table(source.names, source.rows, source.load, max_groups=limits.max_groups, warn=warn)


def rows_where(table: Table, where: Mapping[str, Wanted], pointer: str) -> Table:
    keep = np.ones(table.rows, dtype=np.bool_)
    for name, wanted in where.items():
        if isinstance(wanted, NumberRange):
            keep &= table.between(name, wanted.min, wanted.max, pointer)
            continue
        rows, lacking = table.matches(name, wanted, pointer)
        if lacking:
            raise InvalidInput(table.no_row_has(name, lacking), pointer=pointer)
        keep &= rows
    if not keep.any():
        raise InvalidInput("No row meets all the conditions of `where`.", pointer=pointer)
    return table.take(keep)
