"""Lotteries: chances as equal as the constraints allow, over sets that each meet all of them."""

from app.features.selection.lottery.schemas import LotteryRequest, LotteryResult
from app.features.selection.lottery.tables import SETS
from app.features.selection.shared.report import infeasible
from app.features.selection.shared.tables import CANDIDATES
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="lottery",
    path="/v1/selection/lotteries",
    summary="Find a lottery in which every draw is valid",
    description=(
        "Finds a lottery over sets that each meet every constraint. Its lowest chance is as high "
        "as it can be, then its next lowest, and so on. With `merit`, each chance is instead the "
        "probability of belonging to the best valid set. Publish its `commitment`, and then draw "
        "from it with an `optimized` policy and a `seed_text`."
    ),
    request=LotteryRequest,
    result=LotteryResult,
    question=Question(
        topic=Topic.CHOOSE,
        title="How do we choose by lot, within quotas?",
        about="Make chances as equal as the quotas allow, or let them follow merit.",
        noun="Lottery",
        button="Make the lottery",
    ),
    next_steps=lambda job: [ask("draw", "Hold the draw", job=job.id)],
    table="candidates",
    tables={"main": CANDIDATES, "sets": SETS},
    is_policy=True,
    describe_failure=infeasible.describe,
    example={
        "data": {"columns": {"id": list("ABCDEF"), "gender": list("FFFFMM")}},
        "id_column": "id",
        "group_columns": ["gender"],
        "constraints": {
            "size": {"min": 2, "max": 2},
            "limits": [{"each": "gender", "min": 1, "max": 1}],
        },
    },
)
