"""Writes pupils.csv: `python -m app.examples.pupils`."""

from pathlib import Path

import numpy as np
import polars as pl


def pupils(size: int = 28) -> pl.DataFrame:
    """A class with marks out of 100 in three subjects, which partly go together."""
    rng = np.random.default_rng(5)
    marks = 62 + rng.normal(0, 10, size) + rng.normal(0, 11, (3, size))
    math, writing, design = marks.round().clip(0, 100).astype(int)
    return pl.DataFrame(
        {
            "id": [f"P{number + 1:02}" for number in range(size)],
            "gender": rng.permutation(np.where(np.arange(size) < 0.4 * size, "F", "M")),
            "has_laptop": rng.permutation(np.where(np.arange(size) < size / 3, "yes", "no")),
            "math": math,
            "writing": writing,
            "design": design,
        }
    )


if __name__ == "__main__":
    pupils().write_csv(Path(__file__).with_name("pupils.csv"))
