"""Worlds whose true figure is exactly at its limit, so that both pass and fail should be rare.

`truth["wrong"]` lists the statuses that are errors there.
"""

import numpy as np

from studies.worlds import World


def _people(rng, sizes):
    """Group "B" is more often in the better job."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, 1 * (rng.random(len(group)) < np.where(group == 1, 0.7, 0.4))


def _world(name, kind, sizes, outcome, limits, wrong=("pass", "fail"), **fields):
    def draw(rng):
        group, job = _people(rng, sizes)
        made = {"group": np.array(list("ABC"))[group], "job": job}
        made["outcome"] = outcome(rng, group, job)
        return {column: cells.tolist() for column, cells in made.items()}

    fields["prediction_column" if kind == "audit" else "value_column"] = "outcome"
    fields |= {"group_columns": ["group"], "limits": limits}
    fields["control_columns"] = ["job"] if limits.get("adjusted") else []
    return World(name, draw, fields, {"kind": kind, "wrong": wrong})


def _favored(*rates):
    """Each group's rates in the two jobs."""
    return lambda rng, group, job: 1 * (rng.random(len(job)) < np.array(rates)[group, job])


def _pay(rng, group, job):
    return 50 + 10 * job - 2 * (group == 1) + rng.normal(0, 3, len(job))


def _skewed_pay(rng, group, job):
    return 50 - 2 * (group == 1) + rng.lognormal(2, 0.8, len(job))


def _log_pay(rng, group, job):
    return np.exp(4 + 0.3 * job - 0.05 * (group == 1) + rng.normal(0, 0.1, len(job)))


RATIO, GAP = {"min_impact_ratio": 0.8}, {"max_gap": {"demographic_parity": 0.1}}
LET_OFF, ADJUSTED, TWO = {"min_group_size": 100}, {"adjusted": True}, {"max_difference": 2}
HIGH, LOW = (0.6, 0.6), (0.48, 0.48)

WORLDS = [
    _world("large_group", "audit", (900, 600, 46), _favored(HIGH, LOW, HIGH), RATIO | LET_OFF),
    _world(
        "small_group", "audit", (900, 600, 46), _favored(HIGH, HIGH, LOW), RATIO | LET_OFF, ["fail"]
    ),
    _world(
        "adjusted_ratio", "audit", (900, 600), _favored((0.4, 0.8), (0.32, 0.64)), RATIO | ADJUSTED
    ),
    _world("adjusted_gap", "audit", (900, 600), _favored((0.4, 0.8), (0.3, 0.7)), GAP | ADJUSTED),
    _world("skewed_amounts", "value_audit", (400, 40), _skewed_pay, TWO),
    _world("adjusted_amounts", "value_audit", (300, 200, 12), _pay, TWO | ADJUSTED | LET_OFF),
    _world(
        "logarithms",
        "value_audit",
        (300, 200),
        _log_pay,
        {"max_difference": 0.05} | ADJUSTED,
        scale="log",
    ),
]
