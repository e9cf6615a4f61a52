"""The table of candidates that several kinds give."""

from typing import Any

import polars as pl

from app.reports.table import Listing, to_frame


def _candidates(result: dict[str, Any]) -> pl.DataFrame:
    """`selected` follows the result's list. Without that, it is empty where chance decides."""
    selected = set(result["selected"]) if "selected" in result else None
    for row in result["candidates"]:
        certain = {0: False, 1: True}.get(row.get("probability", -1))
        if not row.get("carried"):
            row.pop("carried", None)
        row["selected"] = certain if selected is None else row["id"] in selected
    return to_frame(result["candidates"], "candidates")


def _selected(result: dict[str, Any]) -> pl.DataFrame:
    return _candidates(result).filter("selected").drop("selected")


CANDIDATES = Listing("Table", _candidates)
SELECTED = Listing("The selected", _selected)
