"""Stored outcome models in the workbench."""

from typing import Any

from fastapi import APIRouter, Response

from app.api.caller import Calling
from app.api.documents import remove_document
from app.features.selection.shared.schemas.outcome_models import OutcomeModel
from app.features.selection.shared.stored_models import DOCUMENTS
from app.kinds import ask
from app.services.context import Context
from app.storage import documents
from app.web.pages import show
from app.web.sections import Section
from app.web.stored import Collection, describe_document

router = APIRouter(include_in_schema=False)


def _using(context: Context, id_: str, request: dict[str, Any]) -> dict[str, Any]:
    """With one outcome there is nothing to balance, and the predictions are simply added up."""
    several = len(context.document(DOCUMENTS, id_, "/utility/outcome_model_id").regressions) > 1
    kind = "log_linear" if several else "additive"
    return request | {"utility": {"kind": kind, "outcome_model_id": id_}}


MODELS = Collection(
    path="models",
    subject="model",
    title="Models",
    about="A model predicts candidates' results from what past cohorts did.",
    deletion="No selection can use it again. Reports that used it stay.",
    add=ask("outcome_model", "Make a model"),
    repository=documents.repository(DOCUMENTS.name),
    describe=describe_document,
    delete=lambda caller, id_: remove_document(caller, DOCUMENTS.name, id_),
    start=_using,
)
SECTION = Section(router, collections=[MODELS])


@router.get("/models/{id}")
async def show_model(caller: Calling, id: str) -> Response:
    row = await caller.query(MODELS.repository.get, id)
    model = OutcomeModel.model_validate_json(await caller.query(documents.body, row.kind, id))
    steps = [
        ask("optimization", "Select with this model", model=id),
        ask("evaluation", "Measure merit with it", model=id),
    ]
    return show(
        caller,
        "features/selection/outcome_model/model.html",
        collection=MODELS,
        item=MODELS.item(row),
        model=model,
        steps=steps,
    )
