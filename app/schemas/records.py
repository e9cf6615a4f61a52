"""Long lists in results, held as columns so that a million items cost no million objects."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar, get_args

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

Row = TypeVar("Row", bound=BaseModel)
Values = NDArray[Any] | Sequence[Any] | pl.Series | None

# About a megabyte of JSON, so that each copy made to store or send it is small.
ROWS_PER_PIECE = 8192


class Records(Generic[Row]):
    """A field that is `list[Row]` to callers and one array per field of `Row` inside.

    `Records(Merit, id=ids, emc=emc, shapley=None)` takes, for each field, an array, a list (which
    may hold None) or None for a column of nulls. Rows are flat, but for a series of structs. Only
    `to_json` and `to_json_pieces` can write a model that holds one.
    """

    def __init__(self, row: type[Row], /, **columns: Values) -> None:
        if set(columns) != set(row.model_fields):
            raise ValueError(f"{row.__name__} has {list(row.model_fields)}, not {list(columns)}")
        length = max(len(values) for values in columns.values() if values is not None)
        self.frame = pl.DataFrame([_series(n, columns[n], length) for n in row.model_fields])

    @classmethod
    def from_rows(
        cls, row: type[Row], items: list[dict[str, Any]] | pl.DataFrame
    ) -> "Records[Row]":
        """From stored JSON, in which a field that has a default may be absent."""
        frame = (
            items
            if isinstance(items, pl.DataFrame)
            else pl.DataFrame(items, infer_schema_length=None)
        )
        columns: dict[str, Values] = {}
        for name, field in row.model_fields.items():
            if name in frame or (field.is_required() and frame.height):
                columns[name] = frame.get_column(name)
            else:
                columns[name] = [field.get_default(call_default_factory=True)] * frame.height
        return cls(row, **columns)

    def __len__(self) -> int:
        return self.frame.height

    def items_as_json(self) -> Iterator[memoryview]:
        """Runs of rows, each as a JSON array without its brackets."""
        for rows in self.frame.iter_slices(ROWS_PER_PIECE):
            buffer = io.BytesIO()
            rows.write_json(buffer)
            yield buffer.getbuffer()[1:-1]

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        return core_schema.json_or_python_schema(
            json_schema=core_schema.list_schema(handler.generate_schema(get_args(source)[0])),
            python_schema=core_schema.is_instance_schema(cls),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda records: records),
        )

    @classmethod
    def __get_pydantic_json_schema__(
        cls, schema: core_schema.JsonOrPythonSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(schema["json_schema"])


def _series(name: str, values: Values, length: int) -> pl.Series:
    if values is None:
        return pl.Series(name, [None], dtype=pl.Null).new_from_index(0, length)
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        # Adding zero turns -0.0 into 0.0.
        series, finite = pl.Series(name, values + 0.0), bool(np.isfinite(values).all())
    else:
        series = pl.Series(name, values)
        finite = not series.dtype.is_float() or series.is_finite().all()
    if not finite:
        raise ValueError(f"{name} holds a number that is not finite")
    return series


def to_json(model: BaseModel) -> bytes:
    """A model as JSON, with any `Records` in it written straight from their columns."""
    return b"".join(to_json_pieces(model))


def to_json_pieces(model: BaseModel) -> Iterator[bytes]:
    """`to_json` in pieces, of which there are several only where `Records` are long."""
    held: list[Records[Any]] = []

    def hold(records: Records[Any]) -> orjson.Fragment:
        held.append(records)
        return orjson.Fragment(b"[\0]")  # JSON itself never holds this byte.

    start, *rest = orjson.dumps(model.model_dump(), hold, orjson.OPT_UTC_Z).split(b"\0")
    piece: list[bytes | memoryview] = [start]
    for records, after in zip(held, rest, strict=True):
        for position, items in enumerate(records.items_as_json()):
            if position:
                yield b"".join(piece)
                piece = [b","]
            piece.append(items)
        piece.append(after)
    yield b"".join(piece)
