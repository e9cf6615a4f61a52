"""A column of dates, as people save them, cut into days, weeks, months, quarters or years."""

import re
from datetime import date, timedelta
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Floats, Ints
from app.tabular.table import Table

Every = Literal["day", "week", "month", "quarter", "year"]
Order = Literal["day_first", "month_first", "year_first"]

_UNITS = {
    "day": ("1d", "%Y-%m-%d", 1),
    "week": ("1w", "%G-W%V", 7),
    "month": ("1mo", "%Y-%m", 365.25 / 12),
    "quarter": ("1q", "%Y-Q%q", 365.25 / 4),
    "year": ("1y", "%Y", 365.25),
}
_TIME = r"(?i)(?:[T ]|, )\s*[0-9]{1,2}:[0-9]{2}.*$"
_CLOCK = (
    r"(?i)(?:[T ]|, )\s*(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))?\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?:UTC|GMT)?(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?"
)
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_SERIAL, _SERIAL_ZERO = re.compile("([1-6][0-9]{4})(?:[.,][0-9]+)?"), date(1899, 12, 30)
_NAME = "[a-z]{3}"
_TWO, _FOUR = "[0-9]{1,2}", "[0-9]{4}"
# Each spelling's pattern, its format, and the shortest period that it can tell.
_PLAIN: list[tuple[str, str, Every]] = [
    (f"{_FOUR} {_TWO} {_TWO}", "%Y %m %d", "day"),
    ("[0-9]{8}", "%Y%m%d", "day"),
    (f"{_TWO} {_NAME} {_FOUR}", "%d %b %Y", "day"),
    (f"{_TWO} {_NAME} [0-9]{{2}}", "%d %b %y", "day"),
    (f"{_NAME} {_TWO} {_FOUR}", "%b %d %Y", "day"),
    (f"{_FOUR} {_NAME} {_TWO}", "%Y %b %d", "day"),
    (f"{_FOUR} {_TWO}", "%Y %m", "month"),
    (f"{_TWO} {_FOUR}", "%m %Y", "month"),
    (f"{_NAME} {_FOUR}", "%b %Y", "month"),
    (_FOUR, "%Y", "year"),
]
_ORDERS: dict[Order, list[tuple[str, str]]] = {
    "day_first": [(f"{_TWO} {_TWO} {_FOUR}", "%d %m %Y"), (f"{_TWO} {_TWO} {_TWO}", "%d %m %y")],
    "month_first": [(f"{_TWO} {_TWO} {_FOUR}", "%m %d %Y"), (f"{_TWO} {_TWO} {_TWO}", "%m %d %y")],
    "year_first": [(f"{_TWO} {_TWO} {_TWO}", "%y %m %d")],
}


class Periods(NamedTuple):
    """Row i is in `labels[codes[i]]`, oldest first. `times` counts periods since the first."""

    codes: Ints
    labels: list[str]
    times: Floats


def read_periods(
    table: Table, name: str, every: Every, order: Order | None, pointer: str
) -> Periods:
    pointers = f"{pointer}/column", f"{pointer}/date_order"
    return cut_days(read_dates(table, name, every, order, *pointers), every)


def cut_days(days: Ints, every: Every) -> Periods:
    """The periods of some days, which count from 1970."""
    step, label, length = _UNITS[every]
    distinct = pl.Series(days, dtype=pl.Int32).unique().sort()
    starts = distinct.cast(pl.Date).dt.truncate(step).unique(maintain_order=True)
    periods = starts.cast(pl.Int32).to_numpy()
    codes = np.searchsorted(periods, days, side="right") - 1
    labels = starts.dt.strftime(label).to_list()
    return Periods(codes, labels, np.rint((periods - periods[:1]) / length))


def period_of(day: date, every: Every) -> str:
    return cut_days(pl.Series([day]).cast(pl.Int64).to_numpy(), every).labels[0]


