"""A file's cells, gathered batch by batch and held compressed, so that memory holds one column."""

import io
from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from app.core.text import as_text, quote
from app.tabular.files.reading import Reading
from app.tabular.stored import distinct_values

WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
"""What `str.strip` removes, which is a little more than Polars does by default."""


def tidy(texts: pl.Series) -> pl.Series:
    """`as_text` for a whole series of text."""
    texts = texts.fill_null("").str.strip_chars(WHITESPACE)
    is_ascii = texts.str.len_bytes().equals(texts.str.len_chars())
    return texts if is_ascii else texts.str.normalize("NFC")


def text_bytes(texts: pl.Series) -> int:
    return int(texts.str.len_bytes().cast(pl.Int64).sum())


class RawColumn(NamedTuple):
    """Work is done on `values`: each text once where there are few, else `texts` itself."""

    name: str
    texts: pl.Series
    values: pl.Series
    name_row: Callable[[int], str]

    def locate(self, value: str) -> str:
        """The first cell that holds a value, for a message."""
        row = self.name_row(self.texts.index_of(value) or 0)
        return f"Column {quote(self.name)}, {row}: {quote(value)}"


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
        self._batches: list[tuple[int, dict[int, bytes]]] = []
        self._lines = pl.Series(dtype=pl.UInt32)
        self._bytes = 0

    def add(self, rows: int, columns: Mapping[int, pl.Series], lines: pl.Series | None) -> None:
        self.rows += rows
        self._reading.check_shape(self.rows, len(self.filled.keys() | columns.keys()))
        self._bytes += sum(map(text_bytes, columns.values()))
        self._reading.check_bytes(self._bytes)
        packed = {position: self._pack(position, texts) for position, texts in columns.items()}
        self._batches.append((rows, packed))
        if lines is not None:
            self._lines.append(lines.cast(pl.UInt32))

    def _pack(self, position: int, texts: pl.Series) -> bytes:
        texts = tidy(texts)
        if self._missing:
            texts = texts.replace(dict.fromkeys(self._missing, ""))
        self.filled[position] = self.filled.get(position, 0) + int((texts != "").sum())
        buffer = io.BytesIO()
        texts.to_frame("cells").write_ipc(
            buffer, compression="lz4", compat_level=pl.CompatLevel.oldest()
        )
        return buffer.getvalue()

    def column(self, position: int) -> RawColumn:
        pieces = [
            pl.read_ipc(packed[position]).to_series()
            if position in packed
            else pl.repeat("", rows, eager=True)
            for rows, packed in self._batches
        ]
        texts = pl.concat([piece.alias("cells") for piece in pieces], rechunk=False)
        return RawColumn(self.names[position], texts, distinct_values(texts), self.row)

    def release(self, position: int) -> None:
        for _, packed in self._batches:
            packed.pop(position, None)

    def row(self, index: int) -> str:
        """A row by its number among the data, as jobs name it, and by its place in the file."""
        if self._lines.is_empty():
            return f"row {index + 1}"
        return f"row {index + 1} ({self._reading.place(self._lines[index])})"
