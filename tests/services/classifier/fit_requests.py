"""Requests that the tests of fits and decisions share."""

import numpy as np


def cohort(rows=2_000, seed=0):
    """Two groups whose base rates differ, and whose scores differ in quality."""
    rng = np.random.default_rng(seed)
    second = rng.random(rows) < 0.4
    label = rng.random(rows) < np.where(second, 0.5, 0.4)
    score = (rng.normal(size=rows) + label * np.where(second, 0.9, 1.6) + 0.4 * second).round(1)
    return {
        "id": [f"p{i}" for i in range(rows)],
        "group": np.where(second, "Male", "Female").tolist(),
        "label": label.astype(int).tolist(),
        "score": score.tolist(),
    }


def request(columns=None, **fields):
    columns = cohort() if columns is None else columns
    output = {} if "prediction_column" in fields else {"score_column": "score"}
    base = {"data": {"columns": columns}, "label_column": "label", "group_columns": ["group"]}
    return base | output | fields


def with_rows(columns, **added):
    return {name: columns[name] + cells for name, cells in added.items()}


def warnings(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}
