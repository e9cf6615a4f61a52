"""Draws: one set from a policy, repeatable from its seed."""

from app.features.selection.draw.schemas import DrawRequest, DrawResult
from app.features.selection.shared.tables import CANDIDATES, SELECTED
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="draw",
    path="/v1/selection/draws",
    summary="Draw one set from a policy",
    description=(
        "Runs the lottery. Everyone keeps their probability, and a balanced draw also keeps the "
        "total and each group's count within one of their expectations. A draw from an "
        "optimization takes over its groups and constraints: it keeps the quotas where it can, and "
        "lists what it misses. Without a `seed` the draw is unpredictable, and the seed in "
        "`provenance` repeats it. With `seed_text`, anyone can check a draw from a lottery job."
    ),
    request=DrawRequest,
    result=DrawResult,
    question=Question(
        topic=Topic.CHOOSE,
        title="Who is drawn?",
        about="Hold the draw of a lottery, in a way that anyone can check.",
        noun="Draw",
        button="Draw",
    ),
    table="candidates",
    tables={"main": CANDIDATES, "selected": SELECTED},
    is_policy=("waiting_list", "explanation", "letters", "evaluation"),
    next_steps=lambda job: [
        ask("waiting_list", "Someone declined", job=job.id),
        ask("explanation", "Write a letter to a candidate", job=job.id),
        ask("letters", "Write all the letters", job=job.id),
    ],
    example={
        "candidates": ["A", "B", "C", "D"],
        "policy": {"kind": "linear", "probabilities": [0.9, 0.6, 0.3, 0.2]},
    },
)