def read_dates(
    table: Table, name: str, every: Every, order: Order | None, pointer: str, order_pointer: str
) -> Ints:
    """The first day of each row's period, counted from 1970.

    A time of day and its zone are ignored, so a date is the one that was written.
    """
    column, step = table.complete(name, pointer), _UNITS[every][0]
    written = pl.Series(column.values, dtype=pl.String).str.replace(_TIME, "")
    distinct = written.unique(maintain_order=True)
    places = column.spread(written.cast(pl.Enum(distinct)).to_physical().to_numpy())
    texts = _simplified(distinct)
    coarser = list(_UNITS)[list(_UNITS).index(every) + 1 :]
    plain = _parse(
        texts, [(pattern, form) for pattern, form, unit in _PLAIN if unit not in coarser]
    )
    readings = {
        each: plain.fill_null(_parse(texts, spellings)).dt.truncate(step)
        for each, spellings in _ORDERS.items()
        if order in (None, each)
    }
    best = min(readings, key=lambda each: readings[each].null_count())
    if (starts := readings[best]).has_nulls():
        as_ = (
            f" with the {best.removesuffix('_first')} first"
            if starts.count() > plain.count() or order
            else ""
        )
        reason = f"is not a date{as_} that gives the {every}. Write dates like 2024-05-31"
        wrong = starts.is_null().to_numpy()[places]
        if serial := _SERIAL.fullmatch(column.text_at(int(wrong.argmax()))):
            reason = (
                "is not a date, but may be a spreadsheet's count of days, which would stand for "
                f"{_SERIAL_ZERO + timedelta(int(serial[1]))}. Format the column as dates there, "
                "and save the file again"
            )
        table.refuse(name, wrong, reason, pointer)
    for other, theirs in readings.items():
        if not theirs.has_nulls() and len(differing := (theirs != starts).arg_true()):
            row = int((places == differing[0]).argmax())
            raise InvalidInput(
                f"Column {quote(column.name)}, row {table.row_number(row)}: "
                f"{quote(column.text_at(row))} could have the {best.removesuffix('_first')} or the "
                f"{other.removesuffix('_first')} first. Say which: set date_order to "
                f'"{best}" or "{other}".',
                pointer=order_pointer,
                column=column.name,
                row=table.row_number(row),
            )
    return np.asarray(starts.cast(pl.Int64).to_numpy()[places])


def read_clock(table: Table, name: str) -> Ints:
    """Microseconds from the start, in UTC, of each row's written date. A date alone gives 0."""
    column, half = table.column(name), pl.col("half").str.to_lowercase()
    parts = pl.Series(column.values, dtype=pl.String).str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second, hours, minutes = (
        pl.col(part).cast(pl.Float64).fill_null(0)
        for part in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    ahead = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (60 * hours + minutes)
    seconds = 60 * (60 * hour + minute - ahead) + second
    return column.spread(parts.select((seconds * 1e6).cast(pl.Int64)).to_series().to_numpy())


def _simplified(texts: pl.Series) -> pl.Series:
    """Numbers and three-letter months, with single spaces between them."""
    texts = texts.str.replace(_WEEKDAY, "").str.to_lowercase().str.replace(r"^([0-9]+)\.0+$", "$1")
    texts = texts.str.replace(r"([0-9])(?:st|nd|rd|th)\b", "$1")
    texts = texts.str.replace(r"([a-z]{3})[a-z]*", " $1 ")
    return texts.str.replace_all(r"[-/.,\s年月日]+", " ").str.strip_chars()


def _to_date(text: pl.Expr, form: str) -> pl.Expr:
    """A month or a year alone stands for its first day."""
    if "%d" not in form:
        text, form = (text + " 1 1", "%Y %m %d") if form == "%Y" else (text + " 1", f"{form} %d")
    return text.str.to_date(form, strict=False)


def _parse(texts: pl.Series, spellings: list[tuple[str, str]]) -> pl.Series:
    text = pl.first()
    dates = (
        pl.when(text.str.contains(f"^{pattern}$")).then(_to_date(text, form))
        for pattern, form in spellings
    )
    found = pl.coalesce(dates)
    # Another number, such as a spreadsheet's count of days, must not pass for a year.
    return (
        texts.to_frame()
        .select(pl.when(found.dt.year().is_between(1800, 2200)).then(found))
        .to_series()
    )
