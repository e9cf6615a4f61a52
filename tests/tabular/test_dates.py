import pytest

from app.core.errors import InvalidInput
from app.schemas.common import Data
from app.tabular.dates import read_periods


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
