"""The one reader of dates, times and durations, as people save them."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta, timezone
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Floats, Ints
from app.tabular.column import Column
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
    r"(?::(?<second>[0-9]{2}(?:[.,][0-9]+)?))?\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?:UTC|GMT)?(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?"
)
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_SERIAL, _SERIAL_ZERO = re.compile("([1-6][0-9]{4})(?:[.,][0-9]+)?"), date(1899, 12, 30)
_AMOUNT_OR_WORD = re.compile("[0-9]{1,7}(?:[.,][0-9]+)?|[^0-9]*")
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

_DAY = 86_400
_SECONDS_IN = {
    "y": 365.25 * _DAY,
    "mo": 365.25 * _DAY / 12,
    "w": 7 * _DAY,
    "d": _DAY,
    "h": 3_600,
    "m": 60,
    "s": 1,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
}
# In these, # stands for a number, and each group is named for its unit.
_DURATIONS = (
    # ISO 8601: -P2DT3H
    "(?<minus>-)?P(?:(?<y>#)Y)?(?:(?<mo>#)M)?(?:(?<w>#)W)?(?:(?<d>#)D)?"
    "(?:T(?:(?<h>#)H)?(?:(?<m>#)M)?(?:(?<s>#)S)?)?",
    # pandas and Python: -3 days +21:00:00
    "(?:(?<d>#) days?,? ?)?(?:[+]?(?<h>[0-9]+):(?<m>[0-9]{2}):(?<s>#))?",
    # Polars: -2d -3h
    "(?:(?<d>#)d ?)?(?:(?<h>#)h ?)?(?:(?<m>#)m ?)?(?:(?<s>#)s ?)?"
    "(?:(?<ms>#)ms)?(?:(?<us>#)[µu]s)?(?:(?<ns>#)ns)?",
)
_GLANCE = 20
"""So many values tell most other columns from one of times, without the cost of reading it all."""


class Times(NamedTuple):
    """Each row's written day, from 1970, its seconds into that day, and those ahead of UTC."""

    days: Ints
    clock: Floats
    ahead: Floats

    @property
    def instants(self) -> Floats:
        """Seconds since 1970 in UTC."""
        return self.days * _DAY + self.clock - self.ahead

    def moment(self, row: int) -> datetime:
        zone = timezone(timedelta(seconds=self.ahead[row]))
        return datetime(1970, 1, 1, tzinfo=zone) + timedelta(int(self.days[row]), self.clock[row])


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
    column = table.complete(name, pointer)
    places, plain, readings = _readings(_texts(column), every, order)
    places = column.spread(places)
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
                f"{other.removesuffix('_first')} first. Say which, with `date_order={best}` or "
                f"`date_order={other}`.",
                pointer=order_pointer,
                column=column.name,
                row=table.row_number(row),
            )
    return np.asarray(starts.cast(pl.Int64).to_numpy()[places])


def read_times(
    table: Table, name: str, order: Order | None, pointer: str, order_pointer: str
) -> Times:
    """A date alone stands for its midnight, and a time without an offset is in UTC."""
    days, column = read_dates(table, name, "day", order, pointer, order_pointer), table.column(name)
    clock, ahead = map(column.spread, _clock(_texts(column)))
    if (wrong := np.isnan(clock)).any():
        table.refuse(name, wrong, "has a time of day that no clock shows", pointer)
    return Times(days, clock, ahead)


def are_dates(texts: Sequence[str]) -> bool:
    """Whether there are texts, and each gives at least a month."""
    if not texts or any(map(_AMOUNT_OR_WORD.fullmatch, texts)):
        return False
    readings = _readings(pl.Series(texts), "month", None)[2]
    return any(not each.has_nulls() for each in readings.values())


def possible_days(text: str) -> list[date]:
    """Each day that a text can mean."""
    readings = _readings(pl.Series([text]), "day", None)[2]
    return sorted({each[0] for each in readings.values()} - {None})


