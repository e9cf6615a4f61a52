"""An audit's periods and strata, with a row for each group in each."""

from typing import Any

import polars as pl

from app.core.stats.rates import RATES
from app.reports import words
from app.reports.table import GROUP, PERCENT, Heading, Listing, to_frame, with_interval
from app.services.results import StoredResult

_HEADINGS = {
    "period": Heading("Period"),
    "stratum.*": Heading("{}"),
    **GROUP,
    "name": Heading("Group"),
    "size": Heading("People"),
    "expected_size": Heading("Expected people", "#,##0.0"),
    "selected": Heading("Selected"),
    **with_interval("selection_rate", "Selection rate", PERCENT),
    **with_interval("impact_ratio", "Impact ratio", "0.0000"),
}
for _rate in ("selection_rate", "true_positive_rate", "false_positive_rate", "precision"):
    _HEADINGS |= with_interval(f"rates.{_rate}", RATES[_rate].words.capitalize(), PERCENT)


def _periods(result: StoredResult) -> pl.DataFrame:
    periods = result.get("periods") or ()
    return _by_group([({"period": each["period"]}, each["groups"]) for each in periods])


def _strata(result: StoredResult) -> pl.DataFrame:
    return _by_group(
        [
            ({f"stratum.{c['column']}": _values(c) for c in each["conditions"]}, each["groups"])
            for each in result.get("strata") or ()
        ]
    )


def _values(condition: dict[str, Any]) -> str | None:
    """Earlier releases also cut numbers into bands."""
    if "values" not in condition:
        return f"{condition['min']} to {condition['max']}"
    return ", ".join(filter(None, condition["values"])) or None


def _by_group(parts: list[tuple[dict[str, Any], list[dict[str, Any]]]]) -> pl.DataFrame:
    frame = to_frame([part | group for part, groups in parts for group in groups], "groups")
    first = list({name: None for part, _ in parts for name in part})
    return frame.select(frame.get_column(name) for name in dict.fromkeys(first + frame.columns))


def _intervals(result: StoredResult) -> str:
    return f"With {words.level(result['confidence'])} intervals."


def _which_strata(result: StoredResult) -> str:
    listed, count = len(result["strata"]), result.get("strata_count") or 0
    return _intervals(result) + f" These are {listed:,} of {count:,} strata." * (count > listed)


PERIODS = Listing(
    "Periods", _periods, _HEADINGS, caption=_intervals, applies=lambda r: bool(r.get("periods"))
)
STRATA = Listing(
    "Strata", _strata, _HEADINGS, caption=_which_strata, applies=lambda r: bool(r.get("strata"))
)
