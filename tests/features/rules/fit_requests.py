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


def applicants(rows=1_200):
    """A cohort with a number and a text that tell something of both the group and the label."""
    columns, rng = cohort(rows), np.random.default_rng(1)
    lean = np.array(columns["label"]) / 2 + (np.array(columns["group"]) == "Male")
    income = 50.05 + (10 * (rng.normal(size=rows) + lean)).round(0)
    region = np.array(["east", "north", "south"])[np.digitize(rng.normal(lean / 2), [0, 1])]
    return columns | {"income": income.tolist(), "region": region.tolist()}


def blind(columns=None, **fields):
    goal = {"criterion": "demographic_parity", "tolerance": 0.05}
    sort = {"uses_group": False, "feature_columns": ["income", "region"]}
    return request(applicants() if columns is None else columns, **goal | sort | fields)
