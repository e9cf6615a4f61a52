from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from app.core.errors import InvalidInput
from app.schemas.common import Data
from app.tabular.dates import read_days, read_periods, read_times


@pytest.fixture
def periods(run):
    def read(*dates, every="day", order=None):
        table = run.context().table(Data(columns={"d": list(dates)}))
        found = read_periods(table, "d", every, order, "/period")
        return [found.labels[code] for code in found.codes]

    return read


@pytest.mark.parametrize(
    "written",
    [
        *("2024-05-31", "2024/5/31", "20240531", "20240531.0", "2024年5月31日"),
        *("2024-05-31T23:30:00-05:00", "2024-05-31 09:30:00.123", "5/31/2024 9:30 PM"),
        *("31/05/2024", "31.5.2024", "05-31-2024", "5/31/24"),
        *("31 May 2024", "31-MAY-24", "31MAY2024", "May 31, 2024", "Friday, May 31st 2024"),
    ],
)
def test_dates_as_people_save_them(periods, written):
    assert periods(written) == ["2024-05-31"]


@pytest.mark.parametrize(
    ("every", "labels"),
    [
        ("week", ["2025-W01", "2024-W36"]),
        ("month", ["2024-12", "2024-09"]),
        ("quarter", ["2024-Q4", "2024-Q3"]),
        ("year", ["2024", "2024"]),
    ],
)
def test_each_length_of_period(periods, every, labels):
    assert periods("2024-12-30", "Sept. 2, 2024", every=every) == labels


def test_an_ambiguous_day_and_month_is_a_question(periods):
    with pytest.raises(InvalidInput, match='row 2: "01/02/2024" could have the day or the month'):
        periods("03/03/2024", "01/02/2024")
    assert periods("01/02/2024", order="month_first") == ["2024-01-02"]
    assert periods("01/02/2024", "13/02/2024") == ["2024-02-01", "2024-02-13"]
    assert periods("01/02/2024", every="year") == ["2024"]
    with pytest.raises(InvalidInput, match="the day or the year first"):
        periods("24-05-01")


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-01-01", "2024-02-30"],
        ["2024-01-01", "45413"],
        ["2024-01-01", "2024-05"],
        ["13/01/2024", "01/13/2024"],
        ["2024-01-01", "soon"],
    ],
)
def test_what_gives_no_day_is_refused_by_its_row(periods, dates):
    with pytest.raises(InvalidInput, match=f'row 2: "{dates[1]}" is not a date'):
        periods(*dates)


@pytest.mark.parametrize("serial", ["45413", "45413.75", "45413,5"])
def test_a_spreadsheets_count_of_days_is_named_as_the_cause(periods, serial):
    with pytest.raises(InvalidInput, match=r"count of days, .* 2024-05-01\. Format the column"):
        periods(serial, "45414")


def test_months_and_years_serve_for_longer_periods(periods):
    assert periods("2024-05", "06/2024", "July 2024", every="quarter") == ["2024-Q2"] * 2 + [
        "2024-Q3"
    ]
    assert periods(2023, "2024.0", every="year") == ["2023", "2024"]


@pytest.fixture
def table(run):
    return lambda values: run.context().table(Data(columns={"d": list(values)}))


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("2024-05-31", "2024-05-31T00:00:00+00:00"),
        ("2024-05-31T23:30:00.25-05:30", "2024-05-31T23:30:00.250000-05:30"),
        ("2024-05-31T23:30:00Z", "2024-05-31T23:30:00+00:00"),
        ("5/31/2024 9:30 PM", "2024-05-31T21:30:00+00:00"),
        ("31 May 2024, 12:05 a.m. GMT+2", "2024-05-31T00:05:00+02:00"),
    ],
)
def test_a_time_of_day_is_read_in_every_spelling_of_its_date(table, written, moment):
    times = read_times(table([written]), "d", None, "/t", "/o")
    assert times.moment(0).isoformat() == moment
    assert times.instants[0] == times.moment(0).timestamp()


def test_a_time_that_no_clock_shows_is_refused(table):
    with pytest.raises(InvalidInput, match='row 2: "2024-05-31 25:70" has a time of day'):
        read_times(table(["2024-05-31", "2024-05-31 25:70"]), "d", None, "/t", "/o")


SPANS = [
    timedelta(400),
    timedelta(-3, hours=4, microseconds=500),
    timedelta(0),
    timedelta(1, 61.5),
    timedelta(hours=2),
]


@pytest.mark.parametrize(
    "written",
    [
        [str(span) for span in SPANS],
        pd.Series(SPANS).astype(str).tolist(),
        [pd.Timedelta(span).isoformat() for span in SPANS],
        pl.Series(SPANS).dt.to_string("iso").to_list(),
        pl.Series(SPANS).dt.to_string("polars").to_list(),
    ],
)
def test_durations_as_libraries_write_them_are_days(table, written):
    days = [span / timedelta(1) for span in SPANS]
    assert read_days(table(written), "d", "/c") == pytest.approx(days, abs=1e-12)


def test_dates_and_times_are_days_since_1970(table):
    written = ["1970-01-03", None, "13/01/1970 18:00", "1970-01-01T00:00+06:00", "Feb 1970"]
    np.testing.assert_equal(read_days(table(written), "d", "/c"), [2, np.nan, 12.75, -0.25, 31])


@pytest.mark.parametrize(
    "values",
    [[2023, 2024], [20240531], ["P", "PT"], ["P1", "P2"], [None], ["3 days", "2024-05-31"]]
    + [["2024-05-31"] * 30 + [last] for last in ("soon", "2024-05-31 25:70")],
)
def test_other_columns_are_no_days(table, values):
    assert read_days(table(values), "d", "/c") is None


def test_days_are_refused_where_the_month_may_come_first(table):
    with pytest.raises(InvalidInput, match='row 2: "01/02/2024" is a date that can be read in two'):
        read_days(table(["03/03/2024", "01/02/2024"]), "d", "/c")
