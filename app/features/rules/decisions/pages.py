"""Stored rules in the workbench: their pages, importing, exporting and deciding."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import polars as pl
from fastapi import APIRouter, Response

from app.api.browsers import attachment
from app.api.caller import Caller, Calling
from app.api.datasets import receive_upload
from app.api.documents import remove_document
from app.core.errors import InvalidInput
from app.features.rules.decisions import rule_report
from app.features.rules.decisions.for_readers import decisions_file
from app.features.rules.shared import rules
from app.features.rules.shared.decider import load_decider
from app.features.rules.shared.schemas.rules import DecisionsRequest
from app.inputs.schemas import OUTPUT_FIELDS
from app.kinds import Question, Step, ask
from app.reports import words
from app.reports.html import split_report
from app.reports.table import MEDIA_TYPES
from app.schemas.parsing import parse
from app.services.context import Context
from app.storage import documents
from app.web.pages import redirect, saved, show
from app.web.sections import Form, Outcome, Section, Start
from app.web.stored import Collection, describe_document

router = APIRouter(include_in_schema=False)

_SHOWN_DECISIONS = 10


def _using(context: Context, id_: str, request: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in request.items() if k not in OUTPUT_FIELDS} | {"rule_id": id_}


RULES = Collection(
    path="rules",
    subject="rule",
    title="Rules",
    about="A rule decides about new people, and gives each the same answer every time.",
    deletion="Programs that decide with it will fail. Export it first if you may need it again.",
    add=ask("fit", "Make a rule"),
    repository=documents.repository(rules.DOCUMENTS.name),
    describe=describe_document,
    delete=lambda caller, id_: remove_document(caller, rules.DOCUMENTS.name, id_),
    template="features/rules/decisions/rules.html",
    start=_using,
)


@router.get("/rules/{id}")
async def show_rule(caller: Calling, id: str) -> Response:
    item = RULES.item(await caller.query(RULES.repository.get, id))
    steps = [
        ask("decisions", "Decide on a new file", rule=id),
        ask("audit", "Audit its decisions on a file", rule=id),
        ask("rule_monitor", "Watch its decisions", rule=id),
    ]
    report = split_report(await caller.in_process(rule_report, id))
    return show(
        caller,
        "features/rules/decisions/rule.html",
        collection=RULES,
        item=item,
        report=report,
        steps=steps,
    )


@router.get("/rules/{id}/report.html")
async def save_report(caller: Calling, id: str) -> Response:
    item = RULES.item(await caller.query(RULES.repository.get, id))
    return saved(await caller.in_process(rule_report, id), item.title)


@router.get("/rules/{id}/rule.json")
async def export_rule(caller: Calling, id: str) -> Response:
    item = RULES.item(await caller.query(RULES.repository.get, id))
    body = await caller.query(documents.body, rules.DOCUMENTS.name, id)
    return Response(body, headers=attachment(item.title, "json"), media_type="application/json")


@router.post("/rules")
async def import_rule(caller: Calling) -> Response:
    with TemporaryDirectory(prefix="evenhand-") as folder:
        await receive_upload(caller, path := Path(folder, "rule"), "max_json_bytes")
        try:
            id_, _ = await caller.in_process(rules.import_rule, path.read_bytes())
        except InvalidInput as error:
            detail = error.detail if error.pointer else "It lacks a part, or has been changed."
            raise InvalidInput(f"That is not an exported rule. {detail}") from None
    return redirect(caller, f"rules/{id_}")


async def decide(
    caller: Caller, start: Start, request: dict[str, Any], pressed: str
) -> Response | Outcome:
    """A summary of the decisions, or all of them as a file. They are the same on every call."""
    rule = RULES.item(await caller.query(RULES.repository.get, id_ := start.get("rule", "")))
    outcome = await caller.in_process(_decide, id_, orjson.dumps(request), pressed)
    if isinstance(outcome, Outcome):
        return outcome
    headers = attachment(f"Decisions of {rule.title}", pressed)
    return Response(outcome, headers=headers, media_type=MEDIA_TYPES[pressed])


def _decide(context: Context, rule_id: str, body: bytes, pressed: str) -> bytes | Outcome:
    decider, request = load_decider(context, rule_id), parse(DecisionsRequest, body)
    if pressed in MEDIA_TYPES:
        return decisions_file(context, decider, request, pressed)
    decisions = pl.concat(decider.decide(request, context))
    chance = decisions["probability"].is_between(0, 1, closed="none").sum()
    watched = request.monitor_id
    return Outcome(
        finding=f"The rule says yes to {words.count(int(decisions['decision'].sum()))} of "
        f"{words.counted(len(decisions), 'person', 'people')}.",
        details=("A yes is bad for the person. " if decider.favorable == "no" else "")
        + f"Chance settled {words.count(int(chance)) if chance else 'none'} of the decisions. The "
        "same person always gets the same decision from this rule."
        + (" The monitor has recorded these decisions." if watched else ""),
        warnings=context.warnings,
        steps=[Step("See the monitor", f"monitors/{watched}")] if watched else [],
        headers=["Id" if request.id_column else "Row", "Chance of a yes", "Decision"],
        rows=[
            (
                words.person(row["id"], row.get("carried")),
                words.percent(row["probability"]),
                words.yes_no(bool(row["decision"])),
            )
            for row in decisions.head(_SHOWN_DECISIONS).iter_rows(named=True)
        ],
    )


_DECISIONS = Form(
    name="decisions",
    question=Question(
        title="What does the rule decide?",
        about="Apply the rule to a file of new people. The file needs the columns that the rule "
        "reads.",
        noun="Decisions",
        button="Decide",
    ),
    request=DecisionsRequest,
    path=f"{rules.DOCUMENTS.path}/{{rule}}/decisions",
    python='rules.get("{rule}").decide(**request)',
    action=decide,
    subject="rule",
)
SECTION = Section(router, [_DECISIONS], [RULES])
