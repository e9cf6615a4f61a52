"""The admissions study: policies compared under a learned outcome model."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from benchmarks import data
from benchmarks.harness import Bench, Json
from benchmarks.report import Check, Finding, Row, duration
from benchmarks.timing import timed

LEVELS = [None, 0.05, 0.01]
POLICIES = [
    {"name": "greedy", "baseline": "greedy"},
    {"name": "lottery", "baseline": "lottery"},
    {"name": "set", "family": "set"},
    {"name": "linear", "family": "linear"},
    {"name": "softmax", "family": "softmax"},
    {"name": "threshold", "family": "threshold", "feature_columns": data.EXAMS},
]


def comparison(bench: Bench) -> Iterator[Finding]:
    """Six policies at three parity levels on 2,000 applicants."""
    size = bench.scaled(2_000, least=200)
    with bench.serve() as api:
        past = api.stored("students", data.students(size))
        learning = {"data": past, "feature_columns": data.EXAMS, "outcome_columns": data.OUTCOMES}
        model = api.once("/v1/selection/outcome-models", learning).answer["result"]
        utility = {"kind": "log_linear", "outcome_model_id": model["outcome_model_id"]}
        request = {
            "data": api.stored("applicants", data.applicants(size)),
            "id_column": "id",
            "group_columns": ["group"],
            "utility": utility | {"cost": 6 / size},
            "true_outcome_columns": data.OUTCOMES,
            "constraints": {"size": {"max": size // 5}},
            "parity_levels": LEVELS,
            "policies": POLICIES,
        }

        def follow() -> Json:
            *earlier, job = api.wait(api.submit("/v1/selection/comparisons", request))
            return job | {"shown": {state["progress"] for state in earlier} - {0, 1}}

        seconds, job = api.median(lambda: timed(follow))
    yield Row(
        f"Six policies at three parity levels, {size:,} applicants, with an outcome model",
        duration(seconds),
        _check(job["result"]["policies"]),
        target="< 60 s",
        met=seconds < 60,
    )
    yield f"Asked once a second, the job showed {len(job['shown'])} steps of progress."


def _check(rows: list[Json]) -> Check:
    optimized = [row for row in rows if row["family"]]
    faults = [
        f"{row['name']} misses parity {row['parity']}"
        for row in optimized
        if row["parity"] is not None and row["parity_gap"] > row["parity"] + 1e-9
    ]
    for name, levels in groupby(optimized, lambda row: row["name"]):
        utilities = [row["predicted"]["expected_utility"] for row in levels]
        if any(tighter > looser + 1e-12 for looser, tighter in pairwise(utilities)):
            faults.append(f"{name} gains from tighter parity")
    sound = f"{len(rows)} rows; each parity level holds, and none raises the optimum"
    return Check(not faults, "; ".join(faults) or sound)
