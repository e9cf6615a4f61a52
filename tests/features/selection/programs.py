"""Requests for assignments to programs."""

import numpy as np

LOW = {"column": "income", "value": "low"}
LONG = {f"{name}_column": name for name in ("id", "program", "rank", "score")}


def programs(**places):
    return {"programs": {"columns": {"program": list(places), "places": list(places.values())}}}


def long(*rows, **places):
    """Each row has an id, a program, a rank, a score, and perhaps an income."""
    names = "id", "program", "rank", "score", "income"
    data = {"rows": [dict(zip(names, row, strict=False)) for row in rows]}
    return {"data": data} | LONG | programs(**places)


def random_request(seed, people=24):
    """Scores that differ by program and often tie, and two reserves."""
    rng, names = np.random.default_rng(seed), list("WXYZ")
    incomes = rng.permutation(np.resize(["low", "middle", "high"], people)).tolist()
    rows = [
        (f"p{who}", program, rank, int(rng.integers(8)), income)
        for who, income in enumerate(incomes)
        for rank, program in enumerate(rng.permutation(names).tolist()[: rng.integers(1, 5)], 1)
    ]
    places = dict(zip(names, rng.integers(2, 7, 4).tolist(), strict=True))
    reserves = [LOW | {"share": 0.5}, LOW | {"value": "middle", "places": 1, "program": "W"}]
    shuffled = [rows[k] for k in rng.permutation(len(rows))]
    return long(*shuffled, **places) | {"reserves": reserves, "seed": seed}


def placed(result):
    return {row["id"]: row["program"] for row in result["candidates"]}
