"""An uploaded file, as it was read."""

from datetime import datetime
from typing import Literal

from app.schemas.common import Schema


class ColumnSummary(Schema):
    name: str
    """The header, trimmed."""
    type: Literal["integer", "number", "boolean", "text"]
    """What all of its values can be read as."""
    missing: int
    """How many of its cells are empty."""


class Dataset(Schema):
    id: str
    """Use it as `data.dataset_id`."""
    name: str
    """The `name` parameter, or else the file's name."""
    rows: int
    """How many rows of data it has."""
    columns: list[ColumnSummary]
    """Its columns, in the file's order."""
    sha256: str
    """SHA-256 of the file as it was sent."""
    created_at: datetime
    """When it was uploaded."""
