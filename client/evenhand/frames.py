"""A caller's table on its way to the service, and the service's tables on their way back."""

import datetime
import io
import json
import math
import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from importlib.util import find_spec
from typing import Any, Protocol, TypeAlias

import narwhals.stable.v2 as nw

from evenhand.errors import invalid

Cell: TypeAlias = str | int | float | bool | None


class HasColumns(Protocol):
    @property
    def columns(self) -> Any: ...


Data: TypeAlias = HasColumns | Mapping[str, Any] | Sequence[Any] | str | os.PathLike[str]
"""A data frame, a dict of arrays, a list of rows, a file's path, or an uploaded dataset."""

_NO_COLUMN = "(row number)"


class Frame:
    """Named columns, each a narwhals series, an array or a list. `library` is "" for the last two.

    The named levels of a pandas index count as columns.
    """

    def __init__(self, data: Any) -> None:
        self.library, self.index = "", None
        pairs: list[tuple[Any, Any]]
        if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
            names = {name: None for row in data for name in row}
            pairs = [(name, [row.get(name) for row in data]) for name in names]
        elif isinstance(data, Mapping):
            require_one_index(data)
            pairs = list(data.items())
        elif nw.dependencies.is_pandas_dataframe(data):
            self.library, self.index = "pandas", data.index
            levels = [n for n in data.index.names if n is not None and n not in data.columns]
            pairs = [(n, data.index.get_level_values(n).to_series()) for n in levels]
            pairs += data.items()
        else:
            frame = nw.from_native(data, pass_through=True)
            frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
            if not isinstance(frame, nw.DataFrame):
                raise invalid(
                    "The data must be a data frame, a dict of arrays, a list of dicts, a path or "
                    f"a dataset, and not {type(data).__name__}."
                )
            self.library = frame.implementation.value
            pairs = [(column.name, column) for column in frame.iter_columns()]
        self.columns = {str(name): _column(name, values) for name, values in pairs}
        self._repeated = {n for n, uses in Counter(str(n) for n, _ in pairs).items() if uses > 1}
        self.rows = len(next(iter(self.columns.values()), ()))
        for name, column in self.columns.items():
            if len(column) != self.rows:
                first = next(iter(self.columns))
                raise invalid(
                    f'Column "{name}" has {len(column)} values, and "{first}" has {self.rows}.'
                )
        if not self.rows:
            raise invalid("The data has no rows.")

    def find(self, names: Collection[str]) -> list[str]:
        """The columns that the service could take one of these names to mean."""
        keys = set(map(name_key, names))
        return [name for name in self.columns if name_key(name) in keys]

    def is_categorical(self, name: str) -> bool:
        return isinstance(self._dtype(name), nw.Categorical | nw.Enum)

    def is_integer(self, name: str) -> bool:
        return isinstance(self._dtype(name), nw.dtypes.IntegerType)

    def column(self, name: str) -> Any:
        """The column that the service takes `name` to mean, or None."""
        found = [name] if name in self.columns else self.find([name])
        return self.columns[found[0]] if found else None

    def _dtype(self, name: str) -> Any:
        return getattr(self.column(name), "dtype", None)

    def inline(self, names: Sequence[str]) -> dict[str, list[Cell]]:
        return {name: cells(column) for name, column in self._select(names).items()}

    def file(self, names: Sequence[str]) -> bytes:
        """Parquet, or JSON Lines where no library that writes Parquet is installed."""
        columns, buffer = self._select(names), io.BytesIO()
        if self.library == "polars" and names:
            frame = nw.from_dict({n: _plain(column) for n, column in columns.items()}).to_native()
            frame.write_parquet(buffer, compression="lz4", statistics=False)
        elif find_spec("pyarrow"):
            import pyarrow.parquet

            table = pyarrow.table({name: _arrow(column) for name, column in columns.items()})
            pyarrow.parquet.write_table(table, buffer, compression="lz4", write_statistics=False)
        else:
            rows = zip(*map(cells, columns.values()), strict=True)
            return "\n".join(json.dumps(dict(zip(columns, r, strict=True))) for r in rows).encode()
        return buffer.getvalue()

    def _select(self, names: Sequence[str]) -> dict[str, Any]:
        if repeated := self._repeated.intersection(names):
            raise invalid(f'Several columns are named "{min(repeated)}". Rename all but one.')
        # Without a column there would be no rows either.
        return {name: self.columns[name] for name in names} or {_NO_COLUMN: range(self.rows)}


