"""Real files, and seeded synthetic data in which the same size always gives the same rows."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.report import Skipped
from tests.service import ROOT

GROUPS = list("ABCDEFGH")
OUTCOMES = ["math", "science", "language"]
EXAMS = ["exam_1", "exam_2", "exam_3"]
CATEGORIES = [f"category_{k}" for k in range(10)]
AMOUNTS = [f"amount_{k}" for k in range(10)]
PLANTED = (pl.col(CATEGORIES[0]) == "A") & (pl.col(AMOUNTS[0]) < 200)


def real(name: str, separator: str = ",") -> pl.DataFrame:
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        raise Skipped(f"the real data file ../shared/data/{name} is not here")
    return pl.read_csv(path, separator=separator, infer_schema_length=None)


@cache
def loans(rows: int) -> pl.DataFrame:
    """Eight groups that differ in size, base rate and how well the score works. No scores tie."""
    rng = np.random.default_rng(1)
    shares = np.linspace(4, 1, len(GROUPS))
    group = rng.choice(len(GROUPS), rows, p=shares / shares.sum())
    label = rng.random(rows) < np.linspace(0.55, 0.3, len(GROUPS))[group]
    separation = np.linspace(1.8, 1.1, len(GROUPS))[group]
    score = expit(separation * (label - 0.5) - 0.05 * group + rng.normal(size=rows))
    return pl.DataFrame(
        {
            "group": pl.Series(GROUPS, dtype=pl.Enum(GROUPS)).gather(group),
            "score": score,
            "prediction": (score >= 0.5).astype(np.int8),
            "label": label.astype(np.int8),
        }
    )


@cache
def loans_with_features(rows: int) -> pl.DataFrame:
    """With 20 more columns. `PLANTED` is 5% of people, who are selected 15 points less often."""
    rng = np.random.default_rng(5)
    names = pl.Series(GROUPS, dtype=pl.Enum(GROUPS))
    people = loans(rows).with_columns(
        *(
            names.gather(rng.integers(4 + k % 5, size=rows)).alias(name)
            for k, name in enumerate(CATEGORIES)
        ),
        *(pl.Series(name, rng.uniform(0, 1000, rows).round(2)) for name in AMOUNTS),
    )
    refused = PLANTED & (pl.Series(rng.random(rows)) < 0.15 / pl.col("prediction").mean())
    return people.with_columns(prediction=pl.when(refused).then(0).otherwise("prediction"))


def applications(rows: int) -> pl.DataFrame:
    """`loans` as a user's file has them: with an id, and with the groups as text."""
    plain = loans(rows).with_columns(pl.col("group").cast(pl.String), pl.col("score").round(12))
    return plain.with_row_index("id", offset=1)


def register(rows: int) -> pl.DataFrame:
    """99 columns in the shape of a mortgage register: codes, blanks, words and amounts."""
    rng = np.random.default_rng(9)
    words = pl.Series(["Conventional", "Not applicable", "Single family", "Exempt", "NA"])
    codes = (pl.Series(rng.integers(1, 4 + k % 9, rows)) for k in range(44))
    sparse = (pl.Series(rng.integers(1, 9, rows)) for _ in range(16))
    blank = pl.Series(rng.random(rows) < 0.95)
    columns = [
        *codes,
        *(each.set(blank, None) for each in sparse),
        *(words.gather(rng.integers(len(words), size=rows)) for _ in range(20)),
        *(pl.Series(rng.lognormal(11, 1, rows).round(2)) for _ in range(14)),
    ]
    return applications(rows).with_columns(
        columns[k].alias(f"field_{place}") for place, k in enumerate(rng.permutation(len(columns)))
    )


def loan_arrays(frame: pl.DataFrame) -> dict[str, Any]:
    """The columns as a library takes them, with groups numbered from 0."""
    numbered = frame.with_columns(pl.col("group", "prediction", "label").to_physical().cast(int))
    return {column.name: column.to_numpy() for column in numbered}


@cache
def candidates(rows: int) -> pl.DataFrame:
    """Correlated outcomes, lower in one group so that parity binds, and a probability each."""
    rng = np.random.default_rng(2)
    return _people(rng, rows).with_columns(probability=rng.uniform(0, 0.5, rows))


def students(rows: int) -> pl.DataFrame:
    """An earlier cohort to learn outcomes from."""
    return _with_exams(np.random.default_rng(3), rows)


def applicants(rows: int) -> pl.DataFrame:
    return _with_exams(np.random.default_rng(4), rows)


def log_linear(rows: int) -> dict[str, Any]:
    """A utility whose cost makes about a fifth of the candidates worth selecting."""
    return {"kind": "log_linear", "outcome_columns": OUTCOMES, "cost": 12 / rows}


def _people(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    second = rng.random(rows) < 0.4
    ability = rng.normal(size=rows) - 0.2 * second
    outcomes = {name: 50 * np.exp(0.2 * ability + rng.normal(0, 0.15, rows)) for name in OUTCOMES}
    return pl.DataFrame({"id": np.arange(rows), "group": np.where(second, "B", "A"), **outcomes})


def _with_exams(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    people = _people(rng, rows)
    return people.with_columns(
        (pl.col(outcome) + rng.normal(0, 10, rows)).alias(exam)
        for exam, outcome in zip(EXAMS, OUTCOMES, strict=True)
    )
