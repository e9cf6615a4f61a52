"""What a job read, as it is kept with the job after the data itself has been deleted."""

from pydantic import Field

from app.schemas.common import Schema
from app.schemas.datasets import ReadOptions


class DataUsed(Schema):
    """An uploaded file, or rows that were given in the request."""

    field: str
    """Where the request has it, as a JSON pointer such as /data."""
    sha256: str
    """SHA-256 of the file, or of the request's `rows` or `columns` as canonical JSON."""
    rows: int | None = None
    """How many rows it has, if that is known."""
    dataset_id: str | None = None
    """Null for rows in the request."""
    name: str | None = None
    """The dataset's name when the job ran."""
    columns: list[str] = Field(default=[])
    """The dataset's columns."""
    options: ReadOptions | None = None
    """How the file was read."""


class Inputs(Schema):
    data: list[DataUsed]
    made: list[str]
    """The ids of the datasets that the job itself made."""
