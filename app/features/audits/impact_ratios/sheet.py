"""The tables of a Local Law 144 bias audit as one sheet that can be handed on."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from app.features.audits.impact_ratios.schemas import (
    Category,
    ImpactRatioRequest,
    ImpactRatioResult,
    ImpactTable,
)
from app.reports import words
from app.reports.table import Heading, Listing, to_frame
from app.services.results import StoredResult


def stated_details(request: ImpactRatioRequest, result: ImpactRatioResult) -> list[tuple[str, str]]:
    """Whose audit it is, as far as the request says: each label with its text."""
    given = {
        "Tool": request.tool_name,
        "Distribution date": request.distribution_date and words.day(request.distribution_date),
        "Employer": request.employer,
        "Auditor": request.auditor,
        "Date of the audit": request.audit_date and words.day(request.audit_date),
        "Source of the data": request.data_source,
        "Dataset": result.dataset_name,
    }
    return [(label, text) for label, text in given.items() if text]


def _rows(result: ImpactRatioResult) -> Iterator[dict[str, Any]]:
    """Each table's categories, and then its people of unknown category."""
    for table in result.tables:
        title = " × ".join(table.columns)
        for each in table.groups:
            yield {"Table": title} | _category(each, table, result)
        yield {
            "Table": title,
            "Category": "Unknown category",
            "People": table.unknown,
            "Share of sample (%)": _percent(table.unknown / result.size),
            "Note": "In no rate or ratio",
        }


def _category(each: Category, table: ImpactTable, result: ImpactRatioResult) -> dict[str, Any]:
    selected = "Selected" if result.measure == "selection_rate" else "Beyond the median"
    interval = f"{words.level(result.confidence)} interval"
    good = {}
    if result.favorable == "no" and each.favorable_rate:
        good["Good outcome (%)"] = _percent(each.favorable_rate.value)
    ratio = each.impact_ratio
    if ratio is not None:
        ratio = float(words.ratio(ratio, below=each.below_four_fifths))
    notes = {
        "Highest rate": each.group == table.reference_group,
        "Below four fifths": each.below_four_fifths,
        "Under 2% of the sample": each.under_two_percent,
        "Excluded from the ratios": each.excluded,
    }
    return {
        "Category": words.group_text(each.group),
        "People": each.size,
        "Share of sample (%)": _percent(each.share),
        selected: each.selected,
        f"{result.measure.replace('_', ' ').capitalize()} (%)": _percent(each.rate.value),
        f"{interval}, from (%)": _percent(each.rate.low),
        f"{interval}, to (%)": _percent(each.rate.high),
        **good,
        "Impact ratio": ratio,
        "Note": ". ".join(note for note, holds in notes.items() if holds) or None,
    }


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 2)


def _sheet(asked: dict[str, Any], stored: StoredResult) -> pl.DataFrame:
    """The tables and, after an empty row, the stated details in the first two columns."""
    result = ImpactRatioResult.model_validate(dict(stored))
    rows = list(_rows(result))
    if details := stated_details(ImpactRatioRequest.model_validate(asked), result):
        rows += [{"Table": None}, *({"Table": label, "Category": text} for label, text in details)]
    return pl.DataFrame(rows, infer_schema_length=None)


TABLES = Listing(
    "Impact ratios",
    lambda result: to_frame(result["groups"], "groups"),
    {"*": Heading("{}")},
    laid_out=_sheet,
)
