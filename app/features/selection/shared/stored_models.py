"""Outcome models as stored documents."""

from app.core.text import quote_all
from app.features.selection.shared.schemas.outcome_models import OutcomeModel
from app.services.documents import DocumentKind

DOCUMENTS = DocumentKind(
    name="outcome_model",
    path="/v1/selection/outcome-models",
    id_fields=("outcome_model_id",),
    schema=OutcomeModel,
    describe=lambda model: (
        f"Predicts {quote_all([score.outcome for score in model.scores])} "
        f"from {quote_all([feature.column for feature in model.features])}"
    ),
)
