"""Audit an amount, such as a price, a wage or a regression's prediction, by group."""

from app.features.audits.shared.tables import STRATA
from app.features.audits.value_audit.schemas import ValueAuditRequest, ValueAuditResult
from app.features.audits.value_audit.tables import ADJUSTMENTS
from app.kinds import JobKind, Question, Topic

KIND = JobKind(
    package=__name__,
    name="value_audit",
    path="/v1/classifier/value-audits",
    summary="Audit an amount by group",
    description="Compares a price, a wage, a limit or a prediction across groups. It gives means "
    "and medians, differences from a reference, what remains of those among people who are alike, "
    "what drives the rest, and the adjustments that would close the gaps. With the true amounts, "
    "it gives each group's bias and error.",
    request=ValueAuditRequest,
    result=ValueAuditResult,
    question=Question(
        topic=Topic.CHECK,
        title="Do pay or prices differ by group?",
        about="Compare an amount among people in the same job, and see what closes the gap.",
        noun="Audit of amounts",
        button="Run the audit",
    ),
    table="groups",
    tables={"adjustments": ADJUSTMENTS, "strata": STRATA},
    example={
        "data": {
            "columns": {
                "gender": ["F"] * 6 + ["M"] * 6,
                "years": [1, 2, 3, 5, 6, 8, 2, 3, 5, 7, 8, 10],
                "pay": [40, 43, 44, 49, 50, 55, 45, 48, 51, 56, 57, 62],
            }
        },
        "group_columns": ["gender"],
        "value_column": "pay",
        "control_columns": ["years"],
    },
)
