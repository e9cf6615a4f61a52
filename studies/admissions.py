"""Runs the admissions study on two public data sets, against a running service.

    python studies/admissions.py FOLDER [--url http://127.0.0.1:8000]

FOLDER holds dropout.csv and ufrgs.csv. The tables in admissions.md come from here.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import polars as pl

Json = dict[str, Any]
PARITY_LEVELS = [None, 0.05, 0.01]


@dataclass(frozen=True)
class Study:
    """`past` and `present` are requests' `data`. A ranking stands in for past decisions."""

    past: Json
    present: Json
    group: str
    numeric: list[str]
    categorical: list[str]
    outcomes: list[str]
    ranked_by: str
    cost: float


def upload(client: httpx.Client, content: bytes) -> Json:
    response = client.post("/v1/datasets", files={"file": ("cohort.csv", content)})
    return {"dataset_id": response.raise_for_status().json()["id"]}


def compute(client: httpx.Client, route: str, request: Json) -> Json:
    started, wait = time.monotonic(), {"Prefer": "wait=5"}
    response = client.post(f"/v1/selection/{route}", json=request, headers=wait)
    while (job := response.json()).get("status") in ("queued", "running"):
        print(f"{route}: {job['progress']:.0%}", file=sys.stderr)
        response = client.get(f"/v1/jobs/{job['id']}", headers=wait)
    if job.get("status") != "succeeded":
        sys.exit(response.text)
    print(f"{route}: done in {time.monotonic() - started:.1f} s", file=sys.stderr)
    return dict(job["result"])


def dropout(client: httpx.Client, folder: Path) -> Study:
    """The file has no dates. Its ten unemployment rates tell ten intakes apart, which alternate."""
    data = upload(client, (folder / "dropout.csv").read_bytes())
    rates = [7.6, 8.9, 9.4, 10.8, 11.1, 12.4, 12.7, 13.9, 15.5, 16.2]
    return Study(
        past={**data, "where": {"Unemployment rate": rates[0::2]}},
        present={**data, "where": {"Unemployment rate": rates[1::2]}},
        group="Gender",
        numeric=[
            "Admission grade",
            "Previous qualification (grade)",
            "Age at enrollment",
            "Application order",
            "Displaced",
            "Daytime/evening attendance",
        ],
        categorical=["Course", "Application mode", "Previous qualification"],
        outcomes=[
            "Curricular units 1st sem (approved)",
            "Curricular units 2nd sem (approved)",
            "Curricular units 2nd sem (grade)",
        ],
        ranked_by="Admission grade",
        cost=0.005,
    )


def ufrgs(client: httpx.Client, folder: Path) -> Study:
    """The file has no dates. Its first half is the past."""
    students = pl.read_csv(folder / "ufrgs.csv")
    exams = [name for name in students.columns if name not in ("id", "sex", "gpa")]
    students = students.with_columns(exam_mean=pl.mean_horizontal(exams))
    half = len(students) // 2
    return Study(
        past=upload(client, students[:half].write_csv().encode()),
        present=upload(client, students[half:].write_csv().encode()),
        group="sex",
        numeric=exams,
        categorical=[],
        outcomes=["gpa"],
        ranked_by="exam_mean",
        cost=0.0002,
    )


def learn(client: httpx.Client, study: Study) -> Json:
    request = {
        "data": study.past,
        "feature_columns": study.numeric + study.categorical,
        "categorical_columns": study.categorical,
        "outcome_columns": study.outcomes,
        "group_columns": [study.group],
    }
    return compute(client, "outcome-models", request)


def compare(client: httpx.Client, study: Study, model_id: str) -> Json:
    """Every policy gets as many places as the best set fills, so that none loses by its size."""
    problem = {
        "data": study.present,
        "group_columns": [study.group],
        "utility": {"kind": "log_linear", "outcome_model_id": model_id, "cost": study.cost},
    }
    places = len(compute(client, "optimizations", {**problem, "stability": False})["selected"])
    ranking = {"kind": "ranking", "column": study.ranked_by, "size": places}
    request = {
        **problem,
        "true_outcome_columns": study.outcomes,
        "constraints": {"size": {"max": places}},
        "parity_levels": PARITY_LEVELS,
        "policies": [
            {"name": "historical", "policy": ranking},
            {"name": "egalitarian", "policy": {"kind": "egalitarian"}},
            *({"name": name, "baseline": name} for name in ("lottery", "greedy")),
            *({"name": name, "family": name} for name in ("set", "linear", "softmax")),
            {"name": "threshold", "family": "threshold", "feature_columns": study.numeric},
        ],
    }
    return compute(client, "comparisons", request)


def show(model: Json, comparison: Json) -> None:
    scores = ", ".join(f"{score['r2']:.3f}" for score in model["scores"])
    candidates = sum(group["size"] for group in comparison["policies"][0]["groups"])
    print(f"{model['rows']:,} past students (r2 {scores}), {candidates:,} applicants\n")
    measures = {"expected_utility": ".4f", "swap_deviation": ".3g", "local_deviation": ".3g"}
    print("| Policy | Parity | Size | Gap | Utility | Swap | Local ", end="")
    print("| True utility | True swap | True local |\n" + "|---" * 10 + "|")
    for row in comparison["policies"]:
        cells = [(row["parity"], "g"), (row["expected_size"], ".0f"), (row["parity_gap"], ".3f")]
        for side in ("predicted", "true"):
            cells += [(row[side][name], style) for name, style in measures.items()]
        texts = ["" if value is None else format(round(value, 9), style) for value, style in cells]
        print("|", " | ".join([row["name"], *texts]), "|")
    print()
    for warning in model["warnings"] + comparison["warnings"]:
        print(f"- {warning['code']}: {warning['message']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    options = parser.parse_args()
    with httpx.Client(base_url=options.url, timeout=60) as client:
        for prepare in (dropout, ufrgs):
            print(f"\n## {prepare.__name__}.csv\n")
            study = prepare(client, options.folder)
            model = learn(client, study)
            show(model, compare(client, study, model["outcome_model_id"]))


if __name__ == "__main__":
    main()
