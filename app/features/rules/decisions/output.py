"""A rule's decisions as JSON or CSV.

Decisions are written part by part, so that millions are never in memory at once.
"""

from pathlib import Path
from typing import BinaryIO

import orjson

from app.features.rules.shared.decider import Decider, load_decider
from app.features.rules.shared.schemas.rules import DecisionsRequest
from app.reports.table import unnested, write_csv
from app.schemas.parsing import parse
from app.services.context import Context


def write_decisions(
    context: Context, decider: Decider, request: DecisionsRequest, file: BinaryIO, *, csv: bool
) -> list[str]:
    """Returns the codes of the warnings, for which CSV has no place."""
    parts = decider.decide(request, context)
    if csv:
        for index, part in enumerate(parts):
            lines = write_csv(unnested(part))
            file.write(lines.partition(b"\n")[2] if index else lines)
    else:
        warnings = orjson.dumps([warning.model_dump() for warning in context.warnings])
        file.write(b'{"warnings":' + warnings + b',"decisions":[')
        for index, part in enumerate(parts):
            file.write((b"," if index else b"") + part.write_json().encode()[1:-1])
        file.write(b"]}")
    return [warning.code for warning in context.warnings]


def save_decisions(
    context: Context, rule_id: str, body: bytes, path: Path, *, csv: bool
) -> list[str]:
    """As `write_decisions`, from and to things that can pass between processes."""
    decider, request = load_decider(context, rule_id), parse(DecisionsRequest, body)
    with path.open("wb") as file:
        return write_decisions(context, decider, request, file, csv=csv)
