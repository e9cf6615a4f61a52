"""The table of candidates that several kinds give, and the headings of every list of people."""

import polars as pl

from app.reports.table import CARRIED, GROUP, Heading, Listing, unnested
from app.services.results import StoredResult

ADDS, ALWAYS, ON_AVERAGE = "Adds", "Gain if always selected", "Adds on average"
FIGURE = "#,##0.0000"
PERSON = {"id": Heading("Candidate"), **CARRIED, **GROUP}
HEADINGS = PERSON | {
    "selected": Heading("Selected"),
    "status": Heading("Status"),
    "program": Heading("Program"),
    "rank": Heading("Their choice"),
    "previous_program": Heading("Before"),
    "program_without_reserves": Heading("Without reserves"),
    "waiting_place": Heading("Place on the waiting list"),
    "probability": Heading("Chance of selection", "0.00%"),
    "contribution": Heading(ADDS, FIGURE),
    "emc": Heading(ALWAYS, FIGURE),
    "shapley": Heading(ON_AVERAGE, FIGURE),
}


def _candidates(result: StoredResult) -> pl.DataFrame:
    """`selected` follows the result's list. Without that, it is empty where chance decides."""
    people = unnested(result.frame("candidates"))
    if "selected" in result:
        ids = pl.Series(result["selected"], dtype=pl.String)
        return people.with_columns(selected=pl.col("id").is_in(ids.implode()))
    chance = pl.col("probability").cast(pl.Float64)
    return people.with_columns(selected=pl.when(chance.is_in([0.0, 1.0])).then(chance == 1))


def _selected(result: StoredResult) -> pl.DataFrame:
    return _candidates(result).filter("selected").drop("selected")


def _only_an_example(result: StoredResult) -> str:
    by_chance = result.get("family", "set") in ("linear", "softmax")
    return "“Selected” is one example of a draw. Hold the real one as a draw." * by_chance


CANDIDATES = Listing("Candidates", _candidates, HEADINGS, caption=_only_an_example)
SELECTED = Listing("The selected", _selected, HEADINGS, caption=_only_an_example)
