"""A round's tables, each with the columns that its sort of selection fills."""

from typing import Any

import polars as pl

from app.features.selection.shared.assignments.tables import cutoffs
from app.features.selection.shared.tables import CANDIDATES, SELECTED
from app.reports.table import Listing


def _in_programs(result: dict[str, Any]) -> bool:
    return bool(result.get("assignment"))


def _filled(listing: Listing) -> Listing:
    def frame(result: dict[str, Any]) -> pl.DataFrame:
        if _in_programs(result):
            return listing.frame(result).drop("probability", "waiting_place")
        return listing.frame(result).drop("program", "rank", "previous_program", strict=False)

    return Listing(listing.label, frame)


def _cutoffs(result: dict[str, Any]) -> pl.DataFrame:
    return cutoffs(result["assignment"]["programs"] if _in_programs(result) else [])


TABLES = {
    "main": _filled(CANDIDATES),
    "selected": _filled(SELECTED),
    "programs": Listing("Cut-offs", _cutoffs, applies=_in_programs),
}
