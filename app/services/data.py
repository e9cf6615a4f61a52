"""A request's `data` as a table."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.warnings import Code, Warn
from app.schemas.common import Data, NumberRange, Wanted
from app.schemas.datasets import Account
from app.settings import Settings
from app.storage import datasets
from app.storage.database import Database
from app.storage.owned import DATASETS
from app.tabular.column import Column, InlineColumn
from app.tabular.stored import StoredColumn
from app.tabular.table import Table
from app.tabular.totals import Totals, find_totals

ACCOUNT = "account"
"""The part of the first column that holds the `Account`, so that lists never load it."""

_UNSETTLED = (Code.AMBIGUOUS_SEPARATOR, Code.HEADER_LIKE_DATA, Code.ROWS_INSIDE_CELL)
"""An upload's doubts about its file's rows and cells. No job runs until they are settled."""


class Source(NamedTuple):
    """A table's shape, and a way to load its columns. The rest describes an uploaded file."""

    names: Collection[str]
    rows: int
    load: Callable[[str], Column]
    sha256: str | None = None
    account: Callable[[], Account | None] = lambda: None
    name: str | None = None
    left_out: Collection[str] = ()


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

    def account() -> Account:
        with database.transaction() as connection:
            return account_of(connection, dataset_id)

    rows, left_out = summary["rows"], summary.get("columns_left_out", ())
    return Source(positions, rows, load, summary["sha256"], account, summary["name"], left_out)


def account_of(connection: sa.Connection, dataset_id: str) -> Account:
    return Account.model_validate_json(datasets.part(connection, dataset_id, 0, ACCOUNT) or b"")


def check_size(source: Source, limits: Settings, pointer: str) -> None:
    if source.rows == 0:
        raise InvalidInput("The data has no rows.", pointer=pointer)
    if source.rows > limits.max_rows or len(source.names) > limits.max_columns:
        raise InvalidInput(
            f"The data has {source.rows:,} rows and {len(source.names):,} columns. "
            f"The limits are {limits.max_rows:,} and {limits.max_columns:,}.",
            pointer=pointer,
        )


def to_table(
    source: Source, limits: Settings, warn: Warn, pointer: str, *, is_batch: bool = False
) -> Table:
    """The rows that are people. In an inline batch of decisions or events, every row is one."""
    check_size(source, limits, pointer)
    # Of several warnings with one code, the first is kept.
    account = source.account()
    found = {each.code: each.message for each in reversed(account.warnings if account else [])}
    # A file that was read as one column lacks any other that a job could name.
    if len(source.names) + len(source.left_out) == 1:
        found.pop(Code.AMBIGUOUS_SEPARATOR, None)
    if doubts := [found[code] for code in _UNSETTLED if code in found]:
        raise InvalidInput(f"The upload left a doubt. {doubts[0]}", pointer=pointer)
    is_inline = source.sha256 is None
    load = cache(source.load) if is_inline else source.load
    if advice := found.get(Code.UNCALCULATED_FORMULAS):
        load = partial(_load_calculated, load, advice, pointer)
    table = Table(
        source.names,
        source.rows,
        load,
        max_groups=limits.max_groups,
        warn=warn,
        left_out=source.left_out,
    )
    if account and account.totals:
        return _without(Totals(*account.totals), table, pointer)
    if found.keys() & {Code.POSSIBLE_TOTALS, Code.TOTALS_LEFT_OUT} or (is_inline and not is_batch):
        look = load if is_inline else source.load
        return _without(find_totals(source.names, source.rows, look), table, pointer)
    return table


def _load_calculated(load: Callable[[str], Column], advice: str, pointer: str, name: str) -> Column:
    if (column := load(name)).blank().any():
        detail = f"Column {quote(name)} has empty cells, which may be formulas. {advice}"
        raise InvalidInput(detail, pointer=pointer, column=name)
    return column


def _without(totals: Totals, table: Table, pointer: str) -> Table:
    if totals.doubtful:
        raise InvalidInput(totals.doubt(), pointer=pointer, row=totals.doubtful[0] + 1)
    if not totals.certain:
        return table
    table.warn(Code.TOTALS_LEFT_OUT, totals.left_out())
    return table.pick(np.delete(np.arange(table.rows), totals.certain))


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
