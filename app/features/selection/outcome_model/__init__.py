"""Outcome models: learn outcomes from one cohort, and predict them for the next."""

from app.features.selection.outcome_model.schemas import OutcomeModelRequest, OutcomeModelResult
from app.features.selection.shared.stored_models import DOCUMENTS
from app.kinds import JobKind, Question, Step, Topic, ask
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    return [ask("optimization", "Select with this model", model=job.result["outcome_model_id"])]


__all__ = ["DOCUMENTS", "KIND"]


KIND = JobKind(
    package=__name__,
    name="outcome_model",
    path=DOCUMENTS.path,
    summary="Learn outcomes from a past cohort",
    description=(
        "Fits a ridge regression to each outcome, scores it by five-fold cross-validation, and "
        "stores it with its out-of-fold errors. For an outcome of yes or no it learns the chance "
        "of a yes. The model then gives predictions, and feeds `additive` and `log_linear`."
    ),
    request=OutcomeModelRequest,
    result=OutcomeModelResult,
    method="fit_outcome_model",
    question=Question(
        topic=Topic.ACCOUNT,
        title="What can past cohorts tell us?",
        about="Learn to predict results, and select on those predictions.",
        noun="Outcome model",
        button="Learn from the file",
    ),
    next_steps=_next_steps,
    table="scores",
    example={
        "data": {
            "columns": {
                "exam": [52, 61, 58, 70, 74, 66, 81, 88, 79, 93, 55, 85],
                "school": ["north", "south"] * 6,
                "grade": [2.0, 2.7, 2.2, 3.0, 2.9, 2.8, 3.2, 3.8, 3.0, 3.9, 2.2, 3.5],
            }
        },
        "feature_columns": ["exam", "school"],
        "outcome_columns": ["grade"],
    },
)
