"""Audit a classifier where each person's group is known only as probabilities."""

from app.features.audits.proxy_audit.schemas import ProxyAuditRequest, ProxyAuditResult
from app.features.audits.shared.tables import PERIODS
from app.kinds import JobKind, Question, Topic

KIND = JobKind(
    package=__name__,
    name="proxy_audit",
    path="/v1/classifier/proxy-audits",
    summary="Audit groups that are known only as probabilities",
    description="For groups inferred from surname and address. Each group's rates come from least "
    "squares on the probabilities, since using them as weights hides much of any disparity.",
    request=ProxyAuditRequest,
    result=ProxyAuditResult,
    question=Question(
        topic=Topic.CHECK,
        title="What if we only have estimates of people's groups?",
        about="Audit with chances, such as those from surnames and addresses.",
        noun="Audit by proxy",
        button="Run the audit",
    ),
    table="groups",
    tables={"periods": PERIODS},
    example={
        "data": {
            "columns": {
                "p_a": [0.9, 0.9, 0.6, 0.6, 0.2, 0.2],
                "p_b": [0.1, 0.1, 0.4, 0.4, 0.8, 0.8],
                "approved": [1, 0, 1, 0, 1, 0],
                "people": [670, 330, 290, 210, 230, 270],
            }
        },
        "group_probabilities": {"A": "p_a", "B": "p_b"},
        "prediction_column": "approved",
        "weight_column": "people",
    },
)
