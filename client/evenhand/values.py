"""A caller's values as the service reads and writes them. Draws depend on an id's exact text."""

import datetime
import json
import math
import re
import unicodedata
from array import array
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw

Cell: TypeAlias = str | int | float | bool | None


def cells(column: Any) -> list[Cell]:
    """The values that the service reads from the same column in Parquet."""
    if not isinstance(column, nw.Series):
        return list(map(_cell, column))
    if column.dtype == nw.Float16:
        return cells(column.to_numpy())
    if column.dtype == nw.Float32:
        shortest = column.cast(nw.String).to_list()
        return cells(float(text) if isinstance(text, str) else None for text in shortest)
    # Python's own times would lose the nanoseconds.
    if getattr(column.dtype, "time_unit", "") == "ns" and column.implementation.is_polars():
        if column.dtype == nw.Duration:
            return [n if n is None else _duration(n) for n in column.dt.total_nanoseconds()]
        pairs = zip(column.dt.truncate("1s"), column.dt.nanosecond(), strict=True)
        return [second and _time(second.isoformat(" "), nanos) for second, nanos in pairs]
    return cells(column.to_list())


def _cell(value: Any) -> Cell:
    if (numpy := nw.dependencies.get_numpy()) and isinstance(value, numpy.generic):
        if isinstance(value, numpy.datetime64 | numpy.timedelta64):
            return None if numpy.isnat(value) else _numpy_time(value)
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
    if isinstance(value, datetime.datetime | datetime.time):
        nanos = 1000 * value.microsecond + getattr(value, "nanosecond", 0)
        return _time(value.isoformat(timespec="seconds").replace("T", " "), nanos)
    if isinstance(value, datetime.timedelta):
        micros = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return _duration(1000 * micros + getattr(value, "nanoseconds", 0))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _numpy_time(value: Any) -> str:
    seconds = value.astype(f"{value.dtype.type.__name__}[s]")
    nanos = int((value - seconds).astype("timedelta64[ns]").astype("int64"))
    if value.dtype.kind == "m":
        return _duration(int(seconds.astype("int64")) * 10**9 + nanos)
    return _time(str(seconds).replace("T", " "), nanos)


def _time(whole_seconds: str, nanos: int) -> str:
    """With 3, 6 or 9 decimals or none, before any offset. A midnight in no zone is its date."""
    decimals = re.sub(r"\.?(000)+$", "", f".{nanos:09}")
    end = whole_seconds.index(":") + len(":00:00")
    return f"{whole_seconds[:end]}{decimals}{whole_seconds[end:]}".removesuffix(" 00:00:00")


def _duration(nanos: int) -> str:
    """In ISO 8601, as in -P2DT3H0.5S."""
    minutes, rest = divmod(abs(nanos), 60 * 10**9)
    seconds = f"{rest // 10**9}.{rest % 10**9:09}".rstrip("0").rstrip(".")
    parts = (f"{minutes // 60 % 24}H", f"{minutes % 60}M", f"{seconds}S")
    clock = "".join(part for part in parts if part[:-1] != "0")
    days = f"{minutes // 1440}D" if minutes >= 1440 else ""
    return f"{'-' * (nanos < 0)}P{days}{'T' * bool(clock)}{clock}" if nanos else "PT0S"


def as_float32_shows(number: Any) -> Any:
    """A 32-bit 0.3 that was widened to 0.30000001192092896 is 0.3 again. Any other is kept."""
    if not (isinstance(number, float) and abs(number) < 1e38 and _narrow(number) == number):
        return number
    roundings = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next(short for short in roundings if _narrow(short) == number)


def _narrow(number: float) -> float:
    return array("f", [number])[0]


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