def read_days(table: Table, name: str, pointer: str) -> Floats | None:
    """Each row's duration in days, or its date or time in days since 1970. NaN where it is empty.

    None unless every value is such a one. Plain numbers, such as 2024, are not. Dates that may
    have the day or the month first are refused.
    """
    column = table.column(name, pointer)
    given = np.flatnonzero(~column.blank())
    glance = pl.Series(column.pick(given[:_GLANCE]), dtype=pl.String)
    if not glance.cast(pl.Float64, strict=False).has_nulls() or not _as_days(glance):
        return None
    if not (readings := _as_days(_texts(column)[given])):
        return None
    days = np.full(len(column.values), np.nan)
    for other in readings[1:]:
        days[given] = other - readings[0]
        if (doubtful := np.abs(days) > 0).any():
            reason = "is a date that can be read in two ways. Write dates like 2024-05-31"
            table.refuse(name, column.spread(doubtful), reason, pointer)
    days[given] = readings[0]
    return column.spread(days)


def _as_days(texts: pl.Series) -> list[Floats]:
    """Each reading that fits all the texts."""
    if not (seconds := _durations(texts)).has_nulls():
        return [seconds.to_numpy() / _DAY]
    places, _, readings = _readings(texts, None, None)
    whole = [each.cast(pl.Int64).to_numpy() for each in readings.values() if not each.has_nulls()]
    clock, ahead = _clock(texts)
    return [] if np.isnan(clock).any() else [d[places] + (clock - ahead) / _DAY for d in whole]


def _texts(column: Column) -> pl.Series:
    return pl.Series(column.values, dtype=pl.String)


def _readings(
    texts: pl.Series, every: Every | None, order: Order | None
) -> tuple[Ints, pl.Series, dict[Order, pl.Series]]:
    """Each text's place among the distinct dates, and those dates, null where they cannot be read:
    first in the spellings that leave no doubt, and then under each order of day and month.

    With `every`, a date must tell that period, and stands for its first day.
    """
    written = texts.str.replace(_TIME, "")
    distinct = written.unique(maintain_order=True)
    places = written.cast(pl.Enum(distinct)).to_physical().to_numpy()
    simple = _simplified(distinct)
    coarser = list(_UNITS)[list(_UNITS).index(every or "year") + 1 :]
    plain = _parse(simple, [(text, form) for text, form, unit in _PLAIN if unit not in coarser])
    readings = {}
    for each, spellings in _ORDERS.items():
        if order in (None, each):
            dates = plain.fill_null(_parse(simple, spellings)) if plain.has_nulls() else plain
            readings[each] = dates.dt.truncate(_UNITS[every or "day"][0])
    return places, plain, readings


def _clock(texts: pl.Series) -> tuple[Floats, Floats]:
    """Seconds into the day, NaN for a time such as 25:70, and seconds ahead of UTC."""
    half = pl.col("half").str.to_lowercase()
    hour, minute, second, hours, minutes = (
        pl.col(part).str.replace(",", ".").cast(pl.Float64).fill_null(0)
        for part in ("hour", "minute", "second", "hours", "minutes")
    )
    shown = (hour <= 24) & (minute < 60) & (second < 61) & (hours < 24) & (minutes < 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    found = (
        texts.str.extract_groups(_CLOCK)
        .struct.unnest()
        .select(
            clock=pl.when(shown).then(60 * (60 * hour + minute) + second),
            ahead=sign * 60 * (60 * hours + minutes),
        )
    )
    return found["clock"].to_numpy(), found["ahead"].to_numpy()


def _durations(texts: pl.Series) -> pl.Series:
    """Seconds, or null for a text that is no duration."""
    found = pl.repeat(None, len(texts), dtype=pl.Float64, eager=True)
    for spelling in _DURATIONS:
        pattern = spelling.replace("#", r"-?[0-9]{1,15}(?:\.[0-9]+)?")
        parts = texts.str.extract_groups(f"^{pattern}$").struct.unnest()
        units = [unit for unit in parts.columns if unit in _SECONDS_IN]
        total = pl.sum_horizontal(pl.col(u).cast(pl.Float64) * _SECONDS_IN[u] for u in units)
        if "minus" in parts:
            total = pl.when(pl.col("minus").is_null()).then(total).otherwise(-total)
        matched = pl.any_horizontal(pl.col(units).is_not_null())
        found = found.fill_null(parts.select(pl.when(matched).then(total)).to_series())
    return found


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
