"""An assignment's cut-offs and offers, from its stored result."""

from typing import Any

import polars as pl

from app.features.selection.shared.tables import HEADINGS
from app.reports import words
from app.reports.table import Heading, Listing, unnested
from app.services.results import StoredResult


def cutoffs(programs: list[dict[str, Any]]) -> pl.DataFrame:
    """A row for each program, and beneath it one for each of its reserves."""
    rows = []
    for each in programs:
        rows.append(each | {"empty": each["places"] - each["admitted"]})
        for reserve in each["reserves"]:
            name = f"{reserve['column']}: {reserve['value']}"
            rows.append(reserve | {"program": each["program"], "reserved_for": name})
    counts = dict.fromkeys(("places", "admitted", "empty", "turned_away"), pl.Int64)
    schema = {"program": pl.String, "reserved_for": pl.String, **counts, "cutoff": pl.Float64}
    frame = pl.DataFrame(rows, schema=schema)
    return frame if len(rows) > len(programs) else frame.drop("reserved_for")


def offers(candidates: pl.DataFrame) -> list[str]:
    return [
        f"{words.person(row['id'], row['carried'])}: {words.name(row['program'])}"
        for row in candidates.drop_nulls("program").iter_rows(named=True)
    ]


def _people(result: StoredResult) -> pl.DataFrame:
    """Without the columns that the request left empty."""
    frame = unnested(result.frame("candidates"))
    unused = [c.name for c in frame if c.dtype == pl.Null and c.name not in ("program", "rank")]
    return frame.drop(unused)


APPLICANTS = Listing("Applicants", _people, HEADINGS | {"id": Heading("Applicant")})
# The job's workbook has the report's table of these.
CUTOFFS = Listing(
    "Cut-offs",
    lambda result: cutoffs(result["programs"]),
    {
        "program": Heading("Program"),
        "reserved_for": Heading("Reserved for"),
        "places": Heading("Places"),
        "admitted": Heading("Admitted"),
        "empty": Heading("Empty"),
        "turned_away": Heading("Turned away"),
        "cutoff": Heading("Cut-off"),
    },
    apart=True,
)
