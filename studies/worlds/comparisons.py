"""Worlds for comparisons of models, searches for subgroups and the tables of Local Law 144."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studies.worlds import Columns, World

_LARGE = {"Alpha": (4000, 0.5, 0.5), "Beta": (3000, 0.3, 0.45)}
"""Each group's people, and the shares that the first and the second model approve."""


def _columns(**arrays: NDArray[Any]) -> Columns:
    return {name: cells.tolist() for name, cells in arrays.items()}


def _loans(rng: np.random.Generator, groups: dict[str, tuple[int, float, float]]) -> Columns:
    """Both models are cut-offs on one merit. Half of those between the cut-offs repay."""
    sizes, first, second = np.array(list(groups.values())).T
    codes = np.repeat(np.arange(len(groups)), sizes.astype(int))
    rank = rng.random(len(codes))
    old, new = rank < first[codes], rank < second[codes]
    repaid = rng.random(len(codes)) < 0.2 + 0.3 * old + 0.3 * new
    return _columns(group=np.array(list(groups))[codes], old=old, new=new, repaid=repaid)


def _only_the_approved_repay(rng: np.random.Generator) -> Columns:
    columns = _loans(rng, {"Alpha": (1000, 0.5, 1), "Beta": (1000, 0.3, 1)})
    repaid = rng.random(2000) < np.where(columns["old"], 0.9, 0.1)
    return columns | _columns(repaid=np.where(columns["old"], repaid, np.array(None)))


def _equal_models(rng: np.random.Generator, models: int) -> Columns:
    """Each model approves 50% and 30% by a coin of its own. The weights are a survey's."""
    beta = np.arange(600) % 2 == 1
    coins = {f"m{k}": rng.random(600) < np.where(beta, 0.3, 0.5) for k in range(models)}
    groups, weights = np.where(beta, "Beta", "Alpha"), rng.uniform(50, 150, 600)
    return _columns(group=groups, repaid=rng.random(600) < 0.5, weight=weights, **coins)


def _applicants(rng: np.random.Generator, people: int, penalty: float) -> Columns:
    """The old in the west lose `penalty` from a chance of 60%. The west's rows weigh more."""
    age, region = rng.integers(20, 70, people), rng.choice(["north", "south", "west"], people)
    approved = rng.random(people) < 0.6 - penalty * ((age >= 55) & (region == "west"))
    return _columns(
        age=age,
        region=region,
        approved=approved,
        weight=rng.uniform(50, 150, people) * np.where(region == "west", 4, 1),
        repaid=np.where(approved, rng.random(people) < 0.8, np.array(None)),
    )


def _hiring(rng: np.random.Generator, penalty: float) -> Columns:
    """A fair coin hires everyone but Gamma, who are few. Those who declined do best."""
    race = np.repeat(["Alpha", "Beta", "Gamma", "Declined"], [2000, 1500, 25, 200])
    chance = np.select([race == "Gamma", race == "Declined"], [0.5 - penalty, 0.9], 0.5)
    return _columns(race=race, hired=rng.random(len(race)) < chance)


def _comparison(*names: str) -> dict[str, Any]:
    models = [{"name": name, "prediction_column": name} for name in names]
    return {"group_columns": ["group"], "label_column": "repaid", "models": models}


def _lifted(name: str, others: dict[str, tuple[int, float, float]]) -> World:
    truth = {"ratio_change": 0.3, "loss_change": 0}
    return World(name, partial(_loans, groups=_LARGE | others), _comparison("old", "new"), truth)


_WEIGHTED = {"weight_column": "weight"}
_SEARCH = {"feature_columns": ["age", "region"], "prediction_column": "approved"}
_TABLES = {"group_columns": ["race"], "prediction_column": "hired"}

TEN_OTHERS = _lifted("A fairer model, and ten other people", {"Other": (10, 0.5, 0.5)})
FORTY_OTHERS = _lifted("A fairer model, and forty other people", {"Other": (40, 0.47, 0.47)})
UNKNOWN = _lifted("A fairer model, and people of unknown group", {"Unknown": (100, 0.1, 0.1)})
FEW_SHUT_OUT = _lifted("A model that is fairer to all but a few", {"Other": (25, 0.6, 0)})
APPROVE_EVERYONE = World(
    "Approving everyone, where only the approved have outcomes",
    _only_the_approved_repay,
    _comparison("old", "new") | {"missing_labels": "keep"},
    {"ratio_change": 0.4, "loss_change": 0.48},
)
EQUAL_MODELS = World(
    "Ten models that are equally unfair, on a survey",
    partial(_equal_models, models=10),
    _comparison(*(f"m{k}" for k in range(10))) | _WEIGHTED,
    {"ratio_change": 0, "loss_change": 0},
)
FAIR_SURVEY = World(
    "Fair decisions on a survey",
    partial(_applicants, people=600, penalty=0),
    _SEARCH | _WEIGHTED,
    {"difference": 0},
)
UNFAIR_SURVEY = World(
    "A penalty for the old in the west, on a survey",
    partial(_applicants, people=4000, penalty=0.3),
    _SEARCH | _WEIGHTED,
    {"difference": -0.3},
)
FEW_NOT_HIRED = World(
    "A small category that is hardly hired", partial(_hiring, penalty=0.45), _TABLES, {"ratio": 0.1}
)

WORLDS = [
    TEN_OTHERS,
    FORTY_OTHERS,
    UNKNOWN,
    FEW_SHUT_OUT,
    APPROVE_EVERYONE,
    EQUAL_MODELS,
    FAIR_SURVEY,
    UNFAIR_SURVEY,
    FEW_NOT_HIRED,
]
