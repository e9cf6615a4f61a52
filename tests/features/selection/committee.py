"""A committee's jobs on the example files: every kind of selection, and the ways to fail."""

from collections.abc import Iterator
from pathlib import Path

import app.examples
from tests.features.selection.rounds import after

EXAMPLES = Path(app.examples.__file__).parent
SUBJECTS = ["math", "science", "language"]
BALANCE = {"utility": {"kind": "log_linear", "outcome_columns": SUBJECTS}}
MATH = {"utility": {"kind": "additive", "value_column": "math"}}
WOMEN = {"column": "gender", "value": "F", "min": 6}
NORTH = {"column": "region", "value": "north", "max": 2, "name": "Few from the north"}
RULES = {"size": {"min": 10, "max": 10}, "quotas": [WOMEN, NORTH]}
TOO_MANY = RULES | {"quotas": [WOMEN, WOMEN | {"value": "M", "name": "Enough men"}]}
FAILING = "infeasible", "no-whole-people", "no-teams"


def jobs(run) -> Iterator[tuple[str, str, dict]]:
    """Each name, kind and request. It must be run before the next is asked for."""

    def file(name):
        return run.upload(EXAMPLES / f"{name}.csv")

    people = {"data": file("applicants"), "id_column": "id", "group_columns": ["gender"]}
    ruled = people | {"constraints": RULES}
    yield "best", "optimization", ruled | BALANCE
    best = people | BALANCE | after(run.job_id)
    yield "explained", "explanation", best | {"candidate": "A05", "shapley": True}
    yield "refilled", "waiting_list", best | {"declined": ["A03"]}
    yield "letters", "letters", best
    most = {"size": {"max": 9}, "parity": 0, "budget": {"column": "stipend", "max": 4000}}
    yield "tight", "optimization", people | MATH | {"constraints": most}
    yield "chances", "optimization", people | MATH | {"constraints": most, "family": "linear"}
    yield "loose-draw", "draw", people | MATH | after(run.job_id) | {"seed": 1}
    formula = {"family": "threshold", "feature_columns": SUBJECTS}
    yield "formula", "optimization", people | MATH | formula | {"constraints": {"size": {"max": 9}}}
    admitted = {"policy": {"kind": "set", "column": "admitted"}}
    yield "judged", "evaluation", people | BALANCE | admitted | {"shapley": True}
    yield "averaged", "evaluation", people | BALANCE
    ways = [{"name": "Last year"} | admitted, {"name": "Best list", "family": "set"}]
    compared = {"policies": ways, "parity_levels": [None, 0.1]}
    yield "compared", "comparison", ruled | BALANCE | compared
    yield "lottery", "lottery", ruled
    yield "drawn", "draw", people | after(run.job_id) | {"seed_text": "7 19 23"}
    panel = people | after(run.job_id)
    yield "drawn-case", "explanation", panel | {"candidate": "A05"}
    yield "redrawn", "waiting_list", panel | {"declined": [f"A0{k}" for k in range(1, 10)]}
    reviews = {"id_column": "proposal", "reviewer_column": "reviewer", "score_column": "score"}
    yield "ratings", "ratings", reviews | {"data": file("reviews"), "places": 10}
    yield "on-merit", "lottery", ruled | {"merit": {"column": "math", "error_column": "science"}}
    yield "teams", "teams", people | MATH | {"teams": 4, "never_alone": ["gender"]}
    learned = {"feature_columns": ["science", "language", "region"], "outcome_columns": ["math"]}
    yield "model", "outcome_model", {"data": people["data"], "group_columns": ["gender"]} | learned
    applicants = {"data": file("applications"), "id_column": "id", "group_columns": ["income"]}
    choices = {"program_column": "program", "rank_column": "rank", "score_column": "score"}
    reserves = {"reserves": [{"column": "income", "value": "low", "share": 0.3}]}
    yield "assigned", "assignment", applicants | choices | reserves | {"programs": file("programs")}
    applicants |= after(run.job_id)
    yield "assigned-case", "explanation", applicants | {"candidate": "S005"}
    yield "moved-up", "waiting_list", applicants | {"declined": ["S002", "S003"]}
    yield "infeasible", "lottery", people | {"constraints": TOO_MANY}
    halves = {"size": {"min": 1, "max": 1}, "parity": 0.01}
    yield "no-whole-people", "optimization", people | MATH | {"constraints": halves}
    no_teams = {"teams": 4, "constraints": {"quotas": [WOMEN | {"min": 9}]}}
    yield "no-teams", "teams", people | MATH | no_teams
