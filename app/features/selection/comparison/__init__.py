"""Comparisons: given, baseline and optimized policies side by side, and the price of parity."""

from app.features.selection.comparison.schemas import ComparisonRequest, ComparisonResult
from app.features.selection.shared.report import infeasible
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="comparison",
    path="/v1/selection/comparisons",
    summary="Compare policies on utility, merit and parity",
    description=(
        "Puts given policies, baselines and optimized families side by side, on predicted outcomes "
        "and on true ones. Each family is optimized at every parity level, which gives the price "
        "of parity in utility and in deviation from meritocracy."
    ),
    request=ComparisonRequest,
    result=ComparisonResult,
    method="compare",
    question=Question(
        topic=Topic.ACCOUNT,
        title="Which way of choosing is best?",
        about="Set your ranking beside the best choice and a lottery.",
        noun="Comparison of choices",
        button="Compare",
    ),
    next_steps=lambda job: [ask("optimization", "Find the best selection", job=job.id)],
    table="policies",
    describe_failure=infeasible.describe,
    example={
        "data": {
            "columns": {
                "gender": ["F", "F", "F", "F", "M", "M", "M", "M"],
                "math": [71, 55, 62, 40, 90, 84, 77, 58],
                "language": [88, 64, 52, 70, 65, 79, 72, 45],
            }
        },
        "group_columns": ["gender"],
        "utility": {"kind": "log_linear", "outcome_columns": ["math", "language"], "cost": 0.1},
        "constraints": {"size": {"max": 4}},
        "parity_levels": [None, 0.25, 0],
        "policies": [
            {"name": "by math", "policy": {"kind": "ranking", "column": "math", "size": 4}},
            {"name": "lottery", "baseline": "lottery"},
            {"name": "best set", "family": "set"},
            {"name": "best lottery", "family": "linear"},
        ],
    },
)
