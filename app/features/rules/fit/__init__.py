"""The fit job: the rule of least loss that meets a criterion."""

from app.features.rules.fit.schemas import FitRequest, FitResult
from app.features.rules.shared.examples import EXAMPLE
from app.kinds import JobKind, Question, Step, Topic, ask
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    rule = job.result["rule_id"]
    return [
        ask("decisions", "Decide on a new file", rule=rule),
        Step("Read the rule in plain words", f"rules/{rule}"),
        ask("audit", "Audit the rule's decisions", job=job.id, rule=rule),
        ask("frontier", "See what other tolerances cost", job=job.id),
        ask("rule_monitor", "Watch the rule's decisions", job=job.id, rule=rule),
    ]


KIND = JobKind(
    package=__name__,
    name="fit",
    path="/v1/classifier/fits",
    summary="Fit a fair decision rule",
    description="Finds the rule of least expected loss whose gap between groups is within the "
    "tolerance, checks it, and stores it for decisions. It can be blind to the group, keep to a "
    "capacity or an impact ratio, and be guaranteed on new people. Where no rule exists, the "
    "problem names the groups that conflict and the smallest tolerance that works.",
    request=FitRequest,
    result=FitResult,
    question=Question(
        topic=Topic.MEND,
        title="How do we close the gap?",
        about="Find the fair rule that makes the fewest mistakes, and use it on new people.",
        noun="Fair rule",
        button="Find the rule",
    ),
    next_steps=_next_steps,
    table="groups",
    example=EXAMPLE | {"tolerance": 0.02},
)
