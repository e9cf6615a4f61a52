"""What every step of reading a file shares: the caller's options, the limits and the warnings."""

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from app.core.errors import InvalidInput, TooLarge
from app.core.warnings import Code, Warn
from app.tabular.files.pieces import WHITESPACE, to_arrow
from app.tabular.names import stem
from app.tabular.numbers import DecimalMark

Format = Literal["csv", "xlsx", "parquet", "jsonl"]
Row = tuple[int, list[str]]
"""A line number or sheet row, and its cells, of which at least one was filled in."""


class Run(NamedTuple):
    """Many rows of one width, with their line numbers. A column is text, or null if unread."""

    lines: pl.Series
    cells: pa.RecordBatch

    def rows(self) -> Iterator[Row]:
        columns = [[cell or "" for cell in column.to_pylist()] for column in self.cells.columns]
        return zip(self.lines, map(list, zip(*columns, strict=True)), strict=True)

    def head(self, rows: int) -> "Run":
        return Run(self.lines[:rows], self.cells[:rows])

    def without_blanks(self) -> "Run":
        blank = pl.repeat(True, len(self.lines), eager=True)
        for column in self.cells.columns:
            if column.type != pa.null():
                blank &= pl.Series(pc.binary_length(pc.utf8_ltrim(column, WHITESPACE))) == 0
                if not blank.any():
                    return self
        return Run(self.lines.filter(~blank), self.cells.filter(to_arrow(~blank)))


HEAD_ROWS = 100
"""How many rows are searched for the header."""

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}

BATCH_CELLS = 500_000
"""About how many cells a reader holds at once."""

CELL_BYTES = 8
"""The least that a cell counts toward the decompressed size, so that empty ones are not free."""

_APPLIES_TO = {
    "encoding": ("csv", "jsonl"),
    "sheet": ("xlsx",),
    **dict.fromkeys(["separator", "ragged_rows", "multiline_cells"], ("csv",)),
    **dict.fromkeys(["header_row", "skip_rows", "skip_footer"], ("csv", "xlsx")),
}


@dataclass
class Options:
    """The upload's parameters. Readers fill in each None that they settle."""

    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    header_row: int | None = None
    skip_rows: int = 0
    skip_footer: int = 0
    missing_values: list[str] = field(default_factory=list)
    ragged_rows: bool = False
    multiline_cells: bool = False
    keep_totals: bool = False

    def check_apply(self) -> None:
        """An option that would do nothing means that the file is not what its sender thinks."""
        for name, formats in _APPLIES_TO.items():
            if self.format not in formats and getattr(self, name) != getattr(Options, name):
                raise InvalidInput(
                    f"`{name}` applies to {' and '.join(formats)} files, and this one is "
                    f"{self.format}. Leave it out."
                )


class Limits(Protocol):
    max_file_bytes: int
    max_decompressed_bytes: int
    max_rows: int
    max_columns: int


@dataclass(frozen=True)
class Reading:
    options: Options
    limits: Limits
    warn: Warn
    wanted: Set[str] | None = None
    """The `stem` of each column to keep. By default all are kept."""
    left_out: list[str] = field(default_factory=list)
    """The names of the others, once the file has been read."""
    unread: set[int] | None = None
    """Given as an empty set, it is filled with the positions of the columns that can be skipped."""
    watch: Callable[[Iterator[str]], Iterator[str]] = iter
    """A CSV file's blocks of text pass through it."""

    def wants(self, name: str) -> bool:
        return self.wanted is None or stem(name) in self.wanted

    def warn_of_column(self, name: str, code: Code, message: str) -> None:
        if self.wants(name):
            self.warn(code, message)

    def place(self, line: int) -> str:
        """A line of the file, in the words of the program that shows it."""
        return f"sheet row {line}" if self.options.format == "xlsx" else f"line {line}"

    def check_shape(self, rows: int, columns: int) -> None:
        for count, noun in ((rows, "rows"), (columns, "columns")):
            if count > (limit := getattr(self.limits, f"max_{noun}")):
                raise InvalidInput(
                    f"The file has more than {limit:,} {noun}, the limit "
                    f"(EVENHAND_MAX_{noun.upper()})."
                )
        self.check_bytes(rows * columns * CELL_BYTES)

    def check_bytes(self, decompressed: int) -> None:
        if decompressed > (limit := self.limits.max_decompressed_bytes):
            raise TooLarge(
                f"The file's content takes more than {limit:,} bytes once unpacked, the limit "
                "(EVENHAND_MAX_DECOMPRESSED_BYTES)."
            )
