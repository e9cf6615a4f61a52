"""Importing a rule, and deciding with one."""

import io
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import orjson
from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from app.api.caller import SMALL_BODY, Caller, Calling
from app.api.openapi import headers, json_body, problems, tag_of
from app.api.pages import report_response
from app.api.resources import StoredId, json_response
from app.features.rules.decisions import rule_report
from app.features.rules.decisions.output import save_decisions, write_decisions
from app.features.rules.shared import rules
from app.features.rules.shared.decider import Decider
from app.features.rules.shared.schemas.rules import Decisions, DecisionsRequest, Rule
from app.schemas.parsing import parse

PATH = rules.DOCUMENTS.path

router = APIRouter(tags=[tag_of(PATH)])

_CSV = "text/csv; charset=utf-8"
_CSV_RESPONSE = {
    "content": {"text/csv": {"schema": {"type": "string"}}},
    "headers": headers("Content-Disposition", "Evenhand-Warnings", required=False),
}
_PEOPLE = {
    "data": {
        "rows": [
            {"id": "A-1", "gender": "F", "score": 0.61},
            {"id": "A-2", "gender": "M", "score": 0.61},
        ]
    },
    "id_column": "id",
}
_DECISIONS = json_body(DecisionsRequest, _PEOPLE)


@router.post(
    f"{PATH}/{{id}}/decisions",
    summary="Decide with a rule",
    response_model=Decisions,
    responses={200: _CSV_RESPONSE, **problems(404, 413)},
    openapi_extra=_DECISIONS,
)
async def decide(caller: Calling, id: StoredId) -> Response:
    """Answers at once, and stores nothing unless `monitor_id` is given. A person gets the same
    decision on every call, alone or in a batch. `Accept: text/csv` gives CSV."""
    csv = caller.request.headers.get("accept", "").startswith("text/csv")
    return await _decide(caller, id, csv=csv)


@router.post(
    f"{PATH}/{{id}}/decisions.csv",
    summary="Decide with a rule, as CSV",
    response_class=Response,
    responses={200: _CSV_RESPONSE, **problems(404, 413)},
    openapi_extra=_DECISIONS,
)
async def decide_as_csv(caller: Calling, id: StoredId) -> Response:
    """The columns are id, any that are carried, probability, decision and step. The header
    `Evenhand-Warnings` lists the codes of any warnings."""
    return await _decide(caller, id, csv=True)


@router.post(
    PATH,
    summary="Import a rule",
    status_code=201,
    response_model=Rule,
    responses=problems(413),
    openapi_extra=json_body(Rule, rules.EXAMPLE),
)
async def import_rule(caller: Calling) -> Response:
    """Send what reading a rule returned. The copy gets a new id and makes the same decisions."""
    body = await caller.json_body()
    perform = caller.in_thread if len(body) <= SMALL_BODY else caller.in_process
    id_, document = await perform(rules.import_rule, body)
    return json_response(document, 201, f"{PATH}/{id_}")


@router.get(
    f"{PATH}/{{id}}/report",
    summary="Read a rule in plain words",
    response_class=HTMLResponse,
    responses=problems(404),
)
async def read_rule_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file that says whom the rule selects, and from what. It never shows the salt."""
    return report_response(
        caller, await caller.in_process(rule_report, id), {"Next steps": f"rules/{id}"}
    )


async def _decide(caller: Caller, rule_id: str, *, csv: bool) -> Response:
    """A few rows are decided on the event loop, more on a thread, and many in another process."""
    body = await caller.json_body()
    cache = caller.runtime.documents
    decider = await cache.get(caller.owner, rules.DOCUMENTS.name, rule_id, Decider.from_json)
    if len(body) > SMALL_BODY or (people := parse(DecisionsRequest, body)).data.dataset_id:
        return await _decide_in_process(caller, rule_id, body, csv=csv)
    if not csv and (few := decider.decide_few(people)):
        return json_response(orjson.dumps({"warnings": [], "decisions": few}))
    file = io.BytesIO()
    warnings = await caller.in_thread(write_decisions, decider, people, file, csv=csv)
    return Response(file.getvalue(), headers=_headers(warnings, file.tell(), csv=csv))


async def _decide_in_process(caller: Caller, rule_id: str, body: bytes, *, csv: bool) -> Response:
    with TemporaryDirectory(prefix="evenhand-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "decisions")
        warnings = await caller.in_process(save_decisions, rule_id, body, path, csv=csv)
        # The file is deleted while still open, so nothing stays on disk if the caller hangs up.
        sent = _headers(warnings, path.stat().st_size, csv=csv)
        return StreamingResponse(_chunks(path.open("rb")), headers=sent)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(2**20):
            yield chunk


def _headers(warnings: list[str], size: int, *, csv: bool) -> dict[str, str]:
    sent = {"Content-Type": _CSV if csv else "application/json", "Content-Length": str(size)}
    if csv:
        sent["Content-Disposition"] = 'attachment; filename="decisions.csv"'
    if csv and warnings:
        sent["Evenhand-Warnings"] = ", ".join(dict.fromkeys(warnings))
    return sent
