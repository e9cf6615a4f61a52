"""A rule's decisions as the workbench hands them over: beside the user's own columns, in words."""

import polars as pl

from app.features.rules.shared.decider import Decider
from app.features.rules.shared.schemas.rules import DecisionsRequest
from app.reports.readers_csv import list_csv
from app.reports.table import CARRIED, PERCENT, Heading, unnested
from app.reports.workbook.sheets import list_sheet
from app.reports.workbook.writing import require_room, write_workbook
from app.services.context import Context


def decisions_file(
    context: Context, decider: Decider, request: DecisionsRequest, extension: str
) -> bytes:
    """With the request's `carry_columns`, or without any with all the columns of the data."""
    table = context.table(request.data, is_batch=True)
    id_column = request.id_column and table.column(request.id_column, "/id_column").name
    own = request.carry_columns or [name for name in table.names if name != id_column]
    headings = {
        "id": Heading(id_column or "Row"),
        "decision": Heading("The rule's decision"),
        "probability": Heading("Chance of a yes", PERCENT),
    }
    if extension == "xlsx":
        require_room(table.rows * (len(headings) + len(own)))
    parts = decider.decide(request.model_copy(update={"carry_columns": own}), context)
    words = pl.col("decision").replace_strict({0: "no", 1: "yes"})
    frame = unnested(pl.concat(parts)).with_columns(words)
    if extension == "xlsx":
        return write_workbook([list_sheet("Decisions", frame, headings | CARRIED)])
    return list_csv(frame, headings | CARRIED)
