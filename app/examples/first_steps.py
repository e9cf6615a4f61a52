"""Writes applicants.csv, loans.csv and staff.csv: `python -m app.examples.first_steps`."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit


def applicants(rng: np.random.Generator, rows: int = 60) -> pl.DataFrame:
    """Three marks each. The past committee admitted the best 15 in math, with some noise."""
    ability = rng.normal(size=(rows, 1))
    marks = np.clip(60 + 8 * ability + 14 * rng.normal(size=(rows, 3)), 5, 100).round().astype(int)
    gender = rng.permutation(np.resize(["F", "M"], rows))
    impression = marks[:, 0] + rng.normal(0, 5, rows) + 8 * (gender == "M")
    return pl.DataFrame(
        {
            "id": [f"A{number:02}" for number in range(1, rows + 1)],
            "gender": gender,
            "region": rng.choice(["north", "south", "coast"], rows),
            "math": marks[:, 0],
            "science": marks[:, 1],
            "language": marks[:, 2],
            "stipend": rng.choice([0, 500, 1000, 2000], rows),
            "admitted": np.where(impression >= np.sort(impression)[-15], "yes", "no"),
        }
    )


def loans(rng: np.random.Generator, rows: int = 2000) -> pl.DataFrame:
    """A score that underrates women, and the approvals of one threshold at 0.5."""
    gender = rng.choice(["F", "M"], rows)
    reliability = rng.normal(0.5, 1.6, rows)
    score = expit(reliability + rng.normal(0, 0.7, rows) - 0.7 * (gender == "F")).round(3)
    return pl.DataFrame(
        {
            "id": [f"L{number:04}" for number in range(1, rows + 1)],
            "gender": gender,
            "age_band": rng.choice(["18-29", "30-49", "50+"], rows, p=[0.3, 0.45, 0.25]),
            "score": score,
            "approved": (score >= 0.5).astype(int),
            "repaid": (rng.random(rows) < expit(reliability)).astype(int),
        }
    )


def staff(rng: np.random.Generator, rows: int = 400) -> pl.DataFrame:
    """Pay by job, grade and service. Women are more often in low grades, and are paid 4% less."""
    woman, job = rng.random(rows) < 0.5, rng.integers(0, 3, rows)
    grade = 1 + rng.binomial(4, np.where(woman, 0.35, 0.5))
    days = rng.gamma(2, 400 + 150 * grade).astype(int)
    scale = np.array([42, 50, 63, 82, 110])[grade - 1] * np.array([1250, 1100, 1000])[job]
    salary = scale * (1 + 0.002 * np.sqrt(days)) * (1 - 0.04 * woman) * rng.lognormal(0, 0.05, rows)
    return pl.DataFrame(
        {
            "id": [f"E{number:03}" for number in range(1, rows + 1)],
            "gender": np.where(woman, "Female", "Male"),
            "job": np.array(["Engineering", "Sales", "Support"])[job],
            "grade": grade,
            "hired": np.datetime64("2025-01-01") - days,
            "salary": salary.round(-1).astype(int),
        }
    )


if __name__ == "__main__":
    for generate in (applicants, loans, staff):
        generate(np.random.default_rng(0)).write_csv(
            Path(__file__).with_name(f"{generate.__name__}.csv")
        )
