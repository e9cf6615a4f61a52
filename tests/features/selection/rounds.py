"""Selections that go through several rounds, for tests of offers and of letters."""

import numpy as np

from app.storage.owned import JOBS
from app.storage.tables import offers

SCORE = {"kind": "additive", "value_column": "score"}


def pool(utility=SCORE, **columns):
    return {"data": {"columns": columns}, "id_column": "id", "utility": utility}


def after(job_id):
    return {"policy": {"kind": "optimized", "job_id": job_id}}


def delete(run, job_id):
    with run.database.transaction() as connection:
        JOBS.delete(connection, "", job_id)


def forget_offers(run):
    """Tests use the same few rows, and one story's rounds must not be taken for another's."""
    with run.database.transaction() as connection:
        connection.execute(offers.delete())


def links(run, job_id):
    with run.database.transaction() as connection:
        row = JOBS.get(connection, "", job_id)
    return row.based_on, row.continued_by


def random_selection(rng, size=9):
    """Columns with many ties, a utility, constraints, and a test of a list of ids against them."""
    columns = {
        "id": [f"p{k}" for k in range(size)],
        "score": rng.integers(1, 9, size).tolist(),
        "art": rng.integers(0, 9, size).tolist(),
        "fee": rng.integers(1, 5, size).tolist(),
        "coast": rng.permutation(["yes", "no", "no"] * (size // 3)).tolist(),
    }
    target = {"kind": "targets", "targets": [{"column": "coast", "value": "yes", "count": 1}]}
    utility = [
        SCORE,
        {"kind": "log_linear", "outcome_columns": ["score", "art"]},
        {"kind": "sum", "parts": [{"utility": SCORE}, {"weight": 2, "utility": target}]},
    ][rng.integers(3)]
    places, budget, coast = int(rng.integers(3, 5)), int(rng.choice([8, 99])), int(rng.integers(2))
    constraints = {
        "size": {"max": places},
        "budget": {"column": "fee", "max": budget},
        "quotas": [{"column": "coast", "value": "yes", "min": coast}],
    }

    def is_valid(ids):
        rows = np.isin(columns["id"], list(ids))
        from_coast = (np.array(columns["coast"])[rows] == "yes").sum()
        return len(ids) <= places and rows @ columns["fee"] <= budget and from_coast >= coast

    return columns, utility, constraints, is_valid
