"""A column as compressed Arrow parts, so that a job loads only the parts that it needs.

`values` holds the text as it was written, and `numbers` what each value spells under its file's
decimal mark (absent where none spells one). A column with few distinct values has each once, and
`codes` for its rows. `number_warning` is there where that mark or a currency was in doubt. A typed
file's column of many numbers has `numbers` alone, and its texts are made when a job asks for them.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.core.text import as_text
from app.core.types import Bools, Floats, Ints
from app.tabular.column import Column
from app.tabular.numbers import not_plain


def to_texts(values: pl.Series) -> pl.Series:
    """`as_text` for a whole series of floats. Texts stay as they are."""
    if values.dtype == pl.String:
        return values
    texts = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0").fill_null("")
    # Polars writes the same digits, but very small and very large numbers in another form.
    unlike = texts.str.contains(r"e|^-?0\.0000").arg_true()
    if unlike.is_empty():
        return texts
    return texts.scatter(unlike, [as_text(float(text)) for text in texts.gather(unlike)])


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
    def _written(self) -> pl.Series | None:
        return self._read("values")

    @cached_property
    def _texts(self) -> pl.Series:
        return to_texts(pl.Series(self._numbers)) if self._written is None else self._written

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
        return self._local_numbers

    @cached_property
    def _local_numbers(self) -> dict[str, float]:
        if self._written is None or np.isnan(self._numbers).all():
            return {}
        return not_plain(self._texts, pl.Series(self._numbers, nan_to_null=True))

    def number_warning(self) -> str | None:
        content = self._load("number_warning")
        return None if content is None else content.decode()

    def blank(self) -> Bools:
        if self._complete:
            return np.zeros(len(self._numbers), dtype=np.bool_)
        return np.isnan(self._numbers) if self._written is None else (self._texts == "").to_numpy()

    def pick(self, positions: Ints) -> Sequence[str]:
        if self._written is None:
            return cast(Sequence[str], to_texts(pl.Series(self._numbers[positions])))
        return cast(Sequence[str], self._texts.gather(positions))
