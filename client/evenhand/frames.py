"""A caller's table on its way to the service."""

import io
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Protocol, TypeAlias

import narwhals.stable.v2 as nw

from evenhand.errors import invalid
from evenhand.values import Cell, as_text, cells


class HasColumns(Protocol):
    @property
    def columns(self) -> Any: ...


Data: TypeAlias = HasColumns | Mapping[str, Any] | Sequence[Any] | str | os.PathLike[str]
"""A data frame, a dict of arrays, a list of rows, a file's path, or an uploaded dataset."""

EVERY_COLUMN = "\0"
"""Among the names of columns, this stands for all of them."""

_NO_COLUMN = "(row number)"
_LABELS = "(label of totals)"
_is_label = re.compile(r"(?i)(sub-?|grand )?totals?:?|all|sum|average|mean").fullmatch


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
        return [name for name in self.columns if name_key(name) in keys or EVERY_COLUMN in keys]

    def is_categorical(self, name: str) -> bool:
        return isinstance(self._dtype(name), nw.Categorical | nw.Enum)

    def is_integer(self, name: str) -> bool:
        return isinstance(self._dtype(name), nw.dtypes.IntegerType)

    def is_float32(self, name: str) -> bool:
        return str(self._dtype(name)).lower() == "float32"

    def is_time(self, name: str) -> bool:
        dtype = self._dtype(name)
        return isinstance(dtype, nw.Datetime | nw.Duration) or getattr(dtype, "kind", "") in (
            "M",
            "m",
        )

    def column(self, name: str) -> Any:
        """The column that the service takes `name` to mean, or None."""
        found = [name] if name in self.columns else self.find([name])
        return self.columns[found[0]] if found else None

    def with_totals_label(self, names: Sequence[str]) -> tuple[str, ...]:
        """These columns, and one more if another column or the index calls the last row "Total".

        The service needs that word to tell totals from a person, and gets no other cell with it.
        """
        others = [column for name, column in self.columns.items() if name not in names]
        for column in [*others, *([] if self.index is None else [self.index])]:
            if not (isinstance(last := cells(column[-1:])[0], str) and _is_label(last.strip())):
                continue
            labels = [cell if cell == last else None for cell in cells(column)]
            if labels.count(last) == 1 or last.lower().startswith("sub"):
                self.columns[_LABELS] = labels
                return (*names, _LABELS)
        return tuple(names)

    def _dtype(self, name: str) -> Any:
        return getattr(self.column(name), "dtype", None)

    def inline(self, names: Sequence[str]) -> dict[str, list[Cell]]:
        return {name: cells(column) for name, column in self._select(names).items()}

    def file(self, names: Sequence[str]) -> bytes:
        """Parquet, or JSON Lines where no library that writes Parquet is installed."""
        columns, buffer = self._select(names), io.BytesIO()
        if self.library == "polars" and names:
            frame = nw.from_dict(
                {n: _plain(n, column) for n, column in columns.items()}
            ).to_native()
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
    column = nw.from_native(values, series_only=True, pass_through=True)
    return column if isinstance(column, nw.Series | list) else list(column)


def _plain(name: str, column: Any) -> nw.Series[Any]:
    """A polars column, as text where Parquet would not carry its values as they are shown."""
    if isinstance(column, nw.Series):
        if column.dtype == nw.Int64 and _fits_a_byte(column.min(), column.max()):
            return column.cast(nw.Int8)
        if not isinstance(column.dtype, nw.Object | nw.Int128 | nw.UInt128 | nw.Float16):
            return column
    return nw.new_series(name, _texts(column), nw.String, backend="polars")


def _fits_a_byte(least: int | None, most: int | None) -> bool:
    """Decisions and labels do, and the service finds their distinct values sooner in bytes."""
    return least is not None and most is not None and least >= -128 and most < 128


def _texts(column: Any) -> list[str | None]:
    return [None if cell is None else as_text(cell) for cell in cells(column)]


def _was_coerced(column: Any, array: Any) -> bool:
    """PyArrow gives loose values one type. It widens 32-bit floats, and puts times in one zone."""
    is_loose = str(getattr(column, "dtype", "object")).lower() == "object"
    if not is_loose or "string" in str(array.type):
        return False
    return set(map(type, column)) - {type(None)} not in ({int}, {float}, {bool})


def _arrow(column: Any) -> Any:
    """A column of a plain type as it is, and any other, such as intervals or a mix, as text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        array = pa.array(nw.to_native(column, pass_through=True), from_pandas=True)
        if _was_coerced(column, array):
            return pa.array(_texts(column), pa.string())
        if array.type == pa.int64() and _fits_a_byte(*pc.min_max(array).as_py().values()):
            return array.cast(pa.int8(), safe=False)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        odd = isinstance(kind, pa.BaseExtensionType) or pa.types.is_nested(kind)
        if not odd and kind != pa.float16():
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array(_texts(column), pa.string())
