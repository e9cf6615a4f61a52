"""An uploaded file becomes a stored dataset."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from app.schemas.datasets import ColumnSummary, Dataset
from app.schemas.records import to_json
from app.services.context import Context
from app.storage import datasets
from app.storage.owned import new_id
from app.tabular.stored import encode, to_numbers


def store_dataset(context: Context, path: Path, name: str) -> Dataset:
    frame = pl.read_csv(path, infer_schema=False)
    frame = frame.select(pl.all().str.strip_chars().str.normalize("NFC").fill_null(""))
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    dataset = Dataset(
        id=new_id(),
        name=name,
        rows=frame.height,
        columns=[_summarize(cells) for cells in frame],
        sha256=sha256,
        created_at=datetime.now(UTC),
    )
    parts = [encode(cells) for cells in frame]
    with context.database.transaction() as connection:
        datasets.add(connection, context.owner, dataset.id, to_json(dataset), parts)
    return dataset


def _summarize(cells: pl.Series) -> ColumnSummary:
    missing = int((cells == "").sum())
    numeric = to_numbers(cells).null_count() == missing
    return ColumnSummary(name=cells.name, type="number" if numeric else "text", missing=missing)
