"""A file's cells, gathered batch by batch as compact pieces, and given out column by column."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from app.core.text import as_text, quote
from app.core.types import Ints
from app.tabular.files.pieces import Codes, Piece, join, pack, tidy, to_arrow
from app.tabular.files.reading import Reading
from app.tabular.stored import to_texts


class RawColumn(NamedTuple):
    """Work is done on `values`: each once where there are few, with `codes` for the rows.

    They are texts, except that many numbers from a typed file stay numbers.
    """

    name: str
    values: pl.Series
    codes: Codes | None
    name_row: Callable[[int], str]

    @property
    def rows(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    @property
    def is_typed(self) -> bool:
        return self.values.dtype != pl.String

    def spread(self, per_value: NDArray[Any]) -> NDArray[Any]:
        """One entry per row, from one per value."""
        return per_value if self.codes is None else per_value.take(self.codes)

    def text_at(self, row: int) -> str:
        return as_text(self.values[row if self.codes is None else int(self.codes[row])])

    def count(self, text: str) -> int:
        """How many cells hold a text that is not a number."""
        if self.is_typed:
            return 0 if text else self.values.null_count()
        found = self.values == text
        return int(np.count_nonzero(self.spread(found.to_numpy()))) if found.any() else 0

    def locate(self, value: str) -> str:
        """The first cell that holds a value, for a message."""
        row = int(self.spread((self.values == value).to_numpy()).argmax())
        return f"Column {quote(self.name)}, {self.name_row(row)}: {quote(value)}"


class Cells:
    """Columns go by position, because Polars would read some names as patterns.

    `names` maps the positions to keep to their names. A column that a batch lacks is missing there.
    """

    def __init__(self, reading: Reading) -> None:
        self.names: dict[int, str] = {}
        self.rows = 0
        self.filled: dict[int, int] = {}
        self._reading = reading
        self._missing = [as_text(text) for text in reading.options.missing_values]
        self._batches: list[tuple[int, dict[int, Piece]]] = []
        # Per batch, the rows from which a line's number less the row's index has a new value.
        self._shifts: list[tuple[Ints, Ints]] = []
        self._bytes = 0

    def add(self, rows: int, columns: Mapping[int, Piece], lines: pl.Series | None) -> None:
        """A piece holds texts, or 64-bit floats with null for a missing value."""
        self.rows += rows
        self._reading.check_shape(self.rows, len(self.filled.keys() | columns.keys()))
        self._batches.append((rows, {k: self._clean(k, piece) for k, piece in columns.items()}))
        if lines is not None:
            indices = np.arange(self.rows - rows, self.rows)
            shifts = lines.to_numpy() - indices
            changes = np.diff(shifts, prepend=-1) != 0
            self._shifts.append((indices[changes], shifts[changes]))

    def _clean(self, position: int, piece: Piece) -> Piece:
        values = piece.values
        if pa.types.is_floating(values.type):
            if not self._missing:
                self.filled.setdefault(position, 0)
                self.filled[position] += piece.total(pl.Series(values.is_valid()).to_numpy())
                return piece
            piece = Piece(values := to_arrow(to_texts(pl.Series(values))), piece.codes)
        self._bytes += piece.total(piece.lengths())
        self._reading.check_bytes(self._bytes)
        values = tidy(values)
        if self._missing:
            values = to_arrow(pl.Series(values).replace(dict.fromkeys(self._missing, "")))
        piece = Piece(values, piece.codes)
        self.filled[position] = self.filled.get(position, 0) + piece.total(piece.lengths() > 0)
        return piece

    def column(self, position: int) -> RawColumn:
        pieces = [
            packed.get(position) or pack(pl.repeat("", rows, eager=True))
            for rows, packed in self._batches
        ]
        if len({piece.values.type for piece in pieces}) > 1:
            pieces = [Piece(to_arrow(to_texts(pl.Series(v))), codes) for v, codes in pieces]
        values, codes = join(pieces)
        if values.dtype != pl.String and (codes is not None or values.is_infinite().any()):
            values = to_texts(values)
        return RawColumn(self.names[position], values, codes, self.row)

    def release(self, position: int) -> None:
        for _, packed in self._batches:
            packed.pop(position, None)

    def row(self, index: int) -> str:
        """A row by its number among the data, as jobs name it, and by its place in the file."""
        if not self._shifts:
            return f"row {index + 1}"
        starts, shifts = (np.concatenate(each) for each in zip(*self._shifts, strict=True))
        line = index + int(shifts[np.searchsorted(starts, index, side="right") - 1])
        return f"row {index + 1} ({self._reading.place(line)})"
