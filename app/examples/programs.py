"""Writes applications.csv and programs.csv: `python -m app.examples.programs`."""

from pathlib import Path

import numpy as np
import polars as pl

PLACES = {"Medicine": 10, "Law": 15, "Engineering": 20, "History": 15, "Teaching": 30}
APPEAL = [2.0, 1.5, 1.0, 0.3, -0.7]
WEIGHT_OF_MATH = [0.6, 0.2, 0.9, 0.1, 0.4]


def applications(rng: np.random.Generator, people: int = 120) -> pl.DataFrame:
    """Up to three choices each. Each program weighs two marks, which are lower on a low income."""
    low = rng.random(people) < 0.3
    marks = 62 + 9 * rng.normal(size=(people, 1)) + 8 * rng.normal(size=(people, 2))
    weights = np.array([WEIGHT_OF_MATH, 1 - np.array(WEIGHT_OF_MATH)])
    scores = np.clip((marks - 8 * low[:, None]) @ weights, 0, 100).round(1)
    order = np.argsort(-(APPEAL + rng.gumbel(size=scores.shape)))
    person, rank = np.nonzero(np.arange(3) < rng.choice([2, 3, 3], (people, 1)))
    return pl.DataFrame(
        {
            "id": [f"S{number + 1:03}" for number in person],
            "income": np.where(low, "low", "other")[person],
            "program": np.array(list(PLACES))[order[person, rank]],
            "rank": rank + 1,
            "score": scores[person, order[person, rank]],
        }
    )


if __name__ == "__main__":
    applications(np.random.default_rng(0)).write_csv(Path(__file__).with_name("applications.csv"))
    programs = pl.DataFrame({"program": list(PLACES), "places": list(PLACES.values())})
    programs.write_csv(Path(__file__).with_name("programs.csv"))
