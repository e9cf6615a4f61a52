"""Writes reviews.csv: `python -m app.examples.reviews`."""

from pathlib import Path

import numpy as np
import polars as pl


def reviews(proposals: int = 60, reviewers: int = 10, each: int = 3) -> pl.DataFrame:
    """Whole scores from 1 to 10, by reviewers who differ about as much as the proposals do."""
    rng = np.random.default_rng(3)
    merit, effect = rng.normal(5.5, 1.4, proposals), rng.normal(0, 1.1, reviewers)
    field = rng.choice(["health", "energy", "society"], proposals, p=[0.5, 0.3, 0.2])
    who = np.repeat(np.arange(proposals), each)
    by = np.concatenate([np.sort(rng.permutation(reviewers)[:each]) for _ in range(proposals)])
    scores = merit[who] + effect[by] + rng.normal(0, 0.7, len(who))
    return pl.DataFrame(
        {
            "proposal": [f"P{number + 1:02}" for number in who],
            "field": field[who],
            "reviewer": [f"R{number + 1:02}" for number in by],
            "score": scores.round().clip(1, 10).astype(int),
        }
    )


if __name__ == "__main__":
    reviews().write_csv(Path(__file__).with_name("reviews.csv"))
