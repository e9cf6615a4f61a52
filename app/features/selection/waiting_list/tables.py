"""A round's tables, each with the columns that its sort of selection fills."""

from dataclasses import replace

import polars as pl

from app.features.selection.shared.assignments.tables import CUTOFFS, cutoffs
from app.features.selection.shared.tables import CANDIDATES, SELECTED
from app.reports.table import Listing
from app.services.results import StoredResult


def _in_programs(result: StoredResult) -> bool:
    return bool(result.get("assignment"))


def _filled(listing: Listing) -> Listing:
    def frame(result: StoredResult) -> pl.DataFrame:
        if _in_programs(result):
            return listing.frame(result).drop("probability", "waiting_place")
        return listing.frame(result).drop("program", "rank", "previous_program", strict=False)

    return replace(listing, frame=frame)


TABLES = {
    "main": _filled(CANDIDATES),
    "selected": _filled(SELECTED),
    "programs": replace(
        CUTOFFS,
        frame=lambda result: cutoffs(result["assignment"]["programs"]),
        applies=_in_programs,
    ),
}
