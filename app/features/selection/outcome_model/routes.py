"""Predicting with a stored outcome model."""

from fastapi import APIRouter, Response

from app.api.caller import SMALL_BODY, Calling
from app.api.openapi import json_body, problems, tag_of
from app.api.resources import StoredId, json_response
from app.features.selection.outcome_model.schemas import ForecastRequest, Predictions
from app.features.selection.shared.stored_models import DOCUMENTS
from app.schemas.parsing import parse
from app.services.context import Context
from app.storage import documents

router = APIRouter(tags=[tag_of(DOCUMENTS.path)])

_PEOPLE = {"data": {"rows": [{"id": "A-1", "exam": 72, "school": "north"}]}, "id_column": "id"}


@router.post(
    f"{DOCUMENTS.path}/{{id}}/predictions",
    summary="Predict with an outcome model",
    response_model=Predictions,
    responses=problems(404, 413),
    openapi_extra=json_body(ForecastRequest, _PEOPLE),
)
async def predict(caller: Calling, id: StoredId) -> Response:
    """Answers at once, and stores nothing."""
    body = await caller.json_body()
    await caller.query(documents.repository(DOCUMENTS.name).get, id)
    is_heavy = len(body) > SMALL_BODY or parse(ForecastRequest, body).data.dataset_id
    perform = caller.in_process if is_heavy else caller.in_thread
    return json_response(await perform(_predict, id, body))


def _predict(context: Context, model_id: str, body: bytes) -> bytes:
    # Imported only now, so that the API starts without the mathematics.
    from app.features.selection.outcome_model.forecast import forecast

    return forecast(context, model_id, parse(ForecastRequest, body))
