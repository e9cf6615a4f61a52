"""Writes synthetic_past.csv and synthetic_present.csv: `python -m app.examples.cohorts`."""

from pathlib import Path

import numpy as np
import polars as pl

RESULTS = ["math_result", "science_result", "writing_result"]


def cohort(rng: np.random.Generator, prefix: str, rows: int) -> pl.DataFrame:
    """Entrance marks, a committee's decision, and the results that each person would get.

    Women average higher in language and lower in math. The committee takes the best quarter by an
    impression that leans on math and on the interview, which predicts nothing.
    """
    gender = rng.choice(["F", "M"], rows, p=[0.45, 0.55])
    school = rng.choice(["academic", "vocational", "adult"], rows, p=[0.6, 0.3, 0.1])
    lean = np.outer(np.where(gender == "F", 1, -1), [-0.35, -0.1, 0.2])
    talent = 0.6 * rng.normal(size=(rows, 1)) + 0.8 * rng.normal(size=(rows, 3)) + lean
    marks = np.clip(60 + 12 * talent + rng.normal(0, 5, (rows, 3)), 0, 100).round(1)
    interview = np.clip(rng.normal(6, 1.5, rows), 0, 10).round(1)
    impression = marks @ [0.6, 0.2, 0.2] + 4 * interview
    maturity = 0.5 * (school == "adult")[:, None]
    results = np.clip(4 + 1.5 * talent + maturity + rng.normal(0, 1.2, (rows, 3)), 0, 10).round(1)
    return pl.DataFrame(
        {
            "id": [f"{prefix}{number:04}" for number in range(1, rows + 1)],
            "gender": gender,
            "school": school,
            **dict(zip(["math", "science", "language"], marks.T, strict=True)),
            "interview": interview,
            "admitted": np.where(impression >= np.sort(impression)[-(rows // 4)], "yes", "no"),
            **dict(zip(RESULTS, results.T, strict=True)),
        }
    )


def cohorts() -> dict[str, pl.DataFrame]:
    """Last year's results exist only for the admitted. This year's are known for everyone."""
    rng = np.random.default_rng(0)
    observed = pl.when(pl.col("admitted") == "yes").then(pl.col(RESULTS))
    return {
        "synthetic_past.csv": cohort(rng, "P", 1200).with_columns(observed),
        "synthetic_present.csv": cohort(rng, "N", 400),
    }


if __name__ == "__main__":
    for name, frame in cohorts().items():
        frame.write_csv(Path(__file__).with_name(name))
