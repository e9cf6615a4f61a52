"""Panels of reviewers, in which each candidate's true merit is the column `truth`."""

from functools import partial

import numpy as np

from studies.worlds import Columns, World

FIELDS = {"id_column": "id", "reviewer_column": "reviewer", "score_column": "score"}


def reviews(
    rng: np.random.Generator,
    *,
    candidates: int = 200,
    reviewers: int = 20,
    each: int = 3,
    deviations: tuple[float, float, float] = (1, 1, 0.5),
    panels: int = 1,
) -> Columns:
    """`deviations` are of merit, of harshness and of noise. Panels share nobody."""
    merit = 5 + rng.normal(0, deviations[0], candidates)
    effect = rng.normal(0, deviations[1], reviewers)
    who, seats = np.repeat(np.arange(candidates), each), reviewers // panels
    by = np.concatenate([rng.choice(seats, each, replace=False) for _ in range(candidates)])
    by += who % panels * seats
    return {
        "id": [f"C{i}" for i in who],
        "reviewer": [f"R{j}" for j in by],
        "score": (merit[who] + effect[by] + rng.normal(0, deviations[2], len(who))).tolist(),
        "truth": merit[who].tolist(),
    }


WORLDS = [
    World(name, partial(reviews, **options), FIELDS, {"coverage": 0.95})
    for name, options in dict[str, dict[str, object]](
        {
            "Reviewers differ as much as candidates": {},
            "Reviewers are equally harsh": {"deviations": (1, 0, 0.5)},
            "Scores are mostly noise": {"candidates": 40, "deviations": (0.5, 0.5, 1)},
            "A small committee": {"candidates": 8, "reviewers": 4, "each": 2},
            "Four panels that share nobody": {"panels": 4},
            "More reviewers than candidates": {"candidates": 20, "reviewers": 60, "each": 5},
        }
    ).items()
]
