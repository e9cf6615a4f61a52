"""Results as CSV that a spreadsheet can open safely, or as a workbook."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any, Literal

import polars as pl

from app.core.errors import InvalidInput
from app.core.selection.public_draw import TICKETS
from app.core.text import NUMBER
from app.reports.classifier.impact_sheet import sheet_rows
from app.reports.words import visible
from app.schemas.classifier.impact_ratios import ImpactRatioResult
from app.services.catalog import job_kinds
from app.services.context import Context
from app.services.results import Finished, read_result

Listing = Literal["main", "sets"]

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MOST_WORKBOOK_CELLS = 1_000_000
"""A workbook is written cell by cell, and no sheet holds much more than a million rows."""

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"


def write_csv(frame: pl.DataFrame) -> bytes:
    """Text that begins like a formula gets an apostrophe first, unless it is a plain number."""
    buffer = io.BytesIO()
    headers = _as_plain_text(pl.Series(frame.columns, dtype=pl.String))
    columns = [_as_plain_text(cells) if cells.dtype == pl.String else cells for cells in frame]
    named = [cells.alias(header) for cells, header in zip(columns, headers, strict=True)]
    pl.DataFrame(named).write_csv(buffer)
    return buffer.getvalue()


def _as_plain_text(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(f"^{NUMBER}$")
    return ("'" + cells).zip_with(risky.fill_null(False), cells) if risky.any() else cells


def write_workbook(frame: pl.DataFrame) -> bytes:
    """Text is stored as text, so it needs no apostrophe."""
    # Imported only now, so that it stays out of every process's start-up.
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if (cells := frame.height * frame.width) > MOST_WORKBOOK_CELLS:
        raise InvalidInput(
            f"The table has {cells:,} cells, and a workbook may have {MOST_WORKBOOK_CELLS:,}. "
            "Download it as CSV, and import that as UTF-8."
        )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Table")
    sheet.freeze_panes = "A2"
    for position, column in enumerate(frame.head(1_000), start=1):
        texts = column.drop_nulls().to_list() if column.dtype == pl.String else []
        width = max(map(len, [column.name, *texts])) + 2
        sheet.column_dimensions[get_column_letter(position)].width = min(max(width, 10), 50)

    def to_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda found: visible(found[0]), value))
        cell.data_type = "s"
        return cell

    for row in [frame.columns, *frame.iter_rows()]:
        sheet.append([to_cell(value) for value in row])
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


WRITERS = {"csv": write_csv, "xlsx": write_workbook}


def job_table(
    context: Context, job_id: str, extension: Literal["csv", "xlsx"] = "csv", of: Listing = "main"
) -> bytes:
    job = read_result(context, job_id)
    if (job.kind, extension, of) == ("impact_ratios", "xlsx", "main"):
        rows = sheet_rows(ImpactRatioResult.model_validate(job.result))
        return write_workbook(pl.DataFrame(list(rows), infer_schema_length=None))
    return WRITERS[extension](_sets(job) if of == "sets" else _main_list(job))


def _sets(job: Finished) -> pl.DataFrame:
    """A row for each member of each set. Tickets are text, as a spreadsheet keeps 15 digits."""
    if job.kind != "lottery":
        raise InvalidInput(f"Only a lottery has a list of sets, and this job's kind is {job.kind}.")
    sets = job.result["policy"]["sets"]
    columns = {
        "set": range(1, len(sets) + 1),
        "probability": [float(each["probability"]) for each in sets],
        "tickets": [str(math.floor(each["probability"] * TICKETS)) for each in sets],
        "id": pl.Series([each["members"] or [None] for each in sets], dtype=pl.List(pl.String)),
    }
    return pl.DataFrame(columns).explode("id")


def _main_list(job: Finished) -> pl.DataFrame:
    """Nested fields become columns such as rates.precision.low."""
    name = job_kinds()[job.kind].table
    rows = [dict(_flatten(item, name)) for item in job.result[name]]
    if name == "candidates":
        _add_selected(rows, job.result)
    found = {column: None for row in rows for column in row}
    # An object that is null in some rows has its fields as columns already.
    parents = {column.rpartition(".")[0] for column in found} | {"group"}
    empty = {c for c in parents & found.keys() if all(row.get(c) is None for row in rows)}
    names = [column for column in found if column not in empty]
    if "id" not in found:
        names.sort(key=lambda column: not column.startswith("group."))
    columns = [
        pl.Series(column, [row.get(column) for row in rows], strict=False) for column in names
    ]
    return pl.DataFrame(columns)


def _add_selected(rows: list[dict[str, Any]], result: dict[str, Any]) -> None:
    """Who is in the result's `selected`. Without that list, it is empty where chance decides."""
    selected = set(result["selected"]) if "selected" in result else None
    for row in rows:
        certain = {0: False, 1: True}.get(row.get("probability", -1))
        row["selected"] = certain if selected is None else row["id"] in selected


def _flatten(value: Any, name: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Lists inside a row, such as an ROC curve, have no place in a table and are left out."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{prefix}{key}", f"{prefix}{key}.")
    elif not isinstance(value, list):
        yield name, value
