"""Stored rules and models: their pages, importing and exporting a rule, and deciding with one."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import polars as pl
from fastapi import APIRouter, Response

from app.api.browsers import attachment
from app.api.caller import Caller, Calling
from app.api.datasets import receive_upload
from app.core.errors import InvalidInput
from app.reports import words
from app.reports.decisions import rule_report
from app.reports.table import MEDIA_TYPES, WRITERS
from app.schemas.classifier.rules import DecisionsRequest
from app.schemas.parsing import parse
from app.schemas.selection.outcome_models import OutcomeModel
from app.services.classifier import rules
from app.services.classifier.decider import load_decider
from app.services.context import Context
from app.storage import documents
from app.web.pages import Outcome, Step, address, embed, redirect, saved, show
from app.web.steps import Start
from app.web.stored import MODELS, RULES

router = APIRouter(include_in_schema=False)

_SHOWN_DECISIONS = 10


@router.get("/rules/{id}")
async def show_rule(caller: Calling, id: str) -> Response:
    item = RULES.item(await caller.query(RULES.repository.get, id))
    steps = [
        Step("Decide on a new file", address("ask/decisions", rule=id)),
        Step("Audit its decisions on a file", address("ask/audit", rule=id)),
        Step("Watch its decisions", address("ask/rule_monitor", rule=id)),
    ]
    report = embed(await caller.in_process(rule_report, id))
    return show(caller, "rule.html", collection=RULES, item=item, report=report, steps=steps)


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
            raise InvalidInput(f"That is not an exported rule. {error.detail}") from None
    return redirect(caller, f"rules/{id_}")


@router.get("/models/{id}")
async def show_model(caller: Calling, id: str) -> Response:
    row = await caller.query(MODELS.repository.get, id)
    model = OutcomeModel.model_validate_json(await caller.query(documents.body, row.kind, id))
    steps = [
        Step("Select with this model", address("ask/optimization", model=id)),
        Step("Measure merit with it", address("ask/evaluation", model=id)),
    ]
    return show(
        caller, "model.html", collection=MODELS, item=MODELS.item(row), model=model, steps=steps
    )


async def decide(
    caller: Caller, start: Start, request: dict[str, Any], pressed: str
) -> Response | Outcome:
    """A summary of the decisions, or all of them as a file. They are the same on every call."""
    rule = RULES.item(await caller.query(RULES.repository.get, id_ := start.rule or ""))
    outcome = await caller.in_process(_decide, id_, orjson.dumps(request), pressed)
    if isinstance(outcome, Outcome):
        return outcome
    headers = attachment(f"Decisions of {rule.title}", pressed)
    return Response(outcome, headers=headers, media_type=MEDIA_TYPES[pressed])


def _decide(context: Context, rule_id: str, body: bytes, pressed: str) -> bytes | Outcome:
    decider, request = load_decider(context, rule_id), parse(DecisionsRequest, body)
    decisions = pl.concat(decider.decide(request, context))
    if pressed in WRITERS:
        return WRITERS[pressed](decisions)
    chance = decisions["probability"].is_between(0, 1, closed="none").sum()
    watched = request.monitor_id
    return Outcome(
        finding=f"The rule says yes to {words.count(int(decisions['decision'].sum()))} of "
        f"{words.counted(len(decisions), 'person', 'people')}.",
        details=("A yes is bad for the person. " if decider.favorable == "no" else "")
        + f"Chance settled {words.count(int(chance))} of the decisions. In the downloads, 1 is yes "
        "and 0 is no. The same person always gets the same decision from this rule."
        + (" The monitor has recorded these decisions." if watched else ""),
        warnings=context.warnings,
        steps=[Step("See the monitor", f"monitors/{watched}")] if watched else [],
        rows=[
            (row["id"], words.percent(row["probability"]), words.yes_no(bool(row["decision"])))
            for row in decisions.head(_SHOWN_DECISIONS).iter_rows(named=True)
        ],
    )
