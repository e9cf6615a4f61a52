"""Compare models on the same people, to look for a less discriminatory alternative."""

from app.features.audits.model_comparison.schemas import (
    ModelComparisonRequest,
    ModelComparisonResult,
)
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="model_comparison",
    path="/v1/classifier/model-comparisons",
    summary="Look for a less discriminatory alternative",
    description="Compares the model in use with others on the same people, by the cost of their "
    "mistakes and by their lowest impact ratio, with paired intervals for the differences.",
    request=ModelComparisonRequest,
    result=ModelComparisonResult,
    method="compare_models",
    question=Question(
        topic=Topic.MEND,
        title="Is there a less discriminatory alternative?",
        about="Compare the model in use with others, on the same people.",
        noun="Comparison of models",
        button="Compare the models",
    ),
    next_steps=lambda job: [ask("fit", "Find the best fair rule", job=job.id)],
    table="models",
    example={
        "data": {
            "columns": {
                "gender": ["F"] * 5 + ["M"] * 5,
                "current": [1, 0, 0, 1, 0, 1, 1, 0, 0, 1],
                "new": [1, 1, 0, 1, 0, 1, 0, 0, 0, 1],
                "repaid": [1, 1, 0, 0, 1, 1, 0, 0, 1, 0],
                "people": [280, 90, 480, 60, 90, 450, 90, 330, 70, 60],
            }
        },
        "group_columns": ["gender"],
        "label_column": "repaid",
        "weight_column": "people",
        "models": [
            {"name": "current", "prediction_column": "current"},
            {"name": "new", "prediction_column": "new"},
        ],
    },
)
