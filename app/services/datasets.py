"""An uploaded file becomes a stored dataset."""

import hashlib
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

import orjson
import polars as pl

from app.core.warnings import Code, Warn
from app.schemas.common import Notice
from app.schemas.datasets import ColumnSummary, Dataset, DatasetDetail, ReadOptions
from app.services.context import Context
from app.services.data import ACCOUNT
from app.storage import datasets
from app.storage.owned import DATASETS, new_id
from app.tabular.files.columns import FileColumn
from app.tabular.files.parts import Places, read_parts, write_parts
from app.tabular.files.read import read_file
from app.tabular.files.reading import Options, Reading
from app.tabular.stored import StoredColumn
from app.tabular.totals import find_totals, may_hold_totals

PREVIEW_ROWS = 5
PREVIEW_CHARACTERS = 200
WARNINGS_PER_CODE = 10


class _Encoded(NamedTuple):
    summary: ColumnSummary
    first_values: list[str | None]
    parts: Places
    may_hold_totals: bool


def store_dataset(
    context: Context, path: Path, name: str, options: ReadOptions | None = None
) -> DatasetDetail:
    """Reads and encodes the whole file before the transaction, which then only writes."""
    with TemporaryFile() as spool:
        dataset, places = _read(context, path, name, options, spool)
        new = _to_store(dataset, places, spool)
        with context.database.transaction() as connection:
            datasets.add(connection, context.owner, *new)
    return dataset


def save_dataset(context: Context, frame: pl.DataFrame, name: str) -> str:
    """The id of a table that a job has made. It is stored with the job's result, or not at all."""
    with TemporaryDirectory(prefix="evenhand-") as folder, TemporaryFile() as spool:
        frame.write_parquet(path := Path(folder, "table.parquet"))
        dataset, places = _read(context, path, name, ReadOptions(keep_totals=True), spool)
        new = _to_store(dataset, places, spool)
        context.new_datasets.append(new._replace(columns=list(new.columns)))
    return dataset.id


def _to_store(dataset: DatasetDetail, places: list[Places], spool: IO[bytes]) -> datasets.New:
    light = set(Dataset.model_fields)
    account = {ACCOUNT: dataset.model_dump_json(exclude=light).encode()}
    columns = (read_parts(own, spool) | ({} if k else account) for k, own in enumerate(places))
    return datasets.New(dataset.id, dataset.model_dump_json(include=light).encode(), columns)


def _read(
    context: Context, path: Path, name: str, options: ReadOptions | None, spool: IO[bytes]
) -> tuple[DatasetDetail, list[Places]]:
    warnings: list[Notice] = []
    counts: Counter[str] = Counter()

    def warn(code: Code, message: str) -> None:
        if counts[code] < WARNINGS_PER_CODE and Notice.of(code, message) not in warnings:
            counts[code] += 1
            warnings.append(Notice.of(code, message))

    given = (options or ReadOptions()).model_dump(include=set(ReadOptions.model_fields))
    reading = Reading(Options(**given), context.limits, warn)
    encoded, rows = {}, 0
    for column in read_file(path, reading):
        encoded[column.position], rows = _encode(column, spool), column.cells.rows
        del column  # or it would stay in memory while the next one is read
    columns = [encoded[position] for position in sorted(encoded)]
    if not reading.options.keep_totals and any(column.may_hold_totals for column in columns):
        _warn_of_totals({c.summary.name: c.parts for c in columns}, rows, spool, warn)
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    dataset = DatasetDetail(
        id=new_id(),
        name=name,
        rows=rows,
        columns=[column.summary for column in columns],
        sha256=sha256,
        created_at=datetime.now(UTC),
        preview=[
            {column.summary.name: column.first_values[row] for column in columns}
            for row in range(min(rows, PREVIEW_ROWS))
        ],
        options=ReadOptions.model_construct(**asdict(reading.options)),
        warnings=warnings,
    )
    return dataset, [column.parts for column in columns]


def _warn_of_totals(places: dict[str, Places], rows: int, spool: IO[bytes], warn: Warn) -> None:
    """The rows stay in the dataset. Either warning makes every job look for them."""

    def load(name: str) -> StoredColumn:
        return StoredColumn(name, read_parts(places[name], spool).get, complete=False)

    totals = find_totals(places, rows, load)
    if totals.certain:
        warn(Code.TOTALS_LEFT_OUT, totals.left_out())
    if totals.doubtful:
        warn(Code.POSSIBLE_TOTALS, totals.doubt())


def describe_dataset(context: Context, dataset_id: str) -> DatasetDetail:
    """The same answer as the upload gave."""
    with context.database.transaction() as connection:
        summary = DATASETS.get(connection, context.owner, dataset_id).summary
        account = datasets.part(connection, dataset_id, 0, ACCOUNT) or b"{}"
    return DatasetDetail.model_validate(orjson.loads(summary) | orjson.loads(account))


def _encode(column: FileColumn, spool: IO[bytes]) -> _Encoded:
    cells = column.cells
    first_values = [
        f"{text[:PREVIEW_CHARACTERS]}…" if len(text) > PREVIEW_CHARACTERS else text or None
        for text in map(cells.text_at, range(min(cells.rows, PREVIEW_ROWS)))
    ]
    summary = ColumnSummary(name=cells.name, type=column.type, missing=cells.count(""))
    suspect = may_hold_totals(cells.values, column.numbers, cells.spread)
    return _Encoded(summary, first_values, write_parts(column, spool), suspect)