def require_one_index(columns: Mapping[str, Any]) -> None:
    """Columns are matched by position, where pandas would match them by index."""
    indexes = [(n, c.index) for n, c in columns.items() if nw.dependencies.is_pandas_series(c)]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise invalid(
                f'The Series "{indexes[0][0]}" and "{name}" have different indexes, so their rows '
                "may be different people. Give pd.DataFrame(data) to match them by index, or each "
                "one's .to_numpy() to match them by position."
            )


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _column(name: object, values: Any) -> Any:
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
        raise invalid(f'Column "{name}" must be a list or an array, and not {values!r:.60}.')
    if getattr(values, "ndim", 1) != 1:
        raise invalid(f'Column "{name}" must have one dimension, and has the shape {values.shape}.')
    if nw.dependencies.is_numpy_array(values):
        # A masked array gives None for what it hides.
        return values.tolist() if hasattr(values, "mask") else values
    pandas = nw.dependencies.get_pandas()
    if pandas and isinstance(values, pandas.Index | pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values)
    return nw.from_native(values, series_only=True, pass_through=True)


def _plain(column: nw.Series[Any]) -> nw.Series[Any]:
    """A polars column, as text where Parquet would not carry its values as they are shown."""
    if column.dtype == nw.Int64 and _fits_a_byte(column.min(), column.max()):
        return column.cast(nw.Int8)
    if not isinstance(column.dtype, nw.Object | nw.Int128 | nw.UInt128 | nw.Float16):
        return column
    return nw.new_series(column.name, _texts(column), nw.String, backend="polars")


def _fits_a_byte(least: int | None, most: int | None) -> bool:
    """Decisions and labels do, and the service finds their distinct values sooner in bytes."""
    return least is not None and most is not None and least >= -128 and most < 128


def _texts(column: Any) -> list[str | None]:
    return [None if cell is None else as_text(cell) for cell in cells(column)]


def _arrow(column: Any) -> Any:
    """A column of a plain type as it is, and any other, such as intervals or a mix, as text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        array = pa.array(nw.to_native(column, pass_through=True), from_pandas=True)
        if array.type == pa.int64() and _fits_a_byte(*pc.min_max(array).as_py().values()):
            return array.cast(pa.int8(), safe=False)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        odd = isinstance(kind, pa.BaseExtensionType) or pa.types.is_nested(kind)
        if not odd and kind != pa.float16():
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array(_texts(column), pa.string())


def cells(column: Any) -> list[Cell]:
    """The values that the service reads from the same column in Parquet."""
    if isinstance(column, nw.Series):
        if column.dtype == nw.Float16:
            column = column.to_numpy()
        elif column.dtype == nw.Float32:
            shortest = column.cast(nw.String).to_list()
            column = [float(text) if isinstance(text, str) else None for text in shortest]
        else:
            column = column.to_list()
    return [_cell(value) for value in column]


def _cell(value: Any) -> Cell:
    if (numpy := nw.dependencies.get_numpy()) and isinstance(value, numpy.generic):
        if isinstance(value, numpy.datetime64):
            value = value.astype("datetime64[us]")
        # A 32-bit 0.7 is 0.7, as whoever made it sees it.
        value = float(str(value)) if isinstance(value, numpy.floating) else value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if (pandas := nw.dependencies.get_pandas()) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return (
            None if value.is_nan() else digits.rstrip("0").rstrip(".") if "." in digits else digits
        )
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def as_text(cell: Cell) -> str:
    """A value as the service writes it: 7.0 is "7", and a missing value is ""."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    return "" if cell is None else json.dumps(cell).removesuffix(".0")


def to_json(value: Any) -> Any:
    """For `json.dumps`: what a request may hold beyond JSON's own types."""
    if hasattr(value, "_in_a_request"):
        return value._in_a_request()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection) and not isinstance(value, bytes):
        return list(value)
    return _cell(value)
