"""The table of a remedy's adjustments."""

import polars as pl

from app.reports.table import CARRIED, Heading, Listing, unnested
from app.services.results import StoredResult

_AMOUNT = "#,##0.00######"
_HEADINGS = {
    "id": Heading("Person"),
    **CARRIED,
    "value": Heading("Amount", _AMOUNT),
    "expected": Heading("Expected", _AMOUNT),
    "adjustment": Heading("Adjustment", _AMOUNT),
    "new_value": Heading("New amount", _AMOUNT),
}


def _adjustments(result: StoredResult) -> pl.DataFrame:
    """Those whose amount changes, with the new one. Amounts of 10 or more are given in cents."""
    if "people" not in result or (people := unnested(result.frame("people"))).is_empty():
        return pl.DataFrame(schema=[name for name in _HEADINGS if name not in CARRIED])

    def rounded(amount: pl.Expr) -> pl.Expr:
        return pl.when(pl.col("value").abs() >= 10).then(amount.round(2)).otherwise(amount.round(8))

    change = rounded(pl.col("adjustment"))
    return people.filter(change != 0).with_columns(
        expected=rounded(pl.col("expected")),
        adjustment=change,
        new_value=rounded(pl.col("value") + change),
    )


ADJUSTMENTS = Listing("Adjustments", _adjustments, _HEADINGS, apart=True)
