"""The pages of rules and monitors, and a rule's decisions as JSON or CSV.

Decisions are written part by part, so that millions are never in memory at once.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import orjson

from app.reports.table import write_csv
from app.schemas.classifier.rules import DecisionsRequest
from app.schemas.parsing import parse
from app.services.classifier.decider import Decider, load_decider
from app.services.classifier.monitors import read_monitor
from app.services.classifier.rules import DOCUMENTS, read_rule
from app.services.context import Context
from app.storage import documents
from app.storage.owned import summary_of


def rule_report(context: Context, rule_id: str) -> bytes:
    # Imported only now, so that matplotlib stays out of every process's start-up.
    from app.reports.classifier.rule import page

    with context.database.transaction() as connection:
        row = documents.repository(DOCUMENTS.name).get(connection, context.owner, rule_id)
        rule = read_rule(documents.body(connection, context.owner, DOCUMENTS.name, rule_id))
    stored = datetime.fromtimestamp(row.created_at, UTC)
    if name := summary_of(row).get("name"):
        rule = rule.model_copy(update={"name": name})
    return page(rule, f"{stored.day} {stored:%B %Y}")


def monitor_report(context: Context, monitor_id: str) -> bytes:
    from app.reports.classifier.monitor import page

    return page(read_monitor(context, monitor_id))


def write_decisions(
    context: Context, decider: Decider, request: DecisionsRequest, file: BinaryIO, *, csv: bool
) -> list[str]:
    """Returns the codes of the warnings, for which CSV has no place."""
    parts = decider.decide(request, context)
    if csv:
        for index, part in enumerate(parts):
            lines = write_csv(part)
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
