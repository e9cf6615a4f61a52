"""Some cells of one column, with each value held once where values repeat.

Most columns have few different values. Whatever is done to a cell is then done once per value, and
a cell takes a byte or two. PyArrow holds the values, since Polars adds 16 bytes to each text.
"""

from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Codes = NDArray[np.integer[Any]]

WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
"""What `str.strip` removes."""

MAX_DISTINCT = 2**16
"""A whole column with more values than about this is kept row by row."""

_SAMPLE = 2_048


class Piece(NamedTuple):
    """Row i has `values[codes[i]]`, or `values[i]` where `codes` is None.

    Every value is used, and values are in the order of their first rows.
    """

    values: pa.Array
    codes: Codes | None = None

    def total(self, amounts: NDArray[Any]) -> int:
        """The sum over the rows of a whole number that depends on the value."""
        if self.codes is None:
            return int(amounts.sum(dtype=np.int64))
        if amounts.min() == amounts.max():
            return int(amounts[0]) * len(self.codes)
        return int(np.bincount(self.codes) @ amounts)

    def lengths(self) -> NDArray[Any]:
        """The bytes of each value, which must be a text or null."""
        lengths = pl.Series(pc.binary_length(self.values))
        return (lengths.fill_null(0) if lengths.has_nulls() else lengths).to_numpy()


def pack(cells: pa.Array | pl.Series) -> Piece:
    """One or more cells as a piece, with codes if the first of them repeat."""
    array = to_arrow(cells) if isinstance(cells, pl.Series) else cells
    if isinstance(array, pa.DictionaryArray):
        # PyArrow finds the distinct values of bytes without hashing them.
        few = len(array.dictionary) <= 256
        used = _coded(array.indices.cast(pa.uint8(), safe=False) if few else array.indices)
        return Piece(array.dictionary.take(used.values), used.codes)
    sample = array[:_SAMPLE]
    return _coded(array) if len(sample.unique()) < 0.9 * len(sample) else Piece(array)


def _coded(array: pa.Array) -> Piece:
    coded = array.dictionary_encode(null_encoding="encode")
    smallest = np.min_scalar_type(len(coded.dictionary))
    return Piece(coded.dictionary, pl.Series(coded.indices).to_numpy().astype(smallest))


def join(pieces: list[Piece]) -> tuple[pl.Series, Codes | None]:
    """A whole column's values and codes. Where it has codes, its values are distinct."""
    arrays = pa.chunked_array([piece.values for piece in pieces])
    values = cast(pl.Series, pl.from_arrow(arrays, rechunk=False))
    if cast(int, values.approx_n_unique()) >= MAX_DISTINCT:
        ends = np.cumsum([len(piece.values) for piece in pieces]).tolist()
        own = [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        rows = [
            v if p.codes is None else v.gather(p.codes) for v, p in zip(own, pieces, strict=True)
        ]
        return pl.concat(rows, rechunk=False), None
    whole = _coded(arrays.combine_chunks())
    ends = np.cumsum([len(piece.values) for piece in pieces[:-1]], dtype=np.intp).tolist()
    places = zip(np.split(cast(Codes, whole.codes), ends), pieces, strict=True)
    codes = [new if piece.codes is None else new.take(piece.codes) for new, piece in places]
    return pl.Series(whole.values), np.concatenate(codes)


def tidy(texts: pa.Array) -> pa.Array:
    """`as_text` for a whole array of text."""
    if texts.null_count:
        texts = to_arrow(pl.Series(texts).fill_null(""))
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return pc.ascii_trim(texts, "".join(filter(str.isascii, WHITESPACE)))
    return to_arrow(pl.Series(texts).str.strip_chars(WHITESPACE).str.normalize("NFC"))


def to_arrow(series: pl.Series) -> pa.Array:
    return series.to_arrow(compat_level=pl.CompatLevel.oldest())
