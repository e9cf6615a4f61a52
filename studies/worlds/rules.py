"""Worlds in which a fit is easily misread: weak proxies, lotteries, and people it cannot see."""

import numpy as np
from scipy.special import expit

from studies.worlds import Columns, World

COLUMNS = {"group_columns": ["group"], "score_column": "score", "label_column": "repaid"}


def _applicants(rng: np.random.Generator, rows: int, shift: float) -> Columns:
    """Group B's log odds of repaying are lower by `shift`. The score is the true chance."""
    second = rng.random(rows) < 0.4
    score = expit(2 * rng.normal(size=rows) - shift * second + 0.5).round(3)
    return {
        "id": list(range(rows)),
        "group": np.where(second, "B", "A").tolist(),
        "score": score.tolist(),
        "repaid": (rng.random(rows) < score).astype(int).tolist(),
    }


def _weak_proxy(rng: np.random.Generator) -> Columns:
    """The area says nothing of repayment beyond the score, and tells B with an AUC of 0.54."""
    columns = _applicants(rng, 20_000, 0.6)
    east = rng.random(20_000) < np.where(np.array(columns["group"]) == "B", 0.54, 0.46)
    return columns | {"area": np.where(east, "east", "west").tolist()}


def _only_the_approved(rng: np.random.Generator) -> Columns:
    columns = _applicants(rng, 3_000, 1)
    pairs = zip(columns["repaid"], columns["score"], strict=True)
    return columns | {"repaid": [repaid if score >= 0.7 else None for repaid, score in pairs]}


def _strong_unknowns(rng: np.random.Generator) -> Columns:
    """Half of those with a high score decline to give their group."""
    columns = _applicants(rng, 2_000, 1)
    silent = (np.array(columns["score"]) > 0.85) & (rng.random(2_000) < 0.5)
    area = np.where(rng.random(2_000) < 0.2 + 0.6 * (np.array(columns["group"]) == "B"), "e", "w")
    group = np.where(silent, "Declined", columns["group"])
    return columns | {"group": group.tolist(), "area": area.tolist()}


def _survey(rng: np.random.Generator) -> Columns:
    """B is sampled at a hundred times the rate of A."""
    columns = _applicants(rng, 1_000, 1)
    weights = rng.integers(50, 150, 1_000) * np.where(np.array(columns["group"]) == "B", 1, 100)
    return columns | {"weight": weights.tolist()}


_BLIND = COLUMNS | {"uses_group": False}
_PARITY = {"criterion": "demographic_parity", "tolerance": 0.06}

WEAK_PROXY = World(
    "a weak proxy", _weak_proxy, _BLIND | _PARITY | {"feature_columns": ["area"]}, {"auc": 0.54}
)
LOTTERY = World(
    "a blind rule that must draw",
    lambda rng: _applicants(rng, 3_000, 2.5),
    _BLIND | {"criterion": "none", "min_impact_ratio": 0.8, "selection_rate": {"max": 0.2}},
    {"mostly_by_lot": True},
)
ONLY_THE_APPROVED = World(
    "labels for the approved alone",
    _only_the_approved,
    COLUMNS | {"missing_labels": "keep"},
    {"lowest_labelled_score": 0.7},
)
STRONG_UNKNOWNS = World(
    "strong applicants of no known group",
    _strong_unknowns,
    COLUMNS | _PARITY | {"selection_rate": {"min": 0.25, "max": 0.25}},
    {"selection_rate": 0.25},
)
SURVEY = World(
    "a survey that oversamples a group",
    _survey,
    COLUMNS | {"weight_column": "weight", "weights_are": "sampling"},
    {"weights_are": "sampling"},
)
WORLDS = [WEAK_PROXY, LOTTERY, ONLY_THE_APPROVED, STRONG_UNKNOWNS, SURVEY]
