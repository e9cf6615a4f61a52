"""Decisions about groups as files really hold them: with odd groups, weights and missing labels.

`truth` has the `ratio` of the rate of group B to that of group A, and the `unknown_rows`. Where
there are labels, it also has the `equalized_odds` gap that all of them would show.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from studies.worlds import Columns, World

DECISIONS = {"group_columns": ["group"], "prediction_column": "approved"}


def _decided(rng: np.random.Generator, groups: dict[str, tuple[int, float]]) -> Columns:
    """Each group has a size and a chance of approval."""
    sizes, chances = zip(*groups.values(), strict=True)
    approved = rng.random(sum(sizes)) < np.repeat(chances, sizes)
    return {"group": np.repeat(list(groups), sizes).tolist(), "approved": (1 * approved).tolist()}


def _with_a_third(name: str, size: int, chance: float) -> Callable[[np.random.Generator], Columns]:
    return partial(_decided, groups={"A": (400, 0.5), "B": (400, 0.5), name: (size, chance)})


def _sorted_by_decision(rng: np.random.Generator) -> Columns:
    columns = _decided(rng, {"A": (400, 0.5), "B": (400, 0.5)})
    order = np.argsort(columns["approved"], kind="stable")
    return {name: [cells[row] for row in order] for name, cells in columns.items()}


def _survey(rng: np.random.Generator) -> Columns:
    columns = _decided(rng, {"A": (200, 0.5), "B": (200, 0.5)})
    return columns | {"weight": rng.integers(50, 151, 400).tolist()}


def _oversampled(rng: np.random.Generator) -> Columns:
    """B is a tenth of the population and half of the sample."""
    columns = _decided(rng, {"A": (500, 0.6), "B": (500, 0.3)})
    return columns | {"weight": (np.repeat([9, 1], 500) * rng.lognormal(0, 0.5, 1000)).tolist()}


def _selective_labels(rng: np.random.Generator) -> Columns:
    """Half would repay. Of those, 80% of A and 40% of B are approved; of the rest, 20% and 10%."""
    in_b, repays = np.repeat([False, True], 1000), rng.random(2000) < 0.5
    approved = rng.random(2000) < np.where(repays, 0.8, 0.2) / np.where(in_b, 2, 1)
    return {
        "group": np.where(in_b, "B", "A").tolist(),
        "approved": (1 * approved).tolist(),
        "repaid": [int(y) if known else None for y, known in zip(repays, approved, strict=True)],
    }


def _truth(ratio: float, unknown_rows: int = 0, **more: float) -> dict[str, float]:
    return {"ratio": ratio, "unknown_rows": unknown_rows, **more}


WORLDS = [
    World("a group of one", _with_a_third("X", 1, 1), DECISIONS, _truth(1)),
    World("a favored Unknown", _with_a_third("Unknown", 200, 0.75), DECISIONS, _truth(1, 200)),
    World("a file sorted by decision", _sorted_by_decision, DECISIONS, _truth(1)),
    World(
        "a survey's whole weights",
        _survey,
        DECISIONS | {"weight_column": "weight", "weights_are": "sampling"},
        _truth(1),
    ),
    World(
        "an oversampled group", _oversampled, DECISIONS | {"weight_column": "weight"}, _truth(0.5)
    ),
    World(
        "only the approved have labels",
        _selective_labels,
        DECISIONS | {"label_column": "repaid", "missing": "drop"},
        _truth(0.5, equalized_odds=0.4),
    ),
]
