"""Audit a classifier: rates, gaps and impact ratios by group, each with its uncertainty."""

from typing import Any

from app.features.audits.audit.schemas import AuditRequest, AuditResult
from app.features.audits.shared.tables import PERIODS, STRATA
from app.kinds import JobKind, Question, Showcase, Step, Topic, ask
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    rule = job.asked.get("rule_id")
    watch = ask("rule_monitor", "Watch the rule's decisions", job=job.id, rule=rule)
    return [
        ask("fit", "Find a rule that closes the gap", job=job.id),
        ask("impact_ratios", "Make the four-fifths tables", job=job.id),
        ask("subgroup_search", "Search for who is treated worst", job=job.id),
        watch if rule else ask("monitor", "Keep watching these decisions", job=job.id),
    ]


def _hands_on(job: Finished) -> dict[str, Any]:
    """A limit among people who are alike is no limit on the raw figures of other questions."""
    adjusted = (job.asked.get("limits") or {}).get("adjusted")
    return {key: value for key, value in job.asked.items() if not (adjusted and key == "limits")}


KIND = JobKind(
    package=__name__,
    name="audit",
    path="/v1/classifier/audits",
    summary="Audit a classifier by group",
    description="Rates, fairness gaps and impact ratios for each group, with confidence intervals "
    "and tests against a reference group. It can also compare only people who are alike, follow "
    "the gaps over time, give a verdict on limits, and audit a stored rule. "
    "A score also gets ROC curves, calibration, and the outcomes of one threshold for everyone.",
    request=AuditRequest,
    result=AuditResult,
    question=Question(
        topic=Topic.CHECK,
        title="Do our decisions treat groups alike?",
        about="Compare who is hired, approved or flagged, and how sure the data lets you be.",
        noun="Audit",
        button="Run the audit",
    ),
    next_steps=_next_steps,
    hands_on=_hands_on,
    table="groups",
    tables={"periods": PERIODS, "strata": STRATA},
    example_on_an_upload={
        "data": {"dataset_id": "the id that POST /v1/datasets returned"},
        "group_columns": ["gender"],
        "score_column": "score",
        "threshold": 0.5,
    },
    showcase=Showcase(
        file="loans",
        label="Audit 2,000 loans",
        request={
            "name": "Example: loan approvals by gender",
            "group_columns": ["gender"],
            "score_column": "score",
            "threshold": 0.5,
            "favorable": "yes",
            "label_column": "repaid",
        },
    ),
    example={
        "data": {
            "columns": {
                "gender": ["F", "F", "F", "F", "M", "M", "M", "M"],
                "approved": [1, 1, 0, 0, 1, 1, 0, 0],
                "repaid": [1, 0, 1, 0, 1, 0, 1, 0],
                "people": [210, 40, 90, 160, 265, 70, 35, 130],
            }
        },
        "group_columns": ["gender"],
        "prediction_column": "approved",
        "label_column": "repaid",
        "weight_column": "people",
    },
)
