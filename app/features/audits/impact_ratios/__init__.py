"""The tables of a Local Law 144 bias audit: rates and impact ratios by category."""

from app.features.audits.impact_ratios.schemas import ImpactRatioRequest, ImpactRatioResult
from app.features.audits.impact_ratios.sheet import TABLES
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="impact_ratios",
    path="/v1/classifier/impact-ratios",
    summary="Tabulate impact ratios in the manner of Local Law 144 of 2021",
    description="Selection rates, or for a score the shares above the median, with impact ratios: "
    "one table per group column and one for their intersection. The tables are an aid to an "
    "independent auditor, and do not establish that any law is met.",
    request=ImpactRatioRequest,
    result=ImpactRatioResult,
    question=Question(
        topic=Topic.CHECK,
        title="What are our impact ratios?",
        about="Four-fifths tables by sex, by ethnicity and by both, in the manner of "
        "Local Law 144 of 2021.",
        noun="Impact ratios",
        button="Make the tables",
    ),
    next_steps=lambda job: [
        ask("audit", "Audit these decisions in depth", job=job.id),
        ask("fit", "Find a fairer rule", job=job.id),
    ],
    table="groups",
    tables={"main": TABLES},
    example={
        "data": {
            "columns": {
                "sex": ["F", "F", "F", "F", "M", "M", "M", "M", None],
                "ethnicity": ["A", "A", "B", "B", "A", "A", "B", "B", "A"],
                "advanced": ["yes", "no", "yes", "no", "yes", "no", "yes", "no", "no"],
                "people": [60, 40, 45, 55, 75, 25, 66, 34, 12],
            }
        },
        "group_columns": ["sex", "ethnicity"],
        "prediction_column": "advanced",
        "weight_column": "people",
    },
)
