"""An uploaded file, as it was read."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from app.schemas.common import MAX_NAME, Notice, Schema


class ReadOptions(Schema):
    """How to read a file. Most files need none of these."""

    format: Literal["csv", "xlsx", "parquet", "jsonl"] | None = None
    """By default, told from the content. TSV is csv with a tab as its separator. A gzip file,
    or a zip of one file, has the format of what it holds."""
    encoding: str | None = Field(default=None, min_length=1, max_length=40)
    """The encoding of a text file, such as windows-1252 or utf-16. By default, UTF-8."""
    separator: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = None
    """What separates the cells of a CSV file. By default it is told from the first lines, but
    space, which means one or more spaces, must be asked for."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark: point for 1,234.5 and comma for 1.234,5. By default, told from a CSV
    file's numbers where they leave no doubt."""
    sheet: str | None = Field(default=None, min_length=1, max_length=100)
    """A workbook's sheet, by name or by number from 1. Needed where several hold something."""
    header_row: int | None = Field(default=None, ge=0, le=1_000_000)
    """The line or sheet row of the header, from 1; 0 if there is none. By default, the first
    below any title."""
    skip_rows: int = Field(default=0, ge=0, le=2**53)
    """How many rows to leave out below the header, such as a row of units. Blank rows do not
    count."""
    skip_footer: int = Field(default=0, ge=0, le=2**53)
    """How many rows to leave out at the end, such as totals and notes. Blank rows do not count."""
    missing_values: list[Annotated[str, Field(max_length=100)]] = Field(default=[], max_length=50)
    """Texts that mean a missing value in every column, such as NA or #N/A. Repeat the parameter
    for each. By default, only an empty cell is missing."""
    ragged_rows: bool = False
    """Accept CSV rows of differing lengths: the cells that a short row lacks are missing."""
    multiline_cells: bool = False
    """Confirms that a quoted CSV cell whose lines look like rows is one text."""
    keep_totals: bool = False
    """Confirms that no row holds totals, so every row is data, whatever it is called."""


class UploadParameters(ReadOptions):
    # FastAPI silences a warning about query models only while it builds the route.
    model_config = ConfigDict(defer_build=False)

    name: str | None = Field(default=None, max_length=MAX_NAME)
    """A name for lists. By default, the name of a multipart file."""
    columns: list[str] | None = Field(default=None, max_length=2_000)
    """Keep only the columns with these names, which is faster. Repeat the parameter for each. A
    name that the file lacks is passed over."""


class ColumnSummary(Schema):
    name: str
    """The header, trimmed. Columns that share one are told apart, as in "score (column 3)"."""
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
    """How many rows it has below its header, including any totals that jobs leave out."""
    columns: list[ColumnSummary]
    """Its columns, in the file's order."""
    columns_left_out: list[str] = Field(default=[])
    """The names of the file's other columns, where only some were asked for."""
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    """SHA-256 of the whole file."""
    created_at: datetime
    """When it was uploaded."""


class DatasetDetail(Dataset):
    """A dataset with an account of how its file was read."""

    preview: list[dict[str, str | None]]
    """The first five rows as written, with null for a missing value. Long texts are cut."""
    options: ReadOptions
    """The options that were used, whether given or told from the file."""
    warnings: list[Notice]
    """What to check before relying on this dataset."""


class Account(Schema):
    """How a file was read, as it is stored."""

    preview: list[dict[str, str | None]]
    options: ReadOptions
    warnings: list[Notice]
    totals: tuple[list[int], list[int]] | None = None
    """The rows that are totals, and those that may be. Earlier releases did not store them."""
    decimal_was_told: bool = False

    def settings(self) -> ReadOptions:
        """The options that read the file in the same way again, whichever columns are wanted."""
        return self.options.model_copy(update={"decimal": None} if self.decimal_was_told else {})
