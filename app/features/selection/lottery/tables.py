"""The table of the sets that a lottery can draw."""

import math

import polars as pl

from app.core.selection.public_draw import TICKETS
from app.reports.table import Heading, Listing
from app.services.results import StoredResult


def _sets(result: StoredResult) -> pl.DataFrame:
    """A row for each member of each set. Tickets are text, as a spreadsheet keeps 15 digits."""
    sets = result["policy"]["sets"]
    columns = {
        "set": range(1, len(sets) + 1),
        "probability": [float(each["probability"]) for each in sets],
        "tickets": [str(math.floor(each["probability"] * TICKETS)) for each in sets],
        "id": pl.Series([each["members"] or [None] for each in sets], dtype=pl.List(pl.String)),
    }
    return pl.DataFrame(columns).explode("id")


_HEADINGS = {
    "set": Heading("Panel"),
    "probability": Heading("Chance", "0.0000%"),
    "tickets": Heading("Tickets"),
    "id": Heading("Member"),
}
SETS = Listing("List of panels", _sets, _HEADINGS, apart=True)
