"""An uploaded file becomes a stored dataset."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

import orjson
import polars as pl

from app.core.errors import InvalidInput
from app.schemas.common import Notice
from app.schemas.datasets import Account, ColumnSummary, Dataset, DatasetDetail, ReadOptions
from app.services.context import Context
from app.services.data import ACCOUNT, account_of
from app.storage import datasets
from app.storage.owned import DATASETS, new_id
from app.tabular.files.extract import is_extract, read_extract
from app.tabular.files.parts import read_parts
from app.tabular.files.prepared import Prepared, prepare
from app.tabular.files.read import refusing_damage
from app.tabular.files.reading import Options


def store_dataset(
    context: Context,
    path: Path,
    name: str,
    options: ReadOptions | None = None,
    columns: Collection[str] | None = None,
) -> DatasetDetail:
    """Reads and encodes the whole file before the transaction, which then only writes."""
    given = (options or ReadOptions()).model_dump(include=set(ReadOptions.model_fields))
    with TemporaryFile() as spool:
        if not is_extract(path):
            file = prepare(path, Options(**given), columns, context.limits, spool)
            dataset, new = _to_store(file, name, spool)
        elif columns is None and Options(**given) == Options():
            with refusing_damage("an extract"):
                file = read_extract(path, context.limits, spool)
                dataset, new = _to_store(file, name, spool)
        else:
            raise InvalidInput("An extract has been read already, and takes no option but `name`.")
        with context.database.transaction() as connection:
            datasets.add(connection, context.owner, *new)
    return dataset


def save_dataset(context: Context, frame: pl.DataFrame, name: str) -> str:
    """The id of a table that a job has made. It is stored with the job's result, or not at all."""
    with TemporaryDirectory(prefix="evenhand-") as folder, TemporaryFile() as spool:
        frame.write_parquet(path := Path(folder, "table.parquet"))
        file = prepare(path, Options(keep_totals=True), None, context.limits, spool)
        _, new = _to_store(file, name, spool)
        context.new_datasets.append(new._replace(columns=list(new.columns)))
    return new.id


def _to_store(file: Prepared, name: str, spool: IO[bytes]) -> tuple[DatasetDetail, datasets.New]:
    dataset = Dataset(
        id=new_id(),
        name=name,
        rows=file.rows,
        columns=[ColumnSummary(name=c.name, type=c.type, missing=c.missing) for c in file.columns],
        columns_left_out=file.left_out,
        sha256=file.sha256,
        created_at=datetime.now(UTC),
    )
    names = [column.name for column in file.columns]
    first_rows = zip(*(column.first_values for column in file.columns), strict=True)
    account = Account(
        preview=[dict(zip(names, row, strict=True)) for row in first_rows],
        options=ReadOptions(**asdict(file.options)),
        warnings=[Notice.of(*warning) for warning in file.warnings],
        totals=file.totals,
        decimal_was_told=file.decimal_was_told,
    )
    first = {ACCOUNT: account.model_dump_json().encode()}
    places = [column.parts for column in file.columns] or [{}]
    parts = (read_parts(own, spool) | ({} if k else first) for k, own in enumerate(places))
    new = datasets.New(dataset.id, dataset.model_dump_json().encode(), parts)
    return _detail(dataset, account), new


def describe_dataset(context: Context, dataset_id: str) -> DatasetDetail:
    """The same answer as the upload gave."""
    with context.database.transaction() as connection:
        summary = DATASETS.get(connection, context.owner, dataset_id).summary
        account = account_of(connection, dataset_id)
    return _detail(Dataset.model_validate(orjson.loads(summary)), account)


def _detail(dataset: Dataset, account: Account) -> DatasetDetail:
    shown = {name: value for name, value in account if name in DatasetDetail.model_fields}
    return DatasetDetail(**dict(dataset), **shown)
