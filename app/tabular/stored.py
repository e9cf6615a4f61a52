"""A column as compressed Arrow parts, so that a job loads only the parts that it needs.

`values` holds the text as it was written, and `numbers` what each value spells under its file's
decimal mark (absent where none spells one). A column with few distinct values has each once, and
`codes` for its rows. `number_warning` is there where the decimal mark was open to doubt.
"""

import io
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.core.text import NUMBER
from app.core.types import Bools, Floats, Ints
from app.tabular.column import Column

MAX_DISTINCT = 2**16


def encode(
    cells: pl.Series, values: pl.Series, numbers: pl.Series, number_warning: str | None
) -> dict[str, bytes]:
    """The parts of a column of `cells`, from its `distinct_values` and the number of each."""
    parts = {"values": _write(values, "zstd")}
    if values is not cells:
        parts["codes"] = _write(cells.cast(pl.Enum(values)).to_physical(), "lz4")
    if numbers.null_count() < len(numbers):
        parts["numbers"] = _write(numbers.fill_null(np.nan), "lz4")
    if number_warning:
        parts["number_warning"] = number_warning.encode()
    return parts


def distinct_values(cells: pl.Series) -> pl.Series:
    """Each value once where there are few of them, and otherwise `cells` itself."""
    few = cast(int, cells.approx_n_unique()) < MAX_DISTINCT
    return cells.unique(maintain_order=True) if few else cells


def to_numbers(texts: pl.Series) -> pl.Series:
    """`as_number` for a whole series, with null for NaN."""
    text = pl.first()
    number = pl.when(text.str.contains(f"^{NUMBER}$")).then(text.cast(pl.Float64, strict=False))
    return texts.to_frame().select(number).to_series()


def _write(series: pl.Series, compression: Literal["lz4", "zstd"]) -> bytes:
    """As an IPC stream, which Polars reads at once. A file would go through its query engine."""
    buffer = io.BytesIO()
    series.to_frame("part").write_ipc_stream(
        buffer, compression=compression, compat_level=pl.CompatLevel.oldest()
    )
    return buffer.getvalue()


class StoredColumn(Column):
    """A column of a dataset. `load` gives a part by name, or None where it has no such part."""

    def __init__(self, name: str, load: Callable[[str], bytes | None], *, complete: bool) -> None:
        self.name = name
        self._load = load
        self._complete = complete

    def _read(self, part: str) -> pl.Series | None:
        content = self._load(part)
        return None if content is None else pl.read_ipc_stream(content).to_series()

    @cached_property
    def _texts(self) -> pl.Series:
        return cast(pl.Series, self._read("values"))

    @cached_property
    def _numbers(self) -> Floats:
        numbers = self._read("numbers")
        return np.full(len(self._texts), np.nan) if numbers is None else numbers.to_numpy()

    @property
    def values(self) -> Sequence[str]:
        return cast(Sequence[str], self._texts)

    @cached_property
    def codes(self) -> NDArray[np.integer[Any]] | None:
        codes = self._read("codes")
        return None if codes is None else codes.to_numpy()

    def parse(self) -> Floats:
        return self._numbers

    def local_numbers(self) -> dict[str, float]:
        numbers = pl.Series(self._numbers, nan_to_null=True)
        local = numbers.is_not_null() & numbers.ne_missing(to_numbers(self._texts))
        return dict(zip(self._texts.filter(local), numbers.filter(local), strict=True))

    def number_warning(self) -> str | None:
        content = self._load("number_warning")
        return None if content is None else content.decode()

    def blank(self) -> Bools:
        if self._complete:
            return np.zeros(len(self._numbers), dtype=np.bool_)
        return (self._texts == "").to_numpy()

    def pick(self, positions: Ints) -> Sequence[str]:
        return cast(Sequence[str], self._texts.gather(positions))
